/* Arithmetic between broadcast tensors. Integers wrap, and their division truncates. */
#include <math.h>

#include "core/engine/ops/elementwise/binary.h"

static int64_t wrapping_product(int64_t a, int64_t b)
{
    return (int64_t)((uint64_t)a * (uint64_t)b);
}

/* A remainder that has the sign of the divisor, as in Python. */
static double floored_real_remainder(double a, double b)
{
    const double rest = fmod(a, b);
    if (rest == 0)
        return copysign(0, b);
    return (rest < 0) != (b < 0) ? rest + b : rest;
}

static int64_t floored_remainder(int64_t a, int64_t b)
{
    const int64_t rest = b == -1 ? 0 : a % b;
    return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

static uint64_t natural_power(uint64_t base, uint64_t exponent)
{
    uint64_t power = 1;
    for (; exponent > 0; exponent >>= 1, base *= base)
        if (exponent & 1)
            power *= base;
    return power;
}

static int64_t integer_power(int64_t base, int64_t exponent)
{
    if (exponent < 0 && base != 1 && base != -1)
        return 0;
    return (int64_t)natural_power((uint64_t)base, (uint64_t)exponent);
}

/* clang-format off */
SN_REAL_LOOP(add_reals, a + b)
SN_NATURAL_LOOP(add_naturals, a + b)
SN_REAL_LOOP(subtract_reals, a - b)
SN_NATURAL_LOOP(subtract_naturals, a - b)
SN_REAL_LOOP(multiply_reals, a * b)
SN_NATURAL_LOOP(multiply_naturals, a * b)

/* INT64_MIN / -1 would trap. */
SN_REAL_LOOP(divide_reals, a / b)
SN_INT_LOOP(divide_ints, b == -1 ? wrapping_product(a, b) : a / b)
SN_NATURAL_LOOP(divide_naturals, a / b)
SN_REAL_LOOP(fmod_reals, fmod(a, b))
SN_INT_LOOP(fmod_ints, b == -1 ? 0 : a % b)
SN_REAL_LOOP(mod_reals, floored_real_remainder(a, b))
SN_INT_LOOP(mod_ints, floored_remainder(a, b))
SN_NATURAL_LOOP(mod_naturals, a % b)

SN_REAL_LOOP(power_reals, b == 2 ? a * a : pow(a, b))
SN_INT_LOOP(power_ints, integer_power(a, b))
SN_NATURAL_LOOP(power_naturals, natural_power(a, b))

SN_REAL_LOOP(max_reals, a > b || isnan(a) ? a : b)
SN_INT_LOOP(max_ints, a > b ? a : b)
SN_NATURAL_LOOP(max_naturals, a > b ? a : b)
SN_REAL_LOOP(min_reals, a < b || isnan(a) ? a : b)
SN_INT_LOOP(min_ints, a < b ? a : b)
SN_NATURAL_LOOP(min_naturals, a < b ? a : b)

SN_REAL_LOOP(prelu_reals, a < 0 ? a * b : a)
SN_INT_LOOP(prelu_ints, a < 0 ? wrapping_product(a, b) : a)
SN_NATURAL_LOOP(prelu_naturals, ((void)b, a))

const sn_op sn_op_add = SN_BINARY_OP("Add", 1, .types = SN_NUMBERS,
    .reals = add_reals, .naturals = add_naturals);
const sn_op sn_op_sub = SN_BINARY_OP("Sub", 1, .types = SN_NUMBERS,
    .reals = subtract_reals, .naturals = subtract_naturals);
const sn_op sn_op_mul = SN_BINARY_OP("Mul", 1, .types = SN_NUMBERS,
    .reals = multiply_reals, .naturals = multiply_naturals);
const sn_op sn_op_div = SN_BINARY_OP("Div", 1, .types = SN_NUMBERS, .divides = true,
    .reals = divide_reals, .ints = divide_ints, .naturals = divide_naturals);
const sn_op sn_op_pow = SN_BINARY_OP("Pow", 1, .types = SN_NUMBERS, .mixes_types = true,
    .reals = power_reals, .ints = power_ints, .naturals = power_naturals);
const sn_op sn_op_prelu = SN_BINARY_OP("PRelu", 1, .types = SN_NUMBERS,
    .reals = prelu_reals, .ints = prelu_ints, .naturals = prelu_naturals);

static const sn_attr mod_attrs[] = { SN_ATTR_BOOL(sn_binary_params, fmod, false), { 0 } };
static const sn_binary truncated_mod = {
    .divides = true, .reals = fmod_reals, .ints = fmod_ints, .naturals = mod_naturals,
};
const sn_op sn_op_mod = SN_FOLDING_OP("Mod", 10, 2, 2, mod_attrs, .types = SN_NUMBERS,
    .divides = true, .reals = mod_reals, .ints = mod_ints, .naturals = mod_naturals,
    .alternate = &truncated_mod);

const sn_op sn_op_sum = SN_VARIADIC_OP("Sum", .types = SN_NUMBERS,
    .reals = add_reals, .naturals = add_naturals);
const sn_op sn_op_mean = SN_VARIADIC_OP("Mean", .types = SN_FLOATS_ONLY, .averages = true,
    .reals = add_reals);
const sn_op sn_op_max = SN_VARIADIC_OP("Max", .types = SN_NUMBERS_OR_BOOLS,
    .reals = max_reals, .ints = max_ints, .naturals = max_naturals);
const sn_op sn_op_min = SN_VARIADIC_OP("Min", .types = SN_NUMBERS_OR_BOOLS,
    .reals = min_reals, .ints = min_ints, .naturals = min_naturals);
/* clang-format on */
