/* Depthwise convolution, pooling, blending and sampling. */
#include <string.h>

#include "tests/unit/kernels/trial.h"

typedef struct {
    sn_type in, out;
} type_pair;

typedef enum { DEPTHWISE, BYTE_DEPTHWISE, POOL } window_kernel;

/* The indirection buffer is valid for the count rounded up to the kernel's run, and no further.
 * Every five trials share a width and a stride, so that each type meets them all. */
static sn_window_row random_row(sn_trial *trial, type_pair types, window_kernel kernel,
                                sn_trial_output *out)
{
    const bool is_integer = kernel == BYTE_DEPTHWISE;
    const int64_t run = kernel == POOL ? 1 : SN_DEPTHWISE_RUN;
    static const int64_t widths[] = { 3, 5, 7, 1, 2, 4, 8, 16 };
    const int turn = trial->number / 5;
    sn_window_row row = { .type = types.in,
                          .out_type = types.out,
                          .kernel_width = widths[turn / 3 % SN_COUNT_OF(widths)],
                          .stride = 1 + turn % 3 };
    row.kernel_height = sn_trial_one_in(trial, 40)
                            ? SN_MOST_BYTE_TAPS / row.kernel_width
                            : sn_trial_between(trial, 1, 3, row.kernel_width);
    row.dilation = !is_integer && sn_trial_one_in(trial, 3) ? sn_trial_between(trial, 2, 3, 2) : 1;
    if (is_integer) {
        row.kernel_width = widths[trial->number / 2 % 3];
        row.stride = 1 + trial->number / 6 % 2;
    }
    row.count = sn_trial_between(trial, 1, 2 * SN_DEPTHWISE_RUN + 2, 28);
    row.channels = sn_trial_between(trial, 1, 5 * trial->kernels->lanes + 1, 96);
    const int64_t reach =
        (sn_round_up(row.count, run) - 1) * row.stride + (row.kernel_width - 1) * row.dilation + 1;
    row.row_step = sn_trial_stride(trial, reach);
    row.pixels = sn_trial_pixels(
        trial, row.type, sn_matrix_span(row.kernel_height, reach, row.row_step), row.channels);
    row.out_stride = sn_trial_stride(trial, row.channels);
    *out = sn_trial_add_output(trial, row.out_type,
                               sn_matrix_span(row.count, row.channels, row.out_stride));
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
    const void *pixel = row->pixels[y * row->row_step + output * row->stride + x * row->dilation];
    return sn_get(row->type, pixel, channel);
}

static void start_row(sn_trial *trial, const char *kernel, const sn_window_row *row, int tap_work)
{
    sn_trial_start(trial, row->count * row->channels * taps_of(row) * tap_work,
                   "%s %" PRId64 " wide, stride %" PRId64 ", %s to %s", kernel, row->kernel_width,
                   row->stride, sn_type_name(row->type), sn_type_name(row->out_type));
}

static const type_pair summed_types[] = {
    { SN_FLOAT32, SN_FLOAT32 },  { SN_UINT8, SN_FLOAT32 },    { SN_BFLOAT16, SN_BFLOAT16 },
    { SN_FLOAT32, SN_BFLOAT16 }, { SN_BFLOAT16, SN_FLOAT32 },
};

static void try_depthwise(sn_trial *trial, type_pair types)
{
    sn_trial_output out;
    sn_depthwise job = {
        .row = random_row(trial, types, DEPTHWISE, &out),
        .low = -INFINITY,
        .high = INFINITY,
    };
    const bool is_exact = job.row.type == SN_UINT8;
    const int64_t lanes = trial->kernels->lanes, taps = taps_of(&job.row);
    const int64_t channels = job.row.channels, width = sn_round_up(channels, lanes);
    float *w = sn_trial_widened(trial, is_exact ? SN_UINT8 : SN_FLOAT32, width * taps);
    for (int64_t at = 0; at < width * taps; at++) {
        const int64_t channel = at / (taps * lanes) * lanes + at % lanes;
        w[at] *= channel >= channels ? 0 : channel % 2 ? -1 : 1;
        if (types.out == SN_UINT8) /* so that few outputs saturate */
            w[at] = fmodf(w[at], 5);
    }
    if (types.out == SN_UINT8)
        job.requantization = sn_trial_requantization(trial, channels);
    job.w = w;
    job.next_output = sn_trial_one_in(trial, 2) ? 64 : 0;
    job.bias = sn_trial_widened(trial, is_exact ? SN_INT16 : SN_FLOAT32, width);
    if (!is_exact)
        sn_trial_clamp(trial, &job.low, &job.high);
    if (sn_trial_one_in(trial, 4))
        sn_trial_spoil(trial, job.row.type, (void *)job.row.pixels[0], channels);
    for (int64_t at = 0; at < job.row.count * channels; at++) {
        const int64_t i = at / channels, c = at % channels;
        sn_exact_sum sum = { 0 };
        sn_sum_add(&sum, job.bias[c]);
        for (int64_t tap = 0; tap < taps; tap++)
            sn_sum_add(&sum, tap_at(&job.row, i, tap, c) *
                                 w[(c / lanes * taps + tap) * lanes + c % lanes]);
        const double want = job.requantization
                                ? sn_requantized(job.requantization, c, sum.value, NULL)
                                : sn_clamped(sum.value, job.low, job.high);
        sn_trial_want(&out, i * job.row.out_stride + c, want,
                      is_exact || !isfinite(sum.size) ? 0 : sn_sum_bound(&sum));
    }
    for (start_row(trial, "depthwise", &job.row, 2); sn_trial_repeat(trial);)
        trial->kernels->depthwise(&job);
    sn_trial_compare(trial, &out);
}

