/* The two models of `diff`, fed alike. The first is the one that the second is held to. Failures
 * are printed. */
#ifndef CLI_DIFF_PAIR_H
#define CLI_DIFF_PAIR_H

#include "cli/common/engine.h"
#include "core/measure/diff/diff.h"

typedef struct {
    cli_model model;
    sn_worker_options wanted;
} pair_side;

typedef struct {
    pair_side sides[SN_SIDES];
    sn_feed feed; /* of the first model */
    bool feeds_images;
} model_pair;

/* Close the pair whatever the outcome. */
exit_status pair_open(const cli_options *options, const char *const paths[SN_SIDES],
                      bool feeds_images, model_pair *out);
void pair_close(model_pair *pair);

#endif
