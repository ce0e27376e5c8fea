#include "tests/unit/kernels/trial.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "core/engine/tensor/convert.h"
#include "core/sys/clock.h"

/* The guard is a whole page on every system. Outputs are watched for a margin before them too. */
enum { BUFFERS = 24, BUFFER_BYTES = 2 << 20, GUARD_BYTES = 64 << 10, MARGIN = 64 };

#define BATCH_SECONDS 0.0002
#define TIMED_SECONDS 0.03

int64_t sn_trial_between(sn_trial *trial, int64_t low, int64_t high, int64_t typical)
{
    return trial->is_timed ? typical : sn_test_between(trial->t, low, high);
}

bool sn_trial_one_in(sn_trial *trial, int64_t count)
{
    return sn_trial_between(trial, 1, count, 0) == 1;
}

int64_t sn_trial_stride(sn_trial *trial, int64_t length)
{
    return sn_trial_one_in(trial, 2) ? length + sn_test_between(trial->t, 1, 19) : length;
}

void sn_trial_clamp(sn_trial *trial, float *low, float *high)
{
    static const float clamps[][2] = { { -INFINITY, INFINITY }, { 0, INFINITY }, { -0.5F, 0.75F } };
    const float *chosen = clamps[sn_trial_between(trial, 0, SN_COUNT_OF(clamps) - 1, 0)];
    *low = chosen[0];
    *high = chosen[1];
}

static char *map_buffer(void)
{
    char *memory =
        mmap(NULL, BUFFER_BYTES + 2 * GUARD_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED ||
        mprotect(memory + GUARD_BYTES, BUFFER_BYTES, PROT_READ | PROT_WRITE) != 0)
        abort();
    return memory + GUARD_BYTES;
}

void *sn_trial_bytes(sn_trial *trial, int64_t size)
{
    static char *buffers[BUFFERS];
    if (trial->buffer_count == BUFFERS || size > BUFFER_BYTES)
        abort();
    char **buffer = &buffers[trial->buffer_count++];
    if (!*buffer)
        *buffer = map_buffer();
    return trial->guards_start ? *buffer : *buffer + BUFFER_BYTES - size;
}

double sn_get(sn_type type, const void *values, int64_t at)
{
    if (type == SN_FLOAT32)
        return ((const float *)values)[at];
    return sn_double_at(&(sn_tensor){ .type = type, .data = (void *)values }, at);
}

void sn_set(sn_type type, void *values, int64_t at, double value)
{
    sn_convert_elements(type, (char *)values + at * (int64_t)sn_type_size(type), SN_FLOAT64, &value,
                        1);
}

static double random_value(sn_test *t, sn_type type)
{
    if (sn_type_is_float(type))
        return sn_test_float(t);
    const int64_t widest = type == SN_INT16 ? 9 * UINT8_MAX : 1 << 25;
    const int64_t low = sn_max(sn_type_range(type).low, -widest);
    const int64_t high = sn_min(sn_type_range(type).high, widest);
    const int64_t half = (high - low) / 2;
    return (double)sn_clamp(sn_test_between(t, low - half, high + half), low, high);
}

void *sn_trial_values(sn_trial *trial, sn_type type, int64_t count)
{
    void *values = sn_trial_bytes(trial, count * (int64_t)sn_type_size(type));
    for (int64_t i = 0; i < count; i++)
        sn_set(type, values, i, random_value(trial->t, type));
    return values;
}

float *sn_trial_floats(sn_trial *trial, int64_t count)
{
    return sn_trial_values(trial, SN_FLOAT32, count);
}

float *sn_trial_widened(sn_trial *trial, sn_type type, int64_t count)
{
    const void *narrow = sn_trial_values(trial, type, count);
    float *values = sn_trial_bytes(trial, count * (int64_t)sizeof *values);
    sn_convert_elements(SN_FLOAT32, values, type, narrow, count);
    return values;
}

void sn_trial_spoil(sn_trial *trial, sn_type type, void *values, int64_t count)
{
    static const float special[] = { NAN, INFINITY, -INFINITY, 0 };
    for (int64_t i = 0; sn_type_is_float(type) && i < count; i++)
        if (sn_trial_one_in(trial, 8))
            sn_set(type, values, i, special[sn_test_between(trial->t, 0, 3)]);
}

const void **sn_trial_pixels(sn_trial *trial, sn_type type, int64_t count, int64_t channels)
{
    const int64_t last = trial->is_timed ? (count - 1) * channels : 257;
    const char *values = sn_trial_values(trial, type, last + channels);
    const void **pixels = sn_trial_bytes(trial, count * (int64_t)sizeof *pixels);
    for (int64_t i = 0; i < count; i++) {
        const int64_t first = i == 0 ? last : sn_trial_between(trial, 0, last, (i - 1) * channels);
        pixels[i] = values + first * (int64_t)sn_type_size(type);
    }
    return pixels;
}

void sn_trial_start(sn_trial *trial, int64_t work, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(trial->label, sizeof trial->label, format, arguments);
    va_end(arguments);
    trial->clock.batch = trial->clock.left = 1;
    trial->clock.work = (double)work;
    trial->clock.total = 0;
    trial->clock.best = INFINITY;
    trial->clock.start = sn_clock_seconds();
}

