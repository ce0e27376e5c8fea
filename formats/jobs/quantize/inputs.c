/* The sample of the inputs, and passes over it. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/base/numbers.h"
#include "core/sys/signals.h"
#include "formats/image/identify.h"
#include "formats/jobs/quantize/parts.h"
#include "formats/jobs/sources/tensor_files.h"

enum {
    DEFAULT_SAMPLES = 128,
    FEWEST_IN_A_SET = 4,
    FEWEST_SAMPLES = 2 * FEWEST_IN_A_SET,
    ADVISED_SAMPLES = 32,
    ONE_CHECKED_IN = 4,
    /* Past this, failures are only counted. */
    MOST_FAILURES_SHOWN = 10,
    /* The runner-up must be found again among the other model's classes. */
    CLASSES_COMPARED = 10,
};

static bool is_tensor_file(const char *name)
{
    return sn_path_has_extension_of(name, SN_TENSOR_FILE_EXTENSIONS);
}

/* Folders are searched for images, or else for tensor files. */
static sn_status find_inputs(sn_quantize_job *job, sn_image_source *all, sn_error *error)
{
    const bool takes_images = sn_setup_recipe(job->setup)->input;
    *all = (sn_image_source){ .wanted = job->wanted };
    all->wanted.needs_all_names = true;
    all->wanted.extensions = takes_images ? NULL : SN_TENSOR_FILE_EXTENSIONS;
    for (int i = 0; i < all->wanted.operand_count; i++)
        if (strcmp(all->wanted.operands[i], "-") == 0)
            return sn_fail(error, SN_BAD_ARGUMENT,
                           "the inputs are read several times, so they "
                           "must be files; --list - takes their names");
    if (sn_source_open(all, error) != SN_OK)
        return error->status;
    if (all->names.count == 0 && takes_images) {
        sn_source_options wanted = all->wanted;
        wanted.extensions = SN_TENSOR_FILE_EXTENSIONS;
        sn_source_close(all);
        *all = (sn_image_source){ .wanted = wanted };
        if (sn_source_open(all, error) != SN_OK)
            return error->status;
    }
    job->takes_images = all->names.count > 0 && !is_tensor_file(sn_names_at(&all->names, 0));
    if (!takes_images && (job->takes_images || all->names.count == 0))
        return sn_fail(error, SN_BAD_ARGUMENT,
                       "%s takes no image; give it .npz files, each with the inputs of one run",
                       job->source_path);
    return SN_OK;
}

static sn_status check_enough(const sn_quantize_job *job, sn_image_source *all, int64_t count,
                              sn_error *error)
{
    const sn_phrase passed_over = sn_source_describe_passed_over(all);
    if (count < FEWEST_SAMPLES)
        return sn_fail(error, SN_BAD_ARGUMENT,
                       "too few inputs: %s %" PRId64 "%s%s%s, and at least %d are needed to "
                       "calibrate and to check; give about %d %s like those that the model "
                       "will see",
                       count < all->names.count ? "--samples leaves" : "found", count,
                       *passed_over.text ? " (" : "", passed_over.text,
                       *passed_over.text ? ")" : "", FEWEST_SAMPLES, DEFAULT_SAMPLES,
                       job->takes_images || count == 0 ? "images"
                                                       : "files, each with one run's inputs,");
    if (count < ADVISED_SAMPLES)
        job->messages->warning("%" PRId64
                               " inputs are few, both to calibrate on and to prove the result; "
                               "about %d are better",
                               count, DEFAULT_SAMPLES);
    return SN_OK;
}

/* Whether number `index` of `count` is among `wanted` that are evenly spread. */
static bool is_picked(int64_t index, int64_t count, int64_t wanted)
{
    return (index + 1) * wanted / count > index * wanted / count;
}

static sn_status take_sample(sn_quantize_job *job, sn_image_source *all, sn_error *error)
{
    const int64_t total = all->names.count;
    const int64_t count = sn_min(total, job->sample_count ? job->sample_count : DEFAULT_SAMPLES);
    const int64_t checked = sn_max(count / ONE_CHECKED_IN, FEWEST_IN_A_SET);
    if (check_enough(job, all, count, error) != SN_OK)
        return error->status;
    const bool replaces_file = sn_file_exists(job->output_path);
    for (int64_t i = 0, taken = 0; i < total; i++) {
        const char *name = sn_names_at(&all->names, i);
        if (replaces_file &&
            (sn_stop_if_interrupted(error) || sn_quantize_spare_file(job, name, error)))
            return error->status;
        if (!is_picked(i, total, count))
            continue;
        sn_input_set *set = is_picked(taken++, count, checked) ? &job->check : &job->calibration;
        if (!sn_names_add(&set->files.names, name))
            return sn_fail_no_memory(error);
    }
    job->calibration.files.decoding[0] = job->check.files.decoding[0] =
        job->check.files.decoding[1] = job->decoding;
    const sn_status status = sn_source_open(&job->calibration.files, error);
    return status == SN_OK ? sn_source_open(&job->check.files, error) : status;
}

sn_status sn_quantize_take_sample(sn_quantize_job *job, sn_error *error)
{
    sn_image_source all = { 0 };
    sn_status status = sn_quantize_spare_setup(job, job->setup, error);
    if (status == SN_OK)
        status = find_inputs(job, &all, error);
    if (status == SN_OK)
        status = take_sample(job, &all, error);
    sn_source_close(&all);
    return status;
}

