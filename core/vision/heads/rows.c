/* The detections that NMS inside the graph kept, one on each row: a box, a score and a class in
 * some order, and perhaps the number of the image before them. */
#include "core/vision/heads/rows.h"

#include <string.h>

#include "core/vision/heads/yolo.h"

#define COLUMNS 6

typedef struct {
    int box, score, class_number;
} layout;

static const layout layouts[] = {
    [SN_COLUMNS_BOX_SCORE_CLASS] = { 0, 4, 5 }, /* Ultralytics and YOLO-NAS */
    [SN_COLUMNS_BOX_CLASS_SCORE] = { 0, 5, 4 }, /* YOLOv7 */
    [SN_COLUMNS_CLASS_SCORE_BOX] = { 2, 1, 0 }, /* PaddleDetection, and Caffe's SSD */
    [SN_COLUMNS_CLASS_BOX_SCORE] = { 1, 5, 0 }, [SN_COLUMNS_SCORE_CLASS_BOX] = { 2, 0, 1 },
    [SN_COLUMNS_SCORE_BOX_CLASS] = { 1, 0, 5 },
};

/* ---- Testing an order against the values ---- */

/* What is wrong with reading the table so, or NULL. -1 marks a row that is padding. */
static const char *find_fault(sn_table table, layout at, float slack, bool has_corners)
{
    for (int64_t row = 0; row < table.rows; row++) {
        const float class_number = sn_table_at(table, row, at.class_number);
        const float score = sn_table_at(table, row, at.score);
        if (fabsf(class_number - roundf(class_number)) > slack || roundf(class_number) < -1)
            return "no class number where one should be";
        if (class_number != -1 && (score > SN_MAX_PROBABILITY || score < -1))
            return "no probability where one should be";
    }
    if (has_corners && !sn_may_be_corners(sn_table_columns(table, at.box, 4),
                                          sn_table_columns(table, at.score, 1)))
        return "boxes with x2 < x1 or y2 < y1 where corners should be";
    return NULL;
}

static sn_status check_layout(sn_reading *reading, sn_table table, layout at, bool has_corners)
{
    const char *fault = find_fault(table, at, sn_class_slack(reading), has_corners);
    if (!fault)
        return SN_OK;
    return sn_fail(reading->error, SN_BAD_ARGUMENT,
                   "the %s head found %s; choose another --head, or give --head rows with the "
                   "model's --columns and --box-order",
                   reading->recipe->head, fault);
}

sn_status sn_check_columns(sn_reading *reading, sn_table table, sn_columns columns)
{
    return check_layout(reading, table, layouts[columns], reading->recipe->task != SN_TASK_OBB);
}

static int64_t count_scores(sn_table table, layout at)
{
    int64_t count = 0;
    for (int64_t row = 0; row < table.rows; row++)
        count += sn_table_at(table, row, at.score) > 0;
    return count;
}

static bool read_alike(sn_table table, layout a, layout b)
{
    for (int64_t row = 0; row < table.rows; row++) {
        const float score = sn_table_at(table, row, a.score);
        if (score != sn_table_at(table, row, b.score) || (score > 0 && a.box != b.box))
            return false;
    }
    return true;
}

/* A score of 1 beside class 0 fits two orders, but no model lists a box with a score of 0. */
static sn_status find_layout(sn_reading *reading, sn_table table, layout *found)
{
    const bool has_corners = reading->recipe->box_order == SN_ORDER_AUTO;
    int64_t most_scores = -1;
    bool is_ambiguous = false;
    for (int order = SN_COLUMNS_BOX_SCORE_CLASS; order <= SN_COLUMNS_CLASS_SCORE_BOX; order++) {
        if (find_fault(table, layouts[order], 0, has_corners))
            continue;
        const int64_t scores = count_scores(table, layouts[order]);
        if (scores == most_scores) {
            is_ambiguous |= scores > 0 && !read_alike(table, *found, layouts[order]);
        } else if (scores > most_scores) {
            *found = layouts[order];
            most_scores = scores;
            is_ambiguous = false;
        }
    }
    if (most_scores < 0)
        return sn_fail(reading->error, SN_BAD_ARGUMENT,
                       "the model's rows are not corners, a score and a class in any usual order; "
                       "give its --columns and --box-order, or another --head");
    return is_ambiguous ? sn_fail(reading->error, SN_BAD_VALUE,
                                  "the model's rows fit two orders; give its --columns")
                        : SN_OK;
}

/* ---- Reading ---- */

static bool is_rows(const sn_output *output)
{
    const int64_t columns = sn_output_dim(output, -1);
    return sn_is_list(output) && (columns == COLUMNS || columns == COLUMNS + 1);
}

/* The first image's rows, less the column that says so. Caffe's SSD ends its list with a -1. */
static sn_status take_own_rows(sn_reading *reading, sn_table *table)
{
    float *own = sn_arena_array(reading->scratch, table->rows, COLUMNS * sizeof *own);
    if (!own)
        return sn_fail_no_memory(reading->error);
    bool has_first = false;
    for (int64_t row = 0; row < table->rows; row++)
        has_first |= sn_table_at(*table, row, 0) == 0;
    int64_t count = 0;
    for (int64_t row = 0; row < table->rows && sn_table_at(*table, row, 0) != -1; row++) {
        const float image = sn_table_at(*table, row, 0);
        /* The other images of a fixed batch are copies of the first, so it has rows if they do. */
        if (image != floorf(image) || image < 0 || !has_first)
            return sn_fail(reading->error, SN_BAD_ARGUMENT,
                           "the %s head found %g where the number of an image should be; choose "
                           "another --head",
                           reading->recipe->head, image);
        if (image == 0)
            memcpy(own + COLUMNS * count++, sn_table_cell(*table, row, 1), COLUMNS * sizeof *own);
    }
    *table = (sn_table){ own, count, COLUMNS, COLUMNS, 1 };
    return SN_OK;
}

