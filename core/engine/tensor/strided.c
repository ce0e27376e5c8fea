#include "core/engine/tensor/strided.h"

#include <assert.h>
#include <string.h>

#include "core/base/numbers.h"

enum { LEAST_REPEATED = 128, MOST_REPEATED = 1024 };

/* Whether stepping along the walk's last axis equals crossing all of `axis`, in every operand. */
static bool continues_last_axis(const sn_walk *walk, int kept, int64_t dim,
                                const int64_t *const *strides, int axis)
{
    for (int k = 0; k < walk->operand_count; k++)
        if (walk->strides[kept - 1][k] != strides[k][axis] * dim)
            return false;
    return true;
}

void sn_walk_start(sn_walk *walk, int rank, const int64_t *dims, int operand_count,
                   const int64_t *const *strides)
{
    assert(rank <= SN_WALK_RANK && operand_count <= SN_WALK_OPERANDS);
    walk->operand_count = operand_count;
    walk->done = false;
    for (int axis = 0; axis < rank; axis++)
        walk->done |= dims[axis] == 0;

    int kept = 0;
    for (int axis = 0; axis < rank && !walk->done; axis++) {
        if (dims[axis] == 1)
            continue;
        if (kept == 0 || !continues_last_axis(walk, kept, dims[axis], strides, axis)) {
            walk->index[kept] = 0;
            walk->dims[kept++] = 1;
        }
        walk->dims[kept - 1] *= dims[axis];
        for (int k = 0; k < operand_count; k++)
            walk->strides[kept - 1][k] = strides[k][axis];
    }
    walk->outer_rank = kept > 0 ? kept - 1 : 0;
    walk->length = kept > 0 ? walk->dims[kept - 1] : 1;
    for (int k = 0; k < SN_WALK_OPERANDS; k++) {
        walk->offset[k] = 0;
        walk->step[k] = kept > 0 && k < operand_count ? walk->strides[kept - 1][k] : 1;
    }
}

void sn_walk_next(sn_walk *walk)
{
    for (int axis = walk->outer_rank - 1; axis >= 0; axis--) {
        const bool wraps = ++walk->index[axis] == walk->dims[axis];
        const int64_t distance = wraps ? 1 - walk->dims[axis] : 1;
        for (int k = 0; k < walk->operand_count; k++)
            walk->offset[k] += distance * walk->strides[axis][k];
        if (!wraps)
            return;
        walk->index[axis] = 0;
    }
    walk->done = true;
}

int64_t sn_walk_seek(sn_walk *walk, int64_t element)
{
    int64_t row = element / walk->length;
    for (int axis = walk->outer_rank - 1; row > 0; row /= walk->dims[axis--]) {
        walk->index[axis] = row % walk->dims[axis];
        for (int k = 0; k < walk->operand_count; k++)
            walk->offset[k] += walk->index[axis] * walk->strides[axis][k];
    }
    return element % walk->length;
}

/* Inlined with a constant size, memcpy becomes one move. */
static inline void copy_each(int64_t size, int64_t count, char *to, int64_t to_step,
                             const char *from, int64_t from_step)
{
    for (int64_t i = 0; i < count; i++)
        memcpy(to + i * to_step * size, from + i * from_step * size, (size_t)size);
}

/* Doubles what it has written, and then repeats a piece that stays in the first-level cache. */
static void repeat_element(int64_t size, int64_t count, char *to, const char *element)
{
    memcpy(to, element, (size_t)size);
    for (int64_t done = 1; done < count;) {
        const int64_t piece = sn_min(sn_min(done, MOST_REPEATED), count - done);
        memcpy(to + done * size, to, (size_t)(piece * size));
        done += piece;
    }
}

void sn_copy_row(size_t element_size, int64_t count, void *to, int64_t to_step, const void *from,
                 int64_t from_step)
{
    if (count > 1 && to_step == 1 && from_step == 1)
        memcpy(to, from, (size_t)count * element_size);
    else if (count >= LEAST_REPEATED && to_step == 1 && from_step == 0)
        repeat_element((int64_t)element_size, count, to, from);
    else if (element_size == 4)
        copy_each(4, count, to, to_step, from, from_step);
    else if (element_size == 8)
        copy_each(8, count, to, to_step, from, from_step);
    else if (element_size == 16)
        copy_each(16, count, to, to_step, from, from_step);
    else if (element_size == 2)
        copy_each(2, count, to, to_step, from, from_step);
    else if (element_size == 1)
        copy_each(1, count, to, to_step, from, from_step);
    else
        copy_each((int64_t)element_size, count, to, to_step, from, from_step);
}

