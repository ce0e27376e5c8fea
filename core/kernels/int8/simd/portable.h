/* Plain C vectors, with two 16-bit operands in each lane. */
enum { SUM_ROWS = 4, OPERAND_BYTES = 2, OPERANDS_ARE_SIGNED = 0 };

INLINE bits high_halves(bits x)
{
    return (bits)((ints)x >> 16);
}

INLINE bits dot(bits sums, bits a, bits w)
{
    return sums + high_halves(a << 16) * high_halves(w << 16) + high_halves(a) * high_halves(w);
}

INLINE bits add_short_product(bits sums, bits x, bits w)
{
    return sums + x * w;
}

INLINE bits load_unsigned(const uint8_t *from)
{
    return (bits){ from[0], from[1], from[2], from[3] };
}

INLINE bits load_signed(const uint8_t *from)
{
    return (load_unsigned(from) ^ 0x80) - 0x80;
}

INLINE void store_low_bytes(uint8_t *to, bits a, bits b)
{
    UNROLL
    for (int i = 0; i < LANES; i++) {
        to[i] = (uint8_t)a[i];
        to[LANES + i] = (uint8_t)b[i];
    }
}
