/* Every integer kernel that can run here, against plain loops. Arrays have their exact sizes, so
 * that a sanitizer sees any access past them. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/cpu/int8/int8.h"
#include "tests/unit/kernels/trial.h"

enum { ROUNDS = 120, MOST_COLS = 80, COLUMN_ROOM = MOST_COLS + SN_INT8_WIDEST_PANEL, GAP = 0x5A };

static void *zeroed(int64_t size)
{
    void *memory = calloc((size_t)size, 1);
    if (!memory)
        abort();
    return memory;
}

/* Half of them are at an end of their range, where 16-bit sums would saturate. */
static int32_t extreme_or_between(sn_test *t, int32_t low, int32_t high)
{
    const int64_t kind = sn_test_between(t, 0, 3);
    if (kind < 2)
        return kind == 0 ? low : high;
    return (int32_t)sn_test_between(t, low, high);
}

static sn_levels random_levels(sn_test *t)
{
    const bool is_signed = sn_test_between(t, 0, 1);
    const int32_t zero = extreme_or_between(t, 0, UINT8_MAX) + (is_signed ? INT8_MIN : 0);
    /* A power of two makes ties. */
    const float scale = sn_test_between(t, 0, 1) ? 0.25F : 0.3F + 0.1F * sn_test_float(t);
    return (sn_levels){ scale, zero, is_signed };
}

static uint8_t *random_bytes(sn_test *t, int64_t count, bool is_signed)
{
    uint8_t *bytes = zeroed(count);
    for (int64_t i = 0; i < count; i++)
        bytes[i] = (uint8_t)(extreme_or_between(t, 0, UINT8_MAX) + (is_signed ? INT8_MIN : 0));
    return bytes;
}

static int32_t centred(uint8_t byte, sn_levels levels)
{
    return (levels.is_signed && byte > INT8_MAX ? byte - 256 : byte) - levels.zero;
}

static uint8_t rounded(float x, sn_rounding rounding)
{
    return (uint8_t)((int32_t)rintf(fminf(fmaxf(x, rounding.low), rounding.high)) + rounding.zero);
}

/* An output with a gap after each row, and what it should come to hold. */
typedef struct {
    int32_t bias[COLUMN_ROOM], weight_sums[COLUMN_ROOM];
    float scale[COLUMN_ROOM], offset[COLUMN_ROOM];
    sn_int8_output output;
    uint8_t *wanted;
    int64_t size;
} result;

static void open_result(sn_test *t, int64_t rows, int64_t cols, sn_int8_store store, result *r)
{
    const int64_t stride = (cols + 3) * (store == SN_STORE_LEVELS ? 1 : 4);
    *r = (result){ .size = rows * stride, .wanted = zeroed(rows * stride) };
    for (int64_t col = 0; col < cols; col++) {
        r->bias[col] = (int32_t)sn_test_between(t, -9999, 9999);
        r->scale[col] = col % 2 ? 0x1p-9F : 0.002F * sn_test_float(t);
        r->offset[col] = col % 3 ? 0 : sn_test_float(t);
    }
    r->output = (sn_int8_output){
        .bias = r->bias,
        .weight_sums = r->weight_sums,
        .scale = r->scale,
        .offset = r->offset,
        .store = store,
        .rounding = sn_rounding_to(random_levels(t)),
        .out = memset(zeroed(r->size), GAP, (size_t)r->size),
        .out_stride = stride,
    };
    memset(r->wanted, GAP, (size_t)r->size);
    if (store == SN_STORE_LEVELS && sn_test_between(t, 0, 1)) {
        memset(r->offset, 0, sizeof r->offset);
        r->output.offset = NULL;
    }
}

static void want_sum(result *r, int64_t row, int64_t col, int32_t sum)
{
    uint8_t *wanted = r->wanted + row * r->output.out_stride;
    sum += r->bias[col];
    const volatile float scaled = (float)sum * r->scale[col]; /* never fused with the addition */
    const float real = scaled + r->offset[col];
    if (r->output.store == SN_STORE_SUMS)
        memcpy(wanted + 4 * col, &sum, sizeof sum);
    else if (r->output.store == SN_STORE_FLOATS)
        memcpy(wanted + 4 * col, &real, sizeof real);
    else
        wanted[col] = rounded(real, r->output.rounding);
}

