/* Winograd's transforms only mean something together, so they are judged by the convolution that
 * they make: here one of each channel with its own filter. */
#include "tests/unit/kernels/trial.h"

enum { TAPS = 9, WHOLE_SCALE = 4, FORMS = 5 };

static const char *const form_names[] = {
    "", "F(2, 3)", "F(4, 3)", "strided", "F(4, 4)", "F(3, 5)"
};

typedef struct {
    sn_winograd_input in;
    sn_winograd_output out;
    sn_type sum_type;
    int64_t width; /* the input's channels, rounded up to a vector */
    int64_t taps;
    float *filters; /* [taps][width] */
    sn_trial_output result;
} tile;

static void place_output(sn_trial *trial, tile *t)
{
    sn_winograd_output *job = &t->out;
    job->bias = sn_trial_values(trial, t->sum_type, t->width);
    job->out_stride = sn_trial_stride(trial, job->channels);
    const int64_t row_span = sn_matrix_span(job->width, job->channels, job->out_stride);
    job->out_row_stride = sn_trial_stride(trial, row_span);
    if (t->sum_type == SN_INT32 && !sn_trial_one_in(trial, 3)) {
        job->requantization = sn_trial_requantization(trial, job->channels);
        job->bias = sn_trial_small_sums(trial, t->width);
    }
    const sn_type type = job->requantization ? SN_UINT8 : t->sum_type;
    t->result = sn_trial_add_output(trial, type,
                                    sn_matrix_span(job->height, row_span, job->out_row_stride));
    job->out = t->result.got;
    if (type == SN_INT32)
        return;
    if (type == SN_FLOAT32)
        sn_trial_clamp(trial, &job->low, &job->high);
    if (sn_trial_one_in(trial, 2)) {
        job->residual_stride = job->channels;
        job->residual_row_stride = job->width * job->channels;
        job->residual = sn_trial_values(trial, type, job->height * job->residual_row_stride);
    } else if (sn_trial_one_in(trial, 2)) {
        job->residual_stride = job->out_stride;
        job->residual_row_stride = job->out_row_stride;
        job->residual = job->out;
    }
}

static tile random_tile(sn_trial *trial, int64_t channels)
{
    const int64_t lanes = trial->gemm->lanes;
    const bool is_integer = trial->gemm->operand_type == SN_INT16;
    const sn_winograd_form form = SN_WINOGRAD_2 + (is_integer ? 0 : trial->number % FORMS);
    const int outputs = sn_winograd_outputs(form), side = sn_winograd_inputs(form);
    tile t = {
        .in = { form,
                is_integer                  ? SN_UINT8
                : trial->number / FORMS % 2 ? SN_BFLOAT16
                                            : SN_FLOAT32,
                .channels = is_integer ? sn_round_up(channels, 2 * lanes) : channels },
        .out = { form, .channels = channels, .low = -INFINITY, .high = INFINITY },
        .sum_type = is_integer ? SN_INT32 : SN_FLOAT32,
        .taps = (int64_t)sn_winograd_taps(form) * sn_winograd_taps(form),
    };
    t.out.height = (int)sn_min(sn_trial_between(trial, 1, 6, outputs), outputs);
    t.out.width = (int)sn_min(sn_trial_between(trial, 1, 6, outputs), outputs);
    t.width = sn_round_up(t.in.channels, lanes);
    t.in.row_step = sn_trial_stride(trial, side);
    t.in.pixels =
        sn_trial_pixels(trial, t.in.type, sn_matrix_span(side, side, t.in.row_step), t.in.channels);
    t.filters = sn_trial_widened(trial, is_integer ? SN_UINT8 : SN_FLOAT32, t.taps * t.width);
    for (int64_t at = 0; is_integer && at < t.taps * t.width; at++)
        t.filters[at] *= sn_trial_one_in(trial, 2) ? WHOLE_SCALE : -WHOLE_SCALE;
    place_output(trial, &t);
    for (int64_t at = 0; t.out.requantization && at < t.taps * t.width; at++)
        t.filters[at] = fmodf(t.filters[at], 5 * WHOLE_SCALE); /* so that few outputs saturate */
    return t;
}

