/* Pixels to a tensor: each row is resized, normalised and stored while it is in cache. */
#include <math.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/base/numbers.h"
#include "core/vision/image/pixels.h"
#include "core/vision/image/source.h"
#include "core/vision/image/tensor_view.h"

typedef struct {
    sn_tensor *tensor;
    sn_tensor_view view;
    sn_resize_job job;
    int left, top; /* of the job's result in the tensor */
    float padding[4];
    bool pads_with_mirror;
    const float *mix;   /* the shares of red, green and blue in a grey; NULL if none is mixed */
    float *plane;       /* [width]: one channel of a row, on its way to the tensor */
    float *interleaved; /* [width][channels] */
    const sn_color_transform *colors; /* or NULL */
    void *converted;                  /* a row of the job's, in sRGB */
} filler;

static const float *mix_of(sn_channels channels)
{
    static const float mean[] = { 1.0F / 3, 1.0F / 3, 1.0F / 3 };
    static const float luma[] = { 0.299F, 0.587F, 0.114F };
    if (channels == SN_CHANNELS_GRAY_MEAN)
        return mean;
    return channels == SN_CHANNELS_GRAY_RGB ? luma : NULL;
}

/* Asks only for the part of the resized image that is not cropped away. */
static void plan_window(filler *fill, const sn_rectangle *resized)
{
    sn_resize_job *job = &fill->job;
    fill->left = (int)sn_max(resized->x, 0);
    fill->top = (int)sn_max(resized->y, 0);
    job->window = (sn_resize_window){ resized->width, resized->height, fill->left - resized->x,
                                      fill->top - resized->y };
    job->width = (int)sn_min(job->window.width - job->window.x, fill->view.width - fill->left);
    job->height = (int)sn_min(job->window.height - job->window.y, fill->view.height - fill->top);
}

static void fill_values(float *values, int count, float value)
{
    for (int i = 0; i < count; i++)
        values[i] = value;
}

/* The pixel that `index` shows if a row of `size` lies between two mirrors. */
static int mirror_index(int index, int size)
{
    const int phase = (index < 0 ? -1 - index : index) % (2 * size);
    return phase < size ? phase : 2 * size - 1 - phase;
}

static void mix_gray(const filler *fill, const void *resized, float gain, float offset,
                     float *values)
{
    const bool is_float = sn_pixel_is_float(fill->job.format);
    for (ptrdiff_t i = 0; i < fill->job.width; i++) {
        float gray = 0;
        for (ptrdiff_t at = 3 * i; at < 3 * i + 3; at++)
            gray += fill->mix[at - 3 * i] * (is_float ? ((const float *)resized)[at] * 255
                                                      : (float)((const uint8_t *)resized)[at]);
        values[i] = gray * gain + offset;
    }
}

static void normalize(const filler *fill, const void *resized, int channel, float *values)
{
    const sn_tensor_view *view = &fill->view;
    const float gain = view->gain[channel];
    const float offset = view->offset[channel];
    if (fill->mix) {
        mix_gray(fill, resized, gain, offset, values);
    } else if (sn_pixel_is_float(fill->job.format)) {
        const float *samples = (const float *)resized + view->pixel_channel[channel];
        for (ptrdiff_t i = 0; i < fill->job.width; i++)
            values[i] = samples[i * view->channels] * (255 * gain) + offset;
    } else {
        const uint8_t *levels = (const uint8_t *)resized + view->pixel_channel[channel];
        fill->job.kernels->normalize(levels, view->channels, fill->job.width, gain, offset, values);
    }
}

