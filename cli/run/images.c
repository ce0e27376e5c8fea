/* A run on images, as the terminal shows it. */
#include <inttypes.h>

#include "cli/run/run.h"
#include "cli/run/show.h"
#include "cli/terminal/print.h"
#include "cli/terminal/progress.h"
#include "core/sys/signals.h"
#include "core/sys/terminal.h"
#include "formats/labels/built_in.h"

/* A model that fails this often before it first succeeds is taken to be at fault itself. */
#define MOST_MODEL_FAILURES_AT_START 20

typedef struct {
    run_request *run;
    progress counts;
    bool shares_terminal; /* the records appear among the messages */
} image_run;

static sn_status tick(void *context, sn_error *error)
{
    image_run *images = context;
    progress_show(&images->counts);
    return sn_signals_ask_to_stop() ? sn_fail(error, SN_CANCELLED, "interrupted") : SN_OK;
}

static sn_status make_room(void *context, sn_sample *sample, sn_error *error)
{
    image_run *images = context;
    (void)sample;
    (void)error;
    if (images->shares_terminal)
        progress_hide(&images->counts);
    return SN_OK;
}

static sn_status observe(void *context, const sn_record *record, bool is_reused, sn_error *error)
{
    image_run *images = context;
    /* A text record shows its own error. */
    const bool is_shown =
        is_reused || (images->shares_terminal && images->run->job.to.format == SN_RESULTS_TEXT);
    if (record->error && !is_shown && sn_record_is_of_video(record))
        print_error("%s: frame %" PRId64 ": %s", record->input, record->frame, record->error);
    else if (record->error && !is_shown && record->is_frame)
        print_error("frame %" PRId64 ": %s", record->frame, record->error);
    else if (record->error && !is_shown)
        print_error("%s: %s", record->input, record->error);
    progress_count(&images->counts, record, is_reused);
    return sn_expect_add(&images->run->expected, record, error);
}

/* A run with state has one worker, which takes a sample only when it has finished the last. */
static sn_status reset_state_for_video(void *context, sn_sample *sample, sn_error *error)
{
    const run_request *run = ((const image_run *)context)->run;
    if (run->feed.state_count == 0 || !sn_sample_video_frame(sample) || sample->part > 0)
        return SN_OK;
    return sn_feed_apply(&run->feed, sn_runner_stages(run->runner)->worker, error);
}

/* One worker takes every image of such a run, one at a time. */
static sn_status trace_and_carry_state(void *context, sn_stage_worker *first, sn_sample *sample,
                                       sn_error *error)
{
    const run_request *run = ((const image_run *)context)->run;
    if (run->options->trace) {
        sn_worker_reseed(first->worker, sn_seed_for_sample(run->options->seed, sample->index));
        if (run_trace(first->worker, error) != SN_OK)
            return error->status;
    }
    if (run->pipeline.sample_count == 1)
        return SN_OK;
    return sn_feed_carry_state(&run->feed, first->worker, error);
}

static bool model_never_works(const progress *counts, int failures)
{
    return counts->failed_in_model >= failures && counts->failed == counts->done;
}

static sn_status give_up_if_hopeless(void *context, sn_sample *sample, sn_error *error)
{
    const image_run *images = context;
    if (sample->route == SN_SAMPLE_PASSES ||
        !model_never_works(&images->counts, MOST_MODEL_FAILURES_AT_START))
        return SN_OK;
    return sn_fail(error, SN_BAD_MODEL, "%s has failed on each of %" PRId64 " images; giving up",
                   images->run->model.path, images->counts.done);
}

static exit_status report_stop(run_request *run, progress *counts, const sn_error *error)
{
    progress_hide(counts);
    if (run->job.document.reader_has_left && run->expected.path)
        return run_finish_expected(run, true);
    if (run->job.document.reader_has_left)
        return counts->failed > 0 ? EXIT_SOME_INPUTS_FAILED : EXIT_OK;
    const exit_status status = sn_signals_ask_to_stop() ? EXIT_CANNOT_RUN : report_error(error);
    if (run->job.journal.stream && (sn_signals_ask_to_stop() || error->status == SN_IO))
        print_note("stopped after %" PRId64
                   " %s; the same command with --resume goes on from there",
                   counts->done, counts->noun);
    return status;
}

static exit_status conclude(run_request *run, progress *counts)
{
    if (run->source.kind->has_frames && run->job.seen == 0) {
        print_error("stdin is empty: no frame came");
        return EXIT_SOME_INPUTS_FAILED;
    }
    progress_summarize(counts, sn_source_describe_passed_over(&run->source).text);
    progress_summarize_tracks(run->job.tracker);
    if (model_never_works(counts, 1))
        return EXIT_CANNOT_RUN;
    sn_expect_note_inputs(&run->expected, &run->source.names);
    const exit_status verdict = run_finish_expected(run, false);
    return verdict == EXIT_OK && counts->failed > 0 ? EXIT_SOME_INPUTS_FAILED : verdict;
}

static void note_setting(void *context, const char *flag, const char *value)
{
    sn_job_state *state = context;
    sn_identity_add(&state->settings, flag, value, state->checksums);
}

