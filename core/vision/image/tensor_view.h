/* One batch entry of a tensor, seen as an image. */
#ifndef SN_VISION_IMAGE_TENSOR_VIEW_H
#define SN_VISION_IMAGE_TENSOR_VIEW_H

#include "sennet_image.h"

typedef struct {
    int width, height, channels;
    int64_t first;                              /* element of the top left pixel's first channel */
    int64_t channel_step, row_step, pixel_step; /* in elements */
    /* For each of the tensor's channels: value = level * gain + offset, and the pixel's channel. */
    float gain[4], offset[4];
    int pixel_channel[4];
} sn_tensor_view;

/* The pixel's channel that fills this one of the tensor's, and the reverse. */
int sn_pixel_channel_of(sn_channels channels, int channel);

sn_status sn_tensor_view_open(const sn_tensor *tensor, int64_t batch_index,
                              const sn_preprocess *preprocess, sn_tensor_view *view,
                              sn_error *error);

#endif
