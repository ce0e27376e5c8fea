/* RoiAlign and MaxRoiPool: a small map of fixed size for each region of a feature map. */
#include <math.h>
#include <string.h>

#include "core/engine/ops/expect.h"
#include "core/engine/ops/sample/blender.h"
#include "core/engine/ops/sample/sample.h"

enum { MODE_AVERAGE, MODE_MAXIMUM };
enum { MAX_SAMPLES = 1 << 14 }; /* along one side of one region */
enum { BIN_COST = 32 };         /* of finding its pixels */

typedef struct {
    int mode;
    const char *coordinate_transformation_mode;
    int64_t output_height, output_width, sampling_ratio;
    float spatial_scale;
    sn_ints pooled_shape;
} roi_params;

static const char *const modes[] = { "avg", "max", NULL };

static const sn_attr roi_attrs[] = {
    SN_ATTR_CHOICE(roi_params, mode, modes),
    SN_ATTR_STRING(roi_params, coordinate_transformation_mode, NULL),
    SN_ATTR_INT(roi_params, output_height, 1),
    SN_ATTR_INT(roi_params, output_width, 1),
    SN_ATTR_INT(roi_params, sampling_ratio, 0),
    SN_ATTR_FLOAT(roi_params, spatial_scale, 1),
    SN_ATTR(roi_params, pooled_shape, INTS),
    { 0 },
};

static sn_status shape_regions(sn_call *call, int64_t roi_width, int64_t height, int64_t width)
{
    const sn_tensor *x = call->in[0];
    sn_status status = sn_check_rank(call, "X", x, 4, 4);
    sn_expect_floats(call, 0, "X", &status);
    sn_expect_operand(call, 1, "rois", SN_DIMS(SN_ANY_SIZE, roi_width), &status);
    if (status != SN_OK)
        return status;
    if (x->dims[2] == 0 || x->dims[3] == 0)
        return sn_fail(call->error, SN_BAD_SHAPE, "X is %s, which has no pixels",
                       sn_tensor_text(x).text);
    const int64_t dims[] = { call->in[1]->dims[0], x->dims[1], height, width };
    return sn_output_shape(call, 0, x->type, 4, dims);
}

/* Before opset 16 there was no attribute, and no shift. */
static bool shifts_half_a_pixel(const sn_call *call)
{
    const char *name = ((const roi_params *)call->params)->coordinate_transformation_mode;
    return name ? strcmp(name, "half_pixel") == 0 : call->opset >= 16;
}

static sn_status roi_align_infer(sn_call *call)
{
    const roi_params *op = call->params;
    const char *transform = op->coordinate_transformation_mode;
    if (transform && !shifts_half_a_pixel(call) && strcmp(transform, "output_half_pixel") != 0)
        return sn_fail(call->error, SN_BAD_MODEL,
                       "attribute coordinate_transformation_mode has the unknown value \"%s\"",
                       transform);
    sn_status status = shape_regions(call, 4, op->output_height, op->output_width);
    sn_expect_integers(call, 2, "batch_indices", &status);
    sn_expect_shape(call, 2, "batch_indices", SN_DIMS(call->in[1]->dims[0]), &status);
    return status;
}

/* The two pixels of one axis around a sample. Both weights are zero outside the image. */
typedef struct {
    int64_t low, high;
    double low_weight, high_weight;
} sample;

static sample sample_at(double position, int64_t size)
{
    if (!(position >= -1 && position <= (double)size))
        return (sample){ 0 };
    const int64_t low = sn_clamp((int64_t)position, 0, size - 1);
    const double fraction = position > 0 && low < size - 1 ? position - (double)low : 0;
    return (sample){ low, sn_min(low + 1, size - 1), 1 - fraction, fraction };
}

/* Where one axis of a region is sampled. */
typedef struct {
    double start, bin; /* in pixels */
    int64_t per_bin, size;
} sampled_side;

/* The number of samples jumps at whole bin sizes, so that size is rounded as a float. */
static sn_status sample_side(const sn_call *call, int axis, double from, double to,
                             sampled_side *side)
{
    const roi_params *op = call->params;
    const int64_t bins = call->out[0]->dims[axis];
    const double shift = shifts_half_a_pixel(call) ? 0.5 : 0;
    const double length = (to - from) * op->spatial_scale;
    const double bin = (shift == 0 && length < 1 ? 1 : length) / (double)bins;
    const double per_bin = op->sampling_ratio > 0 ? (double)op->sampling_ratio : ceilf((float)bin);
    if (!(per_bin * (double)bins <= MAX_SAMPLES))
        return sn_fail(call->error, SN_BAD_VALUE, "a region from %g to %g is too large to sample",
                       from, to);
    *side = (sampled_side){ from * op->spatial_scale - shift, bin, (int64_t)fmax(per_bin, 0),
                            call->in[0]->dims[axis] };
    return SN_OK;
}

