/* Winograd's transforms of one line, at the points 0, 1, -1 and infinity; F(4, 2) adds 2,
 * F(4, 3) also -2, and F(4, 4) and F(3, 5) also 1/2. */
#ifndef SN_KERNELS_F32_WINOGRAD_FORMS_H
#define SN_KERNELS_F32_WINOGRAD_FORMS_H

#include "core/engine/kernels/vector.h"

enum { MOST_TAPS = 5, MOST_OUTPUTS = 4, MOST_WEIGHTS = 7, MOST_INPUTS = 9 };

/* A plane of a line to which every input contributes that is mixed with others. */
INLINE int witness_of(const sn_winograd_form form)
{
    if (form == SN_WINOGRAD_STRIDED)
        return 2;
    return form == SN_WINOGRAD_2 ? 1 : 3;
}

/* The most that the output transform multiplies that plane by. */
INLINE float gain_of(const sn_winograd_form form)
{
    return witness_of(form) == 3 ? 8 : 1;
}

INLINE floats times_plus(float factor, floats x, floats addend)
{
    return multiply_add(splat(factor), x, addend);
}

INLINE void transform_strided_weights(const floats *g, floats *out)
{
    out[0] = g[0] * 0.5F;
    out[1] = (g[0] + g[2]) * -0.5F;
    out[2] = (g[2] - g[0]) * (1.0F / 6);
    out[3] = times_plus(1.0F / 6, g[0], g[2] * (1.0F / 3));
    out[4] = g[2];
    out[5] = g[1];
}

INLINE void transform_strided_input(const floats *d, floats *out)
{
    const floats outer = d[6] - d[2], inner = d[6] - d[4];
    out[0] = times_plus(2, d[0] - d[4], outer);
    out[1] = times_plus(-2, d[2], inner);
    out[2] = times_plus(2, d[2] - d[4], inner);
    out[3] = outer;
    out[4] = times_plus(-2, outer, d[8] - d[4]);
    UNROLL
    for (int i = 0; i < MOST_OUTPUTS; i++)
        out[5 + i] = d[2 * i + 1];
}

INLINE void transform_strided_output(const floats *p, floats *out)
{
    const floats even = p[1] + p[2], odd = p[1] - p[2];
    out[0] = (p[0] + p[5]) + (even + p[3]);
    out[1] = times_plus(2, p[3], p[6]) + odd;
    out[2] = times_plus(4, p[3], p[7]) + even;
    out[3] = times_plus(8, p[3], p[8]) + (odd + p[4]);
}

INLINE void transform_wide_weights(const int taps, const floats *g, floats *out)
{
    const floats fifth = taps == MOST_TAPS ? g[4] : splat(0);
    const floats even_near = g[0] + g[2] + fifth, odd_near = g[1] + g[3];
    const floats even_far = times_plus(4, times_plus(4, fifth, g[2]), g[0]);
    const floats odd_far = times_plus(4, g[3], g[1]);
    const floats even_half = times_plus(4, times_plus(4, g[0], g[2]), fifth);
    const floats odd_half = times_plus(4, g[1], g[3]);
    out[0] = g[0] * -0.5F;
    out[1] = (even_near + odd_near) * (-1.0F / 3);
    out[2] = (even_near - odd_near) * (1.0F / 9);
    out[3] = times_plus(2, odd_far, even_far) * (1.0F / 36);
    out[4] = times_plus(-2, odd_far, even_far) * (-1.0F / 60);
    out[5] = g[taps - 1];
    out[6] = times_plus(2, odd_half, even_half) * (2.0F / 45);
}

INLINE void transform_weights(const sn_winograd_form form, const floats *g, floats *out)
{
    if (form == SN_WINOGRAD_WIDE || form == SN_WINOGRAD_WIDEST) {
        transform_wide_weights(sn_winograd_taps(form), g, out);
        return;
    }
    if (form == SN_WINOGRAD_STRIDED) {
        transform_strided_weights(g, out);
        return;
    }
    const floats ends = g[0] + g[2];
    out[sn_winograd_weights(form) - 1] = g[2];
    if (form == SN_WINOGRAD_2) {
        out[0] = g[0];
        out[1] = (ends + g[1]) * 0.5F;
        out[2] = (ends - g[1]) * 0.5F;
        return;
    }
    const floats even = times_plus(1.0F / 24, g[0], g[2] * (1.0F / 6));
    out[0] = g[0] * 0.25F;
    out[1] = (ends + g[1]) * (-1.0F / 6);
    out[2] = (ends - g[1]) * (-1.0F / 6);
    out[3] = times_plus(1.0F / 12, g[1], even);
    out[4] = times_plus(-1.0F / 12, g[1], even);
}

INLINE void transform_six_inputs(const floats *d, floats *out)
{
    const floats even_near = times_plus(-4, d[2], d[4]), odd_near = times_plus(-4, d[1], d[3]);
    const floats even_far = d[4] - d[2], odd_far = d[3] - d[1];
    out[0] = times_plus(4, d[0] - d[2], even_far);
    out[1] = even_near + odd_near;
    out[2] = even_near - odd_near;
    out[3] = times_plus(2, odd_far, even_far);
    out[4] = times_plus(-2, odd_far, even_far);
    out[5] = times_plus(-4, odd_far, d[5] - d[3]);
}

/* With the root at 1/2 taken out, the other points' planes are those of F(4, 3). */
INLINE void transform_wide_input(const floats *d, floats *out)
{
    floats rest[6];
    UNROLL
    for (int i = 0; i < 6; i++)
        rest[i] = times_plus(-0.5F, d[i], d[i + 1]);
    transform_six_inputs(rest, out);
    out[6] = times_plus(4, d[1] - d[3], d[5] - d[3]);
}

/* Of the forms of stride 1. */
INLINE void transform_input(const sn_winograd_form form, const floats *d, floats *out)
{
    if (form == SN_WINOGRAD_WIDE) {
        transform_wide_input(d, out);
    } else if (form == SN_WINOGRAD_4) {
        transform_six_inputs(d, out);
    } else {
        out[0] = d[0] - d[2];
        out[1] = d[1] + d[2];
        out[2] = d[2] - d[1];
        out[3] = d[1] - d[3];
    }
}

INLINE void transform_output(const sn_winograd_form form, const floats *p, floats *out)
{
    if (form == SN_WINOGRAD_STRIDED) {
        transform_strided_output(p, out);
        return;
    }
    const floats even_near = p[1] + p[2], odd_near = p[1] - p[2];
    if (form == SN_WINOGRAD_2) {
        out[0] = p[0] + even_near;
        out[1] = odd_near - p[3];
        return;
    }
    const floats even_far = p[3] + p[4], odd_far = p[3] - p[4];
    out[0] = p[0] + even_near + even_far;
    out[1] = times_plus(2, odd_far, odd_near);
    out[2] = times_plus(4, even_far, even_near);
    out[3] = times_plus(8, odd_far, odd_near + p[5]);
    if (form == SN_WINOGRAD_4)
        return;
    out[0] += p[6];
    out[1] = times_plus(0.5F, p[6], out[1]);
    out[2] = times_plus(0.25F, p[6], out[2]);
    if (form == SN_WINOGRAD_WIDE)
        out[3] = times_plus(0.125F, p[6], out[3]);
    else
        out[2] += p[5]; /* the point at infinity belongs to the last output */
}

#endif
