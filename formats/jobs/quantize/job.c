/* The order of the work: calibrate, check, return harmful layers to float, and only then write. */
#include <stdlib.h>

#include "formats/jobs/quantize/parts.h"
#include "formats/recipe/embedded.h"

/* The shares of the source's size that the file should keep within. In a small model the graph,
 * the scales and the biases count for more. */
#define LARGEST_SHARE 0.35
#define LARGEST_SHARE_OF_SMALL 0.45
#define SMALL_MODEL_BYTES 10e6

sn_status sn_quantize_open(sn_quantize_job *job, sn_error *error)
{
    if (sn_quantize_open_output(job, error) != SN_OK)
        return error->status;
    if (sn_quantizer_create(job->model, &job->worker, &job->quantizer, error) != SN_OK)
        return sn_error_prefix(error, "%s", job->source_path);
    return SN_OK;
}

void sn_quantize_close(sn_quantize_job *job)
{
    sn_diff_close(&job->diff);
    sn_source_close(&job->calibration.files);
    sn_source_close(&job->check.files);
    sn_quantizer_destroy(job->quantizer);
    sn_model_destroy(job->inlined);
    free(job->recipe);
}

static sn_status observe(void *context, sn_stage_worker *stages, sn_sample *sample, sn_error *error)
{
    sn_quantize_job *job = context;
    (void)sample;
    const sn_status status = sn_quantizer_observe(job->quantizer, stages->worker, error);
    return status == SN_OK || status == SN_BAD_VALUE
               ? status
               : sn_error_prefix(error, "%s", job->source_path);
}

static sn_status calibrate(sn_quantize_job *job, sn_error *error)
{
    const sn_input_pass pass = { .title = "calibrating",
                                 .worker = sn_quantizer_worker_options(job->quantizer),
                                 .context = job,
                                 .inspect = observe };
    sn_quantizer_expect(job->quantizer, job->calibration.files.names.count);
    /* The model is calibrated for the settings that were guessed, so they stay with it. */
    if (sn_setup_embed(job->setup, job->takes_images, &job->recipe, error) ||
        sn_quantize_pass(job, &job->calibration, &pass, error))
        return error->status;
    return sn_quantizer_choose_scales(job->quantizer, error);
}

static sn_status advance(void *context, int done, int total, sn_error *error)
{
    const sn_quantize_job *job = context;
    job->show_progress(job->context, "finding harmful layers", done, total);
    return sn_stop_if_interrupted(error);
}

/* The model as it would be written. */
typedef struct {
    sn_model *model;
    uint64_t size;
} preview;

static bool is_small_enough(const sn_quantize_job *job, const preview *chosen)
{
    const double source = (double)sn_quantize_source_size(job);
    const double share = source < SMALL_MODEL_BYTES ? LARGEST_SHARE_OF_SMALL : LARGEST_SHARE;
    return (double)chosen->size <= share * source;
}

/* Replaces `chosen` if the model is smaller with that much rounded, and still passes. */
static sn_status try_rounding(sn_quantize_job *job, const sn_edits *edits, sn_rounding_scope scope,
                              preview *chosen, sn_error *error)
{
    const sn_rounding_scope before = job->rounded;
    preview trial = { 0 };
    sn_verdict verdict = { 0 };
    job->rounded = scope;
    sn_status status = sn_quantize_preview(job, edits, &trial.model, &trial.size, error);
    const bool is_smaller = status == SN_OK && trial.size < chosen->size;
    if (is_smaller)
        status = sn_quantize_judge(job, trial.model, &verdict, error);
    if (status == SN_OK && verdict.passes) {
        sn_model_destroy(chosen->model);
        *chosen = trial;
        return SN_OK;
    }
    sn_model_destroy(trial.model);
    job->rounded = before;
    /* The report has the figures of the model that was checked last. */
    return status == SN_OK && is_smaller ? sn_quantize_judge(job, chosen->model, &verdict, error)
                                         : status;
}

static sn_status choose_rounding(sn_quantize_job *job, const sn_edits *edits, preview *chosen,
                                 sn_error *error)
{
    sn_status status = sn_quantize_preview(job, edits, &chosen->model, &chosen->size, error);
    if (status == SN_OK && !is_small_enough(job, chosen))
        status = try_rounding(job, edits, SN_ROUND_WEIGHTS, chosen, error);
    if (status == SN_OK && !is_small_enough(job, chosen))
        status = try_rounding(job, edits, SN_ROUND_ALL_CONSTANTS, chosen, error);
    return status;
}

/* The file is written last, so that no failure leaves it behind. */
static sn_status keep_model(sn_quantize_job *job, sn_report *report, sn_error *error)
{
    sn_arena arena = { 0 };
    sn_edits edits;
    preview chosen = { 0 };
    sn_status status = sn_quantizer_edits(job->quantizer, &arena, &edits, error);
    if (status == SN_OK)
        status = choose_rounding(job, &edits, &chosen, error);
    if (status == SN_OK)
        status = sn_quantize_report_speed(job, chosen.model, report, error);
    sn_model_destroy(chosen.model);
    if (status == SN_OK)
        status = sn_quantize_write(job, &edits, &chosen.size, error);
    if (status == SN_OK)
        sn_quantize_report_size(job, chosen.size, report);
    sn_arena_clear(&arena);
    return status;
}

sn_status sn_quantize_run(sn_quantize_job *job, sn_report *report, sn_error *error)
{
    const sn_search search = { job, sn_quantize_build, sn_quantize_judge, advance };
    sn_verdict verdict;
    sn_status status = calibrate(job, error);
    if (status == SN_OK)
        status = sn_quantizer_search(job->quantizer, &search, &verdict, error);
    job->show_progress(job->context, NULL, 0, 0);
    if (status == SN_OK)
        sn_quantize_report_layers(job, report);
    if (status == SN_OK && verdict.passes)
        status = keep_model(job, report, error);
    if (status != SN_OK)
        return status;

    sn_report_add_fact(report, "calibration_samples", "inputs calibrated on",
                       sn_cell_integer(job->calibration.used));
    sn_report_add_fact(report, "samples", "other inputs checked on",
                       sn_cell_integer(job->check.used));
    sn_quantize_report_check(job, report);
    if (sn_task_finds_objects(sn_setup_recipe(job->setup)->task) &&
        job->drift_kind == SN_DRIFT_OF_OUTPUTS && job->diff.boxes[SN_SIDE_A] == 0)
        job->messages->warning(
            "the float model finds nothing in the inputs that were checked, so only its "
            "raw outputs were compared; give inputs that show its objects");
    if (!verdict.passes)
        job->messages->error(
            "%s was not written: %s", job->output_path,
            verdict.is_final
                ? "there was nothing to measure a mark on"
                : "the answers are too far off even with up to half of the model in float; "
                  "check that the float model is right on these inputs, give more of them, "
                  "or set your own mark with --min or --max");
    return SN_OK;
}
