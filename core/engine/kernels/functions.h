/* The terms of a formula, on vectors. The transcendental functions are good to about 5e-7, and NaN
 * passes through them. Their polynomials are minimax fits, unless they are called a series. */
#ifndef SN_KERNELS_FUNCTIONS_H
#define SN_KERNELS_FUNCTIONS_H

#include "core/engine/kernels/typed.h"

#define LOG2_E 1.44269504F

INLINE floats absolute(floats x)
{
    return (floats)((bits)x & 0x7fffffffU);
}

INLINE floats with_sign_of(floats magnitude, floats x)
{
    return (floats)((bits)magnitude | ((bits)x & 0x80000000U));
}

INLINE floats polynomial(floats x, const float *coefficients, int count)
{
    floats sum = splat(coefficients[0]);
    UNROLL
    for (int i = 1; i < count; i++)
        sum = multiply_add(sum, x, splat(coefficients[i]));
    return sum;
}

/* Adding this rounds to an integer, and leaves that plus the exponent's bias in the low bits. */
#define ROUNDER (0x1.8p23F + 127)

/* 2^x for x in [-0.5, 0.5]. */
INLINE floats exp2_fraction(floats x)
{
    static const float coefficients[] = { 0.00132647239F, 0.00967151287F, 0.0555073375F,
                                          0.240222421F,   0.693146978F,   1 };
    return polynomial(x, coefficients, SN_COUNT_OF(coefficients));
}

/* 2^x + addend for x in [-127, 128], where the power is 0 and infinite at the two ends. */
INLINE floats exp2_plus(floats x, floats addend)
{
#ifdef __AVX512F__
    /* A table of 2^(i/32) leaves less for the multipliers to do. */
    static const float powers[] = { 1,           1.02189715F, 1.04427378F, 1.0671404F,  1.09050773F,
                                    1.11438674F, 1.13878863F, 1.16372486F, 1.18920712F, 1.21524736F,
                                    1.24185781F, 1.26905096F, 1.29683955F, 1.32523664F, 1.35425555F,
                                    1.38390988F, 1.41421356F, 1.44518081F, 1.47682615F, 1.50916443F,
                                    1.54221083F, 1.57598085F, 1.61049033F, 1.64575548F, 1.68179283F,
                                    1.7186193F,  1.75625216F, 1.79470908F, 1.83400809F, 1.87416763F,
                                    1.91520656F, 1.95714412F };
    enum { TO_NEAREST_32ND = 5 << 4 | _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC };
    const __m512i index = (__m512i)(x + 0x1.8p18F);
    const floats rest = _mm512_reduce_ps(x, TO_NEAREST_32ND);
    const floats entry = _mm512_permutex2var_ps(load(powers), index, load(powers + LANES));
    const floats growth =
        multiply_add(multiply_add(rest, splat(0.240226507F), splat(0.693157344F)), rest, splat(1));
    return multiply_add(growth, _mm512_scalef_ps(entry, x - rest), addend);
#else
    const floats rounded = x + ROUNDER;
    const floats power = (floats)((bits)rounded << 23);
    return multiply_add(exp2_fraction(x - (rounded - ROUNDER)), power, addend);
#endif
}

/* Makes any x fit for exp2_plus. AVX-512's own scaling goes to 0 and infinity by itself. */
INLINE floats limit_exponent(floats x)
{
#ifdef __AVX512F__
    return x;
#else
    return clamp(x, splat(-127), splat(128));
#endif
}

/* e^x for x <= 0. */
INLINE floats exp_of_negative(floats x)
{
    return exp2_plus(limit_exponent(x * LOG2_E), splat(0));
}

