/* Stands in for core/kernels/int8/simd/avx512.h, whose assembly cannot be emulated: the same tile
 * and operands, with each instruction written out. It tests the kernels at that width. */
enum { SUM_ROWS = 8, OPERAND_BYTES = 1, OPERANDS_ARE_SIGNED = 0 };

INLINE bits dot(bits sums, bits a, bits w)
{
    for (int shift = 0; shift < 32; shift += 8)
        sums += (a >> shift & 0xFF) * (bits)((ints)(w << (24 - shift)) >> 24);
    return sums;
}

INLINE bits add_short_product(bits sums, bits x, bits w)
{
    return sums + (bits)((ints)(x << 16) >> 16) * (bits)((ints)(w << 16) >> 16);
}

INLINE bits load_unsigned(const uint8_t *from)
{
    bits x = { 0 };
    for (int lane = 0; lane < LANES; lane++)
        x[lane] = from[lane];
    return x;
}

INLINE bits load_signed(const uint8_t *from)
{
    return (bits)((ints)(load_unsigned(from) << 24) >> 24);
}

INLINE void store_low_bytes(uint8_t *to, bits a, bits b)
{
    for (int lane = 0; lane < LANES; lane++) {
        to[lane] = (uint8_t)a[lane];
        to[LANES + lane] = (uint8_t)b[lane];
    }
}
