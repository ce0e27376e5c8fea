#include "core/engine/ops/sample/blender.h"

/* So many points are turned from channels-last to the output's order at once. */
enum { POINTS_HELD = 64 };

static int64_t output_points(const sn_call *call)
{
    return sn_count_between(call->out[0], 2, call->out[0]->rank);
}

/* An item is a block of one image's pixels. */
static sn_status widen_part(const sn_part *part)
{
    const sn_tensor *x = part->call->in[0], *pixels = part->context;
    const int64_t size = pixels->dims[1], channels = pixels->dims[2];
    const int64_t blocks = sn_divide_up(size, POINTS_HELD);
    for (int64_t item = part->first; item < part->end; item++) {
        const int64_t image = item / blocks, first = item % blocks * POINTS_HELD;
        const int64_t count = sn_min(POINTS_HELD, size - first);
        double *to = sn_element(pixels, (image * size + first) * channels);
        for (int64_t channel = 0; channel < channels; channel++) {
            double values[POINTS_HELD];
            sn_tensor_read_doubles(x, (image * channels + channel) * size + first, count, values);
            sn_copy_row(sizeof *to, count, to + channel, channels, values, 1);
        }
    }
    return SN_OK;
}

static sn_status copy_channels_last(sn_call *call, sn_tensor *pixels)
{
    const int64_t size = pixels->dims[1], channels = pixels->dims[2];
    if (pixels->type == call->in[0]->type)
        return sn_parallel_read(call, pixels, call->in[0]->data,
                                (const int64_t[]){ channels * size, 1, size });
    const int64_t blocks = pixels->dims[0] * sn_divide_up(size, POINTS_HELD);
    return sn_share_work(call,
                         &(sn_work){ widen_part, pixels, blocks, .cost = POINTS_HELD * channels });
}

sn_status sn_blend_images(sn_call *call, sn_work work, bool takes_floats)
{
    const sn_tensor *x = call->in[0];
    const bool keeps_floats = takes_floats && x->type == SN_FLOAT32 && call->host->blend;
    sn_tensor pixels = {
        .type = keeps_floats ? SN_FLOAT32 : SN_FLOAT64,
        .rank = 3,
        .dims = { x->dims[0], sn_count_between(x, 2, x->rank), x->dims[1] },
    };
    sn_status status = sn_tensor_allocate(&pixels, call->host->allocator, call->error);
    if (status != SN_OK)
        return status;
    work.context = &pixels;
    work.scratch_bytes +=
        sn_min(POINTS_HELD, output_points(call)) * x->dims[1] * (int64_t)sn_type_size(pixels.type);
    status = copy_channels_last(call, &pixels);
    if (status == SN_OK)
        status = sn_share_work(call, &work);
    sn_tensor_release(&pixels);
    return status;
}

void sn_blender_start(sn_blender *blender, const sn_part *part, void *scratch, int64_t image,
                      int64_t entry, int64_t first_point)
{
    const sn_tensor *pixels = part->context;
    blender->call = part->call;
    blender->pixels = pixels;
    blender->pixel_bytes = pixels->dims[2] * (int64_t)sn_type_size(pixels->type);
    blender->image = sn_element(pixels, image * pixels->dims[1] * pixels->dims[2]);
    blender->entry = entry;
    blender->first_point = first_point;
    blender->sums = scratch;
    blender->point_count = 0;
    blender->term_count = 0;
}

static void sum_floats(const sn_blender *blender, float *point)
{
    const float *terms[SN_MOST_BLENDED];
    float weights[SN_MOST_BLENDED];
    for (int i = 0; i < blender->term_count; i++) {
        terms[i] = blender->terms[i];
        weights[i] = (float)blender->weights[i];
    }
    blender->call->host->blend(terms, weights, blender->term_count, blender->pixels->dims[2],
                               point);
}

static void sum_doubles(const sn_blender *blender, double *point)
{
    for (int64_t channel = 0; channel < blender->pixels->dims[2]; channel++) {
        double sum = 0;
        for (int i = 0; i < blender->term_count; i++)
            sum += blender->weights[i] * ((const double *)blender->terms[i])[channel];
        point[channel] = sum;
    }
}

/* The point itself may be a term: both forms read an element before they write it. */
void sn_blender_sum(sn_blender *blender)
{
    void *point = sn_blender_point(blender);
    if (blender->pixels->type == SN_FLOAT32)
        sum_floats(blender, point);
    else
        sum_doubles(blender, point);
    blender->terms[0] = point;
    blender->weights[0] = 1;
    blender->term_count = 1;
}

void sn_blender_next(sn_blender *blender)
{
    blender->term_count = 0;
    if (++blender->point_count == POINTS_HELD)
        sn_blender_finish(blender);
}

void sn_blender_finish(sn_blender *blender)
{
    const sn_call *call = blender->call;
    const int64_t channels = blender->pixels->dims[2], count = blender->point_count;
    const int64_t points = output_points(call);
    const int64_t first = blender->entry * channels * points + blender->first_point;
    blender->first_point += count;
    blender->point_count = 0;
    if (count == 0)
        return;
    if (blender->pixels->type == SN_FLOAT32) {
        call->host->transpose(blender->sums, count, channels, channels,
                              sn_element(call->out[0], first), points, sizeof(float));
        return;
    }
    for (int64_t channel = 0; channel < channels; channel++) {
        double values[POINTS_HELD];
        sn_copy_row(sizeof *values, count, values, 1, (double *)blender->sums + channel, channels);
        sn_tensor_write_doubles(call->out[0], first + channel * points, count, values);
    }
}