static bool close_result(result *r)
{
    const bool is_right = memcmp(r->output.out, r->wanted, (size_t)r->size) == 0;
    free(r->output.out);
    free(r->wanted);
    return is_right;
}

/* Fills w[col][k] at random, and returns the same in panels. */
static uint8_t *random_panels(sn_test *t, const sn_int8_kernels *kernels, const sn_int8_gemm *job,
                              int64_t depth, int32_t *w, int32_t *sums)
{
    const int64_t width = kernels->panel_cols, size = kernels->operand_bytes;
    uint8_t *panels = zeroed(sn_round_up(job->cols, width) * job->steps * 4);
    for (int64_t col = 0; col < job->cols; col++)
        for (int64_t k = 0; k < depth; k++, w++) {
            *w = size == 1 ? extreme_or_between(t, INT8_MIN, INT8_MAX)
                           : extreme_or_between(t, -UINT8_MAX, UINT8_MAX);
            const int64_t step = col / width * job->steps + k * size / 4;
            memcpy(panels + (step * width + col % width) * 4 + k * size % 4, w, (size_t)size);
            sums[col] += *w;
        }
    return panels;
}

static bool gemm_is_right(sn_test *t, const sn_int8_kernels *kernels)
{
    const int64_t depth = sn_test_between(t, 1, 70), x_stride = depth + sn_test_between(t, 0, 2);
    sn_int8_gemm job = { .steps = sn_divide_up(depth * kernels->operand_bytes, 4) };
    job.rows = extreme_or_between(t, 1, SN_INT8_MOST_ROWS);
    job.cols = sn_test_between(t, 1, MOST_COLS);
    job.levels = random_levels(t);
    job.a_stride = 4 * job.steps;
    result r;
    open_result(t, job.rows, job.cols, (sn_int8_store)sn_test_between(t, 0, 2), &r);
    int32_t *w = zeroed(job.cols * depth * 4);
    uint8_t *panels = random_panels(t, kernels, &job, depth, w, r.weight_sums);
    uint8_t *x = random_bytes(t, (job.rows - 1) * x_stride + depth, job.levels.is_signed);
    uint8_t *prepared = random_bytes(t, job.rows * job.a_stride, false);
    for (int64_t i = 0; i < job.rows * job.cols; i++) {
        const int64_t row = i / job.cols, col = i % job.cols;
        int32_t sum = 0;
        for (int64_t k = 0; k < depth; k++)
            sum += centred(x[row * x_stride + k], job.levels) * w[col * depth + k];
        want_sum(&r, row, col, sum);
    }
    job.a = prepared;
    job.w = panels;
    job.output = r.output;
    kernels->prepare(x, x_stride, job.rows, depth, job.levels.is_signed, prepared, job.a_stride);
    kernels->gemm(&job);
    free(w);
    free(panels);
    free(x);
    free(prepared);
    return close_result(&r);
}

enum { MOST_TAPS = 10, PIXELS = 20 };

/* Returns the image that `pixels` then points into. */
static uint8_t *random_window(sn_test *t, const uint8_t **pixels, sn_int8_window *job)
{
    *job = (sn_int8_window){ .pixels = pixels, .levels = random_levels(t) };
    job->count = extreme_or_between(t, 1, SN_INT8_MOST_ROWS);
    job->taps = sn_test_between(t, 1, MOST_TAPS);
    job->channels = sn_test_between(t, 1, MOST_COLS);
    uint8_t *image = random_bytes(t, PIXELS * job->channels, job->levels.is_signed);
    for (int i = 0; i < MOST_TAPS * SN_INT8_MOST_ROWS; i++)
        pixels[i] = image + sn_test_between(t, 0, PIXELS - 1) * job->channels;
    return image;
}

