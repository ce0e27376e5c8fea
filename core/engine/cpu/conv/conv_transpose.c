/* ConvTranspose. The outputs of a line whose positions agree modulo the stride meet the same few
 * taps, so each such phase is an ordinary GEMM, and no zeros are multiplied. */
#include <math.h>
#include <string.h>

#include "core/engine/cpu/gemm/driver.h"
#include "core/engine/passes/fused.h"

enum { STRIP_ROWS = 48 };

typedef struct {
    sn_image_input image;
    sn_layer layer; /* a group for each tap, in turn for each of the convolution's groups */
    sn_epilogue epilogue;
    int64_t groups, strip_width, line_strips, strip_count, task_strips;
    int64_t sums; /* where they start in the scratch */
} transposed_step;

/* Outputs x, x + stride, ... of one line. */
typedef struct {
    int64_t entry, z, y, x, count;
    float *sums;
    int64_t sum_stride;
} phase_run;

/* The input position that `tap` carries to `output`, which may be outside. False if none does. */
static bool source_of(const sn_window_axis *axis, int64_t output, int64_t tap, int64_t *source)
{
    const int64_t scaled = output + axis->pad_before - tap * axis->dilation;
    *source = scaled / axis->stride;
    return scaled % axis->stride == 0;
}

/* The first tap starts from the bias. Each other takes the sums so far as its residual. */
static void add_tap(const transposed_step *step, int64_t tap, bool is_first, const char *pixels,
                    float *sums, sn_gemm *job)
{
    const sn_weights *weights = &step->layer.weights;
    for (int64_t group = 0; group < step->groups; group++) {
        const int64_t col = group * weights->packing.cols;
        job->a = pixels + group * job->steps * SN_STEP_BYTES;
        job->w = sn_weights_panel(weights, tap * step->groups + group, 0);
        job->c = sums + col;
        job->bias = is_first ? (const float *)step->layer.bias->bytes + col : NULL;
        job->residual = is_first ? NULL : job->c;
        weights->config->run(weights->config, job);
    }
}

/* For outputs that the first tap does not reach. */
static void fill_with_bias(const transposed_step *step, const phase_run *run)
{
    const size_t size = (size_t)(step->groups * step->layer.weights.packing.cols) * sizeof(float);
    for (int64_t i = 0; i < run->count; i++)
        memcpy(run->sums + i * run->sum_stride, step->layer.bias->bytes, size);
}

static void clamp_sums(const transposed_step *step, const phase_run *run, const sn_kernels *kernels)
{
    const sn_term clamp = { SN_TERM_CLAMP, { 0 }, step->epilogue.low, step->epilogue.high };
    const sn_operand from = { run->sums, run->sum_stride, 1, SN_FLOAT32 };
    const int64_t cols = step->groups * step->layer.weights.packing.cols;
    const sn_elementwise job = {
        run->count, cols, { from }, run->sums, SN_FLOAT32, run->sum_stride
    };
    if (clamp.p != -INFINITY || clamp.q != INFINITY)
        kernels->term(&clamp, &job);
}

/* Where the line of the input starts that a row of the kernel carries to the run, if any does. */
static bool find_line(const sn_image_input *image, const phase_run *run, int64_t kernel_row,
                      int64_t *offset)
{
    const sn_window_axis *z = &image->axes[SN_Z], *y = &image->axes[SN_Y];
    int64_t slice, line;
    if (!source_of(z, run->z, kernel_row / y->kernel, &slice) || slice < 0 || slice >= z->input ||
        !source_of(y, run->y, kernel_row % y->kernel, &line) || line < 0 || line >= y->input)
        return false;
    *offset = sn_pixel_offset(image, run->entry, line, 0) + slice * image->strides[SN_Z];
    return true;
}

static void run_phase(const transposed_step *step, const phase_run *run, const sn_thread *thread)
{
    const sn_image_input *image = &step->image;
    const sn_window_axis *x = &image->axes[SN_X];
    const sn_packing *packing = &step->layer.weights.packing;
    sn_gemm job = {
        .cols = packing->cols,
        .taps = 1,
        .steps = packing->depth,
        .a_stride = image->strides[SN_X],
        .c_stride = run->sum_stride,
        .residual_stride = run->sum_stride,
        .low = -INFINITY,
        .high = INFINITY,
    };
    bool has_sums = false;
    for (int64_t tap = 0, taps = sn_image_taps(image); tap < taps; tap++) {
        int64_t line, left;
        if (!source_of(x, run->x, tap % x->kernel, &left) ||
            !find_line(image, run, tap / x->kernel, &line))
            continue;
        /* Only pixels of the input take part: padding times an infinite weight would be NaN. */
        const int64_t skipped = sn_max(-left, 0);
        job.rows = sn_min(run->count, x->input - left) - skipped;
        if (job.rows <= 0)
            continue;
        if (!has_sums && job.rows < run->count) {
            fill_with_bias(step, run);
            has_sums = true;
        }
        const int64_t offset = line + (left + skipped) * image->strides[SN_X];
        add_tap(step, tap, !has_sums, sn_buffer_at(image->buffer, offset, thread),
                run->sums + skipped * run->sum_stride, &job);
        has_sums = true;
    }
    if (!has_sums)
        fill_with_bias(step, run);
    clamp_sums(step, run, thread->kernels);
}

