/* Operators for audio: Fourier transforms, windows and the mel scale. */
#ifndef SN_OPS_SIGNAL_SIGNAL_H
#define SN_OPS_SIGNAL_SIGNAL_H

#include "core/engine/graph/graph.h"

#define SN_SIGNAL_OPS(EACH)                                                                        \
    EACH(sn_op_dft), EACH(sn_op_stft), EACH(sn_op_hann_window), EACH(sn_op_hamming_window),        \
        EACH(sn_op_blackman_window), EACH(sn_op_mel_weight_matrix)
extern const sn_op SN_SIGNAL_OPS(SN_OP_NAME);

#endif
