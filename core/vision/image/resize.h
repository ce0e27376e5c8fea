/* Resizes a row at a time, so that no whole intermediate image is ever held. */
#ifndef SN_VISION_IMAGE_RESIZE_H
#define SN_VISION_IMAGE_RESIZE_H

#include "core/vision/image/rows.h"

typedef struct {
    sn_pixels source;
    sn_pixel_format format; /* of the result; the source is converted before it is resized */
    sn_filter filter;
    sn_resize_window window;
    int width, height; /* of the result */
    const sn_row_kernels *kernels;
} sn_resize_job;

typedef struct sn_resizer sn_resizer;

/* The resizer lives in `arena`. NULL on failure. */
sn_resizer *sn_resizer_open(sn_arena *arena, const sn_resize_job *job, sn_error *error);
/* Row `y` of the result, valid until the next call. Going down the rows repeats no work. */
const void *sn_resizer_row(sn_resizer *resizer, int y);

#endif
