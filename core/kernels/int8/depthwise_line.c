/* Depthwise convolution of the usual windows, along one line of the output. Each level is widened
 * once for all the outputs that read it, and to a float, whose multiply-add is one instruction.
 * With SN_INT8_MOST_LINE_TAPS or fewer, the sums are whole numbers that a float holds exactly. */
#include "core/kernels/int8/integers.h"

enum { RUN = SN_DEPTHWISE_RUN, WIDEST_KERNEL = 7 };

/* What a line's loops are unrolled for. */
typedef struct {
    int width, stride;
    bool is_signed;
} variant;

INLINE void add_row(floats *sums, const variant v, const uint8_t *const *pixels, int64_t channel,
                    const int32_t *w, int64_t w_stride)
{
    floats weights[WIDEST_KERNEL];
    UNROLL
    for (int x = 0; x < v.width; x++)
        weights[x] = to_floats(load_bits(w + x * w_stride));
    UNROLL
    for (int column = 0; column < (RUN - 1) * v.stride + v.width; column++) {
        const floats pixel = to_floats(load_levels(pixels[column] + channel, v.is_signed));
        UNROLL
        for (int i = 0; i < RUN; i++) {
            const int x = column - i * v.stride;
            if (x >= 0 && x < v.width)
                sums[i] = add_product(sums[i], pixel, weights[x]);
        }
    }
}

/* One vector of channels, of the whole line, into every second element of `out`. */
INLINE void sum_line(const sn_int8_line *job, const variant v, int64_t channel, bits *out)
{
    const sn_int8_window *window = &job->window;
    const int64_t channels = window->channels, height = window->taps / v.width;
    const bits first = first_sums(&window->output, channel, window->levels.zero);
    for (int64_t at = 0; at < window->count; at += RUN) {
        floats sums[RUN];
        UNROLL
        for (int i = 0; i < RUN; i++)
            sums[i] = splat(0);
        const uint8_t *const *pixels = window->pixels + at * v.stride;
        const int32_t *w = window->w + channel;
        for (int64_t y = 0; y < height; y++, pixels += job->row_step, w += v.width * channels)
            add_row(sums, v, pixels, channel, w, channels);
        UNROLL
        for (int i = 0; i < RUN; i++)
            out[2 * (at + i)] = (bits) __builtin_convertvector(sums[i], ints) + first;
    }
}

/* Where the channels do not fill the last pair of vectors, it overlaps the one before. */
INLINE void convolve(const sn_int8_line *job, const variant v)
{
    const sn_int8_window *window = &job->window;
    bits sums[2 * (SN_INT8_MOST_ROWS + RUN)];
    for (int64_t next = 0; next < window->channels; next += PAIR) {
        const int64_t channel = sn_min(next, window->channels - PAIR);
        for (int64_t half = 0; half < 2; half++)
            sum_line(job, v, channel + half * LANES, sums + half);
        KERNEL(int8_store)(&window->output, sums, window->count, channel, PAIR);
    }
}

INLINE void convolve_any_levels(const sn_int8_line *job, const int width, const int stride)
{
    if (job->window.levels.is_signed)
        convolve(job, (variant){ width, stride, true });
    else
        convolve(job, (variant){ width, stride, false });
}

void KERNEL(int8_depthwise_line)(const sn_int8_line *job)
{
    if (job->kernel_width == 3 && job->stride == 1)
        convolve_any_levels(job, 3, 1);
    else if (job->kernel_width == 3)
        convolve_any_levels(job, 3, 2);
    else if (job->kernel_width == 5 && job->stride == 1)
        convolve_any_levels(job, 5, 1);
    else if (job->kernel_width == 5)
        convolve_any_levels(job, 5, 2);
    else
        convolve_any_levels(job, WIDEST_KERNEL, 1);
}
