/* Running a predictor on images whose colours are still to be converted. */
#ifndef SN_VISION_TASK_COLORS_H
#define SN_VISION_TASK_COLORS_H

#include "core/vision/image/colors.h"
#include "sennet_task.h"

/* Whether the predictor can leave this image's colours until it has resized it. */
bool sn_predictor_converts_colors(const sn_predictor *predictor, const sn_pixels *image);
/* sn_predictor_run, for such images. `colors` has what each still needs, or NULL for it. */
sn_status sn_predictor_run_with_colors(sn_predictor *predictor, const sn_pixels *images,
                                       const sn_color_transform *const *colors, int count,
                                       sn_result **results, sn_error *error);

#endif
