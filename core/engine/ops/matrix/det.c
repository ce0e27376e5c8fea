/* Det: the determinant of each square matrix in a batch, by elimination with row pivoting. */
#include <math.h>

#include "core/engine/ops/doubles.h"
#include "core/engine/ops/expect.h"
#include "core/engine/ops/matrix/matrix.h"

static sn_status det_infer(sn_call *call)
{
    const sn_tensor *x = call->in[0];
    sn_status status = SN_OK;
    sn_expect_floats(call, 0, "X", &status);
    if (status == SN_OK && (x->rank < 2 || sn_dim(x, -1) != sn_dim(x, -2)))
        return sn_fail(call->error, SN_BAD_SHAPE, "X is %s, but must hold square matrices",
                       sn_tensor_text(x).text);
    return status == SN_OK ? sn_output_shape(call, 0, x->type, x->rank - 2, x->dims) : status;
}

/* Clears column `k` below the diagonal, and returns that step's factor of the determinant. */
static double eliminate(double *matrix, int64_t size, int64_t k)
{
    double *top = matrix + k * size, *pivot = top;
    for (int64_t row = k + 1; row < size; row++)
        if (fabs(matrix[row * size + k]) > fabs(pivot[k]))
            pivot = matrix + row * size;
    for (int64_t column = k; column < size; column++) {
        const double displaced = top[column];
        top[column] = pivot[column];
        pivot[column] = displaced;
    }
    for (int64_t row = k + 1; row < size && top[k] != 0; row++) {
        const double multiple = matrix[row * size + k] / top[k];
        for (int64_t column = k + 1; column < size; column++)
            matrix[row * size + column] -= multiple * top[column];
    }
    return pivot == top ? top[k] : -top[k];
}

static sn_status det_run(sn_call *call)
{
    const int64_t size = sn_dim(call->in[0], -1), count = sn_count(call->out[0]);
    double *matrix = sn_doubles(call, size, size);
    sn_status status = matrix ? SN_OK : SN_NO_MEMORY;
    for (int64_t i = 0; i < count && status == SN_OK; i++) {
        sn_tensor_read_doubles(call->in[0], i * size * size, size * size, matrix);
        double determinant = 1;
        for (int64_t k = 0; k < size && status == SN_OK; k++) {
            determinant *= eliminate(matrix, size, k);
            status = call->host->poll_cancel(call);
        }
        sn_tensor_write_doubles(call->out[0], i, 1, &determinant);
    }
    return status;
}

const sn_op sn_op_det = {
    .name = "Det",
    .since = 11,
    .inputs = { 1, 1 },
    .outputs = { 1, 1 },
    .infer = det_infer,
    .run = det_run,
};
