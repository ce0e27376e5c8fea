/* The order and precision of the arithmetic here are OpenCV's, Pillow's and PyTorch's, on purpose:
 * a weight that rounds the other way changes pixels. */
#include "core/vision/image/taps.h"

#include <math.h>
#include <string.h>

#include "core/base/numbers.h"

static bool allocate(sn_taps *taps, sn_arena *arena, int outputs, int most)
{
    taps->outputs = outputs;
    taps->most = most;
    taps->first = sn_arena_array(arena, outputs, sizeof *taps->first);
    taps->count = sn_arena_array(arena, outputs, sizeof *taps->count);
    taps->weights = sn_arena_array(arena, (int64_t)outputs * most, sizeof *taps->weights);
    return taps->first && taps->count && taps->weights;
}

static sn_weight *weights_of(const sn_taps *taps, int output)
{
    return taps->weights + (ptrdiff_t)output * taps->most;
}

static double opencv_step(const sn_filter_axis *axis)
{
    return 1 / ((double)axis->resized_size / axis->source_size);
}

static double pillow_step(const sn_filter_axis *axis)
{
    return (axis->extent > 0 ? axis->extent : (double)axis->source_size) / axis->resized_size;
}

/* ---- Nearest ---- */

static bool make_nearest(sn_taps *taps, sn_arena *arena, const sn_filter_axis *axis, bool centered,
                         bool as_torch)
{
    if (!allocate(taps, arena, axis->count, 1))
        return false;
    /* Pillow adds the steps up, and the error of that decides its ties. */
    double center = pillow_step(axis) / 2;
    for (int i = 0; centered && i < axis->begin; i++)
        center += pillow_step(axis);

    for (int i = 0; i < axis->count; i++) {
        double at = centered ? center : (axis->begin + i) * opencv_step(axis);
        if (centered && as_torch)
            at = (float)((axis->begin + i + 0.5) * (float)pillow_step(axis));
        taps->first[i] = (int)sn_min((int64_t)at, axis->source_size - 1);
        taps->count[i] = 1;
        center += pillow_step(axis);
    }
    return true;
}

/* ---- OpenCV's linear, and its area when enlarging ---- */

typedef struct {
    int first;
    float fraction; /* the weight of the pixel after `first` */
} neighbours;

static neighbours linear_neighbours(const sn_filter_axis *axis, int output)
{
    const float at = (float)((output + 0.5) * opencv_step(axis) - 0.5);
    return (neighbours){ (int)floorf(at), at - floorf(at) };
}

/* OpenCV's position is a float, which far along a row has few bits left for the fraction. */
static neighbours precise_neighbours(const sn_filter_axis *axis, int output)
{
    const double at = (output + 0.5) * axis->source_size / axis->resized_size - 0.5;
    return (neighbours){ (int)floor(at), (float)(at - floor(at)) };
}

static neighbours enlarged_area_neighbours(const sn_filter_axis *axis, int output)
{
    const int first = (int)(output * opencv_step(axis));
    const double zoom = (double)axis->resized_size / axis->source_size;
    const float beyond = (float)(output + 1 - (first + 1) * zoom);
    return (neighbours){ first, beyond <= 0 ? 0 : beyond - floorf(beyond) };
}

static neighbours neighbours_for(sn_filter filter, const sn_filter_axis *axis, int output)
{
    if (filter == SN_FILTER_AREA)
        return enlarged_area_neighbours(axis, output);
    return filter == SN_FILTER_LINEAR ? linear_neighbours(axis, output)
                                      : precise_neighbours(axis, output);
}

static sn_weight opencv_weight(float weight, bool is_float)
{
    if (is_float)
        return (sn_weight){ .real = weight };
    return (sn_weight){ .fixed = (int32_t)lrintf(weight * (1 << SN_OPENCV_WEIGHT_BITS)) };
}

/* OpenCV gives an edge column all the weight, but blends an edge row with itself. */
static bool make_linear(sn_taps *taps, sn_arena *arena, const sn_filter_axis *axis,
                        sn_filter filter, bool is_float, bool snap_to_edges)
{
    if (!allocate(taps, arena, axis->count, 2))
        return false;
    const int last = axis->source_size - 1;
    for (int i = 0; i < axis->count; i++) {
        neighbours pair = neighbours_for(filter, axis, axis->begin + i);
        if (snap_to_edges && (pair.first < 0 || pair.first >= last))
            pair = (neighbours){ (int)sn_clamp(pair.first, 0, last), 0 };
        taps->first[i] = pair.first;
        taps->count[i] = is_float && pair.fraction == 0 ? 1 : 2; /* as 0 * infinity is NaN */
        weights_of(taps, i)[0] = opencv_weight(1 - pair.fraction, is_float);
        weights_of(taps, i)[1] = opencv_weight(pair.fraction, is_float);
    }
    return true;
}

