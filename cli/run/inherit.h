/* A resumed run goes on with the settings that it began with. Those that the command gives itself
 * must be the same; all others come from the earlier state, whatever today's defaults, guesses,
 * presets and side files would say. */
#ifndef CLI_RUN_INHERIT_H
#define CLI_RUN_INHERIT_H

#include "cli/common/engine.h"
#include "cli/results/state.h"

typedef enum { STAGE_FIRST, STAGE_SECOND, STAGE_COUNT } stage_number;

/* Zeroed, there is nothing to inherit. */
typedef struct {
    run_state earlier; /* zeroed unless the command may go on with it */
    const char *path;  /* of its results */
    bool is_used[STAGE_COUNT];
    phrase unlike_today[STAGE_COUNT]; /* the inherited settings that a new run would not get */
} inheritance;

/* Looks for the earlier run. Whatever is wrong with it is reported later, under its lock. */
void inherit_open(inheritance *from, const cli_options *options, const destination *to);
void inherit_close(inheritance *from);

/* engine_set_up_with, but with the earlier run's settings where they differ. */
exit_status inherit_set_up(inheritance *from, stage_number stage, const cli_options *options,
                           const sn_settings *given, const sn_setup_options *wanted,
                           cli_model *model);

/* Adds a stage's settings to `*choices`. Inherited ones are put in the words of the earlier run. */
void inherit_describe(const inheritance *from, stage_number stage, const sn_setup *setup,
                      checksum_kind kind, json_t **choices);

#endif
