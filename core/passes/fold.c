#include "core/passes/fold.h"

#include <string.h>

#include "core/base/bytes.h"
#include "core/base/memory.h"
#include "core/base/numbers.h"
#include "core/graph/call.h"

/* A result may be as large as the first, or as the second times the inputs (int4 to double). */
enum { ALWAYS_FOLDED_BYTES = 4 << 20, LARGEST_GROWTH = 8, DEEPEST_SEARCH = 12 };

static bool has_subgraph(const sn_node *node)
{
    for (const sn_attribute *attribute = node->attributes; attribute && attribute->name;
         attribute++)
        if (attribute->kind == SN_ATTRIBUTE_GRAPH)
            return true;
    return false;
}

static bool holds_pointers(const sn_tensor *tensor)
{
    return tensor->type == SN_STRING || tensor->type == SN_SEQUENCE;
}

static bool can_fold(const sn_node *node)
{
    const sn_op *op = node->op;
    if ((op->flags & SN_OP_RANDOM) || op->expand || has_subgraph(node))
        return false;
    /* The nodes that fusion makes have only a tuned kernel. */
    if (!op->run && !(op->flags & SN_OP_RESHAPES))
        return false;
    if (op->infer && !sn_node_is_static(node))
        return false;
    if (op->flags & SN_OP_READS_SHAPE)
        return sn_node_is_static(node);

    size_t in_bytes = 0, out_bytes = 0;
    for (int i = 0; i < node->in_count; i++) {
        /* New strings would die with the plan, while a run's results may outlive it. */
        if (node->in[i] && (!sn_is_constant(node->in[i]) || holds_pointers(&node->in[i]->tensor)))
            return false;
        in_bytes += node->in[i] ? sn_byte_size(&node->in[i]->tensor) : 0;
    }
    for (int i = 0; i < node->out_count; i++) {
        if (node->out[i] && holds_pointers(&node->out[i]->tensor))
            return false;
        out_bytes += node->out[i] ? sn_byte_size(&node->out[i]->tensor) : 0;
    }
    return out_bytes <= ALWAYS_FOLDED_BYTES || out_bytes / LARGEST_GROWTH <= in_bytes;
}

static bool varies_with_shapes(const sn_node *node)
{
    for (int i = 0; i < node->in_count; i++)
        if (node->in[i] && (node->in[i]->varies || !sn_is_constant(node->in[i])))
            return true;
    return false;
}

/* Whether the result is the same in every plan, and has a short key. */
static bool comes_from_weights(const sn_node *node)
{
    if (!node->op->infer || (node->op->flags & SN_OP_READS_SHAPE) || varies_with_shapes(node))
        return false;
    bool has_lasting_input = false;
    for (int i = 0; i < node->in_count; i++) {
        const sn_value *input = node->in[i];
        if (input && !input->is_lasting && sn_byte_size(&input->tensor) > SN_SMALL_CONSTANT)
            return false;
        has_lasting_input |= input && input->is_lasting;
    }
    return has_lasting_input;
}

static void add_attribute(sn_bytes *key, const sn_attribute *attribute)
{
    const sn_attribute_value *value = &attribute->value;
    sn_bytes_add_address(key, attribute->name);
    switch (attribute->kind) {
    case SN_ATTRIBUTE_INT:
        sn_bytes_add_int(key, value->integer);
        break;
    case SN_ATTRIBUTE_FLOAT:
        sn_bytes_add(key, &value->real, sizeof value->real);
        break;
    case SN_ATTRIBUTE_INTS:
        sn_bytes_add(key, value->ints.values, (size_t)value->ints.count * sizeof(int64_t));
        break;
    case SN_ATTRIBUTE_FLOATS:
        sn_bytes_add(key, value->floats.values, (size_t)value->floats.count * sizeof(float));
        break;
    default: /* the others start with a pointer to something that lasts as long as the model */
        sn_bytes_add_address(key, value->string);
    }
}

static void add_input(sn_bytes *key, const sn_value *input)
{
    sn_bytes_add_int(key, input ? input->tensor.type : SN_NONE);
    if (!input)
        return;
    const sn_tensor *tensor = &input->tensor;
    sn_bytes_add_int(key, tensor->rank);
    sn_bytes_add(key, tensor->dims, (size_t)tensor->rank * sizeof(int64_t));
    if (input->is_lasting)
        sn_bytes_add_address(key, tensor->data);
    else
        sn_bytes_add(key, tensor->data, sn_byte_size(tensor));
}

static sn_bytes key_of(const sn_node *node, sn_arena *arena)
{
    sn_bytes key = { .arena = arena };
    sn_bytes_add_address(&key, node->op);
    sn_bytes_add_int(&key, node->opset);
    for (const sn_attribute *attribute = node->attributes; attribute && attribute->name;
         attribute++)
        add_attribute(&key, attribute);
    for (int i = 0; i < node->in_count; i++)
        add_input(&key, node->in[i]);
    for (int i = 0; i < node->out_count; i++)
        sn_bytes_add_int(&key, node->out[i] ? (int64_t)sn_byte_size(&node->out[i]->tensor) : -1);
    return key;
}

/* Lays the outputs one after another from `memory`, if given. Returns the bytes that they take. */
static size_t place_outputs(const sn_node *node, char *memory)
{
    size_t size = 0;
    for (int i = 0; i < node->out_count; i++) {
        if (!node->out[i])
            continue;
        if (memory)
            node->out[i]->tensor.data = memory + size;
        size += (size_t)sn_round_up((int64_t)sn_byte_size(&node->out[i]->tensor) + 1, SN_ALIGNMENT);
    }
    return size;
}

