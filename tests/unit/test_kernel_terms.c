/* The terms of formulas: their loops, and the accuracy of the transcendental ones. */
#include <float.h>
#include <math.h>
#include <string.h>

#include "tests/unit/kernels/trial.h"

enum { TERM_CODES = SN_TERM_RESCALE + 1 };

static double exact_term(const sn_term *term, double a, double b, double c)
{
    const double p = term->p, q = term->q;
    switch (term->code) {
    case SN_TERM_CLAMP:
        return sn_clamped(a, p, q);
    case SN_TERM_ADD:
        return sn_clamped(a + b, p, q);
    case SN_TERM_MULTIPLY:
        return sn_clamped(a * b, p, q);
    case SN_TERM_MULTIPLY_ADD:
        return sn_clamped(a * b + c, p, q);
    case SN_TERM_SUBTRACT:
        return a - b;
    case SN_TERM_DIVIDE:
        return a / b;
    case SN_TERM_MAX:
        return isnan(a) || isnan(b) ? NAN : fmax(a, b);
    case SN_TERM_MIN:
        return isnan(a) || isnan(b) ? NAN : fmin(a, b);
    case SN_TERM_PRELU:
        return a < 0 ? a * b : a;
    case SN_TERM_LEAKY_RELU:
        return a < 0 ? a * p : a;
    case SN_TERM_NEGATE:
        return -a;
    case SN_TERM_ABS:
        return fabs(a);
    case SN_TERM_SQRT:
        return sqrt(a);
    case SN_TERM_RECIPROCAL:
        return 1 / a;
    case SN_TERM_EXP:
        return exp(a);
    case SN_TERM_ERF:
        return erf(a);
    case SN_TERM_TANH:
        return tanh(a);
    case SN_TERM_SIGMOID:
        return 1 / (1 + exp(-a));
    case SN_TERM_SWISH:
        return a / (1 + exp(-p * a));
    case SN_TERM_HARD_SIGMOID:
        return sn_clamped(p * a + q, 0, 1);
    case SN_TERM_HARD_SWISH:
        return a * sn_clamped(p * a + q, 0, 1);
    case SN_TERM_GELU:
        /* The limit, where the formula has infinity times zero. */
        return a == -INFINITY ? 0 : a * erfc(-a / M_SQRT2) / 2;
    case SN_TERM_GELU_TANH:
        return a * (1 + tanh(sqrt(2 / M_PI) * (a + 0.044715 * a * a * a))) / 2;
    case SN_TERM_QUANTIZE:
        return fmin(fmax(rintf((float)a / (float)b) + c, p), q);
    case SN_TERM_DEQUANTIZE:
        return (a - c) * b;
    case SN_TERM_RESCALE:
        return (float)(a * b) + c;
    }
    return NAN;
}

static double operand_at(const sn_operand *operand, int64_t row, int64_t col)
{
    return ((const float *)operand->data)[row * operand->row_stride + col * operand->step];
}

static sn_operand random_operand(sn_trial *trial, const sn_elementwise *job)
{
    const int64_t kind = sn_trial_between(trial, 0, 4);
    if (kind == 0)
        return (sn_operand){ job->out, job->out_stride, 1, SN_FLOAT32 };
    sn_operand operand = { .step = kind == 1 ? 0 : 1 };
    const int64_t cols = operand.step ? job->cols : 1;
    operand.row_stride = sn_trial_between(trial, 0, 3) == 0 ? 0 : sn_trial_stride(trial, cols);
    const int64_t count = sn_matrix_span(job->rows, cols, operand.row_stride);
    float *values = sn_trial_floats(trial, count);
    static const float special[] = { NAN, INFINITY, -INFINITY, 0 };
    for (int64_t i = 0; i < count; i++) {
        const int64_t pick = sn_trial_between(trial, 0, 30);
        values[i] = pick < SN_COUNT_OF(special) ? special[pick] : 2 * values[i];
    }
    operand.data = values;
    return operand;
}

