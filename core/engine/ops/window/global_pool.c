/* The global pools, as reductions over the spatial axes. */
#include "core/engine/ops/compose.h"
#include "core/engine/ops/window/window.h"

static sn_value *reduce_space(sn_builder *builder, const sn_op *reduction, sn_value *x)
{
    sn_expect_min_rank(builder->call, 0, "X", 2, &builder->status);
    return sn_build_reduction(builder, reduction, x, sn_axes_from(&x->tensor, 2));
}

static sn_status global_pool_expand(sn_builder *builder)
{
    sn_build_output(builder, 0, reduce_space(builder, sn_variant(builder->call), builder->in[0]));
    return builder->status;
}

static sn_status global_lp_pool_expand(sn_builder *builder)
{
    const sn_type type = builder->in[0]->tensor.type;
    double power = 2;
    builder->status = sn_pool_power(builder->call, &power);
    sn_value *x = sn_build_cast(builder, builder->in[0], sn_working_type(type));
    x = sn_build_with(builder, &sn_op_pow, sn_build_unary(builder, &sn_op_abs, x), power);
    x = sn_build_with(builder, &sn_op_pow, reduce_space(builder, &sn_op_reduce_sum, x), 1 / power);
    sn_build_output(builder, 0, sn_build_cast(builder, x, type));
    return builder->status;
}

const sn_op sn_op_global_average_pool = {
    .name = "GlobalAveragePool",
    .since = 1,
    .inputs = { 1, 1 },
    .outputs = { 1, 1 },
    .variant = &sn_op_reduce_mean,
    .expand = global_pool_expand,
};

const sn_op sn_op_global_max_pool = {
    .name = "GlobalMaxPool",
    .since = 1,
    .inputs = { 1, 1 },
    .outputs = { 1, 1 },
    .variant = &sn_op_reduce_max,
    .expand = global_pool_expand,
};

const sn_op sn_op_global_lp_pool = {
    .name = "GlobalLpPool",
    .since = 1,
    .inputs = { 1, 1 },
    .outputs = { 1, 1 },
    .expand = global_lp_pool_expand,
};
