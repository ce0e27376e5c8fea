/* Joins the intake, the stations and the sink through the pipeline. */
#include <inttypes.h>
#include <stdlib.h>

#include "cli/pipeline/signals.h"
#include "cli/run/folders.h"
#include "cli/run/run.h"
#include "cli/run/sink.h"
#include "cli/run/station.h"
#include "cli/terminal/print.h"

/* A model that fails this often before it first succeeds is taken to be at fault itself. */
#define MOST_MODEL_FAILURES_AT_START 20
#define FILES_READ_AHEAD 16

typedef struct {
    run_plan plan;
    station *stations;
    run_sink sink;
    bool shares_terminal; /* the records appear among the messages */
    sn_error error;       /* what stopped the run */
} picture_run;

/* What is checked at the start for inputs that are known then. */
static sn_status admit_from_stream(run_plan *plan, job *next)
{
    if (plan->targets->picture && next->place.index >= plan->intake->shard.count)
        return sn_fail(&next->failure, SN_BAD_ARGUMENT,
                       "%s holds one image; for many, use --draw DIR", plan->targets->picture);
    return folders_make_way_for(plan, next, &next->failure);
}

static bool take(void *context, job *next)
{
    picture_run *run = context;
    if (!intake_take(run->plan.intake, next))
        return false;
    if (next->is_fatal)
        return true;
    next->is_saved = sink_has_saved(&run->sink, next);
    if (run->plan.intake->kind != INTAKE_NAMES && admit_from_stream(&run->plan, next) != SN_OK)
        job_fail(next, true);
    return true;
}

static void work(void *context, int worker, job *const *jobs, int count)
{
    const picture_run *run = context;
    station_work(&run->stations[worker], jobs, count);
}

static bool model_never_works(const picture_run *run, int failures)
{
    const progress *counts = &run->sink.progress;
    return counts->failed_in_model >= failures && counts->failed == counts->done;
}

static void report_failure(picture_run *run, const sn_record *record)
{
    /* A text record shows its own error. */
    if (run->shares_terminal && run->sink.state.format == SN_RESULTS_TEXT)
        return;
    if (record->is_frame)
        print_error("frame %" PRId64 ": %s", record->frame, record->error);
    else
        print_error("%s: %s", record->input, record->error);
}

static bool deliver(void *context, job *done)
{
    picture_run *run = context;
    const run_plan *plan = &run->plan;
    if (done->is_fatal) {
        run->error = done->failure;
        return false;
    }
    if (done->is_saved)
        return sink_add(&run->sink, done, &run->error) == SN_OK;

    intake_prefetch(plan->intake, run->sink.progress.done +
                                      (int64_t)plan->worker_count * plan->batch + FILES_READ_AHEAD);
    if (done->record.error)
        report_failure(run, &done->record);
    if (run->shares_terminal)
        progress_hide(&run->sink.progress);
    if (sink_add(&run->sink, done, &run->error) != SN_OK)
        return false;
    if (model_never_works(run, MOST_MODEL_FAILURES_AT_START))
        sn_fail(&run->error, SN_BAD_MODEL, "%s has failed on each of %" PRId64 " images; giving up",
                plan->model->path, run->sink.progress.done);
    return run->error.status == SN_OK;
}

static bool tick(void *context)
{
    picture_run *run = context;
    progress_show(&run->sink.progress);
    if (signals_ask_to_stop())
        sn_fail(&run->error, SN_CANCELLED, "interrupted");
    else
        sn_owner_tick(run->plan.owner, &run->error);
    return run->error.status == SN_OK;
}

static void cancel(void *context)
{
    const picture_run *run = context;
    for (int i = 0; i < run->plan.worker_count; i++)
        station_cancel(&run->stations[i]);
}

