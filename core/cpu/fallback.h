/* The direct form of a convolution, for the few outputs that a faster form cannot give. Winograd
 * mixes the windows of a tile, and merged groups multiply their neighbours' values by zero, so both
 * would spread a NaN. No weights are kept for this: they are packed again when they are needed. */
#ifndef SN_CPU_FALLBACK_H
#define SN_CPU_FALLBACK_H

#include "core/cpu/epilogue.h"
#include "core/cpu/image.h"
#include "core/cpu/weights.h"

/* The longest run of pixels. */
#define SN_FALLBACK_ROWS 16

typedef struct {
    sn_image_input image;
    sn_view source;
    sn_packing packing; /* of the convolution's own groups */
    const float *scale;
} sn_fallback;

/* The caller's step reads `source`, and must have sn_fallback_bytes of scratch to spare. */
sn_fallback sn_lower_fallback(sn_lowering *lowering, const sn_image_input *image,
                              const sn_view *source, const sn_packing *packing);
int64_t sn_fallback_bytes(const sn_fallback *fallback);

/* Neighbouring output pixels, which are wanted from channel `col` on. */
typedef struct {
    int64_t first, count, col;
} sn_pixel_span;

/* Computes the spans up to channel `end_col`, with the part of the epilogue that kernels do. */
void sn_run_fallback(const sn_cpu *cpu, const sn_fallback *fallback, const sn_epilogue *epilogue,
                     const sn_pixel_span *spans, int64_t span_count, int64_t end_col,
                     void *scratch);

#endif
