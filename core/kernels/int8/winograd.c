/* Winograd's F(2 x 2, 3 x 3) in integers, for the tables with 16-bit operands. Its weights are
 * scaled by 4 to be whole, so it gives the very sums of the direct product with 4/9 of the work. */
#include "core/kernels/int8/integers.h"

typedef uint8_t half_bytes __attribute__((vector_size(sizeof(floats) / 2)));
typedef uint16_t words __attribute__((vector_size(sizeof(floats))));

INLINE void transform_line(words *x, int64_t step)
{
    const words a = x[0], b = x[step], c = x[2 * step], d = x[3 * step];
    x[0] = a - c;
    x[step] = b + c;
    x[2 * step] = c - b;
    x[3 * step] = b - d;
}

void KERNEL(int8_winograd_input)(const sn_int8_window *job, uint8_t *to, int64_t to_stride)
{
    const uint8_t flip = job->levels.is_signed ? SIGN_BIT : 0;
    const int64_t count = job->count, channels = job->channels;
    for (int64_t tile = 0; tile < count; tile++)
        for (int64_t c = 0; c < channels; c += PAIR) {
            words x[SN_INT8_PLANES];
            UNROLL
            for (int64_t i = 0; i < SN_INT8_PLANES; i++) {
                half_bytes levels;
                memcpy(&levels, job->pixels[i * count + tile] + c, sizeof levels);
                x[i] = __builtin_convertvector(levels ^ flip, words);
            }
            UNROLL
            for (int64_t i = 0; i < 4; i++)
                transform_line(x + 4 * i, 1);
            UNROLL
            for (int64_t i = 0; i < 4; i++)
                transform_line(x + i, 4);
            UNROLL
            for (int64_t i = 0; i < SN_INT8_PLANES; i++)
                memcpy(to + (i * count + tile) * to_stride + 2 * c, &x[i], sizeof x[i]);
        }
}

/* One vector of a tile. Its planes are `step` apart, and its pixels two vectors apart. */
INLINE void transform_output(const bits *planes, int64_t step, bits first, bits *upper, bits *lower)
{
    bits halves[2][4];
    UNROLL
    for (int64_t i = 0; i < 4; i++) {
        const bits b = planes[(4 + i) * step], c = planes[(8 + i) * step];
        halves[0][i] = planes[i * step] + b + c;
        halves[1][i] = b - c - planes[(12 + i) * step];
    }
    UNROLL
    for (int y = 0; y < 2; y++) {
        const bits *x = halves[y];
        bits *row = y == 0 ? upper : lower;
        row[0] = first + (bits)((ints)(x[0] + x[1] + x[2]) >> 2);
        row[2] = first + (bits)((ints)(x[1] - x[2] - x[3]) >> 2);
    }
}

static void store_panel(const sn_int8_winograd *job, const bits *planes, int64_t col)
{
    const sn_int8_gemm *gemm = &job->gemm;
    const int32_t zero = gemm->levels.zero + (gemm->levels.is_signed ? SIGN_BIT : 0);
    const bits first[2] = { first_sums(&gemm->output, col, zero),
                            first_sums(&gemm->output, col + LANES, zero) };
    const int64_t across = sn_divide_up(job->width, 2), down = sn_divide_up(job->height, 2);
    for (int64_t done = 0; done < gemm->rows;) {
        const int64_t line = (job->first_tile + done) / across;
        const int64_t x = 2 * ((job->first_tile + done) % across), y = 2 * (line % down);
        const int64_t run = sn_min(gemm->rows - done, across - x / 2);
        bits sums[2][4 * SN_INT8_MOST_TILES];
        for (int64_t i = 0; i < run; i++)
            for (int v = 0; v < 2; v++)
                transform_output(planes + 2 * (done + i) + v, 2 * gemm->rows, first[v],
                                 &sums[0][4 * i + v], &sums[1][4 * i + v]);
        for (int64_t row = y; row < sn_min(y + 2, job->height); row++) {
            sn_int8_output output = gemm->output;
            output.out += ((line / down * job->height + row) * job->width + x) * output.out_stride;
            KERNEL(int8_store)
            (&output, sums[row - y], sn_min(2 * run, job->width - x), col,
             sn_min(PAIR, gemm->cols - col));
        }
        done += run;
    }
}

void KERNEL(int8_winograd)(const sn_int8_winograd *job)
{
    const bits zeros[2] = { { 0 }, { 0 } };
    bits *planes = job->scratch;
    sn_int8_gemm plane = job->gemm;
    for (int64_t col = 0; col < plane.cols; col += PAIR) {
        for (int64_t i = 0; i < SN_INT8_PLANES; i++) {
            plane.a = job->gemm.a + i * plane.rows * plane.a_stride;
            KERNEL(int8_sum_panel)
            (&plane, plane.w, zeros, plane.cols - col, planes + 2 * i * plane.rows);
            plane.w += plane.steps * PANEL_STEP_BYTES;
        }
        store_panel(job, planes, col);
    }
}
