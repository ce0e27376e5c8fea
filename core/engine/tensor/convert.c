#include "core/engine/tensor/convert.h"

#include <math.h>

#include "core/base/numbers.h"
#include "core/engine/tensor/minifloat.h"

/* The one loop of this file: to[i] = convert(from[i]) for `count` elements. */
#define EACH(to_type, from_type, convert)                                                          \
    for (int64_t i = 0; i < count; i++)                                                            \
    ((to_type *)to)[i] = convert(((const from_type *)from)[i])

bool sn_type_is_number(sn_type type)
{
    return sn_type_is_float(type) || sn_type_is_integer(type) || type == SN_BOOL;
}

bool sn_type_is_unsigned(sn_type type)
{
    const sn_int_range range = sn_type_range(type);
    return range.low == 0 && range.high > 0;
}

sn_int_range sn_type_range(sn_type type)
{
    static const sn_int_range ranges[] = {
        [SN_BOOL] = { 0, 1 },
        [SN_UINT2] = { 0, 3 },
        [SN_UINT4] = { 0, 15 },
        [SN_UINT8] = { 0, UINT8_MAX },
        [SN_UINT16] = { 0, UINT16_MAX },
        [SN_UINT32] = { 0, UINT32_MAX },
        [SN_UINT64] = { 0, INT64_MAX },
        [SN_INT2] = { -2, 1 },
        [SN_INT4] = { -8, 7 },
        [SN_INT8] = { INT8_MIN, INT8_MAX },
        [SN_INT16] = { INT16_MIN, INT16_MAX },
        [SN_INT32] = { INT32_MIN, INT32_MAX },
        [SN_INT64] = { INT64_MIN, INT64_MAX },
    };
    return (unsigned)type < (unsigned)SN_COUNT_OF(ranges) ? ranges[type] : (sn_int_range){ 0, 0 };
}

static void load_ints(int64_t *restrict to, sn_type type, const void *restrict from, int64_t count)
{
    const bool is_unsigned = sn_type_is_unsigned(type);
    const size_t size = sn_type_size(type);
    if (type == SN_BOOL)
        EACH(int64_t, uint8_t, (bool));
    else if (size == 1 && is_unsigned)
        EACH(int64_t, uint8_t, (int64_t));
    else if (size == 1)
        EACH(int64_t, int8_t, (int64_t));
    else if (type == SN_UINT16)
        EACH(int64_t, uint16_t, (int64_t));
    else if (type == SN_INT16)
        EACH(int64_t, int16_t, (int64_t));
    else if (type == SN_UINT32)
        EACH(int64_t, uint32_t, (int64_t));
    else if (type == SN_INT32)
        EACH(int64_t, int32_t, (int64_t));
    else
        memcpy(to, from, (size_t)count * sizeof *to);
}

static void store_sub_bytes(sn_type type, int8_t *to, const int64_t *from, int64_t count)
{
    const sn_int_range range = sn_type_range(type);
    const uint64_t mask = (uint64_t)(range.high - range.low);
    for (int64_t i = 0; i < count; i++)
        to[i] = (int8_t)((int64_t)(((uint64_t)from[i] - (uint64_t)range.low) & mask) + range.low);
}

static void store_ints(sn_type type, void *restrict to, const int64_t *restrict from, int64_t count)
{
    const size_t size = sn_type_size(type);
    if (type == SN_BOOL)
        EACH(uint8_t, int64_t, (bool));
    else if (type == SN_UINT8 || type == SN_INT8)
        EACH(uint8_t, int64_t, (uint8_t));
    else if (size == 1)
        store_sub_bytes(type, to, from, count);
    else if (size == 2)
        EACH(uint16_t, int64_t, (uint16_t));
    else if (size == 4)
        EACH(uint32_t, int64_t, (uint32_t));
    else
        memcpy(to, from, (size_t)count * sizeof *from);
}

/* At most SN_BLOCK elements. */
static void load_doubles(double *restrict to, sn_type type, const void *restrict from,
                         int64_t count)
{
    if (type == SN_FLOAT32) {
        EACH(double, float, (double));
    } else if (type == SN_FLOAT64) {
        memcpy(to, from, (size_t)count * sizeof *to);
    } else if (type == SN_FLOAT16) {
        EACH(double, uint16_t, sn_float16_to_float);
    } else if (type == SN_BFLOAT16) {
        EACH(double, uint16_t, sn_bfloat16_to_float);
    } else if (type == SN_UINT64) {
        EACH(double, uint64_t, (double));
    } else if (sn_type_is_float(type)) {
        for (int64_t i = 0; i < count; i++)
            to[i] = sn_minifloat_decode(type, ((const uint8_t *)from)[i]);
    } else {
        int64_t ints[SN_BLOCK];
        load_ints(ints, type, from, count);
        for (int64_t i = 0; i < count; i++)
            to[i] = (double)ints[i];
    }
}

