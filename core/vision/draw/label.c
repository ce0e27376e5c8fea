#include "core/vision/draw/label.h"

#include <math.h>

sn_status sn_tag_measure(const sn_text_renderer *renderer, const char *text, int height,
                         sn_image *lettering, sn_tag *tag, sn_error *error)
{
    if (height <= 0 || height > SN_MAX_IMAGE_SIDE)
        return sn_fail(error, SN_BAD_ARGUMENT, "a label cannot be %d pixels high", height);
    const sn_text_renderer chosen = renderer ? *renderer : sn_text_renderer_builtin();
    const sn_status status = chosen.render(chosen.context, text, height, lettering, error);
    *tag = (sn_tag){ .width = sn_image_pixels(lettering).width + height / 2, .height = height };
    return status;
}

void sn_tag_move(sn_tag *tag, const sn_pixels *canvas, float x, float y)
{
    tag->x = (int)fmaxf(fminf(roundf(x), (float)(canvas->width - tag->width)), 0);
    tag->y = (int)fmaxf(fminf(roundf(y), (float)(canvas->height - tag->height)), 0);
}

void sn_tag_draw(const sn_tag *tag, const sn_pixels *canvas, const sn_image *lettering,
                 sn_color color)
{
    const sn_point low = { (float)tag->x, (float)tag->y };
    const sn_point high = { low.x + (float)tag->width, low.y + (float)tag->height };
    sn_draw_filled_box(canvas, low, high, color);

    const bool is_light = color.red * 2 + color.green * 7 + color.blue > 1350;
    const uint8_t level = is_light ? 0 : 255;
    const sn_pixels mask = sn_image_pixels(lettering);
    sn_draw_mask(canvas, &mask, tag->x + (tag->width - mask.width) / 2, tag->y,
                 (sn_color){ level, level, level, 255 });
}

sn_status sn_draw_label(const sn_pixels *canvas, const sn_text_renderer *renderer, const char *text,
                        sn_point anchor, int height, sn_color color, sn_error *error)
{
    sn_image *lettering = NULL;
    sn_tag tag = { 0 };
    sn_status status = sn_image_create(NULL, &lettering, error);
    if (status == SN_OK)
        status = sn_tag_measure(renderer, text, height, lettering, &tag, error);
    if (status == SN_OK) {
        sn_tag_move(&tag, canvas, anchor.x, anchor.y - (float)height);
        sn_tag_draw(&tag, canvas, lettering, color);
    }
    sn_image_destroy(lettering);
    return status;
}
