/* What `diff` has found, over all its samples. */
#ifndef CLI_DIFF_TALLY_H
#define CLI_DIFF_TALLY_H

#include "cli/diff/pair.h"
#include "cli/gates/gate.h"

typedef struct {
    const char *name;
    int port[SIDES]; /* -1 where that model lacks it */
    double max_absolute, max_relative, absolute_sum, cosine;
    int64_t elements, differing;
    bool has_figures, is_float, has_nonzero;
    bool is_broken; /* by its shape or by NaN, which no pass mark excuses */
    fault_log faults;
} output_tally;

typedef struct {
    const cli_options *options;
    output_tally *outputs;
    int output_count;
    int64_t samples, results, classified, top1_agreed, detected, boxes[SIDES], matched_boxes;
    int64_t lines, equal_lines; /* of text */
    bool results_have_substance;
    double max_score_difference;
    fault_log result_faults;
} diff_tally;

/* Free `outputs` whatever the outcome. */
exit_status tally_create(const cli_options *options, const model_pair *pair, diff_tally *out);
/* Takes in the pair's last run, and says whether anything differed. */
sn_status tally_add(diff_tally *tally, const model_pair *pair, const char *sample, bool *differs,
                    sn_error *error);

/* Tensors are held to --rtol and --atol unless only other criteria were given. */
bool tally_gates_tensors(const cli_options *options);
void tally_report(const diff_tally *tally, const model_pair *pair, sn_report *report);

#endif
