/* Parts a job of the fast inner product, so that a tile's rows are all paired or all plain. */

static void run_alike_rows(const sn_gemm_config *config, const sn_gemm *job, uint32_t limit)
{
    for (int64_t first = 0, end = 1; first < job->rows; first = end++) {
        const bool is_plain = row_rank(job, first) > limit;
        while (end < job->rows && (row_rank(job, end) > limit) == is_plain)
            end++;
        sn_gemm alike = *job;
        alike.rows = end - first;
        alike.a = (const char *)job->a + first * job->a_stride;
        alike.c = (float *)job->c + first * job->c_stride;
        if (job->residual)
            alike.residual = (const float *)job->residual + first * job->residual_stride;
        run_gemm(config, &alike);
    }
}

INLINE int64_t panel_width(const sn_gemm *job, int64_t col)
{
    return sn_min(PANEL_COLS, sn_round_up(job->cols - col, LANES));
}

/* Each panel judges the rows by its own scales, as which panels share a job depends on threads. */
static void run_each_panel(const sn_gemm_config *config, const sn_gemm *job)
{
    for (int64_t col = 0; col < job->cols; col += PANEL_COLS) {
        sn_gemm panel = *job;
        panel.cols = sn_min(PANEL_COLS, job->cols - col);
        panel.w = panel_at(job, col);
        panel.c = (float *)job->c + col;
        if (job->bias)
            panel.bias = (const float *)job->bias + col;
        if (job->residual)
            panel.residual = (const float *)job->residual + col;
        run_alike_rows(config, &panel, panel_limit(job, col, panel_width(job, col)));
    }
}

/* Of the panels that pair any rows. */
INLINE uint32_t lowest_limit(const sn_gemm *job)
{
    uint32_t lowest = rank_of(INFINITY);
    for (int64_t col = 0; col < job->cols; col += PANEL_COLS) {
        const uint32_t limit = panel_limit(job, col, panel_width(job, col));
        lowest = limit > 0 && limit < lowest ? limit : lowest;
    }
    return lowest;
}

static bool has_large_row(const sn_gemm *job, uint32_t limit)
{
    for (int64_t row = 0; row < job->rows; row++)
        if (row_rank(job, row) > limit && row_rank(job, row) <= rank_of(INFINITY))
            return true;
    return false;
}

static void run_fip(const sn_gemm_config *config, const sn_gemm *job)
{
    assert(!job->indirection && job->taps == 1 && job->steps > EXTRA_STEPS);
    /* The next call starts with the scales at the end of its weights, which would come too late. */
    for (uintptr_t back = CACHE_LINE; back <= EXTRA_STEPS * PANEL_COLS * sizeof(float);
         back += CACHE_LINE)
        prefetch(job->next_weights.start + (uintptr_t)job->next_weights.size - back);
    const uint32_t limit = lowest_limit(job);
    int64_t paired_rows = 0;
    while (paired_rows < job->rows && row_rank(job, paired_rows) <= limit)
        paired_rows++;
    if (paired_rows == job->rows)
        run_gemm(config, job);
    else if (has_large_row(job, limit))
        run_each_panel(config, job);
    else
        run_alike_rows(config, job, limit);
}
