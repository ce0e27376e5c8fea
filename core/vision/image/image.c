/* Pixels that own their memory. */
#include <string.h>

#include "core/base/memory.h"
#include "core/base/numbers.h"
#include "core/sys/mapping.h"
#include "core/vision/image/colors.h"
#include "core/vision/image/pixels.h"

typedef struct {
    void *memory;
    size_t capacity;
} buffer;

struct sn_image {
    const sn_allocator *allocator;
    sn_pixels pixels;
    buffer current;
    buffer spare; /* what turning the image writes to, before the two change places */
    sn_color_transform *colors;
    bool needs_colors, defers_colors;
};

sn_status sn_image_create(const sn_allocator *allocator, sn_image **out, sn_error *error)
{
    *out = sn_alloc_zeroed(allocator, sizeof **out);
    if (!*out)
        return sn_fail_no_memory(error);
    (*out)->allocator = allocator;
    return SN_OK;
}

void sn_image_destroy(sn_image *image)
{
    if (!image)
        return;
    sn_image_set_colors(image, NULL);
    sn_free(image->allocator, image->current.memory, image->current.capacity);
    sn_free(image->allocator, image->spare.memory, image->spare.capacity);
    sn_free(image->allocator, image, sizeof *image);
}

sn_pixels sn_image_pixels(const sn_image *image)
{
    return image->pixels;
}

/* Makes room in `room` for pixels of the size and format in `pixels`, and points them at it. */
static sn_status reserve(const sn_allocator *allocator, buffer *room, sn_pixels *pixels,
                         sn_error *error)
{
    pixels->stride = (ptrdiff_t)sn_pixel_size(pixels->format) * pixels->width;
    const uint64_t size = (uint64_t)pixels->stride * (uint64_t)pixels->height;
    if (size > room->capacity) {
        sn_free(allocator, room->memory, room->capacity);
        room->memory = size <= PTRDIFF_MAX ? sn_alloc(allocator, (size_t)size) : NULL;
        room->capacity = room->memory ? (size_t)size : 0;
        if (!room->memory)
            return sn_fail(error, SN_NO_MEMORY, "out of memory for %dx%d pixels", pixels->width,
                           pixels->height);
        sn_prefer_huge_pages(room->memory, room->capacity);
    }
    pixels->data = room->memory;
    return SN_OK;
}

sn_status sn_image_reshape(sn_image *image, int width, int height, sn_pixel_format format,
                           sn_error *error)
{
    if (width < 0 || height < 0 || width > SN_MAX_IMAGE_SIDE || height > SN_MAX_IMAGE_SIDE)
        return sn_fail(error, SN_BAD_ARGUMENT, "an image cannot be %dx%d", width, height);
    if (sn_pixel_channels(format) == 0)
        return sn_fail(error, SN_BAD_ARGUMENT, "%d is no pixel format", (int)format);

    sn_pixels pixels = { .width = width, .height = height, .format = format };
    const sn_status status = reserve(image->allocator, &image->current, &pixels, error);
    image->pixels = status == SN_OK ? pixels : (sn_pixels){ 0 };
    image->needs_colors = false;
    return status;
}

sn_status sn_image_assign(sn_image *image, const sn_pixels *source, sn_pixel_format format,
                          sn_error *error)
{
    const sn_status status = sn_image_reshape(image, source->width, source->height, format, error);
    return status == SN_OK ? sn_pixels_copy(source, &image->pixels, error) : status;
}

void sn_image_narrow(sn_image *image, sn_pixel_format format)
{
    const sn_pixels wide = image->pixels;
    if (format == wide.format || sn_pixel_size(format) == 0 ||
        sn_pixel_size(format) > sn_pixel_size(wide.format))
        return;
    sn_image_convert_colors(image); /* the transform is for the format that goes */
    image->pixels.format = format;
    image->pixels.stride = (ptrdiff_t)sn_pixel_size(format) * wide.width;
    /* Conversion goes forwards, so what it writes never overtakes what it reads. */
    for (int y = 0; y < wide.height; y++)
        sn_convert_pixels(sn_pixels_row(&wide, y), wide.format, sn_pixels_row(&image->pixels, y),
                          format, wide.width);
}

static void gather(char *target, const char *source, ptrdiff_t step, size_t size, int count)
{
    /* The usual size is spelt out so that its copy needs no call. */
    if (size == 3) {
        for (ptrdiff_t i = 0; i < count; i++)
            memcpy(target + i * 3, source + i * step, 3);
    } else {
        for (ptrdiff_t i = 0; i < count; i++)
            memcpy(target + i * size, source + i * step, size);
    }
}

void sn_pixels_turn(const sn_pixels *stored, int orientation, const sn_pixels *upright)
{
    const bool from_right = orientation == 2 || orientation == 3 || orientation >= 7;
    const bool from_bottom =
        orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
    const ptrdiff_t size = (ptrdiff_t)sn_pixel_size(stored->format);
    const char *origin = sn_pixels_row(stored, from_bottom ? stored->height - 1 : 0);
    origin += from_right ? size * (stored->width - 1) : 0;
    const ptrdiff_t across = from_right ? -size : size;
    const ptrdiff_t stride = stored->stride ? stored->stride : size * stored->width;
    const ptrdiff_t down = from_bottom ? -stride : stride;
    const ptrdiff_t x_step = orientation >= 5 ? down : across;
    const ptrdiff_t y_step = orientation >= 5 ? across : down;

    /* A transposition goes by strips, whose source rows stay in cache. */
    const int strip = orientation >= 5 ? 64 : upright->width;
    for (int x = 0; x < upright->width; x += strip)
        for (int y = 0; y < upright->height; y++)
            gather((char *)sn_pixels_row(upright, y) + x * size, origin + x * x_step + y * y_step,
                   x_step, (size_t)size, (int)sn_min(strip, upright->width - x));
}

sn_status sn_image_orient(sn_image *image, int orientation, sn_error *error)
{
    const sn_pixels stored = image->pixels;
    if (orientation < 2 || orientation > 8 || stored.width == 0 || stored.height == 0)
        return SN_OK;

    sn_pixels upright = stored;
    if (orientation >= 5) {
        upright.width = stored.height;
        upright.height = stored.width;
    }
    if (reserve(image->allocator, &image->spare, &upright, error) != SN_OK)
        return error->status;
    sn_pixels_turn(&stored, orientation, &upright);

    const buffer old = image->current;
    image->current = image->spare;
    image->spare = old;
    image->pixels = upright;
    return SN_OK;
}

/* ---- Colours ---- */

void sn_image_set_colors(sn_image *image, sn_color_transform *transform)
{
    if (image->colors && image->colors != transform)
        image->colors->destroy(image->colors);
    image->colors = transform;
    image->needs_colors = transform != NULL;
}

sn_color_transform *sn_image_last_colors(const sn_image *image)
{
    return image->colors;
}

const sn_color_transform *sn_image_pending_colors(const sn_image *image)
{
    return image->needs_colors ? image->colors : NULL;
}

void sn_image_convert_colors(sn_image *image)
{
    const sn_pixels *pixels = &image->pixels;
    for (int y = 0; image->needs_colors && y < pixels->height; y++)
        image->colors->convert(image->colors, sn_pixels_row(pixels, y), pixels->width);
    image->needs_colors = false;
}

void sn_image_defer_colors(sn_image *image)
{
    image->defers_colors = true;
}

bool sn_image_defers_colors(const sn_image *image)
{
    return image->defers_colors;
}
