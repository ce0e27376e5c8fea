/* Showing results: a marked-up picture, or a crop of each detection. Conventions are in sennet.h.
 */
#ifndef SENNET_DRAW_H
#define SENNET_DRAW_H

#include "sennet_task.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Both take the picture that the result came from, or that picture at another size. */

/* Draws boxes, rotated boxes, masks, keypoints and labels, or the classes or text, in sizes that
 * suit the picture. `canvas` has 8-bit pixels. A NULL `renderer` asks for the built-in font. */
SN_API sn_status sn_result_draw(const sn_result *result, const sn_pixels *canvas,
                                const sn_text_renderer *renderer, sn_error *error);

/* A view of one detection's box, never empty. With `margin` it is 2% and 10 pixels larger, as
 * Ultralytics cuts it. */
SN_API sn_pixels sn_result_crop(const sn_result *result, int detection, const sn_pixels *picture,
                                bool margin);

#ifdef __cplusplus
}
#endif
#endif
