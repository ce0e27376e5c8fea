/* Turning one picture's outputs into a result: what a head is given, and its tools. */
#ifndef SN_VISION_READING_H
#define SN_VISION_READING_H

#include <math.h>

#include "core/base/memory.h"
#include "core/base/numbers.h"
#include "core/vision/task/outputs.h"

/* A view of floats, which may be transposed. */
typedef struct {
    const float *data; /* NULL if memory ran out */
    int64_t rows, columns;
    int64_t row_step, column_step;
} sn_table;

/* An object that a detector offers, in pixels of the input tensor. */
typedef struct {
    float box[5]; /* corners; or, for SN_TASK_OBB, centre, size and angle */
    float score;
    int index;
    const float *extras; /* its keypoints, mask weights or whole mask; or NULL */
} sn_candidate;

/* What candidates' extras are. */
typedef struct {
    int64_t step;                     /* from one value to the next */
    int keypoint_count, point_values; /* x, y and, with three values, a score */
    int mask_width, mask_height;      /* of a grid that covers the input tensor; 0 for no masks */
    int weight_count;                 /* 0 if the extras are the mask's probabilities */
    const float *prototypes;          /* [weight_count][mask_height][mask_width] */
} sn_extras;

typedef struct {
    const sn_recipe *recipe;
    const sn_outputs *outputs;
    sn_placement placement;
    /* The size that the model was told to scale its boxes to, or that of the input tensor. */
    float told_width, told_height;
    int left, top; /* of this tile in the result's picture */
    sn_result *result;
    sn_arena *scratch; /* its `failed` flag stands for every check of memory that returns nothing */
    sn_error *error;

    sn_candidate *candidates;
    int candidate_count;
    sn_extras extras;
} sn_reading;

/* ---- Values ---- */

/* NULL if memory runs out. */
const float *sn_read_floats(sn_reading *reading, const sn_output *output);
/* The last axis gives the columns, and all the others the rows. */
sn_table sn_read_table(sn_reading *reading, const sn_output *output);
/* A copy with softmax along each row, or sigmoid; the table itself for any other activation. */
sn_table sn_table_activate(sn_reading *reading, sn_table table, sn_activation activation);
bool sn_table_is_within(sn_table table, float low, float high);

static inline const float *sn_table_cell(sn_table table, int64_t row, int64_t column)
{
    return table.data + row * table.row_step + column * table.column_step;
}

static inline float sn_table_at(sn_table table, int64_t row, int64_t column)
{
    return *sn_table_cell(table, row, column);
}

static inline sn_table sn_table_transpose(sn_table table)
{
    return (sn_table){ table.data, table.columns, table.rows, table.column_step, table.row_step };
}

static inline sn_table sn_table_columns(sn_table table, int64_t first, int64_t count)
{
    if (table.data && table.rows > 0)
        table.data += first * table.column_step;
    table.columns = count;
    return table;
}

/* The column of a row's highest value: the first of equals, and never NaN beside a number. */
int64_t sn_table_best(sn_table table, int64_t row);

static inline float sn_sigmoid(float x)
{
    return 1 / (1 + expf(-x));
}

/* ---- Candidates ---- */

bool sn_recipe_wants_class(const sn_recipe *recipe, int index);
/* The box in a row's first four columns, as corners. */
sn_candidate sn_candidate_from_row(sn_table boxes, int64_t row, sn_box_order order);
void sn_candidate_scale(sn_candidate *candidate, float x, float y);
/* Keeps the candidate if its score and class pass. */
void sn_offer(sn_reading *reading, const sn_candidate *candidate);
/* Offers it as the best class of a row of scores, or as every class. A score is the row's value
 * times `factor`, and column 0 is the class `candidate.index`. */
void sn_offer_classes(sn_reading *reading, sn_candidate candidate, sn_table scores, int64_t row,
                      float factor);
/* Offers it as the class that the model gave, which must be a whole number. */
sn_status sn_offer_as(sn_reading *reading, sn_candidate candidate, float class_number);

/* Suppresses overlaps, and adds the best of the rest to the result. */
sn_status sn_add_detections(sn_reading *reading);

/* Leaves the background column out of `scores`. Returns the class of the first that remains. */
int sn_drop_background(const sn_recipe *recipe, sn_table *scores);
/* How many classes there are among `columns`. A background that has a label counts as one. */
int64_t sn_classes_among(const sn_recipe *recipe, int64_t columns);

/* ---- Grids that cover the input tensor ---- */

/* Where a pixel's centre falls along one axis of a grid: between two cells. */
typedef struct {
    int low, high;
    float weight; /* of `high` */
    bool is_seen; /* false where the pixel was cropped away */
} sn_sample;

/* For `count` columns (axis 0) or rows (axis 1) of the picture, from `first`. NULL if memory runs
 * out. */
const sn_sample *sn_sample_axis(sn_reading *reading, int axis, int grid_size, int first, int count);
sn_point sn_to_picture(const sn_reading *reading, float x, float y);

static inline float sn_blend(float low, float high, float weight)
{
    return low + (high - low) * weight;
}

/* The part of a candidate's mask inside `box`, in picture pixels. NULL if no pixel is on. */
sn_status sn_instance_mask(sn_reading *reading, const float *extras, const float box[4],
                           sn_mask **out);

#endif
