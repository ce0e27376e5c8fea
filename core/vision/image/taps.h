/* Which source pixels make each resized pixel along one axis, and with what weights. */
#ifndef SN_VISION_IMAGE_TAPS_H
#define SN_VISION_IMAGE_TAPS_H

#include "core/base/arena.h"
#include "sennet_image.h"

/* Each library rounds in its own way, and matching it means doing the same. */
typedef enum {
    SN_RESAMPLE_COPY,
    SN_RESAMPLE_OPENCV, /* two taps in fixed point, with 15 bits kept between the passes */
    SN_RESAMPLE_PILLOW, /* fixed point, with 8 bits kept between the passes */
    SN_RESAMPLE_FLOAT,  /* halves go to the even level */
    SN_RESAMPLE_FLOAT_HALF_UP,
} sn_resampling;

#define SN_OPENCV_WEIGHT_BITS 11
#define SN_PILLOW_WEIGHT_BITS 22

typedef union {
    int32_t fixed;
    float real; /* when resampling in floats */
} sn_weight;

typedef struct {
    int outputs;
    int most;           /* taps of any one output; a multiple of 4 for Pillow's */
    int *first, *count; /* [outputs]; OpenCV's taps may lie one pixel outside the source */
    sn_weight *weights; /* [outputs][most] */
} sn_taps;

typedef struct {
    int source_size, resized_size;
    int begin, count; /* the resized pixels that are wanted */
    float extent;     /* for Pillow's filters, how much of the source is resized; 0 for all */
} sn_filter_axis;

typedef struct {
    sn_resampling resampling;
    sn_taps across, down;
    bool down_first; /* the usual order is across, then down */
    float gain;      /* with SN_RESAMPLE_FLOAT, what the weighted sum is multiplied by */
} sn_resize_plan;

/* False if memory runs out. */
bool sn_resize_plan_make(sn_resize_plan *plan, sn_arena *arena, const sn_filter_axis *across,
                         const sn_filter_axis *down, sn_filter filter, sn_arithmetic arithmetic);

/* The pixel that `index` shows if a row of `size` is reflected about its end pixels. */
int sn_reflect_index(int64_t index, int size);

#endif
