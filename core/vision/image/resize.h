/* Resizes a row at a time, so that no whole intermediate image is ever held. */
#ifndef SN_VISION_IMAGE_RESIZE_H
#define SN_VISION_IMAGE_RESIZE_H

#include "core/vision/image/colors.h"
#include "core/vision/image/rows.h"

/* Pixels that are put around the source, a row at a time. */
typedef struct {
    int left, top, right, bottom;
    bool reflects;
    float color[4]; /* red, green, blue and alpha, with 1 for white */
} sn_resize_border;

typedef struct {
    sn_pixels source;
    sn_pixel_format format; /* of the result; the source is converted before it is resized */
    sn_filter filter;
    sn_resize_window window;
    int width, height; /* of the result */
    const sn_row_kernels *kernels;
    sn_arithmetic arithmetic; /* SN_ARITHMETIC_FLOAT needs a float format */
    sn_resize_border border;
    sn_point extent; /* for Pillow's filters, how much of the source is resized; 0 for all */
} sn_resize_job;

/* For resizing that no worker does: the best that the CPU has, within the process's limit. */
const sn_row_kernels *sn_default_row_kernels(void);
void sn_limit_resizing_to(const char *isa);

typedef struct sn_resizer sn_resizer;

/* The resizer lives in `arena`. NULL on failure. */
sn_resizer *sn_resizer_open(sn_arena *arena, const sn_resize_job *job, sn_error *error);
/* Row `y` of the result, valid until the next call. Going down the rows repeats no work. */
const void *sn_resizer_row(sn_resizer *resizer, int y);

/* Writes the job's whole result, whose size and format are the target's. */
sn_status sn_resize_into(const sn_allocator *allocator, sn_resize_job job, const sn_pixels *target,
                         sn_error *error);

/* sn_pixels_to_tensor, with the kernels of a worker's target. `colors` is NULL, or what the source
 * still needs where sn_converts_after_resize allows that. */
sn_status sn_pixels_to_tensor_on(const sn_row_kernels *kernels, const sn_allocator *allocator,
                                 const sn_pixels *source, const sn_color_transform *colors,
                                 const sn_preprocess *preprocess, sn_tensor *tensor,
                                 int64_t batch_index, sn_placement *placement, sn_error *error);

#endif
