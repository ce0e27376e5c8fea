/* The public forms of NMS: each checks its arguments and describes a job. */
#include <math.h>
#include <string.h>

#include "core/vision/nms/suppress.h"

static sn_status check_job(const sn_nms_job *job, sn_error *error)
{
    const sn_nms_options *options = &job->options;
    if (job->input.count < 0 || options->max_candidates < 0 || options->max_per_class < 0 ||
        options->max_kept < 0)
        return sn_fail(error, SN_BAD_ARGUMENT, "a count or a limit of NMS is negative");
    if ((unsigned)job->input.form > SN_BOXES_ROTATED)
        return sn_fail(error, SN_BAD_ARGUMENT, "%d is no form of box", (int)job->input.form);
    if (!(options->iou_threshold >= 0))
        return sn_fail(error, SN_BAD_ARGUMENT, "the IoU threshold is %g, and must be 0 or more",
                       options->iou_threshold);
    if (!(options->soft_sigma >= 0))
        return sn_fail(error, SN_BAD_ARGUMENT, "soft-NMS has a sigma of %g, and needs 0 or more",
                       options->soft_sigma);
    return SN_OK;
}

static sn_status run(sn_nms_job *job, const sn_nms_options *options, sn_nms_result *result,
                     sn_error *error)
{
    if (options)
        job->options = *options;
    const sn_status status = check_job(job, error);
    return status == SN_OK ? sn_suppress(job, result, error) : status;
}

sn_status sn_nms(const sn_nms_input *input, const sn_nms_options *options, sn_nms_result *result,
                 sn_error *error)
{
    return run(&(sn_nms_job){ .input = *input }, options, result, error);
}

sn_status sn_nms_combined(const sn_nms_combined_input *input, const sn_nms_options *options,
                          sn_nms_result *result, sn_error *error)
{
    const int64_t pairs = (int64_t)input->count * input->class_count;
    if (input->count < 0 || input->class_count < 0 || pairs > INT32_MAX)
        return sn_fail(error, SN_BAD_ARGUMENT, "NMS cannot take %d boxes of %d classes",
                       input->count, input->class_count);
    sn_nms_job job = {
        .input = { (int)pairs, input->form, input->boxes, input->scores, NULL },
        .class_count = input->class_count,
        .scores_per_box = input->boxes_per_class ? 1 : input->class_count,
    };
    return run(&job, options, result, error);
}

sn_status sn_nms_padded(const sn_nms_batch *input, const sn_nms_padded_options *options,
                        int32_t *indices, int32_t *num_valid, sn_error *error)
{
    const sn_nms_padded_options given = options ? *options : (sn_nms_padded_options){ 0 };
    sn_nms_job job = {
        .input.count = input->count,
        .options = { .iou_threshold = given.iou_threshold,
                     .filter_scores = given.filter_scores && given.score_threshold != -INFINITY,
                     .score_threshold = given.score_threshold,
                     .max_kept = given.max_output_size,
                     .allocator = given.allocator },
        .is_padded = true,
        .sorted_input = given.sorted_input,
    };
    sn_status status = check_job(&job, error);
    if (status != SN_OK || input->batch <= 0)
        return status;

    memset(num_valid, 0, sizeof *num_valid * input->batch);
    if (given.max_output_size == 0)
        return SN_OK;
    memset(indices, 0, sizeof *indices * input->batch * given.max_output_size);
    if (input->count == 0)
        return SN_OK;

    /* TensorFlow zeroes a box that fails the filter, and only then looks at the first one. */
    if (!given.canonicalized_coordinates && sn_nms_score_passes(&job.options, input->scores[0]))
        for (int axis = 0; axis < 2; axis++)
            job.swap_axis[axis] = input->boxes[axis] > input->boxes[axis + 2];

    for (ptrdiff_t image = 0; image < input->batch && status == SN_OK; image++) {
        job.input.boxes = input->boxes + image * input->count * 4;
        job.input.scores = input->scores + image * input->count;
        sn_nms_result result = { .indices = indices + image * given.max_output_size };
        status = sn_suppress(&job, &result, error);
        num_valid[image] = result.count;
    }
    return status;
}
