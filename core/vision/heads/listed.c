/* Two layouts that list every object that NMS inside the graph kept, one on each row. */
#include "core/vision/heads/yolo.h"

typedef struct {
    int columns;
    int box, score, class_number, picture; /* their columns; `picture` may be -1 */
} list_layout;

static const list_layout yolov7_layout = { 7, 1, 6, 5, 0 };
static const list_layout paddle_layout = { 6, 2, 1, 0, -1 };

static const sn_output *pick_list(const sn_outputs *outputs, const sn_recipe *recipe,
                                  const list_layout *layout)
{
    const sn_output *output = sn_pick_output(outputs, recipe, sn_is_list);
    return output && output->rank == 2 && output->dims[1] == layout->columns ? output : NULL;
}

static sn_status read_list(sn_reading *reading, const list_layout *layout)
{
    const sn_table table =
        sn_read_table(reading, pick_list(reading->outputs, reading->recipe, layout));
    const sn_table boxes = sn_table_columns(table, layout->box, 4);
    sn_status status = SN_OK;
    for (int64_t row = 0; table.data && status == SN_OK && row < table.rows; row++) {
        const float class_number = sn_table_at(table, row, layout->class_number);
        /* A class of -1 marks a row that is padding. */
        if (class_number == -1 ||
            (layout->picture >= 0 && sn_table_at(table, row, layout->picture) != 0))
            continue;
        sn_candidate candidate = sn_candidate_from_row(boxes, row, SN_ORDER_XYXY);
        candidate.score = sn_table_at(table, row, layout->score);
        status = sn_offer_as(reading, candidate, class_number);
    }
    return status;
}

static sn_match match_yolov7(const sn_outputs *outputs, const sn_recipe *recipe)
{
    if (!pick_list(outputs, recipe, &yolov7_layout))
        return SN_NO_MATCH;
    return sn_match_if(sn_model_uses(outputs->model, "NonMaxSuppression"), 0);
}

static sn_status read_yolov7(sn_reading *reading)
{
    return read_list(reading, &yolov7_layout);
}

static sn_match match_paddle(const sn_outputs *outputs, const sn_recipe *recipe)
{
    if (!pick_list(outputs, recipe, &paddle_layout))
        return SN_NO_MATCH;
    return sn_match_if(sn_model_find_input(outputs->model, "scale_factor") >= 0, 0);
}

static sn_status read_paddle(sn_reading *reading)
{
    return read_list(reading, &paddle_layout);
}

const sn_head sn_head_yolov7_nms = {
    .name = "yolov7-nms",
    .summary = "[N,7]: picture, corners, class, score",
    .task = SN_TASK_DETECT,
    .flags = SN_HEAD_NO_BATCH,
    .match = match_yolov7,
    .read = read_yolov7,
};

const sn_head sn_head_paddle = {
    .name = "paddle",
    .summary = "[N,6]: class, score, corners",
    .task = SN_TASK_DETECT,
    .flags = SN_HEAD_NO_BATCH,
    .match = match_paddle,
    .read = read_paddle,
};
