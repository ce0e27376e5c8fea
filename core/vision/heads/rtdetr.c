/* RT-DETR and its kin, which are exported in four forms: with the authors' post-processor; as
 * logits and boxes; and by Ultralytics, with every class's score or with the best class alone. */
#include "core/vision/heads/pairs.h"

static sn_match match(const sn_outputs *outputs, const sn_recipe *recipe)
{
    const bool samples_attention = sn_model_uses(outputs->model, "GridSample");
    if (sn_head_nms.match(outputs, recipe).level != SN_MATCH_NO)
        return sn_match_if(sn_model_find_input(outputs->model, "orig_target_sizes") >= 0, 0);

    const sn_pair pair = sn_find_pair(outputs);
    if (pair.boxes) {
        const bool has_no_spare_class = recipe->labels.count > 0
                                            ? sn_labels_can_name(&recipe->labels, pair.columns)
                                            : samples_attention;
        if (recipe->background != SN_BACKGROUND_NONE && pair.columns < 2)
            return SN_NO_MATCH;
        return sn_match_if((sn_pair_is_of_queries(pair) && has_no_spare_class) ||
                               sn_pair_is_of_rf_detr(pair),
                           sn_classes_among(recipe, pair.columns));
    }
    const sn_output *output = sn_pick_output(outputs, recipe, sn_is_table);
    if (!output || output->dims[2] < 5)
        return SN_NO_MATCH;
    const int64_t columns = output->dims[2];
    return sn_match_if(samples_attention && columns != 6, columns == 6 ? 0 : columns - 4);
}

/* Every pair of a query and a class competes, so a box can be listed under several classes. */
static sn_status read_logits(sn_reading *reading, sn_pair pair)
{
    const sn_table boxes = sn_read_table(reading, pair.boxes);
    sn_table scores = sn_read_scores(reading, pair.scores, sn_read_pair_scores(reading, pair),
                                     SN_ACTIVATION_SIGMOID);
    const int first_class = sn_drop_background(reading->recipe, &scores);
    for (int64_t row = 0; boxes.data && scores.data && row < boxes.rows; row++) {
        sn_candidate candidate = sn_query_candidate(reading, boxes, row);
        for (int column = 0; column < scores.columns; column++) {
            candidate.index = first_class + column;
            candidate.score = sn_table_at(scores, row, column);
            sn_offer(reading, &candidate);
        }
    }
    return sn_check_query_boxes(reading, boxes);
}

/* Six columns are the scores of two classes, or a score and a class. No sigmoid gives a whole
 * number on every row. */
static bool ends_with_class_numbers(sn_table table)
{
    for (int64_t row = 0; table.columns == 6 && row < table.rows; row++)
        if (sn_table_at(table, row, 5) != floorf(sn_table_at(table, row, 5)))
            return false;
    return table.columns == 6;
}

static sn_status read_rows(sn_reading *reading, const sn_output *output, sn_table table)
{
    const bool has_classes = ends_with_class_numbers(table);
    const sn_table scores = sn_read_scores(
        reading, output, sn_table_columns(table, 4, has_classes ? 1 : table.columns - 4),
        SN_ACTIVATION_NONE);
    sn_status status = sn_check_query_boxes(reading, table);
    for (int64_t row = 0; scores.data && status == SN_OK && row < table.rows; row++) {
        sn_candidate candidate = sn_query_candidate(reading, table, row);
        candidate.score = sn_table_at(scores, row, 0);
        if (has_classes)
            status = sn_offer_as(reading, candidate, sn_table_at(table, row, 5));
        else
            sn_offer_classes(reading, candidate, scores, row, 1);
    }
    return status;
}

static sn_status read_outputs(sn_reading *reading)
{
    if (sn_head_nms.match(reading->outputs, reading->recipe).level != SN_MATCH_NO)
        return sn_head_nms.read(reading);
    const sn_pair pair = sn_find_pair(reading->outputs);
    if (pair.boxes)
        return read_logits(reading, pair);
    const sn_output *output = sn_pick_output(reading->outputs, reading->recipe, sn_is_table);
    const sn_table table = sn_read_table(reading, output);
    return table.data ? read_rows(reading, output, table) : SN_OK;
}

const sn_head sn_head_rtdetr = {
    .name = "rtdetr",
    .summary = "centred boxes as fractions with sigmoid scores, or labels, boxes and scores",
    .task = SN_TASK_DETECT,
    .flags = SN_HEAD_CENTRED | SN_HEAD_BACKGROUND,
    .match = match,
    .read = read_outputs,
};
