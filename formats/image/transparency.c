/* What lies under an image's transparent parts. */
#include "formats/image/codec.h"

#include <math.h>

/* A difference below this is noise, such as lossy compression leaves in white ink. */
#define LEAST_CONTRAST (16.0F / 255)

static float sample_at(const void *row, bool is_float, ptrdiff_t index)
{
    return is_float ? ((const float *)row)[index] : (float)((const uint8_t *)row)[index] / 255;
}

static sn_color choose_backdrop(const sn_pixels *pixels)
{
    const sn_color white = { 255, 255, 255, 255 }, black = { 0, 0, 0, 255 };
    const bool is_float = pixels->format == SN_PIXELS_RGBA_FLOAT;
    float least_alpha = 1, most_alpha = 0;
    for (int y = 0; y < pixels->height; y++) {
        const void *row = sn_pixels_row(pixels, y);
        for (ptrdiff_t at = 0; at < (ptrdiff_t)pixels->width * 4; at += 4) {
            const float alpha = sample_at(row, is_float, at + 3);
            for (int c = 0; c < 3; c++)
                if ((1 - sample_at(row, is_float, at + c)) * alpha > LEAST_CONTRAST)
                    return white;
            least_alpha = fminf(least_alpha, alpha);
            most_alpha = fmaxf(most_alpha, alpha);
        }
    }
    /* All that shows is white, so only alpha can draw a shape. */
    return most_alpha - least_alpha > LEAST_CONTRAST ? black : white;
}

static void blend_levels(uint8_t *pixel, int count, const uint8_t backdrop[3])
{
    for (int x = 0; x < count; x++, pixel += 4) {
        const int alpha = pixel[3];
        for (int c = 0; alpha < 255 && c < 3; c++)
            pixel[c] = (uint8_t)((pixel[c] * alpha + backdrop[c] * (255 - alpha) + 127) / 255);
        pixel[3] = 255;
    }
}

static void blend_floats(float *pixel, int count, const uint8_t backdrop[3])
{
    for (int x = 0; x < count; x++, pixel += 4) {
        const float alpha = pixel[3];
        for (int c = 0; alpha < 1 && c < 3; c++)
            pixel[c] = pixel[c] * alpha + (float)backdrop[c] / 255 * (1 - alpha);
        pixel[3] = 1;
    }
}

void sn_blend(const sn_pixels *pixels, sn_alpha alpha)
{
    const sn_color color = alpha.mode == SN_ALPHA_BLEND ? alpha.backdrop : choose_backdrop(pixels);
    const uint8_t backdrop[3] = { color.red, color.green, color.blue };
    for (int y = 0; y < pixels->height; y++) {
        if (pixels->format == SN_PIXELS_RGBA_FLOAT)
            blend_floats(sn_pixels_row(pixels, y), pixels->width, backdrop);
        else
            blend_levels(sn_pixels_row(pixels, y), pixels->width, backdrop);
    }
}

void sn_image_flatten(sn_image *image, sn_alpha alpha)
{
    const sn_pixels pixels = sn_image_pixels(image);
    if (sn_pixel_channels(pixels.format) != 4)
        return;
    if (alpha.mode != SN_ALPHA_DROP)
        sn_blend(&pixels, alpha);
    sn_image_narrow(image, pixels.format == SN_PIXELS_RGBA ? SN_PIXELS_RGB : SN_PIXELS_RGB_FLOAT);
}
