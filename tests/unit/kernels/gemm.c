/* Every GEMM config, judged from its fields alone. */
#include <string.h>

#include "tests/unit/kernels/trial.h"

/* Two tall tiles, and some more. */
enum { MOST_ROWS = 27, MOST_STEPS = 40 };

typedef struct {
    const sn_gemm_config *config;
    sn_gemm job;
    sn_type sum_type, c_type, residual_type;
    int64_t depth, operands; /* of a tap: those that have weights, and all that its steps hold */
    float *weights;          /* [taps][depth][cols] */
    const float *raw_rows;   /* [rows][depth], if the config prepares its rows */
    sn_trial_output c;
} gemm_case;

/* Taps that fill whole steps are packed as one run, as the driver does. */
static void pack_weights(sn_trial *trial, gemm_case *g)
{
    const sn_gemm_config *config = g->config;
    const int64_t cols = g->job.cols, runs = g->depth == g->operands ? 1 : g->job.taps;
    const int64_t length = g->job.taps * g->depth / runs;
    const int64_t run_bytes = g->job.taps * g->job.steps * SN_STEP_BYTES / runs;
    float *panel = sn_trial_bytes(trial, length * config->panel_cols * (int64_t)sizeof *panel);
    char *to = sn_trial_bytes(trial, runs * run_bytes * sn_round_up(cols, config->lanes));
    g->job.w = to;
    for (int64_t first = 0; first < cols; first += config->panel_cols) {
        const int64_t width = sn_min(config->panel_cols, sn_round_up(cols - first, config->lanes));
        for (int64_t run = 0; run < runs; run++, to += width * run_bytes) {
            for (int64_t at = 0; at < length * width; at++) {
                const int64_t k = run * length + at / width, col = first + at % width;
                panel[at] = col < cols ? g->weights[k * cols + col] : 0;
            }
            if (config->pack_steps)
                config->pack_steps(panel, length, width, to);
            else
                memcpy(to, panel, (size_t)(width * run_bytes));
        }
    }
}

/* In some taps all the rows from one on, or that one alone. */
static void point_at_zeros(sn_trial *trial, gemm_case *g, const void **rows, int64_t length)
{
    void *zeros = sn_trial_values(trial, g->config->operand_type, length);
    for (int64_t k = 0; k < length; k++)
        sn_set(g->config->operand_type, zeros, k, g->config->operand_zero);
    g->job.zeros = zeros;
    for (int64_t tap = 0; tap < g->job.taps; tap++) {
        const int64_t first = sn_trial_between(trial, 0, g->job.rows - 1, 0);
        const int64_t end = sn_trial_one_in(trial, 2) ? g->job.rows : first + 1;
        for (int64_t row = sn_trial_one_in(trial, 2) ? 0 : first; row < end; row++)
            rows[tap * g->job.rows + row] = zeros;
    }
}

/* Rows of any size, and some that are zero, too large to pair, or not finite. */
static void prepare_rows(sn_trial *trial, gemm_case *g)
{
    static const float scales[] = { 1, 0x1p-20F, 0.03F, 37, 1, 0, 0x1p-50F, 0x1p40F, INFINITY };
    sn_gemm *job = &g->job;
    float *raw = sn_trial_floats(trial, job->rows * g->depth);
    const int64_t kinds = sn_trial_one_in(trial, 3) ? SN_COUNT_OF(scales) : 4;
    for (int64_t row = 0; row < job->rows; row++) {
        const float scale = scales[sn_trial_between(trial, 0, kinds - 1, 0)];
        for (int64_t k = 0; k < (isinf(scale) ? 1 : g->depth); k++)
            raw[row * g->depth + k] *= scale;
    }
    const int64_t stride = sn_trial_stride(trial, job->steps);
    float *prepared = sn_trial_floats(trial, sn_matrix_span(job->rows, job->steps, stride));
    g->config->prepare_rows(raw, g->depth, job->rows, g->depth, prepared, stride);
    g->raw_rows = raw;
    job->a = prepared;
    job->a_stride = stride * (int64_t)sizeof *prepared;
}

