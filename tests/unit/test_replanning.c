/* What a model works out from its weights for one input shape serves the next. */
#include <string.h>

#include "core/engine/graph/model.h"
#include "core/engine/ops/matrix/matrix.h"
#include "core/engine/ops/recurrent/recurrent.h"
#include "tests/unit/harness.h"

enum { WIDTH = 4, MOST_ROWS = 3 };

static sn_value *add_weights(sn_test *t, sn_graph *graph, sn_tensor shape)
{
    float *values = sn_arena_array(graph->arena, sn_tensor_count(&shape), sizeof *values);
    for (int64_t i = 0; i < sn_tensor_count(&shape); i++)
        values[i] = sn_test_float(t);
    shape.data = values;
    sn_value *weights = sn_graph_add_constant(graph, "", &shape);
    weights->is_lasting = true;
    return weights;
}

static void add_node(sn_test *t, sn_graph *graph, sn_node_spec spec)
{
    sn_error error;
    spec.opset = SN_NEWEST_OPSET;
    SN_EXPECT_THAT(t, sn_graph_add_node(graph, &spec, NULL, &error) == SN_OK, "%s", error.message);
}

static sn_value *plain_matrix(sn_test *t, sn_graph *graph)
{
    return add_weights(t, graph, (sn_tensor){ SN_FLOAT32, 2, { WIDTH, WIDTH }, NULL, NULL });
}

/* The last state of a GRU over constants, which takes several nodes to fold. */
static sn_value *folded_matrix(sn_test *t, sn_graph *graph)
{
    static const sn_attribute attributes[] = {
        { .name = "hidden_size", .kind = SN_ATTRIBUTE_INT, .value.integer = WIDTH },
        { 0 },
    };
    const sn_tensor gates = { SN_FLOAT32, 3, { 1, 3 * WIDTH, WIDTH }, NULL, NULL };
    sn_value *in[3], *out[] = { NULL, sn_graph_add_value(graph, "state") };
    in[0] = add_weights(t, graph, (sn_tensor){ SN_FLOAT32, 3, { 2, WIDTH, WIDTH }, NULL, NULL });
    in[1] = add_weights(t, graph, gates);
    in[2] = add_weights(t, graph, gates);
    add_node(t, graph,
             (sn_node_spec){ .op = &sn_op_gru,
                             .attributes = attributes,
                             .in_count = 3,
                             .out_count = 2,
                             .in = in,
                             .out = out });
    return out[1];
}

/* y = x * matrix, for any number of rows. */
static sn_model *create_model(sn_test *t, sn_value *(*make_matrix)(sn_test *, sn_graph *))
{
    static const sn_port x = { .name = "x", .type = SN_FLOAT32, .rank = -1 };
    static const sn_port y = { .name = "y", .type = SN_FLOAT32, .rank = -1 };
    sn_model *model = NULL;
    sn_error error;
    if (!SN_EXPECT(t, sn_model_create(NULL, &model, &error) == SN_OK))
        return NULL;
    sn_graph *graph = model->graph = sn_graph_create(&model->arena);
    sn_value *in[] = { sn_graph_add_value(graph, "x"), NULL };
    sn_value *out = sn_graph_add_value(graph, "y");
    in[1] = make_matrix(t, graph);
    add_node(t, graph,
             (sn_node_spec){
                 .op = &sn_op_mat_mul, .in_count = 2, .out_count = 1, .in = in, .out = &out });
    sn_graph_add_input(graph, in[0]);
    sn_graph_add_output(graph, out);
    model->info.input_count = model->info.output_count = 1;
    model->info.inputs = &x;
    model->info.outputs = &y;
    SN_EXPECT(t, sn_model_finish(model, &error) == SN_OK);
    return model;
}

/* Runs rows of ones on a new worker. */
static void first_row_of(sn_test *t, sn_model *model, int64_t rows, float row[WIDTH])
{
    _Alignas(64) float ones[MOST_ROWS * WIDTH];
    for (int i = 0; i < SN_COUNT_OF(ones); i++)
        ones[i] = 1;
    const sn_tensor x = { SN_FLOAT32, 2, { rows, WIDTH }, ones, NULL };
    sn_worker *worker = NULL;
    sn_error error;
    const bool has_run = sn_worker_create(model, NULL, &worker, &error) == SN_OK &&
                         sn_worker_set_input(worker, "x", &x, &error) == SN_OK &&
                         sn_worker_run(worker, &error) == SN_OK;
    if (SN_EXPECT_THAT(t, has_run, "%s", error.message))
        memcpy(row, sn_worker_output(worker, 0)->data, WIDTH * sizeof *row);
    sn_worker_destroy(worker);
}

static void check_second_shape(sn_test *t, sn_model *model)
{
    float first[WIDTH] = { 0 }, second[WIDTH] = { 0 };
    first_row_of(t, model, 1, first);
    const size_t entries = model->store.entries.count;
    first_row_of(t, model, MOST_ROWS, second);
    SN_EXPECT(t, entries > 0 && model->store.entries.count == entries);
    for (int i = 0; i < WIDTH; i++)
        SN_EXPECT(t, first[i] != 0 && second[i] == first[i]);
    sn_model_destroy(model);
}

static void a_second_shape_packs_nothing_again(sn_test *t)
{
    check_second_shape(t, create_model(t, plain_matrix));
}

static void a_second_shape_folds_nothing_again(sn_test *t)
{
    check_second_shape(t, create_model(t, folded_matrix));
}

int main(void)
{
    static const sn_test_case cases[] = {
        SN_TEST_CASE(a_second_shape_packs_nothing_again),
        SN_TEST_CASE(a_second_shape_folds_nothing_again),
    };
    return sn_test_main(cases, SN_COUNT_OF(cases));
}
