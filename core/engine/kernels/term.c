/* One term of a formula, over a block. */
#include "core/engine/kernels/entries.h"
#include "core/engine/kernels/functions.h"

enum { CHAINS = 4, STRIDE = CHAINS * LANES };

/* Zen 3 cannot overlap GELU's whole chain of steps with the next, but can either half. Returns how
 * many values it did. */
INLINE int64_t run_gelu_in_halves(const float *from, int64_t count, float *out)
{
    enum { MOST_VALUES = 24 * LANES };
    float tails[MOST_VALUES];
    count -= count % LANES;
    for (int64_t first = 0; first < count; first += MOST_VALUES) {
        const int64_t size = sn_min(MOST_VALUES, count - first);
        for (int64_t at = 0; at < size; at += LANES)
            store(tails + at, log2_normal_tail(size_for_gelu(load(from + first + at))));
        for (int64_t at = 0; at < size; at += LANES)
            store(out + first + at, finish_gelu(load(from + first + at), load(tails + at)));
    }
    return count;
}

/* Winograd hands over one panel of a GEMM at a time, whose rows are too short for any set-up. */
INLINE void run_pairs(const sn_term_code code, floats p, floats q, const sn_elementwise *job)
{
    const int64_t rows = job->rows, stride = job->operands[0].row_stride,
                  out_stride = job->out_stride;
    const float *const from = job->operands[0].data;
    float *const out = job->out;
    for (int64_t row = 0; row < rows; row++) {
        const floats first = evaluate(code, load(from + row * stride), p, p, p, q);
        const floats second = evaluate(code, load(from + row * stride + LANES), p, p, p, q);
        store(out + row * out_stride, first);
        store(out + row * out_stride + LANES, second);
    }
}

/* A few vectors of channels, with operands for each channel, cannot be joined into one long row.
 * They are taken a vector of columns at a time, so that a row needs no set-up. */
INLINE void run_columns(const sn_term_code code, const int arity, floats p, floats q,
                        const sn_elementwise *job)
{
    const int64_t rows = job->rows, out_stride = job->out_stride;
    for (int64_t col = 0; col < job->cols; col += LANES) {
        const float *from[3];
        int64_t strides[3];
        UNROLL
        for (int i = 0; i < arity; i++) {
            from[i] = (const float *)job->operands[i].data + col;
            strides[i] = job->operands[i].row_stride;
        }
        float *const out = (float *)job->out + col;
        for (int64_t row = 0; row < rows; row++) {
            floats x[3] = { 0 };
            UNROLL
            for (int i = 0; i < arity; i++)
                x[i] = load(from[i] + row * strides[i]);
            store(out + row * out_stride, evaluate(code, x[0], x[1], x[2], p, q));
        }
    }
}

INLINE void run_block(const sn_term_code code, const int arity, const sn_term *term,
                      const sn_elementwise *shared)
{
    /* A copy, which the stores cannot be changing. */
    const struct {
        int64_t rows, cols, out_stride;
        sn_operand operands[3];
    } job = { shared->rows,
              shared->cols,
              shared->out_stride,
              { shared->operands[0], shared->operands[arity > 1], shared->operands[arity - 1] } };
    const floats p = splat(term->p), q = splat(term->q);
    if (arity == 1 && job.operands[0].step == 1 && job.cols == 2L * LANES) {
        run_pairs(code, p, q, shared);
        return;
    }
    if (arity > 1 && job.cols <= 2L * LANES && job.cols % LANES == 0 &&
        job.operands[0].step + job.operands[1].step + job.operands[2].step == 3) {
        run_columns(code, arity, p, q, shared);
        return;
    }
    for (int64_t row = 0; row < job.rows; row++) {
        /* A repeated value is read from whole vectors of it, so one loop serves both kinds. */
        float repeated[3][STRIDE];
        const float *from[3];
        UNROLL
        for (int i = 0; i < arity; i++) {
            from[i] = (const float *)job.operands[i].data + row * job.operands[i].row_stride;
            if (job.operands[i].step == 0) {
                const floats value = splat(*from[i]);
                UNROLL
                for (int64_t chain = 0; chain < CHAINS; chain++)
                    store(repeated[i] + chain * LANES, value);
                from[i] = repeated[i];
            }
        }
        float *out = (float *)shared->out + row * job.out_stride;
        floats x[3] = { 0 };
        int64_t left = job.cols;
#ifdef HAS_AVX2_VECTORS
        if (code == SN_TERM_GELU && job.operands[0].step == 1) {
            const int64_t done = run_gelu_in_halves(from[0], left, out);
            from[0] += done;
            out += done;
            left -= done;
        }
#endif
        /* One function is a long chain of dependent steps; several side by side fill the CPU. */
        for (; left >= STRIDE; left -= STRIDE, out += STRIDE) {
            floats results[CHAINS];
            UNROLL
            for (int64_t chain = 0; chain < CHAINS; chain++) {
                UNROLL
                for (int i = 0; i < arity; i++)
                    x[i] = load(from[i] + chain * LANES);
                results[chain] = evaluate(code, x[0], x[1], x[2], p, q);
            }
            UNROLL
            for (int64_t chain = 0; chain < CHAINS; chain++)
                store(out + chain * LANES, results[chain]);
            UNROLL
            for (int i = 0; i < arity; i++)
                from[i] += job.operands[i].step * STRIDE;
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
    TERM(LOG, 1)                                                                                   \
    TERM(SIN, 1)                                                                                   \
    TERM(COS, 1)                                                                                   \
    TERM(ERF, 1)                                                                                   \
    TERM(TANH, 1)                                                                                  \
    TERM(SIGMOID, 1)                                                                               \
    TERM(SWISH, 1)                                                                                 \
    TERM(HARD_SIGMOID, 1)                                                                          \
    TERM(HARD_SWISH, 1)                                                                            \
    TERM(GELU, 1)                                                                                  \
    TERM(GELU_TANH, 1)                                                                             \
    TERM(ELU, 1)                                                                                   \
    TERM(SOFTPLUS, 1)                                                                              \
    TERM(MISH, 1)                                                                                  \
    TERM(QUANTIZE, 3)                                                                              \
    TERM(DEQUANTIZE, 3)                                                                            \
    TERM(RESCALE, 3)

#define DEFINE_TERM(code, arity)                                                                   \
    static void run_##code(const sn_term *term, const sn_elementwise *job)                         \
    {                                                                                              \
        run_block(SN_TERM_##code, arity, term, job);                                               \
    }
ALL_TERMS(DEFINE_TERM)

void KERNEL(term)(const sn_term *term, const sn_elementwise *job)
{
#define TABLE_ROW(code, arity) [SN_TERM_##code] = run_##code,
    static void (*const by_code[])(const sn_term *,
                                   const sn_elementwise *) = { ALL_TERMS(TABLE_ROW) };
    assert(job->out && term->code < sizeof by_code / sizeof *by_code);
    by_code[term->code](term, job);
}
