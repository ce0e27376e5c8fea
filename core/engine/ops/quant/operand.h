/* Building blocks for the operators that take quantized tensors. */
#ifndef SN_OPS_QUANT_OPERAND_H
#define SN_OPS_QUANT_OPERAND_H

#include "core/engine/graph/builder.h"
#include "core/engine/ops/quant/quant.h"
#include "core/engine/ops/support.h"

#define SN_MICROSOFT "com.microsoft"

/* Any may be NULL. A node that needs the missing one then fails. */
typedef struct {
    sn_value *values, *scale, *zero_point;
} sn_quant_operand;

/* Three inputs in a row. */
sn_quant_operand sn_operand_at(const sn_builder *builder, int first);

/* `axis` matters if there is more than one scale. */
sn_value *sn_build_dequantize(sn_builder *builder, sn_quant_operand operand, int64_t axis);
/* `type` is that of the result if there is no zero point. */
sn_value *sn_build_quantize(sn_builder *builder, sn_value *x, sn_value *scale, sn_value *zero_point,
                            sn_type type);

/* Between [N, ..., C] and [N, C, ...]. */
sn_value *sn_build_channels_first(sn_builder *builder, sn_value *x);
sn_value *sn_build_channels_last(sn_builder *builder, sn_value *x);

#endif
