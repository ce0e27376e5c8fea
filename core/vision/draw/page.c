/* A page's lines: each one's outline, and along its top edge its number and what was read. The
 * captions are small, so that they can be compared with the print below them. */
#include "core/vision/draw/page.h"

#include <math.h>
#include <stdio.h>

#include "core/vision/image/warp.h"
#include "core/vision/page/quad.h"

#define CAPTION_SHARE 0.5F /* of a line's height */
#define LEAST_CAPTION_HEIGHT 12
#define MOST_CAPTION_BYTES 600

static const sn_color outline_color = { 0, 120, 255, 255 };
static const sn_color caption_color = { 200, 0, 40, 255 };
static const sn_color ground_color = { 255, 255, 225, 225 };

typedef struct {
    const sn_sheet *sheet;
    sn_text_renderer renderer;
    sn_image *lettering, *turned;
    sn_error *error;
} page_painter;

static sn_status draw_lettering(const page_painter *paint, sn_oriented_box place, sn_color color)
{
    const sn_pixels *canvas = paint->sheet->canvas, letters = sn_image_pixels(paint->lettering);
    sn_point quad[4];
    sn_oriented_box_corners(place, quad);
    const sn_oriented_box around = sn_enclose_along(quad, 4, (sn_point){ 1, 0 });
    const int left = (int)floorf(around.center.x - around.width / 2);
    const int top = (int)floorf(around.center.y - around.height / 2);
    if (sn_image_reshape(paint->turned, (int)around.width + 2, (int)around.height + 2,
                         SN_PIXELS_GRAY, paint->error) != SN_OK)
        return paint->error->status;
    const sn_homography to_canvas =
        sn_homography_then(sn_homography_scale(1.0 / letters.width, 1.0 / letters.height, 0, 0),
                           sn_homography_to_quad(quad));
    const sn_homography to_letters =
        sn_homography_then(sn_homography_scale(1, 1, left, top), sn_homography_invert(to_canvas));
    const sn_pixels turned = sn_image_pixels(paint->turned);
    sn_pixels_warp(&letters, &to_letters, SN_WARP_LINEAR, &turned);
    sn_draw_mask(canvas, &turned, left, top, color);
    return SN_OK;
}

static sn_status draw_caption(const page_painter *paint, const sn_point quad[4], int number,
                              const char *text)
{
    const sn_oriented_box line = sn_quad_measure(quad);
    int length = 0;
    while (length < MOST_CAPTION_BYTES && text[length])
        length++;
    while (length > 0 && (text[length] & 0xC0) == 0x80)
        length--; /* never half a character */
    char caption[MOST_CAPTION_BYTES + 16];
    snprintf(caption, sizeof caption, "%d  %.*s", number, length, text);
    const float height = fminf(fmaxf(CAPTION_SHARE * line.height, LEAST_CAPTION_HEIGHT),
                               4 * LEAST_CAPTION_HEIGHT * paint->sheet->stroke);
    if (paint->renderer.render(paint->renderer.context, caption, (int)height, paint->lettering,
                               paint->error) != SN_OK)
        return paint->error->status;
    const sn_pixels letters = sn_image_pixels(paint->lettering);
    sn_oriented_box place = { .direction = line.direction,
                              .width = (float)letters.width,
                              .height = (float)letters.height };
    /* Whole pixels keep a level caption sharp. */
    const sn_point d = line.direction;
    const float drop = fmaxf(place.height / 2 - quad[0].y, 0); /* into view */
    place.center =
        (sn_point){ quad[0].x + d.x * place.width / 2, quad[0].y + d.y * place.width / 2 + drop };
    place.center.x = roundf(place.center.x - place.width / 2) + place.width / 2;
    place.center.y = roundf(place.center.y - place.height / 2) + place.height / 2;
    const sn_point reach = { d.x * place.width / 2, d.y * place.width / 2 };
    sn_draw_line(paint->sheet->canvas,
                 (sn_point){ place.center.x - reach.x, place.center.y - reach.y },
                 (sn_point){ place.center.x + reach.x, place.center.y + reach.y },
                 place.height * 0.8F, ground_color);
    return draw_lettering(paint, place, caption_color);
}

static void place_quad(const sn_sheet *sheet, const sn_detection *line, sn_point quad[4])
{
    for (int i = 0; i < 4; i++)
        quad[i] =
            (sn_point){ line->polygon[i].x * sheet->zoom_x, line->polygon[i].y * sheet->zoom_y };
}

sn_status sn_sheet_draw_page(const sn_sheet *sheet, const sn_result *page,
                             const sn_text_renderer *renderer, sn_error *error)
{
    page_painter paint = { .sheet = sheet,
                           .renderer = renderer ? *renderer : sn_text_renderer_builtin(),
                           .error = error };
    sn_sheet fine = *sheet;
    fine.stroke = fmaxf(sheet->stroke / 3, 1);
    for (int i = 0; i < page->detection_count; i++)
        sn_sheet_draw_outline(&fine, &page->detections[i], outline_color);
    sn_status status = sn_image_create(NULL, &paint.lettering, error);
    if (status == SN_OK)
        status = sn_image_create(NULL, &paint.turned, error);
    for (int i = 0; i < page->detection_count && status == SN_OK; i++) {
        const sn_detection *line = &page->detections[i];
        if (!line->text || line->corner_count != 4)
            continue;
        sn_point quad[4];
        place_quad(sheet, line, quad);
        status = draw_caption(&paint, quad, i + 1, line->text);
    }
    sn_image_destroy(paint.lettering);
    sn_image_destroy(paint.turned);
    return status;
}