static void multiply_planes(sn_trial *trial, tile *t)
{
    const sn_winograd_form form = t->in.form;
    const sn_type type = trial->gemm->operand_type;
    const int64_t side = sn_winograd_inputs(form), weights_side = sn_winograd_weights(form);
    const int64_t per_step = SN_STEP_BYTES / (int64_t)sn_type_size(type), planes = side * side;
    float *filters = sn_trial_floats(trial, weights_side * weights_side * t->width);
    trial->kernels->winograd_weights(form, t->filters, t->width, filters);
    t->in.plane_stride = sn_trial_stride(trial, t->width / per_step);
    const int64_t stride = t->in.plane_stride * per_step;
    sn_trial_output inputs =
        sn_trial_add_output(trial, type, sn_matrix_span(planes, t->width, stride));
    t->in.to = inputs.got;
    for (sn_trial_start(trial, planes * t->width, "winograd input %s, %s", form_names[form],
                        sn_type_name(t->in.type));
         sn_trial_repeat(trial);)
        trial->gemm->winograd->input(&t->in);

    const int64_t width = sn_round_up(t->out.channels, trial->gemm->lanes);
    t->out.plane_stride = sn_trial_stride(trial, width);
    void *products =
        sn_trial_values(trial, t->sum_type, sn_matrix_span(planes, width, t->out.plane_stride));
    for (int64_t i = 0; i < planes * t->width; i++) {
        const int64_t plane = i / t->width, c = i % t->width;
        const int64_t y = sn_min(plane / side, weights_side - 1);
        const int64_t x = sn_min(plane % side, weights_side - 1);
        const double input = sn_get(type, inputs.got, plane * stride + c);
        sn_trial_want(&inputs, plane * stride + c, input, 0);
        if (c < width)
            sn_set(t->sum_type, products, plane * t->out.plane_stride + c,
                   input * filters[(y * weights_side + x) * t->width + c]);
    }
    sn_trial_compare(trial, &inputs);
    t->out.from = products;
}

static sn_exact_sum window_sum(const tile *t, int64_t y, int64_t x, int64_t c)
{
    const int64_t row_step = t->in.row_step, scale = t->sum_type == SN_INT32 ? WHOLE_SCALE : 1;
    const void *const *window = t->in.pixels + (y * row_step + x) * sn_winograd_stride(t->in.form);
    sn_exact_sum sum = { 0 };
    const int64_t side = sn_winograd_taps(t->in.form);
    for (int64_t tap = 0; tap < t->taps; tap++)
        sn_sum_add(&sum, sn_get(t->in.type, window[tap / side * row_step + tap % side], c) *
                             t->filters[tap * t->width + c] / (double)scale);
    return sum;
}

/* Each output that is written must be within `absolute`, plus `relative` of the terms of its own
 * window. Returns how many channels were. */
static int64_t check_tile(sn_trial *trial, tile t, double absolute, double relative)
{
    const sn_winograd_output *job = &t.out;
    multiply_planes(trial, &t);
    int64_t written = 0;
    const int64_t outputs = (int64_t)job->height * job->width;
    for (sn_trial_start(trial, outputs * job->channels, "winograd output %s",
                        form_names[job->form]);
         sn_trial_repeat(trial);)
        written = trial->gemm->winograd->output(job);
    for (int64_t i = 0; i < outputs * written; i++) {
        const int64_t y = i / written / job->width, x = i / written % job->width, c = i % written;
        const int64_t at = y * job->out_row_stride + x * job->out_stride + c;
        const sn_exact_sum sum = window_sum(&t, y, x, c);
        const double total = sum.value + sn_get(t.sum_type, job->bias, c);
        double residual = job->residual == job->out ? t.result.low[at] : 0;
        if (job->residual && job->residual != job->out)
            residual = sn_get(job->requantization ? SN_UINT8 : SN_FLOAT32, job->residual,
                              y * job->residual_row_stride + x * job->residual_stride + c);
        const double want = job->requantization ? sn_requantized(job->requantization, c, total,
                                                                 job->residual ? &residual : NULL)
                                                : sn_clamped(total + residual, job->low, job->high);
        sn_trial_want(&t.result, at, want, absolute + relative * sum.size);
    }
    const int64_t spoilable =
        job->residual ? 0 : sn_min(job->channels - written, trial->gemm->lanes);
    for (int64_t i = 0; i < outputs * spoilable; i++) {
        const int64_t y = i / spoilable / job->width, x = i / spoilable % job->width;
        const int64_t at = y * job->out_row_stride + x * job->out_stride + written + i % spoilable;
        sn_trial_want(&t.result, at, sn_get(t.result.type, t.result.got, at), 0);
    }
    sn_trial_compare(trial, &t.result);
    return written;
}

