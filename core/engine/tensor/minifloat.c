#include "core/engine/tensor/minifloat.h"

#include <math.h>

#define E8M0_BIAS 127
#define E8M0_LARGEST 254
#define E8M0_NAN 255

/* `largest`, `overflow` and `nan` are codes. */
typedef struct {
    int bits, fraction_bits, bias;
    unsigned largest, overflow, nan;
    bool has_infinity;
} format;

static const format formats[] = {
    [SN_FLOAT16] = { 16, 10, 15, 0x7bff, 0x7c00, 0x7e00, true },
    [SN_BFLOAT16] = { 16, 7, 127, 0x7f7f, 0x7f80, 0x7fc0, true },
    [SN_FLOAT8_E4M3FN] = { 8, 3, 7, 0x7e, 0x7f, 0x7f, false },
    [SN_FLOAT8_E4M3FNUZ] = { 8, 3, 8, 0x7f, 0x80, 0x80, false },
    [SN_FLOAT8_E5M2] = { 8, 2, 15, 0x7b, 0x7c, 0x7e, true },
    [SN_FLOAT8_E5M2FNUZ] = { 8, 2, 16, 0x7f, 0x80, 0x80, false },
    [SN_FLOAT4_E2M1] = { 4, 1, 1, 0x7, 0x7, 0x8, false }, /* no NaN: it becomes a zero */
    [SN_FLOAT6_E2M3] = { 6, 3, 1, 0x1f, 0x1f, 0x20, false },
    [SN_FLOAT6_E3M2] = { 6, 2, 3, 0x1f, 0x1f, 0x20, false },
};

/* The "fnuz" formats spend the code of -0 on NaN. */
static bool has_negative_zero(sn_type type)
{
    return type != SN_FLOAT8_E4M3FNUZ && type != SN_FLOAT8_E5M2FNUZ;
}

double sn_minifloat_decode(sn_type type, unsigned code)
{
    if (type == SN_FLOAT8_E8M0)
        return code == E8M0_NAN ? NAN : ldexp(1, (int)code - E8M0_BIAS);
    const format *f = &formats[type];
    const unsigned sign_bit = 1U << (f->bits - 1), magnitude = code & (sign_bit - 1);
    const double sign = code & sign_bit ? -1 : 1;
    if (code == sign_bit && !has_negative_zero(type))
        return NAN;
    if (magnitude > f->largest)
        return f->has_infinity && magnitude == f->overflow ? sign * INFINITY : copysign(NAN, sign);

    const unsigned one = 1U << f->fraction_bits, fraction = magnitude & (one - 1);
    const int exponent = (int)(magnitude >> f->fraction_bits);
    if (exponent == 0)
        return sign * ldexp(fraction, 1 - f->bias - f->fraction_bits);
    return sign * ldexp(one + fraction, exponent - f->bias - f->fraction_bits);
}

/* The code that a finite magnitude would have if the exponent had no upper bound. */
static unsigned round_to_code(const format *f, double magnitude)
{
    const int lowest = 1 - f->bias;
    const int exponent = magnitude < ldexp(1, lowest) ? lowest : ilogb(magnitude);
    const unsigned units = (unsigned)rint(ldexp(magnitude, f->fraction_bits - exponent));
    return ((unsigned)(exponent - lowest) << f->fraction_bits) + units;
}

unsigned sn_minifloat_encode(sn_type type, double value, bool saturate)
{
    if (type == SN_FLOAT8_E8M0)
        return sn_e8m0_encode(value, SN_ROUND_UP, saturate);
    const format *f = &formats[type];
    const unsigned sign = signbit(value) ? 1U << (f->bits - 1) : 0;
    if (isnan(value))
        return sign | f->nan;
    const unsigned code = isinf(value) ? f->largest + 1 : round_to_code(f, fabs(value));
    if (code > f->largest)
        return sign | (saturate ? f->largest : f->overflow);
    return code == 0 && !has_negative_zero(type) ? 0 : sign | code;
}

uint8_t sn_e8m0_encode(double value, sn_round_mode mode, bool saturate)
{
    if (isnan(value))
        return E8M0_NAN;
    if (isinf(value))
        return saturate ? E8M0_LARGEST : E8M0_NAN;
    if (value == 0)
        return saturate ? 0 : E8M0_NAN;

    int code = ilogb(value) + E8M0_BIAS;
    const double significand = ldexp(fabs(value), -ilogb(value));
    if ((mode == SN_ROUND_UP && significand > 1) ||
        (mode == SN_ROUND_NEAREST && significand >= 1.5))
        code++;
    if (code >= 0 && code <= E8M0_LARGEST)
        return (uint8_t)code;
    if (!saturate)
        return E8M0_NAN;
    return code < 0 ? 0 : E8M0_LARGEST;
}
