/* Transposing matrices. */
#include "core/engine/kernels/entries.h"

enum { COLOURS = 3 };

typedef struct {
    const char *from;
    char *to;
    int64_t from_stride, to_stride; /* in bytes */
} matrices;

INLINE void transpose_part(matrices m, const int64_t size, int64_t row, int64_t end_row,
                           int64_t col, int64_t end_col)
{
    for (int64_t c = col; c < end_col; c++)
        for (int64_t r = row; r < end_row; r++)
            memcpy(m.to + c * m.to_stride + r * size, m.from + r * m.from_stride + c * size,
                   (size_t)size);
}

/* With a constant number of rows, compilers turn this into shuffles. */
INLINE void interleave(const char *restrict from, int64_t from_stride, const int64_t size,
                       int64_t cols, char *restrict to)
{
    for (int64_t c = 0; c < cols; c++) {
        UNROLL
        for (int64_t r = 0; r < COLOURS; r++)
            memcpy(to + (c * COLOURS + r) * size, from + r * from_stride + c * size, (size_t)size);
    }
}

INLINE void transpose_sized(matrices m, const int64_t size, int64_t rows, int64_t cols)
{
    if (rows == COLOURS && m.to_stride == COLOURS * size) {
        interleave(m.from, m.from_stride, size, cols, m.to);
        return;
    }
    const int64_t whole_rows = size == sizeof(float) ? rows / BLOCK * BLOCK : 0;
    const int64_t whole_cols = cols / BLOCK * BLOCK;
    for (int64_t c = 0; c < whole_cols; c += BLOCK)
        for (int64_t r = 0; r < whole_rows; r += BLOCK) {
            float *columns[BLOCK];
            UNROLL
            for (int i = 0; i < BLOCK; i++)
                columns[i] = (float *)(m.to + (c + i) * m.to_stride) + r;
            transpose_block(m.from + r * m.from_stride + c * size, m.from_stride, columns);
        }
    transpose_part(m, size, 0, whole_rows, whole_cols, cols);
    transpose_part(m, size, whole_rows, rows, 0, cols);
}

void KERNEL(transpose)(const void *from, int64_t rows, int64_t cols, int64_t from_stride, void *to,
                       int64_t to_stride, int64_t element_size)
{
    assert(element_size == 1 || element_size == 2 || element_size == 4);
    const matrices m = { from, to, from_stride * element_size, to_stride * element_size };
    if (element_size == 4)
        transpose_sized(m, 4, rows, cols);
    else if (element_size == 2)
        transpose_sized(m, 2, rows, cols);
    else
        transpose_sized(m, 1, rows, cols);
}
