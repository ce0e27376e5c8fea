#include "core/engine/ops/random/random.h"

const sn_op *const sn_random_ops[] = {
    &sn_op_bernoulli,           &sn_op_dropout,
    &sn_op_multinomial,         &sn_op_random_normal,
    &sn_op_random_normal_like,  &sn_op_random_uniform,
    &sn_op_random_uniform_like, NULL,
};