static void every_term_is_right_on_any_block(sn_test *t)
{
    static const float zero_point = 3;
    for (sn_trial trial = { .t = t }; sn_next_trial(&trial, TERM_CODES * 85);) {
        sn_term term = { .code = trial.number % TERM_CODES, .p = 0.3F, .q = 0.4F };
        if (term.code <= SN_TERM_MULTIPLY_ADD)
            sn_trial_clamp(&trial, &term.p, &term.q);
        if (term.code == SN_TERM_QUANTIZE)
            term = (sn_term){ SN_TERM_QUANTIZE, { 0 }, 0, 255 };
        sn_elementwise job = { .cols = 1 + trial.number / TERM_CODES };
        job.rows = sn_trial_between(&trial, 1, 4);
        job.out_stride = sn_trial_stride(&trial, job.cols);
        sn_trial_output out =
            sn_trial_add_output(&trial, sn_matrix_span(job.rows, job.cols, job.out_stride));
        job.out = out.got;
        for (int i = 0; i < 3; i++)
            job.operands[i] = random_operand(&trial, &job);
        if (term.code == SN_TERM_QUANTIZE)
            job.operands[2] = (sn_operand){ &zero_point, 0, 0, SN_FLOAT32 };
        for (int64_t row = 0; row < job.rows; row++)
            for (int64_t col = 0; col < job.cols; col++) {
                const double want = exact_term(&term, operand_at(&job.operands[0], row, col),
                                               operand_at(&job.operands[1], row, col),
                                               operand_at(&job.operands[2], row, col));
                sn_trial_want(&out, row * job.out_stride + col, want, 5e-7 * (1 + fabs(want)));
            }
        trial.kernels->term(&term, &job);
        sn_trial_check(&trial, &out);
    }
}

/* Random bits reach every exponent; the even spreads crowd where the functions bend and end. */
static float *whole_range(sn_trial *trial, int64_t count)
{
    static const float special[] = { 0,        -0.0F,   NAN,      INFINITY, -INFINITY, FLT_MAX,
                                     -FLT_MAX, FLT_MIN, -FLT_MIN, 88.72F,   88.73F,    -87.33F };
    static const float spreads[] = { 0.5F, 7, 110 };
    float *x = sn_trial_floats(trial, count);
    for (int64_t i = 0; i < count; i++) {
        const uint32_t bits = (uint32_t)sn_random_bits(&trial->t->random);
        if (trial->number < SN_COUNT_OF(spreads))
            x[i] *= spreads[trial->number];
        else
            memcpy(&x[i], &bits, sizeof bits);
    }
    return memcpy(x, special, sizeof special);
}

static void check_accuracy(sn_test *t, sn_term_code code, double relative, double absolute)
{
    const int64_t count = 20000;
    const sn_term term = { .code = code, .p = 1 };
    for (sn_trial trial = { .t = t }; sn_next_trial(&trial, 4);) {
        const sn_operand x = { whole_range(&trial, count), 0, 1, SN_FLOAT32 };
        sn_trial_output out = sn_trial_add_output(&trial, count);
        for (int64_t at = 0; at < count; at++) {
            const double want = exact_term(&term, operand_at(&x, 0, at), 0, 0);
            sn_trial_want(&out, at, want > FLT_MAX ? INFINITY : want,
                          relative * fabs(want) + absolute);
        }
        trial.kernels->term(&term,
                            &(sn_elementwise){ 1, count, { x, x, x }, out.got, SN_FLOAT32, 0 });
        sn_trial_check(&trial, &out);
    }
}

static void exp_is_accurate_from_underflow_to_overflow(sn_test *t)
{
    check_accuracy(t, SN_TERM_EXP, 5e-7, FLT_TRUE_MIN);
}

static void erf_is_accurate_over_its_whole_range(sn_test *t)
{
    check_accuracy(t, SN_TERM_ERF, 2e-6, FLT_TRUE_MIN);
}

static void tanh_is_accurate_over_its_whole_range(sn_test *t)
{
    check_accuracy(t, SN_TERM_TANH, 2e-6, FLT_TRUE_MIN);
}

/* Far down the tail, rounding x * log2(e) costs x roundings of the result. */
static void sigmoid_and_swish_are_accurate_over_their_whole_range(sn_test *t)
{
    check_accuracy(t, SN_TERM_SIGMOID, 5e-7, 1e-8);
    check_accuracy(t, SN_TERM_SIGMOID, 1e-5, FLT_MIN);
    check_accuracy(t, SN_TERM_SWISH, 5e-7, 1e-7);
}

static void both_gelus_are_accurate_over_their_whole_range(sn_test *t)
{
    check_accuracy(t, SN_TERM_GELU, 5e-7, 5e-7);
    check_accuracy(t, SN_TERM_GELU_TANH, 5e-7, 1e-7);
}

int main(void)
{
    static const sn_test_case cases[] = {
        SN_TEST_CASE(every_term_is_right_on_any_block),
        SN_TEST_CASE(exp_is_accurate_from_underflow_to_overflow),
        SN_TEST_CASE(erf_is_accurate_over_its_whole_range),
        SN_TEST_CASE(tanh_is_accurate_over_its_whole_range),
        SN_TEST_CASE(sigmoid_and_swish_are_accurate_over_their_whole_range),
        SN_TEST_CASE(both_gelus_are_accurate_over_their_whole_range),
    };
    return sn_test_main(cases, SN_COUNT_OF(cases));
}
