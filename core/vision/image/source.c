#include "core/vision/image/source.h"

#include "core/base/memory.h"
#include "core/base/numbers.h"
#include "core/vision/image/pixels.h"
#include "core/vision/image/tensor_view.h"

/* Of 255, once the page's darkest and lightest levels are stretched apart. */
#define INK_THRESHOLD 200
/* Pillow's thumbnails average whole blocks while that leaves this much for the filter to shrink. */
#define REDUCING_GAP 2

float sn_pad_level(const sn_preprocess *rules, int channel)
{
    const float *color = rules->pad_color;
    const bool has_color = color[0] != 0 || color[1] != 0 || color[2] != 0;
    return !has_color ? rules->pad : channel < 3 ? color[channel] : 255;
}

/* ---- Margins ---- */

static int gray_at(const sn_pixels *page, int x, int y, sn_arithmetic arithmetic)
{
    const char *pixel = (const char *)sn_pixels_row(page, y) + sn_pixel_size(page->format) * x;
    uint8_t rgb[3], gray;
    sn_convert_pixels(pixel, page->format, rgb, SN_PIXELS_RGB, 1);
    if (arithmetic == SN_ARITHMETIC_TORCH)
        return (int)((float)rgb[0] * 0.2989F + (float)rgb[1] * 0.587F + (float)rgb[2] * 0.114F);
    sn_convert_pixels(rgb, SN_PIXELS_RGB, &gray, SN_PIXELS_GRAY, 1);
    return gray;
}

sn_pixels sn_trim_margins(const sn_pixels *page, sn_arithmetic arithmetic)
{
    int darkest = 255, lightest = 0;
    for (int y = 0; y < page->height; y++) {
        for (int x = 0; x < page->width; x++) {
            const int gray = gray_at(page, x, y, arithmetic);
            darkest = (int)sn_min(darkest, gray);
            lightest = (int)sn_max(lightest, gray);
        }
    }
    if (darkest == lightest)
        return *page;

    int left = page->width, top = page->height, right = 0, bottom = 0;
    for (int y = 0; y < page->height; y++) {
        for (int x = 0; x < page->width; x++) {
            const int gray = gray_at(page, x, y, arithmetic);
            if ((gray - darkest) * 255 >= INK_THRESHOLD * (lightest - darkest))
                continue;
            left = (int)sn_min(left, x);
            top = (int)sn_min(top, y);
            right = (int)sn_max(right, x + 1);
            bottom = y + 1;
        }
    }
    return sn_pixels_crop(page, left, top, right - left, bottom - top);
}

/* ---- Copies ---- */

static bool allocate(sn_arena *arena, int width, int height, sn_pixel_format format, sn_pixels *out)
{
    *out = (sn_pixels){ .width = width, .height = height, .format = format };
    out->data = sn_arena_array(arena, (int64_t)width * height, sn_pixel_size(format));
    return out->data != NULL;
}

static bool turn_clockwise(sn_arena *arena, sn_pixels *image)
{
    const int exif_clockwise = 6;
    sn_pixels turned;
    if (!allocate(arena, image->height, image->width, image->format, &turned))
        return false;
    sn_pixels_turn(image, exif_clockwise, &turned);
    *image = turned;
    return true;
}

/* Pillow divides by a multiplication, which can come out a level low. */
static void average_block(const sn_pixels *block, uint8_t *mean)
{
    const int channels = sn_pixel_channels(block->format);
    const uint64_t count = (uint64_t)block->width * (uint64_t)block->height;
    const uint64_t reciprocal = (uint64_t)(0x1p24F / (float)count);
    for (int channel = 0; channel < channels; channel++) {
        uint64_t sum = count / 2;
        for (int y = 0; y < block->height; y++)
            for (ptrdiff_t x = 0; x < block->width; x++)
                sum += ((const uint8_t *)sn_pixels_row(block, y))[x * channels + channel];
        mean[channel] = (uint8_t)(sum * reciprocal >> 24);
    }
}

static bool reduce(sn_arena *arena, const sn_rectangle *resized, sn_resize_job *job)
{
    const sn_pixels whole = job->source;
    const int across = (int)sn_max(whole.width / resized->width / REDUCING_GAP, 1);
    const int down = (int)sn_max(whole.height / resized->height / REDUCING_GAP, 1);
    if (across == 1 && down == 1)
        return true;
    if (!allocate(arena, (whole.width + across - 1) / across, (whole.height + down - 1) / down,
                  whole.format, &job->source))
        return false;
    for (int y = 0; y < job->source.height; y++) {
        uint8_t *row = sn_pixels_row(&job->source, y);
        for (int x = 0; x < job->source.width; x++) {
            const sn_pixels block = sn_pixels_crop(&whole, x * across, y * down, across, down);
            average_block(&block, row + sn_pixel_size(whole.format) * x);
        }
    }
    job->extent =
        (sn_point){ (float)whole.width / (float)across, (float)whole.height / (float)down };
    return true;
}

/* Does the first of two resizes, and leaves the second to the job. */
static sn_status resize_first(sn_arena *arena, const sn_preprocess *rules,
                              const sn_geometry *geometry, sn_resize_job *job, sn_error *error)
{
    sn_pixels between;
    if (!allocate(arena, geometry->between_width, geometry->between_height, job->format, &between))
        return sn_fail_no_memory(error);
    job->window = (sn_resize_window){ .width = between.width, .height = between.height };
    if (sn_resize_into(arena->allocator, *job, &between, error) != SN_OK)
        return error->status;
    job->source = between;
    job->border = (sn_resize_border){ 0 };
    if (rules->resize_rule != SN_RESIZE_THUMBNAIL_BICUBIC)
        return SN_OK;
    job->filter = SN_FILTER_BICUBIC;
    const bool reduces =
        job->arithmetic == SN_ARITHMETIC_DEFAULT && !sn_pixel_is_float(job->format);
    return reduces && !reduce(arena, &geometry->resized, job) ? sn_fail_no_memory(error) : SN_OK;
}

static sn_resize_border border_of(const sn_preprocess *rules, const sn_rectangle *part,
                                  const sn_pixels *image)
{
    sn_resize_border border = {
        .left = (int)sn_max(-part->x, 0),
        .top = (int)sn_max(-part->y, 0),
        .right = (int)sn_max(part->x + part->width - image->width, 0),
        .bottom = (int)sn_max(part->y + part->height - image->height, 0),
        .reflects = rules->border == SN_BORDER_REFLECT || rules->pad_with_mirror,
    };
    const float scale = rules->scale != 0 ? rules->scale : 1.0F / 255;
    for (int channel = 0; channel < 4; channel++) {
        const float mean = rules->mean[sn_pixel_channel_of(rules->channels, channel)];
        border.color[channel] =
            (rules->pad_with_mean ? mean / scale : sn_pad_level(rules, channel)) / 255;
    }
    return border;
}

sn_status sn_prepare_source(sn_arena *arena, const sn_pixels *image, const sn_preprocess *rules,
                            const sn_geometry *geometry, sn_resize_job *job, sn_error *error)
{
    const sn_rectangle *part = &geometry->source;
    sn_pixels upright = *image;
    if (geometry->is_turned && !turn_clockwise(arena, &upright))
        return sn_fail_no_memory(error);
    job->source = sn_pixels_crop(&upright, part->x, part->y, part->width, part->height);
    job->border = border_of(rules, part, &upright);
    job->filter = rules->filter;
    job->arithmetic = rules->arithmetic;
    return geometry->between_width > 0 ? resize_first(arena, rules, geometry, job, error) : SN_OK;
}
