#include "core/engine/cpu/gemm/driver.h"
#include "core/engine/passes/fused.h"

/* MatMul reads a vector on the left as one row. */
static sn_view as_matrices(sn_view view)
{
    const sn_tensor row = { .type = view.type, .rank = 2, .dims = { 1, view.dims[0] } };
    return view.rank > 1 ? view : sn_view_broadcast(&view, &row);
}

static sn_layer lower_right_side(sn_lowering *lowering, sn_view *b)
{
    const sn_node *node = lowering->node;
    sn_packing packing = { .taps = 1 };
    *b = sn_lower_raw(lowering, node->in[1]);
    if (!sn_view_merges(b, 0, b->rank - 2, &packing.group_stride)) {
        *b = sn_lower_dense(lowering, node->in[1]);
        sn_view_merges(b, 0, b->rank - 2, &packing.group_stride);
    }
    const sn_integer_gemm *integer = ((const sn_fused_gemm *)node->params)->integer;
    if (integer && integer->is_transposed)
        *b = sn_view_permute(b, (sn_axis_order){ { 1, 0 } });
    packing.depth = b->dims[b->rank - 2];
    packing.cols = b->dims[b->rank - 1];
    packing.groups = sn_view_count(b) / (packing.depth * packing.cols);
    packing.depth_stride = b->strides[b->rank - 2];
    packing.col_stride = b->strides[b->rank - 1];
    const sn_gemm_config *config = sn_fastest_config(lowering, sn_layer_config(lowering), &packing);
    return sn_lower_layer(lowering, config, b, &packing);
}

/* The position of an operand's batch axis that broadcasts to `position` of the output's. */
static int64_t own_position(const sn_view *view, int axis, int64_t position)
{
    return axis >= 0 && view->dims[axis] > 1 ? position : 0;
}

static void list_batch(sn_lowering *lowering, const sn_view *a, const sn_view *b,
                       sn_gemm_problem *problem)
{
    const sn_tensor *out = &lowering->node->out[0]->tensor;
    const int batch_rank = (int)sn_max(a->rank, b->rank) - 2;
    problem->batch_count = sn_count_between(out, 0, batch_rank);
    sn_batch_entry *batch = sn_arena_array(lowering->arena, problem->batch_count, sizeof *batch);
    for (int64_t i = 0; batch && i < problem->batch_count; i++) {
        int64_t rest = i, matrices = 1;
        for (int back = 1; back <= batch_rank; back++) {
            const int64_t size = out->dims[batch_rank - back], position = rest % size;
            const int a_axis = a->rank - 2 - back, b_axis = b->rank - 2 - back;
            rest /= size;
            if (a_axis >= 0)
                batch[i].a_offset += own_position(a, a_axis, position) * a->strides[a_axis];
            batch[i].weights_group += own_position(b, b_axis, position) * matrices;
            matrices *= b_axis >= 0 ? b->dims[b_axis] : 1;
        }
    }
    problem->batch = batch;
}

bool sn_lower_mat_mul(sn_lowering *lowering)
{
    const sn_node *node = lowering->node;
    const sn_value *left = node->in[0];
    const int rank = left->tensor.rank;
    sn_view a = sn_lower_contiguous(lowering, left, rank - 1, sn_order_plain(rank));
    sn_gemm_problem problem = { .groups = 1, .batch_count = 1 };
    sn_view b;
    problem.layer = lower_right_side(lowering, &b);

    int64_t row_stride = 0;
    a = as_matrices(a);
    if (problem.layer.weights.packing.groups == 1 &&
        sn_view_merges(&a, 0, a.rank - 1, &row_stride)) {
        problem.rows = sn_view_count(&a) / a.dims[a.rank - 1];
    } else {
        problem.rows = a.dims[a.rank - 2];
        row_stride = a.strides[a.rank - 2];
        list_batch(lowering, &a, &b, &problem);
    }
    problem.a =
        (sn_matrix){ a.buffer, a.type, (int64_t)sn_type_size(a.type), a.offset, row_stride, 1 };
    problem.epilogue = sn_lower_epilogue(lowering, problem.layer.sum_type,
                                         sn_order_plain(node->out[0]->tensor.rank),
                                         sn_gemm_abilities(&problem.layer.weights));
    sn_lower_gemm(lowering, "gemm", &problem);
    return true;
}
