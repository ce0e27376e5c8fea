/* Depthwise convolution and pooling. Vectors run across the channels of a pixel. */
#include "core/engine/kernels/entries.h"
#include "core/engine/kernels/requantize.h"

enum { RUN = SN_DEPTHWISE_RUN, WIDEST_KERNEL = 7 };

/* What the loops are unrolled for. With a `width` of 0, any window and a partial vector will do. */
typedef struct {
    sn_type type;
    int width, stride;
} variant;

/* Loads each pixel of one kernel row once, and adds it to every output that reads it. */
INLINE void add_shared_row(floats *sums, const variant v, const void *const *pixels,
                           int64_t channel, const float *w)
{
    const int width = v.width, stride = v.stride;
    floats weights[WIDEST_KERNEL];
    UNROLL
    for (int64_t x = 0; x < width; x++)
        weights[x] = load(w + x * LANES);
    UNROLL
    for (int column = 0; column < (RUN - 1) * stride + width; column++) {
        const floats pixel = load_typed(v.type, pixels[column], channel, LANES);
        UNROLL
        for (int i = 0; i < RUN; i++) {
            const int x = column - i * stride;
            if (x >= 0 && x < width)
                sums[i] = multiply_add(pixel, weights[x], sums[i]);
        }
    }
}

INLINE void add_any_row(floats *sums, const sn_type type, const sn_window_row *row,
                        const void *const *pixels, int64_t channel, const float *w)
{
    const int64_t lanes = row->channels - channel;
    for (int64_t x = 0; x < row->kernel_width; x++) {
        const floats weight = load(w + x * LANES);
        UNROLL
        for (int i = 0; i < RUN; i++) {
            const void *pixel = pixels[i * row->stride + x * row->dilation];
            sums[i] = multiply_add(load_typed(type, pixel, channel, lanes), weight, sums[i]);
        }
    }
}

INLINE void fetch_lines(uintptr_t start, const uintptr_t size)
{
    UNROLL
    for (uintptr_t at = 0; at < size; at += CACHE_LINE)
        prefetch(start + at);
}

INLINE void store_run(const sn_type type, const sn_window_row *row, int64_t at, int64_t channel,
                      const floats *sums, int64_t lanes)
{
    UNROLL
    for (int i = 0; i < RUN; i++)
        if (at + i < row->count)
            store_typed(type, row->out, (at + i) * row->out_stride + channel, sums[i], lanes);
}

INLINE void requantize_run(const sn_requantization *q, const sn_window_row *row, int64_t at,
                           int64_t channel, floats *sums, int64_t lanes)
{
    const sum_block block = { sums, RUN, 1, channel, lanes };
    rescale_sums(q, block);
    store_quantized(q, block, row->count - at, (uint8_t *)row->out + at * row->out_stride + channel,
                    row->out_stride);
}

/* Channels `first` to `end`. */
INLINE void convolve(const sn_depthwise *job, const variant v, int64_t first, int64_t end)
{
    const int width = v.width, stride = v.stride;
    const sn_window_row row = job->row;
    const float *const bias = job->bias;
    const float low = job->low, high = job->high;
    const bool requantizes = v.type == SN_UINT8 && job->requantization;
    const sn_requantization q = requantizes ? *job->requantization : (sn_requantization){ 0 };
    /* A turn of the channel loop stores this much, and reads `stride` times it from each row. */
    const uintptr_t turn_bytes = (uintptr_t)(size_of(v.type) * RUN * LANES);
    uintptr_t fetched = 0;
    for (int64_t at = 0; at < row.count; at += RUN) {
        const float *w = job->w + first * row.kernel_height * row.kernel_width;
        for (int64_t channel = first; channel < end; channel += LANES) {
            if (width > 0 && job->next_output) {
                UNROLL
                for (uintptr_t line = 0; line < turn_bytes; line += CACHE_LINE)
                    prefetch_to_write(job->next_output + fetched + line);
                UNROLL
                for (int y = 0; y < stride; y++)
                    fetch_lines(job->next_rows[y] + fetched * stride, turn_bytes * stride);
                fetched += turn_bytes;
            }
            floats sums[RUN];
            UNROLL
            for (int i = 0; i < RUN; i++)
                sums[i] = load(bias + channel);
            for (int64_t y = 0; y < row.kernel_height; y++, w += row.kernel_width * LANES) {
                const void *const *pixels = row.pixels + y * row.row_step + at * row.stride;
                if (width > 0)
                    add_shared_row(sums, v, pixels, channel, w);
                else
                    add_any_row(sums, v.type, &row, pixels, channel, w);
            }
            UNROLL
            for (int i = 0; i < RUN; i++)
                sums[i] = v.type == SN_UINT8 ? sums[i] : clamp(sums[i], splat(low), splat(high));
            const int64_t lanes = width > 0 ? LANES : sn_min(end - channel, LANES);
            if (requantizes)
                requantize_run(&q, &row, at, channel, sums, lanes);
            else if (v.type != SN_UINT8 && row.out_type == SN_BFLOAT16)
                store_run(SN_BFLOAT16, &row, at, channel, sums, lanes);
            else
                store_run(SN_FLOAT32, &row, at, channel, sums, lanes);
        }
    }
}

