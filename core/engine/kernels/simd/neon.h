/* AArch64's NEON: 32 registers of 4 floats. */
#include <arm_neon.h>

#define ISA neon
enum { LANES = 4, TILE_ROWS = 6, TILE_VECTORS = 4, BLOCK = 4 };
typedef float floats __attribute__((vector_size(16)));
typedef uint32_t bits __attribute__((vector_size(16)));

#include "core/engine/kernels/simd/plain_parts.h"
#include "core/engine/kernels/simd/words.h"

INLINE floats multiply_add(floats a, floats b, floats c)
{
    return vfmaq_f32(c, a, b);
}

INLINE floats at_least(floats low, floats x)
{
    return vmaxq_f32(low, x);
}

INLINE floats at_most(floats high, floats x)
{
    return vminq_f32(high, x);
}

INLINE floats square_root(floats x)
{
    return vsqrtq_f32(x);
}

INLINE bits load_bytes(const uint8_t *from, int64_t count)
{
    uint32_t four = 0;
    if (count >= LANES)
        memcpy(&four, from, sizeof four);
    else
        four = (uint32_t)load_word(from, count);
    return (bits)vmovl_u16(vget_low_u16(vmovl_u8(vreinterpret_u8_u32(vdup_n_u32(four)))));
}

INLINE bits load_halves(const uint16_t *from, int64_t count)
{
    return (bits)vmovl_u16(vcreate_u16(load_word(from, 2 * count)));
}

INLINE void store_bytes(uint8_t *to, bits x, int64_t count)
{
    const uint16x4_t halves = vmovn_u32((uint32x4_t)x);
    const uint32_t four =
        vget_lane_u32(vreinterpret_u32_u8(vmovn_u16(vcombine_u16(halves, halves))), 0);
    if (count >= LANES)
        memcpy(to, &four, sizeof four);
    else
        store_word(to, four, count);
}

INLINE void store_halves(uint16_t *to, bits x, int64_t count)
{
    store_word(to, vget_lane_u64(vreinterpret_u64_u16(vmovn_u32((uint32x4_t)x)), 0), 2 * count);
}
