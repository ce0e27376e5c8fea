/* Operators that slide a window over the axes after batch and channel, and their geometry. */
#ifndef SN_OPS_WINDOW_WINDOW_H
#define SN_OPS_WINDOW_WINDOW_H

#include "core/engine/graph/op.h"

#define SN_MAX_SPATIAL_RANK (SN_MAX_RANK - 2)

typedef enum { SN_PAD_EXPLICIT, SN_PAD_SAME_UPPER, SN_PAD_SAME_LOWER, SN_PAD_VALID } sn_auto_pad;
extern const char *const sn_auto_pad_names[];

/* The params of every operator here. Those that an operator lacks are zero. */
typedef struct {
    int auto_pad; /* sn_auto_pad */
    sn_ints kernel_shape, strides, dilations, pads;
    sn_ints stated_kernel; /* a convolution's kernel_shape, which its weights decide */
    sn_ints output_padding, output_shape; /* ConvTranspose */
    int64_t group, offset_group;
    bool ceil_mode, count_include_pad, storage_order;
} sn_window_params;

/* A row for the tables of the convolutions. */
#define SN_ATTR_STATED_KERNEL                                                                      \
    {                                                                                              \
        .name = "kernel_shape", .kind = SN_ATTRIBUTE_INTS,                                         \
        .offset = offsetof(sn_window_params, stated_kernel)                                        \
    }

/* Tap k of output o lies at input o * stride + k * dilation - pad_before. In a transposed window,
 * input and output swap roles in that formula. */
typedef struct {
    int64_t input, output;
    int64_t kernel, stride, dilation;
    /* A pool's last window may reach past pad_after. In a transposed window these are
     * cropped from the output, and pad_after is negative where the output is extended. */
    int64_t pad_before, pad_after;
} sn_window_axis;

typedef struct {
    int rank; /* spatial axes, 1 or more */
    sn_window_axis axes[SN_MAX_SPATIAL_RANK];
    int64_t input_size, output_size, taps; /* products over the axes */
} sn_window;

/* Each reads call->params and the shapes in call->in, and cannot fail once `infer` has passed. */
sn_status sn_conv_window(const sn_call *call, sn_window *window); /* also DeformConv */
sn_status sn_conv_transpose_window(const sn_call *call, sn_window *window);
sn_status sn_pool_window(const sn_call *call, sn_window *window);

/* What the three above are made from: `sizes` and `kernel` hold one entry for each spatial axis. */
sn_status sn_window_resolve(const sn_call *call, sn_ints sizes, sn_ints kernel, sn_window *window);
sn_status sn_window_resolve_transposed(const sn_call *call, sn_ints sizes, sn_ints kernel,
                                       sn_window *window);
/* Swaps input and output, which makes a transposed window an ordinary one. */
sn_window sn_window_reversed(const sn_window *window);
/* Shapes an output as [batch of input 0, channels, the window's output...]. */
sn_status sn_window_output(sn_call *call, int index, sn_type type, int64_t channels,
                           const sn_window *window);

/* Whether each output reads just the input at its own position. */
static inline bool sn_window_is_pointwise(const sn_window *window)
{
    for (int i = 0; i < window->rank; i++) {
        const sn_window_axis *axis = &window->axes[i];
        if (axis->kernel != 1 || axis->stride != 1 || axis->pad_before != 0 || axis->pad_after != 0)
            return false;
    }
    return true;
}

static inline sn_ints sn_spatial_dims(const sn_tensor *tensor)
{
    return (sn_ints){ tensor->dims + 2, tensor->rank - 2 };
}

/* Walks a window's output positions a block at a time, and says where each tap reads. */
typedef struct {
    const sn_window *window;
    int64_t capacity;     /* the most positions in a block */
    int64_t first, count; /* of the current block */
    int64_t *sources;     /* [count][taps]: an offset in the input's plane, or -1 for padding */
} sn_window_walk;

/* `depth` is how many values the caller keeps for each tap, which bounds the size of a block. */
sn_status sn_window_walk_start(sn_call *call, const sn_window *window, int64_t depth,
                               sn_window_walk *walk);
bool sn_window_walk_next(sn_window_walk *walk);

/* AveragePool's divisor is the product of this over the axes. */
int64_t sn_window_taps_counted(const sn_window_axis *axis, int64_t output, bool count_padding);

/* Conv and ConvTranspose also take integers, and are exact while sums stay below 2^53. */
#define SN_WINDOW_OPS(EACH)                                                                        \
    EACH(sn_op_conv), EACH(sn_op_conv_transpose), EACH(sn_op_deform_conv), EACH(sn_op_col2im),     \
        EACH(sn_op_causal_conv_with_state), EACH(sn_op_max_pool), EACH(sn_op_average_pool),        \
        EACH(sn_op_lp_pool), EACH(sn_op_max_unpool), EACH(sn_op_global_average_pool),              \
        EACH(sn_op_global_max_pool), EACH(sn_op_global_lp_pool)
extern const sn_op SN_WINDOW_OPS(SN_OP_NAME);

/* Checks X, W and a bias at input `bias_input` against each other, as Conv takes them. */
sn_status sn_conv_check(const sn_call *call, int bias_input);
int64_t sn_conv_flops(const sn_call *call);
/* The p of LpPool and GlobalLpPool, which is a float in opset 1 and an integer since. */
sn_status sn_pool_power(const sn_call *call, double *power);

#endif
