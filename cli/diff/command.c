/* sennet diff: two models, or one model on two backends, on the same inputs. They are two stages of
 * one worker, which compares their outputs while it still holds them. */
#include <inttypes.h>
#include <stdlib.h>

#include "cli/common/job.h"
#include "cli/diff/tally.h"
#include "cli/terminal/print.h"

typedef struct {
    sn_sample_source tensors; /* the source, unless there are images */
    sn_phrase name_of_tensors;
    sn_image_source images;

    const cli_options *options;
    model_pair pair;
    diff_tally tally;
    pair_sample kept; /* for --layers: the first sample that differs, or else the first */
    bool kept_differs;
    fault_log unreadable;
} comparison;

static bool next_tensors(sn_sample_source *source, sn_sample *sample)
{
    comparison *c = (comparison *)source;
    const cli_options *options = c->options;
    if (sample->index >= (options->samples ? options->samples : 1))
        return false;
    const bool is_random = !options->fill.word || choice_is(options->fill, "random");
    const uint64_t seed = options->seed + (uint64_t)sample->index;
    if (sample->index > 0 && is_random)
        feed_randomise(&c->pair.feed, seed);
    c->name_of_tensors = sn_phrase_format("random input, seed %" PRIu64, seed);
    sample->name =
        options->input.count > 0 || !is_random ? "the given input" : c->name_of_tensors.text;
    sample->is_fatal = pair_feed(&c->pair, &sample->failure) != SN_OK;
    return true;
}

/* Reads the first entry of the batch. Outputs that make no sense as a task are still compared. */
static void read_result(sn_stage_worker *own, sn_result **out)
{
    const sn_recipe *recipe = own->stage->recipe;
    if (recipe->task == SN_TASK_RAW || !recipe->input)
        return;
    const sn_tensor *image =
        sn_stage_input(own, sn_model_find_input(own->stage->model, recipe->input));
    sn_error ignored;
    if (image && sn_tensor_rank(image) == 4)
        sn_stage_read(own, 0, out, &ignored);
}

static sn_status compare(void *context, sn_stage_worker *stages, sn_sample *sample, sn_error *error)
{
    comparison *c = context;
    for (int s = 0; s < SIDES; s++) {
        if (!c->pair.feeds_images)
            read_result(&stages[s], &sample->results[s]);
        c->pair.sides[s].worker = stages[s].worker;
        c->pair.sides[s].result = sample->results[s];
    }
    bool differs = false;
    if (tally_add(&c->tally, &c->pair, sample->name, &differs, error) != SN_OK)
        return error->status;
    const bool is_better = c->tally.samples == 1 || (differs && !c->kept_differs);
    if (!is_better || !c->options->layers)
        return SN_OK;
    c->kept_differs = differs;
    c->kept.seed = sn_seed_for_sample(c->options->seed, sample->index);
    snprintf(c->kept.name, sizeof c->kept.name, "%s", sample->name);
    return sample_capture(&c->kept, &c->pair, stages, error);
}

static sn_status note_failure(void *context, sn_sample *sample, sn_error *error)
{
    comparison *c = context;
    if (sample->failure.status == SN_OK)
        return SN_OK;
    if (sample->failed_stage || !c->pair.feeds_images) {
        sn_fail(error, SN_BAD_MODEL, "%s", sample->failure.message);
        return sample->failed_stage ? sn_error_prefix(error, "%s", sample->failed_stage->path)
                                    : error->status;
    }
    print_error("%s: %s", sample->name, sample->failure.message);
    fault_log_add(&c->unreadable, sample->name, sample->failure.message);
    return SN_OK;
}

static void add_models(const sn_stage_worker *stages, sn_report *report)
{
    static const char *const names[SIDES][4] = {
        { "model_a", "model A", "backend_a", "backend A" },
        { "model_b", "model B", "backend_b", "backend B" },
    };
    for (int s = 0; s < SIDES; s++) {
        const sn_backend backend = sn_worker_describe(stages[s].worker).backend;
        sn_report_add_fact(report, names[s][0], names[s][1], sn_cell_text(stages[s].stage->path));
        sn_report_add_fact(report, names[s][2], names[s][3], sn_cell_text(backend_name(backend)));
    }
}