static int64_t truncate_into(double value, sn_int_range range)
{
    if (value >= (double)range.high)
        return range.high;
    if (value > (double)range.low)
        return (int64_t)value;
    return isnan(value) ? 0 : range.low;
}

static uint64_t truncate_to_uint64(double value)
{
    if (value >= 0x1p64)
        return UINT64_MAX;
    return value > 0 ? (uint64_t)value : 0;
}

/* Narrowing to float first would round twice. An odd last bit keeps the news that the value lay
 * between two floats, which is all that the second rounding needs. */
static uint16_t double_to_float16(double value)
{
    const float rounded = (float)value;
    uint32_t bits = sn_float_bits(rounded);
    if (rounded != value && isfinite(rounded))
        bits = (bits - (fabsf(rounded) > fabs(value))) | 1U;
    return sn_float_to_float16(sn_float_from_bits(bits));
}

static uint16_t double_to_bfloat16(double value)
{
    return (uint16_t)sn_minifloat_encode(SN_BFLOAT16, value, false);
}

/* At most SN_BLOCK elements. */
static void store_doubles(sn_type type, void *restrict to, const double *restrict from,
                          int64_t count)
{
    if (type == SN_FLOAT32) {
        EACH(float, double, (float));
    } else if (type == SN_FLOAT64) {
        memcpy(to, from, (size_t)count * sizeof *from);
    } else if (type == SN_FLOAT16) {
        EACH(uint16_t, double, double_to_float16);
    } else if (type == SN_BFLOAT16) {
        EACH(uint16_t, double, double_to_bfloat16);
    } else if (type == SN_BOOL) {
        EACH(uint8_t, double, (bool));
    } else if (type == SN_UINT64) {
        EACH(uint64_t, double, truncate_to_uint64);
    } else if (sn_type_is_float(type)) {
        for (int64_t i = 0; i < count; i++)
            ((uint8_t *)to)[i] = (uint8_t)sn_minifloat_encode(type, from[i], true);
    } else {
        const sn_int_range range = sn_type_range(type);
        int64_t ints[SN_BLOCK];
        for (int64_t i = 0; i < count; i++)
            ints[i] = truncate_into(from[i], range);
        store_ints(type, to, ints, count);
    }
}

/* The pairs that images and weights go through. Returns false for any other. */
static inline __attribute__((always_inline)) bool
convert_directly(sn_type to_type, void *restrict to, sn_type from_type, const void *restrict from,
                 int64_t count)
{
    if (to_type == SN_FLOAT32 && from_type == SN_FLOAT16)
        EACH(float, uint16_t, sn_float16_to_float);
    else if (to_type == SN_FLOAT32 && from_type == SN_BFLOAT16)
        EACH(float, uint16_t, sn_bfloat16_to_float);
    else if (to_type == SN_FLOAT32 && from_type == SN_UINT8)
        EACH(float, uint8_t, (float));
    else if (to_type == SN_FLOAT32 && from_type == SN_INT8)
        EACH(float, int8_t, (float));
    else if (to_type == SN_FLOAT32 && from_type == SN_INT32)
        EACH(float, int32_t, (float));
    else if (to_type == SN_FLOAT32 && from_type == SN_FLOAT64)
        EACH(float, double, (float));
    else if (to_type == SN_FLOAT64 && from_type == SN_FLOAT32)
        EACH(double, float, (double));
    else if (to_type == SN_FLOAT16 && from_type == SN_FLOAT32)
        EACH(uint16_t, float, sn_float_to_float16);
    else
        return false;
    return true;
}

static void convert_block(sn_type to_type, void *to, sn_type from_type, const void *from,
                          int64_t count)
{
    /* At -O2, compilers vectorise a loop only when they know its length. */
    if (count == SN_BLOCK ? convert_directly(to_type, to, from_type, from, SN_BLOCK)
                          : convert_directly(to_type, to, from_type, from, count))
        return;
    if (to_type == SN_FLOAT64) {
        load_doubles(to, from_type, from, count);
    } else if (sn_type_is_float(to_type) || sn_type_is_float(from_type)) {
        double block[SN_BLOCK];
        load_doubles(block, from_type, from, count);
        store_doubles(to_type, to, block, count);
    } else {
        int64_t block[SN_BLOCK];
        load_ints(block, from_type, from, count);
        store_ints(to_type, to, block, count);
    }
}

