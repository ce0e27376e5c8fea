/* Tensors that the caller of the public API creates and destroys. */
#include <inttypes.h>
#include <string.h>

#include "core/engine/tensor/storage.h"

typedef struct {
    sn_tensor tensor; /* first, so that the caller's pointer is the handle's */
    const sn_allocator *allocator;
} tensor_handle;

/* Takes over the tensor's storage, and releases it on failure. */
static sn_status wrap(sn_tensor *tensor, const sn_allocator *allocator, sn_tensor **out,
                      sn_error *error)
{
    tensor_handle *handle = sn_alloc(allocator, sizeof *handle);
    if (!handle) {
        sn_tensor_release(tensor);
        return sn_fail_no_memory(error);
    }
    *handle = (tensor_handle){ *tensor, allocator };
    *out = &handle->tensor;
    return SN_OK;
}

static bool holds_pointers(sn_type type)
{
    return type == SN_STRING || type == SN_SEQUENCE;
}

sn_status sn_tensor_create(const sn_allocator *allocator, sn_type type, int rank,
                           const int64_t *dims, sn_tensor **out, sn_error *error)
{
    *out = NULL;
    if (type == SN_SEQUENCE && rank != 1)
        return sn_fail(error, SN_BAD_ARGUMENT, "a sequence has rank 1, not %d", rank);
    sn_tensor tensor = { 0 };
    sn_status status = sn_tensor_shape(&tensor, type, rank, dims, error);
    if (status == SN_OK)
        status = sn_tensor_allocate(&tensor, allocator, error);
    if (status != SN_OK)
        return status;
    if (!holds_pointers(type))
        memset(tensor.data, 0, sn_byte_size(&tensor));
    return wrap(&tensor, allocator, out, error);
}

sn_status sn_tensor_create_over(const sn_allocator *allocator, sn_type type, int rank,
                                const int64_t *dims, void *data, sn_tensor **out, sn_error *error)
{
    *out = NULL;
    if (type == SN_SEQUENCE)
        return sn_fail(error, SN_BAD_ARGUMENT, "a sequence cannot lie in the caller's memory");
    sn_tensor tensor = { .data = data };
    const sn_status status = sn_tensor_shape(&tensor, type, rank, dims, error);
    return status == SN_OK ? wrap(&tensor, allocator, out, error) : status;
}

sn_status sn_tensor_clone(const sn_allocator *allocator, const sn_tensor *tensor, sn_tensor **out,
                          sn_error *error)
{
    *out = NULL;
    sn_tensor copy;
    const sn_status status = sn_tensor_copy(tensor, allocator, &copy, error);
    return status == SN_OK ? wrap(&copy, allocator, out, error) : status;
}

void sn_tensor_destroy(sn_tensor *tensor)
{
    if (!tensor)
        return;
    tensor_handle *handle = (tensor_handle *)tensor;
    sn_tensor_release(tensor);
    sn_free(handle->allocator, handle, sizeof *handle);
}

sn_type sn_tensor_type(const sn_tensor *tensor)
{
    return tensor->type;
}

int sn_tensor_rank(const sn_tensor *tensor)
{
    return tensor->rank;
}

const int64_t *sn_tensor_dims(const sn_tensor *tensor)
{
    return tensor->dims;
}

int64_t sn_tensor_count(const sn_tensor *tensor)
{
    return tensor->type == SN_NONE ? 0 : sn_count(tensor);
}

const void *sn_tensor_data(const sn_tensor *tensor)
{
    return tensor->data;
}

void *sn_tensor_mutable_data(sn_tensor *tensor)
{
    return tensor->data;
}

sn_status sn_tensor_resize_batch(sn_tensor *tensor, int64_t batch, sn_error *error)
{
    if (tensor->rank == 0 || !tensor->storage || holds_pointers(tensor->type))
        return sn_fail(error, SN_BAD_ARGUMENT,
                       "cannot resize the batch of %s: it takes a numeric tensor that has a first "
                       "dimension and owns its memory",
                       sn_tensor_text(tensor).text);
    sn_tensor resized = *tensor;
    resized.dims[0] = batch;
    sn_status status = sn_tensor_shape(&resized, resized.type, resized.rank, resized.dims, error);
    if (status != SN_OK)
        return status;

    const size_t old_size = sn_byte_size(tensor), new_size = sn_byte_size(&resized);
    if (new_size > tensor->storage->capacity) {
        status = sn_tensor_allocate(&resized, tensor->storage->allocator, error);
        if (status != SN_OK)
            return status;
        memcpy(resized.data, tensor->data, old_size);
        sn_tensor_release(tensor);
    }
    if (new_size > old_size)
        memset((char *)resized.data + old_size, 0, new_size - old_size);
    *tensor = resized;
    return SN_OK;
}

static sn_status check_slot(const sn_tensor *tensor, sn_type type, int64_t index, sn_error *error)
{
    if (tensor->type == type && tensor->storage && index >= 0 && index < sn_count(tensor))
        return SN_OK;
    return sn_fail(error, SN_BAD_ARGUMENT, "%s has no %s element %" PRId64 " to set",
                   sn_tensor_text(tensor).text, sn_type_name(type), index);
}

sn_status sn_tensor_set_string(sn_tensor *tensor, int64_t index, const char *text, size_t length,
                               sn_error *error)
{
    const sn_status status = check_slot(tensor, SN_STRING, index, error);
    if (status != SN_OK)
        return status;
    const char *copy = sn_arena_text(&tensor->storage->strings, text, length);
    if (!copy)
        return sn_fail_no_memory(error);
    ((const char **)tensor->data)[index] = copy;
    return SN_OK;
}

sn_status sn_tensor_set_item(sn_tensor *sequence, int64_t index, const sn_tensor *item,
                             sn_error *error)
{
    sn_tensor copy;
    sn_status status = check_slot(sequence, SN_SEQUENCE, index, error);
    if (status == SN_OK)
        status = sn_tensor_copy(item, sequence->storage->allocator, &copy, error);
    if (status != SN_OK)
        return status;
    sn_tensor *slot = sn_element(sequence, index);
    sn_tensor_release(slot);
    *slot = copy;
    return SN_OK;
}

const sn_tensor *sn_tensor_item(const sn_tensor *sequence, int64_t index)
{
    if (sequence->type != SN_SEQUENCE || index < 0 || index >= sn_count(sequence))
        return NULL;
    return sn_element(sequence, index);
}
