/* Depthwise convolution and pooling. Vectors run across the channels of a pixel. */
#include "core/kernels/entries.h"

enum { RUN = SN_DEPTHWISE_RUN, WIDEST_KERNEL = 7 };

/* Loads each pixel of one kernel row once, and adds it to every output that reads it. */
INLINE void add_shared_row(floats *sums, const int width, const int stride,
                           const float *const *pixels, int64_t channel, const float *w)
{
    floats weights[WIDEST_KERNEL];
    UNROLL
    for (int64_t x = 0; x < width; x++)
        weights[x] = load(w + x * LANES);
    UNROLL
    for (int column = 0; column < (RUN - 1) * stride + width; column++) {
        const floats pixel = load(pixels[column] + channel);
        UNROLL
        for (int i = 0; i < RUN; i++) {
            const int x = column - i * stride;
            if (x >= 0 && x < width)
                sums[i] = multiply_add(pixel, weights[x], sums[i]);
        }
    }
}

INLINE void add_any_row(floats *sums, const sn_window_row *row, const float *const *pixels,
                        int64_t channel, const float *w)
{
    const int64_t lanes = row->channels - channel;
    for (int64_t x = 0; x < row->kernel_width; x++) {
        const floats weight = load(w + x * LANES);
        UNROLL
        for (int i = 0; i < RUN; i++) {
            const float *pixel = pixels[i * row->stride + x * row->dilation];
            sums[i] = multiply_add(load_up_to(pixel + channel, lanes), weight, sums[i]);
        }
    }
}

INLINE void fetch_lines(uintptr_t start, const uintptr_t size)
{
    UNROLL
    for (uintptr_t at = 0; at < size; at += CACHE_LINE)
        prefetch(start + at);
}

/* Channels `first` to `end`. With a `width` of 0, any window and a partial vector will do. */
INLINE void convolve(const sn_depthwise *job, const int width, const int stride, int64_t first,
                     int64_t end)
{
    const sn_window_row row = job->row;
    const float *const bias = job->bias;
    const float low = job->low, high = job->high;
    /* A turn of the channel loop stores this much, and reads `stride` times it from each row. */
    const uintptr_t turn_bytes = RUN * sizeof(floats);
    uintptr_t fetched = 0;
    for (int64_t at = 0; at < row.count; at += RUN) {
        const float *w = job->w + first * row.kernel_height * row.kernel_width;
        for (int64_t channel = first; channel < end; channel += LANES) {
            if (width > 0 && job->next_output) {
                fetch_lines(job->next_output + fetched, turn_bytes);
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
                const float *const *pixels = row.pixels + y * row.row_step + at * row.stride;
                if (width > 0)
                    add_shared_row(sums, width, stride, pixels, channel, w);
                else
                    add_any_row(sums, &row, pixels, channel, w);
            }
            float *out = row.out + at * row.out_stride + channel;
            UNROLL
            for (int i = 0; i < RUN; i++)
                if (at + i < row.count)
                    store_up_to(out + i * row.out_stride, clamp(sums[i], splat(low), splat(high)),
                                width > 0 ? LANES : end - channel);
        }
    }
}

void KERNEL(depthwise)(const sn_depthwise *job)
{
    const sn_window_row *row = &job->row;
    const int64_t width = row->dilation == 1 ? row->kernel_width : 0;
    int64_t done = row->channels / LANES * LANES;
    if (width == 3 && row->stride == 1)
        convolve(job, 3, 1, 0, done);
    else if (width == 3 && row->stride == 2)
        convolve(job, 3, 2, 0, done);
    else if (width == 5 && row->stride == 1)
        convolve(job, 5, 1, 0, done);
    else if (width == 5 && row->stride == 2)
        convolve(job, 5, 2, 0, done);
    else if (width == 7 && row->stride == 1)
        convolve(job, 7, 1, 0, done);
    else
        done = 0;
    if (done < row->channels)
        convolve(job, 0, 0, done, row->channels);
}

/* Pools `vectors` vectors of one output, the last of which has `last_lanes` channels. */
INLINE void pool_channels(const sn_window_row *job, const bool takes_max, const int vectors,
                          int64_t at, int64_t channel, int64_t last_lanes, float scale)
{
    floats pooled[4];
    UNROLL
    for (int v = 0; v < vectors; v++)
        pooled[v] = splat(takes_max ? -INFINITY : 0);
    for (int64_t y = 0; y < job->kernel_height; y++) {
        const float *const *pixels = job->pixels + y * job->row_step + at * job->stride;
        for (int64_t x = 0; x < job->kernel_width; x++) {
            const float *pixel = pixels[x * job->dilation] + channel;
            UNROLL
            for (int64_t v = 0; v < vectors; v++) {
                const floats value = load_up_to(pixel + v * LANES, last_lanes);
                pooled[v] = takes_max ? at_least(value, pooled[v]) : pooled[v] + value;
            }
        }
    }
    float *out = job->out + at * job->out_stride + channel;
    UNROLL
    for (int64_t v = 0; v < vectors; v++)
        store_up_to(out + v * LANES, takes_max ? pooled[v] : pooled[v] * scale, last_lanes);
}

INLINE void pool_pixel(const sn_window_row *job, const bool takes_max, int64_t at, float scale)
{
    const int64_t wide = 4 * (int64_t)LANES;
    int64_t channel = 0;
    for (; channel + wide <= job->channels; channel += wide)
        pool_channels(job, takes_max, 4, at, channel, LANES, scale);
    for (; channel < job->channels; channel += LANES)
        pool_channels(job, takes_max, 1, at, channel, job->channels - channel, scale);
}

void KERNEL(max_pool)(const sn_window_row *job)
{
    for (int64_t at = 0; at < job->count; at++)
        pool_pixel(job, true, at, 1);
}

void KERNEL(sum_pool)(const sn_window_row *job, const float *scales, float scale)
{
    for (int64_t at = 0; at < job->count; at++)
        pool_pixel(job, false, at, scales[at] * scale);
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
