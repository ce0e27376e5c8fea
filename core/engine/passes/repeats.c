/* A constant that an export has repeated for each entry of the batch is broadcast instead. The
 * rules that follow then see what they would at a batch of one, and so the bits are the same. */
#include <string.h>

#include "core/engine/ops/elementwise/elementwise.h"
#include "core/engine/ops/matrix/matrix.h"
#include "core/engine/ops/move/move.h"
#include "core/engine/passes/fold.h"
#include "core/engine/passes/rewrite.h"

static bool broadcasts_batch(const sn_node *node, int slot)
{
    const sn_op *op = node->op;
    const int rank = node->out[0]->tensor.rank;
    if (op == &sn_op_mat_mul)
        return slot == 1 && rank >= 3;
    const bool is_arithmetic =
        op == &sn_op_add || op == &sn_op_sub || op == &sn_op_mul || op == &sn_op_div;
    return is_arithmetic && node->opset >= 7 && rank >= 1;
}

static bool has_whole_batch(const sn_value *value, const sn_tensor *output)
{
    return value->tensor.rank == output->rank && value->tensor.dims[0] == output->dims[0];
}

/* Returns a value of that shape with what every entry of `all` holds, or NULL. */
typedef sn_value *entry_finder(sn_planning *planning, const sn_value *all, const sn_tensor *shape);

static bool broadcast_entry(sn_planning *planning, sn_node *node, entry_finder *find_entry)
{
    if (node->in_count != 2 || !sn_is_float_node(node))
        return false;
    const sn_tensor *output = &node->out[0]->tensor;
    for (int slot = 0; slot < 2; slot++) {
        if (!broadcasts_batch(node, slot) || output->dims[0] == 1 ||
            !has_whole_batch(node->in[0], output) || !has_whole_batch(node->in[1], output))
            continue;
        sn_tensor shape = node->in[slot]->tensor;
        shape.dims[0] = 1;
        sn_value *entry = find_entry(planning, node->in[slot], &shape);
        if (entry) {
            sn_set_input(planning, node, slot, entry);
            return true;
        }
    }
    return false;
}

static sn_value *entry_of_constant(sn_planning *planning, const sn_value *all,
                                   const sn_tensor *shape)
{
    const char *data = all->tensor.data;
    const size_t size = sn_byte_size(shape), rest = sn_byte_size(&all->tensor) - size;
    if (!sn_is_constant(all) || memcmp(data, data + size, rest) != 0)
        return NULL;
    sn_value *entry = sn_add_floats(planning, shape, all->tensor.data);
    if (entry)
        entry->is_lasting = all->is_lasting;
    return entry;
}

bool sn_broadcast_repeats(sn_planning *planning, sn_node *node)
{
    return broadcast_entry(planning, node, entry_of_constant);
}

/* The same Expand or Tile, for a batch of one. */
static sn_value *entry_of_expansion(sn_planning *planning, const sn_value *all,
                                    const sn_tensor *shape)
{
    sn_node *node = all->producer;
    if (!node || (node->op != &sn_op_expand && node->op != &sn_op_tile) || node->in_count != 2 ||
        !sn_will_be_constant(node->in[0]))
        return NULL;
    const sn_tensor *source = &node->in[0]->tensor;
    if (source->rank == shape->rank && source->dims[0] > 1)
        return NULL;
    if (sn_count(source) == sn_count(shape))
        return sn_insert_before(planning, node, &sn_op_reshaped, NULL, node->in, 1, shape);
    if (all->use_count > 1) /* each reader would get a copy of its own */
        return NULL;
    int64_t *counts = sn_arena_array(planning->arena, shape->rank, sizeof *counts);
    if (!counts)
        return NULL;
    for (int axis = 0; axis < shape->rank; axis++)
        counts[axis] = shape->dims[axis] / (node->op == &sn_op_tile ? source->dims[axis] : 1);
    const sn_tensor list = { .type = SN_INT64, .rank = 1, .dims = { shape->rank }, .data = counts };
    sn_value *const in[] = { node->in[0], sn_graph_add_constant(planning->graph, "", &list) };
    if (!in[1])
        return NULL;
    in[1]->varies = node->in[1]->varies;
    return sn_insert_before(planning, node, node->op, node->params, in, 2, shape);
}

/* Before folding, as the whole batch may be too large for that where one entry is not. */
bool sn_broadcast_expansions(sn_planning *planning, sn_node *node)
{
    return broadcast_entry(planning, node, entry_of_expansion);
}