static sn_status offer_rows(sn_reading *reading, sn_table table, layout at, sn_box_order order)
{
    const sn_table boxes = sn_table_columns(table, at.box, 4);
    sn_status status = SN_OK;
    for (int64_t row = 0; status == SN_OK && row < table.rows; row++) {
        const float class_number = sn_table_at(table, row, at.class_number);
        sn_candidate candidate = sn_candidate_from_row(boxes, row, order);
        candidate.score = sn_table_at(table, row, at.score);
        if (class_number != -1)
            status = sn_offer_as(reading, candidate, class_number);
    }
    return status;
}

static sn_status read_table(sn_reading *reading, const sn_output *output, sn_table *table)
{
    *table = sn_read_table(reading, output);
    if (!table->data)
        return sn_fail_no_memory(reading->error);
    const sn_status status = table->columns > COLUMNS ? take_own_rows(reading, table) : SN_OK;
    sn_check_for_nan(reading, output, *table);
    return status;
}

static sn_status read_in_order(sn_reading *reading, sn_columns columns)
{
    sn_table table;
    sn_status status =
        read_table(reading, sn_pick_output(reading->outputs, reading->recipe, is_rows), &table);
    if (status == SN_OK)
        status = sn_check_columns(reading, table, columns);
    return status == SN_OK ? offer_rows(reading, table, layouts[columns], SN_ORDER_XYXY) : status;
}

static sn_status read_in_any_order(sn_reading *reading)
{
    const sn_output *output = sn_pick_output(reading->outputs, reading->recipe, is_rows);
    const sn_columns columns = reading->recipe->columns;
    layout at = layouts[columns];
    sn_box_order order;
    sn_table table;
    sn_status status = read_table(reading, output, &table);
    if (status == SN_OK)
        status = columns == SN_COLUMNS_AUTO ? find_layout(reading, table, &at)
                                            : check_layout(reading, table, at, false);
    if (status == SN_OK)
        status = sn_settle_corner_order(reading, output, sn_table_columns(table, at.box, 4),
                                        sn_table_columns(table, at.score, 1), &order);
    return status == SN_OK ? offer_rows(reading, table, at, order) : status;
}

/* ---- The heads ---- */

static bool has_list_of(const sn_outputs *outputs, const sn_recipe *recipe, int columns)
{
    const sn_output *output = sn_pick_output(outputs, recipe, is_rows);
    return output && output->rank == 2 && output->dims[1] == columns;
}

static sn_match match_yolov7(const sn_outputs *outputs, const sn_recipe *recipe)
{
    return has_list_of(outputs, recipe, COLUMNS + 1) ? sn_match_if(false, 0) : SN_NO_MATCH;
}

static sn_status read_yolov7(sn_reading *reading)
{
    return read_in_order(reading, SN_COLUMNS_BOX_CLASS_SCORE);
}

static sn_match match_paddle(const sn_outputs *outputs, const sn_recipe *recipe)
{
    if (!has_list_of(outputs, recipe, COLUMNS))
        return SN_NO_MATCH;
    return sn_match_if(sn_model_find_input(outputs->model, "scale_factor") >= 0, 0);
}

static sn_status read_paddle(sn_reading *reading)
{
    return read_in_order(reading, SN_COLUMNS_CLASS_SCORE_BOX);
}

/* [1,N,6] and [1,N,7] fit other heads too, and [1,7] may be a classifier's. */
static sn_match match_rows(const sn_outputs *outputs, const sn_recipe *recipe)
{
    const sn_output *output = sn_pick_output(outputs, recipe, is_rows);
    if (!output)
        return SN_NO_MATCH;
    const bool is_final = sn_model_uses(outputs->model, "NonMaxSuppression");
    const bool is_list = output->rank == 2 && (is_final || output->dims[0] != 1);
    const bool is_caffes = output->rank == 4 && output->dims[3] > COLUMNS;
    const bool is_alone = outputs->count == 1 || (is_final && output->dims[1] > COLUMNS);
    return sn_match_if((is_list || is_caffes) && is_alone &&
                           match_paddle(outputs, recipe).level != SN_MATCH_LIKELY,
                       0);
}

#define FINAL_ROWS (SN_HEAD_NO_BATCH | SN_HEAD_FINAL_SCORES | SN_HEAD_ONE_CLASS)

const sn_head sn_head_yolov7_nms = {
    .name = "yolov7-nms",
    .summary = "[N,7]: image, corners, class, score",
    .task = SN_TASK_DETECT,
    .flags = FINAL_ROWS,
    .match = match_yolov7,
    .read = read_yolov7,
};

const sn_head sn_head_paddle = {
    .name = "paddle",
    .summary = "[N,6]: class, score, corners",
    .task = SN_TASK_DETECT,
    .flags = FINAL_ROWS,
    .match = match_paddle,
    .read = read_paddle,
};

const sn_head sn_head_rows = {
    .name = "rows",
    .summary = "[N,6] or [N,7]: a final box, score and class in any order",
    .task = SN_TASK_DETECT,
    .flags = FINAL_ROWS | SN_HEAD_OPEN_BOXES | SN_HEAD_BACKGROUND,
    .match = match_rows,
    .read = read_in_any_order,
};
