#include "core/engine/cpu/gemm/spread.h"

#include <string.h>

/* The source may be unaligned. */
static void copy_weights(const sn_pack *job, int64_t col, int64_t first, int64_t count, float *to)
{
    const int64_t size = sizeof *to;
    memcpy(to, (const char *)job->from + (col * job->col_stride + first) * size,
           (size_t)(count * size));
}

/* Each column's weights lie where its own group's channels do. */
static void spread_groups(const sn_packing *packing, int64_t first_col, const sn_pack *job,
                          float *to)
{
    const int64_t length = packing->taps * packing->depth, own_length = length / packing->merged;
    for (int64_t col = 0; col < job->cols; col++) {
        const int64_t member =
            (first_col + col) % packing->cols / (packing->cols / packing->merged);
        copy_weights(job, col, 0, own_length, to + col * length + member * own_length);
    }
}

/* Each phase has its own channels. A window of odd side ends in zeros. */
static void spread_phases(const sn_packing *packing, const sn_pack *job, float *to)
{
    const int64_t side = packing->phased_side, half = sn_divide_up(side, 2);
    const int64_t length = packing->taps * packing->depth, channels = packing->depth / SN_PHASES;
    for (int64_t at = 0; at < channels * side * side; at++) {
        const int64_t channel = at / (side * side), y = at / side % side, x = at % side;
        const int64_t phase = y % 2 * 2 + x % 2, tap = y / 2 * half + x / 2;
        float *first = to + (phase * channels + channel) * packing->taps + tap;
        for (int64_t col = 0; col < job->cols; col++)
            copy_weights(job, col, at, 1, first + col * length);
    }
}

/* One slice's channels follow another's. */
static void spread_slices(const sn_packing *packing, const sn_pack *job, float *to)
{
    const int64_t taps = packing->taps, channels = packing->depth / packing->slices;
    for (int64_t col = 0; col < job->cols; col++)
        for (int64_t slice = 0; slice < packing->slices; slice++)
            for (int64_t channel = 0; channel < channels; channel++, to += taps)
                copy_weights(job, col, (channel * packing->slices + slice) * taps, taps, to);
}

void sn_spread_weights(const sn_packing *packing, int64_t first_col, sn_pack *job, float *to)
{
    const int64_t length = packing->taps * packing->depth;
    memset(to, 0, (size_t)(job->cols * length) * sizeof *to);
    if (packing->merged > 1)
        spread_groups(packing, first_col, job, to);
    else if (packing->phased_side)
        spread_phases(packing, job, to);
    else
        spread_slices(packing, job, to);
    job->from = to;
    job->col_stride = length;
}
