/* What only shapes and folded constants can tell about the layers, and the sites that follow. */
#include <math.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/base/numbers.h"
#include "core/engine/ops/elementwise/elementwise.h"
#include "core/engine/ops/index/index.h"
#include "core/engine/ops/matrix/matrix.h"
#include "core/engine/ops/move/move.h"
#include "core/engine/ops/norm/norm.h"
#include "core/engine/ops/window/window.h"
#include "core/engine/passes/fold.h"
#include "core/engine/runtime/worker.h"
#include "core/engine/tensor/convert.h"
#include "core/quantize/parts.h"

enum {
    /* Below these, the scales and nodes take more room than the bytes save. A smaller table is
     * also likely to hold anchors or positions, and not learnt vectors. */
    FEWEST_WEIGHTS = 64,
    FEWEST_STORED_WEIGHTS = 1024,
    FEWEST_TABLE_COLUMNS = 16,
    /* Moving an element to or from memory takes about as long as this many multiplications. */
    WORK_OF_AN_ELEMENT = 32,
};

void sn_read_unaligned(const sn_tensor *tensor, int64_t first, int64_t count, float *values)
{
    sn_block block;
    for (int64_t done = 0; done < count; done += SN_BLOCK) {
        const int64_t length = sn_min(SN_BLOCK, count - done);
        memcpy(&block, sn_element(tensor, first + done),
               (size_t)length * sn_type_size(tensor->type));
        sn_convert_elements(SN_FLOAT32, values + done, tensor->type, &block, length);
    }
}

/* ---- Shapes and constants ---- */

/* Every value that the model's outputs need, and that a node gives. */
static int list_produced(const sn_graph *graph, bool *is_needed, sn_value **values)
{
    int count = 0;
    for (int i = 0; i < graph->output_count; i++)
        is_needed[graph->outputs[i]->id] = true;
    for (const sn_node *node = graph->last; node; node = node->previous) {
        const int before = count;
        for (int i = 0; i < node->out_count; i++)
            if (node->out[i] && is_needed[node->out[i]->id])
                values[count++] = node->out[i];
        for (int i = 0; count > before && i < node->in_count + node->capture_count; i++)
            if (node->in[i])
                is_needed[node->in[i]->id] = true;
    }
    return count;
}

static sn_status specialize(sn_quantizer *q, sn_worker *worker, sn_value **values, int count,
                            sn_error *error)
{
    sn_planning planning = {
        .model = q->model, .arena = &q->arena, .host = &worker->engine.host, .error = error
    };
    sn_lock_acquire(&q->model->store.lock);
    sn_status status = sn_specialize(&planning, q->model->graph, worker->bindings, values, count);
    for (int i = 0; i < count && status == SN_OK; i++) {
        sn_value *found = planning.graph->outputs[i];
        if (q->is_static[values[i]->id])
            status = sn_fold_value(&planning, found);
        sn_tensor *known = &q->surveyed[values[i]->id];
        if (found->known != SN_KNOWN_NOTHING)
            *known = found->tensor;
        known->storage = NULL;
        if (!sn_is_constant(found) || !q->is_static[values[i]->id] ||
            !sn_type_is_float(known->type))
            known->data = NULL;
        else if (!found->is_lasting) /* it belongs to the worker */
            known->data = sn_arena_copy(&q->arena, known->data, sn_byte_size(known));
    }
    sn_lock_release(&q->model->store.lock);
    for (int i = 0; i < planning.folded_count; i++)
        sn_tensor_release(&planning.folded[i]);
    return status;
}

static sn_status learn_shapes(sn_quantizer *q, sn_worker *worker, sn_error *error)
{
    const sn_graph *graph = q->model->graph;
    bool *is_needed = sn_arena_array(&q->arena, graph->value_count, sizeof *is_needed);
    sn_value **values = sn_arena_array(&q->arena, graph->value_count, sizeof(void *));
    q->surveyed = sn_arena_array(&q->arena, graph->value_count, sizeof *q->surveyed);
    if (q->arena.failed)
        return sn_fail_no_memory(error);
    for (int i = 0; i < graph->input_count; i++)
        if (worker->bindings[i].tensor) {
            q->surveyed[graph->inputs[i]->id] = *worker->bindings[i].tensor;
            q->surveyed[graph->inputs[i]->id].data = NULL;
        }
    return specialize(q, worker, values, list_produced(graph, is_needed, values), error);
}

