/* GridSample reads an image at given points; AffineGrid makes such points from a matrix. */
#include <math.h>

#include "core/engine/ops/doubles.h"
#include "core/engine/ops/expect.h"
#include "core/engine/ops/sample/blender.h"
#include "core/engine/ops/sample/resize.h"
#include "core/engine/ops/sample/sample.h"

enum { MOST_TAPS = 4, TAP_COST = 8 };

/* Further out than any image, and well within int64_t. */
#define FAR_AWAY 0x1p50

static const char *const modes[] = { "linear", "nearest", "cubic", "bilinear", "bicubic", NULL };
static const char *const paddings[] = { "zeros", "border", "reflection", NULL };

static const sn_attr grid_attrs[] = {
    SN_ATTR_CHOICE(sn_grid_sample_params, mode, modes),
    SN_ATTR_CHOICE(sn_grid_sample_params, padding_mode, paddings),
    SN_ATTR_BOOL(sn_grid_sample_params, align_corners, false),
    { 0 },
};

static sn_status grid_sample_infer(sn_call *call)
{
    const sn_tensor *x = call->in[0], *grid = call->in[1];
    sn_status status = sn_check_type(call, "X", x, SN_NUMBERS_OR_BOOLS);
    sn_expect_min_rank(call, 0, "X", 3, &status);
    sn_expect_floats(call, 1, "grid", &status);
    if (status != SN_OK)
        return status;
    if (grid->rank != x->rank || grid->dims[0] != x->dims[0] || sn_dim(grid, -1) != x->rank - 2 ||
        sn_count_between(x, 2, x->rank) == 0)
        return sn_fail(call->error, SN_BAD_SHAPE, "%s cannot be sampled by the grid %s",
                       sn_tensor_text(x).text, sn_tensor_text(grid).text);
    sn_tensor y = *x;
    for (int axis = 2; axis < x->rank; axis++)
        y.dims[axis] = grid->dims[axis - 1];
    return sn_output_like(call, 0, &y);
}

typedef struct {
    int64_t offset;
    double weight;
} tap;

static int64_t reflect(int64_t index, int64_t size, bool about_centres)
{
    const int64_t period = about_centres ? sn_max(2 * size - 2, 1) : 2 * size;
    const int64_t phase = (index % period + period) % period;
    return phase < size ? phase : period - phase - !about_centres;
}

static int taps_per_axis(const sn_grid_sample_params *op)
{
    if (op->mode == SN_GRID_NEAREST)
        return 1;
    return sn_grid_is_linear(op) ? 2 : 4;
}

/* NaN is far before the image. Unlike fmin, fmax and floor, these need no call. */
static double within_reach(double pixel)
{
    if (pixel > FAR_AWAY)
        return FAR_AWAY;
    return pixel > -FAR_AWAY ? pixel : -FAR_AWAY;
}

static int64_t round_down(double x)
{
    const int64_t whole = (int64_t)x;
    return whole - ((double)whole > x);
}

/* The pixels of one axis around `position`, which runs from -1 to 1. Returns their number. */
static int axis_taps(const sn_grid_sample_params *op, double position, int64_t size, tap *taps)
{
    const double at = within_reach(op->align_corners ? (position + 1) / 2 * (double)(size - 1)
                                                     : ((position + 1) * (double)size - 1) / 2);
    const int width = taps_per_axis(op);
    const int64_t first = width == 1 ? (int64_t)nearbyint(at) : round_down(at) + 1 - width / 2;
    int count = 0;
    for (int64_t index = first; index < first + width; index++) {
        const int64_t source = op->padding_mode == SN_GRID_REFLECTION
                                   ? reflect(index, size, op->align_corners)
                                   : sn_clamp(index, 0, size - 1);
        if (source != index && op->padding_mode == SN_GRID_ZEROS)
            continue;
        const double distance = fabs(at - (double)index);
        const double weight = width == 4 ? sn_cubic_weight(distance, -0.75) : 1 - distance;
        taps[count++] = (tap){ source, width == 1 ? 1 : weight };
    }
    return count;
}

/* Every combination of the axes' taps. A point lists its coordinates from the last axis back. */
static int64_t point_taps(const sn_grid_sample_params *op, const sn_tensor *x, const double *point,
                          tap *taps)
{
    int64_t count = 1, pitch = 1;
    taps[0] = (tap){ 0, 1 };
    for (int axis = x->rank - 1; axis >= 2; axis--) {
        tap along[MOST_TAPS];
        const int width = axis_taps(op, *point++, x->dims[axis], along);
        for (int i = width - 1; i >= 0; i--)
            for (int64_t j = 0; j < count; j++)
                taps[i * count + j] = (tap){ taps[j].offset + along[i].offset * pitch,
                                             taps[j].weight * along[i].weight };
        count *= width;
        pitch *= x->dims[axis];
    }
    return count;
}

