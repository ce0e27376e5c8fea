/* Rearranging floats: weights into panels, and matrices into their transposes. */
#include "core/kernels/entries.h"

enum { COLOURS = 3 };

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
        for (; job->col_stride == 1 && col + LANES <= job->cols; col += LANES)
            memcpy(row + col, element(job, col, position), sizeof(floats));
        for (; col < job->cols; col++)
            memcpy(row + col, element(job, col, position), sizeof(float));
        for (; col < job->width; col++)
            row[col] = 0;
    }
}

static void transpose_blocks(const sn_pack *job, int64_t positions, int64_t cols)
{
    row_cursor cursor = { 0 };
    for (int64_t position = 0; position < positions; position += BLOCK) {
        float *rows[BLOCK];
        UNROLL
        for (int i = 0; i < BLOCK; i++)
            rows[i] = next_row(job, &cursor);
        for (int64_t col = 0; col < cols; col += BLOCK) {
            float *to[BLOCK];
            UNROLL
            for (int i = 0; i < BLOCK; i++)
                to[i] = rows[i] + col;
            transpose_block(element(job, col, position), job->col_stride * (int64_t)sizeof(float),
                            to);
        }
    }
}

void KERNEL(pack)(const sn_pack *job)
{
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
            store(at, load(at) * scale);
    }
}

static void transpose_edge(const uint32_t *from, int64_t rows, int64_t cols, int64_t from_stride,
                           uint32_t *to, int64_t to_stride)
{
    for (int64_t r = 0; r < rows; r++)
        for (int64_t c = 0; c < cols; c++)
            memcpy(&to[c * to_stride + r], &from[r * from_stride + c], sizeof *to);
}

/* With a constant number of rows, compilers turn this into shuffles. */
INLINE void interleave(const uint32_t *restrict from, const int rows, int64_t cols,
                       int64_t from_stride, uint32_t *restrict to)
{
    for (int64_t c = 0; c < cols; c++) {
        UNROLL
        for (int r = 0; r < rows; r++)
            memcpy(&to[c * rows + r], &from[r * from_stride + c], sizeof *to);
    }
}

void KERNEL(transpose)(const void *from, int64_t rows, int64_t cols, int64_t from_stride, void *to,
                       int64_t to_stride)
{
    const uint32_t *source = from;
    uint32_t *target = to;
    if (rows == COLOURS && to_stride == COLOURS) {
        interleave(source, COLOURS, cols, from_stride, target);
        return;
    }
    const int64_t whole_rows = rows / BLOCK * BLOCK, whole_cols = cols / BLOCK * BLOCK;
    for (int64_t c = 0; c < whole_cols; c += BLOCK)
        for (int64_t r = 0; r < whole_rows; r += BLOCK) {
            float *columns[BLOCK];
            UNROLL
            for (int i = 0; i < BLOCK; i++)
                columns[i] = (float *)to + (c + i) * to_stride + r;
            transpose_block((const char *)(source + r * from_stride + c),
                            from_stride * (int64_t)sizeof(float), columns);
        }
    if (whole_cols < cols)
        transpose_edge(source + whole_cols, whole_rows, cols - whole_cols, from_stride,
                       target + whole_cols * to_stride, to_stride);
    if (whole_rows < rows)
        transpose_edge(source + whole_rows * from_stride, rows - whole_rows, cols, from_stride,
                       target + whole_rows, to_stride);
}
