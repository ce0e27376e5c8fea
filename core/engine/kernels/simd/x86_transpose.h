/* The 8 x 8 transpose that AVX2 and AVX-512 share. */
enum { BLOCK = 8 };

/* Four floats from each of two rows. Loading halves saves the shuffles that cross them. */
INLINE __m256 load_two_lanes(const char *low, const char *high)
{
    __m128 first, second;
    memcpy(&first, low, sizeof first);
    memcpy(&second, high, sizeof second);
    return _mm256_insertf128_ps(_mm256_castps128_ps256(first), second, 1);
}

INLINE void transpose_block(const char *from, int64_t row_bytes, float *const *to)
{
    UNROLL
    for (int64_t half = 0; half < 2; half++) {
        __m256 rows[4];
        UNROLL
        for (int64_t r = 0; r < 4; r++) {
            const char *start = from + r * row_bytes + 16 * half;
            rows[r] = load_two_lanes(start, start + 4 * row_bytes);
        }
        const __m256 low01 = _mm256_unpacklo_ps(rows[0], rows[1]);
        const __m256 low23 = _mm256_unpacklo_ps(rows[2], rows[3]);
        const __m256 high01 = _mm256_unpackhi_ps(rows[0], rows[1]);
        const __m256 high23 = _mm256_unpackhi_ps(rows[2], rows[3]);
        _mm256_storeu_ps(to[4 * half], _mm256_shuffle_ps(low01, low23, 0x44));
        _mm256_storeu_ps(to[4 * half + 1], _mm256_shuffle_ps(low01, low23, 0xee));
        _mm256_storeu_ps(to[4 * half + 2], _mm256_shuffle_ps(high01, high23, 0x44));
        _mm256_storeu_ps(to[4 * half + 3], _mm256_shuffle_ps(high01, high23, 0xee));
    }
}