static void choose_rows(sn_trial *trial, gemm_case *g)
{
    sn_gemm *job = &g->job;
    const sn_type type = g->config->operand_type;
    const int64_t size = (int64_t)sn_type_size(type);
    if (!g->config->needs_matrix && sn_trial_one_in(trial, 2)) {
        const int64_t skipped = sn_trial_between(trial, 0, 5, 0), length = skipped + g->operands;
        const void **rows = sn_trial_pixels(trial, type, job->taps * job->rows, length);
        if (sn_trial_one_in(trial, 2))
            point_at_zeros(trial, g, rows, length);
        job->indirection = rows;
        job->a_offset = skipped * size;
        const bool is_by_tap = job->zeros || sn_trial_one_in(trial, 2);
        job->a_stride = is_by_tap ? 1 : job->taps;
        job->tap_stride = is_by_tap ? job->rows : 1;
        return;
    }
    /* The rows of a stem overlap, and those of a broadcast are all one. */
    const int64_t stride = sn_trial_one_in(trial, 4) ? sn_trial_between(trial, 0, g->operands, 0)
                                                     : sn_trial_stride(trial, g->operands);
    const int64_t span = sn_matrix_span(job->rows, g->operands, stride);
    const int64_t tap_stride = sn_trial_stride(trial, span);
    job->a = sn_trial_values(trial, type, sn_matrix_span(job->taps, span, tap_stride));
    job->a_stride = stride * size;
    job->tap_stride = tap_stride * size;
}

static void choose_output(sn_trial *trial, gemm_case *g)
{
    sn_gemm *job = &g->job;
    const int64_t width = sn_round_up(job->cols, g->config->lanes);
    job->bias = sn_trial_one_in(trial, 3) ? NULL : sn_trial_values(trial, g->sum_type, width);
    job->c_stride = sn_trial_stride(trial, job->cols);
    const bool is_bf16 = g->config->operand_type == SN_BFLOAT16;
    job->is_c_narrow = is_bf16 && sn_trial_one_in(trial, 2);
    g->c_type = g->residual_type = job->is_c_narrow ? SN_BFLOAT16 : g->sum_type;
    if (g->config->requantizes && sn_trial_one_in(trial, 2)) {
        job->requantization = sn_trial_requantization(trial, job->cols);
        job->bias = job->bias ? sn_trial_small_sums(trial, width) : NULL;
        g->c_type = g->residual_type = SN_UINT8;
    }
    g->c =
        sn_trial_add_output(trial, g->c_type, sn_matrix_span(job->rows, job->cols, job->c_stride));
    job->c = g->c.got;
    if (g->config->operand_type == SN_UINT8 && !job->requantization && sn_trial_one_in(trial, 2)) {
        int32_t *offsets = sn_trial_values(trial, SN_INT32, width);
        for (int64_t col = 0; col < width; col++)
            offsets[col] %= INT8_MAX + 2;
        job->weight_offsets = offsets;
    }
    if (g->c_type == SN_INT32)
        return;
    if (!job->requantization)
        sn_trial_clamp(trial, &job->low, &job->high);
    if (sn_trial_one_in(trial, 2)) {
        job->residual_stride = sn_trial_one_in(trial, 2) ? 0 : sn_trial_stride(trial, job->cols);
        if (is_bf16)
            g->residual_type = sn_trial_one_in(trial, 2) ? SN_BFLOAT16 : SN_FLOAT32;
        job->residual = sn_trial_values(trial, g->residual_type,
                                        sn_matrix_span(job->rows, job->cols, job->residual_stride));
    } else if (sn_trial_one_in(trial, 2)) {
        job->residual = job->c;
        job->residual_stride = job->c_stride;
    }
    job->is_residual_narrow = g->residual_type == SN_BFLOAT16;
}

