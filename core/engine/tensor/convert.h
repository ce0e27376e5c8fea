/* Conversion between element types. These rules also hold for sn_tensor_read_* and _write_*:
 * - To a float type, a value is rounded to nearest, ties to even. The 8- and 4-bit floats saturate.
 * - A float written to an integer type is truncated and saturates; NaN gives 0.
 * - An integer written to an integer type wraps, so uint64 passes through int64_t unharmed.
 * - Anything but zero is true.
 * - Types that are not real numbers read as zeros, and ignore writes. */
#ifndef SN_TENSOR_CONVERT_H
#define SN_TENSOR_CONVERT_H

#include <string.h>

#include "core/engine/tensor/tensor.h"

/* How many elements are widened at a time: few enough for the stack and the first-level cache. */
#define SN_BLOCK 256

/* Room for a block in any of the wide types. */
typedef union {
    double reals[SN_BLOCK];
    int64_t ints[SN_BLOCK];
    uint64_t naturals[SN_BLOCK];
} sn_block;

/* The type in which arithmetic on `type` is done: float64, int64, or uint64 for itself. */
static inline sn_type sn_wide_type(sn_type type)
{
    if (sn_type_is_float(type))
        return SN_FLOAT64;
    return type == SN_UINT64 ? SN_UINT64 : SN_INT64;
}

/* Floats, integers and bool. */
bool sn_type_is_number(sn_type type);
bool sn_type_is_unsigned(sn_type type); /* bool is */

/* The values of an integer type or bool, with uint64 cut off at INT64_MAX. */
typedef struct {
    int64_t low, high;
} sn_int_range;
sn_int_range sn_type_range(sn_type type);

/* Converts `count` elements. Integers never pass through floating point. The two arrays must be
 * aligned and must not overlap. */
void sn_convert_elements(sn_type to_type, void *to, sn_type from_type, const void *from,
                         int64_t count);
/* Fills `to`, which has as many elements as `from`. */
void sn_convert(sn_tensor *to, const sn_tensor *from);

/* One element. Unlike sn_tensor_read_ints, sn_int_at saturates a uint64. */
double sn_double_at(const sn_tensor *tensor, int64_t index);
int64_t sn_int_at(const sn_tensor *tensor, int64_t index);

/* Of a float32 tensor, whose data need not be aligned. */
bool sn_floats_are_finite(const sn_tensor *tensor);

/* Keys that compare as the elements of one tensor do, whatever its type. NaN is above everything.
 */
void sn_tensor_read_keys(const sn_tensor *tensor, int64_t first, int64_t count, uint64_t *keys);

/* The key of a float32. It has no branches, so that its loops become vector code. */
static inline uint32_t sn_float_key(float x)
{
    const uint32_t sign = 1U << 31, infinity = 0xffU << 23;
    uint32_t bits;
    memcpy(&bits, &x, sizeof bits);
    const uint32_t magnitude = bits & ~sign;
    const uint32_t negative = 0U - (bits >> 31), is_nan = 0U - ((infinity - magnitude) >> 31);
    return (sign + ((magnitude ^ negative) - negative)) | is_nan;
}

#endif
