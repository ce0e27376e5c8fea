/* MaxPool and AveragePool in up to three dimensions. */
#include <math.h>

#include "core/engine/cpu/conv/window_rows.h"
#include "core/engine/cpu/elementwise/matrix.h"
#include "core/engine/passes/fused.h"
#include "core/engine/tensor/convert.h"

typedef struct {
    sn_window_rows rows;
    sn_matrix out;
    const float *scales[SN_IMAGE_AXES]; /* of an average: one over the taps that count */
} pool_step;

static void pool_piece(const sn_window_rows *rows, sn_window_piece *piece, const sn_thread *thread)
{
    const pool_step *step = (const pool_step *)rows;
    piece->job.out = sn_matrix_at(&step->out, piece->pixel, 0, thread);
    piece->job.out_type = step->out.type;
    piece->job.out_stride = step->out.row_stride;
    if (!step->scales[SN_X]) {
        thread->kernels->max_pool(&piece->job);
        return;
    }
    const int64_t slice = piece->entry % rows->image.axes[SN_Z].output;
    thread->kernels->sum_pool(&piece->job, step->scales[SN_X] + piece->x,
                              step->scales[SN_Z][slice] * step->scales[SN_Y][piece->y]);
}

/* A pixel that no maximum takes, or that adds nothing to a sum. */
static sn_buffer *padding_pixel(sn_lowering *lowering, const sn_view *x, bool averages)
{
    const size_t size = sn_type_size(x->type);
    const float lowest = x->type == SN_UINT8 ? 0 : x->type == SN_INT8 ? INT8_MIN : -INFINITY;
    char *pixel = sn_arena_array(lowering->arena, x->dims[1], size);
    for (int64_t c = 0; pixel && !averages && c < x->dims[1]; c++)
        sn_convert_elements(x->type, pixel + (size_t)c * size, SN_FLOAT32, &lowest, 1);
    return sn_lower_constant(lowering, pixel, (size_t)x->dims[1] * size);
}

static const float *average_scales(sn_lowering *lowering, const sn_window_axis *axis)
{
    const sn_window_params *params = lowering->node->params;
    float *scales = sn_arena_array(lowering->arena, axis->output, sizeof *scales);
    for (int64_t i = 0; scales && i < axis->output; i++)
        scales[i] =
            1 / (float)sn_max(sn_window_taps_counted(axis, i, params->count_include_pad), 1);
    return scales;
}

bool sn_lower_pool(sn_lowering *lowering)
{
    const sn_node *node = lowering->node;
    const bool averages = node->op == &sn_op_average_pool;
    const bool wants_indices = node->out_count > 1 && node->out[1];
    sn_window window;
    sn_pool_window(&lowering->call, &window);
    const bool has_kernel = sn_is_stored_node(node) && !(averages && sn_holds_bytes(node->out[0]));
    if (!has_kernel || wants_indices || !sn_has_window_rows(&window))
        return false;
    const sn_view x = sn_lower_channels_last(lowering);
    const sn_axis_order order = sn_order_channels_last(x.rank);
    const sn_image_input image =
        sn_image_input_of(&x, &window, padding_pixel(lowering, &x, averages));
    int64_t scratch_bytes = 0;
    pool_step state = { .rows = sn_plan_window_rows(lowering->cpu, &image, pool_piece, 1, INT_MAX,
                                                    &scratch_bytes) };
    const sn_view out = sn_lower_output(lowering, node->out[0], order, NULL);
    sn_matrix_of(&out, order, &state.out);
    for (int axis = 0; averages && axis < SN_IMAGE_AXES; axis++)
        state.scales[axis] = average_scales(lowering, &image.axes[axis]);
    const sn_step step = {
        .kernel = sn_holds_bytes(node->in[0]) ? "int8 pool" : "pool",
        .flops = sn_view_count(&out) * window.taps,
        .reads = (sn_access[]){ sn_image_access(&image) },
        .read_count = 1,
        .task = sn_window_rows_task,
        .state = &state,
        .state_size = sizeof state,
        .task_count = state.rows.task_count,
        .scratch_bytes = scratch_bytes,
        .bands = sn_image_bands(&image, state.out.row_stride * state.out.element_size,
                                sn_window_rows_band),
        .result = &out,
    };
    sn_lower_step(lowering, &step);
    return true;
}
