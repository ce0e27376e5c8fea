#include "core/engine/passes/fold.h"

#include "core/base/memory.h"
#include "core/base/numbers.h"
#include "core/engine/graph/call.h"

/* A result may be as large as the first, or as the second times the inputs (int4 to double). */
enum { ALWAYS_FOLDED_BYTES = 4 << 20, LARGEST_GROWTH = 8, DEEPEST_SEARCH = 12 };
/* A link that is read again is computed again from the chain's start, so chains are kept short. */
enum { SMALLEST_DEFERRED_BYTES = 4 << 10, LONGEST_CHAIN = 64 };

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
        if (node->in[i] &&
            (!sn_will_be_constant(node->in[i]) || holds_pointers(&node->in[i]->tensor)))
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
        if (node->in[i] && (node->in[i]->varies || !sn_will_be_constant(node->in[i])))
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

/* The link before this one in a chain. A node that is being folded has at most one. */
static sn_value *deferred_input(const sn_node *node)
{
    for (int i = 0; i < node->in_count; i++)
        if (node->in[i] && node->in[i]->is_deferred)
            return node->in[i];
    return NULL;
}

/* The nodes whose results lead to the last one's without being kept, first to last. */
typedef struct {
    const sn_node **links;
    int count;
} chain;

static chain chain_to(const sn_node *last, sn_arena *arena)
{
    int count = 1;
    for (const sn_value *in = deferred_input(last); in; in = deferred_input(in->producer))
        count++;
    const sn_node **links = sn_arena_array(arena, count, sizeof(void *));
    if (!links)
        return (chain){ 0 };
    links[count - 1] = last;
    for (int i = count - 1; i > 0; i--)
        links[i - 1] = deferred_input(links[i])->producer;
    return (chain){ links, count };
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
static sn_status run_on_aligned(sn_planning *planning, const sn_node *node)
{
    sn_arena *scratch = planning->host->scratch;
    sn_call call = { .host = planning->host, .error = planning->error };
    const sn_tensor **in = NULL;
    if (!sn_call_open(&call, node, scratch, &in, NULL))
        return sn_fail_no_memory(planning->error);
    for (int i = 0; i < call.in_count; i++) {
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
        call.out[0] && call.out[0]->data ? sn_call_run(&call) : sn_call_evaluate(&call);
    return status == SN_OK ? SN_OK : sn_call_blame(&call);
}

static sn_status run_node(sn_planning *planning, const sn_node *node)
{
    const sn_arena_mark mark = sn_arena_save(planning->host->scratch);
    sn_status status = sn_planning_poll(planning);
    if (status == SN_OK)
        status = run_on_aligned(planning, node);
    sn_arena_rewind(planning->host->scratch, mark);
    return status;
}

/* Gives back what a link has read: pages of the file, and the result of the link before it. */
static void release_inputs(const sn_planning *planning, const sn_node *link)
{
    for (int i = 0; i < link->in_count; i++) {
        if (!link->in[i])
            continue;
        sn_tensor *tensor = &link->in[i]->tensor;
        if (link->in[i]->is_deferred) {
            sn_free(planning->model->arena.allocator, tensor->data, sn_byte_size(tensor));
            tensor->data = NULL;
        } else if (sn_byte_size(tensor) > SN_SMALL_CONSTANT) {
            sn_model_release_pages(planning->model, tensor->data, sn_byte_size(tensor));
        }
    }
}

/* The store gives nothing back, so the last link's memory, `kept`, is taken as late as it can be.
 */
static sn_status give_memory(sn_planning *planning, const sn_node *link, bool is_last, char **kept)
{
    if (!is_last) {
        sn_tensor *out = &link->out[0]->tensor;
        out->data = sn_alloc(planning->model->arena.allocator, sn_byte_size(out));
        return out->data ? SN_OK : sn_fail_no_memory(planning->error);
    }
    *kept = sn_store_allocate(&planning->model->store, place_outputs(link, NULL));
    place_outputs(link, *kept);
    return *kept ? SN_OK : sn_fail_no_memory(planning->error);
}

static sn_status run_chain(sn_planning *planning, chain nodes, char **kept)
{
    sn_status status = SN_OK;
    for (int i = 0; i < nodes.count; i++) {
        const sn_node *link = nodes.links[i];
        if (status == SN_OK)
            status = sn_planning_poll(planning);
        if (status == SN_OK)
            status = give_memory(planning, link, i == nodes.count - 1, kept);
        if (status == SN_OK)
            status = run_node(planning, link);
        release_inputs(planning, link);
    }
    return status;
}

static sn_status find_or_compute(sn_planning *planning, const sn_node *node)
{
    sn_store *store = &planning->model->store;
    sn_bytes key = { .arena = planning->host->scratch };
    const chain nodes = chain_to(node, key.arena);
    for (int i = 0; i < nodes.count; i++)
        sn_fold_key_add(&key, nodes.links[i]);
    if (key.arena->failed)
        return sn_fail_no_memory(planning->error);
    char *memory = sn_store_find(store, key.data, key.size);
    if (memory) {
        place_outputs(node, memory);
        return SN_OK;
    }
    const sn_status status = run_chain(planning, nodes, &memory);
    if (status != SN_OK)
        return status;
    return sn_store_add(store, key.data, key.size, memory) ? SN_OK
                                                           : sn_fail_no_memory(planning->error);
}

static sn_status fold_into_store(sn_planning *planning, const sn_node *node)
{
    const sn_arena_mark mark = sn_arena_save(planning->host->scratch);
    const sn_status status = find_or_compute(planning, node);
    sn_arena_rewind(planning->host->scratch, mark);
    return status;
}

static sn_status fold_into_plan(sn_planning *planning, const sn_node *node)
{
    sn_status status = run_node(planning, node);
    for (int i = 0; i < node->out_count; i++) {
        sn_tensor *out = node->out[i] ? &node->out[i]->tensor : NULL;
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

/* The constant whose data the node's result can share, or NULL. */
static const sn_value *reshaped_constant(const sn_node *node)
{
    return (node->op->flags & SN_OP_RESHAPES) && sn_is_constant(node->in[0]) ? node->in[0] : NULL;
}

sn_status sn_fold_node(sn_planning *planning, sn_node *node)
{
    if (!can_fold(node))
        return SN_OK;
    const sn_value *reshaped = reshaped_constant(node);
    const bool is_lasting = reshaped ? reshaped->is_lasting : comes_from_weights(node);
    if (reshaped) {
        node->out[0]->tensor.data = reshaped->tensor.data;
    } else {
        const sn_status status =
            is_lasting ? fold_into_store(planning, node) : fold_into_plan(planning, node);
        if (status != SN_OK)
            return status;
    }
    const bool varies = varies_with_shapes(node);
    for (int i = 0; i < node->out_count; i++) {
        if (!node->out[i])
            continue;
        node->out[i]->known = SN_KNOWN_DATA;
        node->out[i]->is_deferred = false;
        node->out[i]->is_lasting = is_lasting;
        node->out[i]->varies = varies;
    }
    sn_graph_remove_node(planning->graph, node);
    return SN_OK;
}

sn_status sn_fold_deferred(sn_planning *planning, sn_value *const *values, int count)
{
    sn_status status = SN_OK;
    for (int i = 0; i < count && status == SN_OK; i++)
        if (values[i] && values[i]->is_deferred)
            status = sn_fold_node(planning, values[i]->producer);
    return status;
}

/* Leaves one input deferred, if the node is its first reader. What has several is worth keeping. */
static sn_status join_a_chain(sn_planning *planning, const sn_node *node)
{
    sn_value *chained = NULL;
    sn_status status = SN_OK;
    for (int i = 0; i < node->in_count && status == SN_OK; i++) {
        sn_value *input = node->in[i];
        if (!chained && input && input->is_deferred && !input->was_chained) {
            chained = input;
            chained->was_chained = true;
        }
        if (input != chained)
            status = sn_fold_deferred(planning, &input, 1);
    }
    return status;
}

static bool is_worth_deferring(const sn_node *node)
{
    return node->out_count == 1 && node->out[0] && !reshaped_constant(node) &&
           sn_byte_size(&node->out[0]->tensor) >= SMALLEST_DEFERRED_BYTES;
}

sn_status sn_fold_or_defer(sn_planning *planning, sn_node *node)
{
    const bool is_link = can_fold(node) && comes_from_weights(node);
    const sn_status status =
        is_link ? join_a_chain(planning, node)
                : sn_fold_deferred(planning, node->in, node->in_count + node->capture_count);
    if (status != SN_OK)
        return status;
    const sn_value *previous = deferred_input(node);
    const int length = previous ? previous->chain_length + 1 : 1;
    if (!is_link || !is_worth_deferring(node) || length == LONGEST_CHAIN)
        return sn_fold_node(planning, node);
    node->out[0]->chain_length = (uint8_t)length;
    node->out[0]->is_deferred = true;
    node->out[0]->is_lasting = true;
    return SN_OK;
}

static sn_status fold_upstream(sn_planning *planning, sn_value *value, int depth)
{
    sn_node *producer = value->producer;
    if (value->is_deferred)
        return sn_fold_node(planning, producer);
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
