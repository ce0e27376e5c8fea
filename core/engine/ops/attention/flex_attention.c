/* FlexAttention: attention whose scores and probabilities each pass through a subgraph. */
#include <math.h>

#include "core/engine/ops/attention/attention.h"
#include "core/engine/ops/control/subgraph.h"
#include "core/engine/ops/doubles.h"
#include "core/engine/ops/norm/norm.h"

enum { QUERY, KEY, VALUE };

typedef struct {
    const sn_graph *score_mod, *prob_mod;
    int64_t softmax_precision;
    float scale;
} flex_attention;

static const sn_attr flex_attention_attrs[] = {
    SN_ATTR(flex_attention, score_mod, GRAPH),
    SN_ATTR(flex_attention, prob_mod, GRAPH),
    SN_ATTR_INT(flex_attention, softmax_precision, SN_NONE),
    SN_ATTR_FLOAT(flex_attention, scale, NAN),
    { 0 },
};

/* Rows count across the batch, the heads and the queries. Gives the head of keys that one reads. */
static int64_t shared_head(const sn_call *call, int64_t row)
{
    const int64_t *query = call->in[QUERY]->dims;
    return row / query[2] / (query[1] / call->in[KEY]->dims[1]);
}

static sn_status score(sn_call *call, sn_tensor *scores, double *row_of_scores)
{
    const flex_attention *op = call->params;
    const int64_t keys = scores->dims[3], depth = call->in[QUERY]->dims[3];
    const double scale = isnan(op->scale) ? 1 / sqrt((double)depth) : op->scale;
    const double *query = sn_widen_doubles(call, call->in[QUERY]);
    const double *key = sn_widen_doubles(call, call->in[KEY]);
    sn_status status = query && key ? SN_OK : SN_NO_MEMORY;
    for (int64_t row = 0; row < sn_count_between(scores, 0, 3) && status == SN_OK; row++) {
        const sn_rows head = { key + shared_head(call, row) * keys * depth, keys };
        sn_dot_rows((sn_rows){ query + row * depth, 1 }, head, depth, row_of_scores);
        for (int64_t i = 0; i < keys; i++)
            row_of_scores[i] *= scale;
        sn_tensor_write_doubles(scores, row * keys, keys, row_of_scores);
        status = sn_count_work(call, 1 + keys * depth);
    }
    return status;
}

/* The result is copied back, as it may share its storage with a constant of the subgraph. */
static sn_status modify(sn_call *call, const sn_graph *graph, sn_tensor *scores)
{
    if (!graph)
        return SN_OK;
    sn_tensor result = { 0 };
    sn_status status = sn_check_subgraph(call, graph, 1, 1, 0);
    if (status == SN_OK)
        status = sn_run_turn(call, graph, scores, &result);
    if (status == SN_OK && (result.type != scores->type || !sn_same_shape(&result, scores)))
        status = sn_fail(call->error, SN_BAD_SHAPE, "a subgraph turns the scores %s into %s",
                         sn_tensor_text(scores).text, sn_tensor_text(&result).text);
    if (status == SN_OK && result.data != scores->data)
        sn_convert(scores, &result);
    sn_tensor_release(&result);
    return status;
}

static void normalize(sn_tensor *scores, double *row_of_scores)
{
    const int64_t keys = scores->dims[3];
    for (int64_t first = 0, total = sn_count(scores); first < total; first += keys) {
        sn_tensor_read_doubles(scores, first, keys, row_of_scores);
        sn_softmax_doubles(row_of_scores, keys);
        sn_tensor_write_doubles(scores, first, keys, row_of_scores);
    }
}

static sn_status mix_values(sn_call *call, const sn_tensor *weights, double *row_of_weights)
{
    const int64_t keys = weights->dims[3], width = call->in[VALUE]->dims[3];
    const double *value = sn_widen_doubles(call, call->in[VALUE]);
    double *mixed = sn_doubles(call, 1, width);
    sn_status status = value && mixed ? SN_OK : SN_NO_MEMORY;
    for (int64_t row = 0; row < sn_count_between(weights, 0, 3) && status == SN_OK; row++) {
        const double *head = value + shared_head(call, row) * keys * width;
        sn_tensor_read_doubles(weights, row * keys, keys, row_of_weights);
        for (int64_t column = 0; column < width; column++) {
            mixed[column] = 0;
            for (int64_t i = 0; i < keys; i++)
                mixed[column] += row_of_weights[i] * head[i * width + column];
        }
        sn_tensor_write_doubles(call->out[0], row * width, width, mixed);
        status = sn_count_work(call, 1 + keys * width);
    }
    return status;
}

static sn_status attend(sn_call *call, sn_tensor *scores)
{
    const flex_attention *op = call->params;
    double *row = sn_doubles(call, 1, scores->dims[3]);
    sn_status status = row ? score(call, scores, row) : SN_NO_MEMORY;
    if (status == SN_OK)
        status = modify(call, op->score_mod, scores);
    if (status != SN_OK)
        return status;
    normalize(scores, row);
    status = modify(call, op->prob_mod, scores);
    return status == SN_OK ? mix_values(call, scores, row) : status;
}

static sn_status flex_attention_run(sn_call *call)
{
    const flex_attention *op = call->params;
    const sn_tensor *query = call->in[QUERY];
    sn_tensor out = *query, shape = *query, scores = { 0 };
    shape.type = query->type == SN_FLOAT64 ? SN_FLOAT64 : SN_FLOAT32;
    shape.dims[3] = call->in[KEY]->dims[2];
    out.dims[3] = call->in[VALUE]->dims[3];
    sn_status status = sn_check_heads(call, query, call->in[KEY], call->in[VALUE]);
    if (status == SN_OK && op->softmax_precision != SN_NONE)
        status = sn_resolve_type(call, "softmax_precision", op->softmax_precision, &shape.type);
    if (status == SN_OK)
        status = sn_check_type(call, "the scores", &shape, SN_FLOATS_ONLY);
    if (status == SN_OK)
        status = sn_output_create(call, 0, out.type, out.rank, out.dims);
    if (status == SN_OK)
        status = sn_create_like(call, &shape, &scores);
    if (status == SN_OK)
        status = attend(call, &scores);
    sn_tensor_release(&scores);
    return status;
}

const sn_op sn_op_flex_attention = {
    .name = "FlexAttention",
    .domain = "ai.onnx.preview",
    .since = 1,
    .inputs = { 3, 3 },
    .outputs = { 1, 1 },
    .attrs = flex_attention_attrs,
    .params_size = sizeof(flex_attention),
    .run = flex_attention_run,
};
