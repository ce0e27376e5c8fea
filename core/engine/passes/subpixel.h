/* A transposed convolution as a sub-pixel one: an ordinary convolution with a column for each
 * channel and phase, where the phase is an output's position modulo the stride. */
#ifndef SN_PASSES_SUBPIXEL_H
#define SN_PASSES_SUBPIXEL_H

#include "core/engine/passes/rewrite.h"

#define SN_SUBPIXEL_AXES 3

typedef struct {
    sn_node *node;
    const sn_fused_gemm *transposed;
    sn_window window; /* of the convolution that takes its place */
    /* Along each axis: the taps of zero that are put before the kernel, and the interleaved outputs
     * that the padding cuts off. */
    int64_t leads[SN_SUBPIXEL_AXES], starts[SN_SUBPIXEL_AXES];
    int64_t channels, phases;
    bool keeps_pixels; /* a phase's channels are neighbours, and not a channel's phases */
} sn_subpixel;

static inline int64_t sn_subpixel_column(const sn_subpixel *s, int64_t channel, int64_t phase)
{
    return s->keeps_pixels ? phase * s->channels + channel : channel * s->phases + phase;
}

/* Whether sn_make_subpixel_conv is sure to take an integer ConvTranspose with this window. There is
 * no other kernel for one. */
bool sn_has_integer_subpixel_form(const sn_window *transposed);

/* The convolution's weights. NULL if one is not finite, as the padding would turn that into NaN. */
sn_value *sn_regroup_weights(sn_planning *planning, const sn_subpixel *s);

#endif
