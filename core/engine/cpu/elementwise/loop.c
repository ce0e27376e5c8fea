#include "core/engine/cpu/elementwise/loop.h"

#include "core/base/numbers.h"

static bool continues_last_axis(const sn_loop *loop, const sn_view *views, int axis)
{
    const int last = loop->rank - 1;
    for (int i = 0; last >= 0 && i < loop->operand_count; i++)
        if (views[i].strides[axis] != loop->operands[i].strides[last] * loop->dims[last])
            return false;
    return last >= 0;
}

sn_loop sn_loop_over(const sn_view *views, int count, sn_loop_operand *operands)
{
    sn_loop loop = { .operand_count = count, .operands = operands };
    for (int i = 0; i < count; i++)
        operands[i] = (sn_loop_operand){ views[i].buffer, views[i].type, views[i].offset, { 1 } };
    const sn_axis_order order = sn_order_of(&views[0]);
    for (int position = views[0].rank - 1; position >= 0; position--) {
        const int axis = order.axes[position];
        if (views[0].dims[axis] == 1)
            continue;
        if (continues_last_axis(&loop, views, axis)) {
            loop.dims[loop.rank - 1] *= views[0].dims[axis];
            continue;
        }
        for (int i = 0; i < count; i++)
            operands[i].strides[loop.rank] = views[i].strides[axis];
        loop.dims[loop.rank++] = views[0].dims[axis];
    }
    while (loop.rank < 2)
        loop.dims[loop.rank++] = 1;
    return loop;
}

void sn_loop_swap_axes(sn_loop *loop, int a, int b)
{
    const int64_t size = loop->dims[a];
    loop->dims[a] = loop->dims[b];
    loop->dims[b] = size;
    for (int i = 0; i < loop->operand_count; i++) {
        int64_t *strides = loop->operands[i].strides;
        const int64_t stride = strides[a];
        strides[a] = strides[b];
        strides[b] = stride;
    }
}

void sn_loop_add_unit_axis(sn_loop *loop)
{
    loop->dims[loop->rank] = 1;
    for (int i = 0; i < loop->operand_count; i++)
        loop->operands[i].strides[loop->rank] = 1;
    for (int axis = loop->rank++; axis > 0; axis--)
        sn_loop_swap_axes(loop, axis, axis - 1);
}

void sn_loop_divide(sn_loop *loop, int64_t tasks, int64_t row_grain, int64_t col_grain)
{
    const int64_t rows = loop->dims[1], cols = loop->dims[0];
    int64_t planes = 1;
    for (int axis = 2; axis < loop->rank; axis++)
        planes *= loop->dims[axis];
    const int64_t per_plane = sn_divide_up(tasks, planes);
    const int64_t col_parts = sn_divide_up(per_plane, sn_divide_up(rows, row_grain));
    loop->block_rows = sn_round_up(sn_divide_up(rows, per_plane), row_grain);
    loop->block_cols = sn_round_up(sn_divide_up(cols, col_parts), col_grain);
    loop->task_count =
        planes * sn_divide_up(rows, loop->block_rows) * sn_divide_up(cols, loop->block_cols);
}

sn_loop_block sn_loop_block_at(const sn_loop *loop, int64_t task)
{
    sn_loop_block block;
    for (int i = 0; i < loop->operand_count; i++)
        block.offsets[i] = loop->operands[i].offset;
    const int64_t block_sizes[2] = { loop->block_cols, loop->block_rows };
    int64_t sizes[2] = { 0 };
    for (int axis = 0; axis < loop->rank; axis++) {
        const int64_t size = axis < 2 ? block_sizes[axis] : 1;
        const int64_t blocks = sn_divide_up(loop->dims[axis], size);
        const int64_t first = task % blocks * size;
        task /= blocks;
        if (axis < 2)
            sizes[axis] = sn_min(size, loop->dims[axis] - first);
        for (int i = 0; i < loop->operand_count; i++)
            block.offsets[i] += first * loop->operands[i].strides[axis];
    }
    block.cols = sizes[0];
    block.rows = sizes[1];
    return block;
}