/* ---- OpenCV's area when shrinking ---- */

/* With `plain_sum`, pixels are only added, and the caller divides. */
static bool make_area(sn_taps *taps, sn_arena *arena, const sn_filter_axis *axis, bool plain_sum)
{
    const double step = opencv_step(axis);
    const double negligible = 1e-3;
    if (!allocate(taps, arena, axis->count, (int)ceil(step) + 2))
        return false;
    for (int i = 0; i < axis->count; i++) {
        const double low = (axis->begin + i) * step;
        const double high = fmin(low + step, axis->source_size);
        const double width = fmin(step, axis->source_size - low);
        for (int at = (int)low; at < high; at++) {
            const double covered = fmin(at + 1, high) - fmax(at, low);
            if (covered <= negligible)
                continue;
            if (taps->count[i] == 0)
                taps->first[i] = at;
            weights_of(taps, i)[taps->count[i]++].real = plain_sum ? 1 : (float)(covered / width);
        }
    }
    return true;
}

/* ---- Pillow's ---- */

static double sinc(double x)
{
    return x == 0 ? 1 : sin(x * M_PI) / (x * M_PI);
}

/* Keys' kernel, whose slope at a distance of 1 is `a`. */
static double cubic(double distance, double a)
{
    if (distance < 1)
        return ((a + 2) * distance - (a + 3)) * distance * distance + 1;
    return distance < 2 ? (((distance - 5) * distance + 8) * distance - 4) * a : 0;
}

static double pillow_kernel(sn_filter filter, double x)
{
    const double distance = fabs(x);
    switch (filter) {
    case SN_FILTER_BICUBIC:
        return cubic(distance, -0.5);
    case SN_FILTER_LANCZOS:
        return distance < 3 ? sinc(x) * sinc(x / 3) : 0;
    case SN_FILTER_BOX:
        return x > -0.5 && x <= 0.5;
    case SN_FILTER_HAMMING:
        return distance < 1 ? sinc(x) * (0.54F + 0.46F * cos(x * M_PI)) : 0;
    default:
        return distance < 1 ? 1 - distance : 0;
    }
}

static double pillow_radius(sn_filter filter)
{
    switch (filter) {
    case SN_FILTER_BICUBIC:
        return 2;
    case SN_FILTER_LANCZOS:
        return 3;
    case SN_FILTER_BOX:
        return 0.5;
    default:
        return 1;
    }
}

/* ---- Filters of any width ---- */

/* The weights of one resized pixel. */
typedef struct {
    int first, count;
    double *weights; /* all 0 to begin with */
} window;

static void pillow_window(const sn_filter_axis *axis, sn_filter filter, int output, window *out)
{
    const double step = pillow_step(axis);
    const double widening = fmax(step, 1);
    const double narrowing = 1 / widening;
    const double radius = pillow_radius(filter) * widening;
    const double center = (output + 0.5) * step;
    out->first = (int)fmax(center - radius + 0.5, 0);
    out->count = (int)fmin(center + radius + 0.5, axis->source_size) - out->first;
    double total = 0;
    for (int tap = 0; tap < out->count; tap++) {
        out->weights[tap] = pillow_kernel(filter, (out->first + tap - center + 0.5) * narrowing);
        total += out->weights[tap];
    }
    for (int tap = 0; tap < out->count; tap++)
        out->weights[tap] = total != 0 ? out->weights[tap] / total : 0;
}

static void span_window(const sn_filter_axis *axis, int64_t low, int64_t high, window *out)
{
    out->first = (int)sn_clamp(low, 0, axis->source_size - 1);
    out->count = (int)sn_clamp(high, 0, axis->source_size - 1) - out->first + 1;
}

/* PyTorch's without antialiasing. A neighbour past the edge is the edge pixel again. */
static void torch_window(const sn_filter_axis *axis, sn_filter filter, int output, window *out)
{
    const bool is_cubic = filter == SN_FILTER_CUBIC || filter == SN_FILTER_CUBIC_CORNERS;
    const int reach = is_cubic ? 2 : 1;
    double at = (output + 0.5) * pillow_step(axis) - 0.5;
    if (filter == SN_FILTER_LINEAR_CORNERS || filter == SN_FILTER_CUBIC_CORNERS)
        at = output * (axis->source_size - 1.0) / fmax(axis->resized_size - 1, 1);
    const int before = (int)floor(at);
    span_window(axis, before + 1 - reach, before + reach, out);
    for (int index = before + 1 - reach; index <= before + reach; index++) {
        const double distance = fabs(index - at);
        out->weights[sn_clamp(index, 0, axis->source_size - 1) - out->first] +=
            is_cubic ? cubic(distance, -0.75) : 1 - distance;
    }
}

