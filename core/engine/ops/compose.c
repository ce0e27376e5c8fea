#include "core/engine/ops/compose.h"

sn_value *sn_build_unary(sn_builder *builder, const sn_op *op, sn_value *x)
{
    return sn_build(builder, op, SN_VALUES(x), NULL);
}

sn_value *sn_build_binary(sn_builder *builder, const sn_op *op, sn_value *a, sn_value *b)
{
    return b ? sn_build(builder, op, SN_VALUES(a, b), NULL) : a;
}

sn_value *sn_build_with(sn_builder *builder, const sn_op *op, sn_value *x, double scalar)
{
    return sn_build_binary(builder, op, x, sn_build_scalar(builder, x->tensor.type, scalar));
}

sn_value *sn_build_scaled(sn_builder *builder, sn_value *x, double factor)
{
    return factor == 1 ? x : sn_build_with(builder, &sn_op_mul, x, factor);
}

sn_value *sn_build_shaped(sn_builder *builder, sn_value *x, sn_ints dims)
{
    bool is_same = x->tensor.rank == dims.count;
    for (int axis = 0; is_same && axis < x->tensor.rank; axis++)
        is_same = x->tensor.dims[axis] == dims.values[axis];
    return is_same ? x : sn_build_reshape(builder, x, (int)dims.count, dims.values);
}

sn_value *sn_build_permuted(sn_builder *builder, sn_value *x, sn_ints perm)
{
    bool is_same = x->tensor.rank == perm.count;
    for (int axis = 0; is_same && axis < x->tensor.rank; axis++)
        is_same = perm.values[axis] == axis;
    return is_same ? x : sn_build_transpose(builder, x, (int)perm.count, perm.values);
}

sn_value *sn_build_flipped(sn_builder *builder, sn_value *x)
{
    const int rank = x->tensor.rank;
    if (rank < 2)
        return x;
    int64_t perm[SN_MAX_RANK];
    for (int axis = 0; axis < rank - 2; axis++)
        perm[axis] = axis;
    perm[rank - 2] = rank - 1;
    perm[rank - 1] = rank - 2;
    return sn_build_transpose(builder, x, rank, perm);
}

sn_value *sn_build_part(sn_builder *builder, sn_value *x, int64_t axis, int64_t start, int64_t end)
{
    sn_value *starts = sn_build_ints(builder, &start, 1);
    sn_value *ends = sn_build_ints(builder, &end, 1);
    sn_value *axes = sn_build_ints(builder, &axis, 1);
    return sn_build(builder, &sn_op_slice, SN_VALUES(x, starts, ends, axes), NULL);
}

sn_value *sn_build_joined(sn_builder *builder, sn_value *a, sn_value *b, int64_t axis)
{
    if (!a)
        return b;
    return sn_build(builder, &sn_op_concat, SN_VALUES(a, b), SN_ATTRIBUTES(SN_INT("axis", axis)));
}

sn_value *sn_build_reduction(sn_builder *builder, const sn_op *op, sn_value *x, unsigned axes)
{
    int64_t list[SN_MAX_RANK] = { 0 };
    int count = 0;
    for (int axis = 0; axis < x->tensor.rank; axis++)
        if (axes & (1U << axis))
            list[count++] = axis;
    return sn_build(builder, op, SN_VALUES(x, sn_build_ints(builder, list, count)),
                    SN_ATTRIBUTES(SN_INT("noop_with_empty_axes", 1)));
}

sn_value *sn_build_normalized(sn_builder *builder, const sn_op *op, sn_value *x, unsigned axes)
{
    sn_value *norm = sn_build_reduction(builder, op, x, axes);
    sn_value *is_zero = sn_build_with(builder, &sn_op_equal, norm, 0);
    sn_value *one = sn_build_scalar(builder, x->tensor.type, 1);
    norm = sn_build(builder, &sn_op_where, SN_VALUES(is_zero, one, norm), NULL);
    return sn_build_binary(builder, &sn_op_div, x, norm);
}

sn_value *sn_build_counting(sn_builder *builder, int64_t start, int64_t count)
{
    sn_value *first = sn_build_scalar(builder, SN_INT64, (double)start);
    sn_value *limit = sn_build_scalar(builder, SN_INT64, (double)(start + count));
    sn_value *step = sn_build_scalar(builder, SN_INT64, 1);
    return sn_build(builder, &sn_op_range, SN_VALUES(first, limit, step), NULL);
}
