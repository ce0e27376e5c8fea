/* Operators that draw random numbers. A node with a `seed` attribute draws the same on every run;
 * the others follow the worker's seed. With `no_noise`, each gives its mean or likeliest choice. */
#ifndef SN_OPS_RANDOM_RANDOM_H
#define SN_OPS_RANDOM_RANDOM_H

#include "core/engine/graph/graph.h"

extern const sn_op sn_op_random_uniform, sn_op_random_uniform_like, sn_op_random_normal,
    sn_op_random_normal_like, sn_op_bernoulli, sn_op_multinomial;
extern const sn_op sn_op_dropout;

extern const sn_op *const sn_random_ops[];

#endif
