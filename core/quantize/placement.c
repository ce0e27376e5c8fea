/* Turns what was chosen into edits of the graph. A site becomes
 *
 *     x -> [Mul by 1 / divisors] -> QuantizeLinear -> DequantizeLinear -> its layers
 *                                                          `-> [Mul by divisors] -> other readers
 *
 * so the quantizer follows the activation, and every runtime sees one scale for the tensor. The
 * first Mul moves up as far as it can, and into the weights of the layer before if it gets there.
 */
#include <string.h>

#include "core/base/memory.h"
#include "core/engine/ops/elementwise/elementwise.h"
#include "core/engine/ops/index/index.h"
#include "core/engine/ops/move/move.h"
#include "core/engine/ops/sample/sample.h"
#include "core/engine/ops/window/window.h"
#include "core/quantize/parts.h"

enum { FARTHEST_RISE = 8 };

typedef struct {
    const sn_quantized_layer *layer;
    const char *bytes;
} shared_weights;

/* What a layer's rows are divided by, and what its result is then called; or two NULLs. */
typedef struct {
    const float *divisors;
    const char *result;
} division;

/* After memory has run out, names are "" and nothing is added. */
typedef struct {
    const sn_quantizer *q;
    sn_arena *arena;
    sn_edits *edits;
    int name_count;
    sn_map shared;        /* the address of weights, to shared_weights */
    const char **read_as; /* by value id: what stands for it, if a site has replaced it */
    division *divided;    /* by layer */
} placer;

/* A name is its role's initial and a number, as long ones would be a large part of a small model's
 * file. */
static const char *new_name(placer *p, const char *role)
{
    const char *name;
    do {
        name = sn_arena_format(p->arena, "%s%d", role, ++p->name_count);
    } while (name && sn_map_get_name(&p->q->model->values_by_name, name));
    return name ? name : "";
}

static const char *add_constant(placer *p, const char *name, sn_tensor tensor)
{
    sn_edits *edits = p->edits;
    sn_new_constant *all =
        sn_arena_grow(p->arena, edits->constants, edits->constant_count, sizeof *all);
    if (all) {
        all[edits->constant_count++] = (sn_new_constant){ name, tensor };
        edits->constants = all;
    }
    return name;
}

static const char *add_node(placer *p, sn_new_node node)
{
    sn_edits *edits = p->edits;
    sn_new_node *all = sn_arena_grow(p->arena, edits->nodes, edits->node_count, sizeof *all);
    if (all) {
        all[edits->node_count++] = node;
        edits->nodes = all;
    }
    return node.out;
}

static void rewire(placer *p, const sn_node *node, bool is_output, int slot, const char *name)
{
    sn_edits *edits = p->edits;
    sn_rewiring *all =
        sn_arena_grow(p->arena, edits->rewirings, edits->rewiring_count, sizeof *all);
    int first = 0;
    while (first < node->out_count && !node->out[first])
        first++;
    if (all && first < node->out_count)
        all[edits->rewiring_count++] =
            (sn_rewiring){ node->out[first]->name, is_output, slot, name };
    edits->rewirings = all ? all : edits->rewirings;
}

static sn_tensor list_of(sn_type type, const void *values, int64_t count)
{
    return (sn_tensor){ .type = type, .rank = 1, .dims = { count }, .data = (void *)values };
}

/* A copy of `values`, each divided by its divisor; a NULL `values` stands for ones. */
static const float *quotients(placer *p, const float *values, const float *divisors, int64_t count)
{
    if (!divisors)
        return values;
    float *result = sn_arena_array(p->arena, count, sizeof *result);
    for (int64_t i = 0; result && i < count; i++)
        result[i] = (values ? values[i] : 1) / divisors[i];
    return result;
}

/* ---- Equalization ---- */

/* Some of a site's channels. */
typedef struct {
    const sn_site *site;
    const float *divisors;
    int64_t count;
} channel_span;

static const char *multiply(placer *p, const char *input, const sn_site *site, const float *factors,
                            int64_t count, const char *output)
{
    sn_tensor list = list_of(SN_FLOAT32, factors, count);
    while (site->is_image && list.rank < site->layers->weights->rank - 1)
        list.dims[list.rank++] = 1;
    const char *name = add_constant(p, new_name(p, "f"), list);
    return add_node(p, (sn_new_node){ .op = "Mul", .in = { input, name }, .out = output });
}

static bool has_channels(const placer *p, const sn_value *value, channel_span span)
{
    const sn_tensor *shape = &p->q->surveyed[value->id];
    return shape->type != SN_NONE && shape->rank >= 1 + span.site->is_image &&
           sn_dim(shape, span.site->is_image ? 1 : -1) == span.count;
}