int sn_reflect_index(int64_t index, int size)
{
    const int64_t period = sn_max(2 * ((int64_t)size - 1), 1);
    const int64_t phase = (index < 0 ? -index : index) % period;
    return (int)sn_min(phase, period - phase);
}

static double gaussian_sigma(const sn_filter_axis *axis)
{
    return fmax(pillow_step(axis) - 1, 0) / 2;
}

static int gaussian_radius(const sn_filter_axis *axis)
{
    return (int)(4 * gaussian_sigma(axis) + 0.5);
}

static double gaussian(int offset, double sigma)
{
    return offset == 0 ? 1 : exp(-0.5 * offset * offset / (sigma * sigma));
}

/* The blur and the linear step in one. Both reflect the image at its edges. */
static void gaussian_window(const sn_filter_axis *axis, int output, window *out)
{
    const double at = fabs((output + 0.5) * pillow_step(axis) - 0.5);
    const int before = (int)at, radius = gaussian_radius(axis);
    double total = 0;
    span_window(axis, before - radius - 1, before + radius + 1, out);
    for (int offset = -radius; offset <= radius; offset++) {
        const double weight = gaussian(offset, gaussian_sigma(axis));
        out->weights[sn_reflect_index(before + offset, axis->source_size) - out->first] +=
            weight * (1 - (at - before));
        out->weights[sn_reflect_index(before + offset + 1, axis->source_size) - out->first] +=
            weight * (at - before);
        total += weight;
    }
    for (int tap = 0; tap < out->count; tap++)
        out->weights[tap] /= total;
}

static bool is_pillows(sn_filter filter)
{
    return filter >= SN_FILTER_BILINEAR && filter <= SN_FILTER_HAMMING;
}

/* A multiple of 4, as the kernels take that many at a time. */
static int most_taps(const sn_filter_axis *axis, sn_filter filter)
{
    int64_t most = 4;
    if (is_pillows(filter))
        most = (int64_t)ceil(pillow_radius(filter) * fmax(pillow_step(axis), 1)) * 2 + 1;
    else if (filter == SN_FILTER_GAUSSIAN)
        most = 2 * (int64_t)gaussian_radius(axis) + 3;
    return (int)sn_round_up(sn_min(most, axis->source_size), 4);
}

/* `out` holds the window before, whose weights are cleared. */
static void find_window(const sn_filter_axis *axis, sn_filter filter, int output, window *out)
{
    memset(out->weights, 0, (size_t)out->count * sizeof *out->weights);
    if (is_pillows(filter))
        pillow_window(axis, filter, output, out);
    else if (filter == SN_FILTER_GAUSSIAN)
        gaussian_window(axis, output, out);
    else
        torch_window(axis, filter, output, out);
}

/* As many as leave the axis' largest weight in an int16_t. */
static int torch_weight_bits(const sn_filter_axis *axis, sn_filter filter, window *scratch)
{
    /* Far more than a tensor's side, and so more than enough to meet the largest weight. */
    const int enough = 1 << 16;
    double largest = 0;
    for (int output = 0; output < sn_min(axis->resized_size, enough); output++) {
        find_window(axis, filter, output, scratch);
        for (int tap = 0; tap < scratch->count; tap++)
            largest = fmax(largest, scratch->weights[tap]);
    }
    int bits = 0;
    while (bits < SN_PILLOW_WEIGHT_BITS && lround(ldexp(largest, bits + 1)) <= INT16_MAX)
        bits++;
    return bits;
}

/* SN_ARITHMETIC_DEFAULT is Pillow's here. PyTorch's is the same with coarser weights. */
static bool make_windows(sn_taps *taps, sn_arena *arena, const sn_filter_axis *axis,
                         sn_filter filter, sn_arithmetic arithmetic)
{
    const int most = most_taps(axis, filter);
    window found = { .weights = sn_arena_array(arena, most, sizeof(double)) };
    if (!found.weights || !allocate(taps, arena, axis->count, most))
        return false;
    const int bits = arithmetic == SN_ARITHMETIC_TORCH ? torch_weight_bits(axis, filter, &found)
                                                       : SN_PILLOW_WEIGHT_BITS;
    const int32_t one = 1 << bits, unit = 1 << (SN_PILLOW_WEIGHT_BITS - bits);
    for (int i = 0; i < axis->count; i++) {
        find_window(axis, filter, axis->begin + i, &found);
        taps->first[i] = found.first;
        taps->count[i] = found.count;
        for (int tap = 0; tap < found.count; tap++) {
            if (arithmetic == SN_ARITHMETIC_FLOAT)
                weights_of(taps, i)[tap].real = (float)found.weights[tap];
            else
                weights_of(taps, i)[tap].fixed = (int32_t)lround(found.weights[tap] * one) * unit;
        }
    }
    return true;
}

