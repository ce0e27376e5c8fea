/* Walking and copying arrays by strides, which count elements and may be zero or negative. */
#ifndef SN_TENSOR_STRIDED_H
#define SN_TENSOR_STRIDED_H

#include "core/engine/tensor/tensor.h"

/* Twice a tensor's, so that each axis can be split in two. */
#define SN_WALK_RANK (2 * SN_MAX_RANK)
#define SN_WALK_OPERANDS 4

/* Visits a shape in row-major order, one row at a time, after merging the axes that all operands
 * cross evenly. Element i of the row lies at offset[k] + i * step[k] in operand k.
 *
 *     for (sn_walk_start(&walk, rank, dims, 2, strides); !walk.done; sn_walk_next(&walk)) */
typedef struct {
    bool done; /* from the start, if the shape is empty */
    int64_t length;
    int64_t offset[SN_WALK_OPERANDS], step[SN_WALK_OPERANDS];

    int operand_count, outer_rank;
    int64_t dims[SN_WALK_RANK], index[SN_WALK_RANK];
    int64_t strides[SN_WALK_RANK][SN_WALK_OPERANDS];
} sn_walk;

void sn_walk_start(sn_walk *walk, int rank, const int64_t *dims, int operand_count,
                   const int64_t *const *strides);
void sn_walk_next(sn_walk *walk);
/* Moves a fresh walk to the row that holds an element, and returns its position in that row. */
int64_t sn_walk_seek(sn_walk *walk, int64_t element);

/* Copies one row. */
void sn_copy_row(size_t element_size, int64_t count, void *to, int64_t to_step, const void *from,
                 int64_t from_step);
/* Copies an array of shape `dims`. NULL strides mean dense. No element is both read and written. */
void sn_copy_strided(size_t element_size, int rank, const int64_t *dims, void *to,
                     const int64_t *to_strides, const void *from, const int64_t *from_strides);

/* Grows the shape in `rank` and `dims` to its NumPy broadcast with `other`'s. If there is none, it
 * returns false and changes nothing. */
bool sn_broadcast_shape(int *rank, int64_t *dims, const sn_tensor *other);
/* Whether `tensor` broadcasts to exactly the shape of `target`. */
bool sn_broadcasts_to(const sn_tensor *tensor, const sn_tensor *target);
/* The `rank` strides that read `tensor` as broadcast to that rank: 0 along the axes it repeats. */
void sn_broadcast_strides(const sn_tensor *tensor, int rank, int64_t *strides);
/* Fills `to` with `from`, which has the same type and broadcasts to it. */
void sn_copy_broadcast(sn_tensor *to, const sn_tensor *from);

/* Reads a strided array in row-major order, in pieces of any length. */
typedef struct {
    sn_walk walk;
    int64_t position; /* in the walk's row */
    const char *data;
    size_t element_size;
} sn_stream;

void sn_stream_start(sn_stream *stream, const sn_tensor *tensor, int rank, const int64_t *dims,
                     const int64_t *strides);
void sn_stream_start_broadcast(sn_stream *stream, const sn_tensor *tensor, const sn_tensor *shape);
/* Makes a fresh stream start at this element. */
void sn_stream_seek(sn_stream *stream, int64_t element);
/* The next `count` elements: where they lie if they are adjacent, and else copied to `spare`. */
const void *sn_stream_next(sn_stream *stream, int64_t count, void *spare);

#endif
