/* Decoded boxes in one output and class scores in another, before NMS: UltraFace, SSD, YOLO-NAS. */
#include "core/vision/heads/pairs.h"

static sn_match match(const sn_outputs *outputs, const sn_recipe *recipe)
{
    const sn_pair pair = sn_find_pair(outputs);
    const bool has_background = recipe->background != SN_BACKGROUND_NONE;
    if (!pair.boxes || (has_background && pair.columns < 2))
        return SN_NO_MATCH;
    /* Undecoded boxes are offsets from anchors that the model does not hold. */
    const bool is_likely =
        outputs->count == 2 && !sn_pair_is_of_queries(pair) && !pair.boxes->is_undecoded;
    return sn_match_if(is_likely, sn_classes_among(recipe, pair.columns));
}

static sn_activation usual_activation(const sn_recipe *recipe, sn_table scores)
{
    if (sn_table_is_within(scores, -0.01F, 1.01F))
        return SN_ACTIVATION_NONE;
    return recipe->background == SN_BACKGROUND_NONE ? SN_ACTIVATION_SIGMOID : SN_ACTIVATION_SOFTMAX;
}

/* Boxes that are no corners have a size. As fractions beside logits they are a DETR's, whose kinds
 * differ in more than their boxes. */
static sn_status settle_order(sn_reading *reading, sn_pair pair, sn_table boxes, bool are_logits,
                              sn_box_order *order)
{
    const sn_status status = sn_settle_corner_order(reading, pair.boxes, boxes, SN_NO_TABLE, order);
    if (status == SN_OK)
        return SN_OK;
    if (are_logits && sn_table_is_within(boxes, 0, 1))
        return sn_fail(reading->error, SN_BAD_ARGUMENT,
                       "the boxes in \"%s\" are no corners, as many have x2 < x1 or y2 < y1; give "
                       "--head rtdetr if each class has a sigmoid, --head detr if the last class "
                       "is \"no object\", or else a --box-order",
                       pair.boxes->name);
    *order = sn_find_sized_order(reading, boxes);
    return *order == SN_ORDER_AUTO ? status : SN_OK;
}

/* No class but the background is sure of nearly every box. */
static bool is_background(sn_table scores, int64_t column)
{
    enum { TELLING_COUNT = 64 };
    int64_t unsure = 0;
    for (int64_t row = 0; row < scores.rows && 10 * unsure <= scores.rows; row++)
        unsure += sn_table_at(scores, row, column) < 0.9F;
    return scores.rows >= TELLING_COUNT && 10 * unsure <= scores.rows;
}

/* `scores` have both ends, so that the one which was taken for the background is passed over. */
static sn_status check_background(const sn_reading *reading, sn_table scores)
{
    const sn_background taken = reading->recipe->background;
    const char *found = NULL;
    if (taken != SN_BACKGROUND_FIRST && is_background(scores, 0))
        found = "first";
    else if (taken != SN_BACKGROUND_LAST && is_background(scores, scores.columns - 1))
        found = "last";
    if (!found)
        return SN_OK;
    return sn_fail(reading->error, SN_BAD_ARGUMENT,
                   "nearly every box has the model's %s class, so that is the background; give "
                   "--background %s",
                   found, found);
}

static sn_status read_outputs(sn_reading *reading)
{
    const sn_recipe *recipe = reading->recipe;
    const sn_pair pair = sn_find_pair(reading->outputs);
    const sn_table boxes = sn_read_table(reading, pair.boxes);
    sn_table scores = sn_read_pair_scores(reading, pair);
    const sn_activation usual = usual_activation(recipe, scores);
    scores = sn_read_scores(reading, pair.scores, scores, usual);
    sn_box_order order;
    const bool are_logits = usual != SN_ACTIVATION_NONE;
    sn_status status = settle_order(reading, pair, boxes, are_logits, &order);
    const bool may_be_softmax = pair.scores->activation == SN_ACTIVATION_SOFTMAX || are_logits;
    if (status == SN_OK && may_be_softmax && recipe->activation == SN_ACTIVATION_AUTO &&
        scores.data && scores.columns > 1)
        status = check_background(reading, scores);
    if (status != SN_OK)
        return status;
    const int first_class = sn_drop_background(recipe, &scores);
    for (int64_t row = 0; boxes.data && scores.data && row < boxes.rows; row++) {
        sn_candidate candidate = sn_candidate_from_row(boxes, row, order);
        candidate.index = first_class;
        sn_offer_classes(reading, candidate, scores, row, 1);
    }
    return SN_OK;
}

const sn_head sn_head_boxes_scores = {
    .name = "boxes-scores",
    .summary = "boxes [1,N,4] and scores [1,N,classes]",
    .task = SN_TASK_DETECT,
    .flags = SN_HEAD_NEEDS_NMS | SN_HEAD_OPEN_BOXES | SN_HEAD_BACKGROUND | SN_HEAD_MANY_OUTPUTS,
    .match = match,
    .read = read_outputs,
};
