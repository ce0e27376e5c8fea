/* The files that hold the outputs of one run. */
#include <stdlib.h>

#include "formats/jobs/sinks/sinks.h"
#include "formats/tensor/file.h"

sn_status sn_write_npz(sn_job *job, const sn_stage_worker *stage, sn_error *error)
{
    const int count = sn_worker_output_count(stage->worker);
    const char **names = calloc((size_t)count + 1, sizeof *names);
    const sn_tensor **tensors = calloc((size_t)count + 1, sizeof(const sn_tensor *));
    int kept = 0;
    for (int i = 0; names && tensors && i < count; i++) {
        if (sn_stage_repeats_output(stage, i))
            continue;
        names[kept] = sn_worker_output_name(stage->worker, i);
        tensors[kept++] = sn_worker_output(stage->worker, i);
    }
    sn_atomic_file file = { 0 };
    sn_status status = names && tensors ? sn_owner_open_named(job->tensors, &file, error)
                                        : sn_fail_no_memory(error);
    if (status == SN_OK && sn_npz_write(file.temporary, names, tensors, kept, error) != SN_OK)
        status = sn_error_prefix(error, "%s", job->tensors);
    free(names);
    free(tensors);
    return sn_owner_close_named(job->owner, &file, status, error);
}

static sn_status write_array(sn_job *job, const sn_stage_worker *stage, sn_error *error)
{
    const int count = sn_worker_output_count(stage->worker);
    if (stage->stage->worker.tap_count == 0 && count != 1)
        return sn_fail(error, SN_BAD_ARGUMENT,
                       "%s holds one array, but the model has %d outputs; use .npz, or choose one "
                       "with --tap",
                       job->to.path, count);
    /* Taps come last. */
    const sn_named_tensor array = { "", *sn_worker_output(stage->worker, count - 1), NULL };
    if (sn_npy_write(sn_byte_sink_of_stream(job->document.stream), &array, error) != SN_OK)
        return sn_error_prefix(error, "%s", job->to.path);
    return SN_OK;
}

static const char *first_source(const sn_stage *stage)
{
    for (int i = 0; i < sn_model_describe(stage->model)->input_count; i++)
        if (stage->inputs[i].source)
            return stage->inputs[i].source;
    return "";
}

sn_status sn_write_entries(sn_job *job, sn_stage_worker *stage, sn_error *error)
{
    sn_status status = job->holds_array ? write_array(job, stage, error) : SN_OK;
    if (status != SN_OK || (!job->observe && (job->holds_array || !job->has_records)))
        return status;
    const bool is_raw = stage->stage->recipe->task == SN_TASK_RAW;
    const int count = is_raw ? 1 : sn_stage_count_entries(stage);
    if (job->image && count > 1)
        return sn_fail(error, SN_BAD_ARGUMENT,
                       "%s holds one image, and the batch has %d; use -o NAME.npz", job->image,
                       count);
    for (int i = 0; i < count && status == SN_OK; i++) {
        sn_record record = { .input = first_source(stage->stage) };
        status = is_raw ? sn_stage_read_raw(stage, &record.result, error)
                        : sn_stage_read(stage, i, &record.result, error);
        if (status == SN_OK && job->image)
            status = sn_write_single_image(job, record.result->picture, error);
        if (status == SN_OK)
            status = sn_job_pass_on(job, &record, NULL, false, error);
        sn_result_destroy(record.result);
    }
    return status;
}