/* The value's floats, if they are the same in every run. */
static const sn_tensor *fixed_floats(const sn_quantizer *q, const sn_value *value)
{
    if (!value)
        return NULL;
    const sn_tensor *known = &q->surveyed[value->id];
    /* An input with a default is a constant of the graph, but it may have been fed. */
    const sn_tensor *tensor =
        sn_is_constant(value) && known->type == SN_NONE ? &value->tensor : known;
    const bool is_float =
        tensor->type == SN_FLOAT32 || tensor->type == SN_FLOAT16 || tensor->type == SN_BFLOAT16;
    return is_float && tensor->data && sn_count(tensor) > 0 ? tensor : NULL;
}

static void note_softmax_ranks(sn_quantizer *q)
{
    for (const sn_node *node = q->model->graph->first; node; node = node->next) {
        if (node->op != &sn_op_softmax && node->op != &sn_op_log_softmax &&
            node->op != &sn_op_hardmax)
            continue;
        const sn_tensor *shape = &q->surveyed[node->out[0]->id];
        sn_known_rank *ranks = sn_arena_grow(&q->arena, q->ranks, q->rank_count, sizeof *ranks);
        if (ranks)
            q->ranks = ranks;
        if (ranks && shape->type != SN_NONE)
            ranks[q->rank_count++] = (sn_known_rank){ node->out[0]->name, shape->rank };
    }
}

/* ---- Layers ---- */

static bool is_list_of(const sn_tensor *tensor, int64_t count)
{
    return tensor && tensor->rank > 0 && sn_count(tensor) == count && sn_dim(tensor, -1) == count;
}

/* -1 for weights of a shape that has no scale for each output channel. */
static int axis_of_rows(const sn_quantized_layer *layer)
{
    const sn_node *node = layer->node;
    const int rank = layer->weights->rank;
    if (node->op == &sn_op_conv)
        return 0;
    if (node->op == &sn_op_gemm)
        return rank == 2 ? !((const sn_gemm_params *)node->params)->transB : -1;
    if (node->op == &sn_op_mat_mul)
        return rank < 2 ? -1 : rank - 2 + layer->slot;
    if (node->op != &sn_op_gather)
        return 1;
    const sn_attribute *axis = sn_attribute_find(node->attributes, "axis");
    const bool takes_rows = rank == 2 && (!axis || axis->value.integer == 0);
    return takes_rows && layer->weights->dims[1] >= FEWEST_TABLE_COLUMNS ? 1 : -1;
}

static void find_bias(const sn_quantizer *q, sn_quantized_layer *layer)
{
    const sn_node *node = layer->node;
    if (node->op == &sn_op_mat_mul) {
        const sn_node *add = sn_sole_reader(layer->result);
        const int slot = add && add->in[0] == layer->result;
        const sn_tensor *bias =
            add && add->op == &sn_op_add ? fixed_floats(q, add->in[slot]) : NULL;
        layer->can_rescale = true;
        if (!is_list_of(bias, layer->rows) || bias->rank > 1)
            return;
        layer->bias_node = add;
        layer->bias_slot = slot;
        layer->bias = bias;
        layer->result = add->out[0];
        return;
    }
    const sn_gemm_params *gemm = node->op == &sn_op_gemm ? node->params : NULL;
    const sn_tensor *bias = fixed_floats(q, sn_node_input(node, 2));
    if ((gemm && (gemm->alpha != 1 || gemm->beta != 1)) ||
        (sn_node_input(node, 2) && !is_list_of(bias, layer->rows)))
        return;
    layer->bias_node = node;
    layer->bias_slot = 2;
    layer->bias = bias;
    layer->can_rescale = true;
}

static void fold_norm(sn_quantizer *q, sn_quantized_layer *layer)
{
    enum { SCALE, SHIFT, MEAN, VARIANCE, LISTS };
    const sn_node *norm = sn_sole_reader(layer->result);
    if (!norm || norm->op != &sn_op_batch_normalization || norm->out_count > 1 ||
        layer->bias_node != layer->node || layer->shares_weights)
        return;
    const sn_attribute *training = sn_attribute_find(norm->attributes, "training_mode");
    const sn_attribute *epsilon = sn_attribute_find(norm->attributes, "epsilon");
    const sn_tensor *lists[LISTS];
    for (int i = 0; i < LISTS; i++) {
        lists[i] = fixed_floats(q, sn_node_input(norm, 1 + i));
        if (!is_list_of(lists[i], layer->rows) || (training && training->value.integer))
            return;
    }
    layer->gains = sn_arena_array(&q->arena, layer->rows, sizeof(float));
    layer->shifts = sn_arena_array(&q->arena, layer->rows, sizeof(float));
    for (int64_t row = 0; row < layer->rows && !q->arena.failed; row++) {
        float own[LISTS];
        for (int i = 0; i < LISTS; i++)
            sn_read_unaligned(lists[i], row, 1, &own[i]);
        layer->gains[row] =
            own[SCALE] / sqrtf(own[VARIANCE] + (epsilon ? epsilon->value.real : 1e-5F));
        layer->shifts[row] = own[SHIFT] - own[MEAN] * layer->gains[row];
    }
    layer->norm = norm;
    layer->result = norm->out[0];
}