static void winograd_convolves_every_part_of_a_tile(sn_trial *trial)
{
    if (!trial->gemm->winograd)
        return;
    const int64_t channels = sn_trial_between(trial, 1, 4 * trial->gemm->lanes, 64);
    const tile t = random_tile(trial, channels);
    /* The factors of the larger forms reach 8 each way, so they round far more. */
    const int64_t written = check_tile(trial, t, t.in.form == SN_WINOGRAD_2 ? 2e-6 : 5e-5, 0);
    /* In a last vector of one or two channels, a chance near-zero looks like an empty window. */
    SN_EXPECT(trial->t, written >= channels - (t.sum_type == SN_INT32 ? 0 : 2));
}

/* One pixel, in one vector of channels, holds a value that no other window may show a trace of. */
static void winograd_declines_a_tile_that_one_pixel_would_spoil(sn_trial *trial)
{
    static const float values[] = { NAN, INFINITY, -3e38F, 1e9F, -65536, 9984 };
    if (!trial->gemm->winograd || trial->gemm->operand_type != SN_FLOAT32)
        return;
    const int64_t lanes = trial->gemm->lanes, first = lanes * sn_trial_between(trial, 0, 2, 0);
    const tile t = random_tile(trial, 3 * lanes);
    const float value = values[sn_trial_between(trial, 0, SN_COUNT_OF(values) - 1, 0)];
    const int64_t last = sn_winograd_inputs(t.in.form) - 1, y = sn_trial_between(trial, 0, last, 0);
    void *pixel = sn_trial_values(trial, t.in.type, t.in.channels);
    for (int64_t c = first; c < first + (isfinite(value) ? lanes : 1); c++)
        sn_set(t.in.type, pixel, c, value);
    ((const void **)t.in.pixels)[y * t.in.row_step + sn_trial_between(trial, 0, last, 0)] = pixel;
    SN_EXPECT(trial->t, check_tile(trial, t, 3e-3, 3e-3) >= first);
}

/* Windows of zeros beside a lone pixel must give the bias itself, and not noise. */
static void winograd_declines_a_tile_with_an_empty_window(sn_trial *trial)
{
    static const float zeros[64];
    if (!trial->gemm->winograd || trial->gemm->operand_type != SN_FLOAT32)
        return;
    tile t = random_tile(trial, trial->gemm->lanes);
    t.out.bias = zeros;
    t.out.residual = NULL;
    /* One channel that is nearly zero by chance is not declined, and wide windows have many. */
    for (int64_t at = 0; t.taps > TAPS && at < t.taps * t.width; at++)
        t.filters[at] += copysignf(0.01F, t.filters[at]);
    const int64_t side = sn_winograd_inputs(t.in.form);
    const int64_t kept = sn_trial_between(trial, 0, side * side - 1, 0);
    for (int64_t i = 0; i < side * side; i++)
        if (i != kept)
            ((const void **)t.in.pixels)[i / side * t.in.row_step + i % side] = zeros;
    check_tile(trial, t, 0, 3e-3);
}

