/* The nodes that keep quantised tensors in integers. Like those of fused.h they have no `run`, and
 * no empty input or output. */
#ifndef SN_PASSES_QUANTISED_H
#define SN_PASSES_QUANTISED_H

#include "core/base/levels.h"
#include "core/passes/rewrite.h"

/* Conv or MatMul of levels (input 0) with constant ones (input 1). Input 2, if there is one, is the
 * zero point of input 0. The output's type says whether it holds sums, floats or levels. */
extern const sn_op sn_op_integer_conv, sn_op_integer_mat_mul;
typedef struct {
    sn_window window; /* of a convolution, with 1 to 3 axes */
    int64_t groups;
    int64_t cols, depth; /* in all, and of one tap of one group */
    /* Weight (col, k, tap) is at col * col_stride + (k * taps + tap) * depth_stride. */
    int64_t col_stride, depth_stride;
    /* One for each column, with SN_INT8_WIDEST_PANEL to spare. See sn_int8_output. */
    int32_t *weight_zeros, *bias;
    float *scale, *offset;
    sn_rounding rounding;
} sn_integer_product;

/* Its params are an sn_int8_sum. Both inputs have the output's shape. */
extern const sn_op sn_op_integer_add;
/* Its params are an sn_window of 1 to 3 axes. */
extern const sn_op sn_op_integer_max_pool;

sn_rule sn_make_integer_product, sn_extend_integer_product; /* quantised_products.c */
sn_rule sn_keep_levels;                                     /* quantised.c */

static inline bool sn_holds_levels(const sn_value *value)
{
    return value->tensor.type == SN_UINT8 || value->tensor.type == SN_INT8;
}

/* Whether the node quantises float32 to levels, or the reverse, with one constant scale above zero
 * and one constant zero point. The node may be NULL. */
bool sn_is_quantiser(const sn_node *node, sn_levels *levels);
bool sn_is_dequantiser(const sn_node *node, sn_levels *levels);
/* Saturates at the ends of the type. */
sn_rounding sn_rounding_to(sn_levels levels);

/* Whether it is a Cast of weights that sn_make_integer_product would rather see unfolded. */
bool sn_widens_levels(const sn_node *node);

/* What a quantiser reads. A Relu or Clip in between is skipped, and narrows the rounding. */
sn_value *sn_before_rounding(sn_planning *planning, const sn_node *quantiser, sn_levels levels,
                             sn_rounding *rounding);

#endif
