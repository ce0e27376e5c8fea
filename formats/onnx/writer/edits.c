/* Applying edits to the main graph: new nodes go before their first readers, and whatever the edits
 * leave unread goes away. */
#include <string.h>

#include "core/base/memory.h"
#include "formats/onnx/writer/messages.h"

/* Before it, every initializer must be listed among the inputs too. */
enum { FIRST_IR_WITH_PLAIN_INITIALIZERS = 4 };

typedef struct {
    SnPb__Node *node;
    const char **reads; /* its inputs, and the names that its subgraphs use */
    int64_t read_count, next_read;
    bool is_seen, is_removed;
} node_entry;

typedef struct {
    node_entry *producer;
    int64_t readers;
    bool may_go; /* the edits made it, or took a reader from it */
} name_entry;

typedef struct {
    sn_onnx_draft *draft;
    SnPb__Graph *graph;
    sn_map names;     /* to name_entry */
    sn_map new_names; /* to what they are in the file */
    name_entry spare; /* stands in when memory runs out */
    node_entry *nodes;
    size_t node_count;
} editor;

static name_entry *entry_of(editor *edit, const char *name)
{
    name_entry *entry = sn_map_get_name(&edit->names, name);
    if (entry)
        return entry;
    entry = sn_arena_alloc(edit->draft->arena, sizeof *entry);
    const bool is_added = entry && sn_map_put_name(&edit->names, edit->draft->arena, name, entry);
    return is_added ? entry : &edit->spare;
}

static void index_outputs(editor *edit)
{
    for (node_entry *entry = edit->nodes; entry < edit->nodes + edit->node_count; entry++)
        for (size_t i = 0; i < entry->node->n_output; i++)
            if (entry->node->output[i][0])
                entry_of(edit, entry->node->output[i])->producer = entry;
}

/* A name may be taken by what the graph does not use, or by a value inside a subgraph. */
static void reserve_name(editor *edit, const char *name)
{
    if (!sn_map_get_name(&edit->new_names, name))
        sn_map_put_name(&edit->new_names, edit->draft->arena, name,
                        sn_onnx_name(edit->draft, name, ""));
}

static const char *in_file(const editor *edit, const char *name)
{
    const char *reserved = name ? sn_map_get_name(&edit->new_names, name) : NULL;
    return reserved ? reserved : name;
}

static void reserve_names(editor *edit, const sn_edits *edits)
{
    /* A new node may take over an output that has been given another name. */
    for (int i = 0; i < edits->rewiring_count; i++) {
        const sn_rewiring *r = &edits->rewirings[i];
        if (r->is_output) {
            sn_map_put_name(&edit->new_names, edit->draft->arena, r->node, (void *)r->node);
            reserve_name(edit, r->name);
        }
    }
    for (int i = 0; i < edits->node_count; i++)
        reserve_name(edit, edits->nodes[i].out);
    for (int i = 0; i < edits->constant_count; i++)
        reserve_name(edit, edits->constants[i].name);
}

static sn_status rewire(editor *edit, const sn_rewiring *rewiring, sn_error *error)
{
    const node_entry *entry = entry_of(edit, rewiring->node)->producer;
    const size_t slot = (size_t)rewiring->slot;
    if (!entry || (rewiring->is_output && slot >= entry->node->n_output))
        return sn_fail(error, SN_UNSUPPORTED, "no node of the main graph gives \"%s\"",
                       rewiring->node);
    const char *name = in_file(edit, rewiring->name);
    if (rewiring->is_output) {
        entry->node->output[slot] = (char *)name;
        entry_of(edit, name)->may_go = true;
        return SN_OK;
    }
    if (slot < entry->node->n_input)
        entry_of(edit, entry->node->input[slot])->may_go = true;
    sn_onnx_set_input(edit->draft, entry->node, slot, name);
    return SN_OK;
}

static void add_node(editor *edit, const sn_new_node *wanted)
{
    const char *output = in_file(edit, wanted->out);
    SnPb__Node *node = sn_onnx_node(edit->draft, wanted->op, NULL, output);
    for (size_t i = 0; i < SN_NEW_NODE_INPUTS; i++)
        sn_onnx_set_input(edit->draft, node, i, in_file(edit, wanted->in[i]));
    if (wanted->has_axis)
        sn_onnx_set_int(edit->draft, node, "axis", wanted->axis);
    entry_of(edit, output)->may_go = true;
    if (node)
        edit->nodes[edit->node_count++].node = node;
}

