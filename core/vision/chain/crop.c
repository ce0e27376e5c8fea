#include "core/vision/chain/crop.h"

#include <math.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/base/numbers.h"

#define ARCFACE_SIDE 112
/* PaddleOCR takes a line that is this much taller than wide to run downwards. */
#define VERTICAL_TEXT 1.5

typedef struct {
    sn_homography to_image;
    int width, height;
    sn_warp_filter filter;
} warp_plan;

static sn_crop crop_box(const sn_recipe *recipe, const sn_detection *found, const sn_pixels *image)
{
    const int sizes[2] = { image->width, image->height };
    int begin[2], end[2];
    for (int axis = 0; axis < 2; axis++) {
        const float low = found->box[axis], high = found->box[axis + 2];
        const float extra = (high - low) * recipe->margin;
        begin[axis] = (int)fminf(fmaxf(low - extra, 0), (float)sizes[axis] - 1);
        end[axis] = (int)fminf(fmaxf(high + extra, (float)begin[axis] + 1), (float)sizes[axis]);
    }
    return (sn_crop){
        sn_pixels_crop(image, begin[0], begin[1], end[0] - begin[0], end[1] - begin[1]),
        sn_homography_scale(1, 1, begin[0], begin[1]),
    };
}

static bool has_size(const sn_preprocess *preprocess)
{
    return preprocess->width > 0 && preprocess->height > 0;
}

/* A region far larger than the image would be mostly border, so it is sampled more coarsely. */
static int side_in_pixels(double length, const sn_pixels *image)
{
    return (int)fmin(fmax(length, 1), hypot(image->width, image->height));
}

/* ---- Squares ---- */

static warp_plan plan_square(const sn_recipe *recipe, const sn_detection *found,
                             const sn_pixels *image)
{
    const sn_preprocess *input = &recipe->preprocess;
    const float *box = found->box;
    const double aspect = has_size(input) ? (double)input->width / input->height : 1;
    const double width =
        fmax(fmax(box[2] - box[0], (box[3] - box[1]) * aspect), 1) * (1 + 2.0 * recipe->margin);
    const double height = width / aspect;
    /* One warp to the model's size is what MediaPipe and MMPose do. Any other resize is the
     * recipe's business. */
    const bool is_direct =
        has_size(input) && input->fit == SN_FIT_STRETCH && input->filter == SN_FILTER_LINEAR;
    warp_plan plan = {
        .width = is_direct ? input->width : side_in_pixels(round(width), image),
        .height = is_direct ? input->height : side_in_pixels(round(height), image),
    };
    plan.to_image =
        sn_homography_scale(width / plan.width, height / plan.height, (box[0] + box[2] - width) / 2,
                            (box[1] + box[3] - height) / 2);
    return plan;
}

/* ---- Polygons ---- */

static void start_at_next_corner(sn_point corners[4])
{
    const sn_point first = corners[0];
    memmove(corners, corners + 1, 3 * sizeof *corners);
    corners[3] = first;
}

/* Clockwise, and first the edge that runs most nearly to the right. */
static void find_rotated_corners(const float rotated[5], sn_point corners[4])
{
    const long quarters = lround(rotated[4] / M_PI_2);
    const double angle = rotated[4] - (double)quarters * M_PI_2;
    const bool is_across = quarters % 2 != 0;
    for (int i = 0; i < 4; i++) {
        const double x = rotated[is_across ? 3 : 2] * (i == 0 || i == 3 ? -0.5 : 0.5);
        const double y = rotated[is_across ? 2 : 3] * (i < 2 ? -0.5 : 0.5);
        corners[i] = (sn_point){ (float)(rotated[0] + x * cos(angle) - y * sin(angle)),
                                 (float)(rotated[1] + x * sin(angle) + y * cos(angle)) };
    }
}

/* The longer of the edge that starts at `first` and the one opposite. */
static double edge_length(const sn_point corners[4], int first)
{
    const sn_point a = corners[first], b = corners[first + 1];
    const sn_point c = corners[first + 2], d = corners[(first + 3) % 4];
    return fmaxf(hypotf(a.x - b.x, a.y - b.y), hypotf(c.x - d.x, c.y - d.y));
}

static warp_plan plan_rectified(const sn_recipe *recipe, const sn_detection *found,
                                const sn_pixels *image)
{
    sn_point corners[4];
    if (found->corner_count == 4)
        memcpy(corners, found->polygon, sizeof corners);
    else
        find_rotated_corners(found->rotated, corners);
    if (recipe->task == SN_TASK_TEXT && found->corner_count != 4 &&
        edge_length(corners, 1) >= VERTICAL_TEXT * edge_length(corners, 0))
        start_at_next_corner(corners);
    const double margin = recipe->margin, growth = 1 + 2 * margin;
    warp_plan plan = {
        .width = side_in_pixels(edge_length(corners, 0) * growth, image),
        .height = side_in_pixels(edge_length(corners, 1) * growth, image),
        .filter = SN_WARP_CUBIC,
    };
    plan.to_image = sn_homography_then(
        sn_homography_scale(growth / plan.width, growth / plan.height, -margin, -margin),
        sn_homography_to_quad(corners));
    return plan;
}

