/* The two models of `diff`, fed alike. The first is the one that the second is held to. Failures
 * are printed. */
#ifndef CLI_DIFF_PAIR_H
#define CLI_DIFF_PAIR_H

#include "cli/feed/feed.h"
#include "core/measure/compare/compare.h"
#include "formats/report/report.h"

enum { SIDE_A, SIDE_B, SIDES };

typedef struct {
    cli_model model;
    const sn_model_info *info;
    sn_worker_options wanted;
    sn_worker *worker;
    sn_predictor *predictor; /* NULL if its outputs are not read as a task */
    sn_tensor **inputs;      /* one for each of the model's; NULL where it is not fed from here */
    sn_result *result;       /* of the last run, with a predictor */
} pair_side;

typedef struct {
    pair_side sides[SIDES];
    cli_feed feed; /* of the first model */
    bool feeds_pictures;
} model_pair;

/* Close the pair whatever the outcome. */
exit_status pair_open(const cli_options *options, const char *const paths[SIDES],
                      bool feeds_pictures, model_pair *out);
void pair_close(model_pair *pair);

/* Runs both on the feed and on `images`, which has one for each side, or is NULL. */
exit_status pair_run(model_pair *pair, const sn_pixels *images, uint64_t seed);
/* What a side was given in the last run, or NULL. */
const sn_tensor *pair_input(const pair_side *side, int input);

/* The port of `others` that stands for `ports[index]`: the one of its name, else the one in its
 * place unless that has a namesake. -1 if there is none. */
int counterpart(const sn_port *ports, int count, int index, const sn_port *others, int other_count);

/* ---- diff --layers ---- */

/* A copy of the inputs of one run. Zeroed, it is empty. */
typedef struct {
    sn_tensor **inputs[SIDES];
    uint64_t seed;
    char name[4096];
} pair_sample;

exit_status sample_capture(pair_sample *sample, const model_pair *pair, const char *name,
                           uint64_t seed);
void sample_release(pair_sample *sample, const model_pair *pair);

/* Compares the tensors that have the same name in both models, and adds what it finds. With
 * `is_gate`, a difference is a failed check. */
exit_status compare_layers(const cli_options *options, const model_pair *pair,
                           const pair_sample *sample, bool is_gate, sn_report *report);

#endif
