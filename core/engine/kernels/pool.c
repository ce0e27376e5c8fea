/* Pooling and blending. Vectors run across the channels of a pixel. */
#include "core/engine/kernels/entries.h"
#include "core/engine/kernels/typed.h"

enum { MOST_VECTORS = 4 };

/* Pools `vectors` vectors of one output, the last of which has `last_lanes` channels. */
INLINE void pool_channels(const sn_window_row *job, const sn_type type, const bool takes_max,
                          const int vectors, int64_t at, int64_t channel, int64_t last_lanes,
                          float scale)
{
    floats pooled[MOST_VECTORS];
    bits nans[MOST_VECTORS] = { 0 }; /* all ones, which is a NaN, in the lanes that have met one */
    UNROLL
    for (int v = 0; v < vectors; v++)
        pooled[v] = splat(takes_max ? -INFINITY : 0);
    for (int64_t y = 0; y < job->kernel_height; y++) {
        const void *const *pixels = job->pixels + y * job->row_step + at * job->stride;
        for (int64_t x = 0; x < job->kernel_width; x++) {
            const void *pixel = pixels[x * job->dilation];
            UNROLL
            for (int64_t v = 0; v < vectors; v++) {
                const floats value = load_typed(type, pixel, channel + v * LANES, last_lanes);
                pooled[v] = takes_max ? at_least(value, pooled[v]) : pooled[v] + value;
                if (takes_max && size_of(type) > 1)
                    nans[v] |= where_nan(value);
            }
        }
    }
    UNROLL
    for (int64_t v = 0; v < vectors; v++)
        store_typed(
            takes_max ? type : job->out_type, job->out, at * job->out_stride + channel + v * LANES,
            takes_max ? (floats)((bits)pooled[v] | nans[v]) : pooled[v] * scale, last_lanes);
}

/* Takes the maximum if there are no `scales`. */
INLINE void pool_row(const sn_window_row *shared, const sn_type type, const float *scales,
                     float scale)
{
    const sn_window_row job = *shared; /* a copy, which the stores cannot be changing */
    const int64_t wide = MOST_VECTORS * (int64_t)LANES;
    assert(job.type == type && job.channels > 0);
    for (int64_t at = 0; at < job.count; at++) {
        const float own_scale = scales ? scales[at] * scale : 1;
        int64_t channel = 0;
        for (; channel + wide <= job.channels; channel += wide)
            pool_channels(&job, type, !scales, MOST_VECTORS, at, channel, LANES, own_scale);
        for (; channel < job.channels; channel += LANES)
            pool_channels(&job, type, !scales, 1, at, channel, job.channels - channel, own_scale);
    }
}

void KERNEL(max_pool)(const sn_window_row *job)
{
    if (job->type == SN_FLOAT32)
        pool_row(job, SN_FLOAT32, NULL, 1);
    else if (job->type == SN_BFLOAT16)
        pool_row(job, SN_BFLOAT16, NULL, 1);
    else if (job->type == SN_UINT8)
        pool_row(job, SN_UINT8, NULL, 1);
    else
        pool_row(job, SN_INT8, NULL, 1);
}

void KERNEL(sum_pool)(const sn_window_row *job, const float *scales, float scale)
{
    assert(scales);
    if (job->type == SN_FLOAT32)
        pool_row(job, SN_FLOAT32, scales, scale);
    else if (job->type == SN_BFLOAT16)
        pool_row(job, SN_BFLOAT16, scales, scale);
    else
        pool_row(job, SN_UINT8, scales, scale);
}

/* Linear interpolation's case, whose sources and weights stay in registers. */
INLINE int64_t blend_whole_pairs(const float *const *sources, const float *weights, int64_t count,
                                 float *out)
{
    const float *first = sources[0], *second = sources[1];
    const floats first_weight = splat(weights[0]), second_weight = splat(weights[1]);
    int64_t at = 0;
    for (; at + LANES <= count; at += LANES) {
        const floats sum = multiply_add(load(first + at), first_weight, splat(0));
        store(out + at, multiply_add(load(second + at), second_weight, sum));
    }
    return at;
}

void KERNEL(blend)(const float *const *sources, const float *weights, int64_t source_count,
                   int64_t count, float *out)
{
    int64_t at = source_count == 2 ? blend_whole_pairs(sources, weights, count, out) : 0;
    for (; at < count; at += LANES) {
        floats sum = splat(0);
        for (int64_t i = 0; i < source_count; i++)
            sum = multiply_add(load_up_to(sources[i] + at, count - at), splat(weights[i]), sum);
        store_up_to(out + at, sum, count - at);
    }
}