static gemm_case random_gemm(sn_trial *trial, int64_t rows, int64_t cols, int64_t typical_depth)
{
    const sn_gemm_config *config = trial->gemm;
    const sn_type type = config->operand_type;
    const int64_t per_step = SN_STEP_BYTES / (int64_t)sn_type_size(type);
    gemm_case g = { .config = config,
                    .job = { .rows = rows, .cols = cols, .low = -INFINITY, .high = INFINITY },
                    .sum_type = sn_type_is_float(type) ? SN_FLOAT32 : SN_INT32 };
    const int64_t long_steps = config->prepare_rows ? 3 * MOST_STEPS : MOST_STEPS;
    const int64_t most_steps =
        sn_trial_one_in(trial, config->prepare_rows ? 2 : 6) ? long_steps : 9;
    g.depth = sn_trial_between(trial, 1, most_steps * per_step, typical_depth);
    g.operands = sn_round_up(g.depth, config->depth_multiple);
    g.job.steps = g.operands / per_step + config->extra_steps;
    g.job.taps = sn_trial_between(trial, 1, config->needs_matrix ? 1 : 3, 1);
    g.job.next_weights = (sn_prefetch){ 64, sn_trial_one_in(trial, 2) ? 4096 : 0, 0 };
    g.job.next_input = (sn_prefetch){ 64, sn_trial_one_in(trial, 2) ? 4096 : 0, 0 };
    g.job.next_input.step = sn_trial_one_in(trial, 4) ? 256 : 0;
    g.job.sums_in_order = sn_trial_one_in(trial, 4);
    g.job.prefetches_output = sn_trial_one_in(trial, 2);
    if (config->prepare_rows)
        prepare_rows(trial, &g);
    else
        choose_rows(trial, &g);
    choose_output(trial, &g);
    const int64_t count = g.job.taps * g.depth * cols;
    g.weights = sn_trial_widened(trial, type == SN_UINT8 ? SN_INT8 : type, count);
    if (g.sum_type == SN_FLOAT32 && !g.job.zeros && sn_trial_one_in(trial, 8))
        g.weights[sn_trial_between(trial, 0, count - 1, 0)] =
            sn_trial_one_in(trial, 2) ? NAN : INFINITY;
    for (int64_t at = 0; config->prepare_rows && !trial->is_timed && at < count; at++)
        g.weights[at] *= at % cols % 7 == 6 ? 0 : ldexpf(1, (int)(at % cols % 7 * 5 - 20));
    pack_weights(trial, &g);
    return g;
}

/* Adds one operand's products to the sums of its row. */
static void add_products(const gemm_case *g, int64_t row, int64_t tap, int64_t k,
                         sn_exact_sum *sums)
{
    const sn_gemm *job = &g->job;
    const char *operands =
        job->indirection
            ? (const char *)job->indirection[row * job->a_stride + tap * job->tap_stride] +
                  job->a_offset
            : (const char *)job->a + row * job->a_stride + tap * job->tap_stride;
    if (g->raw_rows)
        operands = (const char *)(g->raw_rows + row * g->depth);
    const double a = sn_get(g->config->operand_type, operands, k) - g->config->operand_zero;
    for (int64_t col = 0; col < job->cols; col++) {
        const double w = k < g->depth ? g->weights[(tap * g->depth + k) * job->cols + col] : 0;
        sn_sum_add(&sums[col], a * (w + (job->weight_offsets ? job->weight_offsets[col] : 0)));
    }
}

/* The fast inner product rounds terms as large as the norms of the row and the column. It must not
 * be used on a large row. */
static double paired_size(const gemm_case *g, int64_t row, int64_t col)
{
    double row_energy = 0, column_energy = 0;
    for (int64_t k = 0; g->raw_rows && k < g->depth; k++) {
        row_energy += pow(g->raw_rows[row * g->depth + k], 2);
        column_energy += pow(g->weights[k * g->job.cols + col], 2);
    }
    return row_energy < 0x1p21 && isfinite(column_energy) ? 4 * sqrt(row_energy * column_energy)
                                                          : 0;
}

static void run_gemm(sn_trial *trial, const gemm_case *g)
{
    const sn_gemm *job = &g->job;
    for (sn_trial_start(trial, 2 * job->rows * job->cols * job->taps * g->depth,
                        "gemm %" PRId64 " x %" PRId64 " x %" PRId64, job->rows, job->cols,
                        job->taps * g->depth);
         sn_trial_repeat(trial);)
        g->config->run(g->config, job);
}

static void check_gemm(sn_trial *trial, gemm_case g)
{
    const sn_gemm *job = &g.job;
    sn_exact_sum *sums = sn_trial_bytes(trial, job->cols * (int64_t)sizeof *sums);
    for (int64_t row = 0; row < job->rows; row++) {
        memset(sums, 0, (size_t)job->cols * sizeof *sums);
        for (int64_t at = 0; at < job->taps * g.operands; at++)
            add_products(&g, row, at / g.operands, at % g.operands, sums);
        for (int64_t col = 0; col < job->cols; col++) {
            sn_exact_sum *sum = &sums[col];
            sn_sum_add(sum, job->bias ? sn_get(g.sum_type, job->bias, col) : 0);
            const int64_t at = row * job->residual_stride + col;
            const double residual = job->residual ? sn_get(g.residual_type, job->residual, at) : 0;
            if (job->requantization) {
                const double *given = job->residual ? &residual : NULL;
                sn_trial_want(&g.c, row * job->c_stride + col,
                              sn_requantized(job->requantization, col, sum->value, given), 0);
                continue;
            }
            sn_sum_add(sum, residual);
            sum->size += paired_size(&g, row, col);
            sn_trial_want(&g.c, row * job->c_stride + col,
                          sn_clamped(sum->value, job->low, job->high), sn_sum_bound(sum));
        }
    }
    run_gemm(trial, &g);
    sn_trial_compare(trial, &g.c);
}

