/* Activations, which are layers of their own or are applied to another layer's result. */
#include "core/base/numbers.h"
#include "core/engine/ops/elementwise/elementwise.h"
#include "core/engine/ops/norm/norm.h"
#include "formats/barracuda/layers.h"

enum { RELU6 = 6, SWISH = 9, PRELU = 13, CLIP = 103, POW = 112 };

typedef struct {
    int number;
    const char *name;
    const sn_op *op; /* NULL for one that Barracuda itself never ran */
} activation_kind;

static const activation_kind kinds[] = {
    { 0, "Identity", NULL },
    { 1, "Relu", &sn_op_relu },
    { 2, "Softmax", &sn_op_softmax },
    { 3, "Tanh", &sn_op_tanh },
    { 4, "Sigmoid", &sn_op_sigmoid },
    { 5, "Elu", &sn_op_elu },
    { RELU6, "Relu6", &sn_op_clip },
    { 7, "LeakyRelu", &sn_op_leaky_relu },
    { 8, "Selu", &sn_op_selu },
    { SWISH, "Swish", &sn_op_swish },
    { 10, "LogSoftmax", &sn_op_log_softmax },
    { 11, "Softplus", &sn_op_softplus },
    { 12, "Softsign", NULL },
    { PRELU, "PRelu", &sn_op_prelu },
    { 20, "Hardmax", NULL },
    { 21, "HardSigmoid", &sn_op_hard_sigmoid },
    { 100, "Abs", &sn_op_abs },
    { 101, "Neg", &sn_op_neg },
    { 102, "Ceil", &sn_op_ceil },
    { CLIP, "Clip", &sn_op_clip },
    { 104, "Floor", &sn_op_floor },
    { 105, "Round", &sn_op_round },
    { 110, "Reciprocal", &sn_op_reciprocal },
    { 111, "Sqrt", &sn_op_sqrt },
    { POW, "Pow", &sn_op_pow },
    { 113, "Exp", &sn_op_exp },
    { 114, "Log", &sn_op_log },
    { 200, "Acos", &sn_op_acos },
    { 201, "Acosh", &sn_op_acosh },
    { 202, "Asin", &sn_op_asin },
    { 203, "Asinh", &sn_op_asinh },
    { 204, "Atan", &sn_op_atan },
    { 205, "Atanh", &sn_op_atanh },
    { 206, "Cos", &sn_op_cos },
    { 207, "Cosh", &sn_op_cosh },
    { 208, "Sin", &sn_op_sin },
    { 209, "Sinh", &sn_op_sinh },
    { 210, "Tan", &sn_op_tan },
    { 211, "Erf", &sn_op_erf },
};

static activation_kind kind_of(int activation)
{
    for (int i = 0; i < SN_COUNT_OF(kinds); i++)
        if (kinds[i].number == activation)
            return kinds[i];
    return (activation_kind){ 0 };
}

const char *sn_nn_activation_name(int activation)
{
    return kind_of(activation).name;
}

bool sn_nn_has_activation(int activation)
{
    return activation == 0 || kind_of(activation).op;
}

static sn_value *clip(sn_builder *builder, sn_value *x, float low, float high)
{
    sn_value *low_value = sn_build_scalar(builder, SN_FLOAT32, low);
    sn_value *high_value = sn_build_scalar(builder, SN_FLOAT32, high);
    return sn_build(builder, &sn_op_clip, SN_VALUES(x, low_value, high_value), NULL);
}

sn_value *sn_nn_activate(sn_builder *builder, const sn_nn_layer *layer, sn_value *x)
{
    const sn_op *op = kind_of(layer->activation).op;
    /* In version 16 these span the whole of each batch entry. */
    if (op == &sn_op_softmax || op == &sn_op_log_softmax)
        return sn_build(builder, op, SN_VALUES(sn_nn_flatten(builder, x)), NULL);
    switch (layer->activation) {
    case 0:
        return x;
    case RELU6:
        return clip(builder, x, 0, 6);
    case CLIP:
        return clip(builder, x, layer->alpha, layer->beta);
    case SWISH:
        return sn_build(builder, op, SN_VALUES(x), NULL);
    case POW:
        return sn_build(builder, op,
                        SN_VALUES(x, sn_build_scalar(builder, SN_FLOAT32, layer->alpha)), NULL);
    case PRELU:
        return builder->in[1] ? sn_build(builder, op, SN_VALUES(x, builder->in[1]), NULL)
                              : sn_nn_refuse(builder, "PRelu needs slopes");
    default:
        /* Each operator reads those of the three that it has. */
        return sn_build(builder, op, SN_VALUES(x),
                        SN_ATTRIBUTES(SN_FLOAT("alpha", layer->alpha),
                                      SN_FLOAT("beta", layer->beta),
                                      SN_FLOAT("gamma", layer->beta)));
    }
}
