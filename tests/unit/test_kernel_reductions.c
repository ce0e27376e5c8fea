/* Sums, maxima, softmax and layer normalisation. */
#include <float.h>
#include <math.h>

#include "tests/unit/kernels/trial.h"

enum { TRIALS = 160 };

/* Every short length, and then long ones. */
static int64_t length_of(sn_trial *trial)
{
    return trial->number < 140 ? 1 + trial->number : sn_trial_between(trial, 141, 3000);
}

/* Sometimes all below zero, where a lane that is padded with zero would win, and sometimes with an
 * element that is not finite. */
static void roughen(sn_trial *trial, float *x, int64_t count)
{
    static const float special[] = { NAN, INFINITY, -INFINITY };
    const float shift = sn_trial_coin(trial) ? -200 : 0;
    for (int64_t i = 0; i < count; i++)
        x[i] = 8 * x[i] + shift;
    const int64_t pick = sn_trial_between(trial, 0, 11);
    if (pick < SN_COUNT_OF(special))
        x[sn_trial_between(trial, 0, count - 1)] = special[pick];
}

static float *rough_floats(sn_trial *trial, int64_t count)
{
    float *x = sn_trial_floats(trial, count);
    roughen(trial, x, count);
    return x;
}

static double largest_of(const float *x, int64_t count, int64_t stride)
{
    double largest = -INFINITY;
    for (int64_t i = 0; i < count && !isnan(largest); i++)
        largest = isnan(x[i * stride]) ? NAN : fmax(largest, x[i * stride]);
    return largest;
}

static sn_exact_sum sum_of(const float *x, int64_t count, int64_t stride, double factor)
{
    sn_exact_sum sum = { 0 };
    for (int64_t i = 0; i < count; i++)
        sn_sum_add(&sum, factor * x[i * stride]);
    return sum;
}

static void sum_and_max_are_right_at_every_length(sn_test *t)
{
    for (sn_trial trial = { .t = t }; sn_next_trial(&trial, TRIALS);) {
        const int64_t count = length_of(&trial);
        const float *x = rough_floats(&trial, count);
        const sn_exact_sum sum = sum_of(x, count, 1, 1);
        sn_trial_output out = sn_trial_add_output(&trial, 2);
        sn_trial_want(&out, 0, sum.value, sn_sum_bound(&sum));
        sn_trial_want(&out, 1, largest_of(x, count, 1), 0);
        out.got[0] = trial.kernels->sum(x, count);
        out.got[1] = trial.kernels->max(x, count);
        sn_trial_check(&trial, &out);
    }
}

static void long_sums_do_not_drift(sn_test *t)
{
    const int64_t count = 400000;
    for (sn_trial trial = { .t = t }; sn_next_trial(&trial, 1);) {
        float *x = sn_trial_bytes(&trial, count * (int64_t)sizeof *x);
        for (int64_t i = 0; i < count; i++)
            x[i] = 0.1F;
        const double want = (double)count * 0.1F;
        sn_trial_output out = sn_trial_add_output(&trial, 2);
        sn_trial_want(&out, 0, want, 1e-6 * want);
        sn_trial_want(&out, 1, want, 1e-4 * want);
        out.got[0] = trial.kernels->sum(x, count);
        trial.kernels->sum_columns((sn_operand){ x, 1, 1, SN_FLOAT32 }, count, 1, 1, &out.got[1]);
        sn_trial_check(&trial, &out);
    }
}

static void columns_are_summed_and_searched_at_every_width(sn_test *t)
{
    for (sn_trial trial = { .t = t }; sn_next_trial(&trial, 140);) {
        const int64_t cols = length_of(&trial), stride = sn_trial_stride(&trial, cols);
        const int64_t rows = sn_trial_between(&trial, 1, trial.number % 8 ? 9 : 300);
        const float *x = rough_floats(&trial, sn_matrix_span(rows, cols, stride));
        const float factor = sn_test_float(t);
        sn_trial_output sums = sn_trial_add_output(&trial, cols);
        sn_trial_output maxima = sn_trial_add_output(&trial, cols);
        for (int64_t col = 0; col < cols; col++) {
            const sn_exact_sum sum = sum_of(x + col, rows, stride, factor);
            sn_trial_want(&sums, col, sum.value, sn_sum_bound(&sum));
            sn_trial_want(&maxima, col, largest_of(x + col, rows, stride), 0);
        }
        trial.kernels->sum_columns((sn_operand){ x, stride, 1, SN_FLOAT32 }, rows, cols, factor,
                                   sums.got);
        trial.kernels->max_columns(x, rows, cols, stride, maxima.got);
        sn_trial_check(&trial, &sums);
        sn_trial_check(&trial, &maxima);
    }
}

