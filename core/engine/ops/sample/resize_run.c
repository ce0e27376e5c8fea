/* Applies Resize's tables: nearest moves elements of any type, and the rest filter one axis after
 * another. */
#include <math.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/base/numbers.h"
#include "core/engine/ops/doubles.h"
#include "core/engine/ops/sample/resize.h"

typedef struct {
    sn_resize resize;
    sn_resize_table tables[SN_MAX_RANK];
    int first_axis, end_axis; /* the axes outside this range are left as they are */
    const sn_tensor *x;
    sn_tensor *y;
} resizing;

static void copy_nearest(const resizing *job, int axis, const char *source, char *target)
{
    const sn_resize_table *table = &job->tables[axis];
    const int64_t element_size = (int64_t)sn_type_size(job->x->type);
    const int64_t source_step = sn_count_between(job->x, axis + 1, job->x->rank) * element_size;
    const int64_t target_step = sn_count_between(job->y, axis + 1, job->y->rank) * element_size;
    for (int64_t i = 0; i < job->y->dims[axis]; i++, target += target_step) {
        const char *nearest = source + table->indices[i] * source_step;
        if (axis + 1 >= job->end_axis)
            memcpy(target, nearest, (size_t)target_step);
        else if (i > 0 && table->indices[i] == table->indices[i - 1])
            memcpy(target, target - target_step, (size_t)target_step);
        else
            copy_nearest(job, axis + 1, nearest, target);
    }
}

/* One slab of [input][inner] values becomes [output][inner]. */
static void filter_slab(const sn_resize_table *table, int64_t output, int64_t inner,
                        const double *source, double *target)
{
    for (int64_t i = 0; i < output; i++, target += inner) {
        const int64_t *indices = table->indices + i * table->taps;
        const double *weights = table->weights + i * table->taps;
        for (int64_t j = 0; j < inner; j++) {
            double sum = 0;
            for (int64_t tap = 0; tap < table->taps; tap++)
                sum += weights[tap] * source[indices[tap] * inner + j];
            target[j] = sum;
        }
    }
}

/* Shrinking axes go first, so no stage is larger than both the input and the output. Returns
 * whichever buffer holds the result. */
static double *filter_plane(const resizing *job, double *source, double *target)
{
    sn_tensor stage = *job->x;
    for (int growing = 0; growing < 2; growing++)
        for (int axis = job->first_axis; axis < job->end_axis; axis++) {
            const int64_t input = job->x->dims[axis], output = job->y->dims[axis];
            if (job->tables[axis].is_identity || (output > input) != growing)
                continue;
            const int64_t outer = sn_count_between(&stage, job->first_axis, axis);
            const int64_t inner = sn_count_between(&stage, axis + 1, stage.rank);
            for (int64_t slab = 0; slab < outer; slab++)
                filter_slab(&job->tables[axis], output, inner, source + slab * input * inner,
                            target + slab * output * inner);
            stage.dims[axis] = output;
            double *filtered = target;
            target = source;
            source = filtered;
        }
    return source;
}

static sn_status interpolate(sn_call *call, const resizing *job)
{
    const int64_t planes = sn_count_between(job->x, 0, job->first_axis);
    const int64_t x_size = sn_count(job->x) / planes, y_size = sn_count(job->y) / planes;
    const int64_t largest = sn_max(x_size, y_size);
    double *buffers = sn_doubles(call, 2, largest);
    if (!buffers)
        return SN_NO_MEMORY;
    const bool is_whole = sn_type_is_integer(job->y->type);
    for (int64_t plane = 0; plane < planes; plane++) {
        sn_tensor_read_doubles(job->x, plane * x_size, x_size, buffers);
        double *result = filter_plane(job, buffers, buffers + largest);
        for (int64_t i = 0; is_whole && i < y_size; i++)
            result[i] = nearbyint(result[i]);
        sn_tensor_write_doubles(job->y, plane * y_size, y_size, result);
    }
    return SN_OK;
}

static void extrapolate(const resizing *job, int axis)
{
    const int64_t length = job->y->dims[axis];
    const int64_t inner = sn_count_between(job->y, axis + 1, job->y->rank);
    const int64_t rows = sn_count(job->y) / inner;
    for (int64_t row = 0; row < rows; row++)
        for (int64_t j = 0; job->tables[axis].is_outside[row % length] && j < inner; j++)
            sn_tensor_write_doubles(job->y, row * inner + j, 1, &job->resize.extrapolation_value);
}

sn_status sn_resize_run(sn_call *call)
{
    resizing job = { .x = call->in[0], .y = call->out[0], .first_axis = call->in[0]->rank };
    sn_status status = sn_resize_resolve(call, &job.resize);
    if (status != SN_OK)
        return status;
    for (int axis = 0; axis < job.x->rank; axis++) {
        if (!sn_resize_table_build(&job.resize, axis, call->host->scratch, &job.tables[axis]))
            return sn_fail_no_memory(call->error);
        if (!job.tables[axis].is_identity) {
            job.first_axis = (int)sn_min(job.first_axis, axis);
            job.end_axis = axis + 1;
        }
    }

    if (job.end_axis == 0)
        memcpy(job.y->data, job.x->data, sn_byte_size(job.y));
    else if (job.resize.mode == SN_RESIZE_NEAREST)
        copy_nearest(&job, 0, job.x->data, job.y->data);
    else
        status = interpolate(call, &job);
    if (job.resize.transform == SN_RESIZE_TF_CROP_AND_RESIZE)
        for (int axis = job.first_axis; axis < job.end_axis; axis++)
            extrapolate(&job, axis);
    return status;
}
