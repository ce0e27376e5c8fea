/* What the files behind agents_run share. */
#ifndef CLI_AGENTS_STEP_PARTS_H
#define CLI_AGENTS_STEP_PARTS_H

#include <jansson.h>

#include "cli/agents/agents.h"

/* The key of a line that starts new episodes, unless the model has an input of that name. */
#define RESET_KEY "reset"

/* Puts the inputs that a line names in the feed, in place of any from -i. */
sn_status line_feed(const cli_options *options, cli_model *model, json_t *line, cli_feed *feed,
                    sn_error *error);
/* Clears the entries of a state that belong to a list of agents. */
sn_status line_reset(const json_t *agents, sn_tensor *state, sn_error *error);

/* Draws an action in each of the --branches, as int64[agents, branches]. */
sn_status choose_actions(const cli_options *options, const sn_tensor *log_probabilities,
                         uint64_t seed, sn_tensor **out, sn_error *error);
exit_status choose_check_options(const cli_options *options, const sn_model *model);

/* For erand48. Neighbouring seeds give unrelated streams. */
void agents_seed_stream(uint64_t seed, unsigned short stream[3]);

#endif
