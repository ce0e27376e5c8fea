/* Blocks that have sparse rows. Each row goes to the sparse kernel or to the layer's own by its
 * operands alone, so that its bits do not depend on which others share its block. */
#include <math.h>
#include <string.h>

#include "core/engine/cpu/gemm/gemm_step.h"
#include "core/engine/kernels/sparse.h"

typedef struct {
    int64_t dense, sparse;
} row_counts;

static const sn_sparse_kernels *kernels_of(const sn_gemm_step *step)
{
    return step->problem.layer.weights.config->sparse;
}

static row_counts *counts_of(const sn_gemm_step *step, const sn_thread *thread)
{
    return (row_counts *)(thread->scratch + step->sparse.counts);
}

static int32_t *dense_places(const sn_gemm_step *step, const sn_thread *thread)
{
    return (int32_t *)(thread->scratch + step->sparse.places);
}

static int32_t *sparse_places(const sn_gemm_step *step, const sn_thread *thread)
{
    return dense_places(step, thread) + step->blocking.block_rows;
}

static sn_sparse_rows sparse_rows(const sn_gemm_step *step, const sn_thread *thread)
{
    return (sn_sparse_rows){
        .depth = step->taps * step->tap_depth,
        .capacity = step->blocking.block_rows,
        .operands = (float *)(thread->scratch + step->sparse.operands),
        .masks = (uint64_t *)(thread->scratch + step->sparse.masks),
    };
}

/* As few as the kernel can take, as narrow ones are slower, but an even share for the threads that
 * have the same rows. */
static int64_t column_parts(const sn_cpu *cpu, const sn_gemm_step *step)
{
    const sn_weights *weights = &step->problem.layer.weights;
    const sn_blocking *blocking = &step->blocking;
    const int64_t cols = weights->packing.cols;
    const int64_t sharers =
        sn_min(sn_divide_up(cpu->threads, blocking->row_blocks), blocking->col_blocks);
    const int64_t fewest = sn_divide_up(cols, kernels_of(step)->most_cols);
    return sn_min(sn_round_up(fewest, sharers), cols / weights->panel_cols);
}

sn_sparse_plan sn_plan_sparse_rows(const sn_cpu *cpu, const sn_gemm_step *step, int64_t *bytes)
{
    const sn_weights *weights = &step->problem.layer.weights;
    const int64_t panels = weights->packing.cols / weights->panel_cols;
    const int64_t rows = step->blocking.block_rows, size = sizeof(float);
    const int64_t entries = sn_divide_up(step->taps * step->tap_depth, SN_SLAB_DEPTH) * rows;
    sn_sparse_plan plan = { .parts = column_parts(cpu, step) };
    const int64_t part_cols = sn_divide_up(panels, plan.parts) * weights->panel_cols;
    const int64_t cols = sn_max(part_cols, step->blocking.block_cols);
    plan.counts = sn_reserve(bytes, sizeof(row_counts));
    plan.places = sn_reserve(bytes, 2 * rows * (int64_t)sizeof(int32_t));
    plan.masks = sn_reserve(bytes, entries * (int64_t)sizeof(uint64_t));
    plan.operands = sn_reserve(bytes, entries * SN_SLAB_DEPTH * size);
    plan.sums = sn_reserve(bytes, rows * cols * size);
    plan.packed = sn_reserve(bytes, sn_packer_scratch_bytes(weights, cols));
    return plan;
}

int64_t sn_take_sparse_rows(const sn_gemm_step *step, int64_t first, int64_t rows,
                            sn_float_rows *from, float *to, const sn_thread *thread)
{
    const sn_sparse_kernels *kernels = kernels_of(step);
    const sn_sparse_rows taken = sparse_rows(step, thread);
    const int64_t to_stride = step->blocking.gathered_stride / (int64_t)sizeof(float);
    /* A window is judged by its middle tap. Padding would make a few rows sparse in any layer, and
     * those few would have all its weights read again. */
    const float *middle = from->first + step->taps / 2 * step->tap_depth;
    const uint64_t found = kernels->find_rows(middle, from->stride, rows, step->tap_depth);
    row_counts *counts = counts_of(step, thread);
    if (first == 0)
        *counts = (row_counts){ 0 };
    int64_t left = 0;
    for (int64_t i = 0; i < rows; i++) {
        const float *row = from->first + i * from->stride;
        if ((found >> i & 1) && kernels->store_row(row, &taken, counts->sparse)) {
            sparse_places(step, thread)[counts->sparse++] = (int32_t)(first + i);
            continue;
        }
        if (found && row != to + left * to_stride)
            memcpy(to + left * to_stride, row, (size_t)taken.depth * sizeof *row);
        dense_places(step, thread)[counts->dense++] = (int32_t)(first + i);
        left++;
    }
    if (found)
        *from = (sn_float_rows){ to, to_stride };
    return left;
}

