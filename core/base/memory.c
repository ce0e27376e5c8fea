#include "core/base/memory.h"

#include <stdlib.h>
#include <string.h>

/* Windows' C library lacks C11's function, and has a pair of its own. */
#ifdef _WIN32
#define allocate_aligned(size) _aligned_malloc(size, SN_ALIGNMENT)
#define free_aligned _aligned_free
#else
#define allocate_aligned(size) aligned_alloc(SN_ALIGNMENT, size)
#define free_aligned free
#endif

static size_t padded(size_t size)
{
    return size == 0 ? SN_ALIGNMENT : (size + SN_ALIGNMENT - 1) / SN_ALIGNMENT * SN_ALIGNMENT;
}

void *sn_alloc(const sn_allocator *allocator, size_t size)
{
    if (size > PTRDIFF_MAX - SN_ALIGNMENT)
        return NULL;
    if (allocator)
        return allocator->allocate(allocator->context, padded(size), SN_ALIGNMENT);
    return allocate_aligned(padded(size));
}

void *sn_alloc_zeroed(const sn_allocator *allocator, size_t size)
{
    void *memory = sn_alloc(allocator, size);
    return memory ? memset(memory, 0, size) : NULL;
}

void sn_free(const sn_allocator *allocator, void *memory, size_t size)
{
    if (!memory)
        return;
    if (allocator)
        allocator->release(allocator->context, memory, padded(size));
    else
        free_aligned(memory);
}

sn_status sn_fail_no_memory(sn_error *error)
{
    return sn_fail(error, SN_NO_MEMORY, "out of memory");
}