static bool depthwise_is_right(sn_test *t, const sn_int8_kernels *kernels)
{
    const uint8_t *pixels[MOST_TAPS * SN_INT8_MOST_ROWS] = { 0 };
    sn_int8_window job;
    uint8_t *image = random_window(t, pixels, &job);
    result r;
    open_result(t, job.count, job.channels, (sn_int8_store)sn_test_between(t, 0, 2), &r);
    int32_t w[MOST_TAPS * COLUMN_ROOM] = { 0 };
    for (int64_t i = 0; i < job.taps * job.channels; i++) {
        w[i] = extreme_or_between(t, -UINT8_MAX, UINT8_MAX);
        r.weight_sums[i % job.channels] += w[i];
    }
    for (int64_t i = 0; i < job.count; i++)
        for (int64_t c = 0; c < job.channels; c++) {
            int32_t sum = 0;
            for (int64_t tap = 0; tap < job.taps; tap++)
                sum +=
                    centred(pixels[tap * job.count + i][c], job.levels) * w[tap * job.channels + c];
            want_sum(&r, i, c, sum);
        }
    job.w = w;
    job.output = r.output;
    kernels->depthwise(&job);
    free(image);
    return close_result(&r);
}

static void random_line_shape(sn_test *t, const sn_int8_kernels *kernels, sn_int8_line *job)
{
    *job = (sn_int8_line){ .window.levels = random_levels(t) };
    job->kernel_width = 3 + 2 * sn_test_between(t, 0, 2);
    job->stride = job->kernel_width == 7 ? 1 : sn_test_between(t, 1, 2);
    const int32_t tallest = (int32_t)(SN_INT8_MOST_LINE_TAPS / job->kernel_width);
    const int64_t height = sn_test_between(t, 0, 9) ? sn_test_between(t, 1, 7) : tallest;
    job->window.taps = height * job->kernel_width;
    job->window.count = extreme_or_between(t, 1, SN_INT8_MOST_ROWS);
    job->window.channels = sn_test_between(t, kernels->panel_cols, MOST_COLS);
    job->row_step =
        (sn_round_up(job->window.count, SN_DEPTHWISE_RUN) - 1) * job->stride + job->kernel_width;
}

static bool depthwise_line_is_right(sn_test *t, const sn_int8_kernels *kernels)
{
    sn_int8_line job;
    random_line_shape(t, kernels, &job);
    const int64_t taps = job.window.taps, channels = job.window.channels, width = job.kernel_width;
    uint8_t *image = random_bytes(t, PIXELS * channels, job.window.levels.is_signed);
    const uint8_t **pixels =
        (const uint8_t **)zeroed(taps / width * job.row_step * (int64_t)sizeof *pixels);
    for (int64_t i = 0; i < taps / width * job.row_step; i++)
        pixels[i] = image + sn_test_between(t, 0, PIXELS - 1) * channels;
    result r;
    open_result(t, job.window.count, channels, (sn_int8_store)sn_test_between(t, 0, 2), &r);
    int32_t *w = zeroed(taps * channels * (int64_t)sizeof *w);
    for (int64_t i = 0; i < taps * channels; i++) {
        w[i] = i % channels == 0 ? UINT8_MAX : extreme_or_between(t, -UINT8_MAX, UINT8_MAX);
        r.weight_sums[i % channels] += w[i];
    }
    /* The first channel has the largest sums there are. */
    for (int64_t pixel = 0; pixel < PIXELS; pixel++)
        image[pixel * channels] = job.window.levels.is_signed ? INT8_MAX : UINT8_MAX;
    for (int64_t i = 0; i < job.window.count * channels; i++) {
        const int64_t output = i / channels, c = i % channels;
        int32_t sum = 0;
        for (int64_t tap = 0; tap < taps; tap++) {
            const uint8_t *pixel =
                pixels[tap / width * job.row_step + output * job.stride + tap % width];
            sum += centred(pixel[c], job.window.levels) * w[tap * channels + c];
        }
        want_sum(&r, output, c, sum);
    }
    job.window.pixels = pixels;
    job.window.w = w;
    job.window.output = r.output;
    kernels->depthwise_line(&job);
    free(image);
    free((void *)pixels);
    free(w);
    return close_result(&r);
}

/* Packs one 3 x 3 filter as G * filter * G', with G doubled. */
static void pack_filter(const int32_t *filter, int16_t *to, int64_t plane_stride)
{
    static const int g[4][3] = { { 2, 0, 0 }, { 1, 1, 1 }, { 1, -1, 1 }, { 0, 0, 2 } };
    for (int plane = 0; plane < SN_INT8_PLANES; plane++)
        for (int tap = 0; tap < 9; tap++) {
            int16_t *entry = to + plane * plane_stride;
            *entry =
                (int16_t)(*entry + g[plane / 4][tap / 3] * filter[tap] * g[plane % 4][tap % 3]);
        }
}

