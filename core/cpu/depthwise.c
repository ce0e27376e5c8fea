#include "core/cpu/conv.h"
#include "core/cpu/expansion.h"
#include "core/passes/fused.h"

typedef struct {
    sn_image_input image;
    sn_banding banding;
    sn_weights weights;
    sn_epilogue epilogue;
    sn_expansion expansion;
    bool fetches_ahead;
} depthwise_step;

/* Scratch holds a formula's, then the expansion's ring, and then the table. */
static int64_t floats_before_table(const depthwise_step *step)
{
    return SN_FORMULA_SCRATCH_FLOATS + step->expansion.ring_lines * step->expansion.line_floats;
}

static void aim_prefetch(const depthwise_step *step, const sn_band *band, int64_t row,
                         sn_depthwise *job)
{
    const sn_window_axis *y = &step->image.axes[SN_Y], *x = &step->image.axes[SN_X];
    const int64_t last_line =
        (band->row + row) * y->stride + (y->kernel - 1) * y->dilation - y->pad_before;
    const int64_t left = sn_max(band->patch.left - x->pad_before, 0);
    for (int i = 0; i < 2; i++)
        job->next_rows[i] = sn_pixel_address(&step->image, band->patch.entry, last_line - i, left);
    job->next_output =
        (uintptr_t)job->row.out + (uintptr_t)(x->output * job->row.out_stride) * sizeof(float);
}

static void depthwise_task(const void *context, int64_t task, int thread)
{
    const sn_step_run *run = context;
    const depthwise_step *step = run->state;
    const sn_kernels *kernels = &run->space->cpu->kernels;
    const sn_epilogue *epilogue = &step->epilogue;
    float *scratch = sn_thread_scratch(run->space, thread);
    const float **table = (const float **)(scratch + floats_before_table(step));
    const sn_band band = sn_open_band(&step->image, &step->banding, task, table);
    sn_depthwise job = {
        .row = band.job,
        .w = sn_weights_panel(&step->weights, 0, 0),
        .bias = epilogue->bias,
        .low = epilogue->low,
        .high = epilogue->high,
    };
    job.row.out_stride = epilogue->inputs[0].row_stride;
    int64_t line = 0;
    for (int64_t row = 0; row < band.rows && !sn_must_stop(run->space->cpu); row++) {
        const int64_t top = row * step->image.axes[SN_Y].stride;
        for (line = sn_max(line, top); line < top + step->expansion.ring_lines; line++)
            sn_expand_line(run->space->cpu, &step->expansion, &step->image, &band, line, table,
                           scratch + SN_FORMULA_SCRATCH_FLOATS, scratch);
        const int64_t pixel = band.first_pixel + row * step->image.axes[SN_X].output;
        job.row.pixels = band.job.pixels + top * band.patch.width;
        job.row.out = sn_matrix_at(&epilogue->inputs[0], pixel, 0);
        if (step->fetches_ahead)
            aim_prefetch(step, &band, row + 1, &job);
        kernels->depthwise(&job);
        sn_run_epilogue(kernels, epilogue,
                        (sn_output_block){ pixel, band.cols, 1, 0, step->image.channels }, scratch);
    }
}

static void run_depthwise(const void *state, const sn_workspace *space)
{
    const depthwise_step *step = state;
    sn_run_tasks(space, step->banding.task_count, depthwise_task, state);
}

void sn_lower_depthwise(sn_lowering *lowering, const sn_view *source, const sn_packing *packing)
{
    const sn_product *product = lowering->node->params;
    /* One group whose columns are the channels, in panels of one vector. */
    const sn_packing across_channels = {
        .groups = 1,
        .cols = packing->groups,
        .taps = 1,
        .depth = packing->taps,
        .col_stride = packing->taps,
        .depth_stride = 1,
        .panel_cols = packing->lanes,
        .lanes = packing->lanes,
    };
    const sn_view x = sn_lower_channels_last(lowering);
    depthwise_step state = { .image = sn_lower_image(lowering, &x, &product->window, 0) };
    state.banding = sn_plan_bands(lowering->cpu, &state.image);
    state.expansion = sn_take_expansion(lowering, &state.image, &state.banding);
    state.epilogue = sn_lower_epilogue(lowering, sn_order_channels_last(x.rank), false);
    state.fetches_ahead = sn_outgrows_cache(&x) && !state.expansion.product.a.buffer;
    state.weights = sn_lower_weights(lowering, source, &across_channels, product->scale);
    sn_lower_need_scratch(lowering, floats_before_table(&state) * (int64_t)sizeof(float) +
                                        state.banding.table_size * (int64_t)sizeof(float *));

    sn_step *step = sn_lower_step(lowering, "depthwise", run_depthwise, &state, sizeof state);
    sn_lower_touch(lowering, x.buffer);
    sn_lower_touch(lowering, state.weights.buffer);
    sn_finish_epilogue(lowering, step, &state.epilogue,
                       2 * sn_view_count(&state.epilogue.result) * packing->taps);
    sn_finish_expansion(lowering, &state.expansion, step);
}
