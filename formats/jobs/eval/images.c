/* Answers from running a model on the images of a dataset. */
#include "core/base/memory.h"
#include "core/base/numbers.h"
#include "formats/jobs/eval/eval.h"
#include "formats/jobs/sources/source.h"

/* Past this, more workers cost memory and gain little over more threads in each. */
#define MOST_WORKERS 16
/* Then the rest are only counted: a wrong --images would otherwise print a line for each. */
#define MOST_FAILURES_SHOWN 10

/* Average precision needs the whole curve, down to boxes that `run` would never show. */
sn_status sn_eval_defaults(const sn_dataset *dataset, sn_settings **out, sn_error *error)
{
    static const char *const for_boxes[][2] = { { "conf", "0.001" },
                                                { "multi-label", "true" },
                                                { "max-det", "300" } };
    sn_status status = sn_settings_create(out, error);
    for (int i = 0; i < SN_COUNT_OF(for_boxes) && dataset->has_boxes && status == SN_OK; i++)
        status = sn_settings_set(*out, for_boxes[i][0], for_boxes[i][1], error);
    return status;
}

sn_status sn_eval_take_model(sn_evaluation *e, const sn_setup *setup, const char *path,
                             sn_error *error)
{
    const sn_recipe *recipe = sn_setup_recipe(setup);
    const bool has_boxes = e->dataset->has_boxes;
    if (!recipe->input ||
        (has_boxes ? !sn_task_finds_objects(recipe->task) : recipe->task != SN_TASK_CLASSIFY))
        return sn_fail(error, SN_BAD_ARGUMENT,
                       "the dataset holds %s, but the task of %s is %s; --task changes that",
                       has_boxes ? "boxes" : "classes", path, sn_task_name(recipe->task));
    return sn_evaluation_set_labels(e, sn_setup_labels(setup), recipe->class_count, error);
}

static sn_status score(void *context, sn_sample *sample, sn_error *error)
{
    sn_eval_run *run = context;
    sn_status status = sample->failure.status;
    const bool was_read = status == SN_OK || sample->failed_stage;
    if (status == SN_OK)
        status = sn_evaluation_add(run->evaluation, (int)sample->index, sample->results[0],
                                   &sample->failure);
    run->count_image(run->context);
    if (status == SN_OK)
        return SN_OK;
    if (was_read && status != SN_BAD_VALUE && status != SN_BAD_SHAPE)
        return sn_fail(error, SN_BAD_MODEL, "%s: %s", sample->name, sample->failure.message);
    if (run->failures->count < MOST_FAILURES_SHOWN)
        run->messages->error("%s: %s", sample->name, sample->failure.message);
    sn_fault_log_add(run->failures, sample->name, sample->failure.message);
    return SN_OK;
}

sn_status sn_eval_run_images(sn_eval_run *run, sn_error *error)
{
    const sn_dataset *dataset = run->evaluation->dataset;
    const int threads = run->stage.worker.threads ? run->stage.worker.threads : sn_cpu_count();
    sn_image_source source = { .decoding[0] = run->decoding };
    sn_pipeline pipeline = {
        .source = &source.samples,
        .stages[0] = run->stage,
        .stage_count = 1,
        .sample_count = dataset->image_count,
        .worker_count = run->workers ? run->workers : (int)sn_min(threads, MOST_WORKERS),
    };
    sn_status status = SN_OK;
    for (int i = 0; i < dataset->image_count && status == SN_OK; i++)
        if (!sn_names_add(&source.names, dataset->images[i].path))
            status = sn_fail_no_memory(error);
    sn_runner *runner = NULL;
    if (status || sn_source_open(&source, error) || sn_runner_create(&pipeline, &runner, error) ||
        sn_runner_run(runner, &(sn_sample_sink){ run, .deliver = score }, 1, error))
        status = error->status;
    sn_runner_destroy(runner);
    sn_source_close(&source);
    return status;
}
