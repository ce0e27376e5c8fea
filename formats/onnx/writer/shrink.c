/* Stores the source's large constants in fewer bytes. Each becomes a node or two on smaller
 * constants, under its old name, which runtimes fold away when they load the model:
 *
 *     a repeat of another       Identity(the first)
 *     at most 256 values        Gather(the values, Cast(a byte for each element))
 *     floats that fit float16   Cast(the halves)
 */
#include <math.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/base/numbers.h"
#include "core/base/phrase.h"
#include "core/engine/tensor/convert.h"
#include "formats/onnx/writer/messages.h"

enum {
    /* Smaller ones save little, and may be shapes, which shape inference must be able to read. */
    FEWEST_ELEMENTS = 256,
    TABLE_SIZE = UINT8_MAX + 1,
    BYTES_OF_A_LOOKUP = 100, /* its two nodes, and the table's name and shape */
};

typedef struct {
    const char *name;
    sn_tensor tensor;
} constant;

typedef struct {
    sn_onnx_draft *draft;
    sn_rounding_scope rounded;
    sn_error *error;
    sn_map inputs;  /* the names of the graph's */
    sn_map weights; /* the names that layers read as their weights */
    sn_map seen;    /* a constant's elements, to that constant */

    /* The graph's new lists. */
    sn_node_list nodes;
    SnPb__Tensor **initializers;
    size_t initializer_count;
} shrinker;

static void keep_initializer(shrinker *s, SnPb__Tensor *stored)
{
    SnPb__Tensor **all = sn_arena_grow(s->draft->arena, s->initializers,
                                       (int64_t)s->initializer_count, sizeof(void *));
    if (!all || !stored)
        return;
    all[s->initializer_count++] = stored;
    s->initializers = all;
}

/* Named by a number, as a small model's names are a large part of its file. */
static const char *new_name(shrinker *s, const char *role)
{
    return sn_onnx_name(s->draft, sn_arena_format(s->draft->arena, "%s%zu", role, s->nodes.count),
                        "");
}

static const char *store(shrinker *s, const char *role, const sn_tensor *tensor)
{
    const char *name = new_name(s, role);
    keep_initializer(s, sn_onnx_tensor(s->draft, name, tensor));
    return name;
}

static void add_cast(shrinker *s, const char *input, sn_type type, const char *output)
{
    SnPb__Node *cast = sn_onnx_node(s->draft, "Cast", input, output);
    sn_onnx_set_int(s->draft, cast, "to", type);
    sn_onnx_append(s->draft, &s->nodes, cast);
}

/* ---- The three forms. Each returns whether it has taken the constant's place. ---- */

static bool store_as_repeat(shrinker *s, const constant *own)
{
    const sn_tensor *tensor = &own->tensor;
    const constant *first = sn_map_get(&s->seen, tensor->data, sn_byte_size(tensor));
    if (first && first->tensor.type == tensor->type && sn_same_shape(&first->tensor, tensor)) {
        sn_onnx_append(s->draft, &s->nodes,
                       sn_onnx_node(s->draft, "Identity", first->name, own->name));
        return true;
    }
    sn_map_put(&s->seen, s->draft->arena, tensor->data, sn_byte_size(tensor),
               sn_arena_copy(s->draft->arena, own, sizeof *own));
    return false;
}

/* Fills `table`, which starts empty, with the different elements. False if there are too many. */
static bool tabulate(const sn_tensor *tensor, sn_tensor *table, uint8_t *indices, sn_arena *scratch)
{
    const size_t size = sn_type_size(tensor->type);
    sn_map first_indices = { 0 };
    for (int64_t i = 0; i < sn_count(tensor); i++) {
        const void *element = sn_element(tensor, i);
        const uint8_t *known = sn_map_get(&first_indices, element, size);
        if (known) {
            indices[i] = *known;
            continue;
        }
        if (table->dims[0] == TABLE_SIZE ||
            !sn_map_put(&first_indices, scratch, element, size, &indices[i]))
            return false;
        indices[i] = (uint8_t)table->dims[0]++;
        memcpy(sn_element(table, indices[i]), element, size);
    }
    return true;
}

/* `rival` is the number of bytes to beat. */
static bool store_as_lookup(shrinker *s, const constant *own, size_t rival)
{
    sn_arena *arena = s->draft->arena, scratch = { 0 };
    sn_tensor table = { .type = own->tensor.type, .rank = 1 }, indices = own->tensor;
    table.data = sn_arena_array(arena, TABLE_SIZE, sn_type_size(table.type));
    indices.type = SN_UINT8;
    indices.data = sn_arena_array(arena, sn_count(&indices), 1);
    const bool fits = !arena->failed && tabulate(&own->tensor, &table, indices.data, &scratch);
    sn_arena_clear(&scratch);
    if (!fits || sn_byte_size(&table) + sn_byte_size(&indices) + BYTES_OF_A_LOOKUP >= rival)
        return false;

    const char *wide_indices = new_name(s, "at");
    add_cast(s, store(s, "bytes", &indices), SN_INT32, wide_indices);
    SnPb__Node *gather = sn_onnx_node(s->draft, "Gather", store(s, "table", &table), own->name);
    sn_onnx_set_input(s->draft, gather, 1, wide_indices);
    sn_onnx_append(s->draft, &s->nodes, gather);
    return true;
}

