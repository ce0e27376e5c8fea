/* A colour pixel is one vector in the horizontal pass. All else is left to the vectoriser. */
#include "core/vision/image/rows.h"

#include <string.h>

#include "core/vision/image/pixels.h"

typedef int32_t fixed_pixel __attribute__((vector_size(16)));
typedef float real_pixel __attribute__((vector_size(16)));

static fixed_pixel load_fixed(const int32_t *samples)
{
    fixed_pixel pixel;
    memcpy(&pixel, samples, sizeof pixel);
    return pixel;
}

static real_pixel load_real(const float *samples)
{
    real_pixel pixel;
    memcpy(&pixel, samples, sizeof pixel);
    return pixel;
}

/* Spread as a float, because gcc then needs one load for it and no shuffle. */
static fixed_pixel spread(const sn_weight *weight)
{
    return (fixed_pixel)(real_pixel){ weight->real, weight->real, weight->real, weight->real };
}

static void widen_to_fixed(const uint8_t *restrict levels, ptrdiff_t count, void *samples)
{
    int32_t *restrict wide = samples;
    for (ptrdiff_t i = 0; i < count; i++)
        wide[i] = levels[i];
}

/* ---- OpenCV's fixed point ---- */

enum { OPENCV_DROPPED_BITS = 4 }; /* between the passes, so that a sample fits 16 bits */

static void opencv_across(const void *samples, int channels, const sn_taps *taps, void *resized)
{
    const int *first = taps->first;
    const sn_weight *weights = taps->weights;
    const int outputs = taps->outputs;
    int32_t *out = resized;
    for (int i = 0; i < outputs; i++, out += channels, weights += 2) {
        const int32_t *left = (const int32_t *)samples + (ptrdiff_t)first[i] * channels;
        const fixed_pixel sum =
            load_fixed(left) * spread(weights) + load_fixed(left + channels) * spread(weights + 1);
        const fixed_pixel kept = sum >> OPENCV_DROPPED_BITS;
        memcpy(out, &kept, sizeof kept);
    }
}

static void opencv_down(const void *const *rows, const sn_weight *weights, int taps,
                        ptrdiff_t count, void *sums)
{
    (void)taps;
    const int32_t *above = rows[0];
    const int32_t *below = rows[1];
    const int32_t above_weight = weights[0].fixed;
    const int32_t below_weight = weights[1].fixed;
    int32_t *restrict out = sums;
    for (ptrdiff_t i = 0; i < count; i++)
        out[i] = (above[i] * above_weight >> 16) + (below[i] * below_weight >> 16);
}

static void opencv_narrow(const void *sums, ptrdiff_t count, uint8_t *restrict levels)
{
    const int32_t *quarters = sums;
    for (ptrdiff_t i = 0; i < count; i++)
        levels[i] = (uint8_t)((quarters[i] + 2) >> 2);
}

/* ---- Pillow's fixed point ---- */

static int32_t pillow_level(int32_t sum)
{
    const int32_t level = (sum + (1 << (SN_PILLOW_WEIGHT_BITS - 1))) >> SN_PILLOW_WEIGHT_BITS;
    const int32_t positive = level > 0 ? level : 0;
    return positive < 255 ? positive : 255;
}

/* Four taps at a time; those past `count` have no weight. */
static fixed_pixel weigh_fixed_pixels(const int32_t *in, ptrdiff_t channels,
                                      const sn_weight *weights, int count)
{
    fixed_pixel sum = { 0 };
    for (int tap = 0; tap < count; tap += 4, in += 4 * channels, weights += 4)
        sum += load_fixed(in) * spread(weights) + load_fixed(in + channels) * spread(weights + 1) +
               load_fixed(in + 2 * channels) * spread(weights + 2) +
               load_fixed(in + 3 * channels) * spread(weights + 3);
    return sum;
}

static void pillow_across(const void *samples, int channels, const sn_taps *taps, void *resized)
{
    const sn_taps plan = *taps;
    int32_t *out = resized;
    for (ptrdiff_t i = 0; i < plan.outputs; i++) {
        const int32_t *in = (const int32_t *)samples + (ptrdiff_t)plan.first[i] * channels;
        const fixed_pixel sum =
            weigh_fixed_pixels(in, channels, plan.weights + i * plan.most, plan.count[i]);
        memcpy(out + i * channels, &sum, sizeof sum);
    }
    for (ptrdiff_t i = 0; i < (ptrdiff_t)plan.outputs * channels; i++)
        out[i] = pillow_level(out[i]);
}

