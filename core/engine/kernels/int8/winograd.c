/* Winograd's F(2 x 2, 3 x 3) in integers, for the kernels with 16-bit operands. It gives the very
 * sums of the direct form with 4/9 of the work. */
#include "core/engine/kernels/entries.h"

enum { SIDE = 4, PLANES = SIDE * SIDE, OPERANDS = 2 * LANES };

typedef uint8_t bytes __attribute__((vector_size(OPERANDS)));
typedef uint16_t halves __attribute__((vector_size(sizeof(floats))));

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
            bytes narrow;
            memcpy(&narrow, pixel + channel, sizeof narrow);
            x[i] = __builtin_convertvector(narrow, halves);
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

INLINE void output_vector(const sn_winograd_output *job, int64_t channel)
{
    const uint32_t *from = (const uint32_t *)job->from + channel;
    bits halfway[2][SIDE];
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
    for (int i = 0; i < 4; i++) {
        const int y = i / 2, x = i % 2;
        const bits *row = halfway[y];
        const bits scaled = x == 0 ? row[0] + row[1] + row[2] : row[1] - row[2] - row[3];
        if (y < job->height && x < job->width)
            store_up_to((float *)job->out + y * job->out_row_stride + x * job->out_stride + channel,
                        (floats)(bias + (bits)((ints)scaled >> 2)), job->channels - channel);
    }
}

static int64_t transform_output(const sn_winograd_output *shared)
{
    const sn_winograd_output job = *shared;
    assert(job.form == SN_WINOGRAD_2 && !job.residual);
    for (int64_t channel = 0; channel < job.channels; channel += LANES)
        output_vector(&job, channel);
    return job.channels;
}

const sn_winograd_kernels KERNEL(winograd_int16) = { transform_input, transform_output };
