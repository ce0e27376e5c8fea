#include "tests/unit/random_graph/random_graph.h"

#include <assert.h>
#include <stdio.h>

#include "core/base/memory.h"
#include "tests/unit/random_graph/layers.h"

enum { MOST_NODE_PORTS = 8, MOST_ATTEMPTS = 100 };

static void name_value(sn_graph *graph, sn_value *value)
{
    value->name = sn_arena_format(graph->arena, "t%d", value->id);
}

static sn_status infer_node(sn_random_graph *g, sn_node *node)
{
    const sn_tensor *in[MOST_NODE_PORTS] = { 0 };
    sn_tensor *out[MOST_NODE_PORTS] = { 0 };
    for (int i = 0; i < node->in_count; i++)
        in[i] = node->in[i] ? &node->in[i]->tensor : NULL;
    for (int i = 0; i < node->out_count; i++)
        out[i] = &node->out[i]->tensor;
    sn_call call = *g->builder.call;
    call.node = node;
    call.params = node->params;
    call.in = in;
    call.out = out;
    call.in_count = node->in_count;
    call.out_count = node->out_count;

    assert(in[0]);
    const sn_ints dims = g->next_shape.values ? g->next_shape : sn_dims_of(in[0]);
    const sn_type type = g->next_type ? g->next_type : SN_FLOAT32;
    const sn_status status = node->op->infer
                                 ? node->op->infer(&call)
                                 : sn_output_shape(&call, 0, type, (int)dims.count, dims.values);
    if (status != SN_OK)
        return status;
    const int64_t count = sn_count(&node->out[0]->tensor);
    const bool is_cheap = !node->op->flops || node->op->flops(&call) <= g->most_flops;
    return is_cheap && count > 0 && count <= g->most_elements ? SN_OK : SN_LIMIT;
}

static sn_status add_node(sn_builder *builder, const sn_node_spec *spec)
{
    sn_node *node = NULL;
    for (int i = 0; i < spec->out_count; i++)
        name_value(builder->graph, spec->out[i]);
    for (int i = 0; i < spec->in_count; i++)
        if (sn_is_constant(spec->in[i]))
            spec->in[i]->is_lasting = true;
    const sn_status status = sn_graph_add_node(builder->graph, spec, &node, builder->call->error);
    return status == SN_OK ? infer_node((sn_random_graph *)builder, node) : status;
}

sn_value *sn_build_expecting(sn_random_graph *g, const sn_op *op, sn_values in,
                             const sn_attribute *attributes, sn_ints shape)
{
    g->next_shape = shape;
    sn_value *y = sn_build(&g->builder, op, in, attributes);
    g->next_shape = (sn_ints){ 0 };
    g->next_type = SN_NONE;
    return y;
}

/* On failure it returns NULL, and the builder holds a status. */
static sn_value *add_value(sn_random_graph *g, sn_ints dims)
{
    sn_builder *builder = &g->builder;
    sn_value *value = builder->status == SN_OK ? sn_graph_add_value(builder->graph, "") : NULL;
    if (value)
        builder->status = sn_tensor_shape(&value->tensor, SN_FLOAT32, (int)dims.count, dims.values,
                                          builder->call->error);
    if (!value || builder->status != SN_OK || sn_count(&value->tensor) > 4 * g->most_elements) {
        builder->status = SN_LIMIT;
        return NULL;
    }
    name_value(builder->graph, value);
    return value;
}

sn_value *sn_random_weights(sn_random_graph *g, sn_ints dims, float centre, float spread)
{
    sn_value *value = add_value(g, dims);
    const int64_t count = value ? sn_count(&value->tensor) : 0;
    float *weights = sn_arena_array(g->builder.graph->arena, count, sizeof *weights);
    if (!value || !weights)
        return &g->builder.placeholder;
    for (int64_t i = 0; i < count; i++)
        weights[i] = centre + spread * sn_test_float(&g->dice);
    value->known = SN_KNOWN_DATA;
    value->tensor.data = weights;
    return value;
}

static sn_value *add_input(sn_random_graph *g, sn_ints dims)
{
    sn_value *value = add_value(g, dims);
    return sn_graph_add_input(g->builder.graph, value) ? value : &g->builder.placeholder;
}

