/* Radix 2 for powers of two. Other lengths become a convolution with a chirp (Bluestein). */
#include "core/engine/ops/signal/fft.h"

#include <math.h>

static sn_complex times(sn_complex a, sn_complex b)
{
    return (sn_complex){ a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re };
}

static sn_complex conjugate(sn_complex a)
{
    return (sn_complex){ a.re, -a.im };
}

/* The point `part / whole` of a turn clockwise from 1. */
static sn_complex turn(int64_t part, int64_t whole)
{
    const double angle = -2 * M_PI * (double)part / (double)whole;
    return (sn_complex){ cos(angle), sin(angle) };
}

static void reverse_index_bits(sn_complex *values, int64_t size)
{
    for (int64_t i = 1, mirror = 0; i < size; i++) {
        int64_t bit = size / 2;
        for (; mirror & bit; bit /= 2)
            mirror ^= bit;
        mirror |= bit;
        if (i < mirror) {
            const sn_complex held = values[i];
            values[i] = values[mirror];
            values[mirror] = held;
        }
    }
}

static void transform_power_of_two(const sn_fft *fft, sn_complex *values)
{
    reverse_index_bits(values, fft->size);
    for (int64_t half = 1; half < fft->size; half *= 2) {
        const int64_t twiddle_step = fft->size / (2 * half);
        for (sn_complex *low = values; low < values + fft->size; low += 2 * half)
            for (int64_t i = 0; i < half; i++) {
                const sn_complex even = low[i];
                const sn_complex odd = times(low[half + i], fft->twiddles[i * twiddle_step]);
                low[i] = (sn_complex){ even.re + odd.re, even.im + odd.im };
                low[half + i] = (sn_complex){ even.re - odd.re, even.im - odd.im };
            }
    }
}

static sn_status prepare_chirp(sn_call *call, sn_fft *fft)
{
    fft->chirp = sn_scratch(call, fft->length, sizeof(sn_complex));
    fft->chirp_spectrum = sn_scratch(call, fft->size, sizeof(sn_complex));
    if (!fft->chirp || !fft->chirp_spectrum)
        return SN_NO_MEMORY;
    const int64_t period = 2 * fft->length;
    const double scale = 1 / (double)fft->size; /* that of the inverse transform, paid once */
    for (int64_t i = 0, square = 0; i < fft->length; i++) {
        fft->chirp[i] = turn(square, period);
        const sn_complex tap = { fft->chirp[i].re * scale, -fft->chirp[i].im * scale };
        fft->chirp_spectrum[i] = fft->chirp_spectrum[(fft->size - i) % fft->size] = tap;
        square = (square + 2 * i + 1) % period;
    }
    transform_power_of_two(fft, fft->chirp_spectrum);
    return SN_OK;
}

sn_status sn_fft_prepare(sn_call *call, int64_t length, sn_fft *fft)
{
    const bool is_power_of_two = (length & (length - 1)) == 0;
    *fft = (sn_fft){ .length = length, .size = 1 };
    while (fft->size < (is_power_of_two ? length : 2 * length - 1))
        fft->size *= 2;
    fft->values = sn_scratch(call, fft->size, sizeof(sn_complex));
    fft->twiddles = sn_scratch(call, fft->size / 2, sizeof(sn_complex));
    if (!fft->values || !fft->twiddles)
        return SN_NO_MEMORY;
    for (int64_t i = 0; i < fft->size / 2; i++)
        fft->twiddles[i] = turn(i, fft->size);
    return is_power_of_two ? SN_OK : prepare_chirp(call, fft);
}

void sn_fft_run(const sn_fft *fft)
{
    sn_complex *values = fft->values;
    if (!fft->chirp) {
        transform_power_of_two(fft, values);
        return;
    }
    for (int64_t i = 0; i < fft->size; i++)
        values[i] = i < fft->length ? times(values[i], fft->chirp[i]) : (sn_complex){ 0, 0 };
    transform_power_of_two(fft, values);
    /* Between two conjugations, the forward transform is the inverse one. */
    for (int64_t i = 0; i < fft->size; i++)
        values[i] = conjugate(times(values[i], fft->chirp_spectrum[i]));
    transform_power_of_two(fft, values);
    for (int64_t i = 0; i < fft->length; i++)
        values[i] = times(conjugate(values[i]), fft->chirp[i]);
}
