/* The direct form of a float convolution, for the few outputs that a faster form cannot give.
 * Winograd mixes the windows of a tile, and merged groups multiply their neighbours' values by
 * zero, so both would spread a NaN. No weights are kept for this: they are packed again when
 * needed. */
#ifndef SN_CPU_GEMM_FALLBACK_H
#define SN_CPU_GEMM_FALLBACK_H

#include "core/engine/cpu/gemm/epilogue.h"
#include "core/engine/cpu/gemm/indirection.h"

/* The longest span of pixels. */
#define SN_FALLBACK_ROWS 16

typedef struct {
    sn_image_input image;
    sn_view source;
    sn_packing packing; /* of the convolution's own groups */
    const float *scale;
    const sn_buffer *bias;
    int64_t scratch; /* where its part starts */
} sn_fallback;

/* `joined` may have merged groups, phases or slices. Reserves scratch memory. The caller's step
 * must say that it reads `source`. */
sn_fallback sn_lower_fallback(sn_lowering *lowering, const sn_image_input *image,
                              const sn_view *source, const sn_packing *joined, sn_buffer *bias,
                              int64_t *scratch_bytes);

/* Neighbouring output pixels, which are wanted from channel `col` on. */
typedef struct {
    int64_t first, count, col;
    float *sums; /* of the first pixel, at that channel */
} sn_pixel_span;

/* Computes the spans up to channel `end_col`, with the part of the epilogue that kernels do. */
void sn_run_fallback(const sn_fallback *fallback, const sn_epilogue *epilogue,
                     const sn_pixel_span *spans, int64_t span_count, int64_t end_col,
                     int64_t sum_stride, const sn_thread *thread);

#endif