INLINE void convolve_any_window(const sn_depthwise *job, const sn_type type)
{
    const sn_window_row *row = &job->row;
    const int64_t width = row->dilation == 1 ? row->kernel_width : 0;
    int64_t done = row->channels / LANES * LANES;
    if (width == 3 && row->stride == 1)
        convolve(job, (variant){ type, 3, 1 }, 0, done);
    else if (width == 3 && row->stride == 2)
        convolve(job, (variant){ type, 3, 2 }, 0, done);
    else if (width == 5 && row->stride == 1)
        convolve(job, (variant){ type, 5, 1 }, 0, done);
    else if (width == 5 && row->stride == 2)
        convolve(job, (variant){ type, 5, 2 }, 0, done);
    else if (width == 7 && row->stride == 1)
        convolve(job, (variant){ type, 7, 1 }, 0, done);
    else
        done = 0;
    if (done < row->channels)
        convolve(job, (variant){ type, 0, 0 }, done, row->channels);
}

void KERNEL(depthwise)(const sn_depthwise *job)
{
    assert(job->row.count > 0 && job->row.channels > 0 && job->w && job->bias);
    if (job->row.type == SN_FLOAT32) {
        convolve_any_window(job, SN_FLOAT32);
    } else if (job->row.type == SN_BFLOAT16) {
        convolve_any_window(job, SN_BFLOAT16);
    } else {
        assert(job->row.type == SN_UINT8);
        assert(job->row.out_type == (job->requantization ? SN_UINT8 : SN_FLOAT32));
        assert(job->low == -INFINITY && job->high == INFINITY);
        convolve_any_window(job, SN_UINT8);
    }
}

/* Pools `vectors` vectors of one output, the last of which has `last_lanes` channels. */
INLINE void pool_channels(const sn_window_row *job, const sn_type type, const bool takes_max,
                          const int vectors, int64_t at, int64_t channel, int64_t last_lanes,
                          float scale)
{
    floats pooled[4];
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
                if (!takes_max)
                    pooled[v] += value;
                else if (size_of(type) == 1)
                    pooled[v] = at_least(value, pooled[v]);
                else
                    pooled[v] = larger_or_nan(pooled[v], value);
            }
        }
    }
    UNROLL
    for (int64_t v = 0; v < vectors; v++)
        store_typed(takes_max ? type : job->out_type, job->out,
                    at * job->out_stride + channel + v * LANES,
                    takes_max ? pooled[v] : pooled[v] * scale, last_lanes);
}

/* Takes the maximum if there are no `scales`. */
INLINE void pool_row(const sn_window_row *shared, const sn_type type, const float *scales,
                     float scale)
{
    const sn_window_row job = *shared; /* a copy, which the stores cannot be changing */
    const int64_t wide = 4 * (int64_t)LANES;
    assert(job.type == type && job.channels > 0);
    for (int64_t at = 0; at < job.count; at++) {
        const float own_scale = scales ? scales[at] * scale : 1;
        int64_t channel = 0;
        for (; channel + wide <= job.channels; channel += wide)
            pool_channels(&job, type, !scales, 4, at, channel, LANES, own_scale);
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

void KERNEL(blend)(const float *const *sources, const float *weights, int64_t source_count,
                   int64_t count, float *out)
{
    for (int64_t at = 0; at < count; at += LANES) {
        floats sum = splat(0);
        for (int64_t i = 0; i < source_count; i++)
            sum = multiply_add(load_up_to(sources[i] + at, count - at), splat(weights[i]), sum);
        store_up_to(out + at, sum, count - at);
    }
}
