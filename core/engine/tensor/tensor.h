/* The tensor as the engine sees it: a small struct, copied freely, that points at dense data. */
#ifndef SN_TENSOR_TENSOR_H
#define SN_TENSOR_TENSOR_H

#include "sennet.h"

/* A counted block of elements. */
typedef struct sn_storage sn_storage;

/* A zeroed tensor is an empty optional. A sequence's data is an array of dims[0] tensors, which
 * its storage releases. Strings are borrowed from the model, the caller or the current run, so
 * moving one is moving a pointer. */
struct sn_tensor {
    sn_type type;
    int rank;
    int64_t dims[SN_MAX_RANK];
    void *data;
    sn_storage *storage; /* one count of it; NULL when the data is borrowed */
};

/* Of one element in a file. In memory, the narrowest still take a byte each. */
int sn_type_bits(sn_type type);

/* The product of dims[begin] to dims[end - 1]. */
static inline int64_t sn_count_between(const sn_tensor *tensor, int begin, int end)
{
    int64_t count = 1;
    for (int axis = begin; axis < end; axis++)
        count *= tensor->dims[axis];
    return count;
}

static inline int64_t sn_count(const sn_tensor *tensor)
{
    return sn_count_between(tensor, 0, tensor->rank);
}

static inline size_t sn_byte_size(const sn_tensor *tensor)
{
    return (size_t)sn_count(tensor) * sn_type_size(tensor->type);
}

/* A negative axis counts from the end. */
static inline int64_t sn_dim(const sn_tensor *tensor, int axis)
{
    return tensor->dims[axis < 0 ? axis + tensor->rank : axis];
}

static inline void *sn_element(const sn_tensor *tensor, int64_t index)
{
    return (char *)tensor->data + index * (int64_t)sn_type_size(tensor->type);
}

bool sn_same_shape(const sn_tensor *a, const sn_tensor *b);
/* Row-major strides, in elements. */
void sn_dense_strides(const sn_tensor *tensor, int64_t *strides);

/* Sets type and shape, leaving the data alone. Refuses a rank past SN_MAX_RANK, a negative
 * dimension, and dimensions whose product, zeros aside, could overflow: so any product of a
 * tensor's dimensions is safe to compute. */
sn_status sn_tensor_shape(sn_tensor *tensor, sn_type type, int rank, const int64_t *dims,
                          sn_error *error);
/* Gives a shaped tensor storage of its own. Numbers are not cleared; strings and items are. */
sn_status sn_tensor_allocate(sn_tensor *tensor, const sn_allocator *allocator, sn_error *error);
/* Makes `*out` hold the same values as `tensor` until released: by one more count of its storage,
 * or by a copy where it has none. Neither may be written afterwards. */
sn_status sn_tensor_share(const sn_tensor *tensor, const sn_allocator *allocator, sn_tensor *out,
                          sn_error *error);
/* Like sn_tensor_share, but always copies, strings and items included. */
sn_status sn_tensor_copy(const sn_tensor *tensor, const sn_allocator *allocator, sn_tensor *out,
                         sn_error *error);
/* Drops the tensor's count of its storage, if any, and clears `data`. */
void sn_tensor_release(sn_tensor *tensor);

#endif
