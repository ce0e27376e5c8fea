/* Two lines of a depthwise convolution at once, for which AVX-512 has the registers. One line alone
 * waits for its pixels, and two share most of theirs. The results have the same bits. */
#include "core/engine/kernels/depthwise_parts.h"

typedef floats pair_sums[2][RUN];

/* A mask costs nothing here, so whole and partial vectors share one loop. */
INLINE floats load_masked_pixel(const sn_type type, const void *pixel, int64_t channel,
                                int64_t lanes)
{
    if (type == SN_FLOAT32)
        return load_part((const float *)pixel + channel, lanes);
#ifdef __AVX512F__
    const __m256i halves =
        _mm256_maskz_loadu_epi16(first_lanes(lanes), (const uint16_t *)pixel + channel);
    return (floats)((bits)_mm512_cvtepu16_epi32(halves) << 16);
#else
    return load_typed(type, pixel, channel, lanes);
#endif
}

/* Row `y` of the input is row `y` of the first line's window, and row `y - 1` of the second's. */
INLINE void add_row_to_pair(pair_sums sums, const variant v, const int y, const void *const *pixels,
                            int64_t channel, int64_t lanes, const float *w)
{
    floats weights[2][WIDEST_KERNEL];
    UNROLL
    for (int i = 0; i < 2 * v.width; i++) {
        const int line = i / v.width, x = i % v.width, row = y - line;
        if (row >= 0 && row < v.width)
            weights[line][x] = load(w + (int64_t)(row * v.width + x) * LANES);
    }
    UNROLL
    for (int column = 0; column < RUN - 1 + v.width; column++) {
        const floats pixel = load_masked_pixel(v.type, pixels[column], channel, lanes);
        UNROLL
        for (int i = 0; i < 2 * RUN; i++) {
            const int line = i / RUN, row = y - line, x = column - i % RUN;
            if (row >= 0 && row < v.width && x >= 0 && x < v.width)
                sums[line][i % RUN] =
                    add_float_product(sums[line][i % RUN], pixel, weights[line][x]);
        }
    }
}

INLINE void store_line(const sn_depthwise *job, const int line, int64_t at, int64_t channel,
                       const floats *sums, int64_t lanes)
{
    const int64_t first = line * job->line_stride + channel;
    if (job->row.out_type == SN_BFLOAT16)
        store_run(SN_BFLOAT16, job, at, first, sums, lanes, true);
    else
        store_run(SN_FLOAT32, job, at, first, sums, lanes, true);
}

INLINE void convolve_pair(const sn_depthwise *job, const variant v)
{
    uintptr_t fetched = 0;
    for (int64_t at = 0; at < job->row.count; at += RUN)
        for (int64_t channel = 0; channel < job->row.channels; channel += LANES) {
            FORGET(job);
            FORGET(channel);
            if (job->next_output)
                fetch_next_lines(job, v, 2, &fetched);
            const int64_t lanes = sn_min(job->row.channels - channel, LANES);
            const void *const *pixels = job->row.pixels + at;
            const float *w = job->w + channel * v.width * v.width;
            pair_sums sums;
            UNROLL
            for (int i = 0; i < 2 * RUN; i++)
                sums[i / RUN][i % RUN] = load(job->bias + channel);
            UNROLL
            for (int y = 0; y <= v.width; y++) {
                if (y > 0)
                    pixels += job->row.row_step;
                FORGET(pixels);
                add_row_to_pair(sums, v, y, pixels, channel, lanes, w);
                if (y + 1 == v.width)
                    store_line(job, 0, at, channel, sums[0], lanes);
            }
            store_line(job, 1, at, channel, sums[1], lanes);
        }
}

INLINE void convolve_any_pair(const sn_depthwise *job, const sn_type type)
{
    const sn_window_row *row = &job->row;
    assert(sn_fits_depthwise_pair(row->kernel_width, row->stride, row->dilation));
    assert(row->kernel_height == row->kernel_width && row->type == type);
    if (row->kernel_width == 7)
        convolve_pair(job, (variant){ type, 7, 1, 1, true });
    else if (row->kernel_width == 5)
        convolve_pair(job, (variant){ type, 5, 1, 1, true });
    else
        convolve_pair(job, (variant){ type, 3, 1, 1, true });
}

void KERNEL(depthwise_pair)(const sn_depthwise *job)
{
    assert(job->row.count > 0 && job->row.channels > 0 && job->w && job->bias);
    if (job->row.type == SN_FLOAT32)
        convolve_any_pair(job, SN_FLOAT32);
    else
        convolve_any_pair(job, SN_BFLOAT16);
}
