#include "core/vision/image/tensor_view.h"

#include <inttypes.h>

#include "core/base/numbers.h"

int sn_channels_count(sn_channels channels)
{
    if (channels == SN_CHANNELS_GRAY || channels == SN_CHANNELS_GRAY_MEAN)
        return 1;
    return channels == SN_CHANNELS_RGBA || channels == SN_CHANNELS_BGRA ? 4 : 3;
}

int sn_pixel_channel_of(sn_channels channels, int channel)
{
    const bool is_reversed = channels == SN_CHANNELS_BGR || channels == SN_CHANNELS_BGRA;
    return is_reversed && channel < 3 ? 2 - channel : channel;
}

/* Reads the height and width, which come last but for the channels of NHWC. */
static bool find_size(const sn_tensor *tensor, sn_image_layout layout, sn_tensor_view *view)
{
    const int rank = sn_tensor_rank(tensor);
    const int64_t *dims = sn_tensor_dims(tensor);
    const int channel_axis = layout == SN_IMAGE_NHWC ? rank - 1 : rank - 3;
    const bool has_channels = rank >= 3 && dims[channel_axis] == view->channels;
    if (!has_channels && (view->channels != 1 || rank < 2 || rank > 3))
        return false;

    const int64_t *size = dims + rank - (has_channels && layout == SN_IMAGE_NHWC ? 3 : 2);
    if (sn_min(size[0], size[1]) < 1 || sn_max(size[0], size[1]) > SN_MAX_IMAGE_SIDE)
        return false;
    view->height = (int)size[0];
    view->width = (int)size[1];
    return true;
}

static void find_values(sn_type type, const sn_preprocess *preprocess, sn_tensor_view *view)
{
    const double usual_scale = sn_type_is_float(type) ? 1.0 / 255 : 1;
    const double scale = preprocess->scale != 0 ? preprocess->scale : usual_scale;
    for (int c = 0; c < view->channels; c++) {
        const double deviation = preprocess->std[c] != 0 ? preprocess->std[c] : 1;
        view->gain[c] = (float)(scale / deviation);
        view->offset[c] = (float)((0.0 - preprocess->mean[c]) / deviation);
        view->pixel_channel[c] = sn_pixel_channel_of(preprocess->channels, c);
    }
}

sn_status sn_tensor_view_open(const sn_tensor *tensor, int64_t batch_index,
                              const sn_preprocess *preprocess, sn_tensor_view *view,
                              sn_error *error)
{
    const sn_type type = sn_tensor_type(tensor);
    if (!sn_type_is_float(type) && !sn_type_is_integer(type) && type != SN_BOOL)
        return sn_fail(error, SN_BAD_TYPE, "a tensor of %s cannot hold an image",
                       sn_type_name(type));

    *view = (sn_tensor_view){ .channels = sn_channels_count(preprocess->channels) };
    const bool interleaved = preprocess->layout == SN_IMAGE_NHWC;
    if (!find_size(tensor, preprocess->layout, view))
        return sn_fail(error, SN_BAD_SHAPE, "%s is not an %s image with %d channel%s",
                       sn_tensor_text(tensor).text, interleaved ? "NHWC" : "NCHW", view->channels,
                       view->channels == 1 ? "" : "s");

    const int64_t plane = (int64_t)view->width * view->height;
    if (batch_index < 0 || batch_index >= sn_tensor_count(tensor) / (plane * view->channels))
        return sn_fail(error, SN_BAD_ARGUMENT, "%s has no batch entry %" PRId64,
                       sn_tensor_text(tensor).text, batch_index);
    view->first = batch_index * plane * view->channels;
    view->channel_step = interleaved ? 1 : plane;
    view->pixel_step = interleaved ? view->channels : 1;
    view->row_step = view->pixel_step * view->width;
    find_values(type, preprocess, view);
    return SN_OK;
}
