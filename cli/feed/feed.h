/* The tensors that -i, --dim, --shape, --batch, --fill and --seed ask for. Failures are printed. */
#ifndef CLI_FEED_FEED_H
#define CLI_FEED_FEED_H

#include "cli/common/engine.h"

typedef enum { FILL_NOTHING, FILL_ZEROS, FILL_ONES, FILL_RANDOM } fill_kind;

typedef struct {
    fill_kind fill; /* without --fill; FILL_NOTHING makes a missing input a usage error */
    /* A predictor will feed pictures, so the inputs that it can fill are left to it. The model
     * must be set up. */
    bool with_predictor;
    int64_t step; /* varies a policy's noise from one feed to the next */
} feed_options;

typedef struct {
    const sn_model_info *info;
    sn_fed_input *inputs; /* one for each of the model's */
} cli_feed;

/* Sets the model up if a picture needs that. Release the feed whatever the outcome. */
exit_status feed_create(const cli_options *options, cli_model *model, const feed_options *wanted,
                        cli_feed *out);
void feed_release(cli_feed *feed);

/* feed_create in two halves. The first only reads -i: it loads tensor files and notes the rest. */
exit_status feed_read(const cli_options *options, const cli_model *model, cli_feed *out);
exit_status feed_complete(const cli_options *options, cli_model *model, const feed_options *wanted,
                          cli_feed *feed);

/* An input's port, with the sizes that the options and the tensors made so far settle. */
sn_port feed_settled_port(const cli_options *options, const cli_feed *feed, int index);

/* Sets the worker's inputs by name. The feed must outlive their use. */
exit_status feed_apply(const cli_feed *feed, sn_worker *worker);
/* Gives the filled inputs new random values. */
void feed_randomise(cli_feed *feed, uint64_t seed);

#endif
