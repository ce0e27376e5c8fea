/* Pixels to a tensor: each row is resized, normalised and stored while it is in cache. */
#include <math.h>

#include "core/base/memory.h"
#include "core/base/numbers.h"
#include "core/vision/image/pixels.h"
#include "core/vision/image/placement.h"
#include "core/vision/image/resize.h"
#include "core/vision/image/tensor_view.h"

typedef struct {
    sn_tensor *tensor;
    sn_tensor_view view;
    sn_resize_job job;
    int left, top; /* of the job's result in the tensor */
    float padding[4];
    float *plane;       /* [width]: one channel of a row, on its way to the tensor */
    float *interleaved; /* [width][channels] */
} filler;

static void plan_resize(filler *fill, const sn_pixels *source, const sn_preprocess *preprocess,
                        const sn_placement *placement)
{
    sn_resize_job *job = &fill->job;
    *job = (sn_resize_job){
        .source = *source,
        .format = sn_pixel_format_for(fill->view.channels, sn_pixel_is_float(source->format)),
        .filter = preprocess->filter,
        .kernels = sn_row_kernels_best(),
    };
    if (preprocess->fit == SN_FIT_CROP_FIRST) {
        const sn_picture_part part = sn_placement_centered_part(placement);
        job->source = sn_pixels_crop(source, part.x, part.y, part.width, part.height);
        job->window = (sn_resize_window){ .width = placement->width, .height = placement->height };
    } else {
        fill->left = (int)sn_max(placement->left, 0);
        fill->top = (int)sn_max(placement->top, 0);
        job->window =
            (sn_resize_window){ placement->resized_width, placement->resized_height,
                                fill->left - placement->left, fill->top - placement->top };
    }
    job->width = (int)sn_min(job->window.width - job->window.x, placement->width - fill->left);
    job->height = (int)sn_min(job->window.height - job->window.y, placement->height - fill->top);
}

static void fill_values(float *values, int count, float value)
{
    for (int i = 0; i < count; i++)
        values[i] = value;
}

/* One channel of one row of the tensor. `resized` is NULL for a row of padding. */
static void make_channel(const filler *fill, const void *resized, int channel, float *values)
{
    const sn_tensor_view *view = &fill->view;
    const int count = resized ? fill->job.width : 0;
    fill_values(values, fill->left, fill->padding[channel]);
    values += fill->left;
    fill_values(values + count, view->width - fill->left - count, fill->padding[channel]);
    if (!resized)
        return;

    const float gain = view->gain[channel];
    const float offset = view->offset[channel];
    if (sn_pixel_is_float(fill->job.format)) {
        const float *samples = (const float *)resized + view->pixel_channel[channel];
        for (ptrdiff_t i = 0; i < count; i++)
            values[i] = samples[i * view->channels] * (255 * gain) + offset;
    } else {
        const uint8_t *levels = (const uint8_t *)resized + view->pixel_channel[channel];
        fill->job.kernels->normalize(levels, view->channels, count, gain, offset, values);
    }
}

static void round_and_saturate(sn_type type, float *values, int64_t count)
{
    const bool is_signed = type == SN_INT8 || type == SN_INT16 || type == SN_INT32 ||
                           type == SN_INT64 || type == SN_INT4 || type == SN_INT2;
    int bits = (int)sn_type_size(type) * 8;
    if (type == SN_INT4 || type == SN_UINT4)
        bits = 4;
    if (type == SN_INT2 || type == SN_UINT2)
        bits = 2;
    const float beyond = ldexpf(1, bits - is_signed);
    const float lowest = is_signed ? -beyond : 0;
    const float highest = floorf(nextafterf(beyond, 0));
    for (int64_t i = 0; i < count; i++) {
        const float value = values[i] > lowest ? values[i] : lowest;
        values[i] = rintf(value < highest ? value : highest);
    }
}

