/* The forward Fourier transform of any length, in O(n log n). */
#ifndef SN_OPS_SIGNAL_FFT_H
#define SN_OPS_SIGNAL_FFT_H

#include "core/engine/graph/op.h"

typedef struct {
    double re, im;
} sn_complex;

typedef struct {
    sn_complex *values; /* the caller fills `length` of them, and finds the transform there */
    int64_t length;

    int64_t size; /* a power of two */
    sn_complex *twiddles;
    sn_complex *chirp, *chirp_spectrum; /* NULL if `length` is `size` */
} sn_fft;

/* For a length of 1 or more. Its memory is the call's scratch. */
sn_status sn_fft_prepare(sn_call *call, int64_t length, sn_fft *fft);
void sn_fft_run(const sn_fft *fft);

#endif
