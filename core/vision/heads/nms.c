/* Models that do their own NMS and give boxes, scores and classes apart: SSD, torchvision's
 * detectors with their masks and keypoints, TensorFlow's detection API and YOLO-NAS. MMDeploy puts
 * each score after its box, which for MMRotate is a centre, a size and an angle. */
#include "core/vision/heads/yolo.h"

#define PACKED_COLUMNS 5
#define ROTATED_COLUMNS 6

typedef struct {
    const sn_output *boxes, *scores; /* the same output if the scores are its last column */
    const sn_output *classes, *valid_count, *masks, *keypoints; /* these may be NULL */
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
    const bool is_score = sn_output_is_called(output, "score") ||
                          sn_output_is_called(output, "prob") ||
                          sn_output_is_called(output, "conf");
    const bool is_class =
        sn_output_is_called(output, "label") || sn_output_is_called(output, "class");
    return sn_type_is_integer(output->type) || (is_class && !is_score);
}

static void place_output(parts *found, const sn_output *output)
{
    const int64_t size = sn_output_count(output);
    const bool is_count = sn_output_is_called(output, "num");
    const bool is_column = output->rank > 0 && size == found->count && !is_count &&
                           (size > 0 || sn_output_dim(output, -1) <= 1);
    /* A batch axis may stand before the objects, and a channel axis after them. */
    const bool has_plane_each =
        (output->rank == 3 || (output->rank == 4 && output->dims[1] == 1)) &&
        output->dims[0] == found->count;
    const bool has_batch_of_planes =
        output->rank == 4 && output->dims[0] == 1 && output->dims[1] == found->count;
    if (is_column && !found->scores && !is_class_numbers(output))
        found->scores = output;
    else if (is_column && !found->classes)
        found->classes = output;
    else if (size == 1 && (is_count || output->rank < 2))
        found->valid_count = output;
    else if ((has_plane_each || has_batch_of_planes) && sn_output_dim(output, -1) == 3)
        found->keypoints = output;
    else if ((has_plane_each || has_batch_of_planes) && output->rank == 4)
        found->masks = output;
}

static const sn_output *find_boxes(const sn_outputs *outputs, int columns)
{
    for (int i = 0; i < outputs->count; i++) {
        const sn_output *output = &outputs->items[i];
        if (is_usable(output) && output->rank >= 2 && sn_output_spans(output, 2) &&
            sn_output_dim(output, -1) == columns && !is_class_numbers(output) &&
            !sn_output_is_called(output, "score"))
            return output;
    }
    return NULL;
}

static bool find_parts_with(const sn_outputs *outputs, int box_columns, parts *found)
{
    *found = (parts){ .boxes = find_boxes(outputs, box_columns) };
    if (!found->boxes)
        return false;
    found->count = sn_output_dim(found->boxes, -2);
    found->scores = box_columns > 4 ? found->boxes : NULL;
    for (int i = 0; i < outputs->count; i++)
        if (&outputs->items[i] != found->boxes && is_usable(&outputs->items[i]))
            place_output(found, &outputs->items[i]);
    /* Masks of another size are relative to their boxes. */
    if (found->masks && found->count > 0 &&
        (found->masks->dims[2] != outputs->input_height ||
         found->masks->dims[3] != outputs->input_width))
        found->masks = NULL;
    /* PaddleDetection's six columns come with a count, which could pass for one class number. */
    if (box_columns == ROTATED_COLUMNS)
        return found->classes && sn_output_is_called(found->classes, "label");
    /* A detector of one class may give none. Before NMS its boxes would have a batch axis. */
    const bool is_final = found->boxes->rank == 2 && found->count != 1;
    return found->scores && (found->classes || found->keypoints || is_final ||
                             sn_model_uses(outputs->model, "NonMaxSuppression"));
}

static bool find_parts(const sn_outputs *outputs, parts *found)
{
    return find_parts_with(outputs, 4, found) || find_parts_with(outputs, PACKED_COLUMNS, found) ||
           find_parts_with(outputs, ROTATED_COLUMNS, found);
}

static bool is_rotated(const parts *found)
{
    return sn_output_dim(found->boxes, -1) == ROTATED_COLUMNS;
}

bool sn_has_scores_after_boxes(const sn_outputs *outputs)
{
    parts found;
    return find_parts(outputs, &found) && found.scores == found.boxes;
}

static sn_match match(const sn_outputs *outputs, const sn_recipe *recipe)
{
    parts found;
    if (!find_parts(outputs, &found) || (recipe->task == SN_TASK_SEGMENT && !found.masks) ||
        (recipe->task == SN_TASK_POSE && !found.keypoints) ||
        (recipe->task == SN_TASK_OBB && !is_rotated(&found)))
        return SN_NO_MATCH;
    const bool is_rtdetr = sn_model_find_input(outputs->model, "orig_target_sizes") >= 0;
    const bool are_lists =
        found.scores->rank < found.boxes->rank ||
        (found.classes ? is_class_numbers(found.classes)
                       : sn_selects_rows(outputs->model) || found.scores == found.boxes);
    sn_match result = sn_match_if(are_lists && !is_rtdetr, found.classes ? 0 : 1);
    result.task = found.masks ? SN_TASK_SEGMENT : found.keypoints ? SN_TASK_POSE : SN_TASK_DETECT;
    if (is_rotated(&found))
        result.task = SN_TASK_OBB;
    return result;
}

