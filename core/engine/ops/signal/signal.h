/* Operators for audio: Fourier transforms, windows and the mel scale. */
#ifndef SN_OPS_SIGNAL_SIGNAL_H
#define SN_OPS_SIGNAL_SIGNAL_H

#include "core/engine/graph/graph.h"

extern const sn_op sn_op_dft, sn_op_stft;
extern const sn_op sn_op_hann_window, sn_op_hamming_window, sn_op_blackman_window,
    sn_op_mel_weight_matrix;

extern const sn_op *const sn_signal_ops[];

#endif
