/* Shorthands for the layers of a network that are written as functions of other operators. */
#ifndef SN_OPS_COMPOSE_H
#define SN_OPS_COMPOSE_H

#include "core/engine/graph/builder.h"
#include "core/engine/ops/elementwise/elementwise.h"
#include "core/engine/ops/expect.h"
#include "core/engine/ops/move/move.h"
#include "core/engine/ops/reduce/reduce.h"
#include "core/engine/ops/shape/shape.h"

/* The type for sums and statistics of `type`: float32, unless it is float64. */
static inline sn_type sn_working_type(sn_type type)
{
    return type == SN_FLOAT64 ? SN_FLOAT64 : SN_FLOAT32;
}

sn_value *sn_build_unary(sn_builder *builder, const sn_op *op, sn_value *x);
/* A NULL `b` gives `a`, as an omitted bias or weight does. */
sn_value *sn_build_binary(sn_builder *builder, const sn_op *op, sn_value *a, sn_value *b);
/* With a scalar of x's type on the right. */
sn_value *sn_build_with(sn_builder *builder, const sn_op *op, sn_value *x, double scalar);
/* Adds nothing for a factor of 1. */
sn_value *sn_build_scaled(sn_builder *builder, sn_value *x, double factor);

/* These two take SN_DIMS(...), and add nothing where nothing would change. */
sn_value *sn_build_shaped(sn_builder *builder, sn_value *x, sn_ints dims);
sn_value *sn_build_permuted(sn_builder *builder, sn_value *x, sn_ints perm);
/* Swaps the last two axes, if there are two. */
sn_value *sn_build_flipped(sn_builder *builder, sn_value *x);
sn_value *sn_build_part(sn_builder *builder, sn_value *x, int64_t axis, int64_t start, int64_t end);
/* A NULL `a` gives `b`. */
sn_value *sn_build_joined(sn_builder *builder, sn_value *a, sn_value *b, int64_t axis);
/* `op` is a Reduce operator, and bit i of `axes` stands for axis i. Reduced axes stay, as 1. */
sn_value *sn_build_reduction(sn_builder *builder, const sn_op *op, sn_value *x, unsigned axes);
/* Divides by such a reduction, except where that is 0. */
sn_value *sn_build_normalized(sn_builder *builder, const sn_op *op, sn_value *x, unsigned axes);
/* The int64 values from `start` to `start + count - 1`. */
sn_value *sn_build_counting(sn_builder *builder, int64_t start, int64_t count);

/* A mask of the axes from `first` to the last of `x`. */
static inline unsigned sn_axes_from(const sn_tensor *x, int first)
{
    return ((1U << x->rank) - 1) >> first << first;
}

#endif
