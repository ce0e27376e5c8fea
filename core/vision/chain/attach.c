/* Bringing what a later stage made of a crop back into the image. */
#include <math.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/vision/chain/chain.h"
#include "core/vision/chain/crop.h"

typedef struct {
    sn_result *owner;
    const sn_homography *to_image;
    bool has_failed; /* for lack of memory */
} attachment;

static void *allocate(attachment *a, int64_t count, size_t size)
{
    void *memory = sn_result_allocate(a->owner, count, size);
    a->has_failed |= !memory;
    return memory;
}

static const char *copy_text(attachment *a, const char *text)
{
    const char *copy = sn_result_copy_text(a->owner, text);
    a->has_failed |= !copy;
    return copy;
}

static void append_classes(attachment *a, sn_detection *found, const sn_result *made)
{
    sn_class *all = allocate(a, found->class_count + made->class_count, sizeof *all);
    if (!all)
        return;
    for (int i = 0; i < found->class_count; i++)
        all[i] = found->classes[i];
    for (int i = 0; i < made->class_count; i++) {
        all[found->class_count] = made->classes[i];
        all[found->class_count++].label = copy_text(a, made->classes[i].label);
    }
    found->classes = all;
}

static void copy_embedding(attachment *a, sn_detection *found, const sn_result *made)
{
    found->embedding = allocate(a, made->embedding_size, sizeof(float));
    if (!found->embedding)
        return;
    found->embedding_size = made->embedding_size;
    memcpy(found->embedding, made->embedding, (size_t)made->embedding_size * sizeof(float));
}

static void map_keypoints(attachment *a, sn_detection *found, const sn_detection *in_crop)
{
    found->keypoints = allocate(a, in_crop->keypoint_count, sizeof(sn_keypoint));
    found->keypoint_count = found->keypoints ? in_crop->keypoint_count : 0;
    for (int i = 0; i < found->keypoint_count; i++) {
        const sn_keypoint point = in_crop->keypoints[i];
        const sn_point mapped = sn_homography_apply(a->to_image, point.x, point.y);
        found->keypoints[i] = (sn_keypoint){ mapped.x, mapped.y, point.score };
    }
}

/* The box around the mapped one, clipped to the image. */
static void map_box(const attachment *a, const sn_homography *map, const float box[4], float out[4])
{
    const float sizes[2] = { (float)a->owner->width, (float)a->owner->height };
    float around[4] = { INFINITY, INFINITY, -INFINITY, -INFINITY };
    for (int i = 0; i < 4; i++) {
        const sn_point corner = sn_homography_apply(map, box[i % 2 * 2], box[i / 2 * 2 + 1]);
        around[0] = fminf(around[0], corner.x);
        around[1] = fminf(around[1], corner.y);
        around[2] = fmaxf(around[2], corner.x);
        around[3] = fmaxf(around[3], corner.y);
    }
    for (int i = 0; i < 4; i++)
        out[i] = fminf(fmaxf(around[i], 0), sizes[i % 2]);
    out[2] = fmaxf(out[0], out[2]);
    out[3] = fmaxf(out[1], out[3]);
}

static void map_rotated(const attachment *a, const float in[5], float out[5])
{
    const double cosine = cosf(in[4]), sine = sinf(in[4]);
    const sn_point centre = sn_homography_apply(a->to_image, in[0], in[1]);
    const sn_point side =
        sn_homography_apply(a->to_image, in[0] + cosine * in[2] / 2, in[1] + sine * in[2] / 2);
    const sn_point end =
        sn_homography_apply(a->to_image, in[0] - sine * in[3] / 2, in[1] + cosine * in[3] / 2);
    out[0] = centre.x;
    out[1] = centre.y;
    out[2] = 2 * hypotf(side.x - centre.x, side.y - centre.y);
    out[3] = 2 * hypotf(end.x - centre.x, end.y - centre.y);
    out[4] = atan2f(side.y - centre.y, side.x - centre.x);
}

