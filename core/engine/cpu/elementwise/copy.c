/* Steps that copy between views of any type. */
#include "core/engine/cpu/elementwise/loop.h"
#include "core/engine/cpu/schedule/lowering.h"
#include "core/engine/tensor/strided.h"

/* A transposed tile this size, read and written, fits the first-level cache. */
enum { TILE = 32, COPY_WORK = 8 };
enum { SHORT_ROW_BYTES = 16, FEWEST_BLOCK_ELEMENTS = 4096 };

typedef struct {
    sn_loop loop;
    sn_loop_operand operands[2]; /* to, from */
    int64_t element_size;
    bool transposes;
    int64_t first_block;
    /* Small planes go several to a block. The loop's axis 2 then counts those stacks. */
    int64_t planes, stack_planes;
} planned_copy;

typedef struct {
    const planned_copy *copies;
    int count;
    int64_t batch; /* blocks in a task */
} copy_step;

static void transpose(const sn_kernels *kernels, const planned_copy *copy,
                      const sn_loop_block *block, char *to, const char *from)
{
    const int64_t to_stride = copy->operands[0].strides[1];
    const int64_t from_stride = copy->operands[1].strides[0];
    const int64_t size = copy->element_size;
    const int64_t tile_rows = block->cols < TILE / 4 ? 16 * TILE : TILE;
    for (int64_t row = 0; row < block->rows; row += tile_rows)
        for (int64_t col = 0; col < block->cols; col += 4 * (int64_t)TILE)
            kernels->transpose(from + (col * from_stride + row) * size,
                               sn_min(4 * (int64_t)TILE, block->cols - col),
                               sn_min(tile_rows, block->rows - row), from_stride,
                               to + (row * to_stride + col) * size, to_stride, size);
}

static const planned_copy *copy_with_block(const copy_step *step, int64_t block)
{
    int low = 0;
    for (int high = step->count; high - low > 1;) {
        const int middle = (low + high) / 2;
        if (step->copies[middle].first_block <= block)
            low = middle;
        else
            high = middle;
    }
    return &step->copies[low];
}

static void copy_plane(const sn_kernels *kernels, const planned_copy *copy,
                       const sn_loop_block *block, char *to, const char *from)
{
    const int64_t size = copy->element_size;
    const int64_t *to_strides = copy->operands[0].strides,
                  *from_strides = copy->operands[1].strides;
    if (copy->transposes) {
        transpose(kernels, copy, block, to, from);
        return;
    }
    /* A short row is moved as one element. */
    if (block->cols * size <= SHORT_ROW_BYTES && to_strides[0] == 1 && from_strides[0] == 1 &&
        to_strides[1] % block->cols == 0 && from_strides[1] % block->cols == 0) {
        sn_copy_row((size_t)(block->cols * size), block->rows, to, to_strides[1] / block->cols,
                    from, from_strides[1] / block->cols);
        return;
    }
    for (int64_t row = 0; row < block->rows; row++)
        sn_copy_row((size_t)size, block->cols, to + row * to_strides[1] * size, to_strides[0],
                    from + row * from_strides[1] * size, from_strides[0]);
}

static void copy_block(const copy_step *step, int64_t number, const sn_thread *thread)
{
    const planned_copy *copy = copy_with_block(step, number);
    const int64_t own = number - copy->first_block, stack = copy->stack_planes;
    const sn_loop_block block = sn_loop_block_at(&copy->loop, own);
    const int64_t planes =
        stack > 1 ? sn_min(stack, copy->planes - own % copy->loop.dims[2] * stack) : 1;
    const int64_t to_step = copy->operands[0].strides[2] / stack * copy->element_size;
    const int64_t from_step = copy->operands[1].strides[2] / stack * copy->element_size;
    char *to = sn_loop_data(&copy->loop, &block, 0);
    const char *from = sn_loop_data(&copy->loop, &block, 1);
    for (int64_t plane = 0; plane < planes; plane++)
        copy_plane(thread->kernels, copy, &block, to + plane * to_step, from + plane * from_step);
}

static void copy_task(const void *state, int64_t task, const sn_thread *thread)
{
    const copy_step *step = state;
    for (int64_t i = 0; i < step->batch; i++)
        copy_block(step, task * step->batch + i, thread);
}

/* Finding a small plane would take longer than copying it. */
static void stack_planes(planned_copy *copy)
{
    sn_loop *loop = &copy->loop;
    copy->planes = loop->rank > 2 ? loop->dims[2] : 1;
    copy->stack_planes =
        sn_clamp(FEWEST_BLOCK_ELEMENTS / (loop->dims[0] * loop->dims[1]), 1, copy->planes);
    loop->dims[2] = sn_divide_up(copy->planes, copy->stack_planes);
    for (int i = 0; i < loop->operand_count; i++)
        loop->operands[i].strides[2] *= copy->stack_planes;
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
            planned->transposes = planned->element_size <= 4;
            break;
        }
    /* A call for every two or three elements would cost more than striding does. */
    if (!planned->transposes && loop->dims[0] < 4 && loop->dims[1] > loop->dims[0])
        sn_loop_swap_axes(loop, 0, 1);
    /* A transpose needs whole tiles for its vectors. It is cut across its longer side, which is
     * usually the pixels, so that each thread keeps to its own. */
    int64_t row_grain = 1;
    if (planned->transposes)
        row_grain = loop->dims[0] > loop->dims[1] ? loop->dims[1] : TILE;
    const int64_t tasks = sn_tasks_wanted(cpu, COPY_WORK * sn_view_count(&copy->to));
    stack_planes(planned);
    sn_loop_divide(loop, planned->stack_planes > 1 ? 1 : tasks, row_grain, TILE);
}

void sn_lower_copies(sn_lowering *lowering, const sn_copy *copies, int count, const sn_value *value,
                     const sn_view *result)
{
    planned_copy *planned = sn_arena_array(lowering->arena, count, sizeof *planned);
    sn_access *reads = sn_arena_array(lowering->arena, count, sizeof *reads);
    if (!planned || !reads)
        return;
    copy_step state = { .copies = planned };
    int64_t task_count = 0, elements = 0;
    for (int i = 0; i < count; i++) {
        reads[i].buffer = copies[i].from.buffer;
        elements += sn_view_count(&copies[i].to);
        if (sn_view_count(&copies[i].to) == 0)
            continue;
        planned_copy *copy = &planned[state.count++];
        plan_copy(lowering->cpu, &copies[i], copy);
        copy->first_block = task_count;
        task_count += copy->loop.task_count;
    }
    /* Several small copies are not worth waking the other threads. */
    const bool is_small = sn_tasks_wanted(lowering->cpu, COPY_WORK * elements) == 1;
    state.batch = is_small ? sn_max(task_count, 1) : 1;
    const sn_step step = {
        .kernel = "copy",
        .reads = reads,
        .read_count = count,
        .task = copy_task,
        .state = &state,
        .state_size = sizeof state,
        .task_count = task_count / state.batch,
        .value = value,
        .result = result,
    };
    sn_lower_step(lowering, &step);
}
