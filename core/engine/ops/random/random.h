/* Operators that draw random numbers. A node with a `seed` attribute draws the same on every run;
 * the others follow the worker's seed. With `no_noise`, each gives its mean or likeliest choice. */
#ifndef SN_OPS_RANDOM_RANDOM_H
#define SN_OPS_RANDOM_RANDOM_H

#include "core/engine/graph/graph.h"

#define SN_RANDOM_OPS(EACH)                                                                        \
    EACH(sn_op_random_uniform), EACH(sn_op_random_uniform_like), EACH(sn_op_random_normal),        \
        EACH(sn_op_random_normal_like), EACH(sn_op_bernoulli), EACH(sn_op_multinomial),            \
        EACH(sn_op_dropout)
extern const sn_op SN_RANDOM_OPS(SN_OP_NAME);

#endif
