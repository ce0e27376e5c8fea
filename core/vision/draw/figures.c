#include "core/vision/draw/figures.h"

#include <math.h>

#include "core/base/numbers.h"
#include "core/vision/task/shapes.h"

#define LEAST_KEYPOINT_SCORE 0.5F

static sn_point on_sheet(const sn_sheet *sheet, float x, float y)
{
    return (sn_point){ x * sheet->zoom_x, y * sheet->zoom_y };
}

/* ---- Masks ---- */

/* A tint inside, and a strong rim that keeps touching masks apart. */
static uint8_t mask_coverage(const sn_mask *mask, int x, int y, int rim)
{
    if (!sn_mask_is_on(mask, x, y))
        return 0;
    const bool is_inside = sn_mask_is_on(mask, x - rim, y) && sn_mask_is_on(mask, x + rim, y) &&
                           sn_mask_is_on(mask, x, y - rim) && sn_mask_is_on(mask, x, y + rim);
    return is_inside ? 105 : 230;
}

sn_status sn_sheet_draw_mask(const sn_sheet *sheet, const sn_mask *mask, sn_color color,
                             sn_image *scratch, sn_error *error)
{
    const sn_point low = on_sheet(sheet, (float)mask->x, (float)mask->y);
    const sn_point size = on_sheet(sheet, (float)mask->width, (float)mask->height);
    const int width = (int)ceilf(size.x);
    const int height = (int)ceilf(size.y);
    if (width <= 0 || height <= 0)
        return SN_OK;
    if (sn_image_reshape(scratch, width, height, SN_PIXELS_GRAY, error) != SN_OK)
        return error->status;

    const sn_pixels coverage = sn_image_pixels(scratch);
    const int rim = (int)ceilf(sheet->stroke / 2 / sheet->zoom_x);
    for (int y = 0; y < height; y++) {
        uint8_t *row = sn_pixels_row(&coverage, y);
        const int mask_y = (int)(((float)y + 0.5F) / sheet->zoom_y);
        for (int x = 0; x < width; x++)
            row[x] = mask_coverage(mask, (int)(((float)x + 0.5F) / sheet->zoom_x), mask_y, rim);
    }
    sn_draw_mask(sheet->canvas, &coverage, (int)lroundf(low.x), (int)lroundf(low.y), color);
    return SN_OK;
}

/* ---- Outlines ---- */

static void find_corners(const sn_sheet *sheet, const float rotated[5], sn_point corners[4])
{
    double xy[8];
    sn_rotated_corners(rotated, xy);
    for (ptrdiff_t i = 0; i < 4; i++)
        corners[i] = on_sheet(sheet, (float)xy[2 * i], (float)xy[2 * i + 1]);
}

void sn_sheet_draw_outline(const sn_sheet *sheet, const sn_detection *detection, sn_color color)
{
    if (detection->corner_count > 0) {
        for (int i = 0; i < detection->corner_count; i++) {
            const sn_point from = detection->polygon[i];
            const sn_point to = detection->polygon[(i + 1) % detection->corner_count];
            sn_draw_line(sheet->canvas, on_sheet(sheet, from.x, from.y),
                         on_sheet(sheet, to.x, to.y), sheet->stroke, color);
        }
    } else if (detection->is_rotated) {
        sn_point corners[4];
        find_corners(sheet, detection->rotated, corners);
        sn_draw_polygon(sheet->canvas, corners, 4, sheet->stroke, color);
    } else {
        const float *box = detection->box;
        sn_draw_box(sheet->canvas, on_sheet(sheet, box[0], box[1]), on_sheet(sheet, box[2], box[3]),
                    sheet->stroke, color);
    }
}