/* Runs on short-lived aligned copies: a weight that is folded away is not worth keeping twice. */
static sn_status run_on_aligned(sn_planning *planning, sn_call *call, const sn_tensor **in)
{
    sn_arena *scratch = planning->host->scratch;
    for (int i = 0; i < call->in_count; i++) {
        if (!in[i] || (uintptr_t)in[i]->data % sn_max((int64_t)sn_type_size(in[i]->type), 1) == 0)
            continue;
        sn_tensor *aligned = sn_arena_copy(scratch, in[i], sizeof *aligned);
        void *data = sn_arena_copy(scratch, in[i]->data, sn_byte_size(in[i]));
        if (!aligned || !data)
            return sn_fail_no_memory(planning->error);
        aligned->data = data;
        in[i] = aligned;
    }
    const sn_status status =
        call->out[0] && call->out[0]->data ? sn_call_run(call) : sn_call_evaluate(call);
    return status == SN_OK ? SN_OK : sn_call_blame(call);
}

static sn_status fold_into_store(sn_planning *planning, sn_call *call, const sn_tensor **in)
{
    const sn_node *node = call->node;
    sn_store *store = &planning->model->store;
    const sn_bytes key = key_of(node, planning->host->scratch);
    if (key.arena->failed)
        return sn_fail_no_memory(planning->error);
    char *memory = sn_store_find(store, key.data, key.size);
    if (memory) {
        place_outputs(node, memory);
        return SN_OK;
    }
    memory = sn_store_allocate(store, place_outputs(node, NULL));
    if (!memory)
        return sn_fail_no_memory(planning->error);
    place_outputs(node, memory);
    const sn_status status = run_on_aligned(planning, call, in);
    if (status != SN_OK)
        return status;
    for (int i = 0; i < node->in_count; i++)
        if (node->in[i] && sn_byte_size(&node->in[i]->tensor) > SN_SMALL_CONSTANT)
            sn_model_release_pages(planning->model, node->in[i]->tensor.data,
                                   sn_byte_size(&node->in[i]->tensor));
    return sn_store_add(store, key.data, key.size, memory) ? SN_OK
                                                           : sn_fail_no_memory(planning->error);
}

static sn_status fold_into_plan(sn_planning *planning, sn_call *call, const sn_tensor **in)
{
    sn_status status = run_on_aligned(planning, call, in);
    for (int i = 0; i < call->out_count; i++) {
        sn_tensor *out = call->out[i];
        if (!out || !out->storage)
            continue;
        sn_tensor *folded = sn_arena_grow(planning->arena, planning->folded, planning->folded_count,
                                          sizeof *folded);
        if (!folded) {
            sn_tensor_release(out);
            status = sn_fail_no_memory(planning->error);
            continue;
        }
        folded[planning->folded_count++] = *out;
        planning->folded = folded;
        out->storage = NULL;
    }
    return status;
}

static sn_status compute(sn_planning *planning, const sn_node *node, bool is_lasting)
{
    if (sn_planning_check_in(planning) != SN_OK)
        return planning->error->status;
    sn_arena *scratch = planning->host->scratch;
    const sn_arena_mark mark = sn_arena_save(scratch);
    sn_call call = { .host = planning->host, .error = planning->error };
    const sn_tensor **in = NULL;
    sn_status status = SN_OK;
    if (!sn_call_open(&call, node, scratch, &in, NULL))
        status = sn_fail_no_memory(planning->error);
    else if (is_lasting)
        status = fold_into_store(planning, &call, in);
    else
        status = fold_into_plan(planning, &call, in);
    sn_arena_rewind(scratch, mark);
    return status;
}

sn_status sn_fold_node(sn_planning *planning, sn_node *node)
{
    if (!can_fold(node))
        return SN_OK;
    const sn_value *reshaped = node->op->flags & SN_OP_RESHAPES ? node->in[0] : NULL;
    const bool is_lasting = reshaped ? reshaped->is_lasting : comes_from_weights(node);
    if (reshaped) {
        node->out[0]->tensor.data = reshaped->tensor.data;
    } else {
        const sn_status status = compute(planning, node, is_lasting);
        if (status != SN_OK)
            return status;
    }
    const bool varies = varies_with_shapes(node);
    for (int i = 0; i < node->out_count; i++) {
        if (!node->out[i])
            continue;
        node->out[i]->known = SN_KNOWN_DATA;
        node->out[i]->is_lasting = is_lasting;
        node->out[i]->varies = varies;
    }
    sn_graph_remove_node(planning->graph, node);
    return SN_OK;
}

static sn_status fold_upstream(sn_planning *planning, sn_value *value, int depth)
{
    sn_node *producer = value->producer;
    if (!producer || depth > DEEPEST_SEARCH)
        return SN_OK;
    for (int i = 0; i < producer->in_count; i++) {
        sn_value *input = producer->in[i];
        const sn_status status = input ? fold_upstream(planning, input, depth + 1) : SN_OK;
        if (status != SN_OK || (input && !sn_is_constant(input)))
            return status;
    }
    return sn_fold_node(planning, producer);
}

sn_status sn_fold_value(sn_planning *planning, sn_value *value)
{
    return fold_upstream(planning, value, 0);
}
