/* Sorting that keeps equal items in their order. qsort orders them differently on each system. */
#ifndef SN_BASE_SORT_H
#define SN_BASE_SORT_H

#include <stddef.h>

/* Takes what qsort takes. It never fails: without spare memory, it only takes longer. */
void sn_sort(void *items, size_t count, size_t size, int (*compare)(const void *, const void *));
void sn_sort_with(void *items, size_t count, size_t size,
                  int (*compare)(const void *, const void *, void *context), void *context);

#endif
