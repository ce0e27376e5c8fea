/* A value can be written straight into one Concat only. These rules arrange that it meets one. */
#include "core/ops/move/move.h"
#include "core/passes/rewrite.h"

static int axis_of(sn_planning *planning, const sn_node *node)
{
    sn_call call;
    if (!sn_inspect(planning, node, &call))
        return -1;
    return node->op == &sn_op_concat ? sn_concat_axis(&call) : sn_split_axis(&call);
}

static bool reads_run(const sn_node *concat, int first, sn_value *const *values, int count)
{
    if (count < 2 || first + count > concat->in_count)
        return false;
    for (int i = 0; i < count; i++)
        if (concat->in[first + i] != values[i])
            return false;
    return true;
}

static void replace_run(sn_planning *planning, sn_node *concat, int first, int count,
                        sn_value *whole)
{
    const int in_count = concat->in_count - count + 1;
    sn_value **in = sn_arena_array(planning->arena, in_count, sizeof(void *));
    for (int i = 0; in && i < in_count; i++)
        in[i] = i == first ? whole : concat->in[i < first ? i : i + count - 1];
    if (in)
        sn_replace_node(planning, concat, concat->op, concat->params, in, in_count, concat->ops);
}

/* Concat(..., a, b, ...) where a, b = Split(x)  =>  Concat(..., x, ...) */
void sn_rejoin_split(sn_planning *planning, sn_node *node)
{
    for (int i = 0; node->op == &sn_op_concat && i < node->in_count; i++) {
        const sn_node *split = sn_producer_if(node->in[i], &sn_op_split);
        if (split && reads_run(node, i, split->out, split->out_count) &&
            axis_of(planning, split) == axis_of(planning, node)) {
            replace_run(planning, node, i, split->out_count, split->in[0]);
            return;
        }
    }
}

/* Concat(a, b, c) after y = Concat(a, b)  =>  Concat(y, c), so a DenseNet block is one buffer. */
void sn_share_concat_prefix(sn_planning *planning, sn_node *node)
{
    if (node->op != &sn_op_concat)
        return;
    sn_value *whole = node->in[0];
    int covered = 1;
    /* Earlier Concats have been rewritten, so each link is Concat(the prefix so far, more...). */
    for (const sn_use *use = whole->uses; use;) {
        const sn_node *other = use->node;
        const int added = other->in_count - 1;
        bool extends = other->op == &sn_op_concat && other->in[0] == whole && added > 0 &&
                       other->order < node->order && covered + added < node->in_count;
        for (int i = 0; extends && i < added; i++)
            extends = other->in[i + 1] == node->in[covered + i];
        if (extends && axis_of(planning, other) == axis_of(planning, node)) {
            whole = other->out[0];
            covered += added;
            use = whole->uses;
        } else {
            use = use->next;
        }
    }
    if (covered > 1)
        replace_run(planning, node, 0, covered, whole);
}
