/* Rearranging weights into panels of floats. */
#include "core/engine/kernels/entries.h"

enum { ROWS_AHEAD = 24 };

static const char *element(const sn_pack *job, int64_t col, int64_t position)
{
    return (const char *)job->from +
           (col * job->col_stride + position * job->depth_stride) * (int64_t)sizeof(float);
}

/* Walks the panel's rows in the order of the source, where taps are innermost. */
typedef struct {
    int64_t tap, k;
} row_cursor;

INLINE float *next_row(const sn_pack *job, row_cursor *cursor)
{
    float *row = job->to + (cursor->tap * job->depth + cursor->k) * job->width;
    if (++cursor->tap == job->taps) {
        cursor->tap = 0;
        cursor->k++;
    }
    return row;
}

/* Fills columns from `first_col` on, of `count` rows. */
static void pack_rows(const sn_pack *job, int64_t position, int64_t count, int64_t first_col)
{
    row_cursor cursor = { position % job->taps, position / job->taps };
    for (const int64_t end = position + count; position < end; position++) {
        float *row = next_row(job, &cursor);
        int64_t col = first_col;
        /* The rows are too far apart for the processor to guess. */
        for (int64_t at = 0;
             job->col_stride == 1 && at < job->cols * (int64_t)sizeof(float) + CACHE_LINE;
             at += CACHE_LINE)
            prefetch((uintptr_t)element(job, 0, position) +
                     (uintptr_t)(ROWS_AHEAD * job->depth_stride * (int64_t)sizeof(float) + at));
        for (; job->col_stride == 1 && col + LANES <= job->cols; col += LANES)
            memcpy(row + col, element(job, col, position), sizeof(floats));
        for (; col < job->cols; col++)
            memcpy(row + col, element(job, col, position), sizeof(float));
        for (; col < job->width; col += LANES)
            store_up_to(row + col, splat(0), job->width - col);
    }
}

/* The columns that follow in the source are fetched meanwhile, as one run. */
static void transpose_blocks(const sn_pack *job, int64_t positions, int64_t cols)
{
    const int64_t col_bytes = job->col_stride * (int64_t)sizeof(float);
    enum { BLOCK_BYTES = BLOCK * BLOCK * sizeof(float) };
    uintptr_t ahead = (uintptr_t)job->from + (uintptr_t)(job->cols * col_bytes);
    row_cursor cursor = { 0 };
    for (int64_t position = 0; position < positions; position += BLOCK) {
        float *rows[BLOCK];
        UNROLL
        for (int i = 0; i < BLOCK; i++)
            rows[i] = next_row(job, &cursor);
        for (int64_t col = 0; col < cols; col += BLOCK, ahead += BLOCK_BYTES) {
            float *to[BLOCK];
            UNROLL
            for (int i = 0; i < BLOCK; i++)
                to[i] = rows[i] + col;
            UNROLL
            for (uintptr_t at = 0; at < BLOCK_BYTES; at += CACHE_LINE)
                prefetch(ahead + at);
            transpose_block(element(job, col, position), col_bytes, to);
        }
    }
}

/* The panel may be for the GEMM of an earlier tier, whose vectors are narrower. */
void KERNEL(pack)(const sn_pack *job)
{
    assert(job->cols > 0 && job->cols <= job->width);
    const int64_t positions = job->taps * job->depth;
    const int64_t blocked = job->depth_stride == 1 ? positions / BLOCK * BLOCK : 0;
    const int64_t blocked_cols = job->cols / BLOCK * BLOCK;
    transpose_blocks(job, blocked, blocked_cols);
    if (blocked_cols < job->width)
        pack_rows(job, 0, blocked, blocked_cols);
    pack_rows(job, blocked, positions - blocked, 0);

    for (int64_t col = 0; job->scale && col < job->cols; col += LANES) {
        const floats scale = load_up_to(job->scale + col, job->cols - col);
        for (float *at = job->to + col; at < job->to + positions * job->width; at += job->width)
            store_up_to(at, load_up_to(at, job->width - col) * scale, job->width - col);
    }
}
