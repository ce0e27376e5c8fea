/* Transposing matrices. */
#include "core/engine/kernels/entries.h"

enum { MOST_PLANES = 4, RUN = 16 };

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

/* memcpy would store in narrower pieces than the shuffles load, and they would wait for those. */
INLINE void copy_vectors(void *to, const void *from, const int64_t count)
{
    UNROLL
    for (int64_t at = 0; at < count; at += LANES)
        store((float *)to + at, load((const float *)from + at));
}

/* Compilers turn these two into shuffles, as their sizes are constant and their arrays their own.
 */
INLINE void interleave_words(const int rows, const char *from, int64_t from_stride, char *to)
{
    uint32_t planes[MOST_PLANES][RUN], pixels[RUN * MOST_PLANES];
    UNROLL
    for (int r = 0; r < rows; r++)
        copy_vectors(planes[r], from + r * from_stride, RUN);
    for (int c = 0; c < RUN; c++) {
        UNROLL
        for (int r = 0; r < rows; r++)
            pixels[c * rows + r] = planes[r][c];
    }
    copy_vectors(to, pixels, (int64_t)RUN * rows);
}

INLINE void interleave_bytes(const int rows, const char *from, int64_t from_stride, char *to)
{
    uint8_t planes[MOST_PLANES][RUN], pixels[RUN * MOST_PLANES];
    UNROLL
    for (int r = 0; r < rows; r++)
        memcpy(planes[r], from + r * from_stride, sizeof planes[r]);
    for (int c = 0; c < RUN; c++) {
        UNROLL
        for (int r = 0; r < rows; r++)
            pixels[c * rows + r] = planes[r][c];
    }
    memcpy(to, pixels, (size_t)RUN * rows);
}

/* A few planes become pixels, as for a colour image or a channel shuffle. */
INLINE void interleave(matrices m, const int64_t size, const int rows, int64_t cols)
{
    for (int64_t next = 0; next < cols; next += RUN) {
        const int64_t c = sn_min(next, cols - RUN); /* the last run overlaps the one before */
        if (size == 1)
            interleave_bytes(rows, m.from + c, m.from_stride, m.to + c * rows);
        else
            interleave_words(rows, m.from + c * size, m.from_stride, m.to + c * size * rows);
    }
}

INLINE void transpose_sized(matrices m, const int64_t size, int64_t rows, int64_t cols)
{
    const bool has_planes = rows >= 2 && rows <= MOST_PLANES && m.to_stride == rows * size;
    if (has_planes && size != 2 && cols >= RUN) {
        if (rows == 2)
            interleave(m, size, 2, cols);
        else if (rows == 3)
            interleave(m, size, 3, cols);
        else
            interleave(m, size, MOST_PLANES, cols);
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
