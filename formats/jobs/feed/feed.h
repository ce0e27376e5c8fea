/* A model's input tensors, from the files, numbers and sizes that a user names, and from defaults.
 * What the user must change fails with SN_BAD_ARGUMENT. */
#ifndef SN_FORMATS_JOBS_FEED_H
#define SN_FORMATS_JOBS_FEED_H

#include "core/base/arena.h"
#include "core/base/texts.h"
#include "core/pipeline/messages.h"
#include "core/pipeline/stage.h"
#include "sennet_load.h"
#include "sennet_recipe.h"

typedef enum { SN_FILL_NOTHING, SN_FILL_ZEROS, SN_FILL_ONES, SN_FILL_RANDOM } sn_fill;

/* The texts are those of -i, --shape, --dim and --state. */
typedef struct {
    const sn_model *model;
    sn_texts inputs, shapes, dims, states;
    int batch;
    sn_fill fill;
    bool no_state, no_noise;
    uint64_t seed;
    sn_limits limits;
    sn_decode_options image_limits; /* the rest of the decoding comes from the setup */
    const sn_messages *messages;
    /* Only an image, or an input that could take one, needs the model to be set up. */
    sn_status (*set_up)(void *context, const sn_setup **out, sn_error *error);
    void *context;
} sn_feed_request;

typedef struct {
    sn_feed_request asked;
    const sn_model_info *info;
    sn_fed_input *inputs;  /* one for each of the model's */
    sn_state_pair *states; /* those that were asked for, or else the model's own */
    int state_count;
    bool has_unreadable_image;
    sn_arena arena;
} sn_feed;

typedef struct {
    sn_fill fill;        /* unless the request has one; with neither, a missing input is refused */
    bool with_predictor; /* it feeds the images, and the inputs that follow from them */
    int64_t step;        /* varies a policy's noise from one feed to the next */
} sn_feed_options;

/* Loads the tensor files, and only notes the rest. Release the feed whatever the outcome. */
sn_status sn_feed_read(const sn_feed_request *request, sn_feed *out, sn_error *error);
sn_status sn_feed_complete(sn_feed *feed, const sn_feed_options *options, sn_error *error);
void sn_feed_release(sn_feed *feed);

/* An input's port, with the sizes that the request and the tensors made so far settle. */
sn_port sn_feed_settled_port(const sn_feed *feed, int index);
/* Gives the filled inputs new random values. */
void sn_feed_randomize(sn_feed *feed, uint64_t seed);

/* Sets the worker's inputs by name. The feed must outlive their use. */
sn_status sn_feed_apply(const sn_feed *feed, sn_worker *worker, sn_error *error);
/* Feeds the outputs of the run that has just ended to the inputs of their states. */
sn_status sn_feed_carry_state(const sn_feed *feed, sn_worker *worker, sn_error *error);

#endif
