/* YOLOX: a row for each cell, of offset, log size, objectness and class scores. */
#include "core/vision/heads/yolo.h"

/* No box is e to the power of this many cells wide. */
#define MAX_LOG_SIZE 16

static sn_match match(const sn_outputs *outputs, const sn_recipe *recipe)
{
    const sn_output *output = sn_pick_output(outputs, recipe, sn_is_table);
    if (!output || output->dims[2] < 6 || sn_find_pyramid(outputs, output->dims[1]).finest == 0)
        return SN_NO_MATCH;
    /* NanoDet-Plus is undecoded too, with 32 columns after the scores. */
    const bool is_nanodet = output->dims[2] - 32 == recipe->labels.count ||
                            sn_find_pyramid(outputs, output->dims[1]).coarsest == 64;
    const int64_t classes = output->dims[2] - 5;
    return sn_match_if(output->is_undecoded && (!is_nanodet || classes == recipe->labels.count),
                       classes);
}

static sn_status read_outputs(sn_reading *reading)
{
    const sn_outputs *outputs = reading->outputs;
    const sn_output *output = sn_pick_output(outputs, reading->recipe, sn_is_table);
    const sn_table table = sn_read_table(reading, output);
    const sn_table scores = sn_read_scores(
        reading, output, sn_table_columns(table, 4, table.columns - 4), SN_ACTIVATION_NONE);
    if (!sn_table_is_within(sn_table_columns(table, 2, 2), -INFINITY, MAX_LOG_SIZE))
        return sn_fail(reading->error, SN_BAD_ARGUMENT,
                       "the yolox head found pixels where the logarithm of a size should be, so "
                       "the boxes are decoded already; give --head yolov5");
    const sn_table classes = sn_table_columns(scores, 1, scores.columns - 1);
    const sn_pyramid pyramid = sn_find_pyramid(outputs, table.rows);
    int64_t row = 0;
    for (int stride = pyramid.finest; scores.data && stride <= pyramid.coarsest; stride *= 2) {
        const int64_t cells = sn_cells_at(outputs, stride);
        for (int64_t cell = 0; cell < cells; cell++, row++) {
            const float objectness = sn_table_at(scores, row, 0);
            if (objectness > reading->recipe->conf)
                sn_offer_classes(reading, sn_cell_candidate(outputs, table, row, cell, stride),
                                 classes, row, objectness);
        }
    }
    return SN_OK;
}

const sn_head sn_head_yolox = {
    .name = "yolox",
    .summary = "[1,N,5+classes]: offset in the cell, log size, objectness, scores",
    .task = SN_TASK_DETECT,
    .flags = SN_HEAD_NEEDS_NMS,
    .match = match,
    .read = read_outputs,
};
