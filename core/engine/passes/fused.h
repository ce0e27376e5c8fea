/* The nodes that the optimizer makes. Only the tuned backends run them, so they have no `run`, and
 * none has an empty input or output. */
#ifndef SN_PASSES_FUSED_H
#define SN_PASSES_FUSED_H

#include "core/engine/graph/graph.h"
#include "core/engine/kernels/formula.h"
#include "core/engine/ops/sample/resize.h"
#include "core/engine/ops/window/window.h"

/* Its params are an sn_formula, over its inputs broadcast to the output. */
extern const sn_op sn_op_formula;

/* What makes a GEMM one of bytes, whose sums are exact: bias + the sum of (x - zero) * (w - zero).
 * Its input is uint8. Each array has an entry for each column, unless it says otherwise. */
typedef struct {
    const int32_t *weight_zeros, *bias;
    const int32_t *input_zeros;     /* one, and none if the node has it as an input */
    bool has_zero_for_each_channel; /* of a depthwise convolution, in place of that one */
    bool is_transposed;             /* a MatMul's weights are [columns, depth] */
} sn_integer_gemm;

/* Conv, ConvTranspose or MatMul of inputs 0 and 1, with what follows it:
 * epilogue(sums * scale + bias, input 3, input 4, ...). An int32 output is the sums themselves. */
extern const sn_op sn_op_fused_conv, sn_op_fused_conv_transpose, sn_op_fused_mat_mul;
typedef struct {
    sn_window window; /* of a convolution, with 1 to 3 axes */
    int64_t groups;
    int64_t first_channel; /* of the weights, if a convolution's input has only some of theirs */
    const float *scale, *bias;      /* for each column, or NULL; an integer GEMM has a scale */
    const sn_integer_gemm *integer; /* or NULL */
    bool is_bf16;                   /* it may multiply in bfloat16 */
    sn_formula epilogue;            /* may have no terms */
    /* NULL, or what a pointwise convolution first does to input 0. Its other inputs are the node's
     * last, and have one value for each channel. */
    const sn_formula *prologue;
} sn_fused_gemm;

#define SN_PROLOGUE_INPUTS 3

/* The input that is omitted, unless an integer GEMM learns its zero point as it runs. Input i of
 * the epilogue, from 1, is that many after it. If it is int8, it is that of input 0 less 128. */
#define SN_GEMM_ZERO_POINT 2

/* Whether the window kernels can take it: it has at most three axes, and reaches no further than an
 * indirection buffer should. */
static inline bool sn_has_window_rows(const sn_window *window)
{
    enum { FARTHEST_REACH = 256 };
    for (const sn_window_axis *axis = window->axes; axis < window->axes + window->rank; axis++)
        if ((axis->kernel - 1) * axis->dilation >= FARTHEST_REACH || axis->stride > FARTHEST_REACH)
            return false;
    if (window->rank == 3)
        return window->axes[0].kernel * window->axes[1].kernel <= FARTHEST_REACH;
    return window->rank <= 2;
}

/* Whether a tap often lies in the padding for many outputs in a row: a dilated window's, or that of
 * a volume's outer slices. */
static inline bool sn_has_padded_taps(const sn_window_axis *axes, int count)
{
    for (int i = 0; i < count; i++)
        if (axes[i].dilation > 1)
            return true;
    return count == 3 && axes[0].kernel > 1;
}

static inline bool sn_is_fused_gemm(const sn_node *node)
{
    return node && (node->op == &sn_op_fused_conv || node->op == &sn_op_fused_conv_transpose ||
                    node->op == &sn_op_fused_mat_mul);
}

/* rounding(Softmax(scale * logits(Q x K))) x V, of inputs Q, K (already transposed) and V. The
 * other inputs of the two formulas follow, and broadcast to the scores. */
extern const sn_op sn_op_fused_attention;
typedef struct {
    sn_formula logits, rounding; /* either may have no terms, and then has one input */
    float scale;                 /* above 0 */
    bool zeroes_nan; /* a row of weights that is NaN, as when all of it is masked, becomes zeros */
    bool is_bf16;
} sn_fused_attention;

/* For each channel of input 0: the mean of its group, and 1 / sqrt(variance + epsilon). An input of
 * uint8 stands for (byte - zero) * scale. */
extern const sn_op sn_op_group_statistics;
typedef struct {
    int64_t groups;
    float epsilon, scale, zero;
} sn_group_statistics;

/* Enlarges the height and width of input 0. Its params are an sn_resize. */
extern const sn_op sn_op_fused_resize;

/* Input 0 in the shape of the output. */
extern const sn_op sn_op_reshaped;

#endif
