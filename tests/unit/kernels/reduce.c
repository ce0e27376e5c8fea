/* Sums, maxima, softmax and layer normalization. */
#include <float.h>

#include "tests/unit/kernels/trial.h"

enum { SHORT_LENGTHS = 140, TRIALS = SHORT_LENGTHS + 20, LONG_SUM = 400000 };

/* Every short length, and then long ones. */
static int64_t length_of(sn_trial *trial)
{
    if (trial->number < SHORT_LENGTHS && !trial->is_timed)
        return 1 + trial->number;
    return sn_trial_between(trial, SHORT_LENGTHS, 3000, 768);
}

/* Sometimes all below zero, where a lane that is padded with zero would win, and sometimes with an
 * element that is not finite. */
static float *roughen(sn_trial *trial, float *x, int64_t count)
{
    static const float special[] = { NAN, INFINITY, -INFINITY };
    const float shift = sn_trial_one_in(trial, 2) ? -200 : 0;
    for (int64_t i = 0; i < count; i++)
        x[i] = 8 * x[i] + shift;
    const int64_t pick = sn_trial_between(trial, 0, 11, 11);
    if (pick < SN_COUNT_OF(special))
        x[sn_trial_between(trial, 0, count - 1, 0)] = special[pick];
    return x;
}

static float *rough_floats(sn_trial *trial, int64_t count)
{
    return roughen(trial, sn_trial_floats(trial, count), count);
}

/* The input of a kernel that may work in place. */
static float *rough_input_for(sn_trial *trial, const sn_trial_output *out)
{
    return sn_trial_one_in(trial, 2) ? roughen(trial, out->got, out->count)
                                     : rough_floats(trial, out->count);
}

static double largest_of(const float *x, int64_t count, int64_t stride)
{
    double largest = -INFINITY;
    for (int64_t i = 0; i < count && !isnan(largest); i++)
        largest = isnan(x[i * stride]) ? NAN : fmax(largest, x[i * stride]);
    return largest;
}

static sn_exact_sum sum_of(sn_operand x, int64_t rows, int64_t col, double factor)
{
    sn_exact_sum sum = { 0 };
    for (int64_t row = 0; row < rows; row++)
        sn_sum_add(&sum, factor * sn_get(x.type, x.data, row * x.row_stride + col));
    return sum;
}

static sn_operand as_column(const float *x)
{
    return (sn_operand){ x, 1, 1, SN_FLOAT32 };
}

static void check_number(sn_trial *trial, const char *name, float (*kernel)(const float *, int64_t),
                         const float *x, int64_t count, double want, double bound)
{
    sn_trial_output out = sn_trial_add_output(trial, SN_FLOAT32, 1);
    sn_trial_want(&out, 0, want, bound);
    for (sn_trial_start(trial, count, "%s of %" PRId64, name, count); sn_trial_repeat(trial);)
        *(float *)out.got = kernel(x, count);
    sn_trial_compare(trial, &out);
}

static void sum_is_right_at_every_length(sn_trial *trial)
{
    const int64_t count = length_of(trial);
    const float *x = rough_floats(trial, count);
    const sn_exact_sum sum = sum_of(as_column(x), count, 0, 1);
    check_number(trial, "sum", trial->kernels->sum, x, count, sum.value, sn_sum_bound(&sum));
}

static sn_exact_sum sum_of_squares(const float *x, int64_t count, int64_t stride)
{
    sn_exact_sum sum = { 0 };
    for (int64_t i = 0; i < count; i++)
        sn_sum_add(&sum, (double)x[i * stride] * x[i * stride]);
    return sum;
}

static void sum_squares_is_right_at_every_length(sn_trial *trial)
{
    const int64_t count = length_of(trial);
    const float *x = rough_floats(trial, count);
    const sn_exact_sum sum = sum_of_squares(x, count, 1);
    check_number(trial, "sum_squares", trial->kernels->sum_squares, x, count, sum.value,
                 sn_sum_bound(&sum));
}

