/* One run on tensors. Its outputs are raw, unless an option says how to read them. */
#include <string.h>

#include "cli/run/run.h"
#include "cli/terminal/print.h"

static bool asks_to_read_outputs(const run_request *run)
{
    const cli_options *options = run->options;
    const char *task = options_setting(options, "task");
    for (int i = 0; i < options->given_count; i++)
        if (options->given[i].spec->group == GROUP_OUTPUT)
            return !task || strcmp(task, "raw") != 0;
    return run->job.image || options_setting(options, "preset") ||
           options_setting(options, "recipe");
}

static exit_status prepare(run_request *run)
{
    cli_model *model = &run->model;
    const bool reads_outputs = asks_to_read_outputs(run);
    exit_status status = reads_outputs && !model->setup ? run_set_up_model(run) : EXIT_OK;
    if (status == EXIT_OK)
        status = feed_complete(&run->feed, &(sn_feed_options){ 0 });
    if (status != EXIT_OK)
        return status;
    if (reads_outputs && sn_setup_recipe(model->setup)->task != SN_TASK_RAW)
        run->recipe = *sn_setup_recipe(model->setup);
    if (run->job.image && run->recipe.task != SN_TASK_IMAGE)
        return usage_error("the outputs are not read as an image; add --task image");

    bool feeds_images = false;
    for (int i = 0; i < run->feed.info->input_count; i++)
        feeds_images |= run->feed.inputs[i].is_image;
    engine_print_notes(model, feeds_images, reads_outputs);
    status = job_check_task(&run->job, run->recipe.task);
    return status == EXIT_OK ? run_open_expected(run) : status;
}

static sn_status compare(void *expected, const sn_record *record, bool is_reused, sn_error *error)
{
    (void)is_reused;
    return sn_expect_add(expected, record, error);
}

static sn_status check_policy(void *context, sn_stage_worker *first, sn_sample *sample,
                              sn_error *error)
{
    (void)context;
    (void)sample;
    (void)error;
    run_check_policy(first->stage->model, first->worker);
    return SN_OK;
}

exit_status run_tensors(run_request *run)
{
    const cli_options *options = run->options;
    sn_job *job = &run->job;
    const char *refused =
        OPTIONS_FIRST_GIVEN(options, &options->show, &options->then, &options->point, &options->box,
                            &options->resume, &options->retry_failed, &options->shard);
    refused = refused ? refused : run_first_folder(options, true);
    if (refused || options_setting(options, "tile"))
        return usage_error("--%s needs images or a folder after the model",
                           refused ? refused : "tile");
    if (job->folders[SN_FOLDER_DRAW] || job->folders[SN_FOLDER_LABELS])
        return usage_error("a folder of results needs images or a folder after the model");

    sn_stage *stage = &run->pipeline.stages[run->pipeline.stage_count++];
    *stage = run_first_stage(run);
    stage->worker.single_run = true;
    stage->run = options->trace ? run_trace : NULL;
    run->pipeline.source = &run->source.samples;
    sn_error error;
    if (sn_source_open_tensors(&run->source, &error) ||
        sn_runner_create(&run->pipeline, &run->runner, &error))
        return report_error(&error);
    const exit_status status = prepare(run);
    if (status != EXIT_OK)
        return status;

    job->context = &run->expected;
    job->observe = run->expected.path ? compare : NULL;
    const sn_sample_sink sinks[] = { { .inspect = check_policy }, sn_job_sink(job) };
    const bool has_failed = sn_job_open(job, &run->pipeline, &error) ||
                            sn_runner_run(run->runner, sinks, SN_COUNT_OF(sinks), &error) ||
                            sn_job_finish(job, &error);
    return has_failed && !job->document.reader_has_left ? report_error(&error)
                                                        : run_finish_expected(run, false);
}
