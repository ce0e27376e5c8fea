#include "core/vision/nms/problem.h"

#include "core/base/memory.h"
#include "core/base/numbers.h"

static sn_status suppress_image(sn_nms_problem *problem, sn_nms_image *image, sn_error *error)
{
    const int64_t room = (int64_t)image->count * image->class_count;
    image->kept.indices = sn_arena_array(&problem->arena, room, sizeof *image->kept.indices);
    image->kept.scores = sn_arena_array(&problem->arena, room, sizeof *image->kept.scores);
    if (problem->arena.failed)
        return sn_fail_no_memory(error);
    sn_box_form form = problem->is_centered ? SN_BOXES_CENTER : SN_BOXES_CORNERS;
    if (image->box_values == 5)
        form = SN_BOXES_ROTATED;

    if (problem->is_combined) {
        const sn_nms_combined_input input = { image->count, image->class_count, image->box_sets > 1,
                                              form,         image->boxes,       image->scores };
        return sn_nms_combined(&input, &problem->options, &image->kept, error);
    }
    const sn_nms_input input = { image->count, form, image->boxes, image->scores,
                                 problem->is_agnostic ? NULL : image->classes };
    return sn_nms(&input, &problem->options, &image->kept, error);
}

static sn_status check_padded_input(const sn_nms_problem *problem, sn_error *error)
{
    for (int i = 0; i < problem->image_count; i++) {
        const sn_nms_image *image = &problem->images[i];
        if (image->count != problem->images[0].count)
            return sn_fail(error, SN_BAD_SHAPE,
                           "--padded needs as many boxes in each image, but image %d has %d and "
                           "image 0 has %d",
                           i, image->count, problem->images[0].count);
        if (image->box_values != 4)
            return sn_fail(error, SN_BAD_SHAPE, "--padded takes no rotated boxes");
        if (image->classes && !problem->is_agnostic)
            return sn_fail(error, SN_BAD_ARGUMENT,
                           "--padded knows no classes; add --agnostic to ignore them");
    }
    return SN_OK;
}

static sn_status suppress_padded(sn_nms_problem *problem, sn_error *error)
{
    if (check_padded_input(problem, error) != SN_OK)
        return error->status;
    const sn_nms_image *first = problem->images;
    const sn_nms_batch input = { problem->image_count, first->count, first->boxes, first->scores };
    const int64_t room = sn_min(problem->options.max_kept, input.count);
    const sn_nms_padded_options options = {
        .max_output_size = (int)room,
        .iou_threshold = problem->options.iou_threshold,
        .filter_scores = problem->options.filter_scores,
        .score_threshold = problem->options.score_threshold,
        .sorted_input = problem->sorted_input,
        .canonicalized_coordinates = problem->canonicalized_coordinates,
    };
    int32_t *indices = sn_arena_array(&problem->arena, input.batch * room, sizeof *indices);
    int32_t *counts = sn_arena_array(&problem->arena, input.batch, sizeof *counts);
    if (!indices || !counts)
        return sn_fail_no_memory(error);
    const sn_status status = sn_nms_padded(&input, &options, indices, counts, error);
    for (int i = 0; i < input.batch; i++)
        problem->images[i].kept = (sn_nms_result){ indices + i * room, .count = counts[i] };
    return status;
}

sn_status sn_nms_solve(sn_nms_problem *problem, sn_error *error)
{
    if (problem->is_padded && !problem->is_combined)
        return suppress_padded(problem, error);
    sn_status status = SN_OK;
    for (int i = 0; i < problem->image_count && !problem->keeps_nothing && status == SN_OK; i++)
        status = suppress_image(problem, &problem->images[i], error);
    return status;
}