bool sn_has_sparse_rows(const sn_gemm_step *step, const sn_thread *thread)
{
    return step->problem.seeks_sparse_rows && counts_of(step, thread)->sparse > 0;
}

static sn_placed_output placed_output(const sn_gemm_step *step, const sn_gemm_block *at,
                                      const int32_t *places, int64_t rows, const sn_thread *thread)
{
    const sn_epilogue *epilogue = &step->problem.epilogue;
    return (sn_placed_output){
        .rows = rows,
        .cols = at->cols,
        .places = places,
        .c = sn_matrix_at(&epilogue->out, at->row, at->col, thread),
        .residual = sn_matrix_at(&epilogue->residual, at->row, at->col, thread),
        .c_stride = epilogue->out.row_stride,
        .residual_stride = epilogue->residual.row_stride,
        .low = epilogue->low,
        .high = epilogue->high,
    };
}

/* On each run of neighbouring rows. */
static void run_epilogue(const sn_gemm_step *step, const sn_gemm_block *at,
                         const sn_placed_output *out, const sn_thread *thread)
{
    const sn_epilogue *epilogue = &step->problem.epilogue;
    if (epilogue->program.count == 0)
        return;
    for (int64_t first = 0, end = 1; first < out->rows; first = end++) {
        while (end < out->rows && out->places[end] == out->places[end - 1] + 1)
            end++;
        sn_output_block written = { .row = at->row + out->places[first],
                                    .rows = end - first,
                                    .col = at->col,
                                    .cols = at->cols };
        sn_place_sums(epilogue, &written, NULL, thread);
        sn_run_epilogue(epilogue, &written, thread);
    }
}

static const char *panels_of(const sn_gemm_step *step, const sn_gemm_block *at,
                             const sn_thread *thread)
{
    const sn_weights *weights = &step->problem.layer.weights;
    if (weights->packer)
        return sn_pack_columns(weights, at->col, at->cols, thread->scratch + step->sparse.packed,
                               thread);
    return sn_weights_panel(weights, 0, at->col);
}

static void run_dense_rows(const sn_gemm_step *step, const sn_gemm_block *at, int64_t rows,
                           const sn_thread *thread)
{
    const sn_layer *layer = &step->problem.layer;
    float *sums = (float *)(thread->scratch + step->sparse.sums);
    sn_gemm job = {
        .rows = rows,
        .cols = at->cols,
        .w = panels_of(step, at, thread),
        .bias = (const float *)layer->bias->bytes + at->col,
        .c = sums,
        .c_stride = at->cols,
        .low = -INFINITY,
        .high = INFINITY,
    };
    sn_aim_at_rows(step, at, at->row, &job, thread);
    if (!layer->weights.packer)
        job.next_weights = sn_weights_ahead(step, at, 1, thread->cpu);
    layer->weights.config->run(layer->weights.config, &job);
    const sn_placed_output out = placed_output(step, at, dense_places(step, thread), rows, thread);
    kernels_of(step)->place_sums(sums, &out);
    run_epilogue(step, at, &out, thread);
}

static void run_sparse_rows(const sn_gemm_step *step, const sn_gemm_block *at, int64_t rows,
                            const sn_thread *thread)
{
    const sn_layer *layer = &step->problem.layer;
    const sn_weights *weights = &layer->weights;
    const bool are_cached =
        at->row > 0 && (int64_t)weights->buffer->size <= thread->cpu->target.l2_bytes / 2;
    const sn_sparse_gemm job = {
        .a = sparse_rows(step, thread),
        .w = (const float *)panels_of(step, at, thread),
        .bias = (const float *)layer->bias->bytes + at->col,
        .sums = (float *)(thread->scratch + step->sparse.sums),
        .out = placed_output(step, at, sparse_places(step, thread), rows, thread),
        .prefetches_weights = !weights->packer && !are_cached,
    };
    kernels_of(step)->run(weights->config, &job);
    run_epilogue(step, at, &job.out, thread);
}

void sn_run_sorted_rows(const sn_gemm_step *step, sn_gemm_block at, const sn_thread *thread)
{
    const sn_weights *weights = &step->problem.layer.weights;
    const row_counts counts = *counts_of(step, thread);
    if (counts.dense > 0)
        run_dense_rows(step, &at, counts.dense, thread);

    const int64_t parts = step->sparse.parts, panels = weights->packing.cols / weights->panel_cols;
    const int64_t block = at.col / step->blocking.block_cols, blocks = step->blocking.col_blocks;
    const int64_t end = sn_divide_up((block + 1) * parts, blocks);
    for (int64_t part = sn_divide_up(block * parts, blocks); part < end; part++) {
        at.col = part * panels / parts * weights->panel_cols;
        at.cols = (part + 1) * panels / parts * weights->panel_cols - at.col;
        run_sparse_rows(step, &at, counts.sparse, thread);
    }
}
