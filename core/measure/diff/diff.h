/* Comparing the two stages of a pipeline, over all its samples. The second is held to the first. */
#ifndef SN_DIFF_DIFF_H
#define SN_DIFF_DIFF_H

#include "core/base/map.h"
#include "core/base/texts.h"
#include "core/measure/compare/compare.h"
#include "core/pipeline/messages.h"
#include "core/pipeline/stage.h"

enum { SN_SIDE_A, SN_SIDE_B, SN_SIDES };

/* How often something failed, and the first time that it did. */
typedef struct {
    int64_t count;
    char first[1536];
} sn_fault_log;

void sn_fault_log_add(sn_fault_log *log, const char *sample, const char *description);

typedef struct {
    const char *name;
    int port[SN_SIDES]; /* -1 where that model lacks it */
    double max_absolute, max_relative, absolute_sum, cosine;
    int64_t elements, differing;
    bool has_figures, is_float, has_nonzero;
    bool is_broken; /* by its shape or by NaN, which no pass mark excuses */
    sn_fault_log faults;
} sn_output_tally;

/* Zero it, and fill in the first group. Close it whatever the outcome. */
typedef struct {
    const sn_stage *stages; /* both have a recipe */
    sn_result_tolerance tolerance;
    sn_texts ignored; /* outputs and inner tensors */
    bool takes_images, keeps_sample;
    const sn_messages *messages;

    sn_arena arena;
    sn_output_tally *outputs;
    int output_count;
    int64_t samples, results, classified, top1_agreed, detected, boxes[SN_SIDES], matched_boxes;
    int64_t lines, equal_lines; /* of text */
    bool results_have_substance;
    double max_score_difference;
    sn_fault_log result_faults;

    /* For sn_diff_layers: the first sample that differs, or else the first. */
    struct {
        sn_tensor **inputs[SN_SIDES];
        uint64_t seed;
        const char *name;
        bool differs;
    } kept;
} sn_diff;

sn_status sn_diff_open(sn_diff *diff, sn_error *error);
void sn_diff_close(sn_diff *diff);
/* For the `inspect` of a sink, in a pipeline with one worker. */
sn_status sn_diff_add(sn_diff *diff, sn_stage_worker *stages, sn_sample *sample, sn_error *error);
bool sn_diff_ignores(const sn_diff *diff, const char *name);

/* ---- Inner tensors ---- */

typedef struct {
    sn_tensor_origin origin;
    int place[SN_SIDES]; /* in each graph's order, or -1 */
    uint64_t bytes;
    double largest; /* in the first model */
    double noise;   /* its atol if it is only what rounding left of a sum, and else 0 */
    bool is_compared, matches;
    double max_absolute, max_relative, cosine;
} sn_diff_layer;

typedef struct {
    const sn_diff *diff;
    sn_diff_layer *layers; /* the first model's in order, then those that only the second has */
    int count;
    sn_map by_name;
    const sn_diff_layer *first_difference, *first_inexact, *first_nonfinite[SN_SIDES];
    sn_tensor_difference difference; /* of the first */
    sn_shape_text nonfinite_at[SN_SIDES];
} sn_layer_search;

/* Compares the tensors that have the same name in both models, on the kept sample. */
sn_status sn_diff_layers(sn_diff *diff, sn_layer_search *out, sn_error *error);

#endif