/* Whether f(x * k) = f(x) * k for a positive k for each channel. */
static bool commutes(const placer *p, const sn_node *node, channel_span span)
{
    const sn_op *op = node->op;
    const bool is_pointwise = op == &sn_op_relu || op == &sn_op_leaky_relu || op == &sn_op_prelu;
    const bool is_spatial =
        op == &sn_op_max_pool || op == &sn_op_average_pool || op == &sn_op_global_average_pool;
    const bool is_resize = (op == &sn_op_resize || op == &sn_op_upsample) &&
                           !sn_attribute_find(node->attributes, "extrapolation_value");
    return node->out_count == 1 &&
           (is_pointwise || (span.site->is_image && (is_spatial || is_resize))) &&
           has_channels(p, node->in[0], span);
}

static bool joins_channels(const placer *p, const sn_node *node, channel_span span)
{
    const sn_attribute *axis = sn_attribute_find(node->attributes, "axis");
    if (node->op != &sn_op_concat || !span.site->is_image || !axis || axis->value.integer != 1)
        return false;
    for (int i = 0; i < node->in_count; i++) {
        const sn_tensor *part = &p->q->surveyed[node->in[i]->id];
        if (part->type == SN_NONE || sn_count(part) == 0)
            return false;
    }
    return true;
}

static bool can_absorb(const sn_quantized_layer *layer, channel_span span)
{
    return layer && layer->can_rescale && !layer->shares_weights && !layer->site->is_float &&
           layer->rows == span.count && layer->site->is_image == span.site->is_image;
}

/* Returns the name of the value with its channels divided. With `is_spent`, nothing needs the value
 * as it is, so its producer may be changed. */
static const char *divide(placer *p, const sn_value *value, channel_span span, bool is_spent,
                          int depth)
{
    const sn_node *node = is_spent && depth < FARTHEST_RISE ? value->producer : NULL;
    const sn_quantized_layer *layer = p->q->layer_of_result[value->id];
    const char *name = new_name(p, "e");
    if (node && can_absorb(layer, span)) {
        p->divided[layer - p->q->layers] = (division){ span.divisors, name };
        return name;
    }
    if (node && (commutes(p, node, span) || joins_channels(p, node, span))) {
        for (int i = 0; i < (node->op == &sn_op_concat ? node->in_count : 1); i++) {
            const sn_value *input = node->in[i];
            if (node->op == &sn_op_concat)
                span.count = p->q->surveyed[input->id].dims[1];
            rewire(p, node, false, i, divide(p, input, span, input->use_count == 1, depth + 1));
            span.divisors += span.count;
        }
        rewire(p, node, true, 0, name);
        return name;
    }
    const char *source = depth > 0 && p->read_as[value->id] ? p->read_as[value->id] : value->name;
    return multiply(p, source, span.site, quotients(p, NULL, span.divisors, span.count), span.count,
                    name);
}

/* ---- Sites ---- */

/* Has every reader of the value take its dequantized form, whose name is returned. */
static const char *redirect_readers(placer *p, const sn_site *site)
{
    const sn_value *value = site->value;
    const char *dequantized = new_name(p, "d"), *restored = dequantized;
    if (!site->replaces_value)
        return dequantized;
    if (site->is_equalized && site->has_other_readers)
        restored = multiply(p, dequantized, site, site->divisors, site->statistics.channels,
                            new_name(p, "r"));
    for (const sn_use *use = value->uses; use; use = use->next)
        rewire(p, use->node, false, (int)(use - use->node->in_uses), restored);
    p->read_as[value->id] = restored;
    return dequantized;
}

static void add_quantizer(placer *p, const sn_site *site, const char *dequantized)
{
    const sn_value *value = site->value;
    const channel_span all = { site, site->divisors, site->statistics.channels };
    const char *input =
        site->is_equalized ? divide(p, value, all, site->replaces_value, 0) : value->name;
    const char *scale = add_constant(
        p, new_name(p, "s"), (sn_tensor){ .type = SN_FLOAT32, .data = (void *)&site->scale });
    const char *zero = add_constant(
        p, new_name(p, "z"), (sn_tensor){ .type = SN_UINT8, .data = (void *)&site->zero_point });
    const char *bytes = add_node(p, (sn_new_node){ .op = "QuantizeLinear",
                                                   .in = { input, scale, zero },
                                                   .out = new_name(p, "q") });
    add_node(p, (sn_new_node){
                    .op = "DequantizeLinear", .in = { bytes, scale, zero }, .out = dequantized });
    for (const sn_quantized_layer *layer = site->layers; layer; layer = layer->next_in_site)
        rewire(p, layer->node, false, 0, dequantized);
}