static void want_softmax(const float *x, int64_t count, int64_t stride, double factor,
                         sn_trial_output *out, int64_t first, int64_t out_stride)
{
    const double largest = largest_of(x, count, stride);
    double sum = 0;
    for (int64_t i = 0; i < count; i++)
        sum += exp(factor * (x[i * stride] - largest));
    for (int64_t i = 0; i < count; i++) {
        const double want = exp(factor * (x[i * stride] - largest)) / sum;
        sn_trial_want(out, first + i * out_stride, want, 1e-5 * want + FLT_MIN);
    }
}

static void softmax_is_right_at_every_length(sn_test *t)
{
    for (sn_trial trial = { .t = t }; sn_next_trial(&trial, TRIALS);) {
        const int64_t count = length_of(&trial);
        sn_trial_output out = sn_trial_add_output(&trial, count);
        float *x = sn_trial_coin(&trial) ? out.got : sn_trial_floats(&trial, count);
        roughen(&trial, x, count);
        const float factor = sn_trial_coin(&trial) ? 1 : 0.3F;
        want_softmax(x, count, 1, factor, &out, 0, 1);
        trial.kernels->softmax(x, count, factor, out.got);
        sn_trial_check(&trial, &out);
    }
}

static void softmax_is_right_down_columns(sn_test *t)
{
    for (sn_trial trial = { .t = t }; sn_next_trial(&trial, 100);) {
        const int64_t cols = 1 + trial.number % 50, rows = sn_trial_between(&trial, 1, 20);
        const int64_t x_stride = sn_trial_stride(&trial, cols);
        const int64_t out_stride = sn_trial_stride(&trial, cols);
        const float *x = rough_floats(&trial, sn_matrix_span(rows, cols, x_stride));
        sn_trial_output out = sn_trial_add_output(&trial, sn_matrix_span(rows, cols, out_stride));
        for (int64_t col = 0; col < cols; col++)
            want_softmax(x + col, rows, x_stride, 1, &out, col, out_stride);
        trial.kernels->softmax_columns(x, rows, cols, x_stride, out.got, out_stride);
        sn_trial_check(&trial, &out);
    }
}

static void layer_norm_is_right_even_far_from_zero(sn_test *t)
{
    for (sn_trial trial = { .t = t }; sn_next_trial(&trial, TRIALS);) {
        const int64_t count = length_of(&trial);
        sn_trial_output out = sn_trial_add_output(&trial, count);
        float *x = sn_trial_coin(&trial) ? out.got : sn_trial_floats(&trial, count);
        roughen(&trial, x, count);
        const float *scale = sn_trial_coin(&trial) ? sn_trial_floats(&trial, count) : NULL;
        const float *bias = sn_trial_coin(&trial) ? sn_trial_floats(&trial, count) : NULL;
        const float epsilon = sn_trial_coin(&trial) ? 1e-5F : 0.5F;
        const double mean = sum_of(x, count, 1, 1).value / (double)count;
        double variance = 0;
        for (int64_t i = 0; i < count; i++)
            variance += (x[i] - mean) * (x[i] - mean) / (double)count;
        const double deviation = sqrt(variance + epsilon);
        for (int64_t i = 0; i < count; i++) {
            const double scaled = (x[i] - mean) / deviation * (scale ? scale[i] : 1);
            sn_trial_want(&out, i, scaled + (bias ? bias[i] : 0),
                          1e-6 * (1 + fabs(mean) / deviation));
        }
        trial.kernels->layer_norm(x, count, scale, bias, epsilon, out.got);
        sn_trial_check(&trial, &out);
    }
}

int main(void)
{
    static const sn_test_case cases[] = {
        SN_TEST_CASE(sum_and_max_are_right_at_every_length),
        SN_TEST_CASE(long_sums_do_not_drift),
        SN_TEST_CASE(columns_are_summed_and_searched_at_every_width),
        SN_TEST_CASE(softmax_is_right_at_every_length),
        SN_TEST_CASE(softmax_is_right_down_columns),
        SN_TEST_CASE(layer_norm_is_right_even_far_from_zero),
    };
    return sn_test_main(cases, SN_COUNT_OF(cases));
}
