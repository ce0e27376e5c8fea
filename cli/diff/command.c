/* sennet diff: two models, or one model on two backends, on the same inputs. They are two stages of
 * one worker, which compares their outputs while it still holds them. */
#include <inttypes.h>

#include "cli/common/gate.h"
#include "cli/common/job.h"
#include "cli/common/models.h"
#include "cli/diff/pair.h"
#include "cli/terminal/print.h"
#include "formats/jobs/diff/report.h"

typedef struct {
    sn_sample_source tensors; /* the source, unless there are images */
    sn_phrase name_of_tensors;
    sn_image_source images;

    const cli_options *options;
    model_pair pair;
    sn_pipeline pipeline;
    sn_diff diff;
    sn_fault_log unreadable;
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
        sn_feed_randomize(&c->pair.feed, seed);
    c->name_of_tensors = sn_phrase_format("random input, seed %" PRIu64, seed);
    sample->name =
        options->input.count > 0 || !is_random ? "the given input" : c->name_of_tensors.text;
    sample->is_fatal = pair_feed(&c->pair, &sample->failure) != SN_OK;
    return true;
}

static sn_status compare(void *context, sn_stage_worker *stages, sn_sample *sample, sn_error *error)
{
    return sn_diff_add(&((comparison *)context)->diff, stages, sample, error);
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
    sn_fault_log_add(&c->unreadable, sample->name, sample->failure.message);
    return SN_OK;
}

static void add_models(const sn_stage_worker *stages, sn_report *report)
{
    static const char *const names[SN_SIDES][4] = {
        { "model_a", "model A", "backend_a", "backend A" },
        { "model_b", "model B", "backend_b", "backend B" },
    };
    for (int s = 0; s < SN_SIDES; s++) {
        const sn_backend backend = sn_worker_describe(stages[s].worker).backend;
        sn_report_add_fact(report, names[s][0], names[s][1], sn_cell_text(stages[s].stage->path));
        sn_report_add_fact(report, names[s][2], names[s][3], sn_cell_text(backend_name(backend)));
    }
}

static exit_status compare_all(comparison *c, sn_report *report)
{
    c->pipeline = (sn_pipeline){
        .source = c->pair.feeds_images ? &c->images.samples : &c->tensors,
        .stage_count = SN_SIDES,
        .sample_count = -1,
        .worker_count = 1,
    };
    for (int s = 0; s < SN_SIDES; s++) {
        const pair_side *side = &c->pair.sides[s];
        c->pipeline.stages[s] = engine_stage(c->options, &side->model);
        c->pipeline.stages[s].worker = side->wanted;
        c->pipeline.stages[s].inputs = side->inputs;
        /* Each model gets the pixels that `run` would give it. */
        c->images.decoding[s] = engine_decode_options(c->options, &side->model, NULL);
    }
    c->diff = (sn_diff){
        .stages = c->pipeline.stages,
        .tolerance = result_tolerance(c->options, c->pipeline.stages[SN_SIDE_A].recipe),
        .ignored = c->options->ignore,
        .takes_images = c->pair.feeds_images,
        .keeps_sample = c->options->layers,
        .messages = &terminal_messages,
    };
    const sn_sample_sink sink = { c, .inspect = compare, .deliver = note_failure };
    sn_runner *runner = NULL;
    sn_error error;
    const bool has_failed =
        sn_diff_open(&c->diff, &error) || (c->pair.feeds_images && pair_feed(&c->pair, &error)) ||
        sn_runner_create(&c->pipeline, &runner, &error) || sn_runner_run(runner, &sink, 1, &error);
    if (!has_failed)
        add_models(sn_runner_stages(runner), report);
    sn_runner_destroy(runner);
    return has_failed ? report_error(&error) : EXIT_OK;
}

/* Tensors are held to --rtol and --atol unless only other criteria were given. With pass marks,
 * --match-iou only says what box_agreement counts. */
static sn_diff_gates gates_of(const cli_options *options)
{
    sn_diff_gates gates = { .has_marks = marks_given(options) };
    gates.results =
        options->score_tolerance.given || (options->match_iou.given && !gates.has_marks);
    gates.tensors =
        options->rtol.given || options->atol.given || !(gates.has_marks || gates.results);
    return gates;
}

static exit_status conclude(comparison *c, sn_report *report)
{
    const sn_diff_gates gates = gates_of(c->options);
    sn_report_add_fact(report, "samples", "inputs compared", sn_cell_integer(c->diff.samples));
    if (c->diff.samples == 0) {
        sn_report_add_verdict(report, "inputs", false, "there was no image to compare on");
    } else {
        sn_report_add_diff(report, &c->diff, gates);
        sn_layer_search search;
        sn_error error;
        if (c->options->layers && sn_diff_layers(&c->diff, &search, &error) != SN_OK)
            return report_error(&error);
        if (c->options->layers)
            sn_report_add_layers(report, &search, gates.tensors);
        marks_apply(c->options, report);
    }
    return c->unreadable.count > 0 ? gate_add_failed_inputs(report, &c->unreadable) : EXIT_OK;
}

static exit_status diff(const cli_options *options, sn_report *report)
{
    static const char *const figures[] = {
        "cosine",          "max_abs_error",  "mean_abs_error",
        "max_rel_error",   "top1_agreement", "box_agreement",
        "max_score_error", "agreement",      NULL,
    };
    const int models =
        options->operand_count > 1 && models_is_second(options->operands[0], options->operands[1])
            ? 2
            : 1;
    const char *const paths[SN_SIDES] = { options->operands[0],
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
        status = compare_all(&c, report);
    if (status == EXIT_OK)
        status = conclude(&c, report);

    sn_diff_close(&c.diff);
    pair_close(&c.pair);
    sn_source_close(&c.images);
    return status;
}

exit_status command_diff(const cli_options *options)
{
    return gate_run(options, options->operands[0], diff);
}
