/* What the depthwise kernels for one line and for a pair of lines share. */
#ifndef SN_KERNELS_DEPTHWISE_PARTS_H
#define SN_KERNELS_DEPTHWISE_PARTS_H

#include "core/engine/kernels/entries.h"
#include "core/engine/kernels/typed.h"

enum { RUN = SN_DEPTHWISE_RUN, WIDEST_KERNEL = 7 };

/* What the loops are unrolled for. With a `width` of 0, any window will do. */
typedef struct {
    sn_type type;
    int width, stride, dilation;
    bool is_partial; /* a vector may have fewer channels than lanes */
} variant;

/* Clamping between the stores is free, where it would not be before them. */
INLINE void store_run(const sn_type type, const sn_depthwise *job, int64_t at, int64_t channel,
                      const floats *sums, int64_t lanes, const bool clamps)
{
    const int64_t stride = job->row.out_stride * size_of(type), count = job->row.count - at;
    const floats low = splat(job->low), high = splat(job->high);
    char *out = (char *)job->row.out + at * stride + channel * size_of(type);
    UNROLL
    for (int i = 0; i < RUN; i++)
        if (i < count)
            store_typed(type, out + i * stride, 0, clamps ? clamp(sums[i], low, high) : sums[i],
                        lanes);
}

INLINE void fetch_next_lines(const sn_depthwise *job, const variant v, const int lines,
                             uintptr_t *fetched)
{
    /* A turn of the channel loop stores this much, and reads `stride` times it from each row. */
    const uintptr_t turn_bytes = (uintptr_t)(size_of(v.type) * RUN * LANES);
    const uintptr_t output_line_bytes = (uintptr_t)job->next_output_stride;
    UNROLL
    for (int y = 0; y < lines; y++) {
        UNROLL
        for (uintptr_t at = 0; at < turn_bytes; at += CACHE_LINE)
            prefetch_to_write(job->next_output + y * output_line_bytes + *fetched + at);
    }
    UNROLL
    for (int y = 0; y < lines * v.stride; y++) {
        const uintptr_t row = job->next_input + (uintptr_t)(y * job->next_input_stride);
        UNROLL
        for (uintptr_t at = 0; at < turn_bytes * v.stride; at += CACHE_LINE)
            prefetch(row + *fetched * v.stride + at);
    }
    *fetched += turn_bytes;
}

#endif
