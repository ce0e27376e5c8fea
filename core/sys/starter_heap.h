/* An allocator for a program that should start quickly. Loading and planning a model touch a few
 * megabytes of small blocks, and faulting those in page by page takes a twentieth of a single run.
 * So the first of them come from huge pages, and are never reused. All others are the C library's.
 */
#ifndef SN_SYS_STARTER_HEAP_H
#define SN_SYS_STARTER_HEAP_H

#include <stdatomic.h>

#include "sennet.h"

typedef struct {
    sn_allocator allocator; /* what users are given, on any threads; the heap must not move */
    char *pages;
    size_t size;
    atomic_size_t used;
} sn_starter_heap;

/* The pages last as long as the process. If they cannot be had, every request is passed on. */
void sn_starter_heap_open(sn_starter_heap *heap);

#endif
