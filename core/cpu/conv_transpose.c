/* ConvTranspose. The outputs of a line whose positions agree modulo the stride meet the same few
 * taps, so each such phase is an ordinary product, and no zeros are multiplied. */
#include "core/cpu/conv.h"
#include "core/cpu/multiply.h"
#include "core/passes/fused.h"

#include <math.h>

enum { STRIP_ROWS = 48 };

typedef struct {
    sn_image_input image;
    sn_weights weights; /* a group for each tap, in turn for each of the convolution's groups */
    sn_epilogue epilogue;
    int64_t groups, lines_per_task;
} transposed_step;

/* Outputs x, x + stride, ... of one line. */
typedef struct {
    int64_t entry, y, x, count;
    int64_t first_pixel;
} phase_run;

/* The input position that `tap` carries to `output`, which may be outside. False if none does. */
static bool source_of(const sn_window_axis *axis, int64_t output, int64_t tap, int64_t *source)
{
    const int64_t scaled = output + axis->pad_before - tap * axis->dilation;
    *source = scaled / axis->stride;
    return scaled % axis->stride == 0;
}

/* The first tap starts from the bias. Each other takes the sums so far as its residual. */
static void add_tap(const sn_cpu *cpu, const transposed_step *step, const phase_run *run,
                    int64_t tap, bool is_first, sn_gemm *job)
{
    const sn_packing *packing = &step->weights.packing;
    for (int64_t group = 0; group < step->groups; group++) {
        job->a_offset = group * packing->depth;
        job->w = sn_weights_panel(&step->weights, tap * step->groups + group, 0);
        job->c = sn_matrix_at(&step->epilogue.inputs[0], run->first_pixel, group * packing->cols);
        job->bias = is_first ? step->epilogue.bias + group * packing->cols : NULL;
        job->residual = is_first ? NULL : job->c;
        sn_run_gemm(cpu, job);
    }
}

/* Writes `from`, clamped, over the sums. */
static void set_sums(const sn_kernels *kernels, sn_term_block sums, sn_operand from, float low,
                     float high)
{
    const sn_term clamp = { SN_TERM_CLAMP, { 0 }, low, high };
    sums.term = &clamp;
    sums.operands[0] = from;
    kernels->term(&sums);
}

static void run_phase(const sn_cpu *cpu, const transposed_step *step, const phase_run *run,
                      float *scratch)
{
    const sn_window_axis *y = &step->image.axes[SN_Y], *x = &step->image.axes[SN_X];
    const sn_packing *packing = &step->weights.packing;
    const sn_epilogue *epilogue = &step->epilogue;
    const float **table = (const float **)(scratch + SN_FORMULA_SCRATCH_FLOATS);
    const sn_term_block sums = {
        .rows = run->count,
        .cols = step->groups * packing->cols,
        .out = sn_matrix_at(&step->epilogue.inputs[0], run->first_pixel, 0),
        .out_stride = step->epilogue.inputs[0].row_stride * x->stride,
    };
    sn_gemm job = {
        .rows = run->count,
        .cols = packing->cols,
        .taps = 1,
        .depth = packing->depth,
        .table = table,
        .residual_stride = sums.out_stride,
        .c_stride = sums.out_stride,
        .low = -INFINITY,
        .high = INFINITY,
        .scratch = (float *)(table + STRIP_ROWS),
    };
    bool has_sums = false;
    for (int64_t tap = 0; tap < y->kernel * x->kernel; tap++) {
        sn_patch patch = { .entry = run->entry, .height = 1, .width = run->count };
        if (!source_of(y, run->y, tap / x->kernel, &patch.top) || patch.top < 0 ||
            patch.top >= y->input || !source_of(x, run->x, tap % x->kernel, &patch.left))
            continue;
        if (patch.left >= x->input || patch.left + run->count <= 0)
            continue;
        /* A patch is placed from the corner of the padding, which here crops the output instead. */
        patch.top += y->pad_before;
        patch.left += x->pad_before;
        sn_fill_pixel_table(&step->image, &patch, table);
        add_tap(cpu, step, run, tap, !has_sums, &job);
        has_sums = true;
    }
    if (!has_sums)
        set_sums(&cpu->kernels, sums, (sn_operand){ epilogue->bias, 0, 1 }, epilogue->low,
                 epilogue->high);
    else if (epilogue->low != -INFINITY || epilogue->high != INFINITY)
        set_sums(&cpu->kernels, sums, (sn_operand){ sums.out, sums.out_stride, 1 }, epilogue->low,
                 epilogue->high);
    const sn_output_block written = { run->first_pixel, run->count, x->stride, 0, sums.cols };
    sn_run_epilogue(&cpu->kernels, epilogue, written, scratch);
}

