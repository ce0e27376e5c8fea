/* Depthwise convolution and MaxPool on levels. Where the channels do not fill the last vector, it
 * overlaps the one before. */
#include "core/kernels/int8/integers.h"

enum { RUN = 4 };

INLINE void sum_taps(const sn_int8_window *job, int64_t first, int outputs, int64_t channel,
                     int64_t width, bool is_signed, const bits *start, bits *out)
{
    bits sums[RUN][2];
    UNROLL
    for (int i = 0; i < outputs; i++) {
        sums[i][0] = start[0];
        sums[i][1] = start[1];
    }
    const uint8_t *const *pixels = job->pixels + first;
    const int32_t *w = job->w + channel;
    for (int64_t tap = 0; tap < job->taps; tap++, w += job->channels) {
        const bits weights[2] = { load_bits(w), load_bits(w + LANES) };
        UNROLL
        for (int i = 0; i < outputs; i++) {
            const uint8_t *levels = pixels[tap * job->count + i] + channel;
            uint8_t part[PAIR] = { 0 };
            if (width < PAIR)
                levels = memcpy(part, levels, (size_t)width);
            sums[i][0] = add_short_product(sums[i][0], load_levels(levels, is_signed), weights[0]);
            sums[i][1] =
                add_short_product(sums[i][1], load_levels(levels + LANES, is_signed), weights[1]);
        }
    }
    UNROLL
    for (int i = 0; i < outputs; i++) {
        out[2 * (first + i)] = sums[i][0];
        out[2 * (first + i) + 1] = sums[i][1];
    }
}

INLINE void convolve_channels(const sn_int8_window *job, int64_t channel, int64_t width,
                              bool is_signed)
{
    bits sums[2 * SN_INT8_MOST_ROWS];
    const bits start[2] = { first_sums(&job->output, channel, job->levels.zero),
                            first_sums(&job->output, channel + LANES, job->levels.zero) };
    int64_t i = 0;
    for (; width == PAIR && i + RUN <= job->count; i += RUN)
        sum_taps(job, i, RUN, channel, width, is_signed, start, sums);
    for (; i < job->count; i++)
        sum_taps(job, i, 1, channel, width, is_signed, start, sums);
    KERNEL(int8_store)(&job->output, sums, job->count, channel, width);
}

void KERNEL(int8_depthwise)(const sn_int8_window *job)
{
    if (job->channels < PAIR) {
        convolve_channels(job, 0, job->channels, job->levels.is_signed);
        return;
    }
    for (int64_t next = 0; next < job->channels; next += PAIR) {
        const int64_t channel = sn_min(next, job->channels - PAIR);
        if (job->levels.is_signed)
            convolve_channels(job, channel, PAIR, true);
        else
            convolve_channels(job, channel, PAIR, false);
    }
}

INLINE void pool_channels(const sn_int8_window *job, int64_t output, int64_t channel, size_t width)
{
    const uint8_t flip = job->levels.is_signed ? SIGN_BIT : 0;
    bytes most = { 0 };
    for (int64_t tap = 0; tap < job->taps; tap++) {
        bytes levels = { 0 };
        memcpy(&levels, job->pixels[tap * job->count + output] + channel, width);
        levels ^= flip;
        const bytes is_more = (bytes)(levels > most);
        most = (levels & is_more) | (most & ~is_more);
    }
    most ^= flip;
    memcpy(job->output.out + output * job->output.out_stride + channel, &most, width);
}

void KERNEL(int8_max_pool)(const sn_int8_window *job)
{
    const int64_t last = job->channels - (int64_t)sizeof(bytes);
    for (int64_t i = 0; i < job->count; i++) {
        if (last < 0)
            pool_channels(job, i, 0, (size_t)job->channels);
        for (int64_t next = 0; last >= 0 && next < job->channels; next += sizeof(bytes))
            pool_channels(job, i, sn_min(next, last), sizeof(bytes));
    }
}