static void max_is_right_at_every_length(sn_trial *trial)
{
    const int64_t count = length_of(trial);
    const float *x = rough_floats(trial, count);
    check_number(trial, "max", trial->kernels->max, x, count, largest_of(x, count, 1), 0);
}

static void long_sums_do_not_drift(sn_trial *trial)
{
    const double want = (double)LONG_SUM * 0.1F;
    float *x = sn_trial_bytes(trial, LONG_SUM * sizeof *x), column = 0;
    for (int64_t i = 0; i < LONG_SUM; i++)
        x[i] = 0.1F;
    check_number(trial, "sum", trial->kernels->sum, x, LONG_SUM, want, 1e-6 * want);
    trial->kernels->sum_columns(as_column(x), LONG_SUM, 1, 1, &column);
    SN_EXPECT(trial->t, fabs(column - want) <= 1e-4 * want);
}

static void widen_range_passes_over_nan(sn_trial *trial)
{
    const int64_t count = length_of(trial);
    const float *x = rough_floats(trial, count);
    sn_trial_output range = sn_trial_add_output(trial, SN_FLOAT32, 2);
    float *ends = range.got;
    double low = ends[1] = ends[0] = sn_trial_one_in(trial, 2) ? -200 : 1, high = low;
    for (int64_t i = 0; i < count; i++) {
        low = fmin(low, x[i]);
        high = fmax(high, x[i]);
    }
    sn_trial_want(&range, 0, low, 0);
    sn_trial_want(&range, 1, high, 0);
    for (sn_trial_start(trial, count, "widen_range of %" PRId64, count); sn_trial_repeat(trial);)
        trial->kernels->widen_range(x, count, ends);
    sn_trial_compare(trial, &range);
}

/* Of every width in turn, and sometimes taller than a stretch of the sums. */
static sn_operand random_matrix(sn_trial *trial, sn_type type, int64_t *rows, int64_t *cols)
{
    *cols = length_of(trial);
    *rows = sn_trial_between(trial, 1, sn_trial_one_in(trial, 8) ? 300 : 20, 49);
    const int64_t stride = sn_trial_stride(trial, *cols);
    const int64_t count = sn_matrix_span(*rows, *cols, stride);
    const void *values =
        type == SN_FLOAT32 ? rough_floats(trial, count) : sn_trial_values(trial, type, count);
    return (sn_operand){ values, stride, 1, type };
}

static void sum_columns_is_right_at_every_width(sn_trial *trial)
{
    static const sn_type types[] = { SN_FLOAT32, SN_BFLOAT16, SN_UINT8 };
    int64_t rows = 0, cols = 0;
    const sn_operand x = random_matrix(trial, SN_TRIAL_VARIANT(trial, types), &rows, &cols);
    const float factor = sn_test_float(trial->t);
    sn_trial_output out = sn_trial_add_output(trial, SN_FLOAT32, cols);
    for (int64_t col = 0; col < cols; col++) {
        const sn_exact_sum sum = sum_of(x, rows, col, factor);
        sn_trial_want(&out, col, sum.value, sn_sum_bound(&sum));
    }
    for (sn_trial_start(trial, rows * cols, "sum_columns %s", sn_type_name(x.type));
         sn_trial_repeat(trial);)
        trial->kernels->sum_columns(x, rows, cols, factor, out.got);
    sn_trial_compare(trial, &out);
}

static void sum_column_squares_is_right_at_every_width(sn_trial *trial)
{
    int64_t rows = 0, cols = 0;
    const sn_operand x = random_matrix(trial, SN_FLOAT32, &rows, &cols);
    sn_trial_output out = sn_trial_add_output(trial, SN_FLOAT32, cols);
    for (int64_t col = 0; col < cols; col++) {
        const sn_exact_sum sum = sum_of_squares((const float *)x.data + col, rows, x.row_stride);
        sn_trial_want(&out, col, sum.value, sn_sum_bound(&sum));
    }
    for (sn_trial_start(trial, rows * cols, "sum_column_squares"); sn_trial_repeat(trial);)
        trial->kernels->sum_column_squares(x.data, rows, cols, x.row_stride, out.got);
    sn_trial_compare(trial, &out);
}

