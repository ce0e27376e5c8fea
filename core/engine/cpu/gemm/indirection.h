/* A channels-last input under a sliding window, and the indirection buffers that kernels read it
 * by: a pointer for each pixel, so that there is neither a copy nor a border case. */
#ifndef SN_CPU_GEMM_INDIRECTION_H
#define SN_CPU_GEMM_INDIRECTION_H

#include "core/engine/cpu/schedule/lowering.h"

enum { SN_Z, SN_Y, SN_X, SN_IMAGE_AXES };

/* A window of fewer axes gets leading ones of size 1. The offset and the strides count bytes. */
typedef struct {
    sn_buffer *buffer;
    sn_type type;
    int64_t offset, batch, channels;
    int64_t batch_stride, strides[SN_IMAGE_AXES];
    sn_window_axis axes[SN_IMAGE_AXES];
    sn_buffer *padding; /* the pixel that stands for everything outside */
} sn_image_input;

sn_image_input sn_image_input_of(const sn_view *view, const sn_window *window, sn_buffer *padding);
/* The node's first input, converted to channels-last if it is not. */
sn_view sn_lower_channels_last(sn_lowering *lowering);

sn_access sn_image_access(const sn_image_input *image);
/* The bands of a step that writes a pixel every `pitch` bytes. They have no `run` if the
 * image has three axes. */
sn_bands sn_image_bands(const sn_image_input *image, int64_t pitch, sn_band_fn *run);

static inline int64_t sn_image_taps(const sn_image_input *image)
{
    return image->axes[SN_Z].kernel * image->axes[SN_Y].kernel * image->axes[SN_X].kernel;
}

static inline bool sn_is_volume(const sn_image_input *image)
{
    const sn_window_axis *z = &image->axes[SN_Z];
    return z->input > 1 || z->output > 1 || z->kernel > 1 || z->pad_before > 0;
}

/* Where that pixel of a two-dimensional image is in its buffer, or would be. */
static inline int64_t sn_pixel_offset(const sn_image_input *image, int64_t entry, int64_t y,
                                      int64_t x)
{
    return image->offset + entry * image->batch_stride + y * image->strides[SN_Y] +
           x * image->strides[SN_X];
}

/* pixels[tap * count + i] is what that tap of output pixel first + i reads. Pixels are numbered
 * through the whole batch. */
void sn_point_at_taps(const sn_image_input *image, int64_t first, int64_t count,
                      const void **pixels, const sn_thread *thread);

/* A rectangle of a padded image. (0, 0) is the corner of the padding. */
typedef struct {
    int64_t entry; /* of the batch or, in a volume, the output's slice, counted through the batch */
    int64_t top, left, height, width;
    int64_t z_tap; /* in a volume, the tap of that slice's window that the rectangle lies in */
} sn_patch;

/* pixels[y * patch->width + x] is that pixel of the patch. */
void sn_point_at_patch(const sn_image_input *image, const sn_patch *patch, const void **pixels,
                       const sn_thread *thread);

#endif
