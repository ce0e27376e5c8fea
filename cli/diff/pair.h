/* The two models of `diff`, fed alike. The first is the one that the second is held to. Failures
 * are printed. */
#ifndef CLI_DIFF_PAIR_H
#define CLI_DIFF_PAIR_H

#include "cli/feed/feed.h"
#include "core/measure/compare/compare.h"
#include "core/measure/compare/ports.h"
#include "formats/report/report.h"

enum { SIDE_A, SIDE_B, SIDES };

typedef struct {
    cli_model model;
    const sn_model_info *info;
    sn_worker_options wanted;
    sn_fed_input *inputs; /* copies of the feed's tensors, one for each input of this model */
    /* Borrowed while a sample is compared. */
    sn_worker *worker;
    const sn_result *result; /* NULL if its outputs are not read as a task */
} pair_side;

typedef struct {
    pair_side sides[SIDES];
    cli_feed feed; /* of the first model */
    bool feeds_images;
} model_pair;

/* Close the pair whatever the outcome. */
exit_status pair_open(const cli_options *options, const char *const paths[SIDES], bool feeds_images,
                      model_pair *out);
void pair_close(model_pair *pair);
/* Gives both sides the feed's tensors as they are now. */
sn_status pair_feed(model_pair *pair, sn_error *error);

/* ---- diff --layers ---- */

/* A copy of the inputs of one run. Zeroed, it is empty. */
typedef struct {
    sn_tensor **inputs[SIDES];
    uint64_t seed;
    char name[4096];
} pair_sample;

sn_status sample_capture(pair_sample *sample, const model_pair *pair, const sn_stage_worker *stages,
                         sn_error *error);
void sample_release(pair_sample *sample, const model_pair *pair);

/* Compares the tensors that have the same name in both models, and adds what it finds. With
 * `is_gate`, a difference is a failed check. */
exit_status compare_layers(const cli_options *options, const model_pair *pair,
                           const pair_sample *sample, bool is_gate, sn_report *report);

#endif
