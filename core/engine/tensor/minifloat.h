/* The floating-point formats that are narrower than float32. */
#ifndef SN_TENSOR_MINIFLOAT_H
#define SN_TENSOR_MINIFLOAT_H

#include <string.h>

#include "sennet.h"

static inline uint32_t sn_float_bits(float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline float sn_float_from_bits(uint32_t bits)
{
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline float sn_bfloat16_to_float(uint16_t bits)
{
    return sn_float_from_bits((uint32_t)bits << 16);
}

/* Selects with masks rather than branches, so that loops over it vectorise. */
static inline float sn_float16_to_float(uint16_t half)
{
    const uint32_t magnitude = half & 0x7fffU, sign = (uint32_t)(half & 0x8000U) << 16;
    const uint32_t is_special = 0U - (magnitude >= 0x7c00U), is_tiny = 0U - (magnitude < 0x0400U);
    const uint32_t rebias = (127U - 15U) << 23;
    const uint32_t normal = (magnitude << 13) + rebias + (is_special & rebias);
    const uint32_t subnormal = sn_float_bits((float)(int32_t)magnitude * 0x1p-24F);
    return sn_float_from_bits(sign | (subnormal & is_tiny) | (normal & ~is_tiny));
}

/* Rounds to nearest, ties to even. It has no branches either. */
static inline uint16_t sn_float_to_float16(float value)
{
    const int32_t magnitude = (int32_t)(sn_float_bits(value) & 0x7fffffffU);
    const uint32_t bits = (uint32_t)magnitude, sign = (sn_float_bits(value) >> 16) & 0x8000U;
    const uint32_t is_huge = 0U - (magnitude >= (int32_t)sn_float_bits(65536.0F));
    const uint32_t is_tiny = 0U - (magnitude < (int32_t)sn_float_bits(0x1p-14F));
    const uint32_t special = 0x7c00U | ((0U - (magnitude > 0x7f800000)) & 0x0200U);
    /* The last place of 0.5 is that of a subnormal float16, so the addition does the rounding. */
    const uint32_t subnormal = sn_float_bits(sn_float_from_bits(bits) + 0.5F) & 0x7ffU;
    const uint32_t normal = (bits + 0xfffU + ((bits >> 13) & 1U) - ((127U - 15U) << 23)) >> 13;
    return (uint16_t)(sign | (special & is_huge) | (subnormal & is_tiny) |
                      (normal & ~(is_huge | is_tiny)));
}

/* For float16, bfloat16, and the 8-, 6- and 4-bit floats. Encoding rounds once, to nearest, ties to
 * even. A value out of range becomes the largest finite one if `saturate` is set, and otherwise
 * infinity or, in a format without it, NaN. */
double sn_minifloat_decode(sn_type type, unsigned code);
unsigned sn_minifloat_encode(sn_type type, double value, bool saturate);

/* float8e8m0 holds nothing but powers of two. */
typedef enum { SN_ROUND_UP, SN_ROUND_DOWN, SN_ROUND_NEAREST } sn_round_mode;
uint8_t sn_e8m0_encode(double value, sn_round_mode mode, bool saturate);

#endif