/* Neighbouring outputs of a line, which the epilogue takes together once every phase is done. */
static void run_strip(const transposed_step *step, int64_t line, int64_t col, int64_t count,
                      const sn_thread *thread)
{
    const sn_window_axis *y = &step->image.axes[SN_Y], *x = &step->image.axes[SN_X];
    const int64_t cols = step->groups * step->layer.weights.packing.cols;
    const int64_t plane = line / y->output, slices = step->image.axes[SN_Z].output;
    sn_output_block block = { line * x->output + col, count, 0, cols, NULL, 0 };
    sn_place_sums(&step->epilogue, &block, thread->scratch + step->sums, thread);
    for (int64_t phase = 0; phase < sn_min(x->stride, count); phase++) {
        if (sn_must_stop(thread))
            return;
        const phase_run run = {
            .entry = plane / slices,
            .z = plane % slices,
            .y = line % y->output,
            .x = col + phase,
            .count = sn_divide_up(count - phase, x->stride),
            .sums = (float *)block.sums + phase * block.sum_stride,
            .sum_stride = sn_min(x->stride, count) * block.sum_stride,
        };
        run_phase(step, &run, thread);
    }
    sn_run_epilogue(&step->epilogue, &block, thread);
}

static void transposed_task(const void *state, int64_t task, const sn_thread *thread)
{
    const transposed_step *step = state;
    const int64_t first = task * step->task_strips, width = step->image.axes[SN_X].output;
    const int64_t end = sn_min(first + step->task_strips, step->strip_count);
    for (int64_t strip = first; strip < end; strip++) {
        const int64_t col = strip % step->line_strips * step->strip_width;
        run_strip(step, strip / step->line_strips, col, sn_min(step->strip_width, width - col),
                  thread);
    }
}

bool sn_lower_conv_transpose(sn_lowering *lowering)
{
    const sn_fused_gemm *gemm = lowering->node->params;
    const int64_t taps = gemm->window.taps;
    const sn_view source = sn_lower_dense_weights(lowering, lowering->node->in[1]);
    sn_packing packing = {
        .groups = gemm->groups * taps,
        .cols = source.dims[1],
        .taps = 1,
        .depth = source.dims[0] / gemm->groups,
        .col_stride = taps,
        .depth_stride = source.dims[1] * taps,
        .groups_per_set = gemm->groups,
        .set_stride = 1,
    };
    packing.group_stride = packing.depth * packing.depth_stride;

    const sn_gemm_config *config = lowering->cpu->target.kernels.gemm[SN_GEMM_F32];
    if (sn_gains_from_dots(lowering->cpu, config, &packing))
        config = lowering->cpu->target.kernels.gemm[SN_GEMM_DOT];
    const sn_view x = sn_lower_channels_last(lowering);
    transposed_step state = { .layer = sn_lower_layer(lowering, config, &source, &packing),
                              .groups = gemm->groups };
    state.image = sn_image_input_of(&x, &gemm->window, state.layer.padding);
    state.epilogue = sn_lower_epilogue(lowering, SN_FLOAT32, sn_order_channels_last(x.rank), 0);
    const int64_t work = sn_view_count(&x) * packing.cols * taps;
    const sn_window_axis *across = &state.image.axes[SN_X];
    state.strip_width = sn_min(STRIP_ROWS * sn_min(across->stride, across->output), across->output);
    state.line_strips = sn_divide_up(across->output, state.strip_width);
    state.strip_count = x.dims[0] * gemm->window.output_size / across->output * state.line_strips;
    state.task_strips = sn_divide_up(state.strip_count, sn_tasks_wanted(lowering->cpu, work));
    int64_t scratch_bytes = sn_program_scratch_bytes(&state.epilogue.program);
    state.sums = sn_reserve(&scratch_bytes, state.strip_width * state.groups * packing.cols *
                                                (int64_t)sizeof(float));
    sn_access reads[SN_MOST_LAYER_READS];
    const sn_step step = {
        .kernel = "transposed",
        .flops = 2 * work,
        .reads = reads,
        .read_count = sn_list_layer_reads(reads, (sn_access){ x.buffer, 0 }, &state.layer,
                                          &state.epilogue, 0),
        .task = transposed_task,
        .state = &state,
        .state_size = sizeof state,
        .task_count = sn_divide_up(state.strip_count, state.task_strips),
        .scratch_bytes = scratch_bytes,
        .result = &state.epilogue.result,
    };
    sn_lower_step(lowering, &step);
    return true;
}
