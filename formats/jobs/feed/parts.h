/* What the files behind feed.h share. */
#ifndef SN_FORMATS_JOBS_FEED_PARTS_H
#define SN_FORMATS_JOBS_FEED_PARTS_H

#include <jansson.h>

#include "formats/jobs/feed/feed.h"

/* ---- shapes.c ---- */

/* The input that `text` starts with, followed by '=', or -1. Names may hold '=' themselves. */
int sn_feed_find_named(const sn_model_info *info, const char *text, const char **value);
/* For a `text` of the form NAME=..., whose name is no input's. */
sn_status sn_feed_refuse_name(const sn_model_info *info, const char *text, sn_error *error);
/* "x float32[batch,3,?,?]" */
void sn_feed_describe_port(const sn_port *port, char *text, size_t size);
sn_status sn_feed_check_shapes(const sn_feed *feed, sn_error *error);
/* Holds a tensor that is yet to be made to the limit on one tensor, and to the limit on memory
 * together with those of the feed. An open size counts as 1. */
sn_status sn_feed_check_size(const sn_feed *feed, const sn_port *port, sn_error *error);

/* ---- values.c ---- */

typedef struct {
    double real;
    int64_t whole; /* a double cannot hold every int64 */
    bool is_whole;
} sn_typed_number;

/* Floats may round, but an integer must hold its value exactly: false if it does not. */
bool sn_feed_store_number(sn_tensor *tensor, int64_t index, sn_typed_number number);
/* "0.5", "1,2,3", "[[1, 2], [3, 4]]" or "true". Returns how many there are, or 0 for other text. */
int64_t sn_feed_count_numbers(const char *text);
sn_status sn_feed_make_tensor(const sn_port *port, sn_tensor **out, sn_error *error);
sn_status sn_feed_make_numbers(const char *text, sn_port port, sn_tensor **out, sn_error *error);
sn_status sn_feed_make_image(sn_feed *feed, const char *path, sn_port port, sn_tensor **out,
                             sn_error *error);
/* A copy of a file's tensor, in the port's type if it is of another numeric one. */
sn_status sn_feed_make_copy(const sn_feed *feed, const sn_tensor *tensor, const sn_port *port,
                            const char *path, sn_tensor **out, sn_error *error);
/* Gives the open axes of an input the sizes of one image. */
void sn_feed_settle_image_axes(sn_port *port, const sn_preprocess *preprocess, int width,
                               int height);

/* ---- fill.c and state.c ---- */

sn_status sn_feed_fill_the_rest(sn_feed *feed, const sn_feed_options *options, sn_error *error);
sn_status sn_feed_read_states(sn_feed *feed, sn_error *error);

/* ---- line.c ---- */

/* The key of a line that starts new episodes, unless the model has an input of that name. */
#define SN_RESET_KEY "reset"

/* Puts the inputs that a line names in the feed, in place of any from the request. */
sn_status sn_feed_read_line(sn_feed *feed, json_t *line, sn_error *error);
/* Clears the entries of a state that belong to a list of agents. */
sn_status sn_feed_reset_agents(const json_t *agents, sn_tensor *state, sn_error *error);

#endif
