/* A formula is a short straight-line program of element-wise float32 operations. It runs on one
 * block at a time, so a chain of operators costs a single pass over memory. Inputs and results of
 * other types are converted on the way in and out. */
#ifndef SN_KERNELS_FORMULA_H
#define SN_KERNELS_FORMULA_H

#include <math.h>

#include "sennet.h"

#define SN_FORMULA_INPUTS 24
#define SN_FORMULA_TERMS 24

/* a, b and c are a term's operands, and p and q its parameters. */
typedef enum {
    /* These four clamp their result to [p, q], and let NaN through. */
    SN_TERM_CLAMP,
    SN_TERM_ADD,
    SN_TERM_MULTIPLY,
    SN_TERM_MULTIPLY_ADD, /* a * b + c */

    SN_TERM_SUBTRACT,
    SN_TERM_DIVIDE,
    SN_TERM_MAX,
    SN_TERM_MIN,
    SN_TERM_PRELU, /* a < 0 ? a * b : a */
    SN_TERM_LEAKY_RELU,
    SN_TERM_NEGATE,
    SN_TERM_ABS,
    SN_TERM_SQRT,
    SN_TERM_RECIPROCAL,
    SN_TERM_EXP,
    SN_TERM_LOG,
    SN_TERM_SIN,
    SN_TERM_COS,
    SN_TERM_ERF,
    SN_TERM_TANH,
    SN_TERM_SIGMOID,
    SN_TERM_SWISH,        /* a * sigmoid(p * a) */
    SN_TERM_HARD_SIGMOID, /* p * a + q, clamped to [0, 1] */
    SN_TERM_HARD_SWISH,   /* a times that */
    SN_TERM_GELU,
    SN_TERM_GELU_TANH,
    SN_TERM_ELU, /* a < 0 ? p * (exp(q * a) - 1) : a, where q > 0 */
    SN_TERM_SOFTPLUS,
    SN_TERM_MISH,

    SN_TERM_QUANTIZE,   /* round(a / b) + c, to even, clamped to [p, q]; NaN becomes p */
    SN_TERM_DEQUANTIZE, /* (a - c) * b */
    SN_TERM_RESCALE,    /* a * b + c, rounded twice, so that every instruction set agrees */
} sn_term_code;

/* An operand below SN_FORMULA_INPUTS is that input; from there on, an earlier term's result.
 * Operands that the code does not use repeat the first. */
typedef struct {
    sn_term_code code;
    int operands[3];
    float p, q;
} sn_term;

static inline bool sn_term_clamps(sn_term_code code)
{
    return code <= SN_TERM_MULTIPLY_ADD;
}

static inline bool sn_is_denormal(float x)
{
    return fpclassify(x) == FP_SUBNORMAL;
}

/* The last term is the result. */
typedef struct {
    int input_count, term_count;
    sn_term terms[SN_FORMULA_TERMS];
} sn_formula;

/* The operand that holds the result: without terms, the first input. */
static inline int sn_result_operand(const sn_formula *formula)
{
    return formula->term_count > 0 ? SN_FORMULA_INPUTS + formula->term_count - 1 : 0;
}

#endif