static void add_constants(editor *edit, const sn_edits *edits)
{
    SnPb__Graph *graph = edit->graph;
    SnPb__Tensor **all = sn_onnx_lengthen(edit->draft, graph->initializer, graph->n_initializer,
                                          (size_t)edits->constant_count);
    for (int i = 0; all && i < edits->constant_count; i++) {
        const sn_new_constant *constant = &edits->constants[i];
        const char *name = in_file(edit, constant->name);
        graph->initializer = all;
        all[graph->n_initializer++] = sn_onnx_tensor(edit->draft, name, &constant->tensor);
        entry_of(edit, name)->may_go = true;
        sn_map_put_name(&edit->draft->added_constants, edit->draft->arena, name, edit->draft);
    }
}

/* ---- Who reads what ---- */

static void add_read(sn_onnx_draft *draft, node_entry *entry, const char *name)
{
    const char **reads =
        sn_arena_grow(draft->arena, (void *)entry->reads, entry->read_count, sizeof *reads);
    if (!reads)
        return;
    reads[entry->read_count++] = name;
    entry->reads = reads;
}

static sn_status note_inputs(const sn_visitor *visitor, SnPb__Node *node)
{
    for (size_t i = 0; i < node->n_input; i++)
        add_read(visitor->draft, visitor->context, node->input[i]);
    return SN_OK;
}

static sn_status note_outputs(const sn_visitor *visitor, SnPb__Graph *subgraph)
{
    for (size_t i = 0; i < subgraph->n_output; i++)
        add_read(visitor->draft, visitor->context, subgraph->output[i]->name);
    return SN_OK;
}

static void count_readers(editor *edit)
{
    for (node_entry *entry = edit->nodes; entry < edit->nodes + edit->node_count; entry++) {
        const sn_visitor visitor = {
            .draft = edit->draft, .context = entry, .node = note_inputs, .graph = note_outputs
        };
        sn_visit_node(&visitor, entry->node);
        for (int64_t i = 0; i < entry->read_count; i++)
            entry_of(edit, entry->reads[i])->readers++;
    }
    for (size_t i = 0; i < edit->graph->n_output; i++)
        entry_of(edit, edit->graph->output[i]->name)->readers++;
}

/* A depth-first sort, which keeps an order that is right already. */
static void sort_nodes(editor *edit, node_entry **order, node_entry **stack)
{
    size_t placed = 0, height = 0;
    for (node_entry *root = edit->nodes; root < edit->nodes + edit->node_count; root++) {
        if (!root->is_seen)
            stack[height++] = root;
        root->is_seen = true;
        while (height > 0) {
            node_entry *top = stack[height - 1];
            if (top->next_read == top->read_count) {
                order[placed++] = stack[--height];
                continue;
            }
            node_entry *producer = entry_of(edit, top->reads[top->next_read++])->producer;
            if (producer && !producer->is_seen) {
                producer->is_seen = true;
                stack[height++] = producer;
            }
        }
    }
}

/* ---- Removing ---- */

static bool is_gone(editor *edit, const char *name)
{
    const name_entry *entry = entry_of(edit, name);
    return entry->may_go && entry->readers == 0;
}

static void remove_if_unread(editor *edit, node_entry *entry)
{
    const SnPb__Node *node = entry->node;
    bool may_go = false;
    for (size_t i = 0; i < node->n_output; i++) {
        if (node->output[i][0] && entry_of(edit, node->output[i])->readers > 0)
            return;
        may_go |= node->output[i][0] && is_gone(edit, node->output[i]);
    }
    entry->is_removed = may_go;
    for (int64_t i = 0; may_go && i < entry->read_count; i++) {
        name_entry *read = entry_of(edit, entry->reads[i]);
        read->readers--;
        read->may_go = true;
    }
}

static void remove_initializers(editor *edit)
{
    SnPb__Graph *graph = edit->graph;
    const bool lists_them = edit->draft->file->ir_version < FIRST_IR_WITH_PLAIN_INITIALIZERS;
    sn_map unlisted = { 0 };
    size_t kept = 0;
    for (size_t i = 0; i < graph->n_initializer; i++) {
        SnPb__Tensor *tensor = graph->initializer[i];
        if (lists_them || is_gone(edit, tensor->name))
            sn_map_put_name(&unlisted, edit->draft->arena, tensor->name, tensor);
        if (!is_gone(edit, tensor->name))
            graph->initializer[kept++] = tensor;
    }
    graph->n_initializer = kept;
    kept = 0;
    for (size_t i = 0; i < graph->n_input; i++)
        if (!sn_map_get_name(&unlisted, graph->input[i]->name))
            graph->input[kept++] = graph->input[i];
    graph->n_input = kept;
    if (lists_them) {
        edit->draft->file->has_ir_version = true;
        edit->draft->file->ir_version = FIRST_IR_WITH_PLAIN_INITIALIZERS;
    }
}

