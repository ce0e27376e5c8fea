/* Running a model on overlapping parts of a large image, and joining the answers. */
#ifndef SN_VISION_TILES_H
#define SN_VISION_TILES_H

#include "core/vision/task/predictor.h"

sn_status sn_check_tiles(const sn_recipe *recipe, sn_error *error);
sn_status sn_predict_tiled(sn_predictor *predictor, const sn_pixels *image, sn_result *result,
                           sn_error *error);

/* The tiles along one axis. As in SAHI, the last is moved back inside the image. */
typedef struct {
    int length, size; /* of the image and of a tile, both less the border on each side */
    int step, count;
    int border; /* pixels that the model needs to see, but gives nothing for */
} sn_tile_axis;

static inline int sn_tile_start(sn_tile_axis axis, int index)
{
    return (int)sn_min((int64_t)index * axis.step, axis.length - axis.size);
}

/* For heads that give an image. */
sn_status sn_join_tile_images(sn_predictor *predictor, const sn_pixels *image, sn_tile_axis across,
                              sn_tile_axis down, sn_result *result, sn_error *error);

#endif
