/* The order of the optimiser's rules. Each is one sweep, so the whole is linear in the nodes. */
#include "core/base/memory.h"
#include "core/base/numbers.h"
#include "core/ops/matrix/matrix.h"
#include "core/ops/move/move.h"
#include "core/passes/fold.h"
#include "core/passes/quantised.h"
#include "core/passes/rewrite.h"

/* These see weights that are still float16, or still behind a DequantizeLinear. */
static sn_rule *const rules_before_folding[] = {
    sn_widen_half_floats,
    sn_make_integer_product,
    sn_extend_integer_product,
    sn_keep_levels,
};

static sn_rule *const rules_after_folding[] = {
    /* Patterns of the file's own operators. */
    sn_fuse_gelu,
    sn_fuse_gates,
    sn_fuse_hard_swish,
    sn_fuse_layer_norm,
    sn_fuse_attention,
    /* Products take in what they can of the arithmetic that follows them. */
    sn_make_product,
    sn_fuse_scale_and_bias,
    sn_mix_before_enlarging,
    sn_make_formula,
    sn_merge_formulas,
    sn_fuse_epilogue,
    /* Concats that producers can then write straight into. */
    sn_rejoin_split,
    sn_share_concat_prefix,
};

static sn_status sweep(sn_planning *planning, sn_rule *const *rules, int count)
{
    for (int i = 0; i < count; i++)
        for (sn_node *node = planning->graph->first; node; node = node->next) {
            if (sn_node_is_static(node))
                rules[i](planning, node);
            if (planning->arena->failed)
                return sn_fail_no_memory(planning->error);
        }
    sn_graph_remove_dead_nodes(planning->graph);
    return SN_OK;
}

/* The packer reads a matrix through any strides, so transposing it first would be wasted. */
static bool is_transposed_for_packing(const sn_node *node)
{
    if (node->op != &sn_op_transpose || !sn_is_float_node(node))
        return false;
    const sn_value *matrix = node->out[0];
    const sn_node *reader = sn_sole_reader(matrix);
    return reader && reader->op == &sn_op_mat_mul && reader->in[1] == matrix &&
           matrix->tensor.rank == 2 && !sn_is_constant(reader->in[0]) && sn_node_is_static(reader);
}

static sn_status fold_the_rest(sn_planning *planning)
{
    sn_status status = SN_OK;
    for (sn_node *node = planning->graph->first; node && status == SN_OK; node = node->next)
        if (!is_transposed_for_packing(node))
            status = sn_fold_node(planning, node);
    return status;
}

sn_status sn_optimise(sn_planning *planning)
{
    sn_status status = sweep(planning, rules_before_folding, SN_COUNT_OF(rules_before_folding));
    if (status == SN_OK)
        status = fold_the_rest(planning);
    if (status == SN_OK)
        status = sweep(planning, rules_after_folding, SN_COUNT_OF(rules_after_folding));
    return status;
}
