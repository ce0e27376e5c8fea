/* Vectors of floats that are stored in another type. `count` may be above LANES. */
#ifndef SN_KERNELS_TYPED_H
#define SN_KERNELS_TYPED_H

#include "core/engine/kernels/vector.h"

/* Adding this rounds to even, and leaves the integer in the low bits. */
#define INTEGER_ROUNDER 0x1.8p23F

INLINE int64_t size_of(const sn_type type)
{
    if (type == SN_UINT8 || type == SN_INT8)
        return 1;
    return type == SN_BFLOAT16 || type == SN_INT16 ? 2 : 4;
}

INLINE floats to_floats(bits x)
{
    return __builtin_convertvector((ints)x, floats);
}

/* Of a number that is small enough for INTEGER_ROUNDER. */
INLINE floats round_to_even(floats x)
{
    return add_on_multiplier(x, splat(INTEGER_ROUNDER)) - INTEGER_ROUNDER;
}

/* Clamps, rounds and adds a zero point, in the low byte of each lane. `shift` is the bits of the
 * zero point plus INTEGER_ROUNDER. */
INLINE bits to_byte(floats x, floats low, floats high, bits shift)
{
    return (bits)add_on_multiplier(clamp_or_low(x, low, high), splat(INTEGER_ROUNDER)) + shift;
}

/* In the low half of each lane, rounded to even. */
INLINE bits to_bfloat16(floats x)
{
    const bits rounded = (bits)x + (0x7FFF + ((bits)x >> 16 & 1));
    return (bits)choose((bits)(x <= INFINITY), (floats)rounded, splat(NAN)) >> 16;
}

/* Element `at` onwards. */
INLINE floats load_typed(const sn_type type, const void *from, int64_t at, int64_t count)
{
    switch (type) {
    case SN_UINT8:
        return to_floats(load_bytes((const uint8_t *)from + at, count));
    case SN_INT8:
        return to_floats((load_bytes((const uint8_t *)from + at, count) ^ 0x80) - 0x80);
    case SN_BFLOAT16:
        return (floats)(load_halves((const uint16_t *)from + at, count) << 16);
    case SN_INT32:
        return to_floats((bits)load_up_to((const float *)from + at, count));
    default:
        return load_up_to((const float *)from + at, count);
    }
}

/* Bytes must be whole numbers that their type holds. */
INLINE void store_typed(const sn_type type, void *to, int64_t at, floats x, int64_t count)
{
    if (type == SN_UINT8 || type == SN_INT8) {
        store_bytes((uint8_t *)to + at, (bits)(x + INTEGER_ROUNDER), count);
    } else if (type == SN_BFLOAT16) {
#ifdef HAS_BFLOAT16_STORE
        store_bfloat16((uint16_t *)to + at, x, count);
#else
        store_halves((uint16_t *)to + at, to_bfloat16(x), count);
#endif
    } else {
        store_up_to((float *)to + at, x, count);
    }
}

#endif
