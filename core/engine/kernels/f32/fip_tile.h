/* A tile of the fast inner product. */

/* Of a row's scale times a column's. They keep the error within the accuracy bound even if the
 * large values of each side meet only small ones of the other. */
#define MOST_JOINT_SCALE 0x1p11F
#define MOST_MAGNIFIED_JOINT_SCALE 0x1p8F

enum { PLAIN_LEAD_BYTES = 4096 };

/* Scales are compared by their bits, which makes a negative one larger than any limit. */
INLINE uint32_t rank_of(float scale)
{
    uint32_t rank;
    memcpy(&rank, &scale, sizeof rank);
    return rank;
}

/* At least 1, so that even a row of zeros is plain with a panel whose limit is 0. */
INLINE uint32_t row_rank(const sn_gemm *job, int64_t row)
{
    const float *steps = (const float *)((const char *)job->a + row * job->a_stride);
    const uint32_t rank = rank_of(steps[job->steps - EXTRA_STEPS + ROW_SCALE]);
    return rank > 0 ? rank : 1;
}

/* The highest rank of a row that is paired with the panel. */
INLINE uint32_t panel_limit(const sn_gemm *job, int64_t col, int64_t width)
{
    const float *extra = (const float *)panel_at(job, col) + (job->steps - EXTRA_STEPS) * width;
    const float most = job->is_magnified ? MOST_MAGNIFIED_JOINT_SCALE : MOST_JOINT_SCALE;
    return rank_of(most * extra[PANEL_LEEWAY * width]);
}

INLINE tile_rows rows_from(const sn_gemm *job, const int rows, int64_t row)
{
    tile_rows a;
    a.stride = job->a_stride;
    UNROLL
    for (int r = 0; r < TALLEST_TILE; r += ROWS_PER_POINTER)
        a.firsts[r / ROWS_PER_POINTER] =
            (const char *)job->a + (row + (r < rows ? r : 0)) * a.stride;
    return a;
}

/* `a` and `w` are at their extra steps. */
INLINE void undo_scaling(const sn_gemm *job, tile sums, const int rows, const int vectors,
                         const tile_rows *a, const float *w, int64_t col, bool is_paired)
{
    const int64_t width = (int64_t)vectors * LANES;
    floats biases[PANEL_VECTORS];
    UNROLL
    for (int64_t v = 0; v < vectors; v++) {
        const floats scales = load(w + COLUMN_SCALE * width + v * LANES);
        const bits corrections =
            load_bits(w + COLUMN_CORRECTION * width + v * LANES) & splat_bits(is_paired ? ~0U : 0);
        UNROLL
        for (int r = 0; r < rows; r++)
            sums[r][v] = scale_and_add(sums[r][v], scales, (floats)corrections);
        biases[v] = (floats)load_bias(job, col + v * LANES);
    }
    UNROLL
    for (int r = 0; r < rows; r++) {
        const floats scale = splat(*operand_at(a, r, ROW_SCALE));
        UNROLL
        for (int64_t v = 0; v < vectors; v++)
            sums[r][v] = scale_and_add(sums[r][v], scale, biases[v]);
    }
}

INLINE tile_rows advanced(tile_rows a, int64_t steps)
{
    UNROLL
    for (int i = 0; i < SN_COUNT_OF(a.firsts); i++)
        a.firsts[i] += steps * SN_STEP_BYTES;
    return a;
}

INLINE void start_at_corrections(tile sums, const int rows, const int vectors,
                                 const tile_rows *extra)
{
    UNROLL
    for (int i = 0; i < rows * vectors; i++)
        sums[i / vectors][i % vectors] =
            (bits)splat(*operand_at(extra, i / vectors, ROW_CORRECTIONS + i % vectors % PAIRINGS));
}

INLINE void add_periods(tile sums, const int rows, const int vectors, const tile_rows *a,
                        int64_t steps, const float *w, prefetcher *ahead)
{
    int64_t k = 0;
    for (const int64_t end = ahead->input_step ? steps : 0; k < end; k += PERIOD) {
        fetch_weights(ahead);
        fetch_input(ahead);
        add_period(sums, rows, vectors, a, k, w + k * vectors * LANES);
    }
    for (; k < steps; k += PERIOD) {
        fetch_weights(ahead);
        add_period(sums, rows, vectors, a, k, w + k * vectors * LANES);
    }
}

INLINE void sum_tile(const sn_gemm *job, tile sums, const tile_shape shape, int64_t row,
                     int64_t col, prefetcher *ahead)
{
    const int rows = shape.rows, vectors = shape.vectors;
    const int64_t depth = job->steps - EXTRA_STEPS, width = (int64_t)vectors * LANES;
    const float *w = (const float *)panel_at(job, col);
    const tile_rows a = rows_from(job, rows, row), extra = advanced(a, depth);
    const bool is_paired =
        vectors >= LEAST_PAIRED_VECTORS && row_rank(job, row) <= panel_limit(job, col, width);
    UNROLL
    for (int i = 0; i < rows * vectors; i++)
        sums[i / vectors][i % vectors] = splat_bits(0);
    int64_t k = 0;
    if (is_paired) {
        start_at_corrections(sums, rows, vectors, &extra);
        k = depth / PERIOD * PERIOD;
        add_periods(sums, rows, vectors, &a, k, w, ahead);
    }
    for (; k < depth; k++) {
        prefetch((uintptr_t)(w + k * width) + PLAIN_LEAD_BYTES);
        add_step(sums, rows, vectors, &a, k, w + k * width);
    }
    undo_scaling(job, sums, rows, vectors, &extra, w + depth * width, col, is_paired);
}

INLINE bool sum_row_of_panels(const sn_gemm *job, tile *sums, int64_t col)
{
    const int64_t depth = job->steps - EXTRA_STEPS, panel_size = job->steps * PANEL_COLS;
    const float *w = (const float *)panel_at(job, col);
    const tile_rows a = rows_from(job, 1, 0), extra = advanced(a, depth);
    UNROLL
    for (int64_t panel = 0; panel < SN_ROW_PANELS; panel++) {
        if (row_rank(job, 0) > panel_limit(job, col + panel * PANEL_COLS, PANEL_COLS))
            return false;
        start_at_corrections(sums[panel], 1, PANEL_VECTORS, &extra);
    }
    int64_t k = 0;
    for (; k + PERIOD <= depth; k += PERIOD) {
        UNROLL
        for (int64_t panel = 0; panel < SN_ROW_PANELS; panel++)
            add_period(sums[panel], 1, PANEL_VECTORS, &a, k,
                       w + panel * panel_size + k * PANEL_COLS);
    }
    UNROLL
    for (int64_t panel = 0; panel < SN_ROW_PANELS; panel++, w += panel_size) {
        for (int64_t rest = k; rest < depth; rest++)
            add_step(sums[panel], 1, PANEL_VECTORS, &a, rest, w + rest * PANEL_COLS);
        undo_scaling(job, sums[panel], 1, PANEL_VECTORS, &extra, w + depth * PANEL_COLS,
                     col + panel * PANEL_COLS, true);
    }
    return true;
}