/* ---- Choosing ---- */

static bool shrinks_by(const sn_filter_axis *axis, int factor)
{
    return axis->source_size == (int64_t)axis->resized_size * factor;
}

static bool plan_area(sn_resize_plan *plan, sn_arena *arena, const sn_filter_axis *across,
                      const sn_filter_axis *down)
{
    const int columns = across->source_size / across->resized_size;
    const int rows = down->source_size / down->resized_size;
    const bool whole_blocks = shrinks_by(across, columns) && shrinks_by(down, rows);
    plan->resampling = SN_RESAMPLE_FLOAT;
    if (whole_blocks)
        plan->gain = 1 / ((float)columns * (float)rows);
    return make_area(&plan->across, arena, across, whole_blocks) &&
           make_area(&plan->down, arena, down, whole_blocks);
}

static bool plan_windows(sn_resize_plan *plan, sn_arena *arena, const sn_filter_axis *across,
                         const sn_filter_axis *down, sn_filter filter, sn_arithmetic arithmetic)
{
    if (arithmetic == SN_ARITHMETIC_DEFAULT && !is_pillows(filter))
        arithmetic = SN_ARITHMETIC_FLOAT;
    plan->resampling = arithmetic == SN_ARITHMETIC_FLOAT ? SN_RESAMPLE_FLOAT : SN_RESAMPLE_PILLOW;
    /* Pillow 13's choice. It matters because levels are rounded and clamped between the passes. */
    const int64_t rows_lost = down->source_size - down->resized_size;
    const int64_t columns_lost = across->source_size - across->resized_size;
    plan->down_first =
        arithmetic == SN_ARITHMETIC_DEFAULT && rows_lost > 0 && rows_lost > 2 * columns_lost;
    return make_windows(&plan->across, arena, across, filter, arithmetic) &&
           make_windows(&plan->down, arena, down, filter, arithmetic);
}

bool sn_resize_plan_make(sn_resize_plan *plan, sn_arena *arena, const sn_filter_axis *across,
                         const sn_filter_axis *down, sn_filter filter, sn_arithmetic arithmetic)
{
    const bool is_float = arithmetic == SN_ARITHMETIC_FLOAT;
    *plan = (sn_resize_plan){ .gain = 1 };
    if (shrinks_by(across, 1) && shrinks_by(down, 1))
        filter = SN_FILTER_NEAREST;
    if (filter == SN_FILTER_AREA && shrinks_by(across, 2) && shrinks_by(down, 2))
        filter = SN_FILTER_LINEAR; /* the same mean, rounded as OpenCV rounds this case */

    if (filter == SN_FILTER_NEAREST || filter == SN_FILTER_NEAREST_CENTER) {
        const bool centered = filter == SN_FILTER_NEAREST_CENTER;
        const bool as_torch = arithmetic != SN_ARITHMETIC_DEFAULT;
        plan->resampling = SN_RESAMPLE_COPY;
        return make_nearest(&plan->across, arena, across, centered, as_torch) &&
               make_nearest(&plan->down, arena, down, centered, as_torch);
    }
    if (filter == SN_FILTER_AREA && across->resized_size <= across->source_size &&
        down->resized_size <= down->source_size)
        return plan_area(plan, arena, across, down);
    if (filter == SN_FILTER_LINEAR_FLOAT) {
        plan->resampling = SN_RESAMPLE_FLOAT_HALF_UP;
        return make_linear(&plan->across, arena, across, filter, true, true) &&
               make_linear(&plan->down, arena, down, filter, true, true);
    }
    if (filter == SN_FILTER_AREA ||
        (filter == SN_FILTER_LINEAR && arithmetic != SN_ARITHMETIC_TORCH)) {
        plan->resampling = is_float ? SN_RESAMPLE_FLOAT : SN_RESAMPLE_OPENCV;
        return make_linear(&plan->across, arena, across, filter, is_float, true) &&
               make_linear(&plan->down, arena, down, filter, is_float, false);
    }
    return plan_windows(plan, arena, across, down, filter, arithmetic);
}