/* A mask whose `on` holds the grey `levels` as they lie in the image, or NULL. */
static sn_mask *map_levels(attachment *a, const sn_pixels *levels, sn_homography to_crop)
{
    const sn_homography to_image = sn_homography_then(to_crop, *a->to_image);
    float box[4];
    map_box(a, &to_image, (float[]){ 0, 0, (float)levels->width, (float)levels->height }, box);
    const int x = (int)box[0], y = (int)box[1];
    sn_mask *mask =
        sn_result_add_mask(a->owner, x, y, (int)ceilf(box[2]) - x, (int)ceilf(box[3]) - y);
    a->has_failed |= !mask;
    if (!mask || levels->width == 0 || levels->height == 0)
        return mask;
    const sn_homography from_window =
        sn_homography_then(sn_homography_scale(1, 1, x, y), sn_homography_invert(to_image));
    const sn_pixels window = { mask->on, mask->width, mask->height, SN_PIXELS_GRAY, 0 };
    sn_pixels_warp(levels, &from_window, SN_WARP_LINEAR, &window);
    return mask;
}

static void map_matte(attachment *a, sn_detection *found, const sn_result *made)
{
    const sn_pixels *matte = made->picture;
    sn_mask *mask = map_levels(a, matte,
                               sn_homography_scale((double)made->width / matte->width,
                                                   (double)made->height / matte->height, 0, 0));
    const int64_t count = mask ? (int64_t)mask->width * mask->height : 0;
    uint8_t *on = allocate(a, count, 1);
    if (!mask || !on)
        return;
    mask->alpha = mask->on;
    mask->on = on;
    for (int64_t i = 0; i < count; i++)
        on[i] = mask->alpha[i] >= 128;
    found->mask = mask;
}

static sn_detection map_detection(attachment *a, const sn_detection *in_crop)
{
    sn_detection found = { .index = in_crop->index,
                           .label = copy_text(a, in_crop->label),
                           .score = in_crop->score,
                           .is_rotated = in_crop->is_rotated };
    map_box(a, a->to_image, in_crop->box, found.box);
    if (found.is_rotated)
        map_rotated(a, in_crop->rotated, found.rotated);
    map_keypoints(a, &found, in_crop);
    found.polygon = allocate(a, in_crop->corner_count, sizeof(sn_point));
    found.corner_count = found.polygon ? in_crop->corner_count : 0;
    for (int i = 0; i < found.corner_count; i++)
        found.polygon[i] =
            sn_homography_apply(a->to_image, in_crop->polygon[i].x, in_crop->polygon[i].y);
    const sn_mask *mask = in_crop->mask;
    if (mask)
        found.mask =
            map_levels(a, &(sn_pixels){ mask->on, mask->width, mask->height, SN_PIXELS_GRAY, 0 },
                       sn_homography_scale(1, 1, mask->x, mask->y));
    return found;
}

static void map_detections(attachment *a, sn_detection *found, const sn_result *made)
{
    found->was_searched = true;
    found->detections = allocate(a, made->detection_count, sizeof(sn_detection));
    found->detection_count = found->detections ? made->detection_count : 0;
    for (int i = 0; i < found->detection_count; i++)
        found->detections[i] = map_detection(a, &made->detections[i]);
    a->owner->is_truncated |= made->is_truncated;
}

sn_status sn_attach_result(sn_result *owner, sn_detection *found, const sn_recipe *recipe,
                           const sn_crop *crop, const sn_result *made, sn_error *error)
{
    attachment a = { owner, &crop->to_image, false };
    switch (sn_field_of_stage(recipe)) {
    case SN_FIELD_CLASSES:
        append_classes(&a, found, made);
        break;
    case SN_FIELD_TEXT:
        found->text = copy_text(&a, made->text ? made->text : "");
        found->text_score = made->text_score;
        break;
    case SN_FIELD_EMBEDDING:
        copy_embedding(&a, found, made);
        break;
    case SN_FIELD_KEYPOINTS:
        map_keypoints(&a, found, &made->detections[0]);
        break;
    case SN_FIELD_MASK:
        map_matte(&a, found, made);
        break;
    case SN_FIELD_DETECTIONS:
        map_detections(&a, found, made);
        break;
    case SN_FIELD_NONE:
        break;
    }
    return a.has_failed ? sn_fail_no_memory(error) : SN_OK;
}
