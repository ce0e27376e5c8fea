/* The sparse kernels of each GEMM config that has them. */
#include <string.h>

#include "core/engine/kernels/sparse.h"
#include "tests/unit/kernels/trial.h"

enum { MOST_ROWS = 64, MOST_DEPTH = 3 * SN_SLAB_DEPTH + 9 };

/* Of each hundred operands in row r, about densities[r] are left. */
static float *thinned_rows(sn_trial *trial, const int64_t *densities, int64_t rows, int64_t depth,
                           int64_t stride)
{
    float *a = sn_trial_floats(trial, sn_matrix_span(rows, depth, stride));
    for (int64_t row = 0; row < rows; row++)
        for (int64_t k = 0; k < depth; k++)
            if (k * 37 % 100 >= densities[row])
                a[row * stride + (k + row) % depth] = k % 2 ? 0.0F : -0.0F;
    return a;
}

static const float *packed(sn_trial *trial, const float *weights, int64_t depth, int64_t cols)
{
    const sn_gemm_config *config = trial->gemm;
    const int64_t width = config->panel_cols, steps = depth + config->extra_steps;
    float *panel = sn_trial_floats(trial, depth * width);
    float *panels = sn_trial_floats(trial, steps * cols);
    for (int64_t col = 0; col < cols; col += width) {
        for (int64_t at = 0; at < depth * width; at++)
            panel[at] = weights[at / width * cols + col + at % width];
        if (config->pack_steps)
            config->pack_steps(panel, depth, width, panels + col * steps);
        else
            memcpy(panels + col * steps, panel, (size_t)(depth * width) * sizeof *panel);
    }
    return panels;
}

/* Its rows have gaps between them, and its residual may be `c` itself. */
static sn_placed_output random_output(sn_trial *trial, int64_t rows, sn_trial_output *c)
{
    const int64_t width = trial->gemm->panel_cols, panels = trial->gemm->sparse->most_cols / width;
    int32_t *places = sn_trial_bytes(trial, rows * (int64_t)sizeof *places);
    for (int64_t row = 0, place = 0; row < rows; row++, place++) {
        place += sn_trial_one_in(trial, 3);
        places[row] = (int32_t)place;
    }
    sn_placed_output out = { .rows = rows, .places = places };
    out.cols = sn_trial_between(trial, 1, panels, panels) * width;
    out.c_stride = sn_trial_stride(trial, out.cols);
    const int64_t all_rows = places[rows - 1] + 1;
    *c = sn_trial_add_output(trial, SN_FLOAT32, sn_matrix_span(all_rows, out.cols, out.c_stride));
    out.c = c->got;
    sn_trial_clamp(trial, &out.low, &out.high);
    if (sn_trial_one_in(trial, 2)) {
        out.residual_stride = sn_trial_one_in(trial, 4) ? 0 : sn_trial_stride(trial, out.cols);
        out.residual =
            sn_trial_floats(trial, sn_matrix_span(all_rows, out.cols, out.residual_stride));
    } else if (sn_trial_one_in(trial, 2)) {
        out.residual = out.c;
        out.residual_stride = out.c_stride;
    }
    return out;
}

static void want_placed(sn_trial_output *c, const sn_placed_output *out, int64_t row, int64_t col,
                        sn_exact_sum sum)
{
    const int64_t place = out->places[row];
    sn_sum_add(&sum, out->residual ? out->residual[place * out->residual_stride + col] : 0);
    sn_trial_want(c, place * out->c_stride + col, sn_clamped(sum.value, out->low, out->high),
                  sn_sum_bound(&sum));
}

static sn_sparse_rows stored_rows(sn_trial *trial, const float *a, int64_t rows, int64_t depth)
{
    sn_sparse_rows stored = { .depth = depth, .capacity = sn_trial_stride(trial, rows) };
    const int64_t entries = sn_divide_up(depth, SN_SLAB_DEPTH) * stored.capacity;
    stored.operands = sn_trial_floats(trial, entries * SN_SLAB_DEPTH);
    stored.masks = sn_trial_bytes(trial, entries * (int64_t)sizeof *stored.masks);
    for (int64_t row = 0; row < rows; row++) {
        bool has_infinity = false;
        for (int64_t k = 0; k < depth; k++)
            has_infinity |= isinf(a[row * depth + k]);
        const bool is_taken = trial->gemm->sparse->store_row(a + row * depth, &stored, row);
        SN_EXPECT(trial->t, is_taken != has_infinity);
    }
    return stored;
}