static int64_t most_taps(const sn_call *call)
{
    int64_t count = 1;
    for (int axis = 2; axis < call->in[0]->rank; axis++)
        count *= taps_per_axis(call->params);
    return count;
}

/* An item is a point, counted through the batch. */
static sn_status sample_part(const sn_part *part)
{
    const sn_call *call = part->call;
    const sn_tensor *x = call->in[0], *y = call->out[0];
    const int64_t axes = x->rank - 2, points = sn_count_between(y, 2, y->rank);
    tap *taps = part->scratch;
    for (int64_t first = part->first; first < part->end;) {
        const int64_t entry = first / points;
        const int64_t count = sn_min(SN_BLOCK, sn_min(part->end, (entry + 1) * points) - first);
        double grid[SN_BLOCK * (SN_MAX_RANK - 2)];
        sn_tensor_read_doubles(call->in[1], first * axes, count * axes, grid);
        sn_blender blender;
        sn_blender_start(&blender, part, taps + most_taps(call), entry, entry, first % points);
        for (int64_t point = 0; point < count; point++) {
            const int64_t tap_count = point_taps(call->params, x, grid + point * axes, taps);
            for (int64_t i = 0; i < tap_count; i++)
                sn_blender_add(&blender, taps[i].offset, taps[i].weight);
            sn_blender_sum(&blender);
            sn_blender_next(&blender);
        }
        sn_blender_finish(&blender);
        first += count;
    }
    return SN_OK;
}

static sn_status grid_sample_run(sn_call *call)
{
    const int64_t channels = call->in[0]->dims[1];
    const sn_work work = {
        .run = sample_part,
        .count = sn_count(call->out[0]) / channels,
        .cost = most_taps(call) * (TAP_COST + channels / TAP_COST),
        .scratch_bytes = most_taps(call) * (int64_t)sizeof(tap),
    };
    return sn_blend_images(call, work, true);
}

const sn_op sn_op_grid_sample = {
    .name = "GridSample",
    .since = 16,
    .inputs = { 2, 2 },
    .outputs = { 1, 1 },
    .attrs = grid_attrs,
    .params_size = sizeof(sn_grid_sample_params),
    .infer = grid_sample_infer,
    .run = grid_sample_run,
};

static sn_status affine_grid_infer(sn_call *call)
{
    const sn_tensor *size = call->in[1];
    const int64_t axes = sn_count(size) - 2;
    sn_status status = SN_OK;
    sn_expect_floats(call, 0, "theta", &status);
    sn_expect_integers(call, 1, "size", &status);
    sn_expect_between(call, "the length of size", axes + 2, 4, 5, &status);
    if (status != SN_OK)
        return status;
    sn_expect_shape(call, 0, "theta", SN_DIMS(sn_int_at(size, 0), axes, axes + 1), &status);
    int64_t dims[SN_MAX_RANK] = { sn_int_at(size, 0) };
    sn_tensor_read_ints(size, 2, axes, dims + 1);
    dims[axes + 1] = axes;
    return status == SN_OK ? sn_output_shape(call, 0, call->in[0]->type, (int)axes + 2, dims)
                           : status;
}

static double pixel_centre(int64_t index, int64_t size, bool align_corners)
{
    if (!align_corners)
        return (double)(2 * index + 1) / (double)size - 1;
    return size > 1 ? (double)(2 * index) / (double)(size - 1) - 1 : -1;
}

static sn_status affine_grid_run(sn_call *call)
{
    const sn_grid_sample_params *op = call->params;
    sn_tensor *grid = call->out[0];
    const int64_t axes = grid->rank - 2, points = sn_count_between(grid, 0, grid->rank - 1);
    const double *theta = sn_widen_doubles(call, call->in[0]);
    if (!theta)
        return SN_NO_MEMORY;
    for (int64_t point = 0; point < points; point++) {
        double plain[4], moved[3];
        int64_t rest = point;
        for (int64_t i = 0; i < axes; i++) {
            const int64_t size = grid->dims[axes - i];
            plain[i] = pixel_centre(rest % size, size, op->align_corners);
            rest /= size;
        }
        plain[axes] = 1;
        const sn_rows matrix = { theta + rest * axes * (axes + 1), axes };
        sn_dot_rows((sn_rows){ plain, 1 }, matrix, axes + 1, moved);
        sn_tensor_write_doubles(grid, point * axes, axes, moved);
    }
    return SN_OK;
}

const sn_op sn_op_affine_grid = {
    .name = "AffineGrid",
    .since = 20,
    .inputs = { 2, 2 },
    .outputs = { 1, 1 },
    .attrs = grid_attrs,
    .params_size = sizeof(sn_grid_sample_params),
    .shape_inputs = SN_INPUT(1),
    .infer = affine_grid_infer,
    .run = affine_grid_run,
};