static void note_extra(void *context, const char *flag, const char *value)
{
    sn_job_state *state = context;
    sn_identity_add(&state->extras, flag, value, state->checksums);
}

static void describe(void *context, sn_job_state *state)
{
    const image_run *images = context;
    options_describe(images->run->options, AFFECTS_RESULTS, note_setting, state);
    options_describe(images->run->options, AFFECTS_FILES, note_extra, state);
}

static void explain_class_numbers(const run_request *run)
{
    const sn_recipe *recipe = &run->recipe;
    const bool has_classes =
        recipe->task == SN_TASK_CLASSIFY || sn_task_finds_objects(recipe->task);
    if (!has_classes || recipe->labels.count > 0 || recipe->class_count == 1 ||
        recipe->prompt_count > 0 || !run->job.has_records || run->job.to.format != SN_RESULTS_TEXT)
        return;
    const char *likely = sn_built_in_labels_for(recipe->class_count);
    if (likely)
        print_note("classes are shown as numbers; name them with --labels FILE, or with --labels "
                   "%s if the model learnt that dataset",
                   likely);
    else
        print_note("classes are shown as numbers; name them with --labels FILE%s",
                   recipe->class_count == 0 ? ", or with --labels coco or voc" : "");
}

static const char *noun_for(const sn_image_source *source)
{
    if (source->video_count > 0 && source->video_count < source->names.count)
        return "images and frames";
    return source->kind->has_frames || source->video_count > 0 ? "frames" : "images";
}

static sn_status run_samples(image_run *images, show *shown, sn_error *error)
{
    run_request *run = images->run;
    const sn_sample_sink sinks[] = {
        { images, .tick = tick, .deliver = make_room },
        show_sink_before(shown),
        sn_job_sink(&run->job),
        show_sink_after(shown),
        { images, .admit = reset_state_for_video, .inspect = trace_and_carry_state,
          .deliver = give_up_if_hopeless },
    };
    return sn_runner_run(run->runner, sinks, SN_COUNT_OF(sinks), error);
}

static sn_status run_and_show(image_run *images, sn_error *error)
{
    if (!images->run->options->show)
        return run_samples(images, NULL, error);
    show shown;
    sn_status status = show_open(&shown, images->run->options->font, &images->counts, error);
    if (status == SN_OK)
        status = run_samples(images, &shown, error);
    show_close(&shown);
    return status;
}

static exit_status process(run_request *run)
{
    sn_job *job = &run->job;
    sn_error error;
    if (sn_runner_create(&run->pipeline, &run->runner, &error) != SN_OK)
        return report_error(&error);
    engine_print_notes(&run->model, true, job->has_records);
    explain_class_numbers(run);
    const exit_status status = run_open_expected(run);
    if (status != EXIT_OK)
        return status;

    image_run images = { .run = run };
    progress_start(&images.counts, noun_for(&run->source), run->pipeline.sample_count);
    job->context = &images;
    job->describe = describe;
    job->observe = observe;
    if (sn_job_open(job, &run->pipeline, &error) != SN_OK)
        return report_error(&error);
    FILE *records = job->document.stream;
    images.shares_terminal = records && sn_is_terminal(records) && sn_is_terminal(stderr);
    sn_signals_catch();
    if (run_and_show(&images, &error) || sn_job_finish(job, &error))
        return report_stop(run, &images.counts, &error);
    return conclude(run, &images.counts);
}

static exit_status open_source(run_request *run, const char *only)
{
    sn_image_source *source = &run->source;
    source->wanted = job_inputs(run->options, 1);
    run_ask_for_videos(run, &source->wanted);
    source->wanted.takes_pages = sn_recipe_reads_pages(sn_setup_recipe(run->model.setup));
    source->decoding[0] = engine_decode_options(run->options, &run->model, NULL);
    if (only && !sn_names_add(&source->names, only))
        return report_no_memory();
    sn_error error;
    if (sn_job_open_source(&run->job, source, &error) != SN_OK)
        return report_error(&error);
    run->pipeline.source = &source->samples;
    run->pipeline.sample_count = source->kind->is_stream || source->video_count > 0
                                     ? -1
                                     : sn_shard_size(run->job.shard, source->names.count);
    if (source->kind->is_stream || source->names.count > 0)
        return EXIT_OK;
    const sn_phrase skipped = sn_source_describe_passed_over(source);
    return usage_error("no images in %s (JPEG, PNG, HEIC and the like, not hidden)%s%s",
                       run->options->operands[1], skipped.text[0] ? "; " : "", skipped.text);
}

exit_status run_images(run_request *run, const char *only)
{
    cli_model *model = &run->model;
    const char *input = sn_setup_recipe(model->setup)->input;
    if (!input)
        return usage_error("%s has no input that takes an image; feed it with -i NAME=FILE",
                           model->path);
    if (run->feed.inputs[sn_model_find_input(model->model, input)].source)
        return usage_error("the input '%s' takes the images, so -i cannot feed it too", input);
    run_adapt_outputs(run);
    exit_status status = feed_complete(&run->feed, &(sn_feed_options){ .with_predictor = true });
    if (status == EXIT_OK)
        status = open_source(run, only);
    if (status == EXIT_OK)
        status = run_plan_stages(run);
    return status == EXIT_OK ? process(run) : status;
}
