/* The command's one finder of models, with its downloads shown on the terminal. */
#ifndef CLI_COMMON_MODELS_H
#define CLI_COMMON_MODELS_H

#include "cli/options/options.h"
#include "formats/hub/finder.h"

/* Around the command. The paths that are found last until the end. */
void models_start(const cli_options *options);
void models_end(void);
sn_model_finder *models_finder(void);

/* The file that a path, a folder or a name on the Hub means. A failure is printed. */
exit_status models_find(const char *name, const char **path);
/* The same as the `find_model` of sn_setup_options. */
sn_status models_find_stage(const char *name, const char **path, sn_error *error);

/* Whether the operand that follows the model `first` is another model, and not images. */
bool models_is_second(const char *first, const char *operand);

#endif
