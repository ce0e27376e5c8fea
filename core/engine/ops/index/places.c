#include "core/engine/ops/index/places.h"

#include <string.h>

#include "core/engine/ops/parallel.h"

static sn_status fail_on_index(const sn_call *call, int axis, int64_t index)
{
    return sn_fail(call->error, SN_BAD_VALUE, "index %" PRId64 " is out of range for axis %d of %s",
                   index, axis, sn_tensor_text(call->in[0]).text);
}

/* Counts a negative index from the end. False if it is out of range. */
static inline bool resolve_index(int64_t length, int64_t *index)
{
    if ((uint64_t)*index < (uint64_t)length)
        return true;
    if (*index >= 0 || *index < -length)
        return false;
    *index += length;
    return true;
}

typedef struct {
    int axis;        /* the first that is indexed */
    int64_t *starts; /* to fill */
    int64_t length;
    const int64_t *indices; /* of tuples only */
} placing;

static sn_status slabs_part(const sn_part *part)
{
    const placing job = *(const placing *)part->context;
    const sn_call *call = part->call;
    const int64_t size = call->in[0]->dims[job.axis];
    sn_tensor_read_ints(call->in[1], part->first, part->end - part->first,
                        job.starts + part->first);
    for (int64_t *start = job.starts + part->first, *end = job.starts + part->end; start < end;
         start++) {
        if (!resolve_index(size, start))
            return fail_on_index(call, job.axis, *start);
        *start *= job.length;
    }
    return SN_OK;
}

sn_status sn_places_of_slabs(sn_call *call, int axis, sn_places *places)
{
    const int64_t count = sn_count(call->in[1]);
    const placing job = { axis, sn_scratch(call, count, sizeof(int64_t)),
                          .length = sn_lanes_along(call->in[0], axis).inner };
    if (!job.starts)
        return SN_NO_MEMORY;
    *places = (sn_places){ job.starts, count, job.length };
    return sn_share_work(call, &(sn_work){ slabs_part, &job, count, .cost = 1 });
}

static sn_status fail_to_index(const sn_call *call)
{
    return sn_fail(call->error, SN_BAD_SHAPE, "the shape of indices %s does not suit data %s",
                   sn_tensor_text(call->in[1]).text, sn_tensor_text(call->in[0]).text);
}

sn_status sn_check_element_indices(const sn_call *call, int64_t axis)
{
    const sn_tensor *data = call->in[0], *indices = call->in[1];
    int indexed = 0;
    const sn_status status = sn_resolve_axis(call, data, axis, &indexed);
    if (status != SN_OK)
        return status;
    if (indices->rank != data->rank)
        return fail_to_index(call);
    for (int other = 0; other < data->rank; other++)
        if (other != indexed && indices->dims[other] > data->dims[other])
            return fail_to_index(call);
    return sn_check_type(call, "indices", indices, SN_INTEGERS_ONLY);
}

typedef struct {
    int axis;
    int shared_axis; /* another, whose entries are the items; -1 if all is one item */
    sn_visit_fn *visit;
    void *context;
} visiting;

/* Indices that were expanded from fewer dimensions are like this. */
static bool is_one_index(const int64_t *block)
{
    if (block[0] != block[SN_BLOCK - 1])
        return false;
    int64_t differences = 0;
    for (int i = 0; i < SN_BLOCK; i++)
        differences |= block[i] ^ block[0];
    return differences == 0;
}

/* The walk's operands are the indices, and the data without the indexed axis. */
static sn_status visit_row(const sn_part *part, const sn_walk *walk, const int64_t *origin,
                           int64_t index_stride)
{
    const visiting *job = part->context;
    const sn_call *call = part->call;
    const int64_t size = call->in[0]->dims[job->axis], step = walk->step[1];
    /* A part that is one entry thick may have rows in which the indices are not neighbours. */
    const int64_t block = walk->step[0] == 1 ? SN_BLOCK : 1;
    for (int64_t at = 0; at < walk->length; at += block) {
        const int64_t count = sn_min(block, walk->length - at);
        const int64_t first = origin[0] + walk->offset[0] + at * walk->step[0];
        const int64_t base = origin[1] + walk->offset[1] + at * step;
        int64_t places[SN_BLOCK];
        const int64_t *indices =
            call->in[1]->type == SN_INT64 ? sn_element(call->in[1], first) : places;
        if (indices == places)
            sn_tensor_read_ints(call->in[1], first, count, places);
        const bool is_run = step == 1 && count == SN_BLOCK && is_one_index(indices);
        const sn_places found = { places, is_run ? 1 : count, is_run ? count : 1 };
        for (int64_t i = 0; i < found.count; i++) {
            int64_t index = indices[i];
            if (!resolve_index(size, &index))
                return fail_on_index(call, job->axis, index);
            places[i] = index * index_stride + base + i * step;
        }
        job->visit(call, job->context, &found, first);
    }
    return SN_OK;
}

