/* GroupedMatMul: each row is multiplied by the matrices that its indices choose. */
#include "core/engine/ops/doubles.h"
#include "core/engine/ops/expect.h"
#include "core/engine/ops/matrix/matrix.h"

enum { INPUT, WEIGHTS, INDICES, BIAS };

typedef struct {
    bool transB;
} grouped;

static const sn_attr grouped_attrs[] = { SN_ATTR_BOOL(grouped, transB, false), { 0 } };

static sn_status grouped_infer(sn_call *call)
{
    const grouped *op = call->params;
    const int64_t *x = call->in[INPUT]->dims, *weights = call->in[WEIGHTS]->dims;
    const int64_t groups = weights[0], columns = weights[op->transB ? 1 : 2];
    sn_status status = sn_check_rank(call, "the input", call->in[INPUT], 2, 2);
    sn_expect_floats(call, INPUT, "the input", &status);
    sn_expect_operand(call, WEIGHTS, "weights",
                      op->transB ? SN_DIMS(SN_ANY_SIZE, SN_ANY_SIZE, x[1])
                                 : SN_DIMS(SN_ANY_SIZE, x[1], SN_ANY_SIZE),
                      &status);
    sn_expect_integers(call, INDICES, "group_indices", &status);
    sn_expect_shape(call, INDICES, "group_indices", SN_DIMS(x[0], SN_ANY_SIZE), &status);
    sn_expect_operand(call, BIAS, "bias", SN_DIMS(groups, columns), &status);
    const int64_t dims[] = { x[0], call->in[INDICES]->dims[1], columns };
    return status == SN_OK ? sn_output_shape(call, 0, call->in[INPUT]->type, 3, dims) : status;
}

/* As [columns, depth]. Only the group in use is widened, as there may be hundreds. */
static void read_group(const sn_call *call, int64_t group, double *matrix)
{
    const grouped *op = call->params;
    const int64_t depth = call->in[INPUT]->dims[1], columns = call->out[0]->dims[2];
    const int64_t first = group * depth * columns;
    if (op->transB)
        sn_tensor_read_doubles(call->in[WEIGHTS], first, depth * columns, matrix);
    else
        sn_read_transposed(call->in[WEIGHTS], first, columns, depth, columns, matrix);
}

static sn_status grouped_run(sn_call *call)
{
    const int64_t groups = call->in[WEIGHTS]->dims[0], depth = call->in[INPUT]->dims[1];
    const int64_t choices = call->out[0]->dims[1], columns = call->out[0]->dims[2];
    const int64_t count = sn_count(call->in[INDICES]);
    const int64_t *indices = sn_widen_ints(call, call->in[INDICES]);
    const double *x = sn_widen_doubles(call, call->in[INPUT]);
    double *matrix = sn_doubles(call, columns, depth), *row = sn_doubles(call, 1, columns);
    sn_status status = indices && x && matrix && row ? SN_OK : SN_NO_MEMORY;
    for (int64_t i = 0; i < count && status == SN_OK; i++) {
        sn_expect_between(call, "a group index", indices[i], 0, groups - 1, &status);
        if (status != SN_OK)
            return status;
        if (i == 0 || indices[i] != indices[i - 1])
            read_group(call, indices[i], matrix);
        sn_dot_rows((sn_rows){ x + i / choices * depth, 1 }, (sn_rows){ matrix, columns }, depth,
                    row);
        for (int64_t column = 0; call->in[BIAS] && column < columns; column++)
            row[column] += sn_double_at(call->in[BIAS], indices[i] * columns + column);
        sn_tensor_write_doubles(call->out[0], i * columns, columns, row);
        status = sn_count_work(call, depth * columns);
    }
    return status;
}

static int64_t grouped_flops(const sn_call *call)
{
    return sn_product_flops(sn_count(call->out[0]), call->in[INPUT]->dims[1]);
}

const sn_op sn_op_grouped_mat_mul = {
    .name = "GroupedMatMul",
    .since = 29,
    .inputs = { 3, 4 },
    .outputs = { 1, 1 },
    .attrs = grouped_attrs,
    .params_size = sizeof(grouped),
    .infer = grouped_infer,
    .run = grouped_run,
    .flops = grouped_flops,
};
