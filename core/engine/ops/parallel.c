#include "core/engine/ops/parallel.h"

#include <assert.h>
#include <string.h>

enum { MOST_MAP_INPUTS = 4 };
/* An axis this long gives every thread some parts. */
enum { LONG_AXIS = 32 };
/* A transposed tile this size, read and written, fits the first-level cache. */
enum { TILE = 64 };

typedef struct {
    sn_status (*run)(sn_call *call);
} map;

static sn_tensor flat_piece(const sn_tensor *tensor, const sn_part *part)
{
    return (sn_tensor){ .type = tensor->type,
                        .rank = 1,
                        .dims = { part->end - part->first },
                        .data = sn_element(tensor, part->first) };
}

static sn_status map_part(const sn_part *part)
{
    sn_call call = *part->call;
    const sn_tensor x = flat_piece(call.in[0], part);
    sn_tensor y = flat_piece(call.out[0], part);
    const sn_tensor *in[MOST_MAP_INPUTS] = { &x };
    sn_tensor *out[] = { &y };
    for (int i = 1; i < call.in_count; i++)
        in[i] = call.in[i];
    call.in = in;
    call.out = out;
    return ((const map *)part->context)->run(&call);
}

sn_status sn_parallel_map(sn_call *call, sn_status (*run)(sn_call *call))
{
    assert(call->node->op->inputs.max <= MOST_MAP_INPUTS);
    const sn_work work = { map_part, &(map){ run }, .count = sn_count(call->out[0]), .cost = 2 };
    return sn_share_work(call, &work);
}

typedef struct {
    sn_walk walk; /* to, from */
    int64_t size; /* of an element */
    char *to;
    const char *from;
    int across; /* the walk's outer axis along which `from` is contiguous, when transposing */
} copying;

/* An item is a block of elements, in the walk's order. */
static sn_status copy_part(const sn_part *part)
{
    const copying *job = part->context;
    sn_walk walk = job->walk;
    int64_t left = (part->end - part->first) * SN_BLOCK;
    int64_t position = sn_walk_seek(&walk, part->first * SN_BLOCK);
    for (; left > 0 && !walk.done; sn_walk_next(&walk), position = 0) {
        const int64_t count = sn_min(left, walk.length - position);
        sn_copy_row((size_t)job->size, count,
                    job->to + (walk.offset[0] + position * walk.step[0]) * job->size, walk.step[0],
                    job->from + (walk.offset[1] + position * walk.step[1]) * job->size,
                    walk.step[1]);
        left -= count;
    }
    return SN_OK;
}

/* An item is a tile of one matrix, which the walk's row and its axis `across` span. */
static sn_status transpose_part(const sn_part *part)
{
    const copying *job = part->context;
    const sn_walk *walk = &job->walk;
    const int64_t rows = walk->dims[job->across], to_stride = walk->strides[job->across][0];
    const int64_t col_tiles = sn_divide_up(walk->length, TILE);
    const int64_t row_tiles = sn_divide_up(rows, TILE);
    for (int64_t tile = part->first; tile < part->end; tile++) {
        const int64_t col = tile % col_tiles * TILE, row = tile / col_tiles % row_tiles * TILE;
        int64_t to = row * to_stride + col, from = col * walk->step[1] + row;
        int64_t matrix = tile / col_tiles / row_tiles;
        for (int axis = walk->outer_rank - 1; axis >= 0; axis--) {
            const int64_t length = axis == job->across ? 1 : walk->dims[axis];
            to += matrix % length * walk->strides[axis][0];
            from += matrix % length * walk->strides[axis][1];
            matrix /= length;
        }
        part->call->host->transpose(from * job->size + job->from, sn_min(TILE, walk->length - col),
                                    sn_min(TILE, rows - row), walk->step[1],
                                    job->to + to * job->size, to_stride, job->size);
    }
    return SN_OK;
}

static int transposed_axis(const sn_walk *walk)
{
    if (walk->step[0] != 1 || walk->step[1] <= 1)
        return -1;
    for (int axis = 0; axis < walk->outer_rank; axis++)
        if (walk->strides[axis][1] == 1 && walk->dims[axis] * walk->length >= TILE)
            return axis;
    return -1;
}

sn_status sn_parallel_copy(sn_call *call, const sn_strided_copy *copy)
{
    int64_t dense[SN_WALK_RANK], count = 1;
    for (int axis = copy->rank - 1; axis >= 0; count *= copy->dims[axis--])
        dense[axis] = count;
    if (count == 0)
        return SN_OK;
    const int64_t *const strides[] = { copy->to_strides ? copy->to_strides : dense,
                                       copy->from_strides ? copy->from_strides : dense };
    copying job = { .size = (int64_t)sn_type_size(copy->type), .to = copy->to, .from = copy->from };
    sn_walk_start(&job.walk, copy->rank, copy->dims, 2, strides);
    job.across = call->host->transpose && job.size <= 4 ? transposed_axis(&job.walk) : -1;
    if (job.across < 0)
        return sn_share_work(call, &(sn_work){ copy_part, &job, sn_divide_up(count, SN_BLOCK),
                                               .cost = SN_BLOCK / 2 });
    const int64_t rows = job.walk.dims[job.across], cols = job.walk.length;
    const int64_t tiles = count / rows / cols * sn_divide_up(rows, TILE) * sn_divide_up(cols, TILE);
    return sn_share_work(call,
                         &(sn_work){ transpose_part, &job, tiles, .cost = count / tiles / 2 });
}

sn_status sn_parallel_read(sn_call *call, sn_tensor *to, const void *from, const int64_t *strides)
{
    const sn_strided_copy copy = { to->type, to->rank, to->dims, to->data, NULL, from, strides };
    return sn_parallel_copy(call, &copy);
}

sn_status sn_parallel_fill(sn_call *call, sn_tensor *tensor, const void *element)
{
    static const char *const empty = "";
    static const int64_t zeros[SN_MAX_RANK] = { 0 }; /* as an element, and as strides */
    if (!element)
        element = tensor->type == SN_STRING ? (const void *)&empty : zeros;
    return sn_parallel_read(call, tensor, element, zeros);
}

/* Outer axes come first, as their parts lie in longer runs. */
int sn_axis_to_share(const sn_tensor *shape, unsigned axes)
{
    int best = -1;
    for (int axis = 0; axis < shape->rank && (best < 0 || shape->dims[best] < LONG_AXIS); axis++)
        if ((axes >> axis & 1) && (best < 0 || shape->dims[axis] > shape->dims[best]))
            best = axis;
    return best;
}