static double count_phases(const sn_node *node)
{
    const sn_window_params *params = node->op == &sn_op_conv_transpose ? node->params : NULL;
    double phases = 1;
    for (int i = 0; params && i < params->strides.count; i++)
        phases *= (double)params->strides.values[i];
    return phases;
}

static sn_layer_fate settle_layer(sn_quantizer *q, sn_quantized_layer *layer)
{
    const sn_node *node = layer->node;
    const sn_tensor *weights = layer->weights = fixed_floats(q, node->in[layer->slot]);
    if (layer->fate == SN_LAYER_DECODES)
        return layer->fate;
    layer->axis = weights ? axis_of_rows(layer) : -1;
    if (layer->axis < 0)
        return SN_LAYER_UNFIT;
    const bool is_conv =
        node->op == &sn_op_conv || (sn_is_convolution(node) && layer->fate == SN_LAYER_INT8);
    const bool computes_in_bytes = layer->fate == SN_LAYER_INT8 && (is_conv || weights->rank == 2);
    if (sn_count(weights) < (computes_in_bytes ? FEWEST_WEIGHTS : FEWEST_STORED_WEIGHTS))
        return SN_LAYER_TINY;
    layer->rows = weights->dims[layer->axis];
    layer->cols = sn_count(weights) / layer->rows;
    layer->groups = is_conv ? ((const sn_window_params *)node->params)->group : 1;
    layer->taps = is_conv ? sn_count_between(weights, 2, weights->rank) : 1;
    layer->phases = count_phases(node);
    if (!computes_in_bytes)
        return SN_LAYER_INT8_WEIGHTS;
    find_bias(q, layer);
    return SN_LAYER_INT8;
}

static bool is_quantized(const sn_quantized_layer *layer)
{
    return layer->fate == SN_LAYER_INT8 || layer->fate == SN_LAYER_INT8_WEIGHTS;
}

static void settle_layers(sn_quantizer *q)
{
    sn_map owners = { 0 }; /* of weights, by their address */
    int kept = 0;
    for (int i = 0; i < q->layer_count; i++) {
        sn_quantized_layer *layer = &q->layers[kept];
        *layer = q->layers[i];
        layer->fate = settle_layer(q, layer);
        /* Most Gathers of constants only work out shapes. */
        kept += is_quantized(layer) || layer->node->op != &sn_op_gather;
        if (!is_quantized(layer))
            continue;
        const void *key = &layer->weights->data;
        sn_quantized_layer *owner = sn_map_get(&owners, key, sizeof(void *));
        if (owner)
            owner->shares_weights = layer->shares_weights = true;
        else
            sn_map_put(&owners, &q->arena, key, sizeof(void *), layer);
    }
    q->layer_count = kept;
    for (int i = 0; i < kept; i++)
        fold_norm(q, &q->layers[i]);
}

/* ---- Sites ---- */

static bool node_feeds_layer(const sn_quantizer *q, const sn_node *node)
{
    for (int i = 0; i < node->out_count; i++)
        if (node->out[i] && q->feeds_layer[node->out[i]->id])
            return true;
    return false;
}

static void mark_what_feeds_layers(sn_quantizer *q)
{
    for (const sn_quantized_layer *layer = q->layers; layer < q->layers + q->layer_count; layer++)
        for (int i = 0; is_quantized(layer) && i < layer->node->in_count; i++)
            if (layer->node->in[i])
                q->feeds_layer[layer->node->in[i]->id] = true;
    for (const sn_node *node = q->model->graph->last; node; node = node->previous) {
        const bool passes_on = node_feeds_layer(q, node) && !(node->op->flags & SN_OP_READS_SHAPE);
        for (int i = 0; passes_on && i < node->in_count + node->capture_count; i++)
            if (node->in[i])
                q->feeds_layer[node->in[i]->id] = true;
    }
}

