/* What the ways of running an integer product share. */
#ifndef SN_CPU_INT8_PRODUCT_H
#define SN_CPU_INT8_PRODUCT_H

#include "core/cpu/int8/int8.h"

/* Its rows are output pixels, rows of a matrix, or Winograd's tiles. */
typedef struct {
    const sn_integer_product *product;
    sn_int8_weights weights;
    sn_int8_image image; /* of a matrix, only its view */
    bool is_matrix, has_offset;
    bool goes_by_lines; /* a depthwise window that `depthwise_line` can do */
    sn_view zero, out;  /* the input's zero point has no buffer if it is 0 */
    int64_t rows, x_stride, out_stride, prepared_stride;
    int64_t block_rows, block_cols, row_blocks, col_blocks;
} sn_int8_step;

/* Each runs one task. They take an sn_step_run whose state is an sn_int8_step. */
sn_task_fn sn_int8_direct_task, sn_int8_depthwise_task, sn_int8_winograd_task;
/* What one of those needs on its thread. */
int64_t sn_int8_scratch_bytes(const sn_int8_step *step);

#endif
