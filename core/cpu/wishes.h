/* Lines of an image that a step will soon need. Winograd's transforms do little but wait for
 * memory, so they list their lines here, and the multiplications fetch them as they go. */
#ifndef SN_CPU_WISHES_H
#define SN_CPU_WISHES_H

#include "core/base/numbers.h"
#include "core/kernels/kernels.h"

#define SN_MOST_WISHES 64
#define SN_WISH_BYTES 128 /* what the matrix kernel fetches in one turn of its loop */

typedef struct {
    int count, taken; /* both start at 0 */
    sn_prefetch wishes[SN_MOST_WISHES];
} sn_wish_list;

/* Neighbouring pixels. `channels` is less than `pitch` for a slice of a wider buffer. */
static inline void sn_wish_for(sn_wish_list *list, uintptr_t start, int64_t pixels,
                               int64_t channels, int64_t pitch)
{
    const int64_t pitch_bytes = pitch * (int64_t)sizeof(float);
    const int64_t step = channels == pitch ? SN_WISH_BYTES : pitch_bytes;
    const int64_t width = channels == pitch ? 1 : channels * (int64_t)sizeof(float);
    for (int64_t at = 0; at < width && list->count < SN_MOST_WISHES; at += SN_WISH_BYTES)
        list->wishes[list->count++] =
            (sn_prefetch){ start + (uintptr_t)at, pixels * pitch_bytes, step };
}

/* As much as a call of the kernel with this many turns can fetch. */
static inline sn_prefetch sn_take_wish(sn_wish_list *list, int64_t turns)
{
    if (list->taken == list->count)
        return (sn_prefetch){ 0 };
    sn_prefetch *wish = &list->wishes[list->taken];
    const sn_prefetch taken = { wish->start, sn_min(wish->size, turns * wish->step), wish->step };
    wish->start += (uintptr_t)taken.size;
    wish->size -= taken.size;
    list->taken += wish->size <= 0;
    return taken;
}

#endif
