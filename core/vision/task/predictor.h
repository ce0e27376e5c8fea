/* The predictor's inside, for batching and tiles. */
#ifndef SN_VISION_PREDICTOR_H
#define SN_VISION_PREDICTOR_H

#include "core/vision/chain/chain.h"
#include "core/vision/heads/head.h"
#include "core/vision/task/colors.h"
#include "core/vision/task/inputs.h"

struct sn_predictor {
    sn_worker *worker;
    sn_recipe recipe;
    const sn_head *head; /* NULL for SN_TASK_RAW */
    bool keep_outputs;
    bool takes_regions; /* as a later stage */
    int batch;          /* images in one run */
    int fixed_slots;    /* entries that the model insists on, or 0 */
    sn_predictor_feed *feeds;
    int feed_count;
    bool target_size_is_given;
    sn_placement *placements;                /* [batch] */
    const sn_color_transform *const *colors; /* during sn_predictor_run_with_colors */
    sn_outputs outputs;
    sn_chain *chain; /* NULL without later stages */
    sn_arena arena, scratch;
};

/* Sets the feeds, the batch and the placements of a predictor that has its recipe and outputs. */
sn_status sn_plan_feeds(sn_predictor *predictor, const sn_predictor_options *options,
                        sn_error *error);

/* Where the answer for one image or tile goes. */
typedef struct {
    sn_result *result;
    int left, top; /* added to every coordinate */
} sn_destination;

/* Runs the model on the images, as many at once as it can. Detections are appended. */
sn_status sn_predict(sn_predictor *predictor, const sn_pixels *images,
                     const sn_destination *destinations, int count, sn_error *error);

#endif
