/* YOLOv8, v9, 11 and 12: a column for each cell, of centre, size and class scores. Some exports
 * have it transposed. */
#include "core/vision/heads/yolo.h"

#define LANES 16

static bool has_cells_last(const sn_outputs *outputs, const sn_output *output)
{
    if (sn_find_pyramid(outputs, output->dims[2]).finest > 0)
        return true;
    return sn_find_pyramid(outputs, output->dims[1]).finest == 0;
}

static sn_match match(const sn_outputs *outputs, const sn_recipe *recipe)
{
    const sn_output *output = sn_pick_output(outputs, recipe, sn_is_table);
    const int64_t extras = sn_yolo_extra_columns(outputs, recipe);
    if (!output || extras < 0)
        return SN_NO_MATCH;
    const bool cells_last = has_cells_last(outputs, output);
    const int64_t classes = output->dims[cells_last ? 1 : 2] - 4 - extras;
    if (classes < 1)
        return SN_NO_MATCH;
    const bool is_likely = cells_last ? sn_find_pyramid(outputs, output->dims[2]).finest > 0
                                      : classes == recipe->labels.count;
    sn_match found = sn_match_if(is_likely && !output->is_undecoded, classes);
    found.task = sn_yolo_task(outputs, recipe);
    /* Only a rotated box is decoded with a cosine. */
    if (found.task == SN_TASK_DETECT && sn_model_uses(outputs->model, "Cos"))
        found.task = SN_TASK_OBB;
    return found;
}

/* In blocks of a fixed size, which compilers turn into vector instructions. */
static void raise_to(float *restrict highest, const float *restrict values, int64_t count)
{
    int64_t at = 0;
    for (; at + LANES <= count; at += LANES)
        for (int i = 0; i < LANES; i++)
            highest[at + i] = values[at + i] > highest[at + i] ? values[at + i] : highest[at + i];
    for (; at < count; at++)
        highest[at] = values[at] > highest[at] ? values[at] : highest[at];
}

/* Each row's highest score, or 0 if that is higher. NULL if memory runs out. */
static const float *highest_scores(sn_reading *reading, sn_table scores)
{
    float *highest = sn_arena_array(reading->scratch, scores.rows, sizeof *highest);
    if (!highest || !scores.data)
        return NULL;
    if (scores.row_step == 1)
        for (int64_t column = 0; column < scores.columns; column++)
            raise_to(highest, sn_table_cell(scores, 0, column), scores.rows);
    else
        for (int64_t row = 0; row < scores.rows; row++)
            highest[row] = sn_table_at(scores, row, sn_table_best(scores, row));
    return highest;
}

static sn_status read_outputs(sn_reading *reading)
{
    const sn_recipe *recipe = reading->recipe;
    const sn_output *output = sn_pick_output(reading->outputs, recipe, sn_is_table);
    sn_table table = sn_read_table(reading, output);
    if (has_cells_last(reading->outputs, output))
        table = sn_table_transpose(table);
    const int64_t first_extra = table.columns - sn_yolo_extra_columns(reading->outputs, recipe);
    const sn_table scores = sn_read_scores(
        reading, output, sn_table_columns(table, 4, first_extra - 4), SN_ACTIVATION_NONE);
    const float *highest = highest_scores(reading, scores);
    sn_box_order order;
    const sn_status status = sn_settle_centred_order(reading, table, &order);
    sn_yolo_describe_extras(reading, table);
    for (int64_t row = 0; highest && row < table.rows; row++)
        if (highest[row] > recipe->conf)
            sn_offer_classes(reading, sn_yolo_candidate(reading, table, row, first_extra, order),
                             scores, row, 1);
    return status;
}

const sn_head sn_head_yolov8 = {
    .name = "yolov8",
    .summary = "[1,4+classes,N]: centre, size, scores",
    .task = SN_TASK_DETECT,
    .other_tasks =
        SN_TASK_BIT(SN_TASK_SEGMENT) | SN_TASK_BIT(SN_TASK_POSE) | SN_TASK_BIT(SN_TASK_OBB),
    .flags = SN_HEAD_NEEDS_NMS | SN_HEAD_CENTRED,
    .match = match,
    .read = read_outputs,
};