void sn_convert_elements(sn_type to_type, void *to, sn_type from_type, const void *from,
                         int64_t count)
{
    const size_t to_size = sn_type_size(to_type), from_size = sn_type_size(from_type);
    if (count <= 0)
        return;
    if (to_type == from_type)
        memcpy(to, from, (size_t)count * to_size);
    else if (sn_type_is_number(to_type) && !sn_type_is_number(from_type))
        memset(to, 0, (size_t)count * to_size);
    else if (sn_type_is_number(to_type))
        for (int64_t at = 0; at < count; at += SN_BLOCK)
            convert_block(to_type, (char *)to + (size_t)at * to_size, from_type,
                          (const char *)from + (size_t)at * from_size,
                          sn_min(SN_BLOCK, count - at));
}

void sn_convert(sn_tensor *to, const sn_tensor *from)
{
    sn_convert_elements(to->type, to->data, from->type, from->data, sn_count(from));
}

static void read_as(sn_type type, const sn_tensor *tensor, int64_t first, int64_t count,
                    void *values)
{
    if (count > 0)
        sn_convert_elements(type, values, tensor->type, sn_element(tensor, first), count);
}

static void write_as(sn_type type, sn_tensor *tensor, int64_t first, int64_t count,
                     const void *values)
{
    if (count > 0)
        sn_convert_elements(tensor->type, sn_element(tensor, first), type, values, count);
}

void sn_tensor_read_floats(const sn_tensor *tensor, int64_t first, int64_t count, float *values)
{
    read_as(SN_FLOAT32, tensor, first, count, values);
}

void sn_tensor_read_doubles(const sn_tensor *tensor, int64_t first, int64_t count, double *values)
{
    read_as(SN_FLOAT64, tensor, first, count, values);
}

void sn_tensor_read_ints(const sn_tensor *tensor, int64_t first, int64_t count, int64_t *values)
{
    read_as(SN_INT64, tensor, first, count, values);
}

void sn_tensor_write_floats(sn_tensor *tensor, int64_t first, int64_t count, const float *values)
{
    write_as(SN_FLOAT32, tensor, first, count, values);
}

void sn_tensor_write_doubles(sn_tensor *tensor, int64_t first, int64_t count, const double *values)
{
    write_as(SN_FLOAT64, tensor, first, count, values);
}

void sn_tensor_write_ints(sn_tensor *tensor, int64_t first, int64_t count, const int64_t *values)
{
    write_as(SN_INT64, tensor, first, count, values);
}

double sn_double_at(const sn_tensor *tensor, int64_t index)
{
    double value = 0;
    read_as(SN_FLOAT64, tensor, index, 1, &value);
    return value;
}

int64_t sn_int_at(const sn_tensor *tensor, int64_t index)
{
    int64_t value = 0;
    read_as(SN_INT64, tensor, index, 1, &value);
    return tensor->type == SN_UINT64 && value < 0 ? INT64_MAX : value;
}

static void read_float_keys(const float *restrict from, int64_t count, uint64_t *restrict keys)
{
    enum { RUN = 16 };
    int64_t at = 0;
    for (; at + RUN <= count; at += RUN)
        for (int i = 0; i < RUN; i++)
            keys[at + i] = sn_float_key(from[at + i]);
    for (; at < count; at++)
        keys[at] = sn_float_key(from[at]);
}

void sn_tensor_read_keys(const sn_tensor *tensor, int64_t first, int64_t count, uint64_t *keys)
{
    if (tensor->type == SN_FLOAT32 && count > 0) {
        read_float_keys(sn_element(tensor, first), count, keys);
        return;
    }
    const uint64_t sign = (uint64_t)1 << 63, infinity = (uint64_t)0x7ff << 52;
    const sn_type wide = sn_wide_type(tensor->type);
    read_as(wide, tensor, first, count, keys);
    for (int64_t i = 0; i < count; i++) {
        uint64_t bits;
        memcpy(&bits, &keys[i], sizeof bits); /* it may have been stored as a double */
        const uint64_t magnitude = bits & ~sign;
        if (wide != SN_FLOAT64)
            keys[i] = wide == SN_INT64 ? bits ^ sign : bits;
        else if (magnitude > infinity)
            keys[i] = UINT64_MAX;
        else
            keys[i] = bits & sign ? sign - magnitude : sign + magnitude;
    }
}

bool sn_floats_are_finite(const sn_tensor *tensor)
{
    bool is_finite = true;
    const char *const end = (const char *)tensor->data + sn_byte_size(tensor);
    for (const char *at = tensor->data; at < end; at += sizeof(float)) {
        float value;
        memcpy(&value, at, sizeof value);
        is_finite &= isfinite(value) != 0;
    }
    return is_finite;
}
