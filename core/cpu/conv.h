/* The ways to run a convolution, other than as a plain product. conv.c chooses among them. */
#ifndef SN_CPU_CONV_H
#define SN_CPU_CONV_H

#include "core/cpu/weights.h"

/* `source` is the dense weights, and `packing` describes them for a direct product. */
void sn_lower_depthwise(sn_lowering *lowering, const sn_view *source, const sn_packing *packing);
void sn_lower_winograd(sn_lowering *lowering, const sn_view *source, sn_packing packing);

/* The Winograd form that should be fastest, if any. It looks at one image alone,
 * and not at the threads, so that results depend on neither. */
sn_winograd_form sn_choose_winograd(const sn_cpu *cpu, const sn_node *node,
                                    const sn_packing *packing);

/* The value, dense, for packing. A constant is left unaligned. */
sn_view sn_lower_dense_weights(sn_lowering *lowering, const sn_value *value);

#endif
