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
    bool has_figures;
    bool is_broken; /* a shape differs, or a NaN has no match: no pass mark excuses that */
    fault_log faults;
} output_tally;

typedef struct {
    const cli_options *options;
    output_tally *outputs;
    int output_count;
    int64_t samples, results, classified, top1_agreed, detected, boxes[SIDES], matched_boxes;
    double max_score_difference;
    fault_log result_faults;
} diff_tally;

/* Free `outputs` whatever the outcome. */
exit_status tally_create(const cli_options *options, const model_pair *pair, diff_tally *out);
/* Takes in the pair's last run, and says whether anything differed. */
exit_status tally_add(diff_tally *tally, const model_pair *pair, const char *sample, bool *differs);

/* Tensors are held to --rtol and --atol unless only other criteria were given. */
bool tally_gates_tensors(const cli_options *options);
void tally_report(const diff_tally *tally, sn_report *report);

#endif