/* A declaration starts with its name, as every writer puts the fields in order. */
static bool declares_what_is_gone(editor *edit, const ProtobufCMessageUnknownField *field)
{
    enum { NAME_TAG = 1 << 3 | PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED };
    sn_span rest = { field->data, field->len };
    uint64_t size, tag, length;
    if (field->tag != SN_GRAPH_VALUE_INFO || !sn_wire_take_varint(&rest, &size) ||
        !sn_wire_take_varint(&rest, &tag) || tag != NAME_TAG ||
        !sn_wire_take_varint(&rest, &length) || length > rest.size)
        return false;
    const char *name = sn_arena_text(edit->draft->arena, (const char *)rest.bytes, (size_t)length);
    return name && is_gone(edit, name);
}

static void remove_declarations(editor *edit)
{
    ProtobufCMessage *graph = &edit->graph->base;
    unsigned kept = 0;
    for (unsigned i = 0; i < graph->n_unknown_fields; i++)
        if (!declares_what_is_gone(edit, &graph->unknown_fields[i]))
            graph->unknown_fields[kept++] = graph->unknown_fields[i];
    graph->n_unknown_fields = kept;
}

static sn_status tidy(editor *edit, sn_error *error)
{
    sn_arena *arena = edit->draft->arena;
    index_outputs(edit);
    count_readers(edit);
    node_entry **order = sn_arena_array(arena, (int64_t)edit->node_count, sizeof(void *));
    node_entry **stack = sn_arena_array(arena, (int64_t)edit->node_count, sizeof(void *));
    if (arena->failed)
        return sn_fail_no_memory(error);
    sort_nodes(edit, order, stack);
    for (size_t i = edit->node_count; i-- > 0;)
        remove_if_unread(edit, order[i]);
    sn_node_list list = { 0 };
    for (size_t i = 0; i < edit->node_count; i++)
        if (!order[i]->is_removed)
            sn_onnx_append(edit->draft, &list, order[i]->node);
    edit->graph->node = list.nodes;
    edit->graph->n_node = list.count;
    remove_initializers(edit);
    remove_declarations(edit);
    return sn_onnx_status(edit->draft, error);
}

static sn_status apply(sn_onnx_draft *draft, const sn_edits *edits, sn_error *error)
{
    SnPb__Graph *graph = draft->file->graph;
    editor edit = { .draft = draft, .graph = graph, .node_count = graph->n_node };
    edit.nodes = sn_arena_array(draft->arena, (int64_t)graph->n_node + edits->node_count,
                                sizeof *edit.nodes);
    if (!edit.nodes)
        return sn_fail_no_memory(error);
    for (size_t i = 0; i < graph->n_node; i++)
        edit.nodes[i].node = graph->node[i];
    index_outputs(&edit);
    reserve_names(&edit, edits);

    sn_status status = sn_onnx_status(draft, error);
    for (int i = 0; i < edits->rewiring_count && status == SN_OK; i++)
        status = rewire(&edit, &edits->rewirings[i], error);
    if (status != SN_OK)
        return status;
    for (int i = 0; i < edits->node_count; i++)
        add_node(&edit, &edits->nodes[i]);
    add_constants(&edit, edits);
    return draft->arena->failed ? sn_fail_no_memory(error) : tidy(&edit, error);
}

sn_status sn_onnx_draft_edit(sn_onnx_draft *draft, const sn_edits *edits, sn_error *error)
{
    const SnPb__Model *file = draft->file;
    const SnPb__Opset *opset = sn_find_opset(file->opset_import, file->n_opset_import, "");
    if (!opset)
        return sn_fail(error, SN_UNSUPPORTED, "it names no opset; export it again");
    sn_status status = apply(draft, edits, error);
    if (status == SN_OK && opset->version < edits->opset)
        status = sn_onnx_raise_opset(draft, edits, error);
    if (status == SN_OK && edits->needs_float32)
        status = sn_onnx_widen(draft, error);
    return status;
}
