#include "core/engine/ops/index/places.h"

#include <string.h>

static int64_t *copy_indices(sn_call *call)
{
    const int64_t count = sn_count(call->in[1]);
    int64_t *indices = sn_scratch(call, count, sizeof *indices);
    if (indices)
        sn_tensor_read_ints(call->in[1], 0, count, indices);
    return indices;
}

/* Counts a negative index from the end. Returns false, with the error set, if it is out of range.
 */
static bool resolve_index(const sn_call *call, int axis, int64_t *index)
{
    const int64_t length = call->in[0]->dims[axis];
    if (*index < -length || *index >= length) {
        sn_fail(call->error, SN_BAD_VALUE, "index %" PRId64 " is out of range for axis %d of %s",
                *index, axis, sn_tensor_text(call->in[0]).text);
        return false;
    }
    *index += *index < 0 ? length : 0;
    return true;
}

sn_status sn_places_of_slabs(sn_call *call, int axis, sn_places *places)
{
    int64_t *starts = copy_indices(call);
    if (!starts)
        return SN_NO_MEMORY;
    *places = (sn_places){ starts, sn_count(call->in[1]), sn_lanes_along(call->in[0], axis).inner };
    for (int64_t i = 0; i < places->count; i++) {
        if (!resolve_index(call, axis, &starts[i]))
            return SN_BAD_VALUE;
        starts[i] *= places->length;
    }
    return SN_OK;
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

sn_status sn_places_of_elements(sn_call *call, int axis, sn_places *places)
{
    const sn_tensor *indices = call->in[1];
    int64_t *start = copy_indices(call);
    if (!start)
        return SN_NO_MEMORY;
    *places = (sn_places){ start, sn_count(indices), 1 };

    int64_t strides[SN_MAX_RANK];
    sn_dense_strides(call->in[0], strides);
    const int64_t index_stride = strides[axis];
    strides[axis] = 0;
    sn_walk walk;
    sn_walk_start(&walk, indices->rank, indices->dims, 1, (const int64_t *[]){ strides });
    for (; !walk.done; sn_walk_next(&walk))
        for (int64_t i = 0; i < walk.length; i++, start++) {
            if (!resolve_index(call, axis, start))
                return SN_BAD_VALUE;
            *start = *start * index_stride + walk.offset[0] + i * walk.step[0];
        }
    return SN_OK;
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

sn_status sn_places_of_tuples(sn_call *call, int batch_dims, sn_places *places)
{
    const sn_tensor *data = call->in[0], *indices = call->in[1];
    const int end = batch_dims + (int)sn_dim(indices, -1);
    const int64_t count = sn_count_between(indices, 0, indices->rank - 1);
    const int64_t per_batch = sn_count_between(indices, batch_dims, indices->rank - 1);
    const int64_t length = sn_count_between(data, end, data->rank);
    const int64_t *next = sn_widen_ints(call, indices);
    int64_t *starts = sn_scratch(call, count, sizeof *starts);
    if (!next || !starts)
        return SN_NO_MEMORY;

    for (int64_t i = 0; i < count; i++) {
        int64_t place = i / per_batch;
        for (int axis = batch_dims; axis < end; axis++) {
            int64_t index = *next++;
            if (!resolve_index(call, axis, &index))
                return SN_BAD_VALUE;
            place = place * data->dims[axis] + index;
        }
        starts[i] = place * length;
    }
    *places = (sn_places){ starts, count, length };
    return SN_OK;
}

void sn_gather_places(sn_tensor *out, const sn_tensor *data, const sn_places *places,
                      int64_t stride)
{
    const size_t size = sn_type_size(data->type), run = size * (size_t)places->length;
    const char *from = data->data;
    char *to = out->data;
    for (const char *end = to + sn_byte_size(out); to < end; from += (size_t)stride * size)
        for (int64_t i = 0; i < places->count; i++, to += run) {
            const char *source = from + (size_t)places->starts[i] * size;
            if (run == sizeof(float)) /* one move, rather than a call */
                memcpy(to, source, sizeof(float));
            else
                memcpy(to, source, run);
        }
}