sn_value *sn_random_operand(sn_random_graph *g, sn_ints dims, float spread)
{
    if (g->builder.graph->input_count < SN_MOST_RANDOM_INPUTS && sn_one_in(g, 12))
        return sn_build_scaled(&g->builder, add_input(g, dims), spread);
    return sn_random_weights(g, dims, 0, spread);
}

int64_t sn_random_channels(sn_random_graph *g)
{
    if (g->kind.is_tall)
        return sn_one_in(g, 2) ? g->most_channels
                               : sn_roll(g, g->fewest_channels, g->most_channels);
    if (sn_one_in(g, 3))
        return 8 * sn_roll(g, 1, 8);
    return sn_roll(g, 1, sn_one_in(g, 2) ? 10 : 70);
}

/* Enough lines for several bands on each of several threads. A few are deep enough for every form
 * of Winograd's method. */
static sn_value *add_tall_input(sn_random_graph *g)
{
    const bool is_deep = sn_one_in(g, 5);
    g->fewest_channels = is_deep ? 32 : 1;
    g->most_channels = is_deep ? 32 : sn_roll(g, 4, 20);
    g->most_elements = 600000;
    g->most_flops = 300000000;
    const int64_t batch = !is_deep && sn_one_in(g, 3) ? sn_roll(g, 2, 4) : 1;
    const int64_t channels = sn_one_in(g, 4) ? sn_roll(g, 1, 4) : sn_random_channels(g);
    const int64_t width = sn_roll(g, 1, sn_one_in(g, 4) ? 100 : 24);
    return add_input(g, SN_DIMS(batch, channels, sn_roll(g, 3000, 7000) / width, width));
}

/* Mostly images. A few are large enough to be split among threads and blocked for the cache. */
static sn_value *add_first_input(sn_random_graph *g)
{
    static const int ranks[] = { 4, 4, 4, 4, 4, 4, 3, 3, 2, 5 };
    const bool is_large = sn_one_in(g, g->kind.mix == SN_ANY_LAYERS ? 40 : 15);
    const int rank = ranks[sn_roll(g, 0, SN_COUNT_OF(ranks) - 1)];
    g->most_elements = is_large ? 200000 : 12000;
    g->most_flops = is_large ? 40000000 : 1500000;

    sn_tensor shape = { .rank = rank };
    do {
        shape.dims[0] = sn_one_in(g, 3) ? sn_roll(g, 2, 3) : 1;
        shape.dims[1] = sn_random_channels(g);
        for (int axis = 2; axis < rank; axis++)
            shape.dims[axis] =
                rank == 3 ? sn_random_channels(g) : sn_roll(g, 1, is_large ? 60 : 14);
    } while (sn_count(&shape) > g->most_elements / 3);
    return add_input(g, sn_dims_of(&shape));
}

static void try_layer(sn_random_graph *g)
{
    sn_graph *graph = g->builder.graph;
    const sn_node *last = graph->last;
    const int64_t newest = g->result_count - 1;
    sn_value *x =
        g->results[sn_one_in(g, g->kind.is_tall ? 15 : 5) ? sn_roll(g, 0, newest) : newest];
    sn_value *y = sn_random_layer(g, x);
    if (y && y != x && g->builder.status == SN_OK) {
        g->results[g->result_count++] = y;
        return;
    }
    while (graph->last != last)
        sn_graph_remove_node(graph, graph->last);
    g->builder.status = SN_OK;
}

/* What nothing reads is an output, and so are a few values that a rewrite would like to remove. */
static void choose_outputs(sn_random_graph *g)
{
    sn_graph *graph = g->builder.graph;
    const int64_t rarity = g->kind.is_tall ? 200 : sn_one_in(g, 3) ? 5 : 50;
    for (const sn_node *node = graph->first; node; node = node->next)
        for (int i = 0; i < node->out_count; i++)
            if (node->out[i]->use_count == 0 || (sn_one_in(g, rarity) && !sn_is_in_curve(g, node)))
                sn_graph_add_output(graph, node->out[i]);
}

static const sn_port *describe_ports(sn_arena *arena, sn_value *const *values, int count)
{
    sn_port *ports = sn_arena_array(arena, count, sizeof *ports);
    for (int i = 0; ports && i < count; i++) {
        const sn_tensor *shape = &values[i]->tensor;
        ports[i] = (sn_port){ .name = values[i]->name, .type = shape->type, .rank = shape->rank };
        for (int axis = 0; axis < shape->rank; axis++)
            ports[i].dims[axis] = shape->dims[axis];
    }
    return ports;
}

