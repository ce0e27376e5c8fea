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

typedef uint8_t run_of_bytes __attribute__((vector_size(RUN)));

#ifdef __clang__
#define SHUFFLE(a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define SHUFFLE(a, b, ...) __builtin_shuffle(a, b, (run_of_bytes){ __VA_ARGS__ })
#endif

/* Takes an element from each in turn. */
INLINE void zip(const int64_t size, run_of_bytes a, run_of_bytes b, run_of_bytes out[2])
{
    if (size == 1) {
        out[0] = SHUFFLE(a, b, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
        out[1] = SHUFFLE(a, b, 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31);
    } else {
        out[0] = SHUFFLE(a, b, 0, 1, 16, 17, 2, 3, 18, 19, 4, 5, 20, 21, 6, 7, 22, 23);
        out[1] = SHUFFLE(a, b, 8, 9, 24, 25, 10, 11, 26, 27, 12, 13, 28, 29, 14, 15, 30, 31);
    }
}

/* Each round of zipping turns the bits of an element's position by one. */
INLINE void transpose_square(matrices m, const int64_t size, int64_t row, int64_t col)
{
    const int64_t side = RUN / size;
    run_of_bytes runs[2][RUN];
    UNROLL
    for (int64_t i = 0; i < side; i++)
        memcpy(&runs[0][i], m.from + (row + i) * m.from_stride + col * size, RUN);
    const int rounds = size == 1 ? 4 : 3;
    UNROLL
    for (int round = 0; round < rounds; round++) {
        UNROLL
        for (int64_t i = 0; i < side / 2; i++)
            zip(size, runs[round % 2][i], runs[round % 2][i + side / 2],
                &runs[1 - round % 2][2 * i]);
    }
    UNROLL
    for (int64_t i = 0; i < side; i++)
        memcpy(m.to + (col + i) * m.to_stride + row * size, &runs[rounds % 2][i], RUN);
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
    const int64_t side = RUN / size;
    if (size < 4 && rows >= side && cols >= side) {
        for (int64_t c = 0; c < cols; c += side) /* the last squares overlap those before */
            for (int64_t r = 0; r < rows; r += side)
                transpose_square(m, size, sn_min(r, rows - side), sn_min(c, cols - side));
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