static sn_status visit_part(const sn_part *part)
{
    const visiting *job = part->context;
    sn_tensor indices = *part->call->in[1];
    int64_t index_strides[SN_MAX_RANK], data_strides[SN_MAX_RANK], origin[2] = { 0, 0 };
    sn_dense_strides(&indices, index_strides);
    sn_dense_strides(part->call->in[0], data_strides);
    const int64_t index_stride = data_strides[job->axis];
    data_strides[job->axis] = 0;
    if (job->shared_axis >= 0) {
        indices.dims[job->shared_axis] = part->end - part->first;
        origin[0] = part->first * index_strides[job->shared_axis];
        origin[1] = part->first * data_strides[job->shared_axis];
    }
    sn_status status = SN_OK;
    sn_walk walk;
    sn_walk_start(&walk, indices.rank, indices.dims, 2,
                  (const int64_t *[]){ index_strides, data_strides });
    for (; !walk.done && status == SN_OK; sn_walk_next(&walk))
        status = visit_row(part, &walk, origin, index_stride);
    return status;
}

/* Indices that differ in another coordinate than `axis` never name the same place. */
sn_status sn_visit_elements(sn_call *call, int axis, sn_visit_fn *visit, void *context)
{
    const sn_tensor *indices = call->in[1];
    if (sn_count(indices) == 0)
        return SN_OK;
    visiting job = { axis, sn_axis_to_share(indices, ~(1U << axis)), visit, context };
    /* Cutting up short rows would cost more than threads gain. */
    if (job.shared_axis > axis &&
        sn_count_between(indices, job.shared_axis, indices->rank) < SN_BLOCK)
        job.shared_axis = sn_axis_to_share(indices, (1U << axis) - 1);
    const int64_t count = job.shared_axis < 0 ? 1 : indices->dims[job.shared_axis];
    return sn_share_work(
        call, &(sn_work){ visit_part, &job, count, .cost = 2 * sn_count(indices) / count });
}

static void keep_places(const sn_call *call, void *starts, const sn_places *places, int64_t first)
{
    (void)call;
    int64_t *next = (int64_t *)starts + first;
    for (int64_t i = 0; i < places->count; i++)
        for (int64_t offset = 0; offset < places->length; offset++)
            *next++ = places->starts[i] + offset;
}

sn_status sn_places_of_elements(sn_call *call, int axis, sn_places *places)
{
    int64_t *starts = sn_scratch(call, sn_count(call->in[1]), sizeof *starts);
    *places = (sn_places){ starts, sn_count(call->in[1]), 1 };
    return starts ? sn_visit_elements(call, axis, keep_places, starts) : SN_NO_MEMORY;
}

sn_status sn_check_tuple_indices(const sn_call *call, int64_t batch_dims, sn_tensor *picked)
{
    const sn_tensor *data = call->in[0], *indices = call->in[1];
    const sn_status status = sn_check_type(call, "indices", indices, SN_INTEGERS_ONLY);
    if (status != SN_OK)
        return status;
    if (batch_dims < 0 || batch_dims >= indices->rank ||
        sn_dim(indices, -1) > data->rank - batch_dims)
        return fail_to_index(call);

    int64_t dims[2 * SN_MAX_RANK];
    int rank = 0;
    for (int axis = 0; axis < indices->rank - 1; axis++) {
        if (axis < batch_dims && indices->dims[axis] != data->dims[axis])
            return fail_to_index(call);
        dims[rank++] = indices->dims[axis];
    }
    for (int64_t axis = batch_dims + sn_dim(indices, -1); axis < data->rank; axis++)
        dims[rank++] = data->dims[axis];
    return sn_tensor_shape(picked, data->type, rank, dims, call->error);
}

