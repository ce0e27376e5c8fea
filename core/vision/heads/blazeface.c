/* BlazeFace with NMS in the graph: a row for each face, of y1 x1 y2 x2 and six landmarks, all as
 * fractions. There is no score. */
#include "core/vision/heads/yolo.h"

#define LANDMARKS 6

static bool is_faces(const sn_output *output)
{
    return sn_is_list(output) && sn_output_dim(output, -1) == 4 + 2 * LANDMARKS;
}

static sn_match match(const sn_outputs *outputs, const sn_recipe *recipe)
{
    if (!sn_pick_output(outputs, recipe, is_faces))
        return SN_NO_MATCH;
    return sn_match_if(outputs->count == 1 && sn_model_uses(outputs->model, "NonMaxSuppression"),
                       1);
}

static sn_status read_outputs(sn_reading *reading)
{
    const sn_output *output = sn_pick_output(reading->outputs, reading->recipe, is_faces);
    const sn_table table = sn_read_table(reading, output);
    sn_box_order order;
    const sn_status status = sn_settle_corner_order(reading, output, table, SN_NO_TABLE, &order);
    sn_check_for_nan(reading, output, table);
    reading->extras = (sn_extras){ .step = 1, .keypoint_count = LANDMARKS, .point_values = 2 };
    for (int64_t row = 0; table.data && row < table.rows; row++) {
        sn_candidate candidate = sn_candidate_from_row(table, row, order);
        candidate.score = 1;
        candidate.extras = sn_table_cell(table, row, 4);
        sn_offer(reading, &candidate);
    }
    return status;
}

const sn_head sn_head_blazeface = {
    .name = "blazeface",
    .summary = "[1,N,16]: a final box and six landmarks",
    .task = SN_TASK_DETECT,
    .other_tasks = SN_TASK_BIT(SN_TASK_POSE),
    .flags = SN_HEAD_OPEN_BOXES | SN_HEAD_NO_BATCH | SN_HEAD_FINAL_SCORES | SN_HEAD_ONE_CLASS,
    .match = match,
    .read = read_outputs,
};
