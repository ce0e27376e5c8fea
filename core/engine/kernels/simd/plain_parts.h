/* Partial vectors and the transpose, for four-lane sets that have no instructions for them. */

INLINE floats load_part(const float *from, int64_t count)
{
    return (floats){ from[0], count > 1 ? from[1] : 0, count > 2 ? from[2] : 0, 0 };
}

INLINE void store_part(float *to, floats x, int64_t count)
{
    to[0] = x[0];
    if (count > 1)
        to[1] = x[1];
    if (count > 2)
        to[2] = x[2];
}

INLINE void transpose_block(const char *from, int64_t row_bytes, float *const *to)
{
    floats rows[BLOCK];
    UNROLL
    for (int r = 0; r < BLOCK; r++)
        memcpy(&rows[r], from + r * row_bytes, sizeof rows[r]);
    UNROLL
    for (int c = 0; c < BLOCK; c++) {
        const floats column = { rows[0][c], rows[1][c], rows[2][c], rows[3][c] };
        memcpy(to[c], &column, sizeof column);
    }
}

INLINE unsigned sign_bits(floats x)
{
    const bits signs = (bits)x >> 31;
    return signs[0] | signs[1] << 1 | signs[2] << 2 | signs[3] << 3;
}