static sn_status tuples_part(const sn_part *part)
{
    const placing job = *(const placing *)part->context;
    const sn_tensor *data = part->call->in[0], *indices = part->call->in[1];
    const int64_t width = sn_dim(indices, -1);
    const int64_t per_batch = sn_count_between(indices, job.axis, indices->rank - 1);
    const int64_t *next = job.indices + part->first * width;
    for (int64_t i = part->first; i < part->end; i++) {
        int64_t place = job.axis > 0 ? i / per_batch : 0;
        for (int axis = job.axis; axis < job.axis + width; axis++) {
            int64_t index = *next++;
            if (!resolve_index(data->dims[axis], &index))
                return fail_on_index(part->call, axis, index);
            place = place * data->dims[axis] + index;
        }
        job.starts[i] = place * job.length;
    }
    return SN_OK;
}

sn_status sn_places_of_tuples(sn_call *call, int batch_dims, sn_places *places)
{
    const sn_tensor *data = call->in[0], *indices = call->in[1];
    const int width = (int)sn_dim(indices, -1);
    const int64_t count = sn_count_between(indices, 0, indices->rank - 1);
    const placing job = {
        .axis = batch_dims,
        .starts = sn_scratch(call, count, sizeof(int64_t)),
        .length = sn_count_between(data, batch_dims + width, data->rank),
        .indices = sn_widen_ints(call, indices),
    };
    if (!job.starts || !job.indices)
        return SN_NO_MEMORY;
    *places = (sn_places){ job.starts, count, job.length };
    return sn_share_work(call, &(sn_work){ tuples_part, &job, count, .cost = 1 + width });
}

/* Inlined with a constant size, memcpy becomes one move. */
static inline void gather_sized(size_t size, size_t element_size, char *to, const char *from,
                                sn_places places)
{
    for (size_t i = 0; i < (size_t)places.count; i++)
        memcpy(to + i * size, from + (size_t)places.starts[i] * element_size, size);
}

static inline void scatter_sized(size_t size, size_t element_size, char *to, const char *from,
                                 sn_places places)
{
    for (size_t i = 0; i < (size_t)places.count; i++)
        memcpy(to + (size_t)places.starts[i] * element_size, from + i * size, size);
}

void sn_gather_runs(size_t element_size, char *to, const char *from, const sn_places *places)
{
    const size_t size = element_size * (size_t)places->length;
    if (size == 1)
        gather_sized(1, element_size, to, from, *places);
    else if (size == 4)
        gather_sized(4, element_size, to, from, *places);
    else if (size == 8)
        gather_sized(8, element_size, to, from, *places);
    else if (size == 16)
        gather_sized(16, element_size, to, from, *places);
    else
        gather_sized(size, element_size, to, from, *places);
}

void sn_scatter_runs(size_t element_size, char *to, const char *from, const sn_places *places)
{
    const size_t size = element_size * (size_t)places->length;
    if (size == 4)
        scatter_sized(4, element_size, to, from, *places);
    else
        scatter_sized(size, element_size, to, from, *places);
}

typedef struct {
    sn_tensor *out;
    const sn_places *places;
    int64_t stride;
} gathering;

/* An item is a run of the output. */
static sn_status gather_part(const sn_part *part)
{
    const gathering *job = part->context;
    const sn_places *places = job->places;
    for (int64_t run = part->first; run < part->end;) {
        const int64_t first = run % places->count;
        const int64_t count = sn_min(places->count - first, part->end - run);
        sn_gather_runs(sn_type_size(job->out->type), sn_element(job->out, run * places->length),
                       sn_element(part->call->in[0], run / places->count * job->stride),
                       &(sn_places){ places->starts + first, count, places->length });
        run += count;
    }
    return SN_OK;
}

sn_status sn_gather_places(sn_call *call, sn_tensor *out, const sn_places *places, int64_t stride)
{
    if (sn_count(out) == 0)
        return SN_OK;
    const gathering job = { out, places, stride };
    return sn_share_work(call, &(sn_work){ gather_part, &job, sn_count(out) / places->length,
                                           .cost = 1 + places->length / 2 });
}
