/* YOLOv5, v6 and v7, and YOLOX exported with its decoding: a row for each anchor, of centre, size,
 * objectness and class scores. */
#include "core/vision/heads/yolo.h"

#define ANCHORS_PER_CELL 3

static sn_match match(const sn_outputs *outputs, const sn_recipe *recipe)
{
    const sn_output *output = sn_pick_output(outputs, recipe, sn_is_table);
    const int64_t extras = sn_yolo_extra_columns(outputs, recipe);
    const int64_t classes = output ? output->dims[2] - 5 - extras : 0;
    if (extras < 0 || classes < 1)
        return SN_NO_MATCH;
    const int64_t rows = output->dims[1];
    const bool has_anchors = rows % ANCHORS_PER_CELL == 0 &&
                             sn_find_pyramid(outputs, rows / ANCHORS_PER_CELL).finest > 0;
    /* With one row for each cell, YOLOX's exponential or the labels must show the objectness. */
    const bool is_decoded_grid =
        sn_find_pyramid(outputs, rows).finest > 0 && !output->is_undecoded &&
        (sn_model_uses(outputs->model, "Exp") ||
         (classes == recipe->labels.count && sn_output_ends_with(output, "Concat")));
    sn_match found = sn_match_if(has_anchors || is_decoded_grid, classes);
    found.task = sn_yolo_task(outputs, recipe);
    return found;
}

static sn_status read_outputs(sn_reading *reading)
{
    const sn_recipe *recipe = reading->recipe;
    const sn_output *output = sn_pick_output(reading->outputs, recipe, sn_is_table);
    const sn_table table = sn_read_table(reading, output);
    const int64_t first_extra = table.columns - sn_yolo_extra_columns(reading->outputs, recipe);
    const sn_table scores = sn_read_scores(
        reading, output, sn_table_columns(table, 4, first_extra - 4), SN_ACTIVATION_NONE);
    const sn_table classes = sn_table_columns(scores, 1, scores.columns - 1);
    sn_box_order order;
    const sn_status status = sn_settle_centred_order(reading, table, &order);
    sn_yolo_describe_extras(reading, table);
    for (int64_t row = 0; scores.data && row < table.rows; row++) {
        const float objectness = sn_table_at(scores, row, 0);
        if (objectness > recipe->conf)
            sn_offer_classes(reading, sn_yolo_candidate(reading, table, row, first_extra, order),
                             classes, row, objectness);
    }
    return status;
}

const sn_head sn_head_yolov5 = {
    .name = "yolov5",
    .summary = "[1,N,5+classes]: centre, size, objectness, scores",
    .task = SN_TASK_DETECT,
    .other_tasks = SN_TASK_BIT(SN_TASK_SEGMENT) | SN_TASK_BIT(SN_TASK_POSE),
    .flags = SN_HEAD_NEEDS_NMS | SN_HEAD_CENTRED,
    .match = match,
    .read = read_outputs,
};
