/* An inverted residual block widens its channels with a pointwise convolution, only for a depthwise
 * one to read them. When that tensor would outgrow the caches, the depthwise step makes its lines
 * as it needs them, in a ring. The sums are the same, so the results are too. */
#ifndef SN_CPU_EXPANSION_H
#define SN_CPU_EXPANSION_H

#include "core/cpu/multiply.h"

typedef struct {
    sn_multiplication product; /* with no buffer in `a` if there is no expansion */
    sn_step replaced;
    int64_t line_floats, ring_lines;
} sn_expansion;

/* If the last step only widens the input of the depthwise node being lowered, and that pays, takes
 * it out of the schedule. `image` then describes the narrow input, and `banding` suits the ring. */
sn_expansion sn_take_expansion(sn_lowering *lowering, sn_image_input *image, sn_banding *banding);
/* Adds what the replaced step read and did to the step that does it now. */
void sn_finish_expansion(sn_lowering *lowering, const sn_expansion *expansion, sn_step *step);

/* Widens line `y` of a band into the ring, and points that line of the band's table at it. */
void sn_expand_line(const sn_cpu *cpu, const sn_expansion *expansion, const sn_image_input *image,
                    const sn_band *band, int64_t y, const float **table, float *ring,
                    float *formula_scratch);

#endif
