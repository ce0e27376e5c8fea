/* A line of text on a coloured tag. */
#ifndef SN_VISION_DRAW_LABEL_H
#define SN_VISION_DRAW_LABEL_H

#include "sennet_image.h"

typedef struct {
    int x, y, width, height;
} sn_tag;

/* Writes `text` into `lettering`, and gives the size of the tag that holds it. */
sn_status sn_tag_measure(const sn_text_renderer *renderer, const char *text, int height,
                         sn_image *lettering, sn_tag *tag, sn_error *error);
/* Puts the tag's top left corner as near to (x, y) as keeps it in view. */
void sn_tag_move(sn_tag *tag, const sn_pixels *canvas, float x, float y);
void sn_tag_draw(const sn_tag *tag, const sn_pixels *canvas, const sn_image *lettering,
                 sn_color color);

#endif
