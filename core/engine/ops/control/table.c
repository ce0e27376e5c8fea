#include "core/engine/ops/control/control.h"

const sn_op *const sn_control_ops[] = {
    &sn_op_if, &sn_op_loop, &sn_op_scan, &sn_op_sequence_map, NULL,
};