/* Over the whole range: ln 2 is taken off in two parts, and the power applied in two. */
INLINE floats exponential(floats x)
{
    x = clamp(x, splat(-104), splat(89));
    const floats n = multiply_add(x, splat(LOG2_E), splat(ROUNDER)) - ROUNDER;
    const floats rest =
        multiply_add(n, splat(2.12194440e-4F), multiply_add(n, splat(-0.693359375F), x));
    const floats half = multiply_add(n, splat(0.5F), splat(ROUNDER));
    const floats other_half = n - (half - ROUNDER) + ROUNDER;
    return exp2_fraction(rest * LOG2_E) * (floats)((bits)half << 23) *
           (floats)((bits)other_half << 23);
}

/* numerator / (1 + 2^x) */
INLINE floats over_one_plus_exp2(floats numerator, floats x)
{
    return numerator / exp2_plus(limit_exponent(x), splat(1));
}

INLINE floats hyperbolic_tangent(floats x)
{
    static const float series[] = { -17.0F / 315, 2.0F / 15, -1.0F / 3, 1 };
    const floats size = absolute(x);
    const floats large = 1 - over_one_plus_exp2(splat(2), size * (2 * LOG2_E));
    const floats small = size * polynomial(x * x, series, SN_COUNT_OF(series));
    return with_sign_of(choose((bits)(size < 0.2F), small, large), x);
}

/* e^x - 1 for x <= 0. */
INLINE floats exponential_less_one(floats x)
{
    static const float series[] = { 1.0F / 40320, 1.0F / 5040, 1.0F / 720, 1.0F / 120,
                                    1.0F / 24,    1.0F / 6,    0.5F,       1 };
    const floats small = x * polynomial(x, series, SN_COUNT_OF(series));
    return choose((bits)(x > -0.5F), small, exp2_plus(limit_exponent(x * LOG2_E), splat(-1)));
}

/* log(1 + x) for x in [-0.5, 1], as 2 atanh(x / (2 + x)). */
INLINE floats logarithm_near_one(floats x)
{
    static const float series[] = { 1.0F / 13, 1.0F / 11, 1.0F / 9, 1.0F / 7, 0.2F, 1.0F / 3, 1 };
    const floats ratio = x / multiply_add(x, splat(0.5F), splat(1));
    return ratio * polynomial(ratio * ratio * 0.25F, series, SN_COUNT_OF(series));
}

INLINE floats logarithm(floats x)
{
    const uint32_t root_of_half = 0x3F3504F3, infinity = 0x7F800000, fraction = 0x7FFFFF;
    /* A denormal is read by its bits, as arithmetic would take it for 0. */
    const bits is_denormal = (bits)((bits)x <= fraction);
    const bits shifted = (bits)choose(is_denormal, to_floats((bits)x), x) - root_of_half;
    const floats exponent = to_floats((bits)((ints)shifted >> 23) - (is_denormal & 149));
    const floats near_one = (floats)((shifted & fraction) + root_of_half);
    const floats result =
        multiply_add(exponent, splat(0.693147181F), logarithm_near_one(near_one - 1));
    const floats other = choose((bits)((bits)x == infinity), x, splat(NAN));
    return choose((bits)((bits)x << 1 == 0), splat(-INFINITY),
                  choose((bits)((bits)x < infinity), result, other));
}

INLINE floats softplus(floats x)
{
    return at_least(splat(0), x) + logarithm_near_one(exponential(-absolute(x)));
}

/* tanh(log(1 + e)) is n / (n + 2), where n = e (e + 2). From x = 20 on, that is 1. */
INLINE floats mish(floats x)
{
    const floats power = exp2_plus(limit_exponent(at_most(splat(20), x) * LOG2_E), splat(0));
    const floats n = power * (power + 2);
    return x * (n / (n + 2));
}

/* Pi is taken off in parts of ten bits, whose products are exact up to here. */
#define WIDEST_ANGLE 25000.0F