/* A copy in float16; or one without data, if that would overflow or may not round. */
static sn_tensor halve(shrinker *s, const sn_tensor *tensor, bool may_round)
{
    sn_tensor halves = *tensor;
    halves.type = SN_FLOAT16;
    halves.data =
        tensor->type == SN_FLOAT32 ? sn_arena_array(s->draft->arena, sn_count(tensor), 2) : NULL;
    if (halves.data)
        sn_convert(&halves, tensor);
    const float *values = tensor->data;
    for (int64_t i = 0; halves.data && i < sn_count(tensor); i++) {
        const double half = sn_double_at(&halves, i);
        if (half != values[i] && !(may_round && isfinite(half)))
            halves.data = NULL;
    }
    return halves;
}

static bool store_smaller(shrinker *s, const constant *own)
{
    if (store_as_repeat(s, own))
        return true;
    const bool may_round =
        s->rounded == SN_ROUND_ALL_CONSTANTS ||
        (s->rounded == SN_ROUND_WEIGHTS && sn_map_get_name(&s->weights, own->name));
    const sn_tensor halves = halve(s, &own->tensor, may_round);
    if (store_as_lookup(s, own, sn_byte_size(halves.data ? &halves : &own->tensor)))
        return true;
    if (halves.data)
        add_cast(s, store(s, "half", &halves), SN_FLOAT32, own->name);
    return halves.data != NULL;
}

/* ---- The graph ---- */

static sn_status replace(shrinker *s, const char *name, const SnPb__Tensor *stored,
                         bool *is_replaced)
{
    const int32_t type = stored->data_type;
    *is_replaced = false;
    if (type != SN_FLOAT32 && type != SN_FLOAT64 && type != SN_INT32 && type != SN_INT64)
        return SN_OK;
    const sn_tensor_decoder decoder = { .arena = s->draft->arena,
                                        .max_tensor_bytes = UINT64_MAX,
                                        .error = s->error };
    constant own = { .name = name };
    if (sn_onnx_decode_tensor(&decoder, stored, SIZE_MAX, &own.tensor) != SN_OK)
        return s->error->status;
    *is_replaced = sn_count(&own.tensor) >= FEWEST_ELEMENTS && store_smaller(s, &own);
    return SN_OK;
}

static void note_names(shrinker *s, const SnPb__Graph *graph)
{
    for (size_t i = 0; i < graph->n_input; i++)
        sn_map_put_name(&s->inputs, s->draft->arena, graph->input[i]->name, s);
    for (size_t i = 0; i < graph->n_node; i++) {
        const SnPb__Node *node = graph->node[i];
        if (sn_is_word_of(node->op_type, SN_LAYER_OPS) && sn_is_standard(node, node->op_type) &&
            node->n_input > 1)
            sn_map_put_name(&s->weights, s->draft->arena, node->input[1], s);
    }
}

/* Old exporters list every weight as an input, which a node's output cannot be. Any other input
 * with a default is meant to be fed. */
static bool may_replace(const shrinker *s, const char *name)
{
    if (sn_map_get_name(&s->draft->added_constants, name))
        return false;
    return !sn_map_get_name(&s->inputs, name) ||
           (s->rounded != SN_ROUND_NOTHING && sn_map_get_name(&s->weights, name));
}

static void unlist_replaced_inputs(SnPb__Graph *graph, const sn_map *replaced)
{
    size_t kept = 0;
    for (size_t i = 0; i < graph->n_input; i++)
        if (!sn_map_get_name(replaced, graph->input[i]->name))
            graph->input[kept++] = graph->input[i];
    graph->n_input = kept;
}

static sn_status shrink_initializers(shrinker *s, SnPb__Graph *graph)
{
    sn_map replaced = { 0 };
    for (size_t i = 0; i < graph->n_initializer; i++) {
        SnPb__Tensor *stored = graph->initializer[i];
        bool is_replaced = false;
        if (may_replace(s, stored->name) && replace(s, stored->name, stored, &is_replaced))
            return s->error->status;
        if (is_replaced)
            sn_map_put_name(&replaced, s->draft->arena, stored->name, stored);
        else
            keep_initializer(s, stored);
    }
    unlist_replaced_inputs(graph, &replaced);
    return SN_OK;
}

static sn_status shrink_nodes(shrinker *s, const SnPb__Graph *graph)
{
    for (size_t i = 0; i < graph->n_node; i++) {
        SnPb__Node *node = graph->node[i];
        const bool is_constant = sn_is_standard(node, "Constant") && node->n_output == 1;
        const SnPb__Attribute *value = is_constant ? sn_find_attribute(node, "value") : NULL;
        bool is_replaced = false;
        if (value && value->t && replace(s, node->output[0], value->t, &is_replaced))
            return s->error->status;
        if (!is_replaced)
            sn_onnx_append(s->draft, &s->nodes, node);
    }
    return SN_OK;
}

sn_status sn_onnx_draft_shrink(sn_onnx_draft *draft, sn_rounding_scope rounded, sn_error *error)
{
    SnPb__Graph *graph = draft->file->graph;
    shrinker s = { .draft = draft, .rounded = rounded, .error = error };
    note_names(&s, graph);
    if (shrink_initializers(&s, graph) || shrink_nodes(&s, graph))
        return error->status;
    graph->initializer = s.initializers;
    graph->n_initializer = s.initializer_count;
    graph->node = s.nodes.nodes;
    graph->n_node = s.nodes.count;
    return sn_onnx_status(draft, error);
}
