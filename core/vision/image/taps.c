/* The order and precision of the arithmetic here are OpenCV's and Pillow's, on purpose: a weight
 * that rounds the other way changes pixels. */
#include "core/vision/image/taps.h"

#include <math.h>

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

static double opencv_step(const sn_resize_axis *axis)
{
    return 1 / ((double)axis->resized_size / axis->source_size);
}

static double pillow_step(const sn_resize_axis *axis)
{
    return (double)axis->source_size / axis->resized_size;
}

/* ---- Nearest ---- */

static bool make_nearest(sn_taps *taps, sn_arena *arena, const sn_resize_axis *axis, bool centered)
{
    if (!allocate(taps, arena, axis->count, 1))
        return false;
    /* Pillow adds the steps up, and the error of that decides its ties. */
    double center = pillow_step(axis) / 2;
    for (int i = 0; centered && i < axis->begin; i++)
        center += pillow_step(axis);

    for (int i = 0; i < axis->count; i++) {
        const double at = centered ? center : (axis->begin + i) * opencv_step(axis);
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

static neighbours linear_neighbours(const sn_resize_axis *axis, int output)
{
    const float at = (float)((output + 0.5) * opencv_step(axis) - 0.5);
    return (neighbours){ (int)floorf(at), at - floorf(at) };
}

/* OpenCV's position is a float, which far along a row has few bits left for the fraction. */
static neighbours precise_neighbours(const sn_resize_axis *axis, int output)
{
    const double at = (output + 0.5) * axis->source_size / axis->resized_size - 0.5;
    return (neighbours){ (int)floor(at), (float)(at - floor(at)) };
}

static neighbours enlarged_area_neighbours(const sn_resize_axis *axis, int output)
{
    const int first = (int)(output * opencv_step(axis));
    const double zoom = (double)axis->resized_size / axis->source_size;
    const float beyond = (float)(output + 1 - (first + 1) * zoom);
    return (neighbours){ first, beyond <= 0 ? 0 : beyond - floorf(beyond) };
}

static neighbours neighbours_for(sn_filter filter, const sn_resize_axis *axis, int output)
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
static bool make_linear(sn_taps *taps, sn_arena *arena, const sn_resize_axis *axis,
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
static bool make_area(sn_taps *taps, sn_arena *arena, const sn_resize_axis *axis, bool plain_sum)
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

static double cubic(double distance)
{
    const double a = -0.5;
    if (distance < 1)
        return ((a + 2) * distance - (a + 3)) * distance * distance + 1;
    return distance < 2 ? (((distance - 5) * distance + 8) * distance - 4) * a : 0;
}

static double pillow_kernel(sn_filter filter, double x)
{
    const double distance = fabs(x);
    switch (filter) {
    case SN_FILTER_BICUBIC:
        return cubic(distance);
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

static sn_weight pillow_weight(double weight, bool is_float)
{
    if (is_float)
        return (sn_weight){ .real = (float)weight };
    return (sn_weight){ .fixed = (int32_t)lround(weight * (1 << SN_PILLOW_WEIGHT_BITS)) };
}

static bool make_pillow(sn_taps *taps, sn_arena *arena, const sn_resize_axis *axis,
                        sn_filter filter, bool is_float)
{
    const double step = pillow_step(axis);
    const double widening = fmax(step, 1);
    const double narrowing = 1 / widening;
    const double radius = pillow_radius(filter) * widening;
    const int most = (int)sn_round_up(sn_min((int64_t)ceil(radius) * 2 + 1, axis->source_size), 4);
    double *shape = sn_arena_array(arena, most, sizeof *shape);
    if (!shape || !allocate(taps, arena, axis->count, most))
        return false;

    for (int i = 0; i < axis->count; i++) {
        const double center = (axis->begin + i + 0.5) * step;
        const int first = (int)fmax(center - radius + 0.5, 0);
        const int count = (int)fmin(center + radius + 0.5, axis->source_size) - first;
        double total = 0;
        for (int tap = 0; tap < count; tap++) {
            shape[tap] = pillow_kernel(filter, (first + tap - center + 0.5) * narrowing);
            total += shape[tap];
        }
        taps->first[i] = first;
        taps->count[i] = count;
        for (int tap = 0; tap < count; tap++)
            weights_of(taps, i)[tap] = pillow_weight(total != 0 ? shape[tap] / total : 0, is_float);
    }
    return true;
}

/* ---- Choosing ---- */

static bool shrinks_by(const sn_resize_axis *axis, int factor)
{
    return axis->source_size == (int64_t)axis->resized_size * factor;
}

static bool plan_area(sn_resize_plan *plan, sn_arena *arena, const sn_resize_axis *across,
                      const sn_resize_axis *down)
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

bool sn_resize_plan_make(sn_resize_plan *plan, sn_arena *arena, const sn_resize_axis *across,
                         const sn_resize_axis *down, sn_filter filter, bool is_float)
{
    *plan = (sn_resize_plan){ .gain = 1 };
    if (shrinks_by(across, 1) && shrinks_by(down, 1))
        filter = SN_FILTER_NEAREST;
    if (filter == SN_FILTER_AREA && shrinks_by(across, 2) && shrinks_by(down, 2))
        filter = SN_FILTER_LINEAR; /* the same mean, rounded as OpenCV rounds this case */

    if (filter == SN_FILTER_NEAREST || filter == SN_FILTER_NEAREST_CENTER) {
        plan->resampling = SN_RESAMPLE_COPY;
        return make_nearest(&plan->across, arena, across, filter == SN_FILTER_NEAREST_CENTER) &&
               make_nearest(&plan->down, arena, down, filter == SN_FILTER_NEAREST_CENTER);
    }
    if (filter == SN_FILTER_AREA && across->resized_size <= across->source_size &&
        down->resized_size <= down->source_size)
        return plan_area(plan, arena, across, down);
    if (filter == SN_FILTER_LINEAR_FLOAT) {
        plan->resampling = SN_RESAMPLE_FLOAT_HALF_UP;
        return make_linear(&plan->across, arena, across, filter, true, true) &&
               make_linear(&plan->down, arena, down, filter, true, true);
    }
    if (filter == SN_FILTER_AREA || filter == SN_FILTER_LINEAR) {
        plan->resampling = is_float ? SN_RESAMPLE_FLOAT : SN_RESAMPLE_OPENCV;
        return make_linear(&plan->across, arena, across, filter, is_float, true) &&
               make_linear(&plan->down, arena, down, filter, is_float, false);
    }
    plan->resampling = is_float ? SN_RESAMPLE_FLOAT : SN_RESAMPLE_PILLOW;
    /* Pillow 13's choice. It matters because levels are rounded and clamped between the passes. */
    const int64_t rows_lost = down->source_size - down->resized_size;
    const int64_t columns_lost = across->source_size - across->resized_size;
    plan->down_first = !is_float && rows_lost > 0 && rows_lost > 2 * columns_lost;
    return make_pillow(&plan->across, arena, across, filter, is_float) &&
           make_pillow(&plan->down, arena, down, filter, is_float);
}