/* One channel of one row of the tensor. `resized` is NULL for a row of padding. */
static void make_channel(const filler *fill, const void *resized, int channel, float *values)
{
    const int width = fill->view.width, count = resized ? fill->job.width : 0;
    float *content = values + fill->left;
    fill_values(values, fill->left, fill->padding[channel]);
    fill_values(content + count, width - fill->left - count, fill->padding[channel]);
    if (!resized)
        return;
    normalize(fill, resized, channel, content);
    for (int x = 0; fill->pads_with_mirror && x < width; x++)
        values[x] = content[mirror_index(x - fill->left, count)];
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

static const void *resize_row(const filler *fill, sn_resizer *resizer, int row)
{
    const void *resized = sn_resizer_row(resizer, row);
    if (!fill->colors)
        return resized;
    memcpy(fill->converted, resized, sn_pixel_size(fill->job.format) * fill->job.width);
    fill->colors->convert(fill->colors, fill->converted, fill->job.width);
    return fill->converted;
}

static sn_status write_rows(filler *fill, sn_arena *arena, sn_error *error)
{
    const sn_tensor_view *view = &fill->view;
    sn_resizer *resizer = sn_resizer_open(arena, &fill->job, error);
    if (!resizer)
        return error->status;
    fill->plane = sn_arena_array(arena, view->width, sizeof(float));
    fill->interleaved = sn_arena_array(arena, view->row_step, sizeof(float));
    if (fill->colors)
        fill->converted = sn_arena_array(arena, fill->job.width, sn_pixel_size(fill->job.format));
    if (arena->failed)
        return sn_fail_no_memory(error);

    for (int y = 0; y < view->height; y++) {
        const int row =
            fill->pads_with_mirror ? mirror_index(y - fill->top, fill->job.height) : y - fill->top;
        const bool is_padding = row < 0 || row >= fill->job.height;
        const void *resized = is_padding ? NULL : resize_row(fill, resizer, row);
        if (view->pixel_step == 1)
            write_planar_row(fill, resized, view->first + y * view->row_step);
        else
            write_interleaved_row(fill, resized, view->first + y * view->row_step);
    }
    return SN_OK;
}

static sn_status place(const sn_pixels *source, sn_preprocess rules, const filler *fill,
                       sn_geometry *geometry, sn_error *error)
{
    const sn_placement *placement = &geometry->placement;
    if (rules.width == 0 && rules.height == 0) {
        rules.width = fill->view.width;
        rules.height = fill->view.height;
    }
    if (sn_geometry_compute(&rules, source->width, source->height, geometry, error) != SN_OK)
        return error->status;
    if (placement->width != fill->view.width || placement->height != fill->view.height)
        return sn_fail(error, SN_BAD_SHAPE,
                       "the image becomes %dx%d, but the tensor %s holds %dx%d", placement->width,
                       placement->height, sn_tensor_text(fill->tensor).text, fill->view.width,
                       fill->view.height);
    return SN_OK;
}

bool sn_converts_after_resize(const sn_pixels *source, const sn_preprocess *preprocess)
{
    const bool keeps_format =
        sn_pixel_channels(source->format) == 3 &&
        (sn_channels_count(preprocess->channels) == 3 || mix_of(preprocess->channels)) &&
        (sn_pixel_is_float(source->format) || preprocess->arithmetic != SN_ARITHMETIC_FLOAT);
    /* These look at the colours, or put their own around the image, before the resize. */
    const bool needs_colors_first = preprocess->trim_margins ||
                                    preprocess->border != SN_BORDER_NONE ||
                                    preprocess->fit == SN_FIT_CROP_FIRST;
    sn_placement placed;
    sn_error ignored;
    if (!keeps_format || needs_colors_first ||
        sn_placement_compute(preprocess, source->width, source->height, &placed, &ignored))
        return false;
    return 2 * (int64_t)placed.resized_width * placed.resized_height <
           (int64_t)source->width * source->height;
}

sn_status sn_pixels_to_tensor_on(const sn_row_kernels *kernels, const sn_allocator *allocator,
                                 const sn_pixels *source, const sn_color_transform *colors,
                                 const sn_preprocess *preprocess, sn_tensor *tensor,
                                 int64_t batch_index, sn_placement *placement, sn_error *error)
{
    const sn_preprocess rules = preprocess ? *preprocess : (sn_preprocess){ 0 };
    filler fill = { .tensor = tensor,
                    .pads_with_mirror = rules.pad_with_mirror,
                    .mix = mix_of(rules.channels),
                    .colors = colors };
    if (sn_pixels_check(source, "image", error) != SN_OK ||
        sn_tensor_view_open(tensor, batch_index, &rules, &fill.view, error) != SN_OK)
        return error->status;
    const sn_pixels image =
        rules.trim_margins ? sn_trim_margins(source, rules.arithmetic) : *source;
    sn_geometry geometry = { 0 };
    if (place(&image, rules, &fill, &geometry, error) != SN_OK)
        return error->status;
    if (placement)
        *placement = geometry.placement;

    for (int c = 0; c < fill.view.channels && !rules.pad_with_mean; c++)
        fill.padding[c] = sn_pad_level(&rules, fill.view.pixel_channel[c]) * fill.view.gain[c] +
                          fill.view.offset[c];
    const bool is_float =
        sn_pixel_is_float(image.format) || rules.arithmetic == SN_ARITHMETIC_FLOAT;
    fill.job.format = sn_pixel_format_for(fill.mix ? 3 : fill.view.channels, is_float);
    fill.job.kernels = kernels;

    sn_arena arena = { .allocator = allocator };
    sn_status status = sn_prepare_source(&arena, &image, &rules, &geometry, &fill.job, error);
    if (status == SN_OK) {
        plan_window(&fill, &geometry.resized);
        status = write_rows(&fill, &arena, error);
    }
    sn_arena_clear(&arena);
    return status;
}

sn_status sn_pixels_to_tensor(const sn_allocator *allocator, const sn_pixels *source,
                              const sn_preprocess *preprocess, sn_tensor *tensor,
                              int64_t batch_index, sn_placement *placement, sn_error *error)
{
    return sn_pixels_to_tensor_on(sn_default_row_kernels(), allocator, source, NULL, preprocess,
                                  tensor, batch_index, placement, error);
}
