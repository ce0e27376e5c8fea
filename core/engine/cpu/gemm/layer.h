/* What a fused convolution or matrix product takes from its node, whichever way it is computed: its
 * weights, the sums that it starts from, and the value of its padding. */
#ifndef SN_CPU_GEMM_LAYER_H
#define SN_CPU_GEMM_LAYER_H

#include "core/engine/cpu/gemm/weights.h"
#include "core/engine/ops/window/window.h"

typedef struct {
    sn_weights weights;
    sn_type sum_type;
    /* A sum for each column, and readable for a vector past them. Of an integer layer it also takes
     * the input's zero point off. */
    sn_buffer *bias;
    sn_buffer *padding; /* of a convolution: a pixel of the input that stands for zero */
} sn_layer;

/* The config for the node's arithmetic. */
const sn_gemm_config *sn_layer_config(const sn_lowering *lowering);
/* That config, or a kernel for the layer's shape, such as the fast inner product, where it pays. */
const sn_gemm_config *sn_fastest_config(const sn_lowering *lowering, const sn_gemm_config *config,
                                        const sn_packing *packing);
/* About what share of its taps the plain kernel multiplies. No other form can skip the padding. */
double sn_share_of_taps_multiplied(const sn_window *window);
/* Whether a float node's sums may be exact, or must be: no fast form may then round them. */
bool sn_needs_direct_sums(const sn_node *node);

/* `config` is one of those, or NULL for the depthwise kernel. */
sn_layer sn_lower_layer(sn_lowering *lowering, const sn_gemm_config *config, const sn_view *source,
                        const sn_packing *packing);

/* Whether the layer has so few columns that SN_GEMM_DOT is faster than `config`. */
bool sn_gains_from_dots(const sn_cpu *cpu, const sn_gemm_config *config, const sn_packing *packing);

#endif
