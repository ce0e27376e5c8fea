/* CDist: the distance from each row of A to each row of B. scikit-learn's converter writes it. */
#include <math.h>

#include "core/engine/ops/expect.h"
#include "core/engine/ops/microsoft/microsoft.h"

enum { SQUARED, EUCLIDEAN };

typedef struct {
    int metric;
} distances;

static const char *const metrics[] = { "sqeuclidean", "euclidean", NULL };
static const sn_attr distances_attrs[] = { SN_ATTR_CHOICE(distances, metric, metrics), { 0 } };

static sn_status distances_infer(sn_call *call)
{
    const sn_tensor *a = call->in[0];
    sn_status status = sn_check_rank(call, "A", a, 2, 2);
    sn_expect_floats(call, 0, "A", &status);
    sn_expect_operand(call, 1, "B", SN_DIMS(SN_ANY_SIZE, a->dims[1]), &status);
    const int64_t dims[] = { a->dims[0], call->in[1]->dims[0] };
    return status == SN_OK ? sn_output_shape(call, 0, a->type, 2, dims) : status;
}

static sn_status distances_run(sn_call *call)
{
    const distances *op = call->params;
    const int64_t depth = call->in[0]->dims[1], columns = call->out[0]->dims[1];
    const double *a = sn_widen_doubles(call, call->in[0]), *b = sn_widen_doubles(call, call->in[1]);
    sn_status status = a && b ? SN_OK : SN_NO_MEMORY;
    for (int64_t at = 0, count = sn_count(call->out[0]); at < count && status == SN_OK; at++) {
        const double *from = a + at / columns * depth, *to = b + at % columns * depth;
        double sum = 0;
        for (int64_t i = 0; i < depth; i++)
            sum += (from[i] - to[i]) * (from[i] - to[i]);
        sum = op->metric == EUCLIDEAN ? sqrt(sum) : sum;
        sn_tensor_write_doubles(call->out[0], at, 1, &sum);
        status = sn_count_work(call, depth);
    }
    return status;
}

const sn_op sn_op_ms_c_dist = SN_MICROSOFT_OP(
    "CDist", .inputs = { 2, 2 }, .outputs = { 1, 1 }, .attrs = distances_attrs,
    .params_size = sizeof(distances), .infer = distances_infer, .run = distances_run);