static void column_moments_are_right_at_every_width(sn_trial *trial)
{
    static const sn_type types[] = { SN_FLOAT32, SN_UINT8 };
    const sn_type type = SN_TRIAL_VARIANT(trial, types);
    const int64_t cols = length_of(trial), rows = sn_trial_between(trial, 1, 256, 256);
    const int64_t stride = sn_trial_stride(trial, cols);
    const sn_operand x = { sn_trial_values(trial, type, sn_matrix_span(rows, cols, stride)), stride,
                           1, type };
    sn_trial_output means = sn_trial_add_output(trial, SN_FLOAT32, cols);
    sn_trial_output squares = sn_trial_add_output(trial, SN_FLOAT32, cols);
    for (int64_t col = 0; col < cols; col++) {
        const double mean = sum_of(x, rows, col, 1).value / (double)rows;
        sn_exact_sum shift = { 0 }, spread = { 0 };
        for (int64_t row = 0; row < rows; row++) {
            const double value = sn_get(type, x.data, row * stride + col);
            sn_sum_add(&shift, (value - sn_get(type, x.data, col)) / (double)rows);
            sn_sum_add(&spread, (value - mean) * (value - mean));
        }
        const double slack = sn_sum_bound(&shift) + (shift.size > 0 ? 0x1p-24 * fabs(mean) : 0);
        sn_trial_want(&means, col, mean, slack);
        sn_trial_want(&squares, col, spread.value,
                      sn_sum_bound(&spread) + (double)rows * slack * slack);
    }
    for (sn_trial_start(trial, rows * cols, "column_moments %s", sn_type_name(type));
         sn_trial_repeat(trial);)
        trial->kernels->column_moments(x, rows, cols, means.got, squares.got);
    sn_trial_compare(trial, &means);
    sn_trial_compare(trial, &squares);
}

