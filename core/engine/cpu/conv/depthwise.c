#include "core/engine/cpu/conv/conv.h"
#include "core/engine/cpu/conv/window_rows.h"
#include "core/engine/passes/fused.h"

typedef struct {
    sn_window_rows rows;
    sn_layer layer;
    sn_epilogue epilogue;
    int64_t sums; /* where they start in the scratch */
    bool prefetches;
} depthwise_step;

static void aim_prefetch(const depthwise_step *step, const sn_window_piece *piece,
                         sn_depthwise *job, const sn_thread *thread)
{
    const sn_image_input *image = &step->rows.image;
    const sn_window_axis *y = &image->axes[SN_Y], *x = &image->axes[SN_X];
    const sn_matrix *out = &step->epilogue.out;
    const int64_t first_new_line = piece->y * y->stride + (y->kernel - 1) * y->dilation +
                                   (piece->lines - 1) * y->stride + 1 - y->pad_before;
    const int64_t left = sn_max(piece->x * x->stride - x->pad_before, 0);
    job->next_input = sn_buffer_address(
        image->buffer, sn_pixel_offset(image, piece->entry, first_new_line, left), thread);
    job->next_input_stride = image->strides[SN_Y];
    job->next_output_stride = x->output * out->row_stride * out->element_size;
    job->next_output = (uintptr_t)sn_matrix_at(out, piece->pixel, 0, thread) +
                       (uintptr_t)(piece->lines * job->next_output_stride);
}

static void convolve_piece(const sn_window_rows *rows, sn_window_piece *piece,
                           const sn_thread *thread)
{
    const depthwise_step *step = (const depthwise_step *)rows;
    const sn_epilogue *epilogue = &step->epilogue;
    sn_output_block block = { piece->pixel, piece->job.count, 0, rows->image.channels, NULL, 0 };
    sn_place_sums(epilogue, &block, thread->scratch + step->sums, thread);
    sn_requantization requantization;
    sn_depthwise job = {
        .row = piece->job,
        .w = (const float *)sn_weights_panel(&step->layer.weights, 0, 0),
        .bias = (const float *)step->layer.bias->bytes,
        .low = epilogue->low,
        .high = epilogue->high,
        .requantization = sn_requantization_at(epilogue, 0, &requantization),
    };
    job.row.out = block.sums;
    job.row.out_type = epilogue->sum_type;
    job.row.out_stride = block.sum_stride;
    if (step->prefetches && !rows->image.buffer->window)
        aim_prefetch(step, piece, &job, thread);
    if (piece->lines == 1) {
        thread->kernels->depthwise(&job);
        sn_run_epilogue(epilogue, &block, thread);
        return;
    }
    const int64_t width = rows->image.axes[SN_X].output;
    job.line_stride = block.sum_stride * (sn_sums_in_output(epilogue) ? width : block.rows);
    thread->kernels->depthwise_pair(&job);
    sn_run_epilogue(epilogue, &block, thread);
    block.row += width;
    block.sums = (char *)block.sums + job.line_stride * (int64_t)sn_type_size(epilogue->sum_type);
    sn_run_epilogue(epilogue, &block, thread);
}

static void convolve_bytes(const sn_window_rows *rows, sn_window_piece *piece,
                           const sn_thread *thread)
{
    const depthwise_step *step = (const depthwise_step *)rows;
    const sn_epilogue *epilogue = &step->epilogue;
    sn_output_block block = { piece->pixel, piece->job.count, 0, rows->image.channels, NULL, 0 };
    sn_place_sums(epilogue, &block, thread->scratch + step->sums, thread);
    sn_requantization requantization;
    sn_byte_depthwise job = {
        .row = piece->job,
        .w = sn_weights_panel(&step->layer.weights, 0, 0),
        .bias = (const int32_t *)step->layer.bias->bytes,
        .requantization = sn_requantization_at(epilogue, 0, &requantization),
    };
    job.row.out = block.sums;
    job.row.out_stride = block.sum_stride;
    thread->kernels->byte_depthwise(&job);
    sn_run_epilogue(epilogue, &block, thread);
}

/* How the kernel for bytes wants its weights, or NULL if the layer cannot use that kernel. */
static const sn_gemm_config *byte_config(sn_lowering *lowering, const sn_view *source)
{
    const sn_fused_gemm *gemm = lowering->node->params;
    const sn_window_axis *x = &gemm->window.axes[gemm->window.rank - 1];
    sn_gemm_config config = *sn_gemm_config_for(lowering->cpu, SN_UINT8);
    if (!gemm->integer || !lowering->cpu->target.kernels.byte_depthwise ||
        !sn_fits_byte_depthwise(x->kernel, x->stride, x->dilation) ||
        sn_needs_weight_offsets(&config, source->type, gemm->integer->weight_zeros,
                                source->dims[0]))
        return NULL;
    config.name = "u8 depthwise";
    config.panel_cols = config.lanes;
    return sn_arena_copy(lowering->arena, &config, sizeof config);
}

