/* sennet diff: two models, or one model on two backends, on the same inputs. */
#include "cli/common/gate.h"
#include "cli/common/job.h"
#include "cli/common/models.h"
#include "cli/diff/pair.h"
#include "cli/terminal/print.h"
#include "formats/jobs/diff/job.h"

static exit_status compare_all(const cli_options *options, model_pair *pair, sn_diff_job *job,
                               sn_report *report)
{
    for (int s = 0; s < SN_SIDES; s++) {
        const pair_side *side = &pair->sides[s];
        job->pipeline.stages[s] = engine_stage(options, &side->model);
        job->pipeline.stages[s].worker = side->wanted;
        /* Each model gets the pixels that `run` would give it. */
        job->images.decoding[s] = engine_decode_options(options, &side->model, NULL);
    }
    job->feed = &pair->feed;
    job->tensor_samples = options->samples ? options->samples : 1;
    job->diff = (sn_diff){
        .tolerance = result_tolerance(options, job->pipeline.stages[SN_SIDE_A].recipe),
        .ignored = options->ignore,
        .takes_images = pair->feeds_images,
        .keeps_sample = options->layers,
        .messages = &terminal_messages,
    };
    sn_error error;
    return sn_diff_job_run(job, report, &error) == SN_OK ? EXIT_OK : report_error(&error);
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

static exit_status conclude(const cli_options *options, sn_diff_job *job, sn_report *report)
{
    const sn_diff_gates gates = gates_of(options);
    sn_report_add_fact(report, "samples", "inputs compared", sn_cell_integer(job->diff.samples));
    if (job->diff.samples == 0) {
        sn_report_add_verdict(report, "inputs", false, "there was no image to compare on");
    } else {
        sn_report_add_diff(report, &job->diff, gates);
        sn_layer_search search;
        sn_error error;
        if (options->layers && sn_diff_layers(&job->diff, &search, &error) != SN_OK)
            return report_error(&error);
        if (options->layers)
            sn_report_add_layers(report, &search, gates.tensors);
        marks_apply(options, report);
    }
    return job->unreadable.count > 0 ? gate_add_failed_inputs(report, &job->unreadable) : EXIT_OK;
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
    model_pair pair = { 0 };
    sn_diff_job job = { .images.wanted = job_inputs(options, models) };
    job.images.wanted.needs_all_names = true;

    exit_status status = marks_validate(options, figures);
    sn_error error;
    if (status == EXIT_OK && feeds_images && sn_source_open(&job.images, &error) != SN_OK)
        status = report_error(&error);
    if (status == EXIT_OK)
        status = pair_open(options, paths, feeds_images, &pair);
    if (status == EXIT_OK)
        status = compare_all(options, &pair, &job, report);
    if (status == EXIT_OK)
        status = conclude(options, &job, report);

    sn_diff_job_close(&job);
    pair_close(&pair);
    return status;
}

exit_status command_diff(const cli_options *options)
{
    return gate_run(options, options->operands[0], diff);
}
