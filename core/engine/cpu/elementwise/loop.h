/* A parallel loop over several views of one shape, a block of rows and columns at a time. */
#ifndef SN_CPU_ELEMENTWISE_LOOP_H
#define SN_CPU_ELEMENTWISE_LOOP_H

#include "core/engine/cpu/schedule/view.h"
#include "core/engine/kernels/formula.h"

#define SN_LOOP_OPERANDS (SN_FORMULA_INPUTS + 1)

typedef struct {
    sn_buffer *buffer;
    sn_type type;
    int64_t offset;
    int64_t strides[SN_MAX_RANK + 2]; /* along the loop's axes */
} sn_loop_operand;

/* Axis 0 is the columns, axis 1 the rows, and so on outwards. */
typedef struct {
    int rank, operand_count;
    int64_t dims[SN_MAX_RANK + 2];
    sn_loop_operand *operands;
    int64_t block_rows, block_cols, task_count;
} sn_loop;

typedef struct {
    int64_t rows, cols;
    int64_t offsets[SN_LOOP_OPERANDS]; /* from the start of each operand's buffer */
} sn_loop_block;

/* Follows the first view through memory, and merges the axes that every view crosses evenly. The
 * loop borrows `operands`, which has room for them all. The shape must not be empty. */
sn_loop sn_loop_over(const sn_view *views, int count, sn_loop_operand *operands);
/* Makes the loop's columns one wide, for views that are not contiguous along any axis. */
void sn_loop_add_unit_axis(sn_loop *loop);
void sn_loop_swap_axes(sn_loop *loop, int a, int b);
/* Sets the blocks, for about `tasks` of them. Each axis is cut at multiples of its grain. */
void sn_loop_divide(sn_loop *loop, int64_t tasks, int64_t row_grain, int64_t col_grain);
sn_loop_block sn_loop_block_at(const sn_loop *loop, int64_t task);

static inline void *sn_loop_data(const sn_loop *loop, const sn_loop_block *block, int operand)
{
    const sn_loop_operand *own = &loop->operands[operand];
    return own->buffer->bytes + block->offsets[operand] * (int64_t)sn_type_size(own->type);
}

#endif