static void transposed_task(const void *context, int64_t task, int thread)
{
    const sn_step_run *step_run = context;
    const transposed_step *step = step_run->state;
    const sn_window_axis *y = &step->image.axes[SN_Y], *x = &step->image.axes[SN_X];
    const int64_t first = task * step->lines_per_task;
    const int64_t end = sn_min(first + step->lines_per_task, step->image.batch * y->output);
    for (int64_t line = first; line < end; line++)
        for (int64_t phase = 0; phase < sn_min(x->stride, x->output); phase++)
            for (int64_t col = phase; col < x->output; col += STRIP_ROWS * x->stride) {
                if (sn_must_stop(step_run->space->cpu))
                    return;
                const phase_run run = {
                    .entry = line / y->output,
                    .y = line % y->output,
                    .x = col,
                    .count = sn_min(STRIP_ROWS, sn_divide_up(x->output - col, x->stride)),
                    .first_pixel = line * x->output + col,
                };
                run_phase(step_run->space->cpu, step, &run,
                          sn_thread_scratch(step_run->space, thread));
            }
}

static void run_transposed(const void *state, const sn_workspace *space)
{
    const transposed_step *step = state;
    const int64_t lines = step->image.batch * step->image.axes[SN_Y].output;
    sn_run_tasks(space, sn_divide_up(lines, step->lines_per_task), transposed_task, state);
}

bool sn_lower_conv_transpose(sn_lowering *lowering)
{
    const sn_product *product = lowering->node->params;
    const int64_t taps = product->window.taps;
    const sn_view source = sn_lower_dense_weights(lowering, lowering->node->in[1]);
    sn_packing packing = {
        .groups = product->groups * taps,
        .cols = source.dims[1],
        .taps = 1,
        .depth = source.dims[0] / product->groups,
        .col_stride = taps,
        .depth_stride = source.dims[1] * taps,
        .groups_per_set = product->groups,
        .set_stride = 1,
    };
    packing.group_stride = packing.depth * packing.depth_stride;
    packing = sn_packing_for_gemm(lowering->cpu, packing);

    const sn_view x = sn_lower_channels_last(lowering);
    transposed_step state = { .image = sn_lower_image(lowering, &x, &product->window, 0),
                              .groups = product->groups };
    state.epilogue = sn_lower_epilogue(lowering, sn_order_channels_last(x.rank), false);
    state.weights = sn_lower_weights(lowering, &source, &packing, product->scale);
    const int64_t work = sn_view_count(&x) * packing.cols * taps;
    state.lines_per_task = sn_divide_up(x.dims[0] * state.image.axes[SN_Y].output,
                                        sn_tasks_wanted(lowering->cpu, work));
    sn_lower_need_scratch(lowering, (SN_FORMULA_SCRATCH_FLOATS + STRIP_ROWS * packing.depth) *
                                            (int64_t)sizeof(float) +
                                        STRIP_ROWS * (int64_t)sizeof(float *));
    sn_step *step = sn_lower_step(lowering, "transposed", run_transposed, &state, sizeof state);
    sn_lower_touch(lowering, x.buffer);
    sn_lower_touch(lowering, state.weights.buffer);
    sn_finish_epilogue(lowering, step, &state.epilogue, 2 * work);
    return true;
}