static bool takes_pairs(const sn_kernels *kernels, const sn_image_input *image)
{
    enum { FEWEST_LINES = 8 }; /* fewer would not pay for fetching the kernel's longer code */
    const sn_window_axis *y = &image->axes[SN_Y], *x = &image->axes[SN_X];
    return kernels->depthwise_pair && image->type != SN_UINT8 && image->axes[SN_Z].kernel == 1 &&
           y->kernel == x->kernel && y->stride == x->stride && y->dilation == x->dilation &&
           y->output >= FEWEST_LINES && sn_fits_depthwise_pair(x->kernel, x->stride, x->dilation);
}

/* Channels-last, with each channel repeated for each of its filters. */
static sn_view lower_repeated_channels(sn_lowering *lowering, int64_t filters)
{
    const sn_value *input = lowering->node->in[0];
    if (filters == 1)
        return sn_lower_channels_last(lowering);
    sn_tensor shape = input->tensor;
    shape.dims[1] *= filters;
    const sn_view repeated =
        sn_lower_temporary(lowering, &shape, sn_order_channels_last(shape.rank));
    sn_copy copy = { .from = sn_lower_input(lowering, input), .to = repeated };
    copy.to.dims[1] = copy.from.dims[1];
    copy.to.strides[1] = filters;
    const int repeats = shape.rank;
    copy.to.rank = copy.from.rank = repeats + 1;
    copy.to.dims[repeats] = copy.from.dims[repeats] = filters;
    copy.to.strides[repeats] = 1;
    copy.from.strides[repeats] = 0;
    sn_lower_copies(lowering, &copy, 1, input, &repeated);
    return repeated;
}

void sn_lower_depthwise(sn_lowering *lowering, const sn_view *source, const sn_packing *packing)
{
    const sn_cpu *cpu = lowering->cpu;
    const sn_fused_gemm *gemm = lowering->node->params;
    const sn_gemm_config *config = byte_config(lowering, source);
    /* One group whose columns are the channels, in panels of one vector. */
    const sn_packing across_channels = {
        .groups = 1,
        .cols = packing->groups * packing->cols,
        .taps = 1,
        .depth = packing->taps,
        .col_stride = packing->taps,
        .depth_stride = 1,
        .run = config ? gemm->window.axes[gemm->window.rank - 1].kernel : 0,
    };
    const sn_view x = lower_repeated_channels(lowering, packing->cols);
    depthwise_step state = { .prefetches = x.rank <= 4 && sn_outgrows_cache(cpu, &x) };
    state.epilogue =
        sn_lower_epilogue(lowering, config ? SN_INT32 : SN_FLOAT32, sn_order_channels_last(x.rank),
                          gemm->integer ? SN_REQUANTIZES : SN_HANDLES_BF16);
    state.layer = sn_lower_layer(lowering, config, source, &across_channels);
    const sn_image_input image = sn_image_input_of(&x, &gemm->window, state.layer.padding);
    const int64_t lines = takes_pairs(&cpu->target.kernels, &image) ? 2 : 1;
    const int64_t sum_bytes = lines * image.channels * (int64_t)sizeof(float);
    const int64_t most_cols =
        state.epilogue.program.count == 0 ? INT_MAX : cpu->target.l1_bytes / 4 / sum_bytes;
    int64_t scratch_bytes = sn_program_scratch_bytes(&state.epilogue.program);
    state.rows = sn_plan_window_rows(cpu, &image, config ? convolve_bytes : convolve_piece, lines,
                                     most_cols, &scratch_bytes);
    state.sums = sn_reserve(
        &scratch_bytes, sn_sums_in_output(&state.epilogue) ? 0 : state.rows.piece_cols * sum_bytes);

    const sn_matrix *out = &state.epilogue.out;
    sn_bands bands =
        sn_image_bands(&image, out->row_stride * out->element_size, sn_window_rows_band);
    bands.grain = lines;
    bands.weight_bytes = (int64_t)state.layer.weights.buffer->size;
    sn_access reads[SN_MOST_LAYER_READS];
    const sn_step step = {
        .kernel = sn_name_kernel(lowering, x.type, "depthwise"),
        .flops = 2 * sn_view_count(&state.epilogue.result) * packing->taps,
        .reads = reads,
        .read_count = sn_list_layer_reads(reads, sn_image_access(&image), &state.layer,
                                          &state.epilogue, bands.width),
        .task = sn_window_rows_task,
        .state = &state,
        .state_size = sizeof state,
        .task_count = state.rows.task_count,
        .scratch_bytes = scratch_bytes,
        .bands = bands,
        .result = &state.epilogue.result,
    };
    sn_lower_step(lowering, &step);
}
