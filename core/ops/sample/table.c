#include "core/ops/sample/sample.h"

const sn_op *const sn_sample_ops[] = {
    &sn_op_resize,
    &sn_op_upsample,
    NULL,
};
