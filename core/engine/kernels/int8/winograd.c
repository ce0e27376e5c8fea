/* Winograd's F(2 x 2, 3 x 3) in integers, for the kernels with 16-bit operands. It gives the very
 * sums of the direct form with 4/9 of the work. */
#include "core/engine/kernels/entries.h"
#include "core/engine/kernels/requantize.h"

enum { SIDE = 4, PLANES = SIDE * SIDE, OUTPUTS = 2, OPERANDS = 2 * LANES, MOST_VECTORS = 2 };

typedef uint8_t bytes __attribute__((vector_size(OPERANDS)));
typedef uint16_t halves __attribute__((vector_size(sizeof(floats))));

INLINE halves load_widened(const uint8_t *from)
{
    bytes narrow;
    memcpy(&narrow, from, sizeof narrow);
#ifdef HAS_AVX2_VECTORS
    return (halves)_mm256_cvtepu8_epi16((__m128i)narrow); /* gcc would take four instructions */
#else
    return __builtin_convertvector(narrow, halves);
#endif
}

INLINE void transform_line(halves *x, int64_t step)
{
    const halves a = x[0], b = x[step], c = x[2 * step], d = x[3 * step];
    x[0] = a - c;
    x[step] = b + c;
    x[2 * step] = c - b;
    x[3 * step] = b - d;
}

static void transform_input(const sn_winograd_input *shared)
{
    const sn_winograd_input job = *shared; /* a copy, which the stores cannot be changing */
    assert(job.form == SN_WINOGRAD_2 && job.type == SN_UINT8 && job.channels % OPERANDS == 0);
    for (int64_t channel = 0; channel < job.channels; channel += OPERANDS) {
        halves x[PLANES];
        UNROLL
        for (int64_t i = 0; i < PLANES; i++) {
            const uint8_t *pixel = job.pixels[i / SIDE * job.row_step + i % SIDE];
            x[i] = load_widened(pixel + channel);
        }
        UNROLL
        for (int64_t i = 0; i < SIDE; i++)
            transform_line(x + SIDE * i, 1);
        UNROLL
        for (int64_t i = 0; i < SIDE; i++)
            transform_line(x + i, SIDE);
        UNROLL
        for (int64_t i = 0; i < PLANES; i++)
            memcpy((uint32_t *)job.to + i * job.plane_stride + channel / 2, &x[i], sizeof x[i]);
    }
}

/* The sums of one vector of channels, at each of the tile's pixels. */
INLINE void sum_vector(const sn_winograd_output *job, int64_t channel, bits sums[OUTPUTS][OUTPUTS])
{
    const uint32_t *from = (const uint32_t *)job->from + channel;
    bits halfway[OUTPUTS][SIDE];
    UNROLL
    for (int64_t x = 0; x < SIDE; x++) {
        bits column[SIDE];
        UNROLL
        for (int64_t y = 0; y < SIDE; y++)
            column[y] = load_bits(from + (y * SIDE + x) * job->plane_stride);
        halfway[0][x] = column[0] + column[1] + column[2];
        halfway[1][x] = column[1] - column[2] - column[3];
    }
    const bits bias = load_bits((const uint32_t *)job->bias + channel);
    UNROLL
    for (int y = 0; y < OUTPUTS; y++) {
        const bits *row = halfway[y];
        sums[y][0] = bias + (bits)((ints)(row[0] + row[1] + row[2]) >> 2);
        sums[y][1] = bias + (bits)((ints)(row[1] - row[2] - row[3]) >> 2);
    }
}

INLINE void store_sums(const sn_winograd_output *job, int64_t channel)
{
    bits sums[OUTPUTS][OUTPUTS];
    sum_vector(job, channel, sums);
    UNROLL
    for (int i = 0; i < OUTPUTS * OUTPUTS; i++) {
        const int y = i / OUTPUTS, x = i % OUTPUTS;
        if (y < job->height && x < job->width)
            store_up_to((float *)job->out + y * job->out_row_stride + x * job->out_stride + channel,
                        (floats)sums[y][x], job->channels - channel);
    }
}

INLINE void store_requantized(const sn_winograd_output *job, const sn_requantization *q,
                              int64_t channel, const int vectors, int64_t last_lanes)
{
    floats lines[OUTPUTS][OUTPUTS * MOST_VECTORS];
    UNROLL
    for (int64_t v = 0; v < vectors; v++) {
        bits sums[OUTPUTS][OUTPUTS];
        sum_vector(job, channel + v * LANES, sums);
        UNROLL
        for (int64_t i = 0; i < (int64_t)OUTPUTS * OUTPUTS; i++)
            lines[i / OUTPUTS][i % OUTPUTS * vectors + v] =
                to_floats(sums[i / OUTPUTS][i % OUTPUTS]);
    }
    /* A second pixel beyond the image's edge has no residual of its own to read. */
    const int64_t residual_stride = job->width == OUTPUTS ? job->residual_stride : 0;
    UNROLL
    for (int y = 0; y < OUTPUTS; y++) {
        if (y >= job->height)
            break;
        const sum_block line = { lines[y], OUTPUTS, vectors, channel, last_lanes };
        rescale_sums(q, line);
        if (job->residual)
            add_quantized_residual(
                q, line, (const uint8_t *)job->residual + y * job->residual_row_stride + channel,
                residual_stride);
        store_quantized(q, line, job->width,
                        (uint8_t *)job->out + y * job->out_row_stride + channel, job->out_stride);
    }
}

static int64_t transform_output(const sn_winograd_output *job)
{
    enum { WIDEST = MOST_VECTORS * LANES };
    assert(job->form == SN_WINOGRAD_2 && (job->requantization || !job->residual));
    const int64_t channels = job->channels;
    int64_t channel = 0;
    /* A call is often for one turn of these loops, so nothing is worth working out ahead. */
    for (; job->requantization && channel + WIDEST <= channels; channel += WIDEST) {
        FORGET(job);
        store_requantized(job, job->requantization, channel, MOST_VECTORS, LANES);
    }
    for (; channel < channels; channel += LANES) {
        FORGET(job);
        if (job->requantization)
            store_requantized(job, job->requantization, channel, 1,
                              sn_min(channels - channel, LANES));
        else
            store_sums(job, channel);
    }
    return channels;
}

const sn_winograd_kernels KERNEL(winograd_int16) = { transform_input, transform_output };