/* A bin's samples are numbered in the order of their pixels. */
static sample sample_in_bin(const sampled_side *side, int64_t bin, int64_t number)
{
    const int64_t i = bin * side->per_bin + (side->bin < 0 ? side->per_bin - 1 - number : number);
    return sample_at(side->start + ((double)i + 0.5) * side->bin / (double)side->per_bin,
                     side->size);
}

typedef struct {
    int64_t pixel;
    double weight;
} tap;

/* Returns the new count. No tap but the last two can be for this pixel. */
static int64_t add_tap(tap *taps, int64_t count, int64_t pixel, double weight)
{
    if (weight == 0)
        return count;
    for (int64_t i = sn_max(count - 2, 0); i < count; i++)
        if (taps[i].pixel == pixel) {
            taps[i].weight += weight;
            return count;
        }
    taps[count] = (tap){ pixel, weight };
    return count + 1;
}

/* An average is separable: along one axis, it gives each pixel one weight. Returns their number. */
static int64_t list_taps(const sampled_side *side, int64_t bin, tap *taps)
{
    int64_t count = 0;
    for (int64_t i = 0; i < side->per_bin; i++) {
        const sample at = sample_in_bin(side, bin, i);
        count = add_tap(taps, count, at.low, at.low_weight / (double)side->per_bin);
        count = add_tap(taps, count, at.high, at.high_weight / (double)side->per_bin);
    }
    return count;
}

/* Of a bin along both axes: no more than there are pixels, nor than two for each sample. */
static int64_t most_taps(const sn_call *call)
{
    const int64_t *dims = call->in[0]->dims;
    return sn_min(dims[2], 2 * (int64_t)MAX_SAMPLES) + sn_min(dims[3], 2 * (int64_t)MAX_SAMPLES);
}

static sn_status average_bins(const sn_part *part, const sampled_side *sides, sn_blender *blender)
{
    const int64_t *bins = part->call->out[0]->dims + 2;
    tap *rows = part->scratch;
    sn_status status = SN_OK;
    for (int64_t i = 0; i < bins[0] && status == SN_OK; i++) {
        tap *columns = rows + list_taps(&sides[0], i, rows);
        for (int64_t j = 0; j < bins[1] && status == SN_OK; j++) {
            const tap *end = columns + list_taps(&sides[1], j, columns);
            for (const tap *y = rows; y < columns; y++)
                for (const tap *x = columns; x < end; x++)
                    sn_blender_add(blender, y->pixel * sides[1].size + x->pixel,
                                   y->weight * x->weight);
            sn_blender_sum(blender);
            sn_blender_next(blender);
            status = sn_count_work(part->call, sides[1].per_bin + (end - rows) * (end - rows));
        }
    }
    return status;
}

static void start_maximum(const sn_blender *blender, bool is_empty)
{
    double *maximum = sn_blender_point(blender);
    for (int64_t channel = 0; channel < blender->pixels->dims[2]; channel++)
        maximum[channel] = is_empty ? 0 : -INFINITY;
}

/* NaN is passed over. */
static void raise_maximum(const sn_blender *blender, int64_t pixel, double weight)
{
    const double *values = sn_blender_pixel(blender, pixel);
    double *maximum = sn_blender_point(blender);
    for (int64_t channel = 0; channel < blender->pixels->dims[2]; channel++) {
        const double value = weight * values[channel];
        maximum[channel] = value > maximum[channel] ? value : maximum[channel];
    }
}

/* The standard's `max` is of the four weighted pixels, not of the value between them. */
static void raise_to_sample(const sn_blender *blender, int64_t width, sample y, sample x)
{
    raise_maximum(blender, y.low * width + x.low, y.low_weight * x.low_weight);
    raise_maximum(blender, y.low * width + x.high, y.low_weight * x.high_weight);
    raise_maximum(blender, y.high * width + x.low, y.high_weight * x.low_weight);
    raise_maximum(blender, y.high * width + x.high, y.high_weight * x.high_weight);
}

static sn_status maximize_bins(sn_call *call, const sampled_side *sides, sn_blender *blender)
{
    const int64_t *bins = call->out[0]->dims + 2;
    sn_status status = SN_OK;
    for (int64_t bin = 0; bin < bins[0] * bins[1] && status == SN_OK; bin++) {
        start_maximum(blender, sides[0].per_bin == 0 || sides[1].per_bin == 0);
        for (int64_t i = 0; i < sides[0].per_bin && status == SN_OK; i++) {
            const sample y = sample_in_bin(&sides[0], bin / bins[1], i);
            for (int64_t j = 0; j < sides[1].per_bin; j++)
                raise_to_sample(blender, sides[1].size, y,
                                sample_in_bin(&sides[1], bin % bins[1], j));
            status = sn_count_work(call, 1 + sides[1].per_bin * blender->pixels->dims[2]);
        }
        sn_blender_next(blender);
    }
    return status;
}

