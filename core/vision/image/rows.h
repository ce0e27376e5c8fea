/* The loops over a row of pixels. rows.c is built once for each instruction set, and every build
 * gives the same bits. Between the passes a sample is an int32_t, or a float. */
#ifndef SN_VISION_IMAGE_ROWS_H
#define SN_VISION_IMAGE_ROWS_H

#include "core/sys/machine.h"
#include "core/vision/image/taps.h"

/* The horizontal pass takes four samples for a pixel and up to four pixels at a time, so it reads
 * and writes up to this many samples past the end of a row. */
#define SN_ROW_SLACK 16

typedef struct {
    void (*widen)(const uint8_t *levels, ptrdiff_t count, void *samples);
    /* taps->first counts pixels from the start of `samples`. */
    void (*across)(const void *samples, int channels, const sn_taps *taps, void *resized);
    /* Blends `taps` rows of `count` samples into `sums`, which overlaps none of them. */
    void (*down)(const void *const *rows, const sn_weight *weights, int taps, ptrdiff_t count,
                 void *sums);
    void (*narrow)(const void *sums, ptrdiff_t count, uint8_t *levels);
} sn_resample_kernels;

typedef struct {
    sn_resample_kernels opencv, pillow, real, real_half_up;
    /* values[i] = levels[i * step] * gain + offset, for a step of 1, 3 or 4 */
    void (*normalize)(const uint8_t *levels, int step, int count, float gain, float offset,
                      float *values);
} sn_row_kernels;

extern const sn_row_kernels sn_row_kernels_portable;
extern const sn_row_kernels sn_row_kernels_avx2;

/* The best within a target's `features`. */
static inline const sn_row_kernels *sn_row_kernels_for(unsigned features)
{
#ifdef __x86_64__
    if (features & SN_CPU_AVX2)
        return &sn_row_kernels_avx2;
#else
    (void)features;
#endif
    return &sn_row_kernels_portable;
}

#endif
