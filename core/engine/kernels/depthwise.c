/* Depthwise convolution. Vectors run across the channels of a pixel. */
#include "core/engine/kernels/depthwise_parts.h"
#include "core/engine/kernels/requantize.h"

/* Loads each pixel of one kernel row once, and adds it to every output that reads it. */
INLINE void add_shared_row(floats *sums, const variant v, const void *const *pixels,
                           int64_t channel, const float *w)
{
    const int width = v.width, stride = v.stride, dilation = v.dilation;
    floats weights[WIDEST_KERNEL];
    UNROLL
    for (int64_t x = 0; x < width; x++)
        weights[x] = load(w + x * LANES);
    UNROLL
    for (int column = 0; column <= (RUN - 1) * stride + (width - 1) * dilation; column++) {
        const floats pixel = load_typed(v.type, pixels[column], channel, LANES);
        UNROLL
        for (int i = 0; i < RUN; i++) {
            const int x = column - i * stride;
            if (x >= 0 && x % dilation == 0 && x / dilation < width)
                sums[i] = add_float_product(sums[i], pixel, weights[x / dilation]);
        }
    }
}

INLINE void add_any_row(floats *sums, const variant v, const sn_window_row *row,
                        const void *const *pixels, int64_t channel, const float *w)
{
    const int64_t lanes = v.is_partial ? row->channels % LANES : LANES, stride = row->stride;
    int64_t x = 0;
    /* A long row, as for sound, is taken in parts that share their pixels. */
    const bool has_parts = !v.is_partial && stride == 1 && row->dilation == 1;
    for (; has_parts && x + WIDEST_KERNEL <= row->kernel_width; x += WIDEST_KERNEL)
        add_shared_row(sums, (variant){ v.type, WIDEST_KERNEL, 1, 1, false }, pixels + x, channel,
                       w + x * LANES);
    for (; x < row->kernel_width; x++) {
        const floats weight = load(w + x * LANES);
        const void *const *column = pixels + x * row->dilation;
        FORGET(column);
        UNROLL
        for (int i = 0; i < RUN; i++) {
            const floats pixel = load_typed(v.type, column[i * stride], channel, lanes);
            sums[i] = add_float_product(sums[i], pixel, weight);
        }
    }
}

INLINE void requantize_run(const sn_requantization *q, const sn_window_row *row, int64_t at,
                           int64_t channel, floats *sums, int64_t lanes)
{
    const sum_block block = { sums, RUN, 1, channel, lanes };
    rescale_sums(q, block);
    store_quantized(q, block, row->count - at, (uint8_t *)row->out + at * row->out_stride + channel,
                    row->out_stride);
}

INLINE void sum_run(const sn_depthwise *job, const variant v, int64_t at, int64_t channel,
                    const float *w, floats *sums)
{
    const sn_window_row *row = &job->row;
    const void *const *pixels = row->pixels + at * row->stride;
    UNROLL
    for (int i = 0; i < RUN; i++)
        sums[i] = load(job->bias + channel);
    int64_t lines = row->kernel_height;
    do {
        if (v.width > 0)
            add_shared_row(sums, v, pixels, channel, w);
        else
            add_any_row(sums, v, row, pixels, channel, w);
        pixels += row->row_step;
        w += (v.width > 0 ? v.width : row->kernel_width) * LANES;
    } while (--lines > 0);
}

/* Channels `first` to `end`. */
INLINE void convolve(const sn_depthwise *job, const variant v, int64_t first, int64_t end)
{
    const bool requantizes = v.type == SN_UINT8 && job->requantization;
    const sn_requantization q = requantizes ? *job->requantization : (sn_requantization){ 0 };
    const int64_t taps = job->row.kernel_height * job->row.kernel_width;
    uintptr_t fetched = 0;
    for (int64_t at = 0; at < job->row.count; at += RUN)
        for (int64_t channel = first; channel < end; channel += LANES) {
            FORGET(job);
            FORGET(channel);
            if (v.width > 0 && job->next_output)
                fetch_next_lines(job, v, 1, &fetched);
            floats sums[RUN];
            sum_run(job, v, at, channel, job->w + channel * taps, sums);
            FORGET(job);
            const int64_t lanes = v.is_partial ? end % LANES : LANES;
            if (requantizes)
                requantize_run(&q, &job->row, at, channel, sums, lanes);
            else if (v.type != SN_UINT8 && job->row.out_type == SN_BFLOAT16)
                store_run(SN_BFLOAT16, job, at, channel, sums, lanes, true);
            else
                store_run(SN_FLOAT32, job, at, channel, sums, lanes, v.type != SN_UINT8);
        }
}

INLINE void convolve_any_window(const sn_depthwise *job, const sn_type type)
{
    const sn_window_row *row = &job->row;
    const int64_t width = row->dilation == 1 ? row->kernel_width : 0;
    const int64_t dilated_width = row->dilation == 2 && row->stride == 1 ? row->kernel_width : 0;
    const int64_t done = row->channels / LANES * LANES;
    if (width == 3 && row->stride == 1)
        convolve(job, (variant){ type, 3, 1, 1, false }, 0, done);
    else if (width == 3 && row->stride == 2)
        convolve(job, (variant){ type, 3, 2, 1, false }, 0, done);
    else if (width == 5 && row->stride == 1)
        convolve(job, (variant){ type, 5, 1, 1, false }, 0, done);
    else if (width == 5 && row->stride == 2)
        convolve(job, (variant){ type, 5, 2, 1, false }, 0, done);
    else if (width == 7 && row->stride == 1)
        convolve(job, (variant){ type, 7, 1, 1, false }, 0, done);
    else if (dilated_width == 3)
        convolve(job, (variant){ type, 3, 1, 2, false }, 0, done);
    else if (dilated_width == 5)
        convolve(job, (variant){ type, 5, 1, 2, false }, 0, done);
    else
        convolve(job, (variant){ type, 0, 0, 1, false }, 0, done);
    if (done < row->channels)
        convolve(job, (variant){ type, 0, 0, 1, true }, done, row->channels);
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
