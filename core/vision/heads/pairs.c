#include "core/vision/heads/pairs.h"

#include <string.h>

static bool is_boxes(const sn_output *output)
{
    return sn_output_is_numeric(output) && output->rank >= 3 && output->dims[0] == 1 &&
           sn_output_dim(output, -1) == 4 && sn_output_count(output) == output->dims[1] * 4;
}

static int64_t score_columns(const sn_output *scores, int64_t box_count)
{
    if (scores->rank == 2 && sn_output_spans(scores, 1) && sn_type_is_float(scores->type))
        return scores->dims[1] == box_count ? 1 : 0;
    if (!sn_is_table(scores))
        return 0;
    if (scores->dims[1] == box_count)
        return scores->dims[2];
    return scores->dims[2] == box_count ? scores->dims[1] : 0;
}

/* With four classes both outputs have the same shape, and only names and the graph tell. */
static int rank_as_boxes(const sn_output *output)
{
    return 2 * (sn_output_is_called(output, "box") || sn_output_is_called(output, "dets")) -
           4 * sn_output_is_auxiliary(output) - sn_output_ends_with(output, "Softmax") -
           2 * (sn_output_is_called(output, "score") || sn_output_is_called(output, "logit"));
}

sn_pair sn_find_pair(const sn_outputs *outputs)
{
    const sn_output *boxes = NULL;
    for (int i = 0; i < outputs->count; i++) {
        const sn_output *output = &outputs->items[i];
        if (is_boxes(output) && (!boxes || rank_as_boxes(output) > rank_as_boxes(boxes)))
            boxes = output;
    }
    sn_pair pair = { 0 };
    for (int i = 0; boxes && i < outputs->count; i++) {
        const sn_output *scores = &outputs->items[i];
        const int64_t columns = scores != boxes ? score_columns(scores, boxes->dims[1]) : 0;
        if (columns > 0 && (!pair.scores || sn_output_is_auxiliary(pair.scores)))
            pair = (sn_pair){ boxes, scores, columns };
    }
    return pair;
}

bool sn_pair_is_of_rf_detr(sn_pair pair)
{
    return pair.boxes && pair.scores->rank == 3 && strcmp(pair.boxes->name, "dets") == 0 &&
           strcmp(pair.scores->name, "labels") == 0;
}

bool sn_pair_is_of_queries(sn_pair pair)
{
    const bool is_squashed =
        sn_output_ends_with(pair.scores, "Sigmoid") || sn_output_ends_with(pair.scores, "Softmax");
    return sn_output_is_called(pair.scores, "logits") || sn_pair_is_of_rf_detr(pair) ||
           (sn_output_ends_with(pair.boxes, "Sigmoid") && !is_squashed);
}

sn_table sn_read_pair_scores(sn_reading *reading, sn_pair pair)
{
    const sn_table scores = sn_read_table(reading, pair.scores);
    const bool has_boxes_last =
        pair.scores->rank == 2 || pair.scores->dims[1] != pair.boxes->dims[1];
    return has_boxes_last ? sn_table_transpose(scores) : scores;
}

sn_status sn_check_query_boxes(sn_reading *reading, sn_table boxes)
{
    sn_box_order order;
    const bool are_fractions =
        sn_table_is_within(sn_table_columns(boxes, 0, 4), -SN_MAX_FRACTION, SN_MAX_FRACTION);
    const sn_status status = sn_settle_centred_order(reading, boxes, &order);
    reading->has_pixel_boxes = true;
    if (status != SN_OK || (are_fractions && order == SN_ORDER_CXCYWH))
        return status;
    return sn_fail(reading->error, SN_BAD_ARGUMENT,
                   "the %s head found %s, so it is the wrong one for this model; choose another "
                   "with --head, such as boxes-scores",
                   reading->recipe->head,
                   are_fractions ? "corners where centres and sizes should be"
                                 : "pixels where fractions of the image should be");
}

sn_candidate sn_query_candidate(const sn_reading *reading, sn_table boxes, int64_t row)
{
    sn_candidate candidate = sn_candidate_from_row(boxes, row, SN_ORDER_CXCYWH);
    sn_candidate_scale(&candidate, (float)reading->placement.width,
                       (float)reading->placement.height);
    return candidate;
}
