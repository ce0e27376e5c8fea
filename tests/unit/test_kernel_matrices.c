/* The matrix product, packing and transposing. */
#include <math.h>
#include <string.h>

#include "tests/unit/kernels/trial.h"

static float *weight_at(const sn_kernels *kernels, const sn_gemm *job, int64_t k, int64_t col)
{
    const int64_t first =
        col / kernels->gemm[SN_GEMM_F32]->panel_cols * kernels->gemm[SN_GEMM_F32]->panel_cols;
    const int64_t width = sn_min(kernels->gemm[SN_GEMM_F32]->panel_cols,
                                 sn_round_up(job->cols - first, kernels->lanes));
    return (float *)job->w + first * job->taps * job->steps + k * width + col - first;
}

static sn_gemm random_product(sn_trial *trial, int64_t rows, int64_t cols)
{
    sn_gemm job = { .rows = rows, .cols = cols, .taps = 1 };
    job.steps = sn_trial_between(trial, 1, 13);
    if (sn_trial_coin(trial)) {
        job.taps = sn_trial_between(trial, 1, 3);
        job.a_offset = 4 * sn_trial_between(trial, 0, 5);
        job.indirection =
            (const void **)sn_trial_pixels(trial, job.taps * rows, job.a_offset / 4 + job.steps);
    } else {
        job.a_stride = sn_trial_stride(trial, job.steps);
        job.a = sn_trial_floats(trial, sn_matrix_span(rows, job.steps, job.a_stride));
        job.a_stride *= 4;
    }
    const int64_t width = sn_round_up(cols, trial->kernels->lanes);
    job.w = sn_trial_floats(trial, job.taps * job.steps * width);
    for (int64_t k = 0; k < job.taps * job.steps; k++)
        for (int64_t col = cols; col < width; col++)
            *weight_at(trial->kernels, &job, k, col) = 0;
    job.bias = sn_trial_coin(trial) ? sn_trial_floats(trial, width) : NULL;
    job.c_stride = sn_trial_stride(trial, cols);
    sn_trial_clamp(trial, &job.low, &job.high);
    job.next_weights = (sn_prefetch){ .start = 64, .size = sn_trial_between(trial, 0, 1) * 4096 };
    job.next_input = (sn_prefetch){ .start = 64, .size = sn_trial_between(trial, 0, 1) * 4096 };
    job.prefetches_output = sn_trial_coin(trial);
    return job;
}

static sn_exact_sum product_at(const sn_kernels *kernels, const sn_gemm *job, int64_t row,
                               int64_t col)
{
    sn_exact_sum sum = { 0 };
    sn_sum_add(&sum, job->bias ? ((const float *)job->bias)[col] : 0);
    sn_sum_add(&sum, job->residual ? job->residual[row * job->residual_stride + col] : 0);
    for (int64_t tap = 0; tap < job->taps; tap++) {
        const float *a = job->indirection ? (const float *)job->indirection[tap * job->rows + row] +
                                                job->a_offset / 4
                                          : (const float *)job->a + row * job->a_stride / 4;
        for (int64_t k = 0; k < job->steps; k++)
            sn_sum_add(&sum, (double)a[k] * *weight_at(kernels, job, tap * job->steps + k, col));
    }
    return sum;
}

static void check_product(sn_trial *trial, sn_gemm job)
{
    sn_trial_output c =
        sn_trial_add_output(trial, sn_matrix_span(job.rows, job.cols, job.c_stride));
    job.c = c.got;
    if (sn_trial_coin(trial)) {
        job.residual_stride = sn_trial_coin(trial) ? 0 : sn_trial_stride(trial, job.cols);
        job.residual =
            sn_trial_floats(trial, sn_matrix_span(job.rows, job.cols, job.residual_stride));
    } else if (sn_trial_coin(trial)) {
        job.residual = job.c;
        job.residual_stride = job.c_stride;
    }
    for (int64_t row = 0; row < job.rows; row++)
        for (int64_t col = 0; col < job.cols; col++) {
            const sn_exact_sum sum = product_at(trial->kernels, &job, row, col);
            sn_trial_want(&c, row * job.c_stride + col, sn_clamped(sum.value, job.low, job.high),
                          sn_sum_bound(&sum));
        }
    trial->gemm->run(trial->gemm, &job);
    sn_trial_check(trial, &c);
}

