/* A model, its settings and its workers, as the options ask. Failures are printed. */
#ifndef CLI_COMMON_ENGINE_H
#define CLI_COMMON_ENGINE_H

#include "cli/options/options.h"
#include "formats/jobs/feed/feed.h"
#include "formats/jobs/output/job.h"
#include "sennet_load.h"

typedef struct {
    const cli_options *options;
    const char *path;
    sn_model *model;
    sn_setup *setup; /* NULL until engine_set_up */
} cli_model;

sn_load_options engine_load_options(const cli_options *options);
/* Without taps. Adjust it, then pass it to engine_create_worker. */
sn_worker_options engine_worker_options(const cli_options *options);
/* For an input of a model that is set up, or its recipe's if `input` is NULL. Without a model, it
 * has only the limits. */
sn_decode_options engine_decode_options(const cli_options *options, const cli_model *model,
                                        const char *input);

/* Finds and loads the model, and prints its warnings. Close it whatever the outcome. */
exit_status engine_open(const cli_options *options, const char *name, cli_model *out);
void engine_close(cli_model *model);

/* Prints an error under the model's name. */
exit_status engine_report(const cli_model *model, sn_error *error);
exit_status engine_create_worker(const cli_model *model, const sn_worker_options *wanted,
                                 sn_worker **out);

/* The flags of GROUP_IMAGE, GROUP_OUTPUT and GROUP_LATER_STAGES. Destroy them whatever the outcome.
 */
exit_status engine_settings(const cli_options *options, sn_settings **out);
/* Fills in `model->setup` from those flags, unless it is there. `wanted` may be NULL. */
exit_status engine_set_up(const cli_options *options, const sn_setup_options *wanted,
                          cli_model *model);
/* The same from other settings, and for `job` unless that is NULL. */
exit_status engine_set_up_with(const cli_options *options, const sn_settings *settings,
                               const sn_setup_options *wanted, sn_job *job, cli_model *model);
/* After a lenient setup, refuses a model whose preprocessing is not known. */
exit_status engine_check_images(const cli_model *model);
/* Prints what was assumed about feeding images, about reading the outputs, or both. */
void engine_print_notes(const cli_model *model, bool feeds_images, bool reads_outputs);

/* A stage with the model, its recipe if it is set up, and engine_worker_options. */
sn_stage engine_stage(const cli_options *options, const cli_model *model);

/* The tensors that -i, --dim, --shape, --batch and --fill ask for. The model is set up if an image
 * needs that. Release the feed whatever the outcome. */
exit_status feed_create(const cli_options *options, cli_model *model, const sn_feed_options *wanted,
                        sn_feed *out);
/* The same in two halves; see sn_feed_read. */
exit_status feed_read(const cli_options *options, cli_model *model, sn_feed *out);
exit_status feed_complete(sn_feed *feed, const sn_feed_options *wanted);

#endif
