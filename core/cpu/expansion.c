#include "core/cpu/expansion.h"

#include "core/base/memory.h"

enum {
    FEWEST_FLOATS = 1 << 20, /* of the wide tensor */
    MOST_WEIGHTS = 32 << 10,
    RING_FLOATS = 64 << 10,
    TASKS_PER_FURTHER_THREAD = 4,
    /* Neighbouring bands both widen the pixels that they share, so bands must not be small. */
    NARROWEST_BAND = 2 * SN_DEPTHWISE_RUN,
    SHORTEST_BAND = 14,
    TALLEST_BAND = 64,
};

static const sn_multiplication *widening_step(const sn_lowering *lowering)
{
    const sn_schedule *schedule = lowering->schedule;
    const sn_value *wide = lowering->node->in[0];
    if (lowering->cpu->sgemm || lowering->arena->failed || schedule->step_count == 0 ||
        wide->use_count != 1 || sn_count(&wide->tensor) < FEWEST_FLOATS)
        return NULL;
    const sn_step *last = &schedule->steps[schedule->step_count - 1];
    const sn_multiplication *product = last->value == wide ? sn_multiplication_of(last) : NULL;
    if (!product || last->node->op != lowering->node->op || !product->a.buffer ||
        product->groups != 1 || product->epilogue.rest.input_count != 1)
        return NULL;
    const sn_packing *packing = &product->weights.packing;
    return packing->cols * packing->depth <= MOST_WEIGHTS ? product : NULL;
}

sn_expansion sn_take_expansion(sn_lowering *lowering, sn_image_input *image, sn_banding *banding)
{
    const sn_multiplication *product = widening_step(lowering);
    const sn_window_axis *y = &image->axes[SN_Y], *x = &image->axes[SN_X];
    const int64_t fitting = RING_FLOATS / y->kernel / image->channels / x->stride;
    if (!product || y->dilation != 1 || x->dilation != 1 || fitting < NARROWEST_BAND ||
        x->kernel > NARROWEST_BAND)
        return (sn_expansion){ 0 };

    const int64_t even = sn_divide_up(x->output, sn_divide_up(x->output, fitting));
    const sn_band_limits limits = { sn_round_up(even, SN_DEPTHWISE_RUN), SHORTEST_BAND,
                                    TALLEST_BAND };
    const sn_banding bands = sn_plan_bands_within(lowering->cpu, image, limits);
    if (bands.task_count < TASKS_PER_FURTHER_THREAD * (int64_t)(lowering->cpu->threads - 1))
        return (sn_expansion){ 0 };

    sn_schedule *schedule = lowering->schedule;
    sn_expansion expansion = { *product, schedule->steps[--schedule->step_count], 0, y->kernel };
    image->buffer->size = SN_ALIGNMENT; /* nothing is written there now */
    image->buffer = product->a.buffer;
    image->offset = product->a.offset;
    image->strides[SN_X] = product->a.row_stride;
    image->strides[SN_Y] = x->input * image->strides[SN_X];
    image->batch_stride = y->input * image->strides[SN_Y];
    *banding = bands;
    expansion.line_floats = sn_round_up(banding->table_width * image->channels, SN_ALIGNMENT);
    return expansion;
}

void sn_finish_expansion(sn_lowering *lowering, const sn_expansion *expansion, sn_step *step)
{
    if (!expansion->product.a.buffer)
        return;
    sn_lower_touch(lowering, expansion->product.a.buffer);
    sn_lower_touch(lowering, expansion->product.weights.buffer);
    const char *ops = sn_arena_format(lowering->arena, "%s+%s", expansion->replaced.ops, step->ops);
    step->ops = ops ? ops : step->ops;
    step->kernel = "pointwise+depthwise";
    step->flops += expansion->replaced.flops;
    step->parameters += expansion->replaced.parameters;
}

void sn_expand_line(const sn_cpu *cpu, const sn_expansion *expansion, const sn_image_input *image,
                    const sn_band *band, int64_t y, const float **table, float *ring,
                    float *formula_scratch)
{
    const sn_multiplication *product = &expansion->product;
    const float **pixels = table + y * band->patch.width;
    int64_t count = band->patch.width;
    for (; count > 0 && *pixels == image->padding; count--)
        pixels++;
    while (count > 0 && pixels[count - 1] == image->padding)
        count--;
    if (count == 0)
        return;

    const int64_t pitch = product->a.row_stride, channels = image->channels;
    float *line = ring + y % expansion->ring_lines * expansion->line_floats;
    const sn_gemm job = {
        .rows = count,
        .cols = channels,
        .taps = 1,
        .depth = product->weights.packing.depth,
        .a = *pixels,
        .a_stride = pitch,
        .w = sn_weights_panel(&product->weights, 0, 0),
        .bias = product->epilogue.bias,
        .c = line,
        .c_stride = channels,
        .low = product->epilogue.low,
        .high = product->epilogue.high,
        .next_input = { (uintptr_t)*pixels + (uintptr_t)image->strides[SN_Y] * sizeof(float),
                        count * pitch * (int64_t)sizeof(float), 0 },
    };
    cpu->kernels.gemm(&job);
    sn_formula_block rest = {
        &product->epilogue.rest, { { line, channels, 1 } }, count, channels, line, channels
    };
    if (rest.formula->term_count > 0)
        sn_run_formula(&cpu->kernels, &rest, formula_scratch);
    for (int64_t i = 0; i < count; i++)
        pixels[i] = line + i * channels;
}