static void gemm_is_right_on_every_partial_tile(sn_test *t)
{
    for (sn_trial trial = { .t = t }; sn_next_trial(&trial, 6 * 64);) {
        const int64_t rows = 1 + trial.number % trial.kernels->gemm[SN_GEMM_F32]->tile_rows;
        const int64_t cols = 1 + trial.number / trial.kernels->gemm[SN_GEMM_F32]->tile_rows %
                                     trial.kernels->gemm[SN_GEMM_F32]->panel_cols;
        check_product(&trial, random_product(&trial, rows, cols));
    }
}

static void gemm_is_right_across_tiles_and_panels(sn_test *t)
{
    for (sn_trial trial = { .t = t }; sn_next_trial(&trial, 120);) {
        const int64_t cols =
            sn_trial_between(&trial, 1, 3 * trial.kernels->gemm[SN_GEMM_F32]->panel_cols);
        check_product(&trial, random_product(&trial, 1 + trial.number % 30, cols));
    }
}

static void gemm_is_right_when_taps_read_the_pixel_of_zeros(sn_test *t)
{
    static const float zeros[32];
    for (sn_trial trial = { .t = t }; sn_next_trial(&trial, 120);) {
        sn_gemm job =
            random_product(&trial, 1 + trial.number % 30, sn_trial_between(&trial, 1, 70));
        job.zeros = job.indirection ? zeros : NULL;
        for (int64_t tap = 0; job.indirection && tap < job.taps; tap++) {
            const int64_t first = sn_trial_between(&trial, 0, job.rows - 1);
            const int64_t end = sn_trial_coin(&trial) ? job.rows : first + 1;
            for (int64_t row = sn_trial_coin(&trial) ? 0 : first; row < end; row++)
                ((const float **)job.indirection)[tap * job.rows + row] = zeros;
        }
        check_product(&trial, job);
    }
}

static void gemm_lets_nan_through_its_clamp(sn_test *t)
{
    for (sn_trial trial = { .t = t }; sn_next_trial(&trial, 20);) {
        const sn_gemm job = random_product(&trial, 7, sn_trial_between(&trial, 1, 70));
        *weight_at(trial.kernels, &job, 0, sn_trial_between(&trial, 0, job.cols - 1)) = NAN;
        check_product(&trial, job);
    }
}

static void gemm_gives_the_same_bits_however_rows_are_split(sn_test *t)
{
    for (sn_trial trial = { .t = t }; sn_next_trial(&trial, 30);) {
        sn_gemm job = random_product(&trial, 23, sn_trial_between(&trial, 1, 70));
        sn_trial_output c =
            sn_trial_add_output(&trial, sn_matrix_span(job.rows, job.cols, job.c_stride));
        job.c = c.got;
        trial.gemm->run(trial.gemm, &job);
        for (int64_t at = 0; at < c.count; at++)
            sn_trial_want(&c, at, c.got[at], 0);
        const int64_t rows = sn_trial_between(&trial, 1, job.rows - 1);
        for (int64_t i = 0; job.indirection && i < job.taps * rows; i++)
            ((const void **)job.indirection)[i] = job.indirection[i / rows * job.rows + i % rows];
        job.rows = rows;
        trial.gemm->run(trial.gemm, &job);
        sn_trial_check(&trial, &c);
    }
}

static sn_pack random_packing(sn_trial *trial)
{
    sn_pack job = { .cols = 1 + trial->number % trial->kernels->gemm[SN_GEMM_F32]->panel_cols };
    job.width = sn_round_up(job.cols, trial->kernels->lanes);
    job.taps = sn_trial_between(trial, 1, 9);
    job.depth = sn_trial_between(trial, 1, 11);
    const int64_t step = sn_trial_between(trial, 0, 3) == 0 ? 2 : 1;
    if (sn_trial_coin(trial)) {
        job.depth_stride = step;
        job.col_stride = sn_trial_stride(trial, step * job.taps * job.depth);
    } else {
        job.col_stride = step;
        job.depth_stride = sn_trial_stride(trial, step * job.cols);
    }
    job.scale = sn_trial_coin(trial) ? sn_trial_floats(trial, job.cols) : NULL;
    return job;
}