INLINE floats sine_or_cosine(floats x, const bool is_cosine)
{
    static const float pi[] = { 0x1.92p1F, 0x1.fbp-11F, 0x1.51p-21F, 1.2154201e-10F };
    static const float series[] = { 1.0F / 6227020800.0F,
                                    -1.0F / 39916800,
                                    1.0F / 362880,
                                    -1.0F / 5040,
                                    1.0F / 120,
                                    -1.0F / 6,
                                    1 };
    const floats shift = splat(is_cosine ? 0.5F : 0);
    const floats rounded = multiply_add(x, splat(0.318309886F), shift) + INTEGER_ROUNDER;
    const floats half_turns = rounded - INTEGER_ROUNDER - shift;
    floats rest = x;
    UNROLL
    for (int i = 0; i < SN_COUNT_OF(pi); i++)
        rest = multiply_add(half_turns, splat(-pi[i]), rest);
    const floats size = rest * polynomial(rest * rest, series, SN_COUNT_OF(series));
    floats result = (floats)((bits)clamp(size, splat(-1), splat(1)) ^ (bits)rounded << 31);
    for (unsigned far = lanes_where((bits)(absolute(x) > WIDEST_ANGLE)); far; far &= far - 1) {
        const int lane = __builtin_ctz(far);
        result[lane] = is_cosine ? cosf(x[lane]) : sinf(x[lane]);
    }
    return result;
}

#define NORMAL_TAIL_END 6.0F

/* Of the chance that a standard normal value is above x, for x in [0, NORMAL_TAIL_END]. */
INLINE floats log2_normal_tail(floats x)
{
    static const float coefficients[] = { 1.57072433e-06F, 1.05668106e-05F, -0.000645783892F,
                                          0.00775624753F,  -0.0529815749F,  -0.459050235F,
                                          -1.15112374F,    -0.999999655F };
    return polynomial(x, coefficients, SN_COUNT_OF(coefficients));
}

INLINE floats normal_tail(floats x)
{
    return exp2_plus(log2_normal_tail(x), splat(0));
}

INLINE floats error_function(floats x)
{
    static const float series[] = { -0.0268661706F, 0.112837917F, -0.376126389F, 1.12837917F };
    const floats size = absolute(x);
    const floats large = 1 - 2 * normal_tail(at_most(splat(NORMAL_TAIL_END), size * 1.41421356F));
    const floats small = size * polynomial(x * x, series, SN_COUNT_OF(series));
    return with_sign_of(choose((bits)(size < 0.25F), small, large), x);
}

INLINE floats size_for_gelu(floats x)
{
    return at_most(splat(NORMAL_TAIL_END), absolute(x));
}

INLINE floats finish_gelu(floats x, floats log2_tail)
{
    return multiply_add(-size_for_gelu(x), exp2_plus(log2_tail, splat(0)), at_least(splat(0), x));
}

INLINE floats gelu(floats x)
{
    return finish_gelu(x, log2_normal_tail(size_for_gelu(x)));
}

/* (1 + tanh(u)) / 2 is sigmoid(2u). */
INLINE floats gelu_by_tanh(floats x)
{
    const float factor = -2 * 0.797884561F * LOG2_E;
    return over_one_plus_exp2(x, x * multiply_add(x * x, splat(0.044715F * factor), splat(factor)));
}

/* ---- For results that are rounded to bfloat16. They are good to about 2e-4. ---- */

INLINE floats rough_exp2_plus(floats x, floats addend)
{
#ifdef __AVX512F__
    static const float above_floor[] = { 0.0780245162F, 0.226067172F, 0.695833531F, 0.999925219F };
    const floats rest = _mm512_reduce_ps(x, _MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC);
    return _mm512_scalef_ps(polynomial(rest, above_floor, SN_COUNT_OF(above_floor)), x) + addend;
#else
    static const float coefficients[] = { 0.0551716691F, 0.242611122F, 0.693260985F, 0.999928074F };
    const floats rounded = x + ROUNDER;
    const floats fraction =
        polynomial(x - (rounded - ROUNDER), coefficients, SN_COUNT_OF(coefficients));
    return multiply_add(fraction, (floats)((bits)rounded << 23), addend);
#endif
}

