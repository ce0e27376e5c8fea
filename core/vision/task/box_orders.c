/* Testing what four numbers are taken to mean against their values. Every row counts, however low
 * its score, as a detector gives boxes of one form throughout. */
#include <string.h>

#include "core/vision/task/reading.h"

/* Centres that are spread over an image are not left of their own widths in so many boxes. */
#define TELLING_COUNT 64

typedef struct {
    int64_t count;    /* of the rows that are not padding */
    int64_t inverted; /* x2 < x1 or y2 < y1, if they were corners */
    int64_t negative; /* in width or height, if they were sizes */
    float lowest_x, highest_x, largest;
} survey;

/* Padding has a box of zeros or, if there are `scores`, a score of 0. */
static survey survey_boxes(sn_table boxes, sn_table scores)
{
    survey found = { .lowest_x = INFINITY, .highest_x = -INFINITY };
    for (int64_t row = 0; boxes.data && row < boxes.rows; row++) {
        const float a = sn_table_at(boxes, row, 0), b = sn_table_at(boxes, row, 1);
        const float c = sn_table_at(boxes, row, 2), d = sn_table_at(boxes, row, 3);
        if ((a == b && b == c && c == d && a <= 0) ||
            (scores.data && sn_table_at(scores, row, 0) <= 0))
            continue;
        found.count++;
        found.inverted += c < a || d < b;
        found.negative += c < 0 || d < 0;
        found.lowest_x = a < found.lowest_x ? a : found.lowest_x;
        found.highest_x = a > found.highest_x ? a : found.highest_x;
        found.largest = c > found.largest ? c : found.largest;
    }
    return found;
}

/* A detector that does not bound its distances turns a few of its weakest boxes inside out. */
static bool is_common(int64_t count, const survey *among)
{
    return 4 * count > among->count;
}

static bool are_pixels(const survey *boxes)
{
    return boxes->largest > SN_MAX_FRACTION || boxes->highest_x > SN_MAX_FRACTION;
}

static sn_point frame_of(const sn_reading *reading, const survey *boxes)
{
    if (!are_pixels(boxes))
        return (sn_point){ 1, 1 };
    return (sn_point){ (float)reading->placement.width, (float)reading->placement.height };
}

bool sn_may_be_corners(sn_table boxes, sn_table scores)
{
    const survey found = survey_boxes(boxes, scores);
    return !is_common(found.inverted, &found);
}

sn_status sn_settle_centred_order(sn_reading *reading, sn_table boxes, sn_box_order *order)
{
    const survey found = survey_boxes(boxes, SN_NO_TABLE);
    const bool is_spread = found.highest_x - found.lowest_x > frame_of(reading, &found).x / 2;
    reading->has_pixel_boxes = are_pixels(&found);
    *order = SN_ORDER_CXCYWH;
    if (reading->recipe->box_order == SN_ORDER_CXCYWH)
        return SN_OK;
    if (found.count >= TELLING_COUNT && is_spread && 50 * found.inverted < found.count)
        *order = SN_ORDER_XYXY;
    else if (is_common(found.negative, &found))
        return sn_fail(reading->error, SN_BAD_ARGUMENT,
                       "the %s head found boxes of negative size, so they are not decoded yet; "
                       "choose another --head, such as yolox",
                       reading->recipe->head);
    return SN_OK;
}

static sn_box_order corner_order(const sn_reading *reading, const sn_output *output)
{
    if (sn_output_is_called(output, "x1y1") || sn_output_is_called(output, "xyxy"))
        return SN_ORDER_XYXY;
    if (sn_output_is_called(output, "y1x1") || sn_output_is_called(output, "yxyx"))
        return SN_ORDER_YXYX;
    /* TensorFlow puts y first, and channels last. */
    const bool is_tensorflow = strcmp(reading->recipe->head, "nms") == 0 &&
                               reading->recipe->preprocess.layout == SN_IMAGE_NHWC;
    return is_tensorflow ? SN_ORDER_YXYX : SN_ORDER_XYXY;
}

sn_status sn_settle_corner_order(const sn_reading *reading, const sn_output *output, sn_table boxes,
                                 sn_table scores, sn_box_order *order)
{
    const bool is_open = reading->recipe->box_order == SN_ORDER_AUTO;
    *order = is_open ? corner_order(reading, output) : reading->recipe->box_order;
    if (!is_open || sn_may_be_corners(boxes, scores))
        return SN_OK;
    return sn_fail(reading->error, SN_BAD_ARGUMENT,
                   "the boxes in \"%s\" are no corners, as many have x2 < x1 or y2 < y1; give "
                   "--box-order cxcywh for a centre and a size, or xywh for a corner and a size",
                   output->name);
}

static int64_t count_overshoots(sn_table boxes, sn_box_order order, sn_point frame)
{
    const float margin = 0.05F;
    int64_t count = 0;
    for (int64_t row = 0; row < boxes.rows; row++) {
        const sn_candidate read = sn_candidate_from_row(boxes, row, order);
        count += read.box[0] < -margin * frame.x || read.box[2] > (1 + margin) * frame.x ||
                 read.box[1] < -margin * frame.y || read.box[3] > (1 + margin) * frame.y;
    }
    return count;
}

sn_box_order sn_find_sized_order(const sn_reading *reading, sn_table boxes)
{
    const survey found = survey_boxes(boxes, SN_NO_TABLE);
    if (is_common(found.negative, &found))
        return SN_ORDER_AUTO;
    const int64_t as_centred = count_overshoots(boxes, SN_ORDER_CXCYWH, frame_of(reading, &found));
    const int64_t as_cornered = count_overshoots(boxes, SN_ORDER_XYWH, frame_of(reading, &found));
    if (as_cornered > 2 * as_centred)
        return SN_ORDER_CXCYWH;
    return as_centred > 2 * as_cornered ? SN_ORDER_XYWH : SN_ORDER_AUTO;
}