static void pack_fills_a_panel_from_any_strides_and_alignment(sn_test *t)
{
    for (sn_trial trial = { .t = t }; sn_next_trial(&trial, 256);) {
        sn_pack job = random_packing(&trial);
        const int64_t positions = job.taps * job.depth;
        const int64_t count =
            (job.cols - 1) * job.col_stride + (positions - 1) * job.depth_stride + 1;
        const float *from = sn_trial_floats(&trial, count);
        const int64_t size = count * (int64_t)sizeof(float);
        job.from = memcpy(sn_trial_bytes(&trial, size + sn_trial_between(&trial, 0, 3)), from,
                          (size_t)size);
        sn_trial_output to = sn_trial_add_output(&trial, positions * job.width);
        job.to = to.got;
        for (int64_t at = 0; at < to.count; at++) {
            const int64_t col = at % job.width, row = at / job.width;
            const int64_t position = row % job.depth * job.taps + row / job.depth;
            float want = 0;
            if (col < job.cols)
                want = from[col * job.col_stride + position * job.depth_stride] *
                       (job.scale ? job.scale[col] : 1);
            sn_trial_want(&to, at, want, 0);
        }
        trial.kernels->pack(&job);
        sn_trial_check(&trial, &to);
    }
}

static void transpose_moves_every_element(sn_test *t)
{
    for (sn_trial trial = { .t = t }; sn_next_trial(&trial, 20 * 20);) {
        const int64_t rows = 1 + trial.number % 20, cols = 1 + trial.number / 20;
        const int64_t from_stride = sn_trial_stride(&trial, cols);
        const int64_t to_stride = sn_trial_stride(&trial, rows);
        const float *from = sn_trial_floats(&trial, sn_matrix_span(rows, cols, from_stride));
        sn_trial_output to = sn_trial_add_output(&trial, sn_matrix_span(cols, rows, to_stride));
        for (int64_t row = 0; row < rows; row++)
            for (int64_t col = 0; col < cols; col++)
                sn_trial_want(&to, col * to_stride + row, from[row * from_stride + col], 0);
        trial.kernels->transpose(from, rows, cols, from_stride, to.got, to_stride, 4);
        sn_trial_check(&trial, &to);
    }
}

/* It also moves integers, which as floats would be signalling NaNs and denormals. */
static void transpose_keeps_any_bits(sn_test *t)
{
    enum { SIDE = 17 };
    uint32_t from[SIDE][SIDE], to[SIDE][SIDE];
    for (uint32_t i = 0; i < SIDE * SIDE; i++)
        from[i / SIDE][i % SIDE] = i % 2 ? 0x7f800000 + i : i;
    for (sn_trial trial = { .t = t }; sn_next_trial(&trial, 1);) {
        memset(to, 0xff, sizeof to);
        trial.kernels->transpose(from, SIDE, SIDE, SIDE, to, SIDE, 4);
        for (int i = 0; i < SIDE * SIDE; i++)
            SN_EXPECT(t, to[i % SIDE][i / SIDE] == from[i / SIDE][i % SIDE]);
    }
}

static void fma_peak_counts_a_tile_of_multiply_adds_each_round(sn_test *t)
{
    for (sn_trial trial = { .t = t }; sn_next_trial(&trial, 1);) {
        const sn_kernels *kernels = trial.kernels;
        SN_EXPECT(t, kernels->fma_peak(10) == 10 * 2 * kernels->gemm[SN_GEMM_F32]->tile_rows *
                                                  kernels->gemm[SN_GEMM_F32]->panel_cols);
    }
}

int main(void)
{
    static const sn_test_case cases[] = {
        SN_TEST_CASE(gemm_is_right_on_every_partial_tile),
        SN_TEST_CASE(gemm_is_right_across_tiles_and_panels),
        SN_TEST_CASE(gemm_is_right_when_taps_read_the_pixel_of_zeros),
        SN_TEST_CASE(gemm_lets_nan_through_its_clamp),
        SN_TEST_CASE(gemm_gives_the_same_bits_however_rows_are_split),
        SN_TEST_CASE(pack_fills_a_panel_from_any_strides_and_alignment),
        SN_TEST_CASE(transpose_moves_every_element),
        SN_TEST_CASE(transpose_keeps_any_bits),
        SN_TEST_CASE(fma_peak_counts_a_tile_of_multiply_adds_each_round),
    };
    return sn_test_main(cases, SN_COUNT_OF(cases));
}
