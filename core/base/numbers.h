/* Integer helpers. Sizes that come from a file are multiplied and added with a check. */
#ifndef SN_BASE_NUMBERS_H
#define SN_BASE_NUMBERS_H

#include <stdbool.h>
#include <stdint.h>

#define SN_COUNT_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))

static inline int64_t sn_min(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t sn_max(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static inline int64_t sn_clamp(int64_t value, int64_t low, int64_t high)
{
    return sn_min(sn_max(value, low), high);
}

/* For value >= 0 and divisor > 0. */
static inline int64_t sn_divide_up(int64_t value, int64_t divisor)
{
    return value / divisor + (value % divisor != 0);
}

static inline int64_t sn_round_up(int64_t value, int64_t multiple)
{
    return sn_divide_up(value, multiple) * multiple;
}

/* Both return false on overflow. */
static inline bool sn_checked_multiply(int64_t a, int64_t b, int64_t *product)
{
    return !__builtin_mul_overflow(a, b, product);
}

static inline bool sn_checked_add(int64_t a, int64_t b, int64_t *sum)
{
    return !__builtin_add_overflow(a, b, sum);
}

#endif
