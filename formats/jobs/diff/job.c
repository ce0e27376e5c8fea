#include "formats/jobs/diff/job.h"

#include <inttypes.h>

#include "core/base/memory.h"
#include "core/measure/compare/ports.h"
#include "formats/jobs/info/info.h"

/* Gives both sides the feed's tensors as they are now. */
static sn_status feed_sides(sn_diff_job *job, sn_error *error)
{
    const sn_model_info *first = job->feed->info;
    for (int s = 0; s < SN_SIDES; s++) {
        const sn_stage *stage = &job->pipeline.stages[s];
        const sn_model_info *info = sn_model_describe(stage->model);
        for (int i = 0; i < info->input_count; i++) {
            const int source = sn_port_counterpart(info->inputs, info->input_count, i,
                                                   first->inputs, first->input_count);
            const sn_tensor *tensor = source >= 0 ? job->feed->inputs[source].tensor : NULL;
            sn_fed_input *input = &job->inputs[s][i];
            sn_tensor_destroy(input->tensor);
            /* A tensor that does not fit is then blamed on the model. */
            *input = (sn_fed_input){ .source = stage->path };
            if (tensor && sn_tensor_clone_as(tensor, info->inputs[i].type, &input->tensor, error))
                return error->status;
        }
    }
    return SN_OK;
}

static bool next_tensors(sn_sample_source *source, sn_sample *sample)
{
    sn_diff_job *job = (sn_diff_job *)source;
    const sn_feed_request *asked = &job->feed->asked;
    if (sample->index >= job->tensor_samples)
        return false;
    const bool is_random = asked->fill == SN_FILL_NOTHING || asked->fill == SN_FILL_RANDOM;
    const uint64_t seed = asked->seed + (uint64_t)sample->index;
    if (sample->index > 0 && is_random)
        sn_feed_randomize(job->feed, seed);
    job->name_of_tensors = sn_phrase_format("random input, seed %" PRIu64, seed);
    sample->name =
        asked->inputs.count > 0 || !is_random ? "the given input" : job->name_of_tensors.text;
    sample->is_fatal = feed_sides(job, &sample->failure) != SN_OK;
    return true;
}

static sn_status compare(void *context, sn_stage_worker *stages, sn_sample *sample, sn_error *error)
{
    return sn_diff_add(&((sn_diff_job *)context)->diff, stages, sample, error);
}

static sn_status note_failure(void *context, sn_sample *sample, sn_error *error)
{
    sn_diff_job *job = context;
    if (sample->failure.status == SN_OK)
        return SN_OK;
    if (sample->failed_stage || !job->diff.takes_images) {
        sn_fail(error, SN_BAD_MODEL, "%s", sample->failure.message);
        return sample->failed_stage ? sn_error_prefix(error, "%s", sample->failed_stage->path)
                                    : error->status;
    }
    job->diff.messages->error("%s: %s", sample->name, sample->failure.message);
    sn_fault_log_add(&job->unreadable, sample->name, sample->failure.message);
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
        sn_report_add_fact(report, names[s][2], names[s][3],
                           sn_cell_text(sn_backend_name(backend)));
    }
}

sn_status sn_diff_job_run(sn_diff_job *job, sn_report *report, sn_error *error)
{
    sn_pipeline *pipeline = &job->pipeline;
    job->tensors.next = next_tensors;
    job->diff.stages = pipeline->stages;
    pipeline->source = job->diff.takes_images ? &job->images.samples : &job->tensors;
    pipeline->stage_count = SN_SIDES;
    pipeline->sample_count = -1;
    pipeline->worker_count = 1;
    for (int s = 0; s < SN_SIDES; s++) {
        const int count = sn_model_describe(pipeline->stages[s].model)->input_count;
        job->inputs[s] = sn_arena_array(&job->diff.arena, count, sizeof(sn_fed_input));
        if (!job->inputs[s])
            return sn_fail_no_memory(error);
        pipeline->stages[s].inputs = job->inputs[s];
    }
    const sn_sample_sink sink = { job, .inspect = compare, .deliver = note_failure };
    sn_runner *runner = NULL;
    const bool has_failed =
        sn_diff_open(&job->diff, error) || (job->diff.takes_images && feed_sides(job, error)) ||
        sn_runner_create(pipeline, &runner, error) || sn_runner_run(runner, &sink, 1, error);
    if (!has_failed)
        add_models(sn_runner_stages(runner), report);
    sn_runner_destroy(runner);
    return has_failed ? error->status : SN_OK;
}

void sn_diff_job_close(sn_diff_job *job)
{
    for (int s = 0; s < SN_SIDES && job->inputs[s]; s++)
        for (int i = 0; i < sn_model_describe(job->pipeline.stages[s].model)->input_count; i++)
            sn_tensor_destroy(job->inputs[s][i].tensor);
    sn_diff_close(&job->diff);
    sn_source_close(&job->images);
}
