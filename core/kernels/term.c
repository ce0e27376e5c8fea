/* One term of a formula, over a block. */
#include "core/kernels/entries.h"
#include "core/kernels/functions.h"

enum { CHAINS = 4, STRIDE = CHAINS * LANES };

INLINE floats hard_sigmoid(floats a, floats p, floats q)
{
    return clamp(multiply_add(a, p, q), splat(0), splat(1));
}

INLINE floats evaluate(const sn_term_code code, floats a, floats b, floats c, floats p, floats q)
{
    switch (code) {
    case SN_TERM_CLAMP:
        return clamp(a, p, q);
    case SN_TERM_ADD:
        return clamp(a + b, p, q);
    case SN_TERM_MULTIPLY:
        return clamp(a * b, p, q);
    case SN_TERM_MULTIPLY_ADD:
        return clamp(multiply_add(a, b, c), p, q);
    case SN_TERM_SUBTRACT:
        return a - b;
    case SN_TERM_DIVIDE:
        return a / b;
    case SN_TERM_MAX:
        return choose((bits)(a <= INFINITY), at_least(a, b), a);
    case SN_TERM_MIN:
        return choose((bits)(a <= INFINITY), at_most(a, b), a);
    case SN_TERM_PRELU:
        return choose((bits)(a < 0), a * b, a);
    case SN_TERM_LEAKY_RELU:
        return choose((bits)(a < 0), a * p, a);
    case SN_TERM_NEGATE:
        return -a;
    case SN_TERM_ABS:
        return absolute(a);
    case SN_TERM_SQRT:
        return square_root(a);
    case SN_TERM_RECIPROCAL:
        return 1 / a;
    case SN_TERM_EXP:
        return exponential(a);
    case SN_TERM_ERF:
        return error_function(a);
    case SN_TERM_TANH:
        return hyperbolic_tangent(a);
    case SN_TERM_SIGMOID:
        return over_one_plus_exp2(splat(1), a * -LOG2_E);
    case SN_TERM_SWISH:
        return over_one_plus_exp2(a, a * (p * -LOG2_E));
    case SN_TERM_HARD_SIGMOID:
        return hard_sigmoid(a, p, q);
    case SN_TERM_HARD_SWISH:
        return a * hard_sigmoid(a, p, q);
    case SN_TERM_GELU:
        return gelu(a);
    case SN_TERM_GELU_TANH:
        return gelu_by_tanh(a);
    }
    return a;
}

INLINE void run_block(const sn_term_code code, const int arity, const sn_term_block *shared)
{
    const sn_term_block job = *shared; /* a copy, which the stores cannot be changing */
    const floats p = splat(job.term->p), q = splat(job.term->q);
    for (int64_t row = 0; row < job.rows; row++) {
        /* A repeated value is read from a whole vector of it, so one loop serves both kinds. */
        float repeated[3][LANES];
        const float *from[3];
        UNROLL
        for (int i = 0; i < arity; i++) {
            from[i] = job.operands[i].data + row * job.operands[i].row_stride;
            if (job.operands[i].step == 0) {
                store(repeated[i], splat(*from[i]));
                from[i] = repeated[i];
            }
        }
        float *out = job.out + row * job.out_stride;
        floats x[3] = { 0 };
        int64_t left = job.cols;
        /* One function is a long chain of dependent steps; several side by side fill the CPU. */
        for (; arity == 1 && left >= STRIDE; left -= STRIDE, out += STRIDE) {
            floats results[CHAINS];
            UNROLL
            for (int i = 0; i < CHAINS; i++, from[0] += job.operands[0].step * LANES)
                results[i] = evaluate(code, load(from[0]), p, p, p, q);
            UNROLL
            for (int64_t i = 0; i < CHAINS; i++)
                store(out + i * LANES, results[i]);
        }
        for (; left >= LANES; left -= LANES, out += LANES) {
            UNROLL
            for (int i = 0; i < arity; i++) {
                x[i] = load(from[i]);
                from[i] += job.operands[i].step * LANES;
            }
            store(out, evaluate(code, x[0], x[1], x[2], p, q));
        }
        if (left == 0)
            continue;
        UNROLL
        for (int i = 0; i < arity; i++)
            x[i] = load_part(from[i], left);
        store_part(out, evaluate(code, x[0], x[1], x[2], p, q), left);
    }
}

/* TERM(code, operands): each becomes a function with the code folded in, and a row of the table. */
#define ALL_TERMS(TERM)                                                                            \
    TERM(CLAMP, 1)                                                                                 \
    TERM(ADD, 2)                                                                                   \
    TERM(MULTIPLY, 2)                                                                              \
    TERM(MULTIPLY_ADD, 3)                                                                          \
    TERM(SUBTRACT, 2)                                                                              \
    TERM(DIVIDE, 2)                                                                                \
    TERM(MAX, 2)                                                                                   \
    TERM(MIN, 2)                                                                                   \
    TERM(PRELU, 2)                                                                                 \
    TERM(LEAKY_RELU, 1)                                                                            \
    TERM(NEGATE, 1)                                                                                \
    TERM(ABS, 1)                                                                                   \
    TERM(SQRT, 1)                                                                                  \
    TERM(RECIPROCAL, 1)                                                                            \
    TERM(EXP, 1)                                                                                   \
    TERM(ERF, 1)                                                                                   \
    TERM(TANH, 1)                                                                                  \
    TERM(SIGMOID, 1)                                                                               \
    TERM(SWISH, 1)                                                                                 \
    TERM(HARD_SIGMOID, 1)                                                                          \
    TERM(HARD_SWISH, 1)                                                                            \
    TERM(GELU, 1)                                                                                  \
    TERM(GELU_TANH, 1)

#define DEFINE_TERM(code, arity)                                                                   \
    static void run_##code(const sn_term_block *job)                                               \
    {                                                                                              \
        run_block(SN_TERM_##code, arity, job);                                                     \
    }
ALL_TERMS(DEFINE_TERM)

void KERNEL(term)(const sn_term_block *job)
{
#define TABLE_ROW(code, arity) [SN_TERM_##code] = run_##code,
    static void (*const by_code[])(const sn_term_block *) = { ALL_TERMS(TABLE_ROW) };
    by_code[job->term->code](job);
}
