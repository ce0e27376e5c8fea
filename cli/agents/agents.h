/* Models that are run step after step: ML-Agents policies, and any model with --state. Failures are
 * printed. */
#ifndef CLI_AGENTS_AGENTS_H
#define CLI_AGENTS_AGENTS_H

#include "cli/feed/feed.h"
#include "formats/load/policy.h"
#include "formats/report/report.h"

/* ---- defaults.c ---- */

/* What an input takes if nothing feeds it: a policy's default, or zeros for the input of a state.
 */
sn_policy_input agents_default(const cli_options *options, const sn_model *model,
                               const char *input);
/* Writes that default into the feed's zeroed tensor. */
void agents_fill_default(const cli_options *options, const sn_model *model, cli_feed *feed,
                         int index, uint64_t seed);
/* The settings under which ML-Agents feeds its pictures. NULL for a model that is no policy. */
sn_settings *agents_default_settings(const sn_model *model);

/* ---- describe.c ---- */

/* Explains a policy's constants, inputs and outputs, and lists any model's memories. */
void agents_describe(const sn_model *model, sn_report *report);
/* Warns if the run that has just ended shows the policy to be wrong as stored. */
void agents_check_outputs(const sn_model *model, const sn_worker *worker);

/* ---- state.c ---- */

/* Pair number `index`: those of --state, or else the model's own. False past the last. */
bool state_pair_at(const cli_options *options, const sn_model *model, int index,
                   sn_state_pair *out);
/* Refuses a --state that does not name an output and an input. */
exit_status state_check(const cli_options *options, const sn_model *model);
/* Feeds the outputs of the run that has just ended to their inputs. */
sn_status state_carry(const cli_options *options, const sn_model *model, sn_worker *worker,
                      sn_error *error);

/* ---- steps.c ---- */

/* Whether `sennet run` is to go through agents_run. May wait for the first byte of stdin. */
bool agents_take_run(const cli_options *options);
/* Answers each JSON line of stdin with a record. */
exit_status agents_run(const cli_options *options, cli_model *model);

#endif