static void depthwise_is_right_for_every_width_and_stride(sn_trial *trial)
{
    try_depthwise(trial, SN_TRIAL_VARIANT(trial, summed_types));
}

static void depthwise_requantizes_exactly(sn_trial *trial)
{
    try_depthwise(trial, (type_pair){ SN_UINT8, SN_UINT8 });
}

/* Its contract is the bits of two calls of the kernel for one line, which is checked above. */
static void depthwise_pair_gives_each_line_its_own_bits(sn_trial *trial)
{
    static const type_pair pairs[] = {
        { SN_FLOAT32, SN_FLOAT32 },
        { SN_BFLOAT16, SN_BFLOAT16 },
        { SN_FLOAT32, SN_BFLOAT16 },
        { SN_BFLOAT16, SN_FLOAT32 },
    };
    const type_pair types = SN_TRIAL_VARIANT(trial, pairs);
    const int64_t side = 3 + trial->number / SN_COUNT_OF(pairs) % 3 * 2;
    sn_depthwise job = { .row = { .type = types.in,
                                  .out_type = types.out,
                                  .kernel_height = side,
                                  .kernel_width = side,
                                  .stride = 1,
                                  .dilation = 1 } };
    sn_window_row *row = &job.row;
    row->count = sn_trial_between(trial, 1, 2 * SN_DEPTHWISE_RUN + 2, 28);
    row->channels = sn_trial_between(trial, 1, 5 * trial->kernels->lanes + 1, 96);
    const int64_t reach = sn_round_up(row->count, SN_DEPTHWISE_RUN) - 1 + side;
    const int64_t width = sn_round_up(row->channels, trial->kernels->lanes);
    row->row_step = sn_trial_stride(trial, reach);
    row->pixels = sn_trial_pixels(trial, types.in, sn_matrix_span(side + 1, reach, row->row_step),
                                  row->channels);
    if (sn_trial_one_in(trial, 4))
        sn_trial_spoil(trial, types.in, (void *)row->pixels[0], row->channels);
    row->out_stride = sn_trial_stride(trial, row->channels);
    const int64_t span = sn_matrix_span(row->count, row->channels, row->out_stride);
    job.line_stride = sn_trial_stride(trial, span);
    job.w = sn_trial_floats(trial, width * side * side);
    job.bias = sn_trial_floats(trial, width);
    job.next_output = sn_trial_one_in(trial, 2) ? 64 : 0;
    sn_trial_clamp(trial, &job.low, &job.high);

    sn_trial_output out = sn_trial_add_output(trial, types.out, job.line_stride + span);
    for (int64_t y = 0; y < 2; y++) {
        sn_depthwise line = job;
        line.row.pixels += y * row->row_step;
        line.row.out = sn_trial_values(trial, types.out, span);
        trial->kernels->depthwise(&line);
        for (int64_t at = 0; at < span; at++)
            if (at % row->out_stride < row->channels)
                sn_trial_want(&out, y * job.line_stride + at, sn_get(types.out, line.row.out, at),
                              0);
    }
    row->out = out.got;
    for (start_row(trial, "depthwise pair", row, 4); sn_trial_repeat(trial);)
        trial->kernels->depthwise_pair(&job);
    sn_trial_compare(trial, &out);
}