/* G x filter x G', which the integer kernels need without any rounding. */
static void winograd_weights_of_whole_numbers_are_exact(sn_trial *trial)
{
    static const double g[4][3] = { { 1, 0, 0 }, { .5, .5, .5 }, { .5, -.5, .5 }, { 0, 0, 1 } };
    const int64_t count = trial->kernels->lanes * sn_trial_between(trial, 1, 5, 64);
    const float *filters = sn_trial_widened(trial, SN_INT16, TAPS * count);
    sn_trial_output planes = sn_trial_add_output(trial, SN_FLOAT32, 16 * count);
    for (int64_t at = 0; at < planes.count; at++) {
        double sum = 0;
        for (int64_t plane = at / count, tap = 0; tap < TAPS; tap++)
            sum +=
                g[plane / 4][tap / 3] * filters[tap * count + at % count] * g[plane % 4][tap % 3];
        sn_trial_want(&planes, at, sum, 0);
    }
    for (sn_trial_start(trial, planes.count, "winograd_weights"); sn_trial_repeat(trial);)
        trial->kernels->winograd_weights(SN_WINOGRAD_2, filters, count, planes.got);
    sn_trial_compare(trial, &planes);
}

/* Each plane's weight is an element of G x filter x G'. */
static void winograd_products_transform_their_own_filters(sn_trial *trial)
{
    enum { SIDE = 6, PLANES = SIDE * SIDE };
    static const double g[SIDE][3] = {
        { 1. / 4, 0, 0 },
        { -1. / 6, -1. / 6, -1. / 6 },
        { -1. / 6, 1. / 6, -1. / 6 },
        { 1. / 24, 1. / 12, 1. / 6 },
        { 1. / 24, -1. / 12, 1. / 6 },
        { 0, 0, 1 },
    };
    const int64_t lanes = trial->kernels->lanes;
    sn_winograd_products job = { .tiles = sn_trial_between(trial, 1, 9, SN_SMALL_MAP_TILES) };
    job.depth = sn_trial_between(trial, 1, 20, 128);
    job.pitch = sn_trial_stride(trial, job.depth);
    const int64_t plane = sn_matrix_span(job.tiles, job.depth, job.pitch), sums = job.tiles * lanes;
    job.input_plane = sn_trial_stride(trial, plane);
    job.input = sn_trial_floats(trial, sn_matrix_span(PLANES, plane, job.input_plane));
    job.w = sn_trial_floats(trial, job.depth * TAPS * lanes);
    job.product_plane = sn_trial_stride(trial, sums);
    sn_trial_output out =
        sn_trial_add_output(trial, SN_FLOAT32, sn_matrix_span(PLANES, sums, job.product_plane));
    job.products = out.got;
    for (int64_t i = 0; i < PLANES * sums; i++) {
        const int64_t p = i / sums, at = i % sums;
        const float *input = job.input + p * job.input_plane + at / lanes * job.pitch;
        sn_exact_sum sum = { 0 };
        for (int64_t term = 0; term < job.depth * TAPS; term++) {
            const double factor = g[p / SIDE][term % TAPS / 3] * g[p % SIDE][term % 3];
            sn_sum_add(&sum, factor * job.w[term * lanes + at % lanes] * input[term / TAPS]);
        }
        sn_trial_want(&out, p * job.product_plane + at, sum.value, sn_sum_bound(&sum));
    }
    for (sn_trial_start(trial, 2 * sums * PLANES * job.depth, "winograd_products");
         sn_trial_repeat(trial);)
        trial->kernels->winograd_products(&job);
    sn_trial_compare(trial, &out);
}

const sn_kernel_check sn_winograd_checks[] = {
    SN_KERNEL_CHECK(winograd_convolves_every_part_of_a_tile, gemm, 600, 5),
    SN_KERNEL_CHECK(winograd_declines_a_tile_that_one_pixel_would_spoil, gemm, 300, 0),
    SN_KERNEL_CHECK(winograd_declines_a_tile_with_an_empty_window, gemm, 200, 0),
    SN_KERNEL_CHECK(winograd_weights_of_whole_numbers_are_exact, winograd_weights, 10, 1),
    SN_KERNEL_CHECK(winograd_products_transform_their_own_filters, winograd_products, 40, 1),
    { 0 },
};