static void gemm_is_right_on_tiles_of_every_height_and_width(sn_trial *trial)
{
    const int64_t lanes = trial->gemm->lanes, panel_cols = trial->gemm->panel_cols;
    int64_t cols = trial->number / MOST_ROWS * lanes % panel_cols;
    cols += sn_trial_one_in(trial, 3) ? lanes : sn_trial_between(trial, 1, lanes, 0);
    cols += sn_trial_one_in(trial, 3) ? sn_trial_between(trial, 1, 2, 0) * panel_cols : 0;
    check_gemm(trial, random_gemm(trial, 1 + trial->number % MOST_ROWS, cols, 0));
}

static void gemm_is_right_on_the_shapes_of_layers(sn_trial *trial)
{
    static const int64_t shapes[][3] = {
        { 96, 128, 256 }, { 192, 32, 96 }, { 192, 16, 96 }, { 1, 256, 512 }
    };
    const int64_t *shape = SN_TRIAL_VARIANT(trial, shapes);
    check_gemm(trial, random_gemm(trial, shape[0], shape[1], shape[2]));
}

static int64_t many_panels(sn_trial *trial)
{
    return sn_trial_between(trial, SN_ROW_PANELS * (int64_t)trial->gemm->panel_cols,
                            (2L * SN_ROW_PANELS + 1) * trial->gemm->panel_cols, 0);
}

static void gemm_is_right_on_one_row_of_many_panels(sn_trial *trial)
{
    check_gemm(trial, random_gemm(trial, 1, many_panels(trial), 0));
}

/* OpenBLAS makes no such promise, so the driver always gives it the same blocks. */
static void check_same_bits(sn_trial *trial, int64_t cols, int64_t fewer_rows)
{
    gemm_case g = random_gemm(trial, MOST_ROWS, cols, 0);
    if (g.config->needs_matrix && !g.config->prepare_rows)
        return;
    g.job.residual = g.job.residual == g.job.c ? NULL : g.job.residual;
    run_gemm(trial, &g);
    for (int64_t at = 0; at < g.c.count; at++)
        sn_trial_want(&g.c, at, sn_get(g.c_type, g.c.got, at), 0);
    g.job.rows = fewer_rows;
    run_gemm(trial, &g);
    sn_trial_compare(trial, &g.c);
}

static void gemm_gives_the_same_bits_however_rows_are_split(sn_trial *trial)
{
    const int64_t cols = sn_trial_between(trial, 1, 70, 0);
    check_same_bits(trial, cols, sn_trial_between(trial, 1, MOST_ROWS - 1, 0));
}

static void gemm_gives_a_row_the_same_bits_when_it_is_alone(sn_trial *trial)
{
    check_same_bits(trial, many_panels(trial), 1);
}

static void fma_peak_counts_a_tile_of_multiply_adds_each_round(sn_trial *trial)
{
    const sn_gemm_config *config = trial->kernels->gemm[SN_GEMM_F32];
    const int64_t rounds = 1000, work = rounds * 2 * config->tile_rows * config->panel_cols;
    for (sn_trial_start(trial, work, "fma_peak"); sn_trial_repeat(trial);)
        SN_EXPECT(trial->t, trial->kernels->fma_peak(rounds) == (double)work);
}

const sn_kernel_check sn_gemm_checks[] = {
    SN_KERNEL_CHECK(gemm_is_right_on_tiles_of_every_height_and_width, gemm, 12 * MOST_ROWS, 0),
    SN_KERNEL_CHECK(gemm_is_right_on_the_shapes_of_layers, gemm, 8, 4),
    SN_KERNEL_CHECK(gemm_is_right_on_one_row_of_many_panels, gemm, 24, 0),
    SN_KERNEL_CHECK(gemm_gives_the_same_bits_however_rows_are_split, gemm, 30, 0),
    SN_KERNEL_CHECK(gemm_gives_a_row_the_same_bits_when_it_is_alone, gemm, 24, 0),
    SN_KERNEL_CHECK(fma_peak_counts_a_tile_of_multiply_adds_each_round, fma_peak, 1, 1),
    { 0 },
};