static void max_pool_takes_the_largest_tap(sn_trial *trial)
{
    static const sn_type types[] = { SN_FLOAT32, SN_BFLOAT16, SN_UINT8, SN_INT8 };
    const sn_type type = SN_TRIAL_VARIANT(trial, types);
    sn_trial_output out;
    const sn_window_row row = random_row(trial, (type_pair){ type, type }, POOL, &out);
    sn_trial_spoil(trial, type, (void *)row.pixels[0], row.channels);
    for (int64_t at = 0; at < row.count * row.channels; at++) {
        const int64_t i = at / row.channels, c = at % row.channels;
        double largest = -INFINITY;
        for (int64_t tap = 0; tap < taps_of(&row) && !isnan(largest); tap++)
            largest = tap_at(&row, i, tap, c) <= largest ? largest : tap_at(&row, i, tap, c);
        sn_trial_want(&out, i * row.out_stride + c, largest, 0);
    }
    for (start_row(trial, "max_pool", &row, 1); sn_trial_repeat(trial);)
        trial->kernels->max_pool(&row);
    sn_trial_compare(trial, &out);
}

static void sum_pool_scales_each_output(sn_trial *trial)
{
    type_pair types = SN_TRIAL_VARIANT(trial, summed_types);
    types.out = sn_trial_one_in(trial, 4) ? SN_BFLOAT16 : types.out;
    sn_trial_output out;
    const sn_window_row row = random_row(trial, types, POOL, &out);
    const float *scales = sn_trial_floats(trial, row.count), scale = sn_test_float(trial->t);
    for (int64_t at = 0; at < row.count * row.channels; at++) {
        const int64_t i = at / row.channels, c = at % row.channels;
        sn_exact_sum sum = { 0 };
        for (int64_t tap = 0; tap < taps_of(&row); tap++)
            sn_sum_add(&sum, tap_at(&row, i, tap, c) * scales[i] * scale);
        sn_trial_want(&out, i * row.out_stride + c, sum.value, sn_sum_bound(&sum));
    }
    for (start_row(trial, "sum_pool", &row, 1); sn_trial_repeat(trial);)
        trial->kernels->sum_pool(&row, scales, scale);
    sn_trial_compare(trial, &out);
}

static void blend_weighs_its_sources(sn_trial *trial)
{
    const int64_t count = 64 - trial->number % 64, source_count = sn_trial_between(trial, 0, 17, 4);
    const float **sources = (const float **)sn_trial_pixels(trial, SN_FLOAT32, source_count, count);
    const float *weights = sn_trial_floats(trial, source_count);
    sn_trial_output out = sn_trial_add_output(trial, SN_FLOAT32, count);
    for (int64_t at = 0; at < count; at++) {
        sn_exact_sum sum = { 0 };
        for (int64_t i = 0; i < source_count; i++)
            sn_sum_add(&sum, (double)weights[i] * sources[i][at]);
        sn_trial_want(&out, at, sum.value, sn_sum_bound(&sum));
    }
    for (sn_trial_start(trial, 2 * source_count * count, "blend"); sn_trial_repeat(trial);)
        trial->kernels->blend(sources, weights, source_count, count, out.got);
    sn_trial_compare(trial, &out);
}

/* In 256ths, which the kernel's arithmetic holds exactly, so that it must pick the same pixels. */
static const float *random_positions(sn_trial *trial, int64_t count)
{
    float *positions = sn_trial_floats(trial, count);
    const float reach = sn_trial_one_in(trial, 4) ? 4 : 1.25F;
    for (int64_t i = 0; i < count; i++)
        positions[i] = roundf(positions[i] * reach * 256) / 256;
    if (sn_trial_one_in(trial, 4))
        sn_trial_spoil(trial, SN_FLOAT32, positions, count);
    return positions;
}

static double in_pixels(const sn_grid_sample *job, double position, int64_t size)
{
    const double at = job->align_corners ? (position + 1) / 2 * (double)(size - 1)
                                         : ((position + 1) * (double)size - 1) / 2;
    return fmin(fmax(at, -1000.5), 1000.5);
}

static sn_exact_sum sample_at(const sn_grid_sample *job, int64_t point, int64_t channel)
{
    const double x = in_pixels(job, job->xs[point], job->width);
    const double y = in_pixels(job, job->ys[point], job->height);
    sn_exact_sum sum = { 0 };
    for (int corner = 0; corner < 4; corner++) {
        const int64_t row = (int64_t)floor(y) + corner / 2, col = (int64_t)floor(x) + corner % 2;
        const int64_t line = sn_clamp(row, 0, job->height - 1);
        const int64_t pixel = sn_clamp(col, 0, job->width - 1);
        const double weight = (1 - fabs(y - (double)row)) * (1 - fabs(x - (double)col));
        if (!job->zeros || (line == row && pixel == col))
            sn_sum_add(
                &sum,
                weight * job->image[line * job->line_stride + pixel * job->pixel_stride + channel]);
    }
    return sum;
}