static void store(sn_tensor *tensor, int64_t first, int64_t count, float *values)
{
    if (sn_type_is_integer(sn_tensor_type(tensor)))
        round_and_saturate(sn_tensor_type(tensor), values, count);
    sn_tensor_write_floats(tensor, first, count, values);
}

static void write_planar_row(const filler *fill, const void *resized, int64_t first)
{
    const sn_tensor_view *view = &fill->view;
    for (int c = 0; c < view->channels; c++, first += view->channel_step) {
        if (sn_tensor_type(fill->tensor) == SN_FLOAT32) {
            make_channel(fill, resized, c, (float *)sn_tensor_mutable_data(fill->tensor) + first);
        } else {
            make_channel(fill, resized, c, fill->plane);
            store(fill->tensor, first, view->width, fill->plane);
        }
    }
}

static void write_interleaved_row(const filler *fill, const void *resized, int64_t first)
{
    const sn_tensor_view *view = &fill->view;
    for (int c = 0; c < view->channels; c++) {
        make_channel(fill, resized, c, fill->plane);
        for (ptrdiff_t x = 0; x < view->width; x++)
            fill->interleaved[x * view->channels + c] = fill->plane[x];
    }
    store(fill->tensor, first, view->row_step, fill->interleaved);
}

static sn_status write_rows(filler *fill, sn_arena *arena, sn_error *error)
{
    const sn_tensor_view *view = &fill->view;
    sn_resizer *resizer = sn_resizer_open(arena, &fill->job, error);
    if (!resizer)
        return error->status;
    fill->plane = sn_arena_array(arena, view->width, sizeof(float));
    fill->interleaved = sn_arena_array(arena, view->row_step, sizeof(float));
    if (arena->failed)
        return sn_fail_no_memory(error);

    for (int y = 0; y < view->height; y++) {
        const bool is_padding = y < fill->top || y >= fill->top + fill->job.height;
        const void *resized = is_padding ? NULL : sn_resizer_row(resizer, y - fill->top);
        if (view->pixel_step == 1)
            write_planar_row(fill, resized, view->first + y * view->row_step);
        else
            write_interleaved_row(fill, resized, view->first + y * view->row_step);
    }
    return SN_OK;
}

static sn_status place(const sn_pixels *source, sn_preprocess rules, const filler *fill,
                       sn_placement *placement, sn_error *error)
{
    if (rules.width == 0 && rules.height == 0) {
        rules.width = fill->view.width;
        rules.height = fill->view.height;
    }
    if (sn_placement_compute(&rules, source->width, source->height, placement, error) != SN_OK)
        return error->status;
    if (placement->width != fill->view.width || placement->height != fill->view.height)
        return sn_fail(error, SN_BAD_SHAPE,
                       "the image becomes %dx%d, but the tensor %s holds %dx%d", placement->width,
                       placement->height, sn_tensor_text(fill->tensor).text, fill->view.width,
                       fill->view.height);
    return SN_OK;
}

sn_status sn_pixels_to_tensor(const sn_allocator *allocator, const sn_pixels *source,
                              const sn_preprocess *preprocess, sn_tensor *tensor,
                              int64_t batch_index, sn_placement *placement, sn_error *error)
{
    const sn_preprocess rules = preprocess ? *preprocess : (sn_preprocess){ 0 };
    filler fill = { .tensor = tensor };
    sn_placement placed = { 0 };
    if (sn_pixels_check(source, "image", error) != SN_OK ||
        sn_tensor_view_open(tensor, batch_index, &rules, &fill.view, error) != SN_OK ||
        place(source, rules, &fill, &placed, error) != SN_OK)
        return error->status;
    if (placement)
        *placement = placed;

    plan_resize(&fill, source, &rules, &placed);
    for (int c = 0; c < fill.view.channels && !rules.pad_with_mean; c++)
        fill.padding[c] = rules.pad * fill.view.gain[c] + fill.view.offset[c];

    sn_arena arena = { .allocator = allocator };
    const sn_status status = write_rows(&fill, &arena, error);
    sn_arena_clear(&arena);
    return status;
}
