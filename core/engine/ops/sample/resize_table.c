/* Where each output of a resized axis lies in the input, and how its neighbours are weighed. */
#include <math.h>

#include "core/base/numbers.h"
#include "core/engine/ops/sample/resize.h"

static double scale_of(const sn_resize_axis *axis)
{
    return axis->numerator / axis->denominator;
}

/* A float scale such as 1/3 is a little off. Dividing in float cancels that, which decides what
 * pixel is nearest; with sizes, one division of exact operands does the same. */
static double unscale(const sn_resize *resize, const sn_resize_axis *axis, double position)
{
    const double quotient = position * axis->denominator / axis->numerator;
    const bool fits_float = fabs(quotient) < 0x1p20;
    return resize->has_scales && resize->mode == SN_RESIZE_NEAREST && fits_float ? (float)quotient
                                                                                 : quotient;
}

static double crop_coordinate(const sn_resize_axis *axis, double x)
{
    const double last_input = (double)axis->input - 1;
    if (axis->output == 1)
        return 0.5 * (axis->roi_start + axis->roi_end) * last_input;
    const double span = (axis->roi_end - axis->roi_start) * last_input;
    return axis->roi_start * last_input + x * span / (double)(axis->output - 1);
}

static double source_coordinate(const sn_resize *resize, const sn_resize_axis *axis, double x)
{
    const double input = (double)axis->input, output = (double)axis->output;
    switch (resize->transform) {
    case SN_RESIZE_HALF_PIXEL:
        return unscale(resize, axis, x + 0.5) - 0.5;
    case SN_RESIZE_HALF_PIXEL_SYMMETRIC:
        return (input - 1) / 2 + unscale(resize, axis, x + 0.5 - output / 2);
    case SN_RESIZE_PYTORCH_HALF_PIXEL:
        return output > 1 ? unscale(resize, axis, x + 0.5) - 0.5 : 0;
    case SN_RESIZE_ALIGN_CORNERS:
        return output > 1 ? x * (input - 1) / (output - 1) : 0;
    case SN_RESIZE_ASYMMETRIC:
        return unscale(resize, axis, x);
    case SN_RESIZE_TF_HALF_PIXEL_FOR_NN:
        return unscale(resize, axis, x + 0.5);
    case SN_RESIZE_TF_CROP_AND_RESIZE:
        return crop_coordinate(axis, x);
    }
    return 0;
}

static double nearest_pixel(const sn_resize *resize, const sn_resize_axis *axis, double coordinate)
{
    switch (resize->rounding) {
    case SN_RESIZE_ROUND_PREFER_FLOOR:
        return ceil(coordinate - 0.5);
    case SN_RESIZE_ROUND_PREFER_CEIL:
        return floor(coordinate + 0.5);
    case SN_RESIZE_FLOOR:
        return floor(coordinate);
    case SN_RESIZE_CEIL:
        return ceil(coordinate);
    case SN_RESIZE_FLOOR_UNLESS_SHRINKING:
        return scale_of(axis) < 1 ? ceil(coordinate) : floor(coordinate);
    }
    return 0;
}

double sn_cubic_weight(double distance, double a)
{
    const double x = fabs(distance);
    if (x <= 1)
        return ((a + 2) * x - (a + 3)) * x * x + 1;
    return x < 2 ? a * (((x - 5) * x + 8) * x - 4) : 0;
}

/* Antialiasing stretches the filter by the factor that the axis shrinks by. */
static double filter_stretch(const sn_resize *resize, const sn_resize_axis *axis)
{
    return resize->antialias ? fmax(axis->denominator / axis->numerator, 1) : 1;
}

static int64_t count_taps(const sn_resize *resize, const sn_resize_axis *axis)
{
    if (resize->mode == SN_RESIZE_NEAREST)
        return 1;
    const double radius = resize->mode == SN_RESIZE_CUBIC ? 2 : 1;
    return 2 * (int64_t)ceil(radius * filter_stretch(resize, axis));
}

static void weigh_neighbours(const sn_resize *resize, const sn_resize_axis *axis, double coordinate,
                             int64_t taps, int64_t *indices, double *weights)
{
    const int64_t first = (int64_t)floor(coordinate) + 1 - taps / 2;
    const double stretch = filter_stretch(resize, axis);
    double total = 0;
    for (int64_t tap = 0; tap < taps; tap++) {
        const double distance = ((double)(first + tap) - coordinate) / stretch;
        indices[tap] = sn_clamp(first + tap, 0, axis->input - 1);
        if (resize->exclude_outside && indices[tap] != first + tap)
            weights[tap] = 0;
        else if (resize->mode == SN_RESIZE_CUBIC)
            weights[tap] = sn_cubic_weight(distance, resize->cubic_a);
        else
            weights[tap] = fmax(1 - fabs(distance), 0);
        total += weights[tap];
    }
    for (int64_t tap = 0; tap < taps && total != 0; tap++)
        weights[tap] /= total;
}

bool sn_resize_table_build(const sn_resize *resize, int axis_index, sn_arena *arena,
                           sn_resize_table *table)
{
    const sn_resize_axis *axis = &resize->axes[axis_index];
    const int64_t taps = count_taps(resize, axis);
    *table = (sn_resize_table){
        .taps = taps,
        .indices = sn_arena_array(arena, axis->output, (size_t)taps * sizeof(int64_t)),
        .weights = sn_arena_array(arena, axis->output, (size_t)taps * sizeof(double)),
        .is_outside = sn_arena_array(arena, axis->output, sizeof(bool)),
        .is_identity = axis->input == axis->output && filter_stretch(resize, axis) == 1,
    };
    if (!table->indices || !table->weights || !table->is_outside)
        return false;

    /* A half-pixel shift is meant for the axes that change, not for batch and channels. */
    const bool is_unscaled = scale_of(axis) == 1 && axis->roi_start == 0 && axis->roi_end == 1;
    for (int64_t x = 0; x < axis->output; x++) {
        double coordinate = is_unscaled ? (double)x : source_coordinate(resize, axis, (double)x);
        if (resize->transform == SN_RESIZE_TF_CROP_AND_RESIZE)
            table->is_outside[x] = !(coordinate >= 0 && coordinate <= (double)axis->input - 1);
        if (table->is_outside[x])
            coordinate = -1;
        if (resize->mode == SN_RESIZE_NEAREST) {
            coordinate = nearest_pixel(resize, axis, coordinate);
            table->indices[x] = sn_clamp((int64_t)coordinate, 0, axis->input - 1);
            table->weights[x] = 1;
        } else {
            weigh_neighbours(resize, axis, coordinate, taps, table->indices + x * taps,
                             table->weights + x * taps);
        }
        table->is_identity = table->is_identity && coordinate == (double)x;
    }
    return true;
}
