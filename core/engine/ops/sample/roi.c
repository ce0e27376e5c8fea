/* RoiAlign and MaxRoiPool: a small map of fixed size for each region of a feature map. */
#include <math.h>
#include <string.h>

#include "core/engine/ops/doubles.h"
#include "core/engine/ops/expect.h"
#include "core/engine/ops/sample/sample.h"

enum { MODE_AVERAGE, MODE_MAXIMUM };
enum { MAX_SAMPLES = 1 << 14 }; /* along one side of one region */
enum { SAMPLES_AT_ONCE = 1 << 18 };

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

static double add_line(double sum, const double *plane, int64_t width, const sample *y,
                       sampled_side columns)
{
    const double *upper = plane + y->low * width, *lower = plane + y->high * width;
    for (const sample *x = columns.samples; x < columns.samples + columns.per_bin; x++)
        sum += y->low_weight * (x->low_weight * upper[x->low] + x->high_weight * upper[x->high]) +
               y->high_weight * (x->low_weight * lower[x->low] + x->high_weight * lower[x->high]);
    return sum;
}

/* The standard's `max` is of the four weighted pixels, not of the value between them. */
static double maximum_with_line(double maximum, const double *plane, int64_t width, const sample *y,
                                sampled_side columns)
{
    const double *upper = plane + y->low * width, *lower = plane + y->high * width;
    for (const sample *x = columns.samples; x < columns.samples + columns.per_bin; x++) {
        const double above = fmax(x->low_weight * upper[x->low], x->high_weight * upper[x->high]);
        const double below = fmax(x->low_weight * lower[x->low], x->high_weight * lower[x->high]);
        maximum = fmax(maximum, fmax(y->low_weight * above, y->high_weight * below));
    }
    return maximum;
}

static sn_status align_bin(sn_call *call, const double *plane, sampled_side rows,
                           sampled_side columns, double *result)
{
    const bool averages = ((const roi_params *)call->params)->mode == MODE_AVERAGE;
    const int64_t width = call->in[0]->dims[3], count = rows.per_bin * columns.per_bin;
    double value = averages || count == 0 ? 0 : -INFINITY;
    sn_status status = SN_OK;
    for (int64_t i = 0; i < rows.per_bin && status == SN_OK; i++) {
        value = averages ? add_line(value, plane, width, rows.samples + i, columns)
                         : maximum_with_line(value, plane, width, rows.samples + i, columns);
        status = sn_count_work(call, 1 + columns.per_bin);
    }
    *result = averages ? value / (double)sn_max(count, 1) : value;
    return status;
}

typedef struct region {
    const double *box;          /* left, top, right, bottom */
    sampled_side rows, columns; /* RoiAlign only */
    int64_t index;
    const struct region *next; /* in the same image */
} region;

