/* The shapes in an entry of COCO results. */
#include "core/base/memory.h"
#include "core/vision/task/shapes.h"
#include "formats/dataset/coco_json.h"
#include "formats/evaluation/evaluation.h"
#include "formats/results/fields.h"

/* Fills the polygons, if it has those. A mask tells the size of the image that was answered. */
static sn_status read_mask(sn_evaluation *e, int image, const json_t *entry, sn_arena *arena,
                           sn_object_details *details, sn_error *error)
{
    const sn_dataset_image *labelled = &e->dataset->images[image];
    if (sn_coco_read_segmentation(entry, arena, details, error) != SN_OK)
        return error->status;
    if (details->polygon_count > 0 && !(labelled->width && labelled->height))
        return sn_fail(error, SN_BAD_FILE,
                       "polygons need the size of %s, which the dataset does not give",
                       labelled->path);
    if (details->polygon_count > 0)
        details->mask =
            sn_region_from_polygons(arena, details->polygons, details->polygon_count,
                                    (double[]){ 1, 1 }, labelled->width, labelled->height);
    const sn_region *mask = &details->mask;
    if (mask->width == 0)
        return SN_OK;
    e->answered_sizes[image][0] = mask->width;
    e->answered_sizes[image][1] = mask->height;
    if (sn_evaluation_check_size(e, image, mask->width, mask->height, error) == SN_OK)
        return SN_OK;
    error->status = SN_BAD_FILE;
    return sn_error_prefix(error, "the mask's image");
}

/* As in pycocotools, an entry without a box takes that of its mask or keypoints. */
static sn_status read_box(const json_t *entry, const sn_object_details *details,
                          sn_found_box *found, sn_error *error)
{
    const bool has_box = json_array_size(json_object_get(entry, "bbox")) > 0;
    if (!has_box && details->mask.width > 0) {
        found->box = sn_region_bounds(&details->mask);
        found->area = (double)details->mask.area;
        return SN_OK;
    }
    if (!has_box && details->keypoint_count > 0)
        found->box = sn_points_bounds(details->keypoints, details->keypoint_count, 3);
    else if (!has_box && details->corners)
        found->box = sn_points_bounds(details->corners, 4, 2);
    else if (sn_coco_read_box(entry, &found->box, error) != SN_OK)
        return error->status;
    found->area = found->box.width * found->box.height;
    return SN_OK;
}

/* Read here and not as records, whose floats would move a box across a threshold now and then. */
static sn_status add_coco_result(sn_evaluation *e, sn_found_box found, const json_t *entry,
                                 sn_arena *arena, sn_error *error)
{
    sn_object_details details = { 0 };
    const json_t *segmentation = json_object_get(entry, "segmentation");
    e->is_answered_in[SN_IOU_MASKS] |=
        json_is_object(segmentation) || json_array_size(segmentation) > 0;
    const bool needs_mask = e->is_labelled_in[SN_IOU_MASKS] || !json_object_get(entry, "bbox");
    if ((needs_mask && read_mask(e, found.image, entry, arena, &details, error) != SN_OK) ||
        sn_coco_read_keypoints(entry, arena, &details, error) != SN_OK)
        return error->status;
    /* Ultralytics writes its centre, size and radians. */
    float rotated[5];
    double corners[8];
    if (sn_field_floats(json_object_get(entry, "rbox"), 5, rotated)) {
        sn_rotated_corners(rotated, corners);
        details.corners = corners;
    }
    if (read_box(entry, &details, &found, error) != SN_OK)
        return error->status;
    return arena->failed ? sn_fail_no_memory(error)
                         : sn_evaluation_add_object(e, found, &details, error);
}

sn_status sn_evaluation_add_coco_result(sn_evaluation *e, sn_found_box found, const json_t *entry,
                                        sn_error *error)
{
    sn_arena arena = { 0 };
    const sn_status status = add_coco_result(e, found, entry, &arena, error);
    sn_arena_clear(&arena);
    return status;
}