/* ---- Faces ---- */

/* The eyes, the nose and the corners of the mouth, from the image's left. Each is midway between
 * two of the keypoints. */
static const struct {
    int keypoint_count;
    int pairs[5][2];
} face_layouts[] = {
    { 5, { { 0, 0 }, { 1, 1 }, { 2, 2 }, { 3, 3 }, { 4, 4 } } },
    { 6, { { 0, 0 }, { 1, 1 }, { 2, 2 }, { 3, 3 }, { 3, 3 } } }, /* BlazeFace: one for the mouth */
    { 68, { { 36, 39 }, { 42, 45 }, { 30, 30 }, { 48, 48 }, { 54, 54 } } },
    { 98, { { 96, 96 }, { 97, 97 }, { 54, 54 }, { 76, 76 }, { 82, 82 } } },
    { 468, { { 33, 133 }, { 362, 263 }, { 1, 1 }, { 61, 61 }, { 291, 291 } } },
    { 478, { { 33, 133 }, { 362, 263 }, { 1, 1 }, { 61, 61 }, { 291, 291 } } },
};

static sn_point midway(sn_point a, sn_point b)
{
    return (sn_point){ (a.x + b.x) / 2, (a.y + b.y) / 2 };
}

static sn_status plan_aligned(const sn_recipe *recipe, const sn_detection *found, warp_plan *plan,
                              sn_error *error)
{
    int layout = 0;
    while (layout < SN_COUNT_OF(face_layouts) &&
           face_layouts[layout].keypoint_count != found->keypoint_count)
        layout++;
    if (layout == SN_COUNT_OF(face_layouts))
        return sn_fail(error, SN_BAD_ARGUMENT,
                       "a face is aligned by 5, 6, 68, 98, 468 or 478 keypoints, and the detection "
                       "has %d; put a model that finds them first, or give --then-set "
                       "region=square",
                       found->keypoint_count);
    const int(*pairs)[2] = face_layouts[layout].pairs;
    sn_point face[5];
    for (int i = 0; i < 5; i++) {
        const sn_keypoint a = found->keypoints[pairs[i][0]], b = found->keypoints[pairs[i][1]];
        face[i] = midway((sn_point){ a.x, a.y }, (sn_point){ b.x, b.y });
    }
    sn_point arcface[5] = { { 38.2946F, 51.6963F },
                            { 73.5318F, 51.5014F },
                            { 56.0252F, 71.7366F },
                            { 41.5493F, 92.3655F },
                            { 70.7299F, 92.2041F } };
    if (pairs[3][0] == pairs[4][0])
        arcface[3] = arcface[4] = midway(arcface[3], arcface[4]);

    const sn_preprocess *input = &recipe->preprocess;
    plan->width = has_size(input) ? input->width : ARCFACE_SIDE;
    plan->height = has_size(input) ? input->height : ARCFACE_SIDE;
    const double scale = ARCFACE_SIDE * (1 + 2.0 * recipe->margin) / plan->height;
    plan->to_image = sn_homography_then(
        sn_homography_scale(scale, scale, (ARCFACE_SIDE - scale * plan->width) / 2,
                            (ARCFACE_SIDE - scale * plan->height) / 2),
        sn_homography_invert(sn_homography_fit_similarity(face, arcface, 5)));
    return SN_OK;
}

sn_status sn_crop_region(const sn_recipe *recipe, const sn_detection *found, const sn_pixels *image,
                         sn_image *storage, sn_crop *out, sn_error *error)
{
    warp_plan plan = { 0 };
    if (recipe->region == SN_REGION_SQUARE) {
        plan = plan_square(recipe, found, image);
    } else if (recipe->region == SN_REGION_ALIGNED) {
        if (plan_aligned(recipe, found, &plan, error) != SN_OK)
            return error->status;
    } else if (recipe->region == SN_REGION_RECTIFIED &&
               (found->corner_count == 4 || found->is_rotated)) {
        plan = plan_rectified(recipe, found, image);
    } else {
        *out = crop_box(recipe, found, image);
        return SN_OK;
    }
    if (sn_image_reshape(storage, plan.width, plan.height, image->format, error) != SN_OK)
        return error->status;
    *out = (sn_crop){ sn_image_pixels(storage), plan.to_image };
    sn_pixels_warp(image, &plan.to_image, plan.filter, &out->pixels);
    return SN_OK;
}
