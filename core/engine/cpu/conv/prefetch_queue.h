/* Lines of an image that a step will soon need. Winograd's transforms do little but wait for
 * memory, so they queue their lines here, and the GEMMs fetch them as they go. */
#ifndef SN_CPU_CONV_PREFETCH_QUEUE_H
#define SN_CPU_CONV_PREFETCH_QUEUE_H

#include "core/base/numbers.h"
#include "core/engine/kernels/kernels.h"

#define SN_MOST_PREFETCHES 64
#define SN_TURN_BYTES 128 /* what a GEMM kernel fetches in one turn of its loop */

typedef struct {
    int count, taken; /* both start at 0 */
    sn_prefetch entries[SN_MOST_PREFETCHES];
} sn_prefetch_queue;

/* Neighbouring pixels of `size` bytes. That is less than `pitch` for a slice of a wider buffer. */
static inline void sn_queue_pixels(sn_prefetch_queue *queue, uintptr_t start, int64_t pixels,
                                   int64_t size, int64_t pitch)
{
    const int64_t step = size == pitch ? SN_TURN_BYTES : pitch;
    const int64_t width = size == pitch ? 1 : size;
    for (int64_t at = 0; at < width && queue->count < SN_MOST_PREFETCHES; at += SN_TURN_BYTES)
        queue->entries[queue->count++] =
            (sn_prefetch){ start + (uintptr_t)at, pixels * pitch, step };
}

/* As much as a call of the kernel with this many turns can fetch. */
static inline sn_prefetch sn_take_prefetch(sn_prefetch_queue *queue, int64_t turns)
{
    if (queue->taken == queue->count)
        return (sn_prefetch){ 0 };
    sn_prefetch *next = &queue->entries[queue->taken];
    const sn_prefetch taken = { next->start, sn_min(next->size, turns * next->step), next->step };
    next->start += (uintptr_t)taken.size;
    next->size -= taken.size;
    queue->taken += next->size <= 0;
    return taken;
}

#endif
