/* merge --conf and --classes. */
#ifndef CLI_MERGE_FILTER_H
#define CLI_MERGE_FILTER_H

#include "cli/common/sources.h"
#include "formats/results/results.h"

typedef struct {
    float lowest_score;
    name_list classes;         /* labels or numbers; none for all */
    bool reads_only_top_class; /* of a classifier */
    bool *was_seen;            /* for each of them */
} record_filter;

/* Prints what is wrong. Release the filter whatever the outcome. */
exit_status filter_create(record_filter *filter, const cli_options *options,
                          const sn_results_context *context);
void filter_release(record_filter *filter);

/* Drops classes and detections, but never a record. A detection also counts as the class that a
 * second stage found likeliest. */
void filter_apply(record_filter *filter, sn_record *record);
/* Without the model's labels, that is the only sign of a misspelt class. */
void filter_warn_of_unseen(const record_filter *filter);

#endif
