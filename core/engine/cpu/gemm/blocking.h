/* How the driver cuts a GEMM. A task is a block, whose weights and rows stay in the second-level
 * cache. It is done in strips of rows, whose sums stay in the first. */
#ifndef SN_CPU_GEMM_BLOCKING_H
#define SN_CPU_GEMM_BLOCKING_H

#include "core/engine/cpu/gemm/driver.h"

typedef struct {
    int64_t block_rows, block_cols, block_groups; /* at most */
    int64_t band_rows;                            /* of a block within a chain */
    int64_t row_grain;                            /* blocks start at multiples of this */
    int64_t row_blocks, col_blocks, group_blocks;
    int64_t thread_blocks; /* of rows, in each thread's share; all, if the shares are uneven */
    int64_t strip_rows;    /* the last strip of a block may have half as many again */
    /* If not 0, a block's rows are first copied as the kernel's operands, this many bytes apart. */
    int64_t gathered_stride;
    bool prefetches_input, prefetches_output;
    bool skips_padding;
    bool parts_borders; /* a block is one strip of whole lines, whose ends are done apart */
} sn_blocking;

sn_blocking sn_choose_blocking(const sn_cpu *cpu, const sn_gemm_problem *problem);

/* Rows are shared out as evenly as the grain allows, so that threads keep the same pixels from one
 * layer to the next. */
static inline int64_t sn_first_block_row(const sn_blocking *blocking, int64_t rows, int64_t block)
{
    const int64_t grains = (rows + blocking->row_grain / 2) / blocking->row_grain;
    if (block == blocking->row_blocks)
        return rows;
    return (grains * block + blocking->row_blocks / 2) / blocking->row_blocks * blocking->row_grain;
}

/* The weights of a block. The cache also holds the next block as it is fetched, and the rows that
 * both meet. */
static inline int64_t sn_weight_block_bytes(const sn_cpu *cpu)
{
    return cpu->target.l2_bytes * 3 / 16;
}

static inline bool sn_pads_first_output(const sn_window_axis *axis)
{
    return axis->pad_before > 0;
}

static inline bool sn_pads_last_output(const sn_window_axis *axis)
{
    return (axis->output - 1) * axis->stride + (axis->kernel - 1) * axis->dilation >=
           axis->pad_before + axis->input;
}

static inline int64_t sn_problem_taps(const sn_gemm_problem *problem)
{
    return problem->a.buffer ? 1 : sn_image_taps(&problem->image);
}

static inline sn_type sn_problem_type(const sn_gemm_problem *problem)
{
    return problem->a.buffer ? problem->a.type : problem->image.type;
}

#endif
