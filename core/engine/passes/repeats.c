/* A constant that an export has repeated for each entry of the batch is broadcast instead. The
 * rules that follow then see what they would at a batch of one, and so the bits are the same. */
#include <string.h>

#include "core/engine/ops/elementwise/elementwise.h"
#include "core/engine/ops/matrix/matrix.h"
#include "core/engine/ops/move/move.h"
#include "core/engine/passes/rewrite.h"

static bool broadcasts_batch(const sn_node *node, int slot)
{
    const sn_op *op = node->op;
    const int rank = node->out[0]->tensor.rank;
    if (op == &sn_op_mat_mul)
        return slot == 1 && rank >= 3 && node->in[0]->tensor.rank == rank;
    const bool is_arithmetic =
        op == &sn_op_add || op == &sn_op_sub || op == &sn_op_mul || op == &sn_op_div;
    return is_arithmetic && node->opset >= 7 && rank >= 1;
}

/* The constant that starts with what every entry of the value holds, or NULL. */
static const sn_value *repeated_constant(const sn_value *value)
{
    const sn_tensor *tensor = &value->tensor;
    const size_t size = sn_byte_size(tensor), entry = size / (size_t)tensor->dims[0];
    if (sn_is_constant(value)) {
        const char *data = tensor->data;
        return memcmp(data, data + entry, size - entry) == 0 ? value : NULL;
    }
    /* A large repetition is not folded. */
    const sn_node *node = value->producer;
    if (!node || (node->op != &sn_op_expand && node->op != &sn_op_tile))
        return NULL;
    const sn_tensor *source = &node->in[0]->tensor;
    const bool is_one_entry = sn_is_constant(node->in[0]) && sn_byte_size(source) == entry &&
                              (source->rank < tensor->rank || source->dims[0] == 1);
    return is_one_entry ? node->in[0] : NULL;
}

static bool has_whole_batch(const sn_value *value, const sn_tensor *output)
{
    return value->tensor.rank == output->rank && value->tensor.dims[0] == output->dims[0];
}

bool sn_broadcast_repeats(sn_planning *planning, sn_node *node)
{
    if (node->in_count != 2 || !sn_is_float_node(node))
        return false;
    const sn_tensor *output = &node->out[0]->tensor;
    for (int slot = 0; slot < 2; slot++) {
        if (!broadcasts_batch(node, slot) || output->dims[0] == 1 ||
            !has_whole_batch(node->in[0], output) || !has_whole_batch(node->in[1], output))
            continue;
        const sn_value *source = repeated_constant(node->in[slot]);
        sn_tensor shape = node->in[slot]->tensor;
        shape.dims[0] = 1;
        sn_value *entry = source ? sn_add_floats(planning, &shape, source->tensor.data) : NULL;
        if (!entry)
            continue;
        entry->is_lasting = source->is_lasting;
        sn_set_input(planning, node, slot, entry);
        return true;
    }
    return false;
}
