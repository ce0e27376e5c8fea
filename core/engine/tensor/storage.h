/* Private to core/engine/tensor: the header that stands before a tensor's elements. */
#ifndef SN_TENSOR_STORAGE_H
#define SN_TENSOR_STORAGE_H

#include <stdalign.h>
#include <stdatomic.h>

#include "core/base/arena.h"
#include "core/base/memory.h"
#include "core/engine/tensor/tensor.h"

struct sn_storage {
    atomic_int holders;
    const sn_allocator *allocator;
    size_t capacity;    /* bytes */
    int64_t item_count; /* tensors in `bytes` to release, if this is a sequence */
    sn_arena strings;   /* the text that sn_tensor_set_string has copied */
    alignas(SN_ALIGNMENT) unsigned char bytes[];
};

#endif
