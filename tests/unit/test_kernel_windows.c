/* Depthwise convolution, pooling, blending and Winograd's transforms. */
#include <math.h>

#include "tests/unit/kernels/trial.h"

/* The table is valid for the count rounded up to `run`, and no further. */
static sn_window_row random_row(sn_trial *trial, int64_t run, sn_trial_output *out)
{
    sn_window_row row = { .type = SN_FLOAT32,
                          .out_type = SN_FLOAT32,
                          .kernel_width = 1 + trial->number % 8,
                          .stride = 1 + trial->number / 8 % 3 };
    row.kernel_height = sn_trial_between(trial, 1, 3);
    row.dilation = sn_trial_between(trial, 0, 3) == 0 ? 2 : 1;
    row.count = sn_trial_between(trial, 1, 2 * SN_DEPTHWISE_RUN + 2);
    row.channels = sn_trial_between(trial, 1, 5 * trial->kernels->lanes + 1);
    const int64_t reach =
        (sn_round_up(row.count, run) - 1) * row.stride + (row.kernel_width - 1) * row.dilation + 1;
    row.row_step = sn_trial_stride(trial, reach);
    row.pixels = (const void **)sn_trial_pixels(
        trial, sn_matrix_span(row.kernel_height, reach, row.row_step), row.channels);
    row.out_stride = sn_trial_stride(trial, row.channels);
    *out = sn_trial_add_output(trial, sn_matrix_span(row.count, row.channels, row.out_stride));
    row.out = out->got;
    return row;
}

static int64_t taps_of(const sn_window_row *row)
{
    return row->kernel_height * row->kernel_width;
}

static double tap_at(const sn_window_row *row, int64_t output, int64_t tap, int64_t channel)
{
    const int64_t y = tap / row->kernel_width, x = tap % row->kernel_width;
    return ((const float *)
                row->pixels[y * row->row_step + output * row->stride + x * row->dilation])[channel];
}

static void depthwise_is_right_for_every_width_and_stride(sn_test *t)
{
    for (sn_trial trial = { .t = t }; sn_next_trial(&trial, 240);) {
        sn_trial_output out;
        sn_depthwise job = { .row = random_row(&trial, SN_DEPTHWISE_RUN, &out) };
        const int64_t lanes = trial.kernels->lanes, taps = taps_of(&job.row);
        const int64_t channels = job.row.channels, width = sn_round_up(channels, lanes);
        float *w = sn_trial_floats(&trial, width * taps);
        for (int64_t at = 0; at < width * taps; at++)
            if (at / (taps * lanes) * lanes + at % lanes >= channels)
                w[at] = 0;
        job.w = w;
        job.next_output = sn_trial_coin(&trial) ? 64 : 0;
        job.bias = sn_trial_floats(&trial, width);
        sn_trial_clamp(&trial, &job.low, &job.high);
        for (int64_t at = 0; at < job.row.count * channels; at++) {
            const int64_t i = at / channels, c = at % channels;
            sn_exact_sum sum = { 0 };
            sn_sum_add(&sum, job.bias[c]);
            for (int64_t tap = 0; tap < taps; tap++)
                sn_sum_add(&sum, tap_at(&job.row, i, tap, c) *
                                     w[(c / lanes * taps + tap) * lanes + c % lanes]);
            sn_trial_want(&out, i * job.row.out_stride + c,
                          sn_clamped(sum.value, job.low, job.high), sn_sum_bound(&sum));
        }
        trial.kernels->depthwise(&job);
        sn_trial_check(&trial, &out);
    }
}

static void max_pool_takes_the_largest_tap(sn_test *t)
{
    for (sn_trial trial = { .t = t }; sn_next_trial(&trial, 96);) {
        sn_trial_output out;
        const sn_window_row row = random_row(&trial, 1, &out);
        for (int64_t at = 0; at < row.count * row.channels; at++) {
            const int64_t i = at / row.channels, c = at % row.channels;
            double largest = -INFINITY;
            for (int64_t tap = 0; tap < taps_of(&row); tap++)
                largest = fmax(largest, tap_at(&row, i, tap, c));
            sn_trial_want(&out, i * row.out_stride + c, largest, 0);
        }
        trial.kernels->max_pool(&row);
        sn_trial_check(&trial, &out);
    }
}

