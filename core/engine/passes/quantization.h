/* Recognising QuantizeLinear and DequantizeLinear of bytes. */
#ifndef SN_PASSES_QUANTIZATION_H
#define SN_PASSES_QUANTIZATION_H

#include "core/engine/passes/formulas.h"

/* A byte stands for (byte - zero) * scale. */
typedef struct {
    const sn_value *scale, *zero; /* constants; the zero point may be NULL */
    sn_type type;
    int axis; /* along which they vary, or -1 */
} sn_quantization;

/* Whether the node quantizes float32 to bytes, or the reverse, with constant scales above zero and
 * constant zero points. The node may be NULL. */
bool sn_is_quantizer(const sn_node *node, sn_quantization *quantization);
bool sn_is_dequantizer(const sn_node *node, sn_quantization *quantization);

/* Of a constant, which may be unaligned. One with a single element stands for every index, and a
 * missing one is 0. */
double sn_entry_of(const sn_value *list, int64_t index);

/* What a quantizer reads, and the range of its bytes. A Relu or Clip in between is skipped if it
 * can narrow that range instead. */
sn_value *sn_before_rounding(sn_planning *planning, const sn_node *quantizer,
                             const sn_quantization *quantization, float *low, float *high);

/* Whether it is a Cast of weights that sn_make_integer_gemm would rather see unfolded. */
bool sn_widens_bytes(const sn_node *node);

#endif
