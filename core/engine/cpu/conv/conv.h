/* The ways to run a convolution, other than as a plain GEMM. conv.c chooses among them. */
#ifndef SN_CPU_CONV_CONV_H
#define SN_CPU_CONV_CONV_H

#include "core/engine/cpu/gemm/driver.h"

/* `source` is the dense weights, and `packing` describes them for the direct form. */
void sn_lower_depthwise(sn_lowering *lowering, const sn_view *source, const sn_packing *packing);
void sn_lower_winograd(sn_lowering *lowering, const sn_gemm_config *config, const sn_view *source,
                       const sn_packing *packing);

/* The packing for the Winograd form that should be fastest, or else `direct`. It looks at one image
 * alone, and not at the threads, so that results depend on neither. */
sn_packing sn_choose_winograd(const sn_gemm_config *config, const sn_node *node,
                              const sn_packing *direct);

/* Whether F(4, 3) is best done from filters that are not transformed. */
bool sn_is_small_winograd_map(const sn_kernels *kernels, const sn_node *node,
                              const sn_packing *packing);
void sn_lower_small_winograd_map(sn_lowering *lowering, const sn_view *source,
                                 const sn_packing *packing);

/* A stem has so few channels that a tap is too short a run for the kernel. In a padded
 * channels-last copy of its input, a whole row of the window is one tap. */
bool sn_is_stem(const sn_node *node, const sn_gemm_config *config);
sn_image_input sn_lower_stem_input(sn_lowering *lowering, sn_buffer *padding,
                                   sn_stem_source *source);
/* The same copy in phases: each of its pixels is a square of four, line after line. */
sn_image_input sn_lower_stem_phases(sn_lowering *lowering, sn_buffer *padding,
                                    sn_stem_source *source);

#endif