static void grid_sample_blends_the_four_nearest_pixels(sn_trial *trial)
{
    sn_grid_sample job = { .align_corners = trial->number / 2 % 2 };
    job.height = sn_trial_between(trial, 1, 9, 20);
    job.width = sn_trial_between(trial, 1, 9, 20);
    job.channels = sn_trial_between(trial, 1, 3 * trial->kernels->lanes + 1, 32);
    job.count = sn_trial_between(trial, 1, 70, 256);
    job.pixel_stride = sn_trial_stride(trial, job.channels);
    const int64_t line_span = sn_matrix_span(job.width, job.channels, job.pixel_stride);
    job.line_stride = sn_trial_stride(trial, line_span);
    job.image = sn_trial_floats(trial, sn_matrix_span(job.height, line_span, job.line_stride));
    if (trial->number % 2 == 0)
        job.zeros =
            memset(sn_trial_floats(trial, job.channels), 0, (size_t)job.channels * sizeof(float));
    job.xs = random_positions(trial, job.count);
    job.ys = random_positions(trial, job.count);
    job.out_stride = sn_trial_stride(trial, job.channels);
    sn_trial_output out = sn_trial_add_output(
        trial, SN_FLOAT32, sn_matrix_span(job.count, job.channels, job.out_stride));
    job.out = out.got;
    for (int64_t at = 0; at < job.count * job.channels; at++) {
        const int64_t point = at / job.channels, channel = at % job.channels;
        const sn_exact_sum sum = sample_at(&job, point, channel);
        sn_trial_want(&out, point * job.out_stride + channel, sum.value, sn_sum_bound(&sum));
    }
    for (sn_trial_start(trial, 8 * job.count * job.channels, "grid_sample");
         sn_trial_repeat(trial);)
        trial->kernels->grid_sample(&job);
    sn_trial_compare(trial, &out);
}

static void byte_depthwise_is_exact(sn_trial *trial)
{
    enum { STEP_TAPS = 4 };
    const type_pair types = { SN_UINT8, trial->number % 2 ? SN_INT32 : SN_UINT8 };
    sn_trial_output out;
    sn_byte_depthwise job = { .row = random_row(trial, types, BYTE_DEPTHWISE, &out) };
    const sn_window_row *row = &job.row;
    const int64_t lanes = trial->kernels->lanes, width = sn_round_up(row->channels, lanes);
    const int64_t steps = sn_divide_up(row->kernel_width, STEP_TAPS);
    const int64_t count = width * row->kernel_height * steps * STEP_TAPS;
    int8_t *w = sn_trial_values(trial, SN_INT8, count);
    for (int64_t at = 0; at < count; at++)
        if (at / STEP_TAPS / lanes % steps * STEP_TAPS + at % STEP_TAPS >= row->kernel_width)
            w[at] = 0;
    job.w = w;
    job.bias = sn_trial_small_sums(trial, width);
    if (types.out == SN_UINT8)
        job.requantization = sn_trial_requantization(trial, row->channels);
    for (int64_t at = 0; at < row->count * row->channels; at++) {
        const int64_t i = at / row->channels, c = at % row->channels;
        double sum = job.bias[c];
        for (int64_t tap = 0; tap < taps_of(row); tap++) {
            const int64_t y = tap / row->kernel_width, x = tap % row->kernel_width;
            const int64_t step = (c / lanes * row->kernel_height + y) * steps + x / STEP_TAPS;
            sum +=
                tap_at(row, i, tap, c) * w[(step * lanes + c % lanes) * STEP_TAPS + x % STEP_TAPS];
        }
        sn_trial_want(&out, i * row->out_stride + c,
                      job.requantization ? sn_requantized(job.requantization, c, sum, NULL) : sum,
                      0);
    }
    for (start_row(trial, "byte_depthwise", row, 2); sn_trial_repeat(trial);)
        trial->kernels->byte_depthwise(&job);
    sn_trial_compare(trial, &out);
}

const sn_kernel_check sn_window_checks[] = {
    SN_KERNEL_CHECK(byte_depthwise_is_exact, byte_depthwise, 240, 12),
    SN_KERNEL_CHECK(depthwise_is_right_for_every_width_and_stride, depthwise, 420, 10),
    SN_KERNEL_CHECK(depthwise_requantizes_exactly, depthwise, 210, 1),
    SN_KERNEL_CHECK(depthwise_pair_gives_each_line_its_own_bits, depthwise_pair, 240, 12),
    SN_KERNEL_CHECK(max_pool_takes_the_largest_tap, max_pool, 210, 4),
    SN_KERNEL_CHECK(sum_pool_scales_each_output, sum_pool, 210, 3),
    SN_KERNEL_CHECK(blend_weighs_its_sources, blend, 128, 1),
    SN_KERNEL_CHECK(grid_sample_blends_the_four_nearest_pixels, grid_sample, 200, 1),
    { 0 },
};