static exit_status report_stop(picture_run *run)
{
    const progress *counts = &run->sink.progress;
    progress_hide(&run->sink.progress);
    if (run->sink.document.reader_has_left && run->sink.expected)
        return expect_abandon(run->sink.expected);
    if (run->sink.document.reader_has_left)
        return counts->failed > 0 ? EXIT_SOME_INPUTS_FAILED : EXIT_OK;
    const exit_status status = signals_ask_to_stop() ? EXIT_CANNOT_RUN : report_error(&run->error);
    if (run->sink.journal.stream && (signals_ask_to_stop() || run->error.status == SN_IO))
        print_note("stopped after %" PRId64
                   " %s; the same command with --resume goes on from there",
                   counts->done, counts->noun);
    return status;
}

static exit_status conclude(picture_run *run)
{
    const progress *counts = &run->sink.progress;
    if (run->error.status == SN_OK && run->plan.intake->status != EXIT_OK)
        return run->plan.intake->status;
    if (run->error.status != SN_OK || sink_finish(&run->sink, &run->error) != SN_OK)
        return report_stop(run);
    if (run->plan.intake->kind == INTAKE_FRAMES && run->plan.intake->seen == 0) {
        print_error("stdin is empty: no frame came");
        return EXIT_SOME_INPUTS_FAILED;
    }
    progress_summarise(&run->sink.progress,
                       sources_describe_passed_over(&run->plan.intake->search).text);
    if (model_never_works(run, 1))
        return EXIT_CANNOT_RUN;
    expect_note_inputs(run->sink.expected, &run->plan.intake->names);
    const exit_status verdict = expect_finish(run->sink.expected);
    return verdict == EXIT_OK && counts->failed > 0 ? EXIT_SOME_INPUTS_FAILED : verdict;
}

static exit_status process(picture_run *run)
{
    const pipeline_stages stages = {
        .context = run,
        .worker_count = run->plan.worker_count,
        .batch = run->plan.batch,
        .take = take,
        .work = work,
        .deliver = deliver,
        .tick = tick,
        .cancel = cancel,
    };
    exit_status status = sink_open(&run->sink, &run->plan);
    if (status == EXIT_OK) {
        FILE *records = run->sink.document.stream;
        run->shares_terminal = records && is_terminal(records) && is_terminal(stderr);
        signals_catch();
        pipeline_run(&stages, &run->error);
        status = conclude(run);
    }
    sink_close(&run->sink);
    return status;
}

static exit_status process_at_stations(picture_run *run)
{
    run->stations = calloc((size_t)run->plan.worker_count, sizeof *run->stations);
    if (!run->stations)
        return report_no_memory();
    exit_status status = EXIT_OK;
    int opened = 0;
    while (status == EXIT_OK && opened < run->plan.worker_count)
        status = station_open(&run->stations[opened++], &run->plan);
    if (status == EXIT_OK) {
        engine_print_notes(run->plan.model, true, run->plan.targets->has_records);
        status = process(run);
    }
    while (opened > 0)
        station_close(&run->stations[--opened]);
    free(run->stations);
    return status;
}

static exit_status complete_feed(run_request *request)
{
    cli_model *model = &request->model;
    const char *input = sn_setup_recipe(model->setup)->input;
    if (!input)
        return usage_error("%s has no input that takes an image; feed it with -i NAME=FILE",
                           model->path);
    if (request->feed.inputs[sn_model_find_input(model->model, input)].source)
        return usage_error("the input '%s' takes the images, so -i cannot feed it too", input);
    return feed_complete(request->options, model, &(feed_options){ .with_predictor = true },
                         &request->feed);
}

exit_status run_pictures(run_request *request, const char *only)
{
    intake in = { 0 };
    picture_run run = {
        .plan = { .options = request->options,
                  .model = &request->model,
                  .feed = &request->feed,
                  .targets = &request->targets,
                  .intake = &in,
                  .inherited = &request->inherited },
    };
    exit_status status = complete_feed(request);
    if (status == EXIT_OK)
        status = intake_open(&in, request->options, only, request->inherited.earlier.extensions);
    if (status == EXIT_OK)
        status = plan_complete(&run.plan);
    if (status == EXIT_OK)
        status = process_at_stations(&run);
    plan_release(&run.plan);
    intake_close(&in);
    return status;
}
