/* For operators whose every output point is a weighted sum of pixels, the same in each channel. */
#ifndef SN_OPS_SAMPLE_BLENDER_H
#define SN_OPS_SAMPLE_BLENDER_H

#include "core/engine/ops/parallel.h"

/* Copies input 0, which is [images, channels, ...], to [images, pixels, channels], and runs `work`
 * with that tensor as its context and a blender's scratch after its own. The copy is of doubles,
 * unless the input is float32, `takes_floats`, and the host has vector kernels. */
sn_status sn_blend_images(sn_call *call, sn_work work, bool takes_floats);

enum { SN_MOST_BLENDED = 32 };

/* Writes the points of output 0, which is [entries, channels, ...], one after another. */
typedef struct {
    const sn_call *call;
    const sn_tensor *pixels;
    int64_t pixel_bytes;
    const char *image;
    int64_t entry, first_point; /* in the output, of the first of `sums` */
    char *sums;                 /* [points][channels], in the type of `pixels` */
    int64_t point_count;
    /* The terms that the next point has not taken in yet. */
    int term_count;
    const void *terms[SN_MOST_BLENDED];
    double weights[SN_MOST_BLENDED];
} sn_blender;

/* The points that follow are those of `entry` from `first_point` on, and are read from `image`. */
void sn_blender_start(sn_blender *blender, const sn_part *part, void *scratch, int64_t image,
                      int64_t entry, int64_t first_point);
/* The channels of a pixel, and of the next point, for one that is not a sum. */
static inline const void *sn_blender_pixel(const sn_blender *blender, int64_t pixel)
{
    return blender->image + pixel * blender->pixel_bytes;
}

static inline void *sn_blender_point(const sn_blender *blender)
{
    return blender->sums + blender->point_count * blender->pixel_bytes;
}

/* Sums the terms into the next point, which then is the only term. */
void sn_blender_sum(sn_blender *blender);

static inline void sn_blender_add(sn_blender *blender, int64_t pixel, double weight)
{
    if (blender->term_count == SN_MOST_BLENDED)
        sn_blender_sum(blender);
    blender->terms[blender->term_count] = sn_blender_pixel(blender, pixel);
    blender->weights[blender->term_count++] = weight;
}

/* Goes on to the point after one that has been summed or written. */
void sn_blender_next(sn_blender *blender);
/* Writes out the points that it still holds. */
void sn_blender_finish(sn_blender *blender);

#endif
