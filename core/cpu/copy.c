/* Steps that copy between views of any type. */
#include "core/cpu/loop.h"
#include "core/cpu/lowering.h"
#include "core/tensor/strided.h"

/* A transposed tile this size, read and written, fits the first-level cache. */
enum { TILE = 32, COPY_WORK = 8 };

typedef struct {
    sn_loop loop;
    sn_loop_operand operands[2]; /* to, from */
    int64_t element_size;
    bool transposes;
} planned_copy;

typedef struct {
    const planned_copy *copies;
    int count;
} copy_step;

typedef struct {
    const planned_copy *copy;
    const sn_kernels *kernels;
} copy_job;

static void transpose(const copy_job *job, const sn_loop_block *block, char *to, const char *from)
{
    const int64_t to_stride = job->copy->operands[0].strides[1];
    const int64_t from_stride = job->copy->operands[1].strides[0];
    const int64_t size = job->copy->element_size;
    const int64_t tile_rows = block->cols < TILE / 4 ? 16 * TILE : TILE;
    for (int64_t row = 0; row < block->rows; row += tile_rows)
        for (int64_t col = 0; col < block->cols; col += 4 * (int64_t)TILE)
            job->kernels->transpose(from + (col * from_stride + row) * size,
                                    sn_min(4 * (int64_t)TILE, block->cols - col),
                                    sn_min(tile_rows, block->rows - row), from_stride,
                                    to + (row * to_stride + col) * size, to_stride);
}

static void copy_task(const void *context, int64_t task, int thread)
{
    (void)thread;
    const copy_job *job = context;
    const planned_copy *copy = job->copy;
    const sn_loop_block block = sn_loop_block_at(&copy->loop, task);
    const int64_t size = copy->element_size;
    const int64_t *to_strides = copy->operands[0].strides,
                  *from_strides = copy->operands[1].strides;
    char *to = copy->operands[0].buffer->bytes + block.offsets[0] * size;
    const char *from = copy->operands[1].buffer->bytes + block.offsets[1] * size;
    if (copy->transposes) {
        transpose(job, &block, to, from);
        return;
    }
    for (int64_t row = 0; row < block.rows; row++)
        sn_copy_row((size_t)size, block.cols, to + row * to_strides[1] * size, to_strides[0],
                    from + row * from_strides[1] * size, from_strides[0]);
}

static void run_copies(const void *state, const sn_workspace *space)
{
    const copy_step *step = state;
    for (int i = 0; i < step->count; i++) {
        const copy_job job = { &step->copies[i], &space->cpu->kernels };
        sn_parallel_for(space->cpu->pool, job.copy->loop.task_count, copy_task, &job);
    }
}

static void plan_copy(const sn_cpu *cpu, const sn_copy *copy, planned_copy *planned)
{
    const sn_view views[] = { copy->to, copy->from };
    sn_loop *loop = &planned->loop;
    *loop = sn_loop_over(views, 2, planned->operands);
    planned->element_size = (int64_t)sn_type_size(copy->to.type);
    const int64_t *to_strides = planned->operands[0].strides;
    const int64_t *from_strides = planned->operands[1].strides;
    for (int axis = 1; axis < loop->rank && to_strides[0] == 1 && from_strides[0] != 1; axis++)
        if (from_strides[axis] == 1 && loop->dims[axis] > 1) {
            sn_loop_swap_axes(loop, 1, axis);
            planned->transposes = planned->element_size == sizeof(float);
            break;
        }
    /* A call for every two or three elements would cost more than striding does. */
    if (!planned->transposes && loop->dims[0] < 4 && loop->dims[1] > loop->dims[0])
        sn_loop_swap_axes(loop, 0, 1);
    sn_loop_divide(loop, sn_tasks_wanted(cpu, COPY_WORK * sn_view_count(&copy->to)), TILE);
}

void sn_lower_copies(sn_lowering *lowering, const sn_copy *copies, int count, const sn_value *value,
                     const sn_view *result)
{
    planned_copy *planned = sn_arena_array(lowering->arena, count, sizeof *planned);
    copy_step state = { planned, 0 };
    for (int i = 0; i < count && planned; i++)
        if (sn_view_count(&copies[i].to) > 0)
            plan_copy(lowering->cpu, &copies[i], &planned[state.count++]);
    sn_step *step = sn_lower_step(lowering, "copy", run_copies, &state, sizeof state);
    step->value = value;
    step->result = sn_arena_copy(lowering->arena, result, sizeof *result);
    sn_lower_touch(lowering, result->buffer);
    for (int i = 0; i < count; i++)
        sn_lower_touch(lowering, copies[i].from.buffer);
}

void sn_lower_padded_copy(sn_lowering *lowering, const sn_view *to, const sn_view *from,
                          const int64_t *before, float filler, const sn_value *value)
{
    void *scalar = sn_arena_copy(lowering->arena, &filler, sizeof filler);
    const sn_view fill = { .buffer = sn_lower_constant(lowering, scalar, sizeof filler),
                           .type = SN_FLOAT32 };
    sn_copy copies[2 * SN_MAX_RANK + 1];
    int count = 0;
    sn_view inside = *to;
    for (int axis = 0; axis < to->rank; axis++) {
        const int64_t end = before[axis] + from->dims[axis];
        copies[count++].to = sn_view_slice(&inside, axis, 0, before[axis], 1);
        copies[count++].to = sn_view_slice(&inside, axis, end, to->dims[axis] - end, 1);
        inside = sn_view_slice(&inside, axis, before[axis], from->dims[axis], 1);
    }
    for (int i = 0; i < count; i++) {
        const sn_tensor shape = sn_view_shape(&copies[i].to);
        copies[i].from = sn_view_broadcast(&fill, &shape);
    }
    copies[count++] = (sn_copy){ inside, *from };
    sn_lower_copies(lowering, copies, count, value, to);
}
