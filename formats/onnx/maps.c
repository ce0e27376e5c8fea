/* Maps. The engine holds one as a row of a tensor, whose keys only the model's ports know. So a map
 * may only come into the main graph to be made a tensor, or be made to go out of it. */
#include "core/base/memory.h"
#include "core/engine/ops/ml/ml.h"
#include "core/engine/ops/shape/shape.h"
#include "formats/onnx/importer.h"

static sn_status refuse(sn_importer *importer, const sn_node *node)
{
    return sn_fail(
        importer->error, SN_UNSUPPORTED,
        "node \"%.300s\" (%s) uses a map inside the graph, and sennet takes maps only as "
        "a model's inputs and outputs; export it with tensors in their place",
        sn_node_label(node), node->op->name);
}

static sn_status give_keys(sn_importer *importer, const sn_node *node, sn_port *port)
{
    const sn_tensor keys = sn_map_keys(node);
    port->keys = sn_arena_copy(&importer->model->arena, &keys, sizeof keys);
    port->dims[1] = keys.dims[0];
    return port->keys ? SN_OK : sn_fail_no_memory(importer->error);
}

static sn_status describe_input(sn_importer *importer, const sn_value *input, sn_port *port)
{
    const sn_node *reader = input->uses ? input->uses->node : NULL;
    if (!reader)
        return SN_OK;
    if (input->use_count > 1 ||
        (reader->op != &sn_op_dict_vectorizer && reader->op != &sn_op_cast_map))
        return refuse(importer, reader);
    return reader->op == &sn_op_dict_vectorizer ? give_keys(importer, reader, port) : SN_OK;
}

/* Converters often rename an output with Identity. `zipped` is by value id. */
static sn_status trace_zipped(sn_importer *importer, const sn_graph *graph, const sn_node **zipped)
{
    for (const sn_node *node = graph->first; node; node = node->next) {
        for (int i = 0; i < node->in_count + node->capture_count; i++)
            if (node->in[i] && zipped[node->in[i]->id] && node->op != &sn_op_identity)
                return refuse(importer, node);
        if (node->op == &sn_op_zip_map && node->out[0])
            zipped[node->out[0]->id] = node;
        else if (node->op == &sn_op_identity && node->in[0] && node->out[0])
            zipped[node->out[0]->id] = zipped[node->in[0]->id];
    }
    return SN_OK;
}

sn_status sn_import_maps(sn_importer *importer, const sn_graph *graph, sn_port *inputs,
                         sn_port *outputs)
{
    const sn_node **zipped = sn_arena_array(&importer->arena, graph->value_count, sizeof(void *));
    if (!zipped)
        return sn_fail_no_memory(importer->error);
    sn_status status = trace_zipped(importer, graph, zipped);
    for (int i = 0; i < graph->input_count && status == SN_OK; i++)
        if (inputs[i].maps != SN_NO_MAPS)
            status = describe_input(importer, graph->inputs[i], &inputs[i]);
    for (int i = 0; i < graph->output_count && status == SN_OK; i++) {
        const sn_node *zip = zipped[graph->outputs[i]->id];
        if (zip) {
            outputs[i] = (sn_port){ .name = outputs[i].name,
                                    .type = SN_FLOAT32,
                                    .rank = 2,
                                    .dims = { -1 },
                                    .maps = SN_SEQUENCE_OF_MAPS };
            status = give_keys(importer, zip, &outputs[i]);
        } else if (outputs[i].maps != SN_NO_MAPS) {
            status = sn_fail(importer->error, SN_UNSUPPORTED,
                             "output \"%.300s\" holds maps that no ZipMap of the main graph makes; "
                             "export it with a tensor in their place",
                             outputs[i].name);
        }
    }
    return status;
}