static bool is_layer_of(const sn_site *site, const sn_node *node)
{
    for (const sn_quantized_layer *layer = site->layers; layer; layer = layer->next_in_site)
        if (layer->node == node)
            return true;
    return false;
}

/* A tensor that goes on to the model's outputs without another layer keeps its floats, and so does
 * a transformer's residual stream, whose outliers would set the range. */
static void examine_readers(const sn_quantizer *q, sn_site *site)
{
    int readers = 0;
    bool all_feed_layers = true;
    for (const sn_use *use = site->value->uses; use; use = use->next, readers++) {
        const sn_node *node = use->node;
        if (is_layer_of(site, node) || (node->op->flags & SN_OP_READS_SHAPE))
            continue;
        site->has_other_readers = true;
        all_feed_layers &= node_feeds_layer(q, node) && use - node->in_uses < node->in_count;
    }
    const bool is_output = readers < site->value->use_count;
    site->replaces_value =
        !is_output && (site->is_image ? all_feed_layers : !site->has_other_readers);
}

/* `sites` has two entries for each value: as an image, and as rows. */
static sn_site *site_for(sn_quantizer *q, sn_site **sites, const sn_quantized_layer *layer)
{
    if (layer->fate == SN_LAYER_INT8_WEIGHTS)
        return &q->sites[q->site_count++];
    const sn_value *value = layer->node->in[0];
    const bool is_image = sn_is_convolution(layer->node);
    sn_site **site = &sites[2 * value->id + is_image];
    if (!*site) {
        *site = &q->sites[q->site_count++];
        **site = (sn_site){ .value = value, .is_image = is_image };
        sn_statistics_open(&(*site)->statistics, layer->cols / layer->taps * layer->groups,
                           &q->arena);
    }
    return *site;
}

static double work_of(const sn_quantizer *q, const sn_quantized_layer *layer)
{
    const sn_tensor *in = &q->surveyed[layer->node->in[0]->id];
    const sn_tensor *out = &q->surveyed[layer->result->id];
    if (layer->fate != SN_LAYER_INT8)
        return 0;
    if (in->type == SN_NONE || out->type == SN_NONE)
        return (double)sn_count(layer->weights) * WORK_OF_AN_ELEMENT;
    return (double)sn_count(out) * (double)layer->cols / layer->phases +
           WORK_OF_AN_ELEMENT * (double)(sn_count(in) + sn_count(out));
}

static void form_sites(sn_quantizer *q, sn_site **by_value)
{
    double work = 1, weight_count = 0;
    for (sn_quantized_layer *layer = q->layers; layer < q->layers + q->layer_count; layer++) {
        if (!is_quantized(layer))
            continue;
        sn_site *site = layer->site = site_for(q, by_value, layer);
        layer->next_in_site = site->layers;
        layer->is_last = !q->feeds_layer[layer->result->id];
        q->layer_of_result[layer->result->id] = layer;
        site->layers = layer;
        site->work += work_of(q, layer);
        site->weight_count += (double)sn_count(layer->weights);
        work += work_of(q, layer);
        weight_count += (double)sn_count(layer->weights);
    }
    for (sn_site *site = q->sites; site < q->sites + q->site_count; site++) {
        site->work /= work;
        site->weight_count /= weight_count;
        if (!site->value)
            continue;
        examine_readers(q, site);
        while (strcmp(q->taps[site->tap], site->value->name) != 0)
            site->tap++;
    }
}

sn_status sn_survey(sn_quantizer *q, sn_worker *worker, sn_error *error)
{
    if (learn_shapes(q, worker, error) != SN_OK)
        return error->status;
    const int64_t value_count = q->model->graph->value_count;
    sn_site **by_value = sn_arena_array(&q->arena, 2 * value_count, sizeof(void *));
    q->sites = sn_arena_array(&q->arena, q->layer_count, sizeof *q->sites);
    q->feeds_layer = sn_arena_array(&q->arena, value_count, sizeof *q->feeds_layer);
    q->layer_of_result = sn_arena_array(&q->arena, value_count, sizeof(void *));
    if (q->arena.failed)
        return sn_fail_no_memory(error);
    note_softmax_ranks(q);
    settle_layers(q);
    mark_what_feeds_layers(q);
    form_sites(q, by_value);
    if (q->arena.failed)
        return sn_fail_no_memory(error);
    if (q->site_count == 0)
        return sn_fail(error, SN_UNSUPPORTED,
                       "there is nothing to quantize: its layers are tiny, or are not of float32 "
                       "or float16");
    return SN_OK;
}