static void fill_graph(uint64_t seed, sn_graph_kind kind, sn_graph *graph, sn_error *error)
{
    const sn_node unnamed = { .name = "" };
    sn_host host = { .max_tensor_bytes = SN_DEFAULT_MAX_TENSOR_BYTES };
    sn_call call = { .node = &unnamed, .opset = SN_NEWEST_OPSET, .host = &host, .error = error };
    sn_random_graph g = {
        .builder = { .call = &call, .graph = graph, .add_node = add_node },
        .dice = { .random = { seed } },
        .kind = kind,
    };
    sn_value *x = kind.is_tall ? add_tall_input(&g) : add_first_input(&g);
    g.results[g.result_count++] = kind.mix == SN_QUANTIZED_LAYERS ? sn_requantize(&g, x, -1) : x;
    const int64_t layers = sn_roll(&g, 1, SN_MOST_RANDOM_LAYERS);
    for (int attempt = 0; attempt < MOST_ATTEMPTS && g.result_count <= layers; attempt++)
        try_layer(&g);
    choose_outputs(&g);
}

sn_status sn_random_model_create(uint64_t seed, sn_graph_kind kind, sn_model **out, sn_error *error)
{
    const sn_status status = sn_model_create(NULL, out, error);
    if (status != SN_OK)
        return status;
    sn_model *model = *out;
    sn_graph *graph = model->graph = sn_graph_create(&model->arena);
    if (!graph)
        return sn_fail_no_memory(error);
    fill_graph(seed, kind, graph, error);
    model->info.format = "onnx";
    model->info.input_count = graph->input_count;
    model->info.output_count = graph->output_count;
    model->info.inputs = describe_ports(&model->arena, graph->inputs, graph->input_count);
    model->info.outputs = describe_ports(&model->arena, graph->outputs, graph->output_count);
    return sn_model_finish(model, error);
}

static void print_ints(sn_ints ints)
{
    for (int64_t i = 0; i < ints.count; i++)
        printf("%s%" PRId64, i ? "," : "", ints.values[i]);
}

static void print_value(const sn_value *value)
{
    const sn_tensor *tensor = value ? &value->tensor : NULL;
    if (!tensor) {
        printf(" -");
    } else if (!sn_is_constant(value)) {
        printf(" %s%s", value->name, sn_dims_text(tensor->rank, tensor->dims).text);
    } else if (sn_count(tensor) > 4 && tensor->type != SN_INT64) {
        printf(" weights%s", sn_dims_text(tensor->rank, tensor->dims).text);
    } else {
        printf(" %s%s{", sn_type_name(tensor->type), sn_dims_text(tensor->rank, tensor->dims).text);
        for (int64_t i = 0; i < sn_count(tensor); i++)
            printf("%s%g", i ? "," : "", sn_double_at(tensor, i));
        printf("}");
    }
}

static void print_attribute(const sn_attribute *attribute)
{
    printf(" %s=", attribute->name);
    if (attribute->kind == SN_ATTRIBUTE_INTS)
        print_ints(attribute->value.ints);
    else if (attribute->kind == SN_ATTRIBUTE_INT)
        printf("%" PRId64, attribute->value.integer);
    else if (attribute->kind == SN_ATTRIBUTE_FLOAT)
        printf("%g", attribute->value.real);
    else
        printf("%s", attribute->value.string);
}

void sn_random_model_print(const sn_model *model)
{
    for (const sn_node *node = model->graph->first; node; node = node->next) {
        printf("#  ");
        for (int i = 0; i < node->out_count; i++)
            print_value(node->out[i]);
        printf(" = %s", node->op->name);
        for (int i = 0; i < node->in_count; i++)
            print_value(node->in[i]);
        for (const sn_attribute *a = node->attributes; a && a->name; a++)
            print_attribute(a);
        if (node->opset != SN_NEWEST_OPSET)
            printf(" (opset %d)", node->opset);
        printf("\n");
    }
    printf("#   outputs:");
    for (int i = 0; i < model->graph->output_count; i++)
        printf(" %s", model->graph->outputs[i]->name);
    printf("\n");
}
