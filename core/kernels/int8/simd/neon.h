/* NEON with the dot product: four signed bytes times four signed ones in each lane. */
enum { SUM_ROWS = 8, OPERAND_BYTES = 1, OPERANDS_ARE_SIGNED = 1 };

INLINE bits dot(bits sums, bits a, bits w)
{
    return (bits)vdotq_s32((int32x4_t)sums, (int8x16_t)a, (int8x16_t)w);
}

INLINE bits add_short_product(bits sums, bits x, bits w)
{
    return sums + x * w;
}

INLINE uint8x8_t load_four(const uint8_t *from)
{
    uint32_t four;
    memcpy(&four, from, sizeof four);
    return vreinterpret_u8_u32(vdup_n_u32(four));
}

INLINE bits load_unsigned(const uint8_t *from)
{
    return (bits)vmovl_u16(vget_low_u16(vmovl_u8(load_four(from))));
}

INLINE bits load_signed(const uint8_t *from)
{
    return (bits)vmovl_s16(vget_low_s16(vmovl_s8(vreinterpret_s8_u8(load_four(from)))));
}

INLINE void store_low_bytes(uint8_t *to, bits a, bits b)
{
    vst1_u8(to, vmovn_u16(vuzp1q_u16((uint16x8_t)a, (uint16x8_t)b)));
}
