/* Allocation through the caller's allocator. */
#ifndef SN_BASE_MEMORY_H
#define SN_BASE_MEMORY_H

#include "sennet.h"

#define SN_ALIGNMENT 64

/* Aligned to SN_ALIGNMENT and not cleared. NULL only on failure, even for a size of 0. */
void *sn_alloc(const sn_allocator *allocator, size_t size);
void *sn_alloc_zeroed(const sn_allocator *allocator, size_t size);
/* `size` is the one that was asked for. Accepts NULL. */
void sn_free(const sn_allocator *allocator, void *memory, size_t size);

sn_status sn_fail_no_memory(sn_error *error);

#endif