static sn_status align_region(sn_call *call, const region *r, const double *plane, double *result)
{
    const int64_t *bins = call->out[0]->dims + 2;
    sampled_side rows = r->rows;
    sn_status status = SN_OK;
    for (int64_t i = 0; i < bins[0]; i++, rows.samples += rows.per_bin) {
        sampled_side columns = r->columns;
        for (int64_t j = 0; j < bins[1] && status == SN_OK; j++, columns.samples += columns.per_bin)
            status = align_bin(call, plane, rows, columns, result++);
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

static sn_status pool_region(sn_call *call, const region *r, const double *plane, double *result)
{
    const int64_t width = call->in[0]->dims[3], *bins = call->out[0]->dims + 2;
    for (int64_t i = 0; i < bins[0]; i++) {
        const pixel_range rows = bin_range(call, 2, r->box[1], r->box[3], i);
        for (int64_t j = 0; j < bins[1]; j++)
            *result++ =
                maximum_within(plane, width, rows, bin_range(call, 3, r->box[0], r->box[2], j));
    }
    return sn_count_work(call, call->in[0]->dims[2] * width);
}

static bool aligns(const sn_call *call)
{
    return call->node->op == &sn_op_roi_align;
}

typedef struct {
    const double *rois;
    int64_t next_index;
    const region **first_of_image;
    double *plane, *result;
} region_walk;

/* A row of MaxRoiPool's rois starts with the batch index that RoiAlign takes as an input. */
static sn_status list_region(sn_call *call, region_walk *walk, region *r)
{
    const int64_t i = walk->next_index++;
    const int64_t image = aligns(call) ? sn_int_at(call->in[2], i) : sn_int_at(call->in[1], i * 5);
    *r = (region){ .box = aligns(call) ? walk->rois + i * 4 : walk->rois + i * 5 + 1, .index = i };
    sn_status status = SN_OK;
    sn_expect_between(call, "a region's batch index", image, 0, call->in[0]->dims[0] - 1, &status);
    if (status == SN_OK && aligns(call))
        status = sample_side(call, 2, r->box[1], r->box[3], &r->rows);
    if (status == SN_OK && aligns(call))
        status = sample_side(call, 3, r->box[0], r->box[2], &r->columns);
    if (status != SN_OK)
        return status;
    r->next = walk->first_of_image[image];
    walk->first_of_image[image] = r;
    return SN_OK;
}

/* The samples of all the regions could take far more memory than the output does. */
static sn_status list_some_regions(sn_call *call, region_walk *walk)
{
    const int64_t *dims = call->out[0]->dims;
    for (int64_t image = 0; image < call->in[0]->dims[0]; image++)
        walk->first_of_image[image] = NULL;
    for (int64_t samples = 0; samples < SAMPLES_AT_ONCE && walk->next_index < dims[0];) {
        region *r = sn_scratch(call, 1, sizeof *r);
        const sn_status status = r ? list_region(call, walk, r) : SN_NO_MEMORY;
        if (status != SN_OK)
            return status;
        samples += 1 + r->rows.per_bin * dims[2] + r->columns.per_bin * dims[3];
    }
    return SN_OK;
}

/* One plane at a time serves all the regions of its image, and stays in the cache meanwhile. */
static sn_status fill_listed_regions(sn_call *call, const region_walk *walk)
{
    const sn_tensor *x = call->in[0];
    sn_tensor *y = call->out[0];
    const int64_t channels = x->dims[1], plane_size = x->dims[2] * x->dims[3];
    const int64_t bins = y->dims[2] * y->dims[3];
    sn_status status = SN_OK;
    for (int64_t at = 0; at < x->dims[0] * channels && status == SN_OK; at++) {
        sn_tensor_read_doubles(x, at * plane_size, plane_size, walk->plane);
        status = sn_count_work(call, plane_size);
        for (const region *r = walk->first_of_image[at / channels]; r && status == SN_OK;
             r = r->next) {
            status =
                (aligns(call) ? align_region : pool_region)(call, r, walk->plane, walk->result);
            sn_tensor_write_doubles(y, (r->index * channels + at % channels) * bins, bins,
                                    walk->result);
        }
    }
    return status;
}

static sn_status regions_run(sn_call *call)
{
    const int64_t *x = call->in[0]->dims, *y = call->out[0]->dims;
    region_walk walk = { .rois = sn_widen_doubles(call, call->in[1]) };
    walk.first_of_image = sn_scratch(call, x[0], sizeof(region *));
    walk.plane = sn_doubles(call, 1, x[2] * x[3]);
    walk.result = sn_doubles(call, 1, y[2] * y[3]);
    if (!walk.rois || !walk.first_of_image || !walk.plane || !walk.result)
        return SN_NO_MEMORY;

    sn_status status = SN_OK;
    while (status == SN_OK && walk.next_index < y[0]) {
        const sn_arena_mark mark = sn_arena_save(call->host->scratch);
        status = list_some_regions(call, &walk);
        if (status == SN_OK)
            status = fill_listed_regions(call, &walk);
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
