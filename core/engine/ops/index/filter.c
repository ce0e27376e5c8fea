/* NonZero and Compress, whose shapes depend on how many elements are true. */
#include <string.h>

#include "core/engine/graph/work.h"
#include "core/engine/ops/index/index.h"
#include "core/engine/ops/index/places.h"

/* Both passes take the elements in blocks of this many. */
enum { BLOCK = 4096 };

typedef struct {
    const sn_tensor *x;
    int64_t *ends;      /* for each block: its true elements, and later those up to its end */
    int64_t *positions; /* NULL in the first pass, which only counts */
} search;

/* Returns the elements' truth as bytes, in place if that is what they are. */
static const uint8_t *read_truth(const sn_tensor *x, int64_t first, int64_t count, uint8_t *spare)
{
    if (x->type == SN_BOOL)
        return sn_element(x, first);
    if (x->type == SN_STRING)
        for (int64_t i = 0; i < count; i++)
            spare[i] = ((const char *const *)x->data)[first + i][0] != '\0';
    else
        sn_convert_elements(SN_BOOL, spare, x->type, sn_element(x, first), count);
    return spare;
}

/* Returns how many are true. Most masks are nearly all false, so it skips a word at a time. */
static int64_t list_true(const uint8_t *is_true, int64_t first, int64_t count, int64_t *positions)
{
    const int64_t word_size = sizeof(uint64_t);
    int64_t found = 0;
    for (int64_t at = 0; at < count; at += word_size) {
        uint64_t word = 1;
        if (at + word_size <= count)
            memcpy(&word, is_true + at, sizeof word);
        for (int64_t i = at; word != 0 && i < sn_min(at + word_size, count); i++) {
            if (positions && is_true[i])
                positions[found] = first + i;
            found += is_true[i] != 0;
        }
    }
    return found;
}

static sn_status search_part(const sn_part *part)
{
    const search *job = part->context;
    for (int64_t block = part->first; block < part->end; block++) {
        const int64_t first = block * BLOCK, count = sn_min(BLOCK, sn_count(job->x) - first);
        uint8_t spare[BLOCK];
        if (!job->positions) {
            job->ends[block] =
                list_true(read_truth(job->x, first, count, spare), first, count, NULL);
            continue;
        }
        const int64_t start = block > 0 ? job->ends[block - 1] : 0;
        if (start < job->ends[block])
            list_true(read_truth(job->x, first, count, spare), first, count,
                      job->positions + start);
    }
    return SN_OK;
}

/* The flat positions of the elements that are not zero, in scratch. */
static sn_status find_true(sn_call *call, const sn_tensor *x, int64_t **positions, int64_t *count)
{
    const int64_t blocks = sn_divide_up(sn_count(x), BLOCK);
    search job = { x, sn_scratch(call, blocks, sizeof *job.ends), NULL };
    const sn_work work = { search_part, &job, blocks, .cost = BLOCK / 2 };
    const sn_status status = job.ends ? sn_share_work(call, &work) : SN_NO_MEMORY;
    if (status != SN_OK)
        return status;
    *count = 0;
    for (int64_t block = 0; block < blocks; block++) {
        *count += job.ends[block];
        job.ends[block] = *count;
    }
    job.positions = sn_scratch(call, *count, sizeof *job.positions);
    *positions = job.positions;
    return job.positions ? sn_share_work(call, &work) : SN_NO_MEMORY;
}

static sn_status coordinates_part(const sn_part *part)
{
    const sn_tensor *x = part->call->in[0], *out = part->call->out[0];
    const int64_t *positions = part->context;
    int64_t *coordinates = out->data;
    for (int64_t i = part->first; i < part->end; i++) {
        int64_t rest = positions[i];
        for (int axis = x->rank - 1; axis > 0; axis--) {
            coordinates[axis * out->dims[1] + i] = rest % x->dims[axis];
            rest /= x->dims[axis];
        }
        coordinates[i] = rest;
    }
    return SN_OK;
}

static sn_status non_zero_run(sn_call *call)
{
    const sn_tensor *x = call->in[0];
    sn_status status = sn_check_type(call, "the input", x, SN_NUMBERS_OR_BOOLS | SN_STRINGS_ONLY);
    if (status != SN_OK)
        return status;
    int64_t count = 0, *positions = NULL;
    status = find_true(call, x, &positions, &count);
    if (status == SN_OK)
        status = sn_output_create(call, 0, SN_INT64, 2, (int64_t[]){ x->rank, count });
    if (status != SN_OK || x->rank == 0)
        return status;
    return sn_share_work(call, &(sn_work){ coordinates_part, positions, count, .cost = x->rank });
}

const sn_op sn_op_non_zero = {
    .name = "NonZero",
    .since = 9,
    .inputs = { 1, 1 },
    .outputs = { 1, 1 },
    .run = non_zero_run,
};

typedef struct {
    int64_t axis;
} compress;

static const sn_attr compress_attrs[] = { SN_ATTR_INT(compress, axis, SN_NO_AXIS), { 0 } };

static sn_status compress_run(sn_call *call)
{
    const compress *op = call->params;
    sn_tensor x = *call->in[0];
    int axis = 0;
    sn_status status = sn_resolve_axis_or_flatten(call, &x, op->axis, &axis);
    if (status == SN_OK)
        status = sn_check_type(call, "the condition", call->in[1], SN_BOOLS_ONLY);
    if (status == SN_OK)
        status = sn_check_rank(call, "the condition", call->in[1], 1, 1);
    int64_t count = 0, *starts = NULL;
    if (status == SN_OK)
        status = find_true(call, call->in[1], &starts, &count);
    if (status != SN_OK)
        return status;
    const sn_lanes lanes = sn_lanes_along(&x, axis);
    if (count > 0 && starts[count - 1] >= lanes.length)
        return sn_fail(call->error, SN_BAD_VALUE,
                       "the condition is true at %" PRId64 ", past the end of axis %d of %s",
                       starts[count - 1], axis, sn_tensor_text(&x).text);

    for (int64_t i = 0; i < count; i++)
        starts[i] *= lanes.inner;
    x.dims[axis] = count;
    status = sn_output_create(call, 0, x.type, x.rank, x.dims);
    if (status == SN_OK)
        status = sn_gather_places(call, call->out[0], &(sn_places){ starts, count, lanes.inner },
                                  lanes.length * lanes.inner);
    return status;
}

const sn_op sn_op_compress = {
    .name = "Compress",
    .since = 9,
    .inputs = { 2, 2 },
    .outputs = { 1, 1 },
    .attrs = compress_attrs,
    .params_size = sizeof(compress),
    .run = compress_run,
};
