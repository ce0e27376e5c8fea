/* AVX-512's float32 tile for panels of 16 or 24 columns, which takes two steps at once.
 *
 * With one vector to a row, each product would need a load of its own. So two steps of a row are
 * broadcast together: the even lanes get the first, and the odd lanes the second. A vector of sums
 * then has half of each column's products, and a partner with its neighbouring lanes exchanged has
 * the other half. Eight last columns and their partners share one vector, where they would leave
 * half of it idle. */

/* The places of a row's sums in the tile. */
enum { FIRST_COLUMNS, LAST_COLUMNS, PARTNERS };

INLINE bits pick_lanes(floats first, floats second, ints lanes)
{
    return (bits)_mm512_permutex2var_ps(first, (__m512i)lanes, second);
}

INLINE void start_thin_tile(tile sums, const tile_shape shape)
{
    UNROLL
    for (int r = 0; r < shape.rows; r++) {
        sums[r][PARTNERS] = splat_bits(0);
        if (shape.vectors > 1)
            sums[r][LAST_COLUMNS] = (bits)keep_first((floats)sums[r][LAST_COLUMNS], LANES / 2, 0);
    }
}

INLINE void accumulate_two(tile sums, const tile_shape shape, const char *const *a, int64_t at,
                           const char *w)
{
    const ints own = { 0, 17, 2, 19, 4, 21, 6, 23, 8, 25, 10, 27, 12, 29, 14, 31 };
    const ints exchanged = { 1, 16, 3, 18, 5, 20, 7, 22, 9, 24, 11, 26, 13, 28, 15, 30 };
    const ints both = { 0, 17, 2, 19, 4, 21, 6, 23, 1, 16, 3, 18, 5, 20, 7, 22 };
    const float *first = (const float *)w, *second = first + (int64_t)shape.vectors * LANES;
    const bits weights = pick_lanes(load(first), load(second), own);
    const bits partners = pick_lanes(load(first), load(second), exchanged);
    bits last = weights;
    if (shape.vectors > 1)
        last = pick_lanes(load(first + LANES), load(second + LANES), both);
    UNROLL
    for (int r = 0; r < shape.rows; r++) {
        int64_t two_steps;
        memcpy(&two_steps, a[r] + at, sizeof two_steps);
        const bits x = (bits)_mm512_set1_epi64(two_steps);
        sums[r][FIRST_COLUMNS] = dot(sums[r][FIRST_COLUMNS], x, weights);
        sums[r][PARTNERS] = dot(sums[r][PARTNERS], x, partners);
        if (shape.vectors > 1)
            sums[r][LAST_COLUMNS] = dot(sums[r][LAST_COLUMNS], x, last);
    }
}

INLINE bits add_partners(bits sums, bits partners, ints lanes)
{
    return (bits)((floats)sums + _mm512_permutexvar_ps((__m512i)lanes, (floats)partners));
}

INLINE void finish_thin_tile(tile sums, const tile_shape shape)
{
    const ints neighbours = { 1, 0, 3, 2, 5, 4, 7, 6, 9, 8, 11, 10, 13, 12, 15, 14 };
    const ints other_half = { 9, 8, 11, 10, 13, 12, 15, 14, 1, 0, 3, 2, 5, 4, 7, 6 };
    UNROLL
    for (int r = 0; r < shape.rows; r++) {
        bits *row = sums[r];
        row[FIRST_COLUMNS] = add_partners(row[FIRST_COLUMNS], row[PARTNERS], neighbours);
        if (shape.vectors > 1)
            row[LAST_COLUMNS] = add_partners(row[LAST_COLUMNS], row[LAST_COLUMNS], other_half);
    }
}
