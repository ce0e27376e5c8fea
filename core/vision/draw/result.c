/* Drawing a whole result, and cutting its detections out. */
#include <math.h>
#include <stdio.h>

#include "core/base/numbers.h"
#include "core/vision/draw/figures.h"
#include "core/vision/draw/label.h"
#include "core/vision/draw/page.h"
#include "core/vision/image/pixels.h"
#include "core/vision/page/page.h"
#include "sennet_task.h"

enum { MAX_NAME_BYTES = 200, LEAST_TEXT_HEIGHT = 16, MAX_TAGS = 512 };

typedef struct {
    sn_sheet sheet;
    const sn_text_renderer *renderer;
    int text_height;
    sn_image *scratch;
    sn_tag tags[MAX_TAGS]; /* those drawn so far */
    int tag_count;
    sn_error *error;
} painter;

static sn_status measure_caption(painter *paint, sn_class entry, int track, sn_tag *tag)
{
    char text[MAX_NAME_BYTES + 96], number[16] = "";
    if (track > 0)
        snprintf(number, sizeof number, "#%d ", track);
    if (entry.label) {
        int length = 0;
        while (length < MAX_NAME_BYTES && entry.label[length])
            length++;
        while (length > 0 && (entry.label[length] & 0xC0) == 0x80)
            length--; /* never half a character */
        snprintf(text, sizeof text, "%s%.*s %.2f", number, length, entry.label, entry.score);
    } else {
        snprintf(text, sizeof text, "%s%d %.2f", number, entry.index, entry.score);
    }
    return sn_tag_measure(paint->renderer, text, paint->text_height, paint->scratch, tag,
                          paint->error);
}

static void draw_tag(painter *paint, const sn_tag *tag, sn_color color)
{
    sn_tag_draw(tag, paint->sheet.canvas, paint->scratch, color);
    paint->tags[paint->tag_count++] = *tag;
}

/* Adds a line to the list in the top left corner, if there is room. */
static sn_status draw_list_entry(painter *paint, sn_class entry, sn_color color)
{
    const int margin = paint->text_height / 4;
    const int64_t top = margin + (int64_t)paint->tag_count * (paint->text_height + margin / 2);
    const bool fits = top + paint->text_height <= paint->sheet.canvas->height;
    if (paint->tag_count == MAX_TAGS || (!fits && paint->tag_count > 0))
        return SN_OK;
    sn_tag tag;
    if (measure_caption(paint, entry, 0, &tag) != SN_OK)
        return paint->error->status;
    sn_tag_move(&tag, paint->sheet.canvas, (float)margin, (float)top);
    draw_tag(paint, &tag, color);
    return SN_OK;
}

static int64_t area_hidden_by(const painter *paint, const sn_tag *tag)
{
    int64_t area = 0;
    for (int i = 0; i < paint->tag_count; i++) {
        const sn_tag *other = &paint->tags[i];
        const int64_t right = sn_min(tag->x + tag->width, other->x + other->width);
        const int64_t bottom = sn_min(tag->y + tag->height, other->y + other->height);
        area += sn_max(right - sn_max(tag->x, other->x), 0) *
                sn_max(bottom - sn_max(tag->y, other->y), 0);
    }
    return area;
}

/* A second model's verdict says more than the detector's. */
static sn_class class_to_show(const sn_detection *detection)
{
    if (detection->class_count > 0)
        return detection->classes[0];
    if (detection->text && detection->text[0])
        return (sn_class){ detection->index, detection->text, detection->text_score };
    return (sn_class){ detection->index, detection->label, detection->score };
}

static sn_color color_of(const sn_detection *detection)
{
    return sn_color_for_index(detection->track > 0 ? detection->track
                                                   : class_to_show(detection).index);
}

/* The label takes the first free place around its box. In a crowd it is left out, since it could
 * only hide the label of a better detection. */
static sn_status draw_detection_label(painter *paint, const sn_detection *detection)
{
    sn_tag tag;
    if (measure_caption(paint, class_to_show(detection), detection->track, &tag) != SN_OK)
        return paint->error->status;

    const sn_sheet *sheet = &paint->sheet;
    const sn_point corner = sn_sheet_label_corner(sheet, detection);
    const float bottom = detection->box[3] * sheet->zoom_y;
    const float height = (float)tag.height;
    const float tops[] = { corner.y - height, corner.y, bottom, bottom - height };
    for (int i = 0; i < SN_COUNT_OF(tops); i++) {
        sn_tag_move(&tag, sheet->canvas, corner.x - sheet->stroke / 2, tops[i]);
        if (area_hidden_by(paint, &tag) <= (int64_t)tag.height * tag.height / 4) {
            draw_tag(paint, &tag, color_of(detection));
            break;
        }
    }
    return SN_OK;
}