static sn_status check_used(const sn_input_set *set, sn_error *error)
{
    const int64_t total = set->files.names.count;
    if (set->used >= FEWEST_IN_A_SET || 2 * set->used > total)
        return SN_OK;
    return sn_fail(error, SN_BAD_ARGUMENT,
                   "too few inputs could be used: %" PRId64 " of the %" PRId64
                   " that were tried; mend or remove those that failed",
                   set->used, total);
}

/* ---- Passes ---- */

typedef struct {
    sn_quantize_job *job;
    sn_input_set *set;
    const sn_input_pass *pass;
    const sn_stage *float_stage;
    sn_fed_input *other_inputs;
    int64_t done;
} running_pass;

/* The other model may lack some inputs: those that were only weights with a default. */
static void share_inputs(const running_pass *run)
{
    const sn_model_info *info = run->pass->other ? sn_model_describe(run->pass->other) : NULL;
    for (int i = 0; info && run->float_stage->inputs && i < info->input_count; i++)
        run->other_inputs[i] =
            run->float_stage->inputs[sn_model_find_input(run->job->model, info->inputs[i].name)];
}

static sn_status admit(void *context, sn_sample *sample, sn_error *error)
{
    (void)sample;
    (void)error;
    share_inputs(context);
    return SN_OK;
}

sn_status sn_stop_if_interrupted(sn_error *error)
{
    return sn_signals_ask_to_stop() ? sn_fail(error, SN_CANCELLED, "interrupted") : SN_OK;
}

static sn_status inspect(void *context, sn_stage_worker *stages, sn_sample *sample, sn_error *error)
{
    const sn_input_pass *pass = ((const running_pass *)context)->pass;
    const sn_status status = pass->inspect(pass->context, stages, sample, error);
    if (status != SN_BAD_VALUE)
        return status;
    sample->failure = *error;
    return SN_OK;
}

static sn_status deliver(void *context, sn_sample *sample, sn_error *error)
{
    running_pass *run = context;
    sn_quantize_job *job = run->job;
    const sn_status status = sample->failure.status;
    const bool is_inputs_fault = !sample->failed_stage || status == SN_BAD_VALUE ||
                                 status == SN_BAD_SHAPE || status == SN_BAD_TYPE;
    run->done++;
    run->set->used += status == SN_OK;
    if (status == SN_OK)
        return SN_OK;
    if (!is_inputs_fault) {
        *error = sample->failure;
        return sn_error_prefix(error, "%s", sample->failed_stage->path);
    }
    if (sample->failed_stage && sample->failed_stage != run->float_stage) {
        run->set->used++;
        sn_fault_log_add(&job->faults, sample->name, sample->failure.message);
    } else if (!run->set->was_read) {
        job->show_progress(job->context, NULL, 0, 0);
        if (job->failures.count < MOST_FAILURES_SHOWN)
            job->messages->error("%s: %s", sample->name, sample->failure.message);
        sn_fault_log_add(&job->failures, sample->name, sample->failure.message);
    }
    return SN_OK;
}

static sn_status tick(void *context, sn_error *error)
{
    const running_pass *run = context;
    run->job->show_progress(run->job->context, run->pass->title, run->done,
                            run->set->files.names.count);
    return sn_stop_if_interrupted(error);
}

sn_status sn_quantize_pass(sn_quantize_job *job, sn_input_set *set, const sn_input_pass *pass,
                           sn_error *error)
{
    sn_recipe recipe = *sn_setup_recipe(job->setup);
    recipe.stage_count = 0; /* the later models of a chain are no part of this one */
    if (recipe.task == SN_TASK_CLASSIFY) {
        recipe.top = (int)sn_max(recipe.top, CLASSES_COMPARED);
        recipe.conf = 0;
    }
    sn_tensor_source tensors = { 0 };
    sn_status status = job->takes_images
                           ? SN_OK
                           : sn_tensor_source_open(&tensors, &set->files.names, job->model, error);
    const sn_stage stage = { .path = job->source_path,
                             .model = job->model,
                             .recipe = &recipe,
                             .worker = pass->worker,
                             .inputs = job->takes_images ? job->fed : tensors.inputs };
    /* One worker, with all the threads, so that the order of the sums is the same in every run. */
    sn_pipeline pipeline = { .source = job->takes_images ? &set->files.samples : &tensors.samples,
                             .stages = { stage, stage },
                             .stage_count = pass->other ? 2 : 1,
                             .sample_count = set->files.names.count,
                             .worker_count = 1 };
    pipeline.stages[1].path = job->output_path;
    pipeline.stages[1].model = pass->other;
    const size_t input_count = (size_t)sn_model_describe(job->model)->input_count;
    running_pass run = {
        job, set, pass, &pipeline.stages[0], calloc(input_count + 1, sizeof(sn_fed_input)), 0
    };
    pipeline.stages[1].inputs = run.other_inputs;
    if (!run.other_inputs)
        status = sn_fail_no_memory(error);
    if (status == SN_OK)
        share_inputs(&run);
    const sn_sample_sink sink = { &run, admit, inspect, deliver, tick };
    sn_runner *runner = NULL;
    set->used = 0;
    if (status == SN_OK)
        status = sn_runner_create(&pipeline, &runner, error);
    if (status == SN_OK)
        status = sn_runner_run(runner, &sink, 1, error);
    job->show_progress(job->context, NULL, 0, 0);
    set->was_read = true;
    sn_runner_destroy(runner);
    free(run.other_inputs);
    sn_tensor_source_close(&tensors);
    return status == SN_OK ? check_used(set, error) : status;
}
