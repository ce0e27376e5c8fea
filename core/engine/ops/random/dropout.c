/* Dropout changes nothing unless its `training_mode` input is true. */
#include <math.h>

#include "core/engine/graph/builder.h"
#include "core/engine/ops/elementwise/elementwise.h"
#include "core/engine/ops/move/move.h"
#include "core/engine/ops/random/random.h"
#include "core/engine/ops/shape/shape.h"
#include "core/engine/ops/support.h"

#define FIRST_BOOL_MASK_OPSET 10
#define NO_SEED INT64_MIN

typedef struct {
    int64_t seed;
} dropout;

static const sn_attr dropout_attrs[] = { SN_ATTR_INT(dropout, seed, NO_SEED), { 0 } };

static void keep_everything(sn_builder *builder)
{
    const sn_call *call = builder->call;
    const sn_tensor *x = call->in[0];
    sn_build_output(builder, 0,
                    sn_build(builder, &sn_op_identity, SN_VALUES(builder->in[0]), NULL));
    if (!call->out[1])
        return;
    sn_value *one =
        sn_build_scalar(builder, call->opset < FIRST_BOOL_MASK_OPSET ? x->type : SN_BOOL, 1);
    sn_value *shape = sn_build_ints(builder, x->dims, x->rank);
    sn_build_output(builder, 1, sn_build(builder, &sn_op_expand, SN_VALUES(one, shape), NULL));
}

static void drop_some(sn_builder *builder, double ratio)
{
    const dropout *op = builder->call->params;
    sn_value *x = builder->in[0];
    const float seed = op->seed == NO_SEED ? NAN : (float)op->seed;
    sn_value *noise = sn_build(builder, &sn_op_random_uniform_like, SN_VALUES(x),
                               SN_ATTRIBUTES(SN_INT("dtype", SN_FLOAT32), SN_FLOAT("seed", seed)));
    sn_value *threshold = sn_build_scalar(builder, SN_FLOAT32, ratio);
    sn_value *mask = sn_build(builder, &sn_op_greater_or_equal, SN_VALUES(noise, threshold), NULL);
    sn_value *gain = sn_build_scalar(builder, x->tensor.type, 1 / (1 - ratio));
    sn_value *scaled = sn_build(builder, &sn_op_mul, SN_VALUES(x, gain), NULL);
    sn_value *zero = sn_build_scalar(builder, x->tensor.type, 0);
    sn_build_output(builder, 0,
                    sn_build(builder, &sn_op_where, SN_VALUES(mask, scaled, zero), NULL));
    sn_build_output(builder, 1, mask);
}

static sn_status dropout_expand(sn_builder *builder)
{
    const sn_call *call = builder->call;
    const double ratio = sn_double_or(call->in[1], 0.5);
    if (!sn_int_or(call->in[2], false) || call->host->no_noise)
        keep_everything(builder);
    else if (ratio >= 0 && ratio < 1)
        drop_some(builder, ratio);
    else
        return sn_fail(call->error, SN_BAD_VALUE, "the ratio is %g, but must be in [0, 1)", ratio);
    return builder->status;
}

const sn_op sn_op_dropout = {
    .name = "Dropout",
    .since = 1,
    .inputs = { 1, 3 },
    .outputs = { 1, 2 },
    .attrs = dropout_attrs,
    .params_size = sizeof(dropout),
    .shape_inputs = SN_INPUT(1) | SN_INPUT(2),
    .expand = dropout_expand,
};
