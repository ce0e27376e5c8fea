/* The parts of a detection other than its label. */
#ifndef SN_VISION_DRAW_FIGURES_H
#define SN_VISION_DRAW_FIGURES_H

#include "sennet_task.h"

typedef struct {
    const sn_pixels *canvas;
    float zoom_x, zoom_y; /* from the result's pixels to the canvas's */
    float stroke;         /* the thickness of a line */
} sn_sheet;

/* `scratch` is overwritten. */
sn_status sn_sheet_draw_mask(const sn_sheet *sheet, const sn_mask *mask, sn_color color,
                             sn_image *scratch, sn_error *error);
void sn_sheet_draw_outline(const sn_sheet *sheet, const sn_detection *detection, sn_color color);
void sn_sheet_draw_keypoints(const sn_sheet *sheet, const sn_detection *detection, sn_color color);
/* The outline's top left corner, or the highest one if it is rotated. */
sn_point sn_sheet_label_corner(const sn_sheet *sheet, const sn_detection *detection);

#endif
