#include "core/engine/ops/quant/operand.h"

#include "core/engine/ops/move/move.h"

sn_quant_operand sn_operand_at(const sn_builder *builder, int first)
{
    return (sn_quant_operand){ builder->in[first], builder->in[first + 1], builder->in[first + 2] };
}

sn_value *sn_build_dequantize(sn_builder *builder, sn_quant_operand operand, int64_t axis)
{
    return sn_build(builder, &sn_op_dequantize_linear,
                    SN_VALUES(operand.values, operand.scale, operand.zero_point),
                    SN_ATTRIBUTES(SN_INT("axis", axis)));
}

sn_value *sn_build_quantize(sn_builder *builder, sn_value *x, sn_value *scale, sn_value *zero_point,
                            sn_type type)
{
    return sn_build(builder, &sn_op_quantize_linear, SN_VALUES(x, scale, zero_point),
                    SN_ATTRIBUTES(SN_INT("output_dtype", zero_point ? SN_NONE : type)));
}

/* Turns the axes after the first by `shift` places. */
static sn_value *rotate_axes(sn_builder *builder, sn_value *x, int shift)
{
    const int rank = x->tensor.rank;
    int64_t perm[SN_MAX_RANK] = { 0 };
    for (int axis = 1; axis < rank; axis++)
        perm[axis] = 1 + (axis - 1 + shift + rank - 1) % (rank - 1);
    return sn_build_transpose(builder, x, rank, perm);
}

sn_value *sn_build_channels_first(sn_builder *builder, sn_value *x)
{
    return rotate_axes(builder, x, -1);
}

sn_value *sn_build_channels_last(sn_builder *builder, sn_value *x)
{
    return rotate_axes(builder, x, 1);
}
