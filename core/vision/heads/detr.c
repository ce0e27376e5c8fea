/* DETR and YOLOS: for each query a softmax whose last class is "no object", and a box. */
#include "core/vision/heads/pairs.h"

static sn_match match(const sn_outputs *outputs, const sn_recipe *recipe)
{
    const sn_pair pair = sn_find_pair(outputs);
    if (!pair.boxes || pair.columns < 2)
        return SN_NO_MATCH;
    /* The families that use a sigmoid sample their attention, and have no spare class. */
    const bool has_spare_class = recipe->labels.count > 0
                                     ? sn_labels_can_name(&recipe->labels, pair.columns - 1)
                                     : !sn_model_uses(outputs->model, "GridSample");
    return sn_match_if(sn_pair_is_of_queries(pair) && has_spare_class &&
                           !sn_pair_is_of_rf_detr(pair),
                       pair.columns - 1);
}

static sn_status read_outputs(sn_reading *reading)
{
    const sn_pair pair = sn_find_pair(reading->outputs);
    const sn_table boxes = sn_read_table(reading, pair.boxes);
    const sn_table all = sn_read_scores(reading, pair.scores, sn_read_pair_scores(reading, pair),
                                        SN_ACTIVATION_SOFTMAX);
    const sn_table scores = sn_table_columns(all, 0, all.columns - 1);
    for (int64_t row = 0; boxes.data && scores.data && row < boxes.rows; row++) {
        sn_candidate candidate = sn_query_candidate(reading, boxes, row);
        candidate.index = (int)sn_table_best(scores, row);
        candidate.score = sn_table_at(scores, row, candidate.index);
        sn_offer(reading, &candidate);
    }
    return sn_check_query_boxes(reading, boxes);
}

const sn_head sn_head_detr = {
    .name = "detr",
    .summary = "logits [1,N,classes+1] and centred boxes [1,N,4] as fractions",
    .task = SN_TASK_DETECT,
    .flags = SN_HEAD_CENTRED | SN_HEAD_ONE_CLASS | SN_HEAD_MANY_OUTPUTS,
    .match = match,
    .read = read_outputs,
};
