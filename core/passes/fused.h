/* The nodes that the optimiser makes. Only the tuned backends run them, so they have no `run`. All
 * are float32, and none has an empty input or output. */
#ifndef SN_PASSES_FUSED_H
#define SN_PASSES_FUSED_H

#include "core/graph/op.h"
#include "core/kernels/formula.h"
#include "core/ops/sample/resize.h"
#include "core/ops/window/window.h"

/* Its params are an sn_formula, over its inputs broadcast to the output. */
extern const sn_op sn_op_formula;

/* Conv, ConvTranspose or MatMul of inputs 0 and 1, with what follows it:
 * epilogue(product * scale + bias, input 2, input 3, ...). */
extern const sn_op sn_op_fused_conv, sn_op_fused_conv_transpose, sn_op_fused_mat_mul;
typedef struct {
    sn_window window; /* of a convolution, with 1 to 3 axes */
    int64_t groups;
    int64_t first_channel; /* of the weights, if a convolution's input has only some of theirs */
    const float *scale, *bias; /* for each channel or column, or NULL */
    sn_formula epilogue;       /* may have no terms */
} sn_product;

/* Softmax(scale * Q x K + mask) x V, of inputs Q, K (already transposed), V and perhaps a mask. */
extern const sn_op sn_op_fused_attention;
typedef struct {
    float scale;     /* above 0 */
    bool zeroes_nan; /* a row of weights that is NaN, as when all of it is masked, becomes zeros */
} sn_attention;

/* Enlarges the height and width of input 0. Its params are an sn_resize. */
extern const sn_op sn_op_fused_resize;

/* Input 0 in the shape of the output. */
extern const sn_op sn_op_reshaped;

#endif
