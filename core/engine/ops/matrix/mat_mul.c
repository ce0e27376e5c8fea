/* MatMul, as NumPy defines it. Floats are summed in double, and integers wrap. */
#include <string.h>

#include "core/engine/ops/doubles.h"
#include "core/engine/ops/expect.h"
#include "core/engine/ops/matrix/matrix.h"

/* B is taken a panel of columns at a time, and A a block of rows, so that both stay in cache. */
enum { PANEL_COLUMNS = 64, BLOCK_ROWS = 32 };

static sn_tensor batch_of(const sn_tensor *operand)
{
    sn_tensor batch = *operand;
    batch.rank = (int)sn_max(operand->rank - 2, 0);
    return batch;
}

sn_status sn_mat_mul_resolve(const sn_call *call, sn_mat_mul_shape *shape)
{
    const sn_tensor *a = call->in[0], *b = call->in[1];
    const sn_tensor a_batch = batch_of(a), b_batch = batch_of(b);
    shape->batch_rank = 0;
    if (a->rank < 1 || b->rank < 1 || sn_dim(a, -1) != b->dims[b_batch.rank] ||
        !sn_broadcast_shape(&shape->batch_rank, shape->batch_dims, &a_batch) ||
        !sn_broadcast_shape(&shape->batch_rank, shape->batch_dims, &b_batch)) {
        sn_fail(call->error, SN_BAD_SHAPE, "%s cannot be multiplied by %s", sn_tensor_text(a).text,
                sn_tensor_text(b).text);
        return SN_BAD_SHAPE;
    }
    shape->rows = a->rank > 1 ? sn_dim(a, -2) : 1;
    shape->depth = sn_dim(a, -1);
    shape->columns = b->rank > 1 ? sn_dim(b, -1) : 1;
    sn_broadcast_strides(&a_batch, shape->batch_rank, shape->a_strides);
    sn_broadcast_strides(&b_batch, shape->batch_rank, shape->b_strides);
    return SN_OK;
}

static sn_status mat_mul_infer(sn_call *call)
{
    sn_mat_mul_shape shape;
    sn_status status = sn_check_same_type(call, call->in[0], call->in[1]);
    sn_expect_numbers(call, 0, "A", &status);
    if (status == SN_OK)
        status = sn_mat_mul_resolve(call, &shape);
    if (status != SN_OK)
        return status;
    int rank = shape.batch_rank;
    if (call->in[0]->rank > 1)
        shape.batch_dims[rank++] = shape.rows;
    if (call->in[1]->rank > 1)
        shape.batch_dims[rank++] = shape.columns;
    return sn_output_shape(call, 0, call->in[0]->type, rank, shape.batch_dims);
}

/* The working arrays hold doubles or int64_t, as the element type asks. */
typedef struct {
    sn_mat_mul_shape shape;
    void *a, *panel, *sums;
} product;

/* Which matrix of each tensor takes part. */
typedef struct {
    int64_t a, b, y;
} matrix_choice;

static void multiply_float_panel(sn_call *call, const product *p, matrix_choice at, int64_t left)
{
    const int64_t rows = p->shape.rows, depth = p->shape.depth, columns = p->shape.columns;
    const int64_t width = sn_min(PANEL_COLUMNS, columns - left);
    const double *a = p->a;
    double *sums = p->sums;
    sn_read_transposed(call->in[1], at.b * depth * columns + left, columns, depth, width, p->panel);
    for (int64_t top = 0; top < rows; top += BLOCK_ROWS) {
        const int64_t height = sn_min(BLOCK_ROWS, rows - top);
        sn_dot_rows((sn_rows){ a + top * depth, height }, (sn_rows){ p->panel, width }, depth,
                    sums);
        for (int64_t row = 0; row < height; row++)
            sn_tensor_write_doubles(call->out[0], (at.y * rows + top + row) * columns + left, width,
                                    sums + row * width);
    }
}

static void multiply_integer_panel(sn_call *call, const product *p, matrix_choice at, int64_t left)
{
    const int64_t rows = p->shape.rows, depth = p->shape.depth, columns = p->shape.columns;
    const int64_t width = sn_min(PANEL_COLUMNS, columns - left);
    const int64_t *a = p->a;
    int64_t *panel = p->panel;
    uint64_t *sums = p->sums;
    for (int64_t k = 0; k < depth; k++)
        sn_tensor_read_ints(call->in[1], (at.b * depth + k) * columns + left, width,
                            panel + k * width);
    for (int64_t row = 0; row < rows; row++) {
        memset(sums, 0, (size_t)width * sizeof *sums);
        for (int64_t k = 0; k < depth; k++) {
            const uint64_t factor = (uint64_t)a[row * depth + k];
            for (int64_t column = 0; column < width; column++)
                sums[column] += factor * (uint64_t)panel[k * width + column];
        }
        sn_tensor_write_ints(call->out[0], (at.y * rows + row) * columns + left, width, p->sums);
    }
}

static sn_status multiply(sn_call *call, const product *p, matrix_choice at)
{
    const bool is_float = sn_type_is_float(call->in[0]->type);
    const int64_t a_size = p->shape.rows * p->shape.depth;
    if (is_float)
        sn_tensor_read_doubles(call->in[0], at.a * a_size, a_size, p->a);
    else
        sn_tensor_read_ints(call->in[0], at.a * a_size, a_size, p->a);
    sn_status status = SN_OK;
    for (int64_t left = 0; left < p->shape.columns && status == SN_OK; left += PANEL_COLUMNS) {
        (is_float ? multiply_float_panel : multiply_integer_panel)(call, p, at, left);
        status = call->host->poll_cancel(call);
    }
    return status;
}

static sn_status mat_mul_run(sn_call *call)
{
    product p;
    sn_mat_mul_shape *shape = &p.shape;
    sn_status status = sn_mat_mul_resolve(call, shape);
    if (status != SN_OK)
        return status;
    if (call->in[1]->rank <= 2) { /* one B for the whole batch: its panels are read only once */
        shape->rows = sn_count(call->out[0]) / shape->columns;
        shape->batch_rank = 0;
    }
    p.a = sn_doubles(call, shape->rows, shape->depth);
    p.panel = sn_doubles(call, shape->depth, sn_min(PANEL_COLUMNS, shape->columns));
    p.sums = sn_doubles(call, BLOCK_ROWS, PANEL_COLUMNS);
    if (!p.a || !p.panel || !p.sums)
        return SN_NO_MEMORY;

    const int64_t *strides[] = { shape->a_strides, shape->b_strides };
    matrix_choice at = { 0 };
    sn_walk walk;
    sn_walk_start(&walk, shape->batch_rank, shape->batch_dims, 2, strides);
    for (; !walk.done && status == SN_OK; sn_walk_next(&walk))
        for (int64_t i = 0; i < walk.length && status == SN_OK; i++, at.y++) {
            at.a = walk.offset[0] + i * walk.step[0];
            at.b = walk.offset[1] + i * walk.step[1];
            status = multiply(call, &p, at);
        }
    return status;
}

static int64_t mat_mul_flops(const sn_call *call)
{
    return sn_product_flops(sn_count(call->out[0]), sn_dim(call->in[0], -1));
}

const sn_op sn_op_mat_mul = {
    .name = "MatMul",
    .since = 1,
    .inputs = { 2, 2 },
    .outputs = { 1, 1 },
    .infer = mat_mul_infer,
    .run = mat_mul_run,
    .flops = mat_mul_flops,
};
