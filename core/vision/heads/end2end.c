/* YOLOv10, YOLO26 and Ultralytics' exports with NMS: final rows of corners, score and class. */
#include "core/vision/heads/rows.h"
#include "core/vision/heads/yolo.h"

static sn_match match(const sn_outputs *outputs, const sn_recipe *recipe)
{
    const sn_output *output = sn_pick_output(outputs, recipe, sn_is_list);
    const int64_t extras = sn_yolo_extra_columns(outputs, recipe);
    if (!output || extras < 0)
        return SN_NO_MATCH;
    const int64_t spare = sn_output_dim(output, -1) - 6 - extras;
    const sn_task task = sn_yolo_task(outputs, recipe);
    /* While the task is open, one more column is an angle, and several are keypoints. */
    if (spare > 0 && extras == 0 && recipe->task == SN_TASK_RAW && sn_selects_rows(outputs->model))
        return (sn_match){ SN_MATCH_POSSIBLE, 0, spare == 1 ? SN_TASK_OBB : SN_TASK_POSE };
    if (spare != 0)
        return SN_NO_MATCH;
    /* Six columns alone fit several heads; with mask weights after them, only this one. */
    sn_match found = sn_match_if(task == SN_TASK_SEGMENT && sn_selects_rows(outputs->model), 0);
    found.task = task;
    return found;
}

static sn_status read_outputs(sn_reading *reading)
{
    const sn_output *output = sn_pick_output(reading->outputs, reading->recipe, sn_is_list);
    const sn_table table = sn_read_table(reading, output);
    sn_status status =
        table.data ? sn_check_columns(reading, table, SN_COLUMNS_BOX_SCORE_CLASS) : SN_OK;
    sn_check_for_nan(reading, output, sn_table_columns(table, 4, 2));
    sn_yolo_describe_extras(reading, table);
    for (int64_t row = 0; table.data && status == SN_OK && row < table.rows; row++) {
        sn_candidate candidate = sn_yolo_candidate(reading, table, row, 6, SN_ORDER_XYXY);
        candidate.score = sn_table_at(table, row, 4);
        status = sn_offer_as(reading, candidate, sn_table_at(table, row, 5));
    }
    return status;
}

const sn_head sn_head_end2end = {
    .name = "end2end",
    .summary = "[1,N,6]: corners, score, class",
    .task = SN_TASK_DETECT,
    .other_tasks =
        SN_TASK_BIT(SN_TASK_SEGMENT) | SN_TASK_BIT(SN_TASK_POSE) | SN_TASK_BIT(SN_TASK_OBB),
    .flags = SN_HEAD_FINAL_SCORES | SN_HEAD_ONE_CLASS,
    .match = match,
    .read = read_outputs,
};