static exit_status compare_all(comparison *c, sn_report *report)
{
    sn_pipeline pipeline = {
        .source = c->pair.feeds_images ? &c->images.samples : &c->tensors,
        .stage_count = SIDES,
        .sample_count = -1,
        .worker_count = 1,
    };
    for (int s = 0; s < SIDES; s++) {
        const pair_side *side = &c->pair.sides[s];
        pipeline.stages[s] = engine_stage(c->options, &side->model);
        pipeline.stages[s].worker = side->wanted;
        pipeline.stages[s].inputs = side->inputs;
        /* Each model gets the pixels that `run` would give it. */
        c->images.decoding[s] = engine_decode_options(c->options, &side->model, NULL);
    }
    const sn_sample_sink sink = { c, .inspect = compare, .deliver = note_failure };
    sn_runner *runner = NULL;
    sn_error error;
    const bool has_failed = (c->pair.feeds_images && pair_feed(&c->pair, &error)) ||
                            sn_runner_create(&pipeline, &runner, &error) ||
                            sn_runner_run(runner, &sink, 1, &error);
    if (!has_failed)
        add_models(sn_runner_stages(runner), report);
    sn_runner_destroy(runner);
    return has_failed ? report_error(&error) : EXIT_OK;
}

static exit_status conclude(const comparison *c, sn_report *report)
{
    sn_report_add_fact(report, "samples", "inputs compared", sn_cell_integer(c->tally.samples));
    exit_status status = EXIT_OK;
    if (c->tally.samples == 0) {
        gate_add_check(report, "inputs", false, "there was no picture to compare on");
    } else {
        tally_report(&c->tally, &c->pair, report);
        if (c->options->layers)
            status = compare_layers(c->options, &c->pair, &c->kept, tally_gates_tensors(c->options),
                                    report);
        marks_apply(c->options, report);
    }
    if (status != EXIT_OK || c->unreadable.count == 0)
        return status;
    return gate_add_failed_inputs(report, &c->unreadable);
}

static bool names_images(const char *operand)
{
    return sn_path_is_image(operand) || sn_path_is_folder(operand);
}

static exit_status diff(const cli_options *options, sn_report *report)
{
    static const char *const figures[] = {
        "cosine",          "max_abs_error",  "mean_abs_error",
        "max_rel_error",   "top1_agreement", "box_agreement",
        "max_score_error", "agreement",      NULL,
    };
    const int models = options->operand_count > 1 && !names_images(options->operands[1]) ? 2 : 1;
    const char *const paths[SIDES] = { options->operands[0],
                                       models == 2 ? options->operands[1] : NULL };
    const bool feeds_images = options->operand_count > models || options->list;
    comparison c = { .tensors.next = next_tensors,
                     .images.wanted = job_inputs(options, models),
                     .options = options };
    c.images.wanted.needs_all_names = true;

    exit_status status = marks_validate(options, figures);
    sn_error error;
    if (status == EXIT_OK && feeds_images && sn_source_open(&c.images, &error) != SN_OK)
        status = report_error(&error);
    if (status == EXIT_OK)
        status = pair_open(options, paths, feeds_images, &c.pair);
    if (status == EXIT_OK)
        status = tally_create(options, &c.pair, &c.tally);
    if (status == EXIT_OK)
        status = compare_all(&c, report);
    if (status == EXIT_OK)
        status = conclude(&c, report);

    free(c.tally.outputs);
    sample_release(&c.kept, &c.pair);
    pair_close(&c.pair);
    sn_source_close(&c.images);
    return status;
}

exit_status command_diff(const cli_options *options)
{
    return gate_run(options, options->operands[0], diff);
}