static void sum_pool_scales_each_output(sn_test *t)
{
    for (sn_trial trial = { .t = t }; sn_next_trial(&trial, 96);) {
        sn_trial_output out;
        const sn_window_row row = random_row(&trial, 1, &out);
        const float *scales = sn_trial_floats(&trial, row.count), scale = sn_test_float(t);
        for (int64_t at = 0; at < row.count * row.channels; at++) {
            const int64_t i = at / row.channels, c = at % row.channels;
            sn_exact_sum sum = { 0 };
            for (int64_t tap = 0; tap < taps_of(&row); tap++)
                sn_sum_add(&sum, tap_at(&row, i, tap, c) * scales[i] * scale);
            sn_trial_want(&out, i * row.out_stride + c, sum.value, sn_sum_bound(&sum));
        }
        trial.kernels->sum_pool(&row, scales, scale);
        sn_trial_check(&trial, &out);
    }
}

static void blend_weighs_its_sources(sn_test *t)
{
    for (sn_trial trial = { .t = t }; sn_next_trial(&trial, 100);) {
        const int64_t count = 1 + trial.number % 50, source_count = sn_trial_between(&trial, 0, 17);
        const float **sources = sn_trial_pixels(&trial, source_count, count);
        const float *weights = sn_trial_floats(&trial, source_count);
        sn_trial_output out = sn_trial_add_output(&trial, count);
        for (int64_t at = 0; at < count; at++) {
            sn_exact_sum sum = { 0 };
            for (int64_t i = 0; i < source_count; i++)
                sn_sum_add(&sum, (double)weights[i] * sources[i][at]);
            sn_trial_want(&out, at, sum.value, sn_sum_bound(&sum));
        }
        trial.kernels->blend(sources, weights, source_count, count, out.got);
        sn_trial_check(&trial, &out);
    }
}

/* The transforms only mean something together, so they are judged by the convolution that they
 * make: here one of each channel with its own filter. */
typedef struct {
    const float **pixels;
    int64_t row_step, width;
    const float *filters; /* [9][width] */
} tile;

static void multiply_planes(sn_trial *trial, const tile *in, sn_winograd_output *job)
{
    const int64_t side = sn_winograd_inputs(job->form), planes = side * side;
    const int64_t weights_side = sn_winograd_weights(job->form);
    float *filters = sn_trial_floats(trial, weights_side * weights_side * in->width);
    trial->kernels->winograd_weights(job->form, in->filters, in->width, filters);
    job->plane_stride = sn_trial_stride(trial, in->width);
    sn_trial_output products =
        sn_trial_add_output(trial, sn_matrix_span(planes, in->width, job->plane_stride));
    trial->gemm->winograd->input(
        &(sn_winograd_input){ job->form, SN_FLOAT32, (const void **)in->pixels, in->row_step,
                              job->channels, products.got, job->plane_stride });
    for (int64_t i = 0; i < planes * in->width; i++) {
        const int64_t plane = i / in->width, c = i % in->width;
        const int64_t y = sn_min(plane / side, weights_side - 1);
        const int64_t x = sn_min(plane % side, weights_side - 1);
        const int64_t at = plane * job->plane_stride + c;
        products.got[at] *= filters[(y * weights_side + x) * in->width + c];
        sn_trial_want(&products, at, 0, INFINITY);
    }
    sn_trial_check(trial, &products);
    job->from = products.got;
}

static double convolution_at(const tile *in, const sn_winograd_output *job, int64_t y, int64_t x,
                             int64_t c)
{
    const float **window = in->pixels + (y * in->row_step + x) * sn_winograd_stride(job->form);
    double sum = ((const float *)job->bias)[c];
    for (int64_t tap = 0; tap < 9; tap++)
        sum +=
            (double)window[tap / 3 * in->row_step + tap % 3][c] * in->filters[tap * in->width + c];
    if (job->residual)
        sum += job->residual[y * job->residual_row_stride + x * job->residual_stride + c];
    return sn_clamped(sum, job->low, job->high);
}