static bool are_whole_numbers(sn_table column)
{
    for (int64_t row = 0; row < column.rows; row++)
        if (sn_table_at(column, row, 0) != floorf(sn_table_at(column, row, 0)))
            return false;
    return true;
}

/* Describes the masks or keypoints that the task needs. They have a row for each box. */
static sn_table read_extras(sn_reading *reading, const parts *found)
{
    const sn_output *output = NULL;
    reading->extras.step = 1;
    if (reading->recipe->task == SN_TASK_SEGMENT && found->masks) {
        output = found->masks;
        reading->extras.mask_height = (int)output->dims[2];
        reading->extras.mask_width = (int)output->dims[3];
    } else if (reading->recipe->task == SN_TASK_POSE && found->keypoints) {
        output = found->keypoints;
        reading->extras.keypoint_count = (int)sn_output_dim(output, -2);
        reading->extras.point_values = 3;
    }
    if (!output || found->count == 0)
        return (sn_table){ 0 };
    const int64_t size = sn_output_count(output) / found->count;
    return (sn_table){ sn_read_floats(reading, output), found->count, size, size, 1 };
}

/* The last value of each object in `output`. An output that is missing gives zeros. */
static sn_table read_column(sn_reading *reading, const sn_output *output, int64_t count)
{
    static const float zero = 0;
    if (!output || count == 0)
        return (sn_table){ &zero, count, 1, 0, 1 };
    const int64_t step = sn_output_count(output) / count;
    const sn_table all = { sn_read_floats(reading, output), count, step, step, 1 };
    return sn_table_columns(all, step - 1, 1);
}

static sn_status read_outputs(sn_reading *reading)
{
    parts found;
    if (!find_parts(reading->outputs, &found))
        return SN_OK;
    sn_table boxes = sn_read_table(reading, found.boxes);
    const sn_table extras = read_extras(reading, &found);
    sn_table scores = read_column(reading, found.scores, found.count);
    sn_table classes = read_column(reading, found.classes, found.count);
    const float *valid = found.valid_count ? sn_read_floats(reading, found.valid_count) : NULL;
    if (reading->scratch->failed)
        return SN_OK;
    if (valid && *valid < (float)found.count)
        boxes.rows = scores.rows = classes.rows = (int64_t)ceilf(fmaxf(*valid, 0));
    sn_check_for_nan(reading, found.scores, scores);
    /* TensorFlow Lite's outputs have no telling names or types, and come in either order. */
    if (found.classes && !is_class_numbers(found.classes) && are_whole_numbers(scores) &&
        !are_whole_numbers(classes)) {
        const sn_table swapped = scores;
        scores = classes;
        classes = swapped;
        sn_check_for_nan(reading, found.classes, scores);
    }
    /* A rotated box's centre and size are taken as they are. */
    sn_box_order order = SN_ORDER_XYXY;
    sn_status status = is_rotated(&found)
                           ? SN_OK
                           : sn_settle_corner_order(reading, found.boxes, boxes, scores, &order);
    for (int64_t row = 0; status == SN_OK && row < boxes.rows; row++) {
        if (sn_table_at(classes, row, 0) == -1)
            continue;
        sn_candidate candidate = sn_candidate_from_row(boxes, row, order);
        sn_candidate_scale(&candidate, (float)reading->placement.width / reading->told_width,
                           (float)reading->placement.height / reading->told_height);
        candidate.box[4] = is_rotated(&found) ? sn_table_at(boxes, row, 4) : 0;
        candidate.score = sn_table_at(scores, row, 0);
        candidate.extras = extras.data ? sn_table_cell(extras, row, 0) : NULL;
        status = sn_offer_as(reading, candidate, sn_table_at(classes, row, 0));
    }
    return status;
}

const sn_head sn_head_nms = {
    .name = "nms",
    .summary = "final boxes [N,4] and scores [N], or both as [N,5], and classes [N]",
    .task = SN_TASK_DETECT,
    .other_tasks =
        SN_TASK_BIT(SN_TASK_SEGMENT) | SN_TASK_BIT(SN_TASK_POSE) | SN_TASK_BIT(SN_TASK_OBB),
    .flags = SN_HEAD_OPEN_BOXES | SN_HEAD_BACKGROUND | SN_HEAD_NO_BATCH | SN_HEAD_FINAL_SCORES |
             SN_HEAD_ONE_CLASS | SN_HEAD_MANY_OUTPUTS,
    .match = match,
    .read = read_outputs,
};
