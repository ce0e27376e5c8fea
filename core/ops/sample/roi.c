/* RoiAlign and MaxRoiPool: a small map of fixed size for each region of a feature map. */
#include <math.h>
#include <string.h>

#include "core/ops/doubles.h"
#include "core/ops/expect.h"
#include "core/ops/sample/sample.h"

enum { MODE_AVERAGE, MODE_MAXIMUM };
enum { MAX_SAMPLES = 1 << 16 }; /* along one side of one region */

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

typedef struct {
    sample *samples; /* [bins][per_bin] */
    int64_t per_bin;
} sampled_side;

static sample sample_at(double position, int64_t size)
{
    if (!(position >= -1 && position <= (double)size))
        return (sample){ 0 };
    const double inside = fmin(fmax(position, 0), (double)(size - 1));
    const int64_t low = (int64_t)inside;
    const double fraction = inside - (double)low;
    return (sample){ low, sn_min(low + 1, size - 1), 1 - fraction, fraction };
}

/* The number of samples jumps at whole bin sizes, so that size is rounded as a float. */
static sn_status sample_side(sn_call *call, int axis, double from, double to, sampled_side *side)
{
    const roi_params *op = call->params;
    const int64_t bins = call->out[0]->dims[axis];
    const double shift = shifts_half_a_pixel(call) ? 0.5 : 0;
    const double start = from * op->spatial_scale - shift;
    const double length = (to - from) * op->spatial_scale;
    const double bin = (shift == 0 && length < 1 ? 1 : length) / (double)bins;
    const double per_bin = op->sampling_ratio > 0 ? (double)op->sampling_ratio : ceilf((float)bin);
    if (!(per_bin * (double)bins <= MAX_SAMPLES))
        return sn_fail(call->error, SN_BAD_VALUE, "a region from %g to %g is too large to sample",
                       from, to);
    side->per_bin = (int64_t)fmax(per_bin, 0);
    side->samples = sn_scratch(call, bins * side->per_bin, sizeof(sample));
    if (!side->samples)
        return SN_NO_MEMORY;
    for (int64_t i = 0; i < bins * side->per_bin; i++)
        side->samples[i] =
            sample_at(start + ((double)i + 0.5) * bin / per_bin, call->in[0]->dims[axis]);
    return SN_OK;
}

/* The standard's `max` is of the four weighted pixels, not of the value between them. */
static double pool_bin(int mode, const double *plane, int64_t width, sampled_side rows,
                       sampled_side columns)
{
    double sum = 0, maximum = -INFINITY;
    for (const sample *y = rows.samples; y < rows.samples + rows.per_bin; y++) {
        const double *upper = plane + y->low * width, *lower = plane + y->high * width;
        for (const sample *x = columns.samples; x < columns.samples + columns.per_bin; x++) {
            const double terms[] = {
                y->low_weight * x->low_weight * upper[x->low],
                y->low_weight * x->high_weight * upper[x->high],
                y->high_weight * x->low_weight * lower[x->low],
                y->high_weight * x->high_weight * lower[x->high],
            };
            sum += terms[0] + terms[1] + terms[2] + terms[3];
            for (int i = 0; mode == MODE_MAXIMUM && i < 4; i++)
                maximum = fmax(maximum, terms[i]);
        }
    }
    const int64_t count = rows.per_bin * columns.per_bin;
    if (count == 0)
        return 0;
    return mode == MODE_MAXIMUM ? maximum : sum / (double)count;
}

/* Fills `result` with one region's channels. */
typedef sn_status region_fn(sn_call *call, const double *image, const double *box, double *result);

static sn_status align_region(sn_call *call, const double *image, const double *box, double *result)
{
    const roi_params *op = call->params;
    const sn_tensor *x = call->in[0], *y = call->out[0];
    sampled_side rows = { 0 }, columns = { 0 };
    sn_status status = sample_side(call, 2, box[1], box[3], &rows);
    if (status == SN_OK)
        status = sample_side(call, 3, box[0], box[2], &columns);
    for (int64_t channel = 0; channel < x->dims[1] && status == SN_OK; channel++) {
        const double *plane = image + channel * x->dims[2] * x->dims[3];
        for (int64_t i = 0; i < y->dims[2]; i++)
            for (int64_t j = 0; j < y->dims[3]; j++)
                *result++ = pool_bin(
                    op->mode, plane, x->dims[3],
                    (sampled_side){ rows.samples + i * rows.per_bin, rows.per_bin },
                    (sampled_side){ columns.samples + j * columns.per_bin, columns.per_bin });
    }
    return status;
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

static double maximum_within(const double *plane, int64_t width, pixel_range rows,
                             pixel_range columns)
{
    double maximum = rows.begin < rows.end && columns.begin < columns.end ? -INFINITY : 0;
    for (int64_t y = rows.begin; y < rows.end; y++)
        for (int64_t x = columns.begin; x < columns.end; x++)
            maximum = fmax(maximum, plane[y * width + x]);
    return maximum;
}

static sn_status pool_region(sn_call *call, const double *image, const double *box, double *result)
{
    const sn_tensor *x = call->in[0], *y = call->out[0];
    const int64_t bins = y->dims[2] * y->dims[3], plane_size = x->dims[2] * x->dims[3];
    for (int64_t bin = 0; bin < bins; bin++) {
        const pixel_range rows = bin_range(call, 2, box[1], box[3], bin / y->dims[3]);
        const pixel_range columns = bin_range(call, 3, box[0], box[2], bin % y->dims[3]);
        for (int64_t channel = 0; channel < x->dims[1]; channel++)
            result[channel * bins + bin] =
                maximum_within(image + channel * plane_size, x->dims[3], rows, columns);
    }
    return SN_OK;
}

/* A row of MaxRoiPool's rois starts with the batch index that RoiAlign takes as an input. */
static sn_status regions_run(sn_call *call)
{
    const sn_tensor *x = call->in[0];
    sn_tensor *y = call->out[0];
    const bool aligns = call->node->op == &sn_op_roi_align;
    region_fn *const fill = aligns ? align_region : pool_region;
    const int64_t region_size = sn_count_between(y, 1, 4);
    const double *images = sn_widen_doubles(call, x), *rois = sn_widen_doubles(call, call->in[1]);
    double *result = sn_doubles(call, 1, region_size);
    if (!images || !rois || !result)
        return SN_NO_MEMORY;

    sn_status status = SN_OK;
    for (int64_t roi = 0; roi < y->dims[0] && status == SN_OK; roi++) {
        const int64_t entry =
            aligns ? sn_int_at(call->in[2], roi) : sn_int_at(call->in[1], roi * 5);
        const double *box = aligns ? rois + roi * 4 : rois + roi * 5 + 1;
        const sn_arena_mark mark = sn_arena_save(call->host->scratch);
        status = call->host->check_in(call);
        sn_expect_between(call, "a region's batch index", entry, 0, x->dims[0] - 1, &status);
        if (status == SN_OK)
            status = fill(call, images + entry * sn_count_between(x, 1, 4), box, result);
        sn_tensor_write_doubles(y, roi * region_size, region_size, result);
        sn_arena_rewind(call->host->scratch, mark);
    }
    return status;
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