static void pillow_down(const void *const *rows, const sn_weight *weights, int taps,
                        ptrdiff_t count, void *sums)
{
    int32_t *restrict out = sums;
    memset(out, 0, sizeof *out * count);
    for (int tap = 0; tap < taps; tap++) {
        const int32_t *row = rows[tap];
        const int32_t weight = weights[tap].fixed;
        for (ptrdiff_t i = 0; i < count; i++)
            out[i] += row[i] * weight;
    }
    for (ptrdiff_t i = 0; i < count; i++)
        out[i] = pillow_level(out[i]);
}

static void pillow_narrow(const void *sums, ptrdiff_t count, uint8_t *restrict levels)
{
    for (ptrdiff_t i = 0; i < count; i++)
        levels[i] = (uint8_t)((const int32_t *)sums)[i];
}

/* ---- Floats ---- */

static void widen_to_real(const uint8_t *restrict levels, ptrdiff_t count, void *samples)
{
    float *restrict wide = samples;
    for (ptrdiff_t i = 0; i < count; i++)
        wide[i] = levels[i];
}

static void real_across(const void *samples, int channels, const sn_taps *taps, void *resized)
{
    const sn_taps plan = *taps;
    for (ptrdiff_t i = 0; i < plan.outputs; i++) {
        const float *in = (const float *)samples + (ptrdiff_t)plan.first[i] * channels;
        const sn_weight *weights = plan.weights + i * plan.most;
        real_pixel sum = { 0 };
        for (int tap = 0; tap < plan.count[i]; tap++, in += channels)
            sum += load_real(in) * weights[tap].real;
        memcpy((float *)resized + i * channels, &sum, sizeof sum);
    }
}

static void real_down(const void *const *rows, const sn_weight *weights, int taps, ptrdiff_t count,
                      void *sums)
{
    float *restrict out = sums;
    memset(out, 0, sizeof *out * count);
    for (int tap = 0; tap < taps; tap++) {
        const float *row = rows[tap];
        const float weight = weights[tap].real;
        for (ptrdiff_t i = 0; i < count; i++)
            out[i] += row[i] * weight;
    }
}

static void real_narrow(const void *sums, ptrdiff_t count, uint8_t *restrict levels)
{
    for (ptrdiff_t i = 0; i < count; i++)
        levels[i] = sn_round_level(((const float *)sums)[i]);
}

/* Only for weights that are positive and add up to 1, so that no sum leaves 0..255. */
static void real_narrow_half_up(const void *sums, ptrdiff_t count, uint8_t *restrict levels)
{
    for (ptrdiff_t i = 0; i < count; i++)
        levels[i] = (uint8_t)((int)(2 * ((const float *)sums)[i] + 1) / 2);
}

/* ---- Levels to a tensor's values ---- */

static inline void normalize_every(const uint8_t *restrict levels, ptrdiff_t step, int count,
                                   float gain, float offset, float *restrict values)
{
    for (ptrdiff_t i = 0; i < count; i++)
        values[i] = (float)levels[i * step] * gain + offset;
}

/* Only a constant step is vectorised. */
static void normalize(const uint8_t *levels, int step, int count, float gain, float offset,
                      float *values)
{
    if (step == 3)
        normalize_every(levels, 3, count, gain, offset, values);
    else if (step == 4)
        normalize_every(levels, 4, count, gain, offset, values);
    else
        normalize_every(levels, 1, count, gain, offset, values);
}

const sn_row_kernels SN_ROW_KERNELS = {
    .opencv = { widen_to_fixed, opencv_across, opencv_down, opencv_narrow },
    .pillow = { widen_to_fixed, pillow_across, pillow_down, pillow_narrow },
    .real = { widen_to_real, real_across, real_down, real_narrow },
    .real_half_up = { widen_to_real, real_across, real_down, real_narrow_half_up },
    .normalize = normalize,
};