/* One panel of a convolution without padding. The image has a spare row and column for the tiles.
 */
static bool winograd_is_right(sn_test *t, const sn_int8_kernels *kernels)
{
    enum { SIDE = 10, MOST_TILES = 16, WIDEST = SN_INT8_WIDEST_PANEL };
    if (kernels->operand_bytes == 1)
        return true;
    const int64_t depth = kernels->panel_cols, height = sn_test_between(t, 1, SIDE - 2);
    const int64_t width = sn_test_between(t, 1, SIDE - 2), cols = sn_test_between(t, 1, depth);
    const int64_t across = sn_divide_up(width, 2), tiles = across * sn_divide_up(height, 2);
    const sn_levels levels = random_levels(t);
    uint8_t *x = random_bytes(t, depth * SIDE * SIDE, levels.is_signed);
    int16_t *panel = zeroed(SN_INT8_PLANES * depth * depth * 2);
    result r;
    open_result(t, height * width, cols, (sn_int8_store)sn_test_between(t, 0, 2), &r);
    for (int64_t col = 0; col < cols; col++) {
        int32_t w[WIDEST][9] = { { 0 } };
        for (int64_t i = 0; i < 9 * depth; i++)
            r.weight_sums[col] += w[i / 9][i % 9] = extreme_or_between(t, -UINT8_MAX, UINT8_MAX);
        for (int64_t k = 0; k < depth; k++)
            pack_filter(w[k], panel + (k / 2 * depth + col) * 2 + k % 2, depth * depth);
        for (int64_t pixel = 0; pixel < height * width; pixel++) {
            const uint8_t *corner = x + (pixel / width * SIDE + pixel % width) * depth;
            int32_t sum = 0;
            for (int64_t i = 0; i < 9 * depth; i++)
                sum += w[i / 9][i % 9] *
                       centred(corner[(i % 9 / 3 * SIDE + i % 3) * depth + i / 9], levels);
            want_sum(&r, pixel, col, sum);
        }
    }

    const uint8_t *pixels[SN_INT8_PLANES * MOST_TILES];
    for (int64_t i = 0; i < SN_INT8_PLANES * tiles; i++) {
        const int64_t tile = i % tiles, tap = i / tiles;
        pixels[i] =
            x + ((tile / across * 2 + tap / 4) * SIDE + tile % across * 2 + tap % 4) * depth;
    }
    _Alignas(64) int32_t sums[SN_INT8_PLANES * MOST_TILES * WIDEST];
    uint8_t *planes = zeroed(SN_INT8_PLANES * tiles * depth * 2);
    const sn_int8_window window = {
        .pixels = pixels, .count = tiles, .channels = depth, .levels = levels
    };
    const sn_int8_gemm gemm = { tiles,     cols,   depth / 2,           planes,
                                2 * depth, levels, (const void *)panel, r.output };
    kernels->winograd_input(&window, planes, gemm.a_stride);
    kernels->winograd(&(sn_int8_winograd){ gemm, 0, height, width, sums });
    free(x);
    free(panel);
    free(planes);
    return close_result(&r);
}

static bool max_pool_is_right(sn_test *t, const sn_int8_kernels *kernels)
{
    const uint8_t *pixels[MOST_TAPS * SN_INT8_MOST_ROWS] = { 0 };
    sn_int8_window job;
    uint8_t *image = random_window(t, pixels, &job);
    result r;
    open_result(t, job.count, job.channels, SN_STORE_LEVELS, &r);
    for (int64_t tap = 0; tap < job.taps; tap++)
        for (int64_t i = 0; i < job.count; i++)
            for (int64_t c = 0; c < job.channels; c++) {
                const uint8_t level = pixels[tap * job.count + i][c];
                uint8_t *most = r.wanted + i * r.output.out_stride + c;
                if (tap == 0 || centred(level, job.levels) > centred(*most, job.levels))
                    *most = level;
            }
    job.output = r.output;
    kernels->max_pool(&job);
    free(image);
    return close_result(&r);
}