static void sparse_gemm_is_right_at_any_density(sn_trial *trial)
{
    const sn_gemm_config *config = trial->gemm;
    if (!config->sparse)
        return;
    const int64_t rows = sn_trial_between(trial, 1, MOST_ROWS, MOST_ROWS);
    const int64_t depth = sn_trial_between(trial, 1, MOST_DEPTH, 256);
    int64_t densities[MOST_ROWS];
    for (int64_t row = 0; row < rows; row++)
        densities[row] = sn_trial_between(trial, 0, 5, 2) * 20;
    float *a = thinned_rows(trial, densities, rows, depth, depth);
    if (sn_trial_one_in(trial, 4))
        sn_trial_spoil(trial, SN_FLOAT32, a, rows * depth);

    sn_trial_output c;
    sn_sparse_gemm job = { .a = stored_rows(trial, a, rows, depth),
                           .prefetches_weights = sn_trial_one_in(trial, 2) };
    job.out = random_output(trial, rows, &c);
    const int64_t cols = job.out.cols;
    float *weights = sn_trial_floats(trial, depth * cols);
    for (int64_t at = 0; at < depth * cols; at++)
        weights[at] *= at % cols % 7 == 6 ? 0 : ldexpf(1, (int)(at % cols % 7 * 5 - 20));
    if (sn_trial_one_in(trial, 4))
        sn_trial_spoil(trial, SN_FLOAT32, weights, depth * cols);
    job.w = packed(trial, weights, depth, cols);
    job.bias = sn_trial_floats(trial, cols);
    job.sums = sn_trial_floats(trial, rows * cols);

    for (int64_t at = 0; at < rows * cols; at++) {
        const int64_t row = at / cols, col = at % cols;
        sn_exact_sum sum = { 0 };
        for (int64_t k = 0; k < depth; k++)
            sn_sum_add(&sum, (double)a[row * depth + k] * weights[k * cols + col]);
        sn_sum_add(&sum, job.bias[col]);
        want_placed(&c, &job.out, row, col, sum);
    }
    for (sn_trial_start(trial, 2 * rows * cols * depth,
                        "sparse gemm %" PRId64 " x %" PRId64 " x %" PRId64, rows, cols, depth);
         sn_trial_repeat(trial);)
        config->sparse->run(config, &job);
    sn_trial_compare(trial, &c);
}

static void sums_are_finished_in_their_places(sn_trial *trial)
{
    if (!trial->gemm->sparse)
        return;
    sn_trial_output c;
    const sn_placed_output out = random_output(trial, sn_trial_between(trial, 1, 9, 0), &c);
    float *sums = sn_trial_floats(trial, out.rows * out.cols);
    sn_trial_spoil(trial, SN_FLOAT32, sums, out.rows * out.cols);
    for (int64_t at = 0; at < out.rows * out.cols; at++) {
        sn_exact_sum sum = { 0 };
        sn_sum_add(&sum, sums[at]);
        want_placed(&c, &out, at / out.cols, at % out.cols, sum);
    }
    for (sn_trial_start(trial, out.rows * out.cols, "place_sums"); sn_trial_repeat(trial);)
        trial->gemm->sparse->place_sums(sums, &out);
    sn_trial_compare(trial, &c);
}

static void rows_of_mostly_zeros_are_found_and_no_dense_ones(sn_trial *trial)
{
    if (!trial->gemm->sparse)
        return;
    const int64_t rows = sn_trial_between(trial, 1, MOST_ROWS, 0);
    const int64_t depth = sn_trial_between(trial, SN_SLAB_DEPTH, MOST_DEPTH, 0);
    const int64_t stride = sn_trial_stride(trial, depth);
    int64_t densities[MOST_ROWS];
    uint64_t wanted = 0;
    for (int64_t row = 0; row < rows; row++) {
        const bool is_sparse = sn_trial_one_in(trial, 2);
        densities[row] = sn_trial_between(trial, 0, 25, 0) + (is_sparse ? 0 : 75);
        wanted |= (uint64_t)is_sparse << row;
    }
    const float *a = thinned_rows(trial, densities, rows, depth, stride);
    for (sn_trial_start(trial, rows * depth, "find_rows"); sn_trial_repeat(trial);)
        SN_EXPECT(trial->t, trial->gemm->sparse->find_rows(a, stride, rows, depth) == wanted);
}

const sn_kernel_check sn_sparse_checks[] = {
    SN_KERNEL_CHECK(sparse_gemm_is_right_at_any_density, gemm, 60, 1),
    SN_KERNEL_CHECK(sums_are_finished_in_their_places, gemm, 20, 0),
    SN_KERNEL_CHECK(rows_of_mostly_zeros_are_found_and_no_dense_ones, gemm, 20, 0),
    { 0 },
};
