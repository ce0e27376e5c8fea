/* Models that do their own NMS and give boxes, scores and classes apart: SSD, torchvision's
 * detectors with their masks and keypoints, and TensorFlow's detection API. */
#include "core/vision/heads/head.h"

typedef struct {
    const sn_output *boxes, *scores, *classes;
    const sn_output *valid_count, *masks, *keypoints; /* these may be NULL */
    int64_t count;
} parts;

/* TensorFlow's detection API also gives what it had before NMS. */
static bool is_usable(const sn_output *output)
{
    return sn_output_is_numeric(output) && !sn_output_is_called(output, "raw_") &&
           !sn_output_is_called(output, "anchor") && !sn_output_is_called(output, "multiclass");
}

static bool is_class_numbers(const sn_output *output)
{
    return sn_type_is_integer(output->type) || sn_output_is_called(output, "label") ||
           sn_output_is_called(output, "class");
}

static void place_output(parts *found, const sn_output *output)
{
    const int64_t size = sn_output_count(output);
    const bool is_count = sn_output_is_called(output, "num");
    const bool is_column = output->rank > 0 && size == found->count && !is_count;
    const bool has_row_each = output->rank > 0 && output->dims[0] == found->count;
    if (is_column && !found->scores && !is_class_numbers(output))
        found->scores = output;
    else if (is_column && !found->classes)
        found->classes = output;
    else if (size == 1 && (is_count || output->rank < 2))
        found->valid_count = output;
    else if (has_row_each && output->rank == 4 && output->dims[1] == 1)
        found->masks = output;
    else if (has_row_each && output->rank == 3 && output->dims[2] == 3)
        found->keypoints = output;
}

static bool find_parts(const sn_outputs *outputs, parts *found)
{
    *found = (parts){ 0 };
    for (int i = 0; !found->boxes && i < outputs->count; i++) {
        const sn_output *output = &outputs->items[i];
        if (is_usable(output) && output->rank >= 2 && sn_output_spans(output, 2) &&
            sn_output_dim(output, -1) == 4 && !is_class_numbers(output) &&
            !sn_output_is_called(output, "score"))
            found->boxes = output;
    }
    if (!found->boxes)
        return false;
    found->count = sn_output_dim(found->boxes, -2);
    for (int i = 0; i < outputs->count; i++)
        if (&outputs->items[i] != found->boxes && is_usable(&outputs->items[i]))
            place_output(found, &outputs->items[i]);
    /* Masks of another size are relative to their boxes. */
    if (found->masks && found->count > 0 &&
        (found->masks->dims[2] != outputs->input_height ||
         found->masks->dims[3] != outputs->input_width))
        found->masks = NULL;
    return found->scores && found->classes;
}

static sn_match match(const sn_outputs *outputs, const sn_recipe *recipe)
{
    parts found;
    if (!find_parts(outputs, &found) || (recipe->task == SN_TASK_SEGMENT && !found.masks) ||
        (recipe->task == SN_TASK_POSE && !found.keypoints))
        return SN_NO_MATCH;
    const bool is_rtdetr = sn_model_find_input(outputs->model, "orig_target_sizes") >= 0;
    const bool are_lists =
        found.scores->rank < found.boxes->rank || is_class_numbers(found.classes);
    sn_match result = sn_match_if(are_lists && !is_rtdetr, 0);
    result.task = found.masks ? SN_TASK_SEGMENT : found.keypoints ? SN_TASK_POSE : SN_TASK_DETECT;
    return result;
}

static bool are_whole_numbers(const float *values, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        if (values[i] != floorf(values[i]))
            return false;
    return true;
}

/* Describes the masks or keypoints that the task needs. They have a row for each box. */
static sn_table read_extras(sn_reading *reading, const parts *found)
{
    const sn_output *output = NULL;
    reading->extras.step = 1;
    if (reading->recipe->task == SN_TASK_SEGMENT) {
        output = found->masks;
        reading->extras.mask_height = (int)output->dims[2];
        reading->extras.mask_width = (int)output->dims[3];
    } else if (reading->recipe->task == SN_TASK_POSE) {
        output = found->keypoints;
        reading->extras.keypoint_count = (int)output->dims[1];
        reading->extras.point_values = 3;
    }
    if (!output || found->count == 0)
        return (sn_table){ 0 };
    const int64_t size = sn_output_count(output) / found->count;
    return (sn_table){ sn_read_floats(reading, output), found->count, size, size, 1 };
}

static sn_status read_outputs(sn_reading *reading)
{
    parts found;
    if (!find_parts(reading->outputs, &found))
        return SN_OK;
    const sn_table boxes = sn_read_table(reading, found.boxes);
    const sn_table extras = read_extras(reading, &found);
    const float *scores = sn_read_floats(reading, found.scores);
    const float *classes = sn_read_floats(reading, found.classes);
    const float *valid = found.valid_count ? sn_read_floats(reading, found.valid_count) : NULL;
    if (reading->scratch->failed)
        return SN_OK;
    /* TensorFlow Lite's outputs have no telling names or types, and come in either order. */
    if (!is_class_numbers(found.classes) && are_whole_numbers(scores, found.count) &&
        !are_whole_numbers(classes, found.count)) {
        const float *swapped = scores;
        scores = classes;
        classes = swapped;
    }
    sn_status status = SN_OK;
    for (int64_t row = 0; status == SN_OK && row < found.count; row++) {
        if ((valid && (float)row >= *valid) || classes[row] == -1)
            continue;
        sn_candidate candidate = sn_candidate_from_row(boxes, row, reading->recipe->box_order);
        sn_candidate_scale(&candidate, (float)reading->placement.width / reading->told_width,
                           (float)reading->placement.height / reading->told_height);
        candidate.score = scores[row];
        candidate.extras = extras.data ? sn_table_cell(extras, row, 0) : NULL;
        status = sn_offer_as(reading, candidate, classes[row]);
    }
    return status;
}

const sn_head sn_head_nms = {
    .name = "nms",
    .summary = "final boxes [N,4], scores [N] and classes [N]",
    .task = SN_TASK_DETECT,
    .other_tasks = SN_TASK_BIT(SN_TASK_SEGMENT) | SN_TASK_BIT(SN_TASK_POSE),
    .flags = SN_HEAD_OPEN_BOXES | SN_HEAD_NO_BATCH,
    .match = match,
    .read = read_outputs,
};