static bool quantise_is_right(sn_test *t, const sn_int8_kernels *kernels)
{
    static const float oddities[] = { NAN, INFINITY, -INFINITY, 3e38F, -0.0F };
    const int64_t count = sn_test_between(t, 1, 100);
    const sn_levels levels = random_levels(t);
    const sn_rounding rounding = sn_rounding_to(levels);
    float *x = zeroed(count * 4), range[2] = { 1, 1 }, low = 1, high = 1;
    uint8_t *out = zeroed(count);
    for (int64_t i = 0; i < count; i++) {
        const int64_t odd = sn_test_between(t, 0, 200);
        x[i] =
            odd < SN_COUNT_OF(oddities) ? oddities[odd] : (float)sn_test_between(t, -600, 600) / 8;
        low = fminf(low, x[i]);
        high = fmaxf(high, x[i]);
    }
    kernels->quantise(x, count, levels.scale, rounding, out);
    kernels->widen_range(x, count, range);
    bool is_right = range[0] == low && range[1] == high;
    for (int64_t i = 0; i < count; i++)
        is_right &= out[i] == rounded(x[i] / levels.scale, rounding);
    free(x);
    free(out);
    return is_right;
}

static bool dequantise_and_add_are_right(sn_test *t, const sn_int8_kernels *kernels)
{
    const int64_t count = sn_test_between(t, 1, 100);
    sn_int8_sum sum = { .scale = 0.5F, .rounding = sn_rounding_to(random_levels(t)) };
    sum.a = random_levels(t);
    sum.b = random_levels(t);
    uint8_t *a = random_bytes(t, count, false), *b = random_bytes(t, count, true);
    uint8_t *out = memcpy(zeroed(count), a, (size_t)count);
    float *reals = zeroed(count * 4);
    kernels->dequantise(a, count, sum.a, reals);
    kernels->add(&sum, out, b, count, out);
    bool is_right = true;
    for (int64_t i = 0; i < count; i++) {
        const volatile float left = (float)centred(a[i], sum.a) * sum.a.scale;
        const volatile float right = (float)centred(b[i], sum.b) * sum.b.scale;
        is_right &= reals[i] == left && out[i] == rounded((left + right) / sum.scale, sum.rounding);
    }
    free(a);
    free(b);
    free(out);
    free(reals);
    return is_right;
}

static void try_every_table(sn_test *t, bool (*is_right)(sn_test *, const sn_int8_kernels *))
{
    for (int i = 0; sn_trial_int8_table(i); i++) {
        const sn_int8_kernels *kernels = sn_trial_int8_table(i);
        printf("# %s\n", kernels->name);
        for (int round = 0; round < ROUNDS; round++)
            if (!SN_EXPECT_THAT(t, is_right(t, kernels), "%s, round %d", kernels->name, round))
                break;
    }
}

static void gemm_sums_exactly(sn_test *t)
{
    try_every_table(t, gemm_is_right);
}

static void depthwise_sums_exactly(sn_test *t)
{
    try_every_table(t, depthwise_is_right);
}

static void depthwise_lines_sum_exactly(sn_test *t)
{
    try_every_table(t, depthwise_line_is_right);
}

static void winograd_gives_the_direct_sums(sn_test *t)
{
    try_every_table(t, winograd_is_right);
}

static void max_pool_takes_the_highest_level(sn_test *t)
{
    try_every_table(t, max_pool_is_right);
}

static void quantising_rounds_to_even_and_saturates(sn_test *t)
{
    try_every_table(t, quantise_is_right);
}

static void adding_rounds_as_float32_does(sn_test *t)
{
    try_every_table(t, dequantise_and_add_are_right);
}

int main(void)
{
    static const sn_test_case cases[] = {
        SN_TEST_CASE(gemm_sums_exactly),
        SN_TEST_CASE(depthwise_sums_exactly),
        SN_TEST_CASE(depthwise_lines_sum_exactly),
        SN_TEST_CASE(winograd_gives_the_direct_sums),
        SN_TEST_CASE(max_pool_takes_the_highest_level),
        SN_TEST_CASE(quantising_rounds_to_even_and_saturates),
        SN_TEST_CASE(adding_rounds_as_float32_does),
    };
    return sn_test_main(cases, SN_COUNT_OF(cases));
}
