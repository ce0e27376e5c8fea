#include "core/engine/tensor/tensor.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "core/base/numbers.h"
#include "core/engine/tensor/storage.h"
#include "core/sys/mapping.h"

/* Leaves room to multiply by any element size, and to add a few such sizes up. */
#define MAX_ELEMENTS ((int64_t)1 << 52)

bool sn_same_shape(const sn_tensor *a, const sn_tensor *b)
{
    return a->rank == b->rank && !memcmp(a->dims, b->dims, (size_t)a->rank * sizeof a->dims[0]);
}

void sn_dense_strides(const sn_tensor *tensor, int64_t *strides)
{
    int64_t stride = 1;
    for (int axis = tensor->rank - 1; axis >= 0; axis--) {
        strides[axis] = stride;
        stride *= tensor->dims[axis];
    }
}

sn_status sn_tensor_shape(sn_tensor *tensor, sn_type type, int rank, const int64_t *dims,
                          sn_error *error)
{
    if (type != SN_NONE && sn_type_size(type) == 0)
        return sn_fail(error, SN_BAD_TYPE, "element type %d is unknown", (int)type);
    if (rank < 0 || rank > SN_MAX_RANK)
        return sn_fail(error, SN_LIMIT, "a tensor has %d dimensions, and the most is %d", rank,
                       SN_MAX_RANK);
    int64_t count = 1;
    for (int axis = 0; axis < rank; axis++) {
        if (dims[axis] < 0)
            return sn_fail(error, SN_BAD_SHAPE, "dimension %d is negative (%" PRId64 ")", axis,
                           dims[axis]);
        if (!sn_checked_multiply(count, sn_max(dims[axis], 1), &count) || count > MAX_ELEMENTS)
            return sn_fail(error, SN_LIMIT, "shape %s is too large: its size would overflow",
                           sn_dims_text(rank, dims).text);
    }
    const uint64_t bytes = (uint64_t)count * sn_type_size(type);
    if (bytes > PTRDIFF_MAX)
        return sn_fail(error, SN_LIMIT, "shape %s is too large for this machine's addresses",
                       sn_dims_text(rank, dims).text);

    tensor->type = type;
    tensor->rank = rank;
    if (rank > 0)
        memmove(tensor->dims, dims, (size_t)rank * sizeof dims[0]);
    return SN_OK;
}

sn_status sn_tensor_allocate(sn_tensor *tensor, const sn_allocator *allocator, sn_error *error)
{
    const size_t size = sn_byte_size(tensor);
    sn_storage *storage = sn_alloc(allocator, sizeof *storage + size);
    if (!storage)
        return sn_fail(error, SN_NO_MEMORY, "out of memory for a tensor of %s",
                       sn_tensor_text(tensor).text);
    if (!allocator)
        sn_prefer_huge_pages(storage, size);
    atomic_init(&storage->holders, 1);
    storage->allocator = allocator;
    storage->capacity = size;
    storage->item_count = tensor->type == SN_SEQUENCE ? sn_count(tensor) : 0;
    storage->strings = (sn_arena){ .allocator = allocator };
    tensor->storage = storage;
    tensor->data = storage->bytes;

    if (tensor->type == SN_SEQUENCE)
        memset(tensor->data, 0, size);
    if (tensor->type == SN_STRING) {
        const char **strings = tensor->data;
        for (int64_t i = 0, count = sn_count(tensor); i < count; i++)
            strings[i] = "";
    }
    return SN_OK;
}

void sn_tensor_release(sn_tensor *tensor)
{
    sn_storage *storage = tensor->storage;
    tensor->storage = NULL;
    tensor->data = NULL;
    if (!storage || atomic_fetch_sub(&storage->holders, 1) > 1)
        return;
    sn_tensor *items = (sn_tensor *)storage->bytes;
    for (int64_t i = 0; i < storage->item_count; i++)
        sn_tensor_release(&items[i]);
    sn_arena_clear(&storage->strings);
    sn_free(storage->allocator, storage, sizeof *storage + storage->capacity);
}

typedef sn_status item_copier(const sn_tensor *, const sn_allocator *, sn_tensor *, sn_error *);

static sn_status copy_one_level(const sn_tensor *tensor, const sn_allocator *allocator,
                                item_copier *copy_item, sn_tensor *out, sn_error *error)
{
    *out = *tensor;
    out->data = NULL;
    out->storage = NULL;
    if (tensor->type == SN_NONE)
        return SN_OK;
    sn_status status = sn_tensor_allocate(out, allocator, error);
    if (!out->data || sn_count(out) == 0)
        return status;
    if (tensor->type != SN_SEQUENCE) {
        memcpy(out->data, tensor->data, sn_byte_size(out));
        return SN_OK;
    }
    for (int64_t i = 0; i < sn_count(out) && status == SN_OK; i++)
        status = copy_item(sn_element(tensor, i), allocator, sn_element(out, i), error);
    if (status != SN_OK)
        sn_tensor_release(out);
    return status;
}

sn_status sn_tensor_share(const sn_tensor *tensor, const sn_allocator *allocator, sn_tensor *out,
                          sn_error *error)
{
    if (!tensor->storage)
        return copy_one_level(tensor, allocator, sn_tensor_share, out, error);
    atomic_fetch_add(&tensor->storage->holders, 1);
    *out = *tensor;
    return SN_OK;
}

sn_status sn_tensor_copy(const sn_tensor *tensor, const sn_allocator *allocator, sn_tensor *out,
                         sn_error *error)
{
    sn_status status = copy_one_level(tensor, allocator, sn_tensor_copy, out, error);
    if (status != SN_OK || tensor->type != SN_STRING)
        return status;
    const char *const *strings = tensor->data;
    for (int64_t i = 0, count = sn_count(out); i < count && status == SN_OK; i++)
        status = sn_tensor_set_string(out, i, strings[i], strlen(strings[i]), error);
    if (status != SN_OK)
        sn_tensor_release(out);
    return status;
}

sn_shape_text sn_dims_text(int rank, const int64_t *dims)
{
    sn_shape_text shape = { "[" };
    size_t length = 1;
    for (int axis = 0; axis < rank && axis < SN_MAX_RANK; axis++) {
        char *end = shape.text + length;
        const size_t room = sizeof shape.text - length;
        const char *comma = axis > 0 ? "," : "";
        if (dims[axis] < 0)
            length += (size_t)snprintf(end, room, "%s?", comma);
        else
            length += (size_t)snprintf(end, room, "%s%" PRId64, comma, dims[axis]);
    }
    shape.text[length] = ']';
    return shape;
}

sn_shape_text sn_tensor_text(const sn_tensor *tensor)
{
    sn_shape_text shape = { "" };
    const sn_shape_text dims = sn_dims_text(tensor->rank, tensor->dims);
    snprintf(shape.text, sizeof shape.text, "%.20s%.*s", sn_type_name(tensor->type),
             SN_MAX_RANK * 21 + 2, tensor->type == SN_NONE ? "" : dims.text);
    return shape;
}
