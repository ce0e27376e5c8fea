/* sennet quantize: an int8 model, calibrated and checked on the user's own inputs. */
#include <string.h>

#include "cli/common/gate.h"
#include "cli/common/job.h"
#include "cli/terminal/print.h"
#include "cli/terminal/progress.h"
#include "core/sys/signals.h"
#include "formats/jobs/quantize/job.h"

static void show_progress(void *context, const char *title, int64_t done, int64_t total)
{
    progress *bar = context;
    if (!title) {
        progress_hide(bar);
        return;
    }
    if (title != bar->title || done < bar->done)
        progress_start(bar, "", total);
    bar->title = title;
    bar->done = done;
    progress_show(bar);
}

static exit_status check_usage(const cli_options *options)
{
    if (!options->output || strcmp(options->output, "-") == 0)
        return usage_error("name the file to write: -o small.onnx");
    if (options->operand_count < 2 && !options->list)
        return usage_error(
            "name the inputs to calibrate on: images, folders of them, or .npz files");
    return marks_validate(options, sn_quantize_figures);
}

static exit_status open_job(const cli_options *options, cli_model *model, sn_quantize_job *job)
{
    job->source = model->model;
    job->source_path = model->path;
    job->output_path = options->output;
    job->worker = engine_worker_options(options);
    job->messages = &terminal_messages;
    sn_error error;
    if (sn_owner_create(options->overwrite, &job->owner, &error) ||
        job_protect_inputs(options, job->owner, &error) || sn_quantize_open(job, &error))
        return report_error(&error);
    const exit_status status =
        engine_set_up(options, &(sn_setup_options){ .lenient = true }, model);
    if (status != EXIT_OK)
        return status;
    job->setup = model->setup;
    job->wanted = job_inputs(options, 1);
    job->decoding = engine_decode_options(options, model, NULL);
    job->sample_count = options->samples;
    return sn_quantize_take_sample(job, &error) == SN_OK ? EXIT_OK : report_error(&error);
}

static exit_status feed_other_inputs(const cli_options *options, cli_model *model,
                                     const sn_quantize_job *job, sn_feed *feed)
{
    const char *flag = OPTIONS_FIRST_GIVEN(options, &options->input, &options->fill);
    if (!job->takes_images && flag)
        return usage_error("--%s goes with images; a tensor file must hold every input", flag);
    if (!job->takes_images)
        return EXIT_OK;
    if (engine_check_images(model) != EXIT_OK)
        return EXIT_USAGE;
    engine_print_notes(model, true, true);
    return feed_create(options, model, &(sn_feed_options){ .with_predictor = true }, feed);
}

static exit_status run_job(const cli_options *options, const sn_feed *feed, sn_quantize_job *job,
                           sn_report *report)
{
    job->fed = feed->inputs;
    job->tolerance = result_tolerance(options, sn_setup_recipe(job->setup));
    job->ignored = options->ignore;
    job->minimums = options->min;
    job->maximums = options->max;
    sn_error error;
    if (sn_quantize_run(job, report, &error) != SN_OK)
        return sn_signals_ask_to_stop() ? EXIT_CANNOT_RUN : report_error(&error);
    return job->failures.count > 0 ? gate_add_failed_inputs(report, &job->failures) : EXIT_OK;
}

static exit_status quantize(const cli_options *options, sn_report *report)
{
    progress bar = { 0 };
    sn_quantize_job job = { .show_progress = show_progress, .context = &bar };
    cli_model model = { 0 };
    sn_feed feed = { 0 };
    exit_status status = check_usage(options);
    if (status == EXIT_OK)
        status = engine_open(options, options->operands[0], &model);
    if (status == EXIT_OK)
        status = open_job(options, &model, &job);
    if (status == EXIT_OK)
        status = feed_other_inputs(options, &model, &job, &feed);
    if (status == EXIT_OK)
        status = run_job(options, &feed, &job, report);

    sn_quantize_close(&job);
    sn_owner_destroy(job.owner);
    sn_feed_release(&feed);
    engine_close(&model);
    return status;
}

exit_status command_quantize(const cli_options *options)
{
    sn_signals_start();
    sn_signals_catch();
    const exit_status status = gate_run(options, options->operands[0], quantize);
    sn_signals_pass_on();
    return status;
}