void sn_copy_strided(size_t element_size, int rank, const int64_t *dims, void *to,
                     const int64_t *to_strides, const void *from, const int64_t *from_strides)
{
    int64_t dense[SN_WALK_RANK];
    for (int64_t axis = rank - 1, stride = 1; axis >= 0; stride *= dims[axis--])
        dense[axis] = stride;
    const int64_t *const strides[] = { to_strides ? to_strides : dense,
                                       from_strides ? from_strides : dense };
    const int64_t size = (int64_t)element_size;
    sn_walk walk;
    for (sn_walk_start(&walk, rank, dims, 2, strides); !walk.done; sn_walk_next(&walk))
        sn_copy_row(element_size, walk.length, (char *)to + walk.offset[0] * size, walk.step[0],
                    (const char *)from + walk.offset[1] * size, walk.step[1]);
}

/* The dimension `back` places from the end, and 1 beyond the first. */
static int64_t dim_from_end(int rank, const int64_t *dims, int back)
{
    return back <= rank ? dims[rank - back] : 1;
}

bool sn_broadcast_shape(int *rank, int64_t *dims, const sn_tensor *other)
{
    const int merged_rank = (int)sn_max(*rank, other->rank);
    int64_t merged[SN_MAX_RANK];
    for (int back = 1; back <= merged_rank; back++) {
        const int64_t a = dim_from_end(*rank, dims, back);
        const int64_t b = dim_from_end(other->rank, other->dims, back);
        if (a != b && a != 1 && b != 1)
            return false;
        merged[merged_rank - back] = a == 1 ? b : a;
    }
    memcpy(dims, merged, (size_t)merged_rank * sizeof *dims);
    *rank = merged_rank;
    return true;
}

bool sn_broadcasts_to(const sn_tensor *tensor, const sn_tensor *target)
{
    sn_tensor merged = *target;
    return sn_broadcast_shape(&merged.rank, merged.dims, tensor) && sn_same_shape(&merged, target);
}

void sn_broadcast_strides(const sn_tensor *tensor, int rank, int64_t *strides)
{
    int64_t stride = 1;
    for (int back = 1; back <= rank; back++) {
        const int64_t dim = dim_from_end(tensor->rank, tensor->dims, back);
        strides[rank - back] = dim == 1 ? 0 : stride;
        stride *= dim;
    }
}

void sn_copy_broadcast(sn_tensor *to, const sn_tensor *from)
{
    int64_t strides[SN_MAX_RANK];
    sn_broadcast_strides(from, to->rank, strides);
    sn_copy_strided(sn_type_size(to->type), to->rank, to->dims, to->data, NULL, from->data,
                    strides);
}

void sn_stream_start(sn_stream *stream, const sn_tensor *tensor, int rank, const int64_t *dims,
                     const int64_t *strides)
{
    sn_walk_start(&stream->walk, rank, dims, 1, &strides);
    stream->position = 0;
    stream->data = tensor->data;
    stream->element_size = sn_type_size(tensor->type);
}

void sn_stream_start_broadcast(sn_stream *stream, const sn_tensor *tensor, const sn_tensor *shape)
{
    int64_t strides[SN_MAX_RANK];
    sn_broadcast_strides(tensor, shape->rank, strides);
    sn_stream_start(stream, tensor, shape->rank, shape->dims, strides);
}

void sn_stream_seek(sn_stream *stream, int64_t element)
{
    stream->position = sn_walk_seek(&stream->walk, element);
}

const void *sn_stream_next(sn_stream *stream, int64_t count, void *spare)
{
    sn_walk *walk = &stream->walk;
    const int64_t size = (int64_t)stream->element_size, step = walk->step[0];
    for (int64_t done = 0; done < count;) {
        if (stream->position == walk->length) {
            sn_walk_next(walk);
            stream->position = 0;
        }
        const int64_t piece = sn_min(count - done, walk->length - stream->position);
        const char *from = stream->data + (walk->offset[0] + stream->position * step) * size;
        stream->position += piece;
        if (piece == count && step == 1)
            return from;
        sn_copy_row(stream->element_size, piece, (char *)spare + done * size, 1, from, step);
        done += piece;
    }
    return spare;
}
