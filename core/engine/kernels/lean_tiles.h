/* AVX2's tiles for the usual case: rows that are evenly spaced, and whole panels. The general tile
 * has 220 instructions between two inner loops, which is a third of a thin layer's time. gcc's
 * register allocator spills the sums when that code is made shorter, so a lean tile's steps are in
 * assembly. Its results have the same bits.
 *
 * A kernel's file defines these before it includes this one:
 *   suits_lean_tiles(job, range)
 *   sum_lean_tile(job, sums, rows, row, col, ahead)   as sum_tile, for 4 or more rows */

INLINE void cover_with_lean_tiles(const sn_gemm *job, const int rows, const tile_range *range,
                                  prefetcher *shared)
{
    prefetcher ahead = *shared;
    for (int64_t row = range->row; row < range->end_row; row += rows)
        for (int64_t col = range->col; col < range->end_col; col += PANEL_COLS) {
            FORGET(job);
            FORGET(row);
            FORGET(col);
            prefetch_output(job, rows, PANEL_VECTORS, row, col);
            tile sums;
            sum_lean_tile(job, sums, rows, row, col, &ahead);
            FORGET(job);
            finish_tile(job, sums, rows, PANEL_VECTORS, row, col, LANES);
        }
    *shared = ahead;
}

static_assert(TILE_HEIGHT <= FEWEST_LEAN_ROWS + 2, "each lean height needs a branch below");

static bool try_lean_tiles(const sn_gemm *job, int rows, const tile_range *range, prefetcher *ahead)
{
    if (job->indirection || range->last_lanes < LANES || !suits_lean_tiles(job, range))
        return false;
    if (rows == TILE_HEIGHT)
        cover_with_lean_tiles(job, TILE_HEIGHT, range, ahead);
    else if (rows == TILE_HEIGHT - 1)
        cover_with_lean_tiles(job, TILE_HEIGHT - 1, range, ahead);
    else
        cover_with_lean_tiles(job, FEWEST_LEAN_ROWS, range, ahead);
    return true;
}
