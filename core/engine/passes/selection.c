/* The operators whose kernels do not mind what type their elements are stored in. */
#include "core/engine/ops/index/index.h"
#include "core/engine/ops/move/move.h"
#include "core/engine/ops/reduce/reduce.h"
#include "core/engine/ops/sample/sample.h"
#include "core/engine/passes/rewrite.h"

static bool read_pool_window(sn_planning *planning, const sn_node *node, sn_window *window)
{
    sn_call call;
    if (!sn_inspect(planning, node, &call))
        return false;
    sn_pool_window(&call, window);
    for (int i = 0; i < window->rank; i++)
        for (int64_t at = 0; at < window->axes[i].output; at++)
            if (sn_window_taps_counted(&window->axes[i], at, false) == 0)
                return false;
    return sn_has_window_rows(window);
}

static bool copies_nearest_pixels(sn_planning *planning, const sn_node *node)
{
    sn_call call;
    sn_resize resize;
    if (node->op == &sn_op_fused_resize)
        resize = *(const sn_resize *)node->params;
    else if (!sn_inspect(planning, node, &call) || sn_resize_resolve(&call, &resize) != SN_OK)
        return false;
    if (resize.mode != SN_RESIZE_NEAREST || resize.transform == SN_RESIZE_TF_CROP_AND_RESIZE ||
        resize.rank != 4)
        return false;
    bool is_kept[4];
    for (int axis = 0; axis < 4; axis++) {
        sn_resize_table table;
        if (!sn_resize_table_build(&resize, axis, planning->arena, &table) || table.taps > 1)
            return false;
        is_kept[axis] = table.is_identity;
    }
    return is_kept[0] && (is_kept[1] || is_kept[3]);
}

static bool repeats_borders(sn_planning *planning, const sn_node *pad)
{
    sn_call call;
    return !sn_node_input(pad, 2) && sn_inspect(planning, pad, &call) &&
           sn_pad_resolve(&call).mode != SN_PAD_CONSTANT;
}

bool sn_only_selects(sn_planning *planning, const sn_node *node)
{
    const sn_op *op = node->op;
    sn_window window;
    if (op == &sn_op_max_pool)
        return (node->out_count == 1 || !node->out[1]) && read_pool_window(planning, node, &window);
    if (op == &sn_op_resize || op == &sn_op_upsample || op == &sn_op_fused_resize)
        return copies_nearest_pixels(planning, node);
    if (op == &sn_op_pad)
        return repeats_borders(planning, node);
    return (op->flags & SN_OP_RESHAPES) || op == &sn_op_transpose || op == &sn_op_slice ||
           op == &sn_op_split || op == &sn_op_concat || op == &sn_op_gather;
}

bool sn_averages_pixels(sn_planning *planning, const sn_node *node, bool may_count_padding)
{
    sn_call call;
    sn_window window;
    if (node->op == &sn_op_reduce_mean) {
        const int rank = node->in[0]->tensor.rank;
        return sn_is_float_node(node) && rank > 2 && sn_inspect(planning, node, &call) &&
               sn_reduce_axes(&call) == (1U << rank) - 4;
    }
    if (node->op != &sn_op_average_pool || !sn_is_float_node(node) ||
        !read_pool_window(planning, node, &window))
        return false;
    const bool counts_padding = ((const sn_window_params *)node->params)->count_include_pad;
    for (int i = 0; i < window.rank && counts_padding && !may_count_padding; i++)
        if (window.axes[i].pad_before > 0 || window.axes[i].pad_after > 0)
            return false;
    return true;
}
