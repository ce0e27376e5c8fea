#include "core/engine/ops/signal/signal.h"

const sn_op *const sn_signal_ops[] = {
    &sn_op_blackman_window,
    &sn_op_dft,
    &sn_op_hamming_window,
    &sn_op_hann_window,
    &sn_op_mel_weight_matrix,
    &sn_op_stft,
    NULL,
};