/* It takes the best of many short batches, as a shared machine only ever slows one down. */
bool sn_trial_repeat(sn_trial *trial)
{
    if (trial->clock.left-- > 0)
        return true;
    if (!trial->is_timed)
        return false;
    const double seconds = sn_clock_seconds() - trial->clock.start;
    trial->clock.best = fmin(trial->clock.best, seconds / (double)trial->clock.batch);
    trial->clock.total += seconds;
    if (trial->clock.total > TIMED_SECONDS) {
        printf("%-52s %-18s %9.3f us %8.2f G/s\n", trial->label, trial->tier,
               trial->clock.best * 1e6, trial->clock.work / trial->clock.best * 1e-9);
        return false;
    }
    trial->clock.batch *= seconds < BATCH_SECONDS ? 2 : 1;
    trial->clock.left = trial->clock.batch - 1;
    trial->clock.start = sn_clock_seconds();
    return true;
}

sn_trial_output sn_trial_add_output(sn_trial *trial, sn_type type, int64_t count)
{
    const int64_t size = (MARGIN + count) * (int64_t)sizeof(double);
    const bool guards_start = trial->guards_start;
    trial->guards_start = false;
    char *values = sn_trial_values(trial, type, MARGIN + count);
    trial->guards_start = guards_start;
    sn_trial_output output = { type, count, values + MARGIN * sn_type_size(type), NULL, NULL };
    output.low = (double *)sn_trial_bytes(trial, size) + MARGIN;
    output.high = (double *)sn_trial_bytes(trial, size) + MARGIN;
    for (int64_t at = -MARGIN; at < count; at++)
        output.low[at] = output.high[at] = sn_get(type, values, MARGIN + at);
    return output;
}

static double stored_as(sn_type type, double value)
{
    uint16_t half = 0;
    if (type != SN_BFLOAT16)
        return value;
    sn_set(type, &half, 0, value);
    return sn_get(type, &half, 0);
}

void sn_trial_want(sn_trial_output *output, int64_t at, double value, double bound)
{
    bound = isfinite(value) && sn_type_is_float(output->type) ? bound : 0;
    output->low[at] = stored_as(output->type, value - bound);
    output->high[at] = stored_as(output->type, value + bound);
}

void sn_trial_compare(sn_trial *trial, const sn_trial_output *output)
{
    const char *values = (const char *)output->got - MARGIN * sn_type_size(output->type);
    for (int64_t at = -MARGIN; at < output->count; at++) {
        const double got = sn_get(output->type, values, MARGIN + at);
        const double low = output->low[at], high = output->high[at];
        if (isnan(low) ? isnan(got) : got >= low && got <= high)
            continue;
        SN_EXPECT_THAT(trial->t, false,
                       "%s, trial %d, %s: element %" PRId64 " is %.9g, not %.9g to %.9g",
                       trial->tier, trial->number, trial->label, at, got, low, high);
        return;
    }
}

const sn_requantization *sn_trial_requantization(sn_trial *trial, int64_t cols)
{
    float *scale = sn_trial_floats(trial, cols);
    /* Powers of two make ties, and a huge scale overflows every integer. */
    for (int64_t col = 0; col < cols; col++)
        scale[col] = col % 3 == 0 ? 0x1p-8F : col % 17 == 1 ? 1e30F : scale[col] / 200;
    const bool is_narrow = sn_trial_one_in(trial, 3);
    sn_requantization *q = sn_trial_bytes(trial, sizeof *q);
    *q = (sn_requantization){ .scale = scale,
                              .grid_low = -100,
                              .grid_high = 155,
                              .residual_zero = 77,
                              .residual_scale = 0.11F,
                              .out_factor = 3.3F,
                              .low = is_narrow ? 3 : 0,
                              .high = is_narrow ? 140 : UINT8_MAX };
    q->offset = sn_trial_one_in(trial, 2) ? sn_trial_floats(trial, cols) : NULL;
    q->residual_factor = sn_trial_one_in(trial, 3) ? sn_trial_floats(trial, cols) : NULL;
    q->factor = sn_trial_one_in(trial, 3) ? sn_trial_floats(trial, cols) : NULL;
    q->grid_scale = sn_trial_one_in(trial, 2) ? 0.2F : 0;
    q->zero = (float)sn_trial_between(trial, 0, UINT8_MAX, 0);
    return q;
}

int32_t *sn_trial_small_sums(sn_trial *trial, int64_t count)
{
    int32_t *sums = sn_trial_values(trial, SN_INT32, count);
    for (int64_t i = 0; i < count; i++)
        sums[i] %= 10000;
    return sums;
}

double sn_requantized(const sn_requantization *q, int64_t col, double sum, const double *residual)
{
    float x = (float)sum * q->scale[col] + (q->offset ? q->offset[col] : 0);
    if (residual && q->grid_scale != 0)
        x = rintf(fminf(fmaxf(x, q->grid_low), q->grid_high)) * q->grid_scale;
    if (residual) {
        const float other = ((float)*residual - q->residual_zero) * q->residual_scale;
        x += other * (q->residual_factor ? q->residual_factor[col] : 1);
        x = x * (q->factor ? q->factor[col] : 1) * q->out_factor;
    }
    return fminf(fmaxf(rintf(x) + q->zero, q->low), q->high);
}
