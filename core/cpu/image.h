/* A channels-last input under a sliding window, as the pointers that the kernels read it by. */
#ifndef SN_CPU_IMAGE_H
#define SN_CPU_IMAGE_H

#include "core/cpu/lowering.h"
#include "core/ops/window/window.h"

enum { SN_Z, SN_Y, SN_X, SN_IMAGE_AXES };

/* A window of fewer axes gets leading ones of size 1. */
typedef struct {
    sn_buffer *buffer;
    int64_t offset, batch, channels;
    int64_t batch_stride, strides[SN_IMAGE_AXES];
    sn_window_axis axes[SN_IMAGE_AXES];
    const float *padding; /* the pixel that stands for everything outside */
} sn_image_input;

/* `view` has its channels contiguous. */
sn_image_input sn_lower_image(sn_lowering *lowering, const sn_view *view, const sn_window *window,
                              float padding);
/* The node's first input, converted to channels-last if it is not. */
sn_view sn_lower_channels_last(sn_lowering *lowering);

static inline int64_t sn_image_taps(const sn_image_input *image)
{
    return image->axes[SN_Z].kernel * image->axes[SN_Y].kernel * image->axes[SN_X].kernel;
}

/* For prefetching: where that pixel of a two-dimensional image would be, even if it is outside. */
static inline uintptr_t sn_pixel_address(const sn_image_input *image, int64_t entry, int64_t y,
                                         int64_t x)
{
    const int64_t at = image->offset + entry * image->batch_stride + y * image->strides[SN_Y] +
                       x * image->strides[SN_X];
    return (uintptr_t)image->buffer->bytes + (uintptr_t)at * sizeof(float);
}

/* table[tap * count + i] is what that tap of output pixel first + i reads. Pixels are numbered
 * through the whole batch. */
void sn_fill_tap_table(const sn_image_input *image, int64_t first, int64_t count,
                       const float **table);

/* A rectangle of a padded two-dimensional image. (0, 0) is the corner of the padding. */
typedef struct {
    int64_t entry; /* of the batch */
    int64_t top, left, height, width;
} sn_patch;

/* table[y * patch->width + x] is that pixel of the patch. */
void sn_fill_pixel_table(const sn_image_input *image, const sn_patch *patch, const float **table);

/* Cuts a two-dimensional output into bands of rows for the window kernels. */
typedef struct {
    int64_t band_rows, band_cols, task_count;
    int64_t table_width, table_size; /* pointers */
} sn_banding;

typedef struct {
    int64_t row, rows, col, cols;
    int64_t first_pixel; /* the number of (row, col), counted through the batch */
    sn_patch patch;
    sn_window_row job; /* for the first row, but for its output */
} sn_band;

typedef struct {
    int64_t widest;            /* in outputs */
    int64_t shortest, tallest; /* in lines of input */
} sn_band_limits;

/* False if the window is three-dimensional, or reaches too far for a table. */
bool sn_can_band(const sn_window *window);
sn_banding sn_plan_bands(const sn_cpu *cpu, const sn_image_input *image);
sn_banding sn_plan_bands_within(const sn_cpu *cpu, const sn_image_input *image,
                                sn_band_limits limits);
/* Fills `table` for the task's band. */
sn_band sn_open_band(const sn_image_input *image, const sn_banding *banding, int64_t task,
                     const float **table);

#endif