/* ---- Weights ---- */

/* Layers that share weights share their bytes, if they round them alike. */
static const char *bytes_for(placer *p, const sn_quantized_layer *layer)
{
    const void *key = &layer->weights->data;
    const shared_weights *known = sn_map_get(&p->shared, key, sizeof(void *));
    if (known && sn_same_shape(known->layer->weights, layer->weights) &&
        memcmp(known->layer->bytes, layer->bytes, (size_t)sn_count(layer->weights)) == 0)
        return known->bytes;
    sn_tensor bytes = *layer->weights;
    bytes.type = SN_INT8;
    bytes.data = layer->bytes;
    const shared_weights own = { layer, add_constant(p, new_name(p, "w"), bytes) };
    if (layer->shares_weights)
        sn_map_put(&p->shared, p->arena, key, sizeof(void *),
                   sn_arena_copy(p->arena, &own, sizeof own));
    return own.bytes;
}

static void add_weights(placer *p, const sn_quantized_layer *layer)
{
    const sn_node *node = layer->node;
    const float *divisors = p->divided[layer - p->q->layers].divisors;
    const float *scales = quotients(p, layer->scales, divisors, layer->rows);
    /* The standard lets them be left out or shared, but some runtimes do not. */
    const sn_tensor zeros = list_of(SN_INT8, sn_arena_array(p->arena, layer->rows, 1), layer->rows);
    sn_new_node dequantizer = {
        .op = "DequantizeLinear",
        .in = { bytes_for(p, layer),
                add_constant(p, new_name(p, "s"), list_of(SN_FLOAT32, scales, layer->rows)),
                add_constant(p, new_name(p, "z"), zeros) },
        .has_axis = true,
        .axis = layer->axis,
    };
    /* Only the rows that are taken from a table are dequantized. */
    if (node->op == &sn_op_gather) {
        rewire(p, node, false, 0, dequantizer.in[0]);
        dequantizer.in[0] = new_name(p, "q");
        dequantizer.out = node->out[0]->name;
        dequantizer.axis = -1;
        rewire(p, node, true, 0, dequantizer.in[0]);
    } else {
        dequantizer.out = new_name(p, "d");
        rewire(p, node, false, layer->slot, dequantizer.out);
    }
    add_node(p, dequantizer);
    if (layer->bias_node) {
        const float *bias = quotients(p, layer->corrected_bias, divisors, layer->rows);
        rewire(p, layer->bias_node, false, layer->bias_slot,
               add_constant(p, new_name(p, "b"), list_of(SN_FLOAT32, bias, layer->rows)));
    }
    p->edits->needs_float32 |= layer->weights->type != SN_FLOAT32;
}

/* A norm that was folded in hands its output to the layer, and is left with one that is not read.
 */
static void name_result(placer *p, const sn_quantized_layer *layer)
{
    const char *divided = p->divided[layer - p->q->layers].result;
    if (layer->norm) {
        rewire(p, layer->norm, true, 0, new_name(p, "unread"));
        rewire(p, layer->node, true, 0, divided ? divided : layer->result->name);
    } else if (divided) {
        rewire(p, layer->result->producer, true, 0, divided);
    }
}

sn_status sn_quantizer_edits(const sn_quantizer *q, sn_arena *arena, sn_edits *out, sn_error *error)
{
    *out =
        (sn_edits){ .opset = SN_QUANTIZED_OPSET, .ranks = q->ranks, .rank_count = q->rank_count };
    placer p = {
        .q = q,
        .arena = arena,
        .edits = out,
        .read_as = sn_arena_array(arena, q->model->graph->value_count, sizeof(void *)),
        .divided = sn_arena_array(arena, q->layer_count, sizeof(division)),
    };
    const char **dequantized = sn_arena_array(arena, q->site_count, sizeof(void *));
    if (arena->failed)
        return sn_fail_no_memory(error);
    /* Each round builds on the one before, and overrides its rewirings. */
    for (int i = 0; i < q->site_count; i++)
        if (q->sites[i].value && !q->sites[i].is_float)
            dequantized[i] = redirect_readers(&p, &q->sites[i]);
    for (int i = 0; i < q->site_count; i++)
        if (q->sites[i].value && !q->sites[i].is_float)
            add_quantizer(&p, &q->sites[i], dequantized[i]);
    for (const sn_quantized_layer *layer = q->layers; layer < q->layers + q->layer_count; layer++)
        if (layer->site && !layer->site->is_float) {
            add_weights(&p, layer);
            name_result(&p, layer);
        }
    return arena->failed ? sn_fail_no_memory(error) : SN_OK;
}
