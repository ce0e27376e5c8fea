/* Depthwise convolution with AVX-512's VNNI and VBMI. Each lane holds one channel of the last four
 * pixels of a row, so that one instruction moves the window on and one multiplies all of it. */
#include "core/engine/kernels/entries.h"
#include "core/engine/kernels/requantize.h"

enum { RUN = SN_DEPTHWISE_RUN, STEP_TAPS = 4, MOST_STEPS = 2 };

/* Drops the oldest byte of each lane, and puts the pixel's channel in as the newest. */
INLINE bits slide(bits window, const uint8_t *pixel, int64_t lanes)
{
#ifdef __AVX512VBMI__
    static const bits lane_numbers = { 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15 };
    const bits order = 0x40030201U + lane_numbers * 0x01040404U;
    const __m128i bytes = lanes >= LANES ? _mm_loadu_si128((const void *)pixel)
                                         : _mm_maskz_loadu_epi8(first_lanes(lanes), pixel);
    return (bits)_mm512_permutex2var_epi8((__m512i)window, (__m512i)order,
                                          _mm512_castsi128_si512(bytes));
#else
    return window >> 8 | load_bytes(pixel, lanes) << 24;
#endif
}

INLINE bits dot(bits sums, bits a, bits w)
{
#ifdef __AVX512VNNI__
    __asm__("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(a), "v"(w));
#else
    for (int shift = 0; shift < 32; shift += 8)
        sums += (a >> shift & 0xFF) * (bits)((ints)(w << (24 - shift)) >> 24);
#endif
    return sums;
}

INLINE int steps_for(const int width)
{
    return (width + STEP_TAPS - 1) / STEP_TAPS;
}

/* A step is multiplied when its last tap has entered the window. */
INLINE void add_row(bits *sums, const int width, const int stride, const void *const *pixels,
                    int64_t channel, int64_t lanes, const char *w)
{
    const int steps = steps_for(width);
    bits weights[MOST_STEPS];
    UNROLL
    for (int s = 0; s < steps; s++)
        weights[s] = load_bits(w + s * sizeof(bits));
    weights[steps - 1] <<= 8 * (steps * STEP_TAPS - width);
    bits window = splat_bits(0);
    UNROLL
    for (int column = 0; column < (RUN - 1) * stride + width; column++) {
        window = slide(window, (const uint8_t *)pixels[column] + channel, lanes);
        UNROLL
        for (int i = 0; i < RUN; i++) {
            const int tap = column - i * stride;
            if (tap == width - 1 || (tap == STEP_TAPS - 1 && tap < width))
                sums[i] = dot(sums[i], window, weights[tap / STEP_TAPS]);
        }
    }
}

INLINE void convolve_vector(const sn_byte_depthwise *job, const sn_requantization *q,
                            const int width, const int stride, int64_t at, int64_t channel,
                            int64_t lanes)
{
    const sn_window_row *row = &job->row;
    const int64_t row_bytes = steps_for(width) * (int64_t)sizeof(bits);
    const char *w = (const char *)job->w + channel / LANES * row->kernel_height * row_bytes;
    bits sums[RUN];
    UNROLL
    for (int i = 0; i < RUN; i++)
        sums[i] = load_bits(job->bias + channel);
    for (int64_t y = 0; y < row->kernel_height; y++, w += row_bytes)
        add_row(sums, width, stride, row->pixels + y * row->row_step + at * stride, channel, lanes,
                w);

    const int64_t first = at * row->out_stride + channel, count = row->count - at;
    if (job->requantization) {
        floats x[RUN];
        UNROLL
        for (int i = 0; i < RUN; i++)
            x[i] = to_floats(sums[i]);
        const sum_block block = { x, RUN, 1, channel, lanes };
        rescale_sums(q, block);
        store_quantized(q, block, count, (uint8_t *)row->out + first, row->out_stride);
        return;
    }
    UNROLL
    for (int i = 0; i < RUN; i++)
        if (i < count)
            store_up_to((float *)row->out + first + i * row->out_stride, (floats)sums[i], lanes);
}

INLINE void convolve(const sn_byte_depthwise *shared, const int width, const int stride)
{
    /* Copies, which the stores cannot be changing. */
    const sn_byte_depthwise job = *shared;
    const sn_requantization q = job.requantization ? *job.requantization : (sn_requantization){ 0 };
    for (int64_t at = 0; at < job.row.count; at += RUN) {
        int64_t channel = 0;
        for (; channel + LANES <= job.row.channels; channel += LANES)
            convolve_vector(&job, &q, width, stride, at, channel, LANES);
        if (channel < job.row.channels)
            convolve_vector(&job, &q, width, stride, at, channel,
                            (job.row.channels - channel) % LANES);
    }
}

INLINE void convolve_any_stride(const sn_byte_depthwise *job, const int width)
{
    if (job->row.stride == 1)
        convolve(job, width, 1);
    else
        convolve(job, width, 2);
}

void KERNEL(byte_depthwise)(const sn_byte_depthwise *job)
{
    const sn_window_row *row = &job->row;
    assert(row->type == SN_UINT8 && row->count > 0 && row->channels > 0 && job->w && job->bias);
    assert(sn_fits_byte_depthwise(row->kernel_width, row->stride, row->dilation));
    if (row->kernel_width == 3)
        convolve_any_stride(job, 3);
    else if (row->kernel_width == 5)
        convolve_any_stride(job, 5);
    else
        convolve_any_stride(job, 7);
}
