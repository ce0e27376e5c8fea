/* The order of the optimizer's rules. Each is one sweep, so the whole is linear in the nodes. */
#include <assert.h>

#include "core/base/memory.h"
#include "core/base/numbers.h"
#include "core/engine/ops/matrix/matrix.h"
#include "core/engine/ops/move/move.h"
#include "core/engine/passes/fold.h"
#include "core/engine/passes/rewrite.h"

typedef struct {
    const char *name;
    sn_rule *apply;
} named_rule;

/* These see weights that are still float16, or still behind a DequantizeLinear. */
static const named_rule rules_before_folding[] = {
    { "skip identity", sn_skip_identity },
    { "widen half floats", sn_widen_half_floats },
    { "broadcast expansions", sn_broadcast_expansions },
    { "prefer unsigned bytes", sn_prefer_unsigned_bytes },
    { "split group norm", sn_split_group_norm },
    { "sink dequantizer", sn_sink_dequantizer },
    { "hoist quantizer", sn_hoist_quantizer },
    { "make integer gemm", sn_make_integer_gemm },
    { "extend integer gemm", sn_extend_integer_gemm },
    { "multiply bytes in floats", sn_multiply_bytes_in_floats },
};

static const named_rule rules_after_folding[] = {
    { "broadcast repeats", sn_broadcast_repeats },
    /* Patterns of the file's own operators. */
    { "fuse gelu", sn_fuse_gelu },
    { "fuse gates", sn_fuse_gates },
    { "fuse hard swish", sn_fuse_hard_swish },
    { "fuse layer norm", sn_fuse_layer_norm },
    { "fuse attention", sn_fuse_attention },
    /* GEMMs take in what they can of the arithmetic that follows them. */
    { "make gemm", sn_make_gemm },
    { "fuse scale and bias", sn_fuse_scale_and_bias },
    { "limit depthwise bias", sn_limit_depthwise_bias },
    { "hoist conv above resize", sn_hoist_conv_above_resize },
    { "hoist pool above conv", sn_hoist_pool_above_conv },
    { "make quantization formula", sn_make_quantization_formula },
    { "average bytes", sn_average_bytes },
    { "make formula", sn_make_formula },
    { "merge formulas", sn_merge_formulas },
    { "merge dequantizers", sn_merge_dequantizers },
    { "fuse attention with formulas", sn_fuse_attention_with_formulas },
    { "fuse epilogue", sn_fuse_epilogue },
    { "make subpixel conv", sn_make_subpixel_conv },
    { "hoist gather", sn_hoist_gather },
    /* Concats that producers can then write straight into. */
    { "rejoin split", sn_rejoin_split },
    { "share concat prefix", sn_share_concat_prefix },
    /* After every rule that edits a GEMM's inputs, as those expect no prologue. */
    { "fuse prologue", sn_fuse_prologue },
    { "multiply in bf16", sn_multiply_in_bf16 },
};

/* Each value must be made before it is read, and know all its readers. */
static bool is_well_formed(const sn_graph *graph)
{
    for (const sn_node *node = graph->first; node; node = node->next) {
        for (int i = 0; i < node->in_count + node->capture_count; i++) {
            const sn_value *input = node->in[i];
            if (input && (input->use_count < 1 || node->in_uses[i].node != node ||
                          (input->producer && input->producer->order > node->order)))
                return false;
        }
        for (int i = 0; i < node->out_count; i++)
            if (node->out[i] && node->out[i]->producer != node)
                return false;
    }
    return true;
}

static void count_rewrites(sn_planning *planning, const char *name, int count)
{
    sn_rewrite_count *rewrites = sn_arena_grow(planning->arena, planning->rewrites,
                                               planning->rewrite_count, sizeof *rewrites);
    if (!rewrites)
        return;
    planning->rewrites = rewrites;
    rewrites[planning->rewrite_count++] = (sn_rewrite_count){ name, count };
}

static sn_status sweep(sn_planning *planning, const named_rule *rules, int rule_count)
{
    for (const named_rule *rule = rules; rule < rules + rule_count; rule++) {
        int count = 0;
        for (sn_node *node = planning->graph->first; node && !planning->arena->failed;
             node = node->next)
            count += sn_node_is_static(node) && rule->apply(planning, node);
        if (count > 0)
            count_rewrites(planning, rule->name, count);
        if (planning->arena->failed)
            return sn_fail_no_memory(planning->error);
        assert(count == 0 || is_well_formed(planning->graph));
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

sn_status sn_optimize(sn_planning *planning)
{
    sn_status status = sweep(planning, rules_before_folding, SN_COUNT_OF(rules_before_folding));
    if (status == SN_OK)
        status = fold_the_rest(planning);
    if (status == SN_OK)
        status = sweep(planning, rules_after_folding, SN_COUNT_OF(rules_after_folding));
    if (status == SN_OK && planning->uses_bf16)
        sn_store_in_bf16(planning);
    return status == SN_OK && planning->arena->failed ? sn_fail_no_memory(planning->error) : status;
}
