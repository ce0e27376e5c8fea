/* Element-wise kernels. They do the operators' own float32 arithmetic, so ties fall alike. */
#include "core/kernels/int8/integers.h"

INLINE bits quantise_vector(const float *x, float scale, sn_rounding rounding)
{
    const floats quotient = load(x) / splat(scale), low = splat(rounding.low);
    return round_to_levels(choose((bits)(quotient > low), quotient, low), rounding);
}

INLINE void quantise_pair(const float *x, float scale, sn_rounding rounding, uint8_t *out)
{
    store_low_bytes(out, quantise_vector(x, scale, rounding),
                    quantise_vector(x + LANES, scale, rounding));
}

void KERNEL(int8_quantise)(const float *x, int64_t count, float scale, sn_rounding rounding,
                           uint8_t *out)
{
    int64_t i = 0;
    for (; i + PAIR <= count; i += PAIR)
        quantise_pair(x + i, scale, rounding, out + i);
    if (i == count)
        return;
    float rest[PAIR] = { 0 };
    uint8_t levels[PAIR];
    memcpy(rest, x + i, (size_t)(count - i) * sizeof *x);
    quantise_pair(rest, scale, rounding, levels);
    memcpy(out + i, levels, (size_t)(count - i));
}

INLINE floats dequantise_vector(const uint8_t *x, sn_levels levels)
{
    const bits centred = load_levels(x, levels.is_signed) - splat_bits(levels.zero);
    return to_floats(centred) * splat(levels.scale);
}

void KERNEL(int8_dequantise)(const uint8_t *x, int64_t count, sn_levels levels, float *out)
{
    int64_t i = 0;
    for (; i + LANES <= count; i += LANES)
        store(out + i, dequantise_vector(x + i, levels));
    if (i == count)
        return;
    uint8_t rest[LANES] = { 0 };
    memcpy(rest, x + i, (size_t)(count - i));
    store_part(out + i, dequantise_vector(rest, levels), count - i);
}

INLINE bits add_vector(const sn_int8_sum *sum, const uint8_t *a, const uint8_t *b)
{
    const floats total = dequantise_vector(a, sum->a) + dequantise_vector(b, sum->b);
    return round_to_levels(total / splat(sum->scale), sum->rounding);
}

INLINE void add_pair(const sn_int8_sum *sum, const uint8_t *a, const uint8_t *b, uint8_t *out)
{
    store_low_bytes(out, add_vector(sum, a, b), add_vector(sum, a + LANES, b + LANES));
}

void KERNEL(int8_add)(const sn_int8_sum *sum, const uint8_t *a, const uint8_t *b, int64_t count,
                      uint8_t *out)
{
    const sn_int8_sum own = *sum; /* which the stores cannot alias */
    int64_t i = 0;
    for (; i + PAIR <= count; i += PAIR)
        add_pair(&own, a + i, b + i, out + i);
    if (i == count)
        return;
    uint8_t rest_of_a[PAIR] = { 0 }, rest_of_b[PAIR] = { 0 };
    memcpy(rest_of_a, a + i, (size_t)(count - i));
    memcpy(rest_of_b, b + i, (size_t)(count - i));
    add_pair(&own, rest_of_a, rest_of_b, rest_of_a);
    memcpy(out + i, rest_of_a, (size_t)(count - i));
}

INLINE void widen_by(floats x, floats *low, floats *high)
{
    *low = choose((bits)(x < *low), x, *low);
    *high = choose((bits)(x > *high), x, *high);
}

void KERNEL(int8_widen_range)(const float *x, int64_t count, float *range)
{
    enum { CHAINS = 4, RUN = CHAINS * LANES };
    floats lows[CHAINS], highs[CHAINS];
    UNROLL
    for (int chain = 0; chain < CHAINS; chain++) {
        lows[chain] = splat(range[0]);
        highs[chain] = splat(range[1]);
    }
    int64_t i = 0;
    for (; i + RUN <= count; i += RUN) {
        UNROLL
        for (int64_t chain = 0; chain < CHAINS; chain++)
            widen_by(load(x + i + chain * LANES), &lows[chain], &highs[chain]);
    }
    floats low = lows[0], high = highs[0];
    UNROLL
    for (int chain = 1; chain < CHAINS; chain++) {
        low = at_most(low, lows[chain]);
        high = at_least(high, highs[chain]);
    }
    for (; i < count; i += LANES)
        widen_by(keep_first(load_up_to(x + i, count - i), count - i, NAN), &low, &high);
    for (int lane = 0; lane < LANES; lane++) {
        range[0] = low[lane] < range[0] ? low[lane] : range[0];
        range[1] = high[lane] > range[1] ? high[lane] : range[1];
    }
}