static bool averages(const sn_call *call)
{
    return ((const roi_params *)call->params)->mode == MODE_AVERAGE;
}

/* A box is left, top, right, bottom. */
static sn_status align_region(const sn_part *part, const double *box, sn_blender *blender)
{
    sampled_side sides[2] = { 0 };
    sn_status status = sample_side(part->call, 2, box[1], box[3], &sides[0]);
    if (status == SN_OK)
        status = sample_side(part->call, 3, box[0], box[2], &sides[1]);
    if (status != SN_OK)
        return status;
    return averages(part->call) ? average_bins(part, sides, blender)
                                : maximize_bins(part->call, sides, blender);
}

typedef struct {
    int64_t begin, end;
} pixel_range;

static pixel_range bin_range(const sn_call *call, int axis, double from, double to, int64_t bin)
{
    const float scale = ((const roi_params *)call->params)->spatial_scale;
    const float start = roundf((float)from * scale), last = roundf((float)to * scale);
    const float size = fmaxf(last - start + 1, 1) / (float)call->out[0]->dims[axis];
    const double limit = (double)call->in[0]->dims[axis];
    return (pixel_range){ (int64_t)fmin(fmax(start + floorf((float)bin * size), 0), limit),
                          (int64_t)fmin(fmax(start + ceilf((float)(bin + 1) * size), 0), limit) };
}

static sn_status pool_region(sn_call *call, const double *box, sn_blender *blender)
{
    const int64_t *size = call->in[0]->dims + 2, *bins = call->out[0]->dims + 2;
    for (int64_t bin = 0; bin < bins[0] * bins[1]; bin++) {
        const pixel_range rows = bin_range(call, 2, box[1], box[3], bin / bins[1]);
        const pixel_range columns = bin_range(call, 3, box[0], box[2], bin % bins[1]);
        start_maximum(blender, rows.begin >= rows.end || columns.begin >= columns.end);
        for (int64_t y = rows.begin; y < rows.end; y++)
            for (int64_t x = columns.begin; x < columns.end; x++)
                raise_maximum(blender, y * size[1] + x, 1);
        sn_blender_next(blender);
    }
    return sn_count_work(call, sn_count_between(call->in[0], 1, 4));
}

static bool aligns(const sn_call *call)
{
    return call->node->op == &sn_op_roi_align;
}

/* A row of MaxRoiPool's rois starts with the batch index that RoiAlign takes as an input. */
static sn_status fill_region(const sn_part *part, int64_t region)
{
    sn_call *call = part->call;
    const int64_t image =
        aligns(call) ? sn_int_at(call->in[2], region) : sn_int_at(call->in[1], region * 5);
    sn_status status = SN_OK;
    sn_expect_between(call, "a region's batch index", image, 0, call->in[0]->dims[0] - 1, &status);
    if (status != SN_OK)
        return status;
    double box[4];
    sn_tensor_read_doubles(call->in[1], aligns(call) ? region * 4 : region * 5 + 1, 4, box);
    sn_blender blender;
    sn_blender_start(&blender, part, (tap *)part->scratch + most_taps(call), image, region, 0);
    status = aligns(call) ? align_region(part, box, &blender) : pool_region(call, box, &blender);
    sn_blender_finish(&blender);
    return status;
}

static sn_status regions_part(const sn_part *part)
{
    sn_status status = SN_OK;
    for (int64_t region = part->first; region < part->end && status == SN_OK; region++)
        status = fill_region(part, region);
    return status;
}

static sn_status regions_run(sn_call *call)
{
    const sn_tensor *y = call->out[0];
    const sn_work work = {
        .run = regions_part,
        .count = y->dims[0],
        .cost = sn_count_between(y, 1, 4) + BIN_COST * y->dims[2] * y->dims[3],
        .scratch_bytes = most_taps(call) * (int64_t)sizeof(tap),
    };
    return sn_blend_images(call, work, aligns(call) && averages(call));
}

const sn_op sn_op_roi_align = {
    .name = "RoiAlign",
    .since = 10,
    .inputs = { 3, 3 },
    .outputs = { 1, 1 },
    .attrs = roi_attrs,
    .params_size = sizeof(roi_params),
    .infer = roi_align_infer,
    .run = regions_run,
};

static sn_status max_roi_pool_infer(sn_call *call)
{
    const sn_ints shape = ((const roi_params *)call->params)->pooled_shape;
    if (shape.count != 2)
        return sn_fail(call->error, SN_BAD_MODEL, "pooled_shape must hold a height and a width");
    return shape_regions(call, 5, shape.values[0], shape.values[1]);
}

const sn_op sn_op_max_roi_pool = {
    .name = "MaxRoiPool",
    .since = 1,
    .inputs = { 2, 2 },
    .outputs = { 1, 1 },
    .attrs = roi_attrs,
    .params_size = sizeof(roi_params),
    .infer = max_roi_pool_infer,
    .run = regions_run,
};
