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
        const bool has_no_spare_class =
            recipe->labels.count > 0 ? recipe->labels.count == pair.columns : samples_attention;
        return sn_match_if(sn_pair_is_of_queries(pair) && has_no_spare_class, pair.columns);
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
    const sn_activation asked = reading->recipe->activation;
    const sn_table boxes = sn_read_table(reading, pair.boxes);
    const sn_table scores =
        sn_table_activate(reading, sn_read_pair_scores(reading, pair),
                          asked == SN_ACTIVATION_AUTO ? SN_ACTIVATION_SIGMOID : asked);
    for (int64_t row = 0; boxes.data && scores.data && row < boxes.rows; row++) {
        sn_candidate candidate = sn_query_candidate(reading, boxes, row);
        for (candidate.index = 0; candidate.index < scores.columns; candidate.index++) {
            candidate.score = sn_table_at(scores, row, candidate.index);
            sn_offer(reading, &candidate);
        }
    }
    return SN_OK;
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

static sn_status read_rows(sn_reading *reading, sn_table table)
{
    const bool has_classes = ends_with_class_numbers(table);
    const sn_table scores = sn_table_columns(table, 4, table.columns - 4);
    if (!sn_table_is_within(sn_table_columns(table, 0, 4), -4, 4))
        return sn_fail(reading->error, SN_BAD_ARGUMENT,
                       "the rtdetr head found pixels where fractions of the picture should be, so "
                       "it is the wrong one for this model; choose another with --head");
    sn_status status = SN_OK;
    for (int64_t row = 0; status == SN_OK && row < table.rows; row++) {
        sn_candidate candidate = sn_query_candidate(reading, table, row);
        candidate.score = sn_table_at(scores, row, 0);
        if (has_classes)
            status = sn_offer_as(reading, candidate, sn_table_at(scores, row, 1));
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
    const sn_table table =
        sn_read_table(reading, sn_pick_output(reading->outputs, reading->recipe, sn_is_table));
    return table.data ? read_rows(reading, table) : SN_OK;
}

const sn_head sn_head_rtdetr = {
    .name = "rtdetr",
    .summary = "centred boxes as fractions with sigmoid scores, or labels, boxes and scores",
    .task = SN_TASK_DETECT,
    .match = match,
    .read = read_outputs,
};