/* The boxes of a semantic map's classes would say nothing. */
static sn_status draw_detections(painter *paint, const sn_detection *all, int count,
                                 bool is_semantic)
{
    sn_status status = SN_OK;
    /* The best come last, and so lie on top. */
    for (int i = count - 1; i >= 0 && status == SN_OK; i--)
        if (all[i].mask)
            status = sn_sheet_draw_mask(&paint->sheet, all[i].mask, color_of(&all[i]),
                                        paint->scratch, paint->error);
    for (int i = count - 1; i >= 0 && !is_semantic; i--) {
        sn_sheet_draw_outline(&paint->sheet, &all[i], color_of(&all[i]));
        sn_sheet_draw_keypoints(&paint->sheet, &all[i], color_of(&all[i]));
    }
    for (int i = 0; i < count && status == SN_OK; i++)
        status = draw_detections(paint, all[i].detections, all[i].detection_count, false);
    for (int i = 0; i < count && paint->tag_count < MAX_TAGS; i++) {
        if (status != SN_OK)
            break;
        status = is_semantic ? draw_list_entry(paint, class_to_show(&all[i]), color_of(&all[i]))
                             : draw_detection_label(paint, &all[i]);
    }
    return status;
}

static sn_status draw_all(painter *paint, const sn_result *result)
{
    const sn_color best = sn_color_for_index(0);
    const sn_color others = { 20, 20, 20, 190 };
    if (sn_result_is_page(result))
        return sn_sheet_draw_page(&paint->sheet, result, paint->renderer, paint->error);
    sn_status status = SN_OK;
    if (result->text)
        status = draw_list_entry(paint, (sn_class){ 0, result->text, result->text_score }, best);
    for (int i = 0; i < result->class_count && status == SN_OK; i++)
        status = draw_list_entry(paint, result->classes[i], i == 0 ? best : others);
    return status == SN_OK ? draw_detections(paint, result->detections, result->detection_count,
                                             result->picture != NULL)
                           : status;
}

static float zoom(int shown_size, int result_size)
{
    return result_size > 0 ? (float)shown_size / (float)result_size : 1;
}

sn_status sn_result_draw(const sn_result *result, const sn_pixels *canvas,
                         const sn_text_renderer *renderer, sn_error *error)
{
    if (sn_pixels_check(canvas, "canvas", error) != SN_OK)
        return error->status;
    if (sn_pixel_is_float(canvas->format))
        return sn_fail(error, SN_BAD_ARGUMENT, "drawing needs 8-bit pixels");

    /* Images are mostly seen scaled to a screen, so the marks grow with them. */
    const float side = sqrtf((float)canvas->width * (float)canvas->height);
    painter paint = {
        .sheet = { canvas, zoom(canvas->width, result->width), zoom(canvas->height, result->height),
                   fmaxf(roundf(side / 300), 2) },
        .renderer = renderer,
        .text_height = (int)sn_max(lroundf(side / 32), LEAST_TEXT_HEIGHT),
        .error = error,
    };
    sn_status status = sn_image_create(NULL, &paint.scratch, error);
    if (status == SN_OK)
        status = draw_all(&paint, result);
    sn_image_destroy(paint.scratch);
    return status;
}

sn_pixels sn_result_crop(const sn_result *result, int detection, const sn_pixels *image,
                         bool margin)
{
    const float *box = result->detections[detection].box;
    const int sizes[2] = { image->width, image->height };
    const float zooms[2] = { zoom(image->width, result->width),
                             zoom(image->height, result->height) };
    int begin[2];
    int end[2];
    for (int axis = 0; axis < 2; axis++) {
        const float extra = margin ? ((box[axis + 2] - box[axis]) * 0.02F + 10) / 2 : 0;
        const float low = (box[axis] - extra) * zooms[axis];
        const float high = (box[axis + 2] + extra) * zooms[axis];
        begin[axis] = (int)fminf(fmaxf(low, 0), (float)sizes[axis] - 1);
        end[axis] = (int)fminf(fmaxf(high, (float)begin[axis] + 1), (float)sizes[axis]);
    }
    return sn_pixels_crop(image, begin[0], begin[1], end[0] - begin[0], end[1] - begin[1]);
}
