/* Functions of one element: arithmetic, trigonometry, tests and negation. */
#include "core/engine/ops/elementwise/unary.h"

#include <math.h>

#include "core/engine/ops/parallel.h"

sn_status sn_unary_infer(sn_call *call)
{
    const sn_unary *op = sn_variant(call);
    const sn_tensor *x = call->in[0];
    const sn_status status = sn_check_type(call, "the input", x, op->types);
    if (status != SN_OK)
        return status;
    return sn_output_shape(call, 0, op->gives_bool ? SN_BOOL : x->type, x->rank, x->dims);
}

static sn_status apply_function(sn_call *call)
{
    const sn_unary *op = sn_variant(call);
    const sn_tensor *x = call->in[0];
    const bool is_integer = op->integer && !sn_type_is_float(x->type);
    for (int64_t at = 0, total = sn_count(x); at < total; at += SN_BLOCK) {
        const int64_t count = sn_min(SN_BLOCK, total - at);
        sn_block block;
        if (is_integer) {
            sn_tensor_read_ints(x, at, count, block.ints);
            for (int64_t i = 0; i < count; i++)
                block.ints[i] = op->integer(block.ints[i], x->type == SN_UINT64);
            sn_tensor_write_ints(call->out[0], at, count, block.ints);
        } else {
            double *reals = block.reals;
            sn_tensor_read_doubles(x, at, count, reals);
            for (int64_t i = 0; i < count; i++)
                reals[i] = op->real ? op->real(reals[i]) : op->real_with(reals[i], call->params);
            sn_tensor_write_doubles(call->out[0], at, count, reals);
        }
    }
    return SN_OK;
}

sn_status sn_unary_run(sn_call *call)
{
    return sn_parallel_map(call, apply_function);
}

static double negate(double x)
{
    return -x;
}

static int64_t negate_integer(int64_t x, bool is_uint64)
{
    (void)is_uint64;
    return (int64_t)(0 - (uint64_t)x);
}

static int64_t abs_integer(int64_t x, bool is_uint64)
{
    return x < 0 && !is_uint64 ? negate_integer(x, false) : x;
}

static double sign(double x)
{
    return isnan(x) ? x : (double)((x > 0) - (x < 0));
}

static int64_t keep_integer(int64_t x, bool is_uint64)
{
    (void)is_uint64;
    return x;
}

static int64_t invert_bits(int64_t x, bool is_uint64)
{
    (void)is_uint64;
    return ~x;
}

static double reciprocal(double x)
{
    return 1 / x;
}

static double is_zero(double x)
{
    return x == 0;
}

static double is_nan(double x)
{
    return isnan(x) != 0;
}

static double is_inf(double x, const sn_unary_params *params)
{
    return isinf(x) && (x > 0 ? params->detect_positive : params->detect_negative);
}

static const sn_attr is_inf_attrs[] = {
    SN_ATTR_BOOL(sn_unary_params, detect_negative, true),
    SN_ATTR_BOOL(sn_unary_params, detect_positive, true),
    { 0 },
};

#define FLOAT_OP(name, since, function)                                                            \
    SN_UNARY_OP(name, since, NULL, .types = SN_FLOATS_ONLY, .real = (function))
#define NUMBER_OP(name, since, on_reals, on_integers)                                              \
    SN_UNARY_OP(name, since, NULL, .types = SN_NUMBERS, .real = (on_reals),                        \
                .integer = (on_integers))

const sn_op sn_op_abs = NUMBER_OP("Abs", 1, fabs, abs_integer);
const sn_op sn_op_neg = NUMBER_OP("Neg", 1, negate, negate_integer);
const sn_op sn_op_sign = NUMBER_OP("Sign", 9, sign, NULL);
const sn_op sn_op_ceil = NUMBER_OP("Ceil", 1, ceil, keep_integer);
const sn_op sn_op_floor = NUMBER_OP("Floor", 1, floor, keep_integer);
const sn_op sn_op_round = NUMBER_OP("Round", 11, rint, keep_integer);
const sn_op sn_op_erf = NUMBER_OP("Erf", 9, erf, NULL);

const sn_op sn_op_reciprocal = FLOAT_OP("Reciprocal", 1, reciprocal);
const sn_op sn_op_sqrt = FLOAT_OP("Sqrt", 1, sqrt);
const sn_op sn_op_exp = FLOAT_OP("Exp", 1, exp);
const sn_op sn_op_expm1 = FLOAT_OP("Expm1", 29, expm1);
const sn_op sn_op_log1p = FLOAT_OP("Log1p", 29, log1p);
const sn_op sn_op_log = FLOAT_OP("Log", 1, log);
const sn_op sn_op_sin = FLOAT_OP("Sin", 7, sin);
const sn_op sn_op_cos = FLOAT_OP("Cos", 7, cos);
const sn_op sn_op_tan = FLOAT_OP("Tan", 7, tan);
const sn_op sn_op_asin = FLOAT_OP("Asin", 7, asin);
const sn_op sn_op_acos = FLOAT_OP("Acos", 7, acos);
const sn_op sn_op_atan = FLOAT_OP("Atan", 7, atan);
const sn_op sn_op_sinh = FLOAT_OP("Sinh", 9, sinh);
const sn_op sn_op_cosh = FLOAT_OP("Cosh", 9, cosh);
const sn_op sn_op_tanh = FLOAT_OP("Tanh", 1, tanh);
const sn_op sn_op_asinh = FLOAT_OP("Asinh", 9, asinh);
const sn_op sn_op_acosh = FLOAT_OP("Acosh", 9, acosh);
const sn_op sn_op_atanh = FLOAT_OP("Atanh", 9, atanh);

const sn_op sn_op_not = SN_UNARY_OP("Not", 1, NULL, .types = SN_BOOLS_ONLY, .real = is_zero);
const sn_op sn_op_bitwise_not =
    SN_UNARY_OP("BitwiseNot", 18, NULL, .types = SN_INTEGERS_ONLY, .integer = invert_bits);
const sn_op sn_op_is_nan =
    SN_UNARY_OP("IsNaN", 9, NULL, .types = SN_FLOATS_ONLY, .real = is_nan, .gives_bool = true);
const sn_op sn_op_is_inf = SN_UNARY_OP("IsInf", 10, is_inf_attrs, .types = SN_FLOATS_ONLY,
                                       .real_with = is_inf, .gives_bool = true);
