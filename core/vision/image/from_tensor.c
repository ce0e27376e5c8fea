/* A tensor back to pixels. */
#include "core/base/numbers.h"
#include "core/vision/image/pixels.h"
#include "core/vision/image/tensor_view.h"

enum { BLOCK = 256 }; /* pixels at a time, on the stack */

/* Reads `count` pixels from element `first` on, with 1.0 for white. */
static void read_block(const sn_tensor *tensor, const sn_tensor_view *view, int64_t first,
                       int count, float *pixels)
{
    float values[BLOCK * 4];
    const bool interleaved = view->pixel_step > 1;
    if (interleaved)
        sn_tensor_read_floats(tensor, first, count * view->pixel_step, values);
    for (int c = 0; c < view->channels; c++) {
        if (!interleaved)
            sn_tensor_read_floats(tensor, first + c * view->channel_step, count, values);
        const float *channel = interleaved ? values + c : values;
        const float white = view->gain[c] * 255;
        for (int i = 0; i < count; i++)
            pixels[i * view->channels + view->pixel_channel[c]] =
                (channel[i * view->pixel_step] - view->offset[c]) / white;
    }
}

sn_status sn_tensor_to_pixels(const sn_tensor *tensor, int64_t batch_index,
                              const sn_preprocess *preprocess, const sn_pixels *target,
                              sn_error *error)
{
    const sn_preprocess rules = preprocess ? *preprocess : (sn_preprocess){ 0 };
    sn_tensor_view view;
    if (sn_pixels_check(target, "target", error) != SN_OK ||
        sn_tensor_view_open(tensor, batch_index, &rules, &view, error) != SN_OK)
        return error->status;
    if (target->width != view.width || target->height != view.height)
        return sn_fail(error, SN_BAD_SHAPE, "the tensor %s holds %dx%d pixels, not %dx%d",
                       sn_tensor_text(tensor).text, view.width, view.height, target->width,
                       target->height);

    const sn_pixel_format format = sn_pixel_format_for(view.channels, true);
    for (int y = 0; y < view.height; y++) {
        char *row = sn_pixels_row(target, y);
        for (int x = 0; x < view.width; x += BLOCK) {
            const int count = (int)sn_min(BLOCK, view.width - x);
            float pixels[BLOCK * 4];
            read_block(tensor, &view, view.first + y * view.row_step + x * view.pixel_step, count,
                       pixels);
            sn_convert_pixels(pixels, format, row + sn_pixel_size(target->format) * x,
                              target->format, count);
        }
    }
    return SN_OK;
}
