/* Views of pixels, and conversion between their formats. */
#include "core/vision/image/pixels.h"

#include <string.h>

#include "core/base/numbers.h"

int sn_pixel_channels(sn_pixel_format format)
{
    switch (format) {
    case SN_PIXELS_RGB:
    case SN_PIXELS_RGB_FLOAT:
        return 3;
    case SN_PIXELS_RGBA:
    case SN_PIXELS_RGBA_FLOAT:
        return 4;
    case SN_PIXELS_GRAY:
    case SN_PIXELS_GRAY_FLOAT:
        return 1;
    }
    return 0;
}

size_t sn_pixel_size(sn_pixel_format format)
{
    return (size_t)sn_pixel_channels(format) * (sn_pixel_is_float(format) ? sizeof(float) : 1);
}

sn_pixel_format sn_pixel_format_for(int channels, bool is_float)
{
    if (channels == 1)
        return is_float ? SN_PIXELS_GRAY_FLOAT : SN_PIXELS_GRAY;
    if (channels == 4)
        return is_float ? SN_PIXELS_RGBA_FLOAT : SN_PIXELS_RGBA;
    return is_float ? SN_PIXELS_RGB_FLOAT : SN_PIXELS_RGB;
}

static ptrdiff_t row_bytes(const sn_pixels *pixels)
{
    return (ptrdiff_t)sn_pixel_size(pixels->format) * pixels->width;
}

static ptrdiff_t stride_of(const sn_pixels *pixels)
{
    return pixels->stride ? pixels->stride : row_bytes(pixels);
}

void *sn_pixels_row(const sn_pixels *pixels, int y)
{
    return (char *)pixels->data + stride_of(pixels) * y;
}

sn_pixels sn_pixels_crop(const sn_pixels *pixels, int x, int y, int width, int height)
{
    const int left = (int)sn_max(x, 0);
    const int top = (int)sn_max(y, 0);
    const int64_t right = sn_min((int64_t)x + width, pixels->width);
    const int64_t bottom = sn_min((int64_t)y + height, pixels->height);

    sn_pixels part = { .format = pixels->format, .stride = stride_of(pixels) };
    if (right > left && bottom > top) {
        part.data = (char *)sn_pixels_row(pixels, top) + sn_pixel_size(pixels->format) * left;
        part.width = (int)(right - left);
        part.height = (int)(bottom - top);
    }
    return part;
}

sn_pixels sn_pixels_flip(const sn_pixels *pixels)
{
    sn_pixels flipped = *pixels;
    if (pixels->data && pixels->height > 0) {
        flipped.data = sn_pixels_row(pixels, pixels->height - 1);
        flipped.stride = -stride_of(pixels);
    }
    return flipped;
}

sn_status sn_pixels_check(const sn_pixels *pixels, const char *role, sn_error *error)
{
    if (sn_pixel_channels(pixels->format) == 0)
        return sn_fail(error, SN_BAD_ARGUMENT, "the %s has no known pixel format", role);
    if (!pixels->data || pixels->width <= 0 || pixels->height <= 0)
        return sn_fail(error, SN_BAD_ARGUMENT, "the %s has no pixels", role);
    if (pixels->width > SN_MAX_IMAGE_SIDE || pixels->height > SN_MAX_IMAGE_SIDE)
        return sn_fail(error, SN_BAD_ARGUMENT, "the %s is %dx%d, and a side can be %d at most",
                       role, pixels->width, pixels->height, SN_MAX_IMAGE_SIDE);

    const ptrdiff_t stride = stride_of(pixels);
    if (stride < row_bytes(pixels) && stride > -row_bytes(pixels))
        return sn_fail(error, SN_BAD_ARGUMENT, "the %s has a stride of %td bytes, but rows of %td",
                       role, stride, row_bytes(pixels));
    if (sn_pixel_is_float(pixels->format) &&
        ((uintptr_t)pixels->data | (uintptr_t)stride) % sizeof(float) != 0)
        return sn_fail(error, SN_BAD_ARGUMENT, "the %s's rows are not aligned for floats", role);
    return SN_OK;
}

/* BT.601 in Pillow's fixed point. */
static uint8_t luma(const uint8_t *rgb)
{
    return (uint8_t)((rgb[0] * 19595 + rgb[1] * 38470 + rgb[2] * 7471 + 0x8000) >> 16);
}

static void convert_bytes(const uint8_t *source, int from, uint8_t *target, int to, int count)
{
    if (to == 1) {
        for (int i = 0; i < count; i++, source += from)
            target[i] = luma(source);
        return;
    }
    const ptrdiff_t next_channel = from == 1 ? 0 : 1;
    for (int i = 0; i < count; i++, source += from, target += to) {
        target[0] = source[0];
        target[1] = source[next_channel];
        target[2] = source[2 * next_channel];
        if (to == 4)
            target[3] = 255;
    }
}

static float read_sample(const void *samples, bool is_float, ptrdiff_t index)
{
    if (is_float)
        return ((const float *)samples)[index];
    return (float)((const uint8_t *)samples)[index] / 255;
}

static void convert_through_floats(const void *source, sn_pixel_format from, void *target,
                                   sn_pixel_format to, int count)
{
    const int from_channels = sn_pixel_channels(from);
    const int to_channels = sn_pixel_channels(to);
    for (ptrdiff_t i = 0; i < count; i++) {
        float pixel[4] = { 0, 0, 0, 1 };
        for (int c = 0; c < from_channels; c++)
            pixel[c] = read_sample(source, sn_pixel_is_float(from), i * from_channels + c);
        if (from_channels == 1)
            pixel[1] = pixel[2] = pixel[0];
        else if (to_channels == 1)
            pixel[0] = 0.299F * pixel[0] + 0.587F * pixel[1] + 0.114F * pixel[2];

        for (int c = 0; c < to_channels; c++) {
            if (sn_pixel_is_float(to))
                ((float *)target)[i * to_channels + c] = pixel[c];
            else
                ((uint8_t *)target)[i * to_channels + c] = sn_round_level(pixel[c] * 255);
        }
    }
}

static void widen_bytes(const uint8_t *levels, float *samples, ptrdiff_t count)
{
    for (ptrdiff_t i = 0; i < count; i++)
        samples[i] = (float)levels[i] / 255;
}

void sn_convert_pixels(const void *source, sn_pixel_format from, void *target, sn_pixel_format to,
                       int count)
{
    if (from == to)
        memmove(target, source, sn_pixel_size(from) * count);
    else if (to == sn_pixel_format_for(sn_pixel_channels(from), true))
        widen_bytes(source, target, (ptrdiff_t)count * sn_pixel_channels(from));
    else if (sn_pixel_is_float(from) || sn_pixel_is_float(to))
        convert_through_floats(source, from, target, to, count);
    else
        convert_bytes(source, sn_pixel_channels(from), target, sn_pixel_channels(to), count);
}

sn_status sn_pixels_copy(const sn_pixels *source, const sn_pixels *target, sn_error *error)
{
    if (sn_pixels_check(source, "source", error) != SN_OK ||
        sn_pixels_check(target, "target", error) != SN_OK)
        return error->status;
    if (source->width != target->width || source->height != target->height)
        return sn_fail(error, SN_BAD_SHAPE, "cannot copy %dx%d pixels into %dx%d", source->width,
                       source->height, target->width, target->height);

    for (int y = 0; y < source->height; y++)
        sn_convert_pixels(sn_pixels_row(source, y), source->format, sn_pixels_row(target, y),
                          target->format, source->width);
    return SN_OK;
}
