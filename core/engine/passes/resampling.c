/* A pointwise convolution commutes with enlarging a map and with averaging it, so it is done where
 * the map is small. Feature pyramids do the first, and DenseNet's transitions the second. */
#include "core/engine/ops/move/move.h"
#include "core/engine/ops/sample/sample.h"
#include "core/engine/passes/formulas.h"

/* With less, the extra pass over the output costs as much as is saved. */
enum { FEWEST_CHANNELS = 32, LEAST_GROWTH = 2 };

static bool is_bare_pointwise(const sn_node *node)
{
    const sn_fused_gemm *gemm = node->params;
    return node->op == &sn_op_fused_conv && gemm->groups == 1 && !gemm->integer &&
           gemm->epilogue.term_count == 0 && gemm->window.rank == 2 &&
           sn_window_is_pointwise(&gemm->window) && sn_is_constant(node->in[1]);
}

static void fit_window(sn_window *pointwise, const sn_tensor *map)
{
    for (int i = 0; i < pointwise->rank; i++)
        pointwise->axes[i].input = pointwise->axes[i].output = map->dims[2 + i];
    pointwise->input_size = pointwise->output_size = map->dims[2] * map->dims[3];
}

/* Whether the value comes from a Resize that enlarges the height and width, and does no more. */
static bool is_enlarged(sn_planning *planning, const sn_value *value, sn_resize *resize)
{
    const sn_node *node = value->producer;
    sn_call call;
    if (!node || (node->op != &sn_op_resize && node->op != &sn_op_upsample) ||
        !sn_is_float_node(node) || !sn_inspect(planning, node, &call) ||
        sn_resize_resolve(&call, resize) != SN_OK ||
        resize->transform == SN_RESIZE_TF_CROP_AND_RESIZE)
        return false;
    for (int axis = 0; axis < 2; axis++) {
        const sn_resize_axis *spatial = &resize->axes[2 + axis];
        sn_resize_table table;
        if (spatial->numerator < spatial->denominator ||
            !sn_resize_table_build(resize, axis, planning->arena, &table) || !table.is_identity)
            return false;
    }
    return sn_count(&value->tensor) / LEAST_GROWTH >= sn_count(&node->in[0]->tensor);
}

/* It is the convolution's output that is then enlarged, and blending that can cost more. */
static bool is_worth_it(const sn_resize *resize, int64_t channels, int64_t output_channels)
{
    return channels >= FEWEST_CHANNELS &&
           (resize->mode == SN_RESIZE_NEAREST || output_channels <= channels);
}

/* Resize(the convolution's share of the map that `enlarged` came from) */
static sn_value *mix_and_enlarge(sn_planning *planning, sn_node *conv, const sn_value *enlarged,
                                 int64_t first_channel, sn_resize resize)
{
    sn_value *const in[] = { enlarged->producer->in[0], conv->in[1] };
    sn_tensor shape = in[0]->tensor;
    shape.dims[1] = conv->out[0]->tensor.dims[1];
    sn_fused_gemm gemm = *(const sn_fused_gemm *)conv->params;
    gemm.bias = NULL;
    gemm.first_channel += first_channel;
    fit_window(&gemm.window, &shape);
    sn_value *mixed = sn_insert_before(planning, conv, conv->op, &gemm, in, 2, &shape);
    resize.axes[1] = (sn_resize_axis){ shape.dims[1], shape.dims[1], 1, 1, 0, 1 };
    return mixed ? sn_insert_before(planning, conv, &sn_op_fused_resize, &resize, &mixed, 1,
                                    &conv->out[0]->tensor)
                 : NULL;
}

/* Conv(Concat(Resize(a), b))  =>  Conv(b) + Resize(Conv(a)), each with its part of the weights. */
bool sn_hoist_conv_above_resize(sn_planning *planning, sn_node *node)
{
    if (!is_bare_pointwise(node))
        return false;
    const sn_node *concat = sn_producer_if(node->in[0], &sn_op_concat);
    sn_call call;
    if (!concat || concat->in_count != 2 || !sn_is_float_node(concat) ||
        !sn_inspect(planning, concat, &call) || sn_concat_axis(&call) != 1)
        return false;
    for (int side = 0; side < 2; side++) {
        const int64_t starts[] = { 0, concat->in[0]->tensor.dims[1] };
        sn_resize resize;
        if (!is_enlarged(planning, concat->in[side], &resize) ||
            !is_worth_it(&resize, concat->in[side]->tensor.dims[1], node->out[0]->tensor.dims[1]))
            continue;
        sn_value *const in[] = {
            concat->in[1 - side],
            node->in[1],
            NULL,
            mix_and_enlarge(planning, node, concat->in[side], starts[side], resize),
        };
        sn_fused_gemm gemm = *(const sn_fused_gemm *)node->params;
        gemm.first_channel += starts[1 - side];
        gemm.epilogue = sn_formula_that_adds;
        return in[3] && sn_replace_node(planning, node, node->op, &gemm, in, 4, node->ops);
    }
    return false;
}

/* Padding would have no share of the convolution's bias. */
static bool shrinks_without_padding(sn_planning *planning, const sn_node *pool)
{
    sn_call call;
    sn_window window;
    if (!sn_inspect(planning, pool, &call))
        return false;
    sn_pool_window(&call, &window);
    for (const sn_window_axis *axis = window.axes; axis < window.axes + window.rank; axis++)
        if (axis->pad_before != 0 || axis->pad_after != 0 ||
            (axis->output - 1) * axis->stride >= axis->input)
            return false;
    return window.input_size / LEAST_GROWTH >= window.output_size;
}

/* AveragePool(Conv(x))  =>  Conv(AveragePool(x)) */
bool sn_hoist_pool_above_conv(sn_planning *planning, sn_node *node)
{
    if (node->op != &sn_op_average_pool || !sn_is_float_node(node))
        return false;
    const sn_node *conv = node->in[0]->producer;
    if (!conv || !is_bare_pointwise(conv) || node->in[0]->use_count > 1 ||
        node->in[0]->tensor.dims[1] < FEWEST_CHANNELS || !shrinks_without_padding(planning, node))
        return false;
    sn_tensor shape = node->out[0]->tensor;
    shape.dims[1] = conv->in[0]->tensor.dims[1];
    sn_value *const in[] = {
        sn_insert_before(planning, node, node->op, node->params, conv->in, 1, &shape),
        conv->in[1],
    };
    sn_fused_gemm gemm = *(const sn_fused_gemm *)conv->params;
    fit_window(&gemm.window, &shape);
    const char *name = conv->name;
    sn_node *mixer =
        in[0] ? sn_replace_node(planning, node, conv->op, &gemm, in, 2, conv->ops) : NULL;
    if (mixer)
        mixer->name = name;
    return mixer;
}
