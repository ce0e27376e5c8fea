/* Turning one image's outputs into a result: what a head is given, and its tools. */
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

#define SN_NO_TABLE ((sn_table){ 0 })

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
    int left, top; /* of this tile in the result's image */
    sn_result *result;
    const struct sn_chain *chain; /* of the predictor, or NULL */
    sn_arena *scratch; /* its `failed` flag stands for every check of memory that returns nothing */
    sn_error *error;
    const char *nan_output; /* the name of one in which a head met NaN, which fails the image */
    float first_score;   /* of the first cell, if it is negative and nobody chose the activation */
    bool has_broken_box; /* an object with a good score has a box that is not finite */

    sn_candidate *candidates;
    int candidate_count;
    bool has_pixel_boxes; /* a head has seen as much among rows that it did not offer */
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

/* ---- Scores ---- */

/* Rounding and quantization can lift a probability above 1, but not this far. */
#define SN_MAX_PROBABILITY 1.5F

/* Applies the recipe's activation, or else the `usual` one, to these values of `output`, unless
 * they have had one. Notes any NaN. */
sn_table sn_read_scores(sn_reading *reading, const sn_output *output, sn_table values,
                        sn_activation usual);
/* Notes any NaN. Either the rows or the columns of `values` must be contiguous. */
void sn_check_for_nan(sn_reading *reading, const sn_output *output, sn_table values);
bool sn_row_sums_to_one(sn_table table, int64_t row);

/* ---- The order of a box's numbers, which are the first four columns of `boxes` ---- */

/* Boxes given as fractions of the image overshoot it, but not this far. */
#define SN_MAX_FRACTION 4.0F

/* `scores` is a column in which 0 marks padding, or SN_NO_TABLE. */
bool sn_may_be_corners(sn_table boxes, sn_table scores);
/* The recipe's order. If that is open: corners, or a refusal if they cannot be. */
sn_status sn_settle_corner_order(const sn_reading *reading, const sn_output *output, sn_table boxes,
                                 sn_table scores, sn_box_order *order);
/* Centres and sizes, unless they are evidently corners and the recipe does not insist. */
sn_status sn_settle_centred_order(sn_reading *reading, sn_table boxes, sn_box_order *order);
/* Whichever of SN_ORDER_CXCYWH and SN_ORDER_XYWH keeps the boxes inside the image, or
 * SN_ORDER_AUTO if that does not tell. */
sn_box_order sn_find_sized_order(const sn_reading *reading, sn_table boxes);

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
/* How far a class number may be from a whole one, as quantization leaves it a little off. */
float sn_class_slack(const sn_reading *reading);
/* Offers it as the class that the model gave, which must be a whole number. */
sn_status sn_offer_as(sn_reading *reading, sn_candidate candidate, float class_number);

/* Suppresses overlaps, and adds the best of the rest to the result. */
sn_status sn_add_detections(sn_reading *reading);

/* Refuses a class that the labels should name and do not, as they then name the others wrongly. */
sn_status sn_check_class_is_named(const sn_recipe *recipe, int index, sn_error *error);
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
} sn_grid_tap;

/* For `count` columns (axis 0) or rows (axis 1) of the image, from `first`. NULL if memory runs
 * out. */
const sn_grid_tap *sn_grid_taps(sn_reading *reading, int axis, int grid_size, int first, int count);
sn_point sn_to_image(const sn_reading *reading, float x, float y);

static inline float sn_blend(float low, float high, float weight)
{
    return low + (high - low) * weight;
}

/* The part of a candidate's mask inside `box`, in image pixels. NULL if no pixel is on. */
sn_status sn_instance_mask(sn_reading *reading, const float *extras, const float box[4],
                           sn_mask **out);

#endif