static void max_columns_is_right_at_every_width(sn_trial *trial)
{
    int64_t rows = 0, cols = 0;
    const sn_operand x = random_matrix(trial, SN_FLOAT32, &rows, &cols);
    sn_trial_output out = sn_trial_add_output(trial, SN_FLOAT32, cols);
    for (int64_t col = 0; col < cols; col++)
        sn_trial_want(&out, col, largest_of((const float *)x.data + col, rows, x.row_stride), 0);
    for (sn_trial_start(trial, rows * cols, "max_columns"); sn_trial_repeat(trial);)
        trial->kernels->max_columns(x.data, rows, cols, x.row_stride, out.got);
    sn_trial_compare(trial, &out);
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

static void softmax_is_right_at_every_length(sn_trial *trial)
{
    const int64_t count = length_of(trial), rows = sn_trial_between(trial, 1, 20, 16);
    sn_softmax job = { .rows = rows, .count = count };
    job.x_stride = job.out_stride = sn_trial_stride(trial, count);
    sn_trial_output out =
        sn_trial_add_output(trial, SN_FLOAT32, sn_matrix_span(rows, count, job.out_stride));
    job.out = out.got;
    job.x = rough_input_for(trial, &out);
    job.factor = sn_trial_one_in(trial, 2) ? 0.3F : 1;
    for (int64_t at = 0; job.x == job.out && at < out.count; at++)
        sn_trial_want(&out, at, job.x[at], 0); /* between the rows */
    for (int64_t first = 0; first < out.count; first += job.x_stride)
        want_softmax(job.x + first, count, 1, job.factor, &out, first, 1);
    for (sn_trial_start(trial, rows * count, "softmax of %" PRId64, count); sn_trial_repeat(trial);)
        trial->kernels->softmax(&job);
    sn_trial_compare(trial, &out);
}

static void softmax_is_right_down_columns(sn_trial *trial)
{
    int64_t rows = 0, cols = 0;
    const sn_operand x = random_matrix(trial, SN_FLOAT32, &rows, &cols);
    const int64_t stride = sn_trial_stride(trial, cols);
    sn_trial_output out =
        sn_trial_add_output(trial, SN_FLOAT32, sn_matrix_span(rows, cols, stride));
    for (int64_t col = 0; col < cols; col++)
        want_softmax((const float *)x.data + col, rows, x.row_stride, 1, &out, col, stride);
    for (sn_trial_start(trial, rows * cols, "softmax_columns"); sn_trial_repeat(trial);)
        trial->kernels->softmax_columns(x.data, rows, cols, x.row_stride, out.got, stride);
    sn_trial_compare(trial, &out);
}

static void want_normalized_row(const sn_layer_norm *job, int64_t row, sn_trial_output *out)
{
    const float *x = job->x + row * job->x_stride;
    const int64_t count = job->count;
    const double mean = sum_of(as_column(x), count, 0, 1).value / (double)count;
    double variance = 0;
    for (int64_t i = 0; i < count; i++)
        variance += (x[i] - mean) * (x[i] - mean) / (double)count;
    const double deviation = sqrt(variance + job->epsilon);
    for (int64_t i = 0; i < count; i++) {
        const double scaled = (x[i] - mean) / deviation * (job->scale ? job->scale[i] : 1);
        sn_trial_want(out, row * job->out_stride + i, scaled + (job->bias ? job->bias[i] : 0),
                      1e-6 * (1 + fabs(mean) / deviation));
    }
}

static void layer_norm_is_right_even_far_from_zero(sn_trial *trial)
{
    const int64_t count = length_of(trial), rows = sn_trial_between(trial, 1, 20, 16);
    sn_layer_norm job = { .rows = rows, .count = count };
    job.x_stride = job.out_stride = sn_trial_stride(trial, count);
    sn_trial_output out =
        sn_trial_add_output(trial, SN_FLOAT32, sn_matrix_span(rows, count, job.out_stride));
    job.out = out.got;
    job.x = rough_input_for(trial, &out);
    for (int64_t at = 0; job.x == job.out && at < out.count; at++)
        sn_trial_want(&out, at, job.x[at], 0); /* between the rows */
    job.scale = sn_trial_one_in(trial, 2) ? NULL : sn_trial_floats(trial, count);
    job.bias = sn_trial_one_in(trial, 2) ? NULL : sn_trial_floats(trial, count);
    job.epsilon = sn_trial_one_in(trial, 2) ? 0.5F : 1e-5F;
    for (int64_t row = 0; row < rows; row++)
        want_normalized_row(&job, row, &out);
    for (sn_trial_start(trial, rows * count, "layer_norm of %" PRId64, count);
         sn_trial_repeat(trial);)
        trial->kernels->layer_norm(&job);
    sn_trial_compare(trial, &out);
}

const sn_kernel_check sn_reduce_checks[] = {
    SN_KERNEL_CHECK(sum_is_right_at_every_length, sum, TRIALS, 1),
    SN_KERNEL_CHECK(sum_squares_is_right_at_every_length, sum_squares, TRIALS, 1),
    SN_KERNEL_CHECK(max_is_right_at_every_length, max, TRIALS, 1),
    SN_KERNEL_CHECK(long_sums_do_not_drift, sum, 1, 0),
    SN_KERNEL_CHECK(widen_range_passes_over_nan, widen_range, TRIALS, 1),
    SN_KERNEL_CHECK(sum_columns_is_right_at_every_width, sum_columns, SHORT_LENGTHS, 3),
    SN_KERNEL_CHECK(sum_column_squares_is_right_at_every_width, sum_column_squares, SHORT_LENGTHS,
                    1),
    SN_KERNEL_CHECK(column_moments_are_right_at_every_width, column_moments, SHORT_LENGTHS, 2),
    SN_KERNEL_CHECK(max_columns_is_right_at_every_width, max_columns, SHORT_LENGTHS, 1),
    SN_KERNEL_CHECK(softmax_is_right_at_every_length, softmax, TRIALS, 1),
    SN_KERNEL_CHECK(softmax_is_right_down_columns, softmax_columns, 70, 1),
    SN_KERNEL_CHECK(layer_norm_is_right_even_far_from_zero, layer_norm, TRIALS, 1),
    { 0 },
};
