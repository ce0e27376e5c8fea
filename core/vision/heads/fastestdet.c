/* FastestDet: one feature map whose channels are objectness, box and class scores. */
#include "core/vision/heads/yolo.h"

#define STRIDE 16

static bool is_feature_map(const sn_output *output)
{
    return output->rank == 4 && sn_output_spans(output, 3) && output->dims[1] > 5;
}

static sn_match match(const sn_outputs *outputs, const sn_recipe *recipe)
{
    const sn_output *output = sn_pick_output(outputs, recipe, is_feature_map);
    if (!output)
        return SN_NO_MATCH;
    const bool is_likely = outputs->count == 1 && sn_output_ends_with(output, "Concat") &&
                           output->is_undecoded && sn_model_uses(outputs->model, "Softmax") &&
                           output->dims[2] * output->dims[3] == sn_cells_at(outputs, STRIDE);
    return sn_match_if(is_likely, output->dims[1] - 5);
}

static sn_status read_outputs(sn_reading *reading)
{
    const sn_output *output = sn_pick_output(reading->outputs, reading->recipe, is_feature_map);
    const int64_t down = output->dims[2], across = output->dims[3], cells = down * across;
    const sn_table table = { sn_read_floats(reading, output), cells, output->dims[1], 1, cells };
    const sn_table classes = sn_table_columns(table, 5, table.columns - 5);
    sn_check_for_nan(reading, output, table);
    for (int64_t cell = 0; table.data && cell < cells; cell++) {
        const int64_t column = cell % across, row = cell / across;
        const float x = ((float)column + tanhf(sn_table_at(table, cell, 1))) / (float)across;
        const float y = ((float)row + tanhf(sn_table_at(table, cell, 2))) / (float)down;
        const float width = sn_sigmoid(sn_table_at(table, cell, 3));
        const float height = sn_sigmoid(sn_table_at(table, cell, 4));
        sn_candidate candidate = {
            .box = { x - width / 2, y - height / 2, x + width / 2, y + height / 2 },
            .index = (int)sn_table_best(classes, cell),
        };
        candidate.score = powf(sn_table_at(table, cell, 0), 0.6F) *
                          powf(sn_table_at(classes, cell, candidate.index), 0.4F);
        sn_candidate_scale(&candidate, (float)reading->placement.width,
                           (float)reading->placement.height);
        sn_offer(reading, &candidate);
    }
    return SN_OK;
}

const sn_head sn_head_fastestdet = {
    .name = "fastestdet",
    .summary = "[1,5+classes,H,W]: objectness, box, scores",
    .task = SN_TASK_DETECT,
    .flags = SN_HEAD_NEEDS_NMS | SN_HEAD_FINAL_SCORES | SN_HEAD_ONE_CLASS,
    .match = match,
    .read = read_outputs,
};
