/* Activation functions. Each lets NaN through. */
#include <math.h>

#include "core/engine/ops/elementwise/unary.h"

static double relu(double x)
{
    return x < 0 ? 0 : x;
}

static int64_t relu_integer(int64_t x, bool is_uint64)
{
    return x < 0 && !is_uint64 ? 0 : x;
}

static double sigmoid(double x)
{
    return 1 / (1 + exp(-x));
}

static double softplus(double x)
{
    return relu(x) + log1p(exp(-fabs(x)));
}

static double softsign(double x)
{
    return x / (1 + fabs(x));
}

static double mish(double x)
{
    return x * tanh(softplus(x));
}

static double clamp_to_unit(double x)
{
    return x > 1 ? 1 : relu(x);
}

static double hard_swish(double x)
{
    return x * clamp_to_unit(x / 6 + 0.5);
}

static double hard_sigmoid(double x, const sn_unary_params *params)
{
    return clamp_to_unit(params->alpha * x + params->beta);
}

static double leaky_relu(double x, const sn_unary_params *params)
{
    return x < 0 ? params->alpha * x : x;
}

static double thresholded_relu(double x, const sn_unary_params *params)
{
    return x <= params->alpha ? 0 : x;
}

static double elu(double x, const sn_unary_params *params)
{
    return x < 0 ? params->alpha * expm1(x) : x;
}

static double selu(double x, const sn_unary_params *params)
{
    return params->gamma * elu(x, params);
}

static double celu(double x, const sn_unary_params *params)
{
    return x < 0 ? params->alpha * expm1(x / params->alpha) : x;
}

static double swish(double x, const sn_unary_params *params)
{
    return x * sigmoid(params->alpha * x);
}

static double gelu(double x, const sn_unary_params *params)
{
    if (params->approximate == SN_GELU_TANH)
        return 0.5 * x * (1 + tanh(M_2_SQRTPI * M_SQRT1_2 * (x + 0.044715 * x * x * x)));
    return 0.5 * x * erfc(-x * M_SQRT1_2);
}

static double shrink(double x, const sn_unary_params *params)
{
    if (x < -params->lambd)
        return x + params->bias;
    return x <= params->lambd ? 0 : x - params->bias;
}

static const char *const gelu_forms[] = { "none", "tanh", NULL };

static const sn_attr unit_alpha_attrs[] = { SN_ATTR_FLOAT(sn_unary_params, alpha, 1), { 0 } };
static const sn_attr leaky_relu_attrs[] = { SN_ATTR_FLOAT(sn_unary_params, alpha, 0.01F), { 0 } };
static const sn_attr gelu_attrs[] = {
    SN_ATTR_CHOICE(sn_unary_params, approximate, gelu_forms),
    { 0 },
};
static const sn_attr hard_sigmoid_attrs[] = {
    SN_ATTR_FLOAT(sn_unary_params, alpha, 0.2F),
    SN_ATTR_FLOAT(sn_unary_params, beta, 0.5F),
    { 0 },
};
static const sn_attr selu_attrs[] = {
    SN_ATTR_FLOAT(sn_unary_params, alpha, 1.67326319F),
    SN_ATTR_FLOAT(sn_unary_params, gamma, 1.05070102F),
    { 0 },
};
static const sn_attr shrink_attrs[] = {
    SN_ATTR_FLOAT(sn_unary_params, bias, 0),
    SN_ATTR_FLOAT(sn_unary_params, lambd, 0.5F),
    { 0 },
};

#define FIXED(name, since, function)                                                               \
    SN_UNARY_OP(name, since, NULL, .types = SN_FLOATS_ONLY, .real = (function))
#define ADJUSTABLE(name, since, attrs, function)                                                   \
    SN_UNARY_OP(name, since, attrs, .types = SN_FLOATS_ONLY, .real_with = (function))

const sn_op sn_op_sigmoid = FIXED("Sigmoid", 1, sigmoid);
const sn_op sn_op_softplus = FIXED("Softplus", 1, softplus);
const sn_op sn_op_softsign = FIXED("Softsign", 1, softsign);
const sn_op sn_op_mish = FIXED("Mish", 18, mish);
const sn_op sn_op_hard_swish = FIXED("HardSwish", 14, hard_swish);

const sn_op sn_op_hard_sigmoid = ADJUSTABLE("HardSigmoid", 1, hard_sigmoid_attrs, hard_sigmoid);
const sn_op sn_op_leaky_relu = ADJUSTABLE("LeakyRelu", 1, leaky_relu_attrs, leaky_relu);
const sn_op sn_op_thresholded_relu =
    ADJUSTABLE("ThresholdedRelu", 1, unit_alpha_attrs, thresholded_relu);
const sn_op sn_op_elu = ADJUSTABLE("Elu", 1, unit_alpha_attrs, elu);
const sn_op sn_op_selu = ADJUSTABLE("Selu", 1, selu_attrs, selu);
const sn_op sn_op_celu = ADJUSTABLE("Celu", 12, unit_alpha_attrs, celu);
const sn_op sn_op_swish = ADJUSTABLE("Swish", 24, unit_alpha_attrs, swish);
const sn_op sn_op_gelu = ADJUSTABLE("Gelu", 20, gelu_attrs, gelu);

const sn_op sn_op_relu =
    SN_UNARY_OP("Relu", 1, NULL, .types = SN_NUMBERS, .real = relu, .integer = relu_integer);
const sn_op sn_op_shrink =
    SN_UNARY_OP("Shrink", 9, shrink_attrs, .types = SN_NUMBERS, .real_with = shrink);