static sn_trial_output place_tile(sn_trial *trial, sn_winograd_output *job)
{
    job->out_stride = sn_trial_stride(trial, job->channels);
    const int64_t row_span = sn_matrix_span(job->width, job->channels, job->out_stride);
    job->out_row_stride = sn_trial_stride(trial, row_span);
    const sn_trial_output out =
        sn_trial_add_output(trial, sn_matrix_span(job->height, row_span, job->out_row_stride));
    job->out = out.got;
    if (sn_trial_coin(trial)) {
        job->residual_stride = job->channels;
        job->residual_row_stride = job->width * job->channels;
        job->residual = sn_trial_floats(trial, job->height * job->residual_row_stride);
    } else if (sn_trial_coin(trial)) {
        job->residual_stride = job->out_stride;
        job->residual_row_stride = job->out_row_stride;
        job->residual = job->out;
    }
    return out;
}

static void check_winograd(sn_trial *trial, sn_winograd_form form, double bound)
{
    const int m = sn_winograd_outputs(form), side = sn_winograd_inputs(form);
    sn_winograd_output job = { .form = form,
                               .height = 1 + trial->number % m,
                               .width = 1 + trial->number / m % m };
    job.channels = sn_trial_between(trial, 1, 3 * trial->kernels->lanes);
    tile in = { .row_step = sn_trial_stride(trial, side),
                .width = sn_round_up(job.channels, trial->kernels->lanes) };
    in.pixels = sn_trial_pixels(trial, sn_matrix_span(side, side, in.row_step), job.channels);
    in.filters = sn_trial_floats(trial, 9 * in.width);
    job.bias = sn_trial_floats(trial, in.width);
    sn_trial_clamp(trial, &job.low, &job.high);
    multiply_planes(trial, &in, &job);
    sn_trial_output out = place_tile(trial, &job);
    double want[4][4][3 * 16];
    for (int64_t y = 0; y < job.height; y++)
        for (int64_t x = 0; x < job.width; x++)
            for (int64_t c = 0; c < job.channels; c++)
                want[y][x][c] = convolution_at(&in, &job, y, x, c);

    /* In a last vector of one or two channels, a chance near-zero looks like an empty window. */
    const int64_t written = trial->gemm->winograd->output(&job);
    SN_EXPECT(trial->t, written >= job.channels - 2);
    for (int64_t y = 0; y < job.height; y++)
        for (int64_t x = 0; x < job.width; x++)
            for (int64_t c = 0; c < written; c++)
                sn_trial_want(&out, y * job.out_row_stride + x * job.out_stride + c, want[y][x][c],
                              bound);
    sn_trial_check(trial, &out);
}

static void winograd_2_convolves_every_part_of_a_tile(sn_test *t)
{
    for (sn_trial trial = { .t = t }; sn_next_trial(&trial, 80);)
        check_winograd(&trial, SN_WINOGRAD_2, 2e-6);
}

/* Its factors reach 8 each way, so it rounds far more. */
static void winograd_4_convolves_every_part_of_a_tile(sn_test *t)
{
    for (sn_trial trial = { .t = t }; sn_next_trial(&trial, 160);)
        check_winograd(&trial, SN_WINOGRAD_4, 5e-5);
}

static void strided_winograd_convolves_every_part_of_a_tile(sn_test *t)
{
    for (sn_trial trial = { .t = t }; sn_next_trial(&trial, 160);)
        check_winograd(&trial, SN_WINOGRAD_STRIDED, 5e-5);
}

int main(void)
{
    static const sn_test_case cases[] = {
        SN_TEST_CASE(depthwise_is_right_for_every_width_and_stride),
        SN_TEST_CASE(max_pool_takes_the_largest_tap),
        SN_TEST_CASE(sum_pool_scales_each_output),
        SN_TEST_CASE(blend_weighs_its_sources),
        SN_TEST_CASE(winograd_2_convolves_every_part_of_a_tile),
        SN_TEST_CASE(winograd_4_convolves_every_part_of_a_tile),
        SN_TEST_CASE(strided_winograd_convolves_every_part_of_a_tile),
    };
    return sn_test_main(cases, SN_COUNT_OF(cases));
}