INLINE floats rough_swish(floats x, floats p)
{
    const floats divisor = rough_exp2_plus(limit_exponent(x * (p * -LOG2_E)), splat(1));
#ifdef __AVX512F__
    return x * _mm512_rcp14_ps(divisor);
#else
    return x / divisor;
#endif
}

INLINE floats rough_gelu(floats x)
{
    static const float log2_of_tail[] = { 0.00333726887F, -0.0414491901F, -0.471875518F,
                                          -1.14575757F, -1.00050858F };
    const floats size = size_for_gelu(x);
    const floats tail =
        rough_exp2_plus(polynomial(size, log2_of_tail, SN_COUNT_OF(log2_of_tail)), splat(0));
    return multiply_add(-size, tail, at_least(splat(0), x));
}

/* ---- Terms ---- */

INLINE floats hard_sigmoid(floats a, floats p, floats q)
{
    return clamp(multiply_add(a, p, q), splat(0), splat(1));
}

INLINE floats evaluate(const sn_term_code code, floats a, floats b, floats c, floats p, floats q)
{
    switch (code) {
    case SN_TERM_CLAMP:
        return clamp(a, p, q);
    case SN_TERM_ADD:
        return clamp(a + b, p, q);
    case SN_TERM_MULTIPLY:
        return clamp(a * b, p, q);
    case SN_TERM_MULTIPLY_ADD:
        return clamp(multiply_add(a, b, c), p, q);
    case SN_TERM_SUBTRACT:
        return a - b;
    case SN_TERM_DIVIDE:
        return a / b;
    case SN_TERM_MAX:
        return choose((bits)(a <= INFINITY), at_least(a, b), a);
    case SN_TERM_MIN:
        return choose((bits)(a <= INFINITY), at_most(a, b), a);
    case SN_TERM_PRELU:
        return choose((bits)(a < 0), a * b, a);
    case SN_TERM_LEAKY_RELU:
        return choose((bits)(a < 0), a * p, a);
    case SN_TERM_NEGATE:
        return -a;
    case SN_TERM_ABS:
        return absolute(a);
    case SN_TERM_SQRT:
        return square_root(a);
    case SN_TERM_RECIPROCAL:
        return 1 / a;
    case SN_TERM_EXP:
        return exponential(a);
    case SN_TERM_LOG:
        return logarithm(a);
    case SN_TERM_SIN:
        return sine_or_cosine(a, false);
    case SN_TERM_COS:
        return sine_or_cosine(a, true);
    case SN_TERM_ERF:
        return error_function(a);
    case SN_TERM_TANH:
        return hyperbolic_tangent(a);
    case SN_TERM_SIGMOID:
        return over_one_plus_exp2(splat(1), a * -LOG2_E);
    case SN_TERM_SWISH:
        return over_one_plus_exp2(a, a * (p * -LOG2_E));
    case SN_TERM_HARD_SIGMOID:
        return hard_sigmoid(a, p, q);
    case SN_TERM_HARD_SWISH:
        return a * hard_sigmoid(a, p, q);
    case SN_TERM_GELU:
        return gelu(a);
    case SN_TERM_GELU_TANH:
        return gelu_by_tanh(a);
    case SN_TERM_ELU:
        return choose((bits)(a < 0), p * exponential_less_one(a * q), a);
    case SN_TERM_SOFTPLUS:
        return softplus(a);
    case SN_TERM_MISH:
        return mish(a);
    case SN_TERM_QUANTIZE:
        return clamp_or_low(a / b, p - c, q - c) + INTEGER_ROUNDER - INTEGER_ROUNDER + c;
    case SN_TERM_DEQUANTIZE:
        return (a - c) * b;
    case SN_TERM_RESCALE:
        return a * b + c;
    }
    return a;
}

#endif