sn_point sn_sheet_label_corner(const sn_sheet *sheet, const sn_detection *detection)
{
    if (detection->corner_count > 0)
        return on_sheet(sheet, detection->polygon[0].x, detection->polygon[0].y);
    if (!detection->is_rotated)
        return on_sheet(sheet, detection->box[0], detection->box[1]);
    sn_point corners[4];
    find_corners(sheet, detection->rotated, corners);
    sn_point highest = corners[0];
    for (int i = 1; i < 4; i++)
        if (corners[i].y < highest.y)
            highest = corners[i];
    return highest;
}

/* ---- Keypoints ---- */

typedef struct {
    uint8_t from, to;
    uint8_t color; /* an index of the palette */
} bone;

enum { COCO_BODY_POINTS = 17, HAND_POINTS = 21 };
enum { TRUNK = 2, HEAD = 4, LEFT_SIDE = 5, RIGHT_SIDE = 7 };

/* The nose; then the left and right eye, ear, shoulder, elbow, wrist, hip, knee and ankle. */
static const bone body_bones[] = {
    { 0, 1, HEAD },         { 0, 2, HEAD },         { 1, 3, HEAD },       { 2, 4, HEAD },
    { 3, 5, HEAD },         { 4, 6, HEAD },         { 5, 6, TRUNK },      { 5, 11, TRUNK },
    { 6, 12, TRUNK },       { 11, 12, TRUNK },      { 5, 7, LEFT_SIDE },  { 7, 9, LEFT_SIDE },
    { 11, 13, LEFT_SIDE },  { 13, 15, LEFT_SIDE },  { 6, 8, RIGHT_SIDE }, { 8, 10, RIGHT_SIDE },
    { 12, 14, RIGHT_SIDE }, { 14, 16, RIGHT_SIDE },
};

static void draw_bone(const sn_sheet *sheet, const sn_keypoint *points, bone link)
{
    const sn_keypoint *from = &points[link.from];
    const sn_keypoint *to = &points[link.to];
    if (from->score >= LEAST_KEYPOINT_SCORE && to->score >= LEAST_KEYPOINT_SCORE)
        sn_draw_line(sheet->canvas, on_sheet(sheet, from->x, from->y),
                     on_sheet(sheet, to->x, to->y), sheet->stroke, sn_color_for_index(link.color));
}

/* Models do not say which points are joined, so only the two usual layouts get bones. */
static void draw_skeleton(const sn_sheet *sheet, const sn_keypoint *points, int count)
{
    for (int i = 0; count == COCO_BODY_POINTS && i < SN_COUNT_OF(body_bones); i++)
        draw_bone(sheet, points, body_bones[i]);
    /* The wrist, then four joints along each finger. */
    for (uint8_t joint = 1; count == HAND_POINTS && joint < HAND_POINTS; joint++)
        draw_bone(sheet, points, (bone){ joint % 4 == 1 ? 0 : joint - 1, joint, (joint + 3) / 4 });
}

void sn_sheet_draw_keypoints(const sn_sheet *sheet, const sn_detection *detection, sn_color color)
{
    draw_skeleton(sheet, detection->keypoints, detection->keypoint_count);
    /* The points of a mesh must stay apart. */
    const float *box = detection->box;
    const float area = (box[2] - box[0]) * sheet->zoom_x * (box[3] - box[1]) * sheet->zoom_y;
    const float room = sqrtf(area / (float)sn_max(detection->keypoint_count, 1)) / 8;
    const bool is_dense = detection->keypoint_count > HAND_POINTS && room < sheet->stroke;
    const float radius = is_dense ? fmaxf(room, 0.5F) : sheet->stroke;
    for (int i = 0; i < detection->keypoint_count; i++) {
        const sn_keypoint *point = &detection->keypoints[i];
        if (point->score < LEAST_KEYPOINT_SCORE)
            continue;
        const sn_point center = on_sheet(sheet, point->x, point->y);
        sn_draw_disc(sheet->canvas, center, radius * 1.5F, (sn_color){ 255, 255, 255, 255 });
        sn_draw_disc(sheet->canvas, center, radius, color);
    }
}
