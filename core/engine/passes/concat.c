/* A value can be written straight into one Concat only. These rules arrange that it meets one. */
#include "core/engine/ops/move/move.h"
#include "core/engine/passes/rewrite.h"

/* Looking at each part of a wider Concat or Split would take quadratic time. */
enum { MOST_PARTS = 256 };

static int axis_of(sn_planning *planning, const sn_node *node)
{
    sn_call call;
    if (!sn_inspect(planning, node, &call))
        return -1;
    return sn_concat_axis(&call);
}

/* If `part` is a Split's or a Slice's stretch of a value along `axis`, that value and the start. */
static sn_value *cut_from(sn_planning *planning, const sn_value *part, int axis, int64_t *start)
{
    const sn_node *cut = part->producer;
    sn_call call;
    if (!cut || (cut->op != &sn_op_split && cut->op != &sn_op_slice) ||
        cut->out_count > MOST_PARTS || !sn_inspect(planning, cut, &call))
        return NULL;
    const sn_tensor *whole = &cut->in[0]->tensor;
    const sn_slicing slicing =
        cut->op == &sn_op_slice ? sn_slice_resolve(&call) : (sn_slicing){ 0 };
    for (int i = 0; i < whole->rank; i++)
        if ((i != axis && part->tensor.dims[i] != whole->dims[i]) ||
            (cut->op == &sn_op_slice && slicing.step[i] != 1))
            return NULL;
    *start = slicing.start[axis];
    for (int i = 0; cut->op == &sn_op_split && i < cut->out_count; i++)
        if (cut->out[i] == part && sn_split_axis(&call) == axis)
            *start = sn_split_start(&call, i);
    return cut->in[0];
}

static bool replace_run(sn_planning *planning, sn_node *concat, int first, int count,
                        sn_value *whole)
{
    const int in_count = concat->in_count - count + 1;
    sn_value **in = sn_arena_array(planning->arena, in_count, sizeof(void *));
    for (int i = 0; in && i < in_count; i++)
        in[i] = i == first ? whole : concat->in[i < first ? i : i + count - 1];
    return in &&
           sn_replace_node(planning, concat, concat->op, concat->params, in, in_count, concat->ops);
}

/* Concat(..., a, b, ...) where a and b are all of x, in order  =>  Concat(..., x, ...) */
bool sn_rejoin_split(sn_planning *planning, sn_node *node)
{
    if (node->op != &sn_op_concat || node->in_count > MOST_PARTS)
        return false;
    const int axis = axis_of(planning, node);
    const sn_value *whole = NULL;
    int64_t covered = 0;
    for (int i = 0, first = 0; axis >= 0 && i < node->in_count; i++) {
        int64_t start = 0;
        sn_value *source = cut_from(planning, node->in[i], axis, &start);
        if (source != whole || start != covered) {
            whole = start == 0 ? source : NULL;
            covered = 0;
            first = i;
        }
        covered += node->in[i]->tensor.dims[axis];
        if (whole && covered == whole->tensor.dims[axis])
            return replace_run(planning, node, first, i - first + 1, source);
    }
    return false;
}

/* Concat(a, b, c) after y = Concat(a, b)  =>  Concat(y, c), so a DenseNet block is one buffer. */
bool sn_share_concat_prefix(sn_planning *planning, sn_node *node)
{
    if (node->op != &sn_op_concat)
        return false;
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
    return covered > 1 && replace_run(planning, node, 0, covered, whole);
}
