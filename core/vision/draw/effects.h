/* Changing an image by what was found in it. */
#ifndef SN_VISION_EFFECTS_H
#define SN_VISION_EFFECTS_H

#include "sennet_task.h"

/* Both take the image that the result came from, in 8 bits and at its full size. Where a later
 * detector has searched a detection, they take what it found there. Of a map of classes they leave
 * out class 0, unless the recipe chooses classes. */

/* Leaves only a few blended colours of each detection. */
sn_status sn_result_blur(const sn_result *result, const sn_recipe *recipe, const sn_pixels *canvas,
                         sn_error *error);
/* Makes `out` the image in RGBA, and transparent but for the matte or the masks. */
sn_status sn_result_cut_out(const sn_result *result, const sn_recipe *recipe,
                            const sn_pixels *image, sn_image *out, sn_error *error);

#endif
