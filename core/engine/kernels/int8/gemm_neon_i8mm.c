/* Arm's i8mm. One instruction multiplies two rows of eight unsigned bytes by two columns of signed
 * ones, so this kernel takes two steps at a time, and a panel is [steps / 2][width][8 bytes]. */
#include "core/engine/kernels/entries.h"

enum { DEPTH = 8, ROW_PAIRS = TILE_ROWS / 2, COL_PAIRS = PANEL_COLS / 2 };

/* Each is a square of two rows and two columns, row after row. */
typedef int32x4_t tile[ROW_PAIRS][COL_PAIRS];

static void pack_steps(const float *from, int64_t depth, int64_t width, void *to)
{
    int8_t *weights = to;
    for (int64_t k = 0; k < sn_round_up(depth, DEPTH); k++)
        for (int64_t col = 0; col < width; col++)
            weights[(k / DEPTH * width + col) * DEPTH + k % DEPTH] =
                (int8_t)(k < depth ? from[k * width + col] : 0);
}

/* Rows past the last repeat it. */
INLINE const uint8_t *row_of(const sn_gemm *job, int64_t tap, int64_t row)
{
    row = sn_min(row, job->rows - 1);
    if (job->indirection)
        return (const uint8_t *)job->indirection[row * job->a_stride + tap * job->tap_stride] +
               job->a_offset;
    return (const uint8_t *)job->a + row * job->a_stride + tap * job->tap_stride;
}

INLINE void multiply_tile(const sn_gemm *job, tile sums, const int pairs, const int vectors,
                          int64_t row, const int8_t *w)
{
    for (int64_t tap = 0; tap < job->taps; tap++) {
        const uint8_t *a[TILE_ROWS];
        UNROLL
        for (int r = 0; r < 2 * pairs; r++)
            a[r] = row_of(job, tap, row + r);
        for (int64_t at = 0; at < job->steps * SN_STEP_BYTES; at += DEPTH) {
            uint8x16_t rows[ROW_PAIRS];
            UNROLL
            for (int64_t p = 0; p < pairs; p++)
                rows[p] = vcombine_u8(vld1_u8(a[2 * p] + at), vld1_u8(a[2 * p + 1] + at));
            UNROLL
            for (int c = 0; c < 2 * vectors; c++, w += sizeof(int8x16_t)) {
                const int8x16_t cols = vld1q_s8(w);
                UNROLL
                for (int p = 0; p < pairs; p++)
                    __asm__("usmmla %0.4s, %1.16b, %2.16b"
                            : "+w"(sums[p][c])
                            : "w"(rows[p]), "w"(cols));
            }
        }
    }
}

INLINE void run_tile(const sn_gemm *job, const int pairs, const int vectors, int64_t row,
                     int64_t col, const uint32_t *row_sums)
{
    tile sums = { 0 };
    const int8_t *w = (const int8_t *)job->w + col * job->taps * job->steps * SN_STEP_BYTES;
    multiply_tile(job, sums, pairs, vectors, row, w);
    UNROLL
    for (int64_t v = 0; v < vectors; v++) {
        const int64_t first = col + v * LANES;
        const bits bias = job->bias ? load_bits((const int32_t *)job->bias + first) : splat_bits(0);
        const bits offsets =
            job->weight_offsets ? load_bits(job->weight_offsets + first) : splat_bits(0);
        UNROLL
        for (int r = 0; r < 2 * pairs; r++) {
            const int64x2_t left = (int64x2_t)sums[r / 2][2 * v],
                            right = (int64x2_t)sums[r / 2][2 * v + 1];
            const bits own = (bits)(r % 2 ? vzip2q_s64(left, right) : vzip1q_s64(left, right));
            if (row + r < job->rows)
                store_up_to((float *)job->c + (row + r) * job->c_stride + first,
                            (floats)(own + bias + row_sums[r] * offsets), job->cols - first);
        }
    }
}

static uint32_t sum_row(const sn_gemm *job, int64_t row)
{
    uint32_t sum = 0;
    for (int64_t tap = 0; tap < job->taps; tap++) {
        const uint8_t *a = row_of(job, tap, row);
        for (int64_t at = 0; at < job->steps * SN_STEP_BYTES; at += DEPTH)
            sum += vaddlv_u8(vld1_u8(a + at));
    }
    return sum;
}

INLINE void run_rows(const sn_gemm *job, const int pairs, int64_t row)
{
    uint32_t row_sums[TILE_ROWS] = { 0 };
    for (int r = 0; job->weight_offsets && r < 2 * pairs; r++)
        row_sums[r] = sum_row(job, row + r);
    for (int64_t col = 0; col < job->cols; col += PANEL_COLS) {
        const int64_t vectors = sn_min(sn_divide_up(job->cols - col, LANES), TILE_VECTORS);
        UNROLL
        for (int width = 1; width <= TILE_VECTORS; width++)
            if (width == vectors)
                run_tile(job, pairs, width, row, col, row_sums);
    }
}

static void run_gemm(const sn_gemm_config *config, const sn_gemm *job)
{
    (void)config;
    assert(job->rows > 0 && job->cols > 0 && job->taps > 0 && job->steps > 0 &&
           job->steps % 2 == 0);
    assert((job->indirection || job->a) && job->w && job->c && !job->residual);
    int64_t row = 0;
    for (; job->rows - row > TILE_ROWS - 2; row += TILE_ROWS)
        run_rows(job, ROW_PAIRS, row);
    for (; row < job->rows; row += 2)
        run_rows(job, 1, row);
}

const sn_gemm_config sn_gemm_u8_neon_i8mm = {
    .name = "u8 neon i8mm",
    .operand_type = SN_UINT8,
    .depth_multiple = DEPTH,
    .lanes = LANES,
    .tile_rows = TILE_ROWS,
    .panel_cols = PANEL_COLS,
    .run = run_gemm,
    .pack_steps = pack_steps,
};
