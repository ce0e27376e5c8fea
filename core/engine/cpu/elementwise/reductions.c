/* Reductions, Softmax and LayerNormalization. Each works on slices: the elements along some axes,
 * at one position of the others. Contiguous slices are taken one by one, and others side by side.
 */
#include <float.h>
#include <math.h>

#include "core/engine/cpu/elementwise/loop.h"
#include "core/engine/cpu/schedule/lowering.h"
#include "core/engine/ops/norm/norm.h"
#include "core/engine/ops/reduce/reduce.h"

typedef enum { SUM, SUM_SQUARES, MAX, SOFTMAX, LAYER_NORM } reduction_kind;

typedef struct {
    reduction_kind kind;
    sn_loop loop; /* over the slices' first elements, in the output and the input */
    int64_t length, in_stride, out_stride;
    float factor, epsilon;
    bool takes_root;     /* of each sum */
    sn_view scale, bias; /* of LAYER_NORM; either may have no buffer */
} reduction_step;

static const float *floats_or_null(const sn_view *view)
{
    return view->buffer ? sn_view_floats(view) : NULL;
}

static float reduce_slice(const sn_kernels *kernels, const reduction_step *step, const float *x)
{
    if (step->kind == SUM)
        return kernels->sum(x, step->length) * step->factor;
    if (step->kind == SUM_SQUARES)
        return kernels->sum_squares(x, step->length);
    return kernels->max(x, step->length);
}

static void run_slices(const sn_kernels *kernels, const reduction_step *step, const float *x,
                       int64_t count, float *out)
{
    const int64_t out_stride = step->loop.operands[0].strides[0];
    const int64_t x_stride = step->loop.operands[1].strides[0];
    if (step->kind == LAYER_NORM) {
        kernels->layer_norm(&(sn_layer_norm){ x, out, count, step->length, x_stride, out_stride,
                                              floats_or_null(&step->scale),
                                              floats_or_null(&step->bias), step->epsilon });
    } else if (step->kind == SOFTMAX) {
        kernels->softmax(&(sn_softmax){ x, out, count, step->length, x_stride, out_stride, 1 });
    } else {
        for (int64_t i = 0; i < count; i++)
            out[i * out_stride] = reduce_slice(kernels, step, x + i * x_stride);
    }
}

static void run_side_by_side(const sn_kernels *kernels, const reduction_step *step, const void *x,
                             int64_t count, float *out)
{
    if (step->kind == SUM)
        kernels->sum_columns((sn_operand){ x, step->in_stride, 1, step->loop.operands[1].type },
                             step->length, count, step->factor, out);
    else if (step->kind == SUM_SQUARES)
        kernels->sum_column_squares(x, step->length, count, step->in_stride, out);
    else if (step->kind == MAX)
        kernels->max_columns(x, step->length, count, step->in_stride, out);
    else
        kernels->softmax_columns(x, step->length, count, step->in_stride, out, step->out_stride);
}

/* Squares leave float32's range long before their root does, and are then summed again. */
static float root_of(const reduction_step *step, const float *x, float sum)
{
    if (sum >= 0x1p-80F && sum <= FLT_MAX)
        return sqrtf(sum);
    double wide = 0;
    for (int64_t i = 0; i < step->length; i++)
        wide += (double)x[i * step->in_stride] * x[i * step->in_stride];
    return (float)sqrt(wide);
}

static bool has_contiguous_slices(const reduction_step *step)
{
    return step->in_stride == 1 && step->out_stride == 1 &&
           step->loop.operands[1].type == SN_FLOAT32;
}

static void reduction_task(const void *state, int64_t task, const sn_thread *thread)
{
    const reduction_step *step = state;
    const sn_kernels *kernels = thread->kernels;
    const int64_t size = (int64_t)sn_type_size(step->loop.operands[1].type);
    const sn_loop_block block = sn_loop_block_at(&step->loop, task);
    const int64_t *out_strides = step->loop.operands[0].strides;
    const int64_t *in_strides = step->loop.operands[1].strides;
    for (int64_t row = 0; row < block.rows; row++) {
        float *out = (float *)sn_loop_data(&step->loop, &block, 0) + row * out_strides[1];
        const void *x = (char *)sn_loop_data(&step->loop, &block, 1) + row * in_strides[1] * size;
        if (has_contiguous_slices(step))
            run_slices(kernels, step, x, block.cols, out);
        else
            run_side_by_side(kernels, step, x, block.cols, out);
        for (int64_t i = 0; step->takes_root && i < block.cols; i++)
            out[i * out_strides[0]] =
                root_of(step, (const float *)x + i * in_strides[0], out[i * out_strides[0]]);
    }
}

static sn_view first_elements(sn_view view, unsigned axes)
{
    for (int axis = 0; axis < view.rank; axis++)
        if (axes & (1U << axis))
            view.dims[axis] = 1;
    return view;
}

/* `out` has the rank of `x`, and `result` is the same memory in the shape of the node's output, or
 * NULL if that comes later. */
static void add_step(sn_lowering *lowering, const char *kernel, reduction_step *state,
                     unsigned axes, const sn_view *x, const sn_view *out, const sn_view *result)
{
    sn_loop_operand *operands = sn_arena_array(lowering->arena, 2, sizeof *operands);
    if (!operands)
        return;
    const sn_view views[] = { first_elements(*out, axes), first_elements(*x, axes) };
    state->loop = sn_loop_over(views, 2, operands);
    if (state->length == 1)
        state->in_stride = state->out_stride = 1;
    const bool is_single = has_contiguous_slices(state);
    if (!is_single && (operands[0].strides[0] != 1 || operands[1].strides[0] != 1))
        sn_loop_add_unit_axis(&state->loop);
    const int64_t flops = sn_view_count(&views[1]) * state->length *
                          (state->kind == SOFTMAX || state->kind == LAYER_NORM ? 5 : 1);
    sn_loop_divide(&state->loop, sn_tasks_wanted(lowering->cpu, 4 * flops), 1, is_single ? 1 : 32);
    const sn_access reads[] = { { x->buffer, 0 },
                                { state->scale.buffer, 0 },
                                { state->bias.buffer, 0 } };
    const sn_step step = {
        .kernel = kernel,
        .flops = flops,
        .reads = reads,
        .read_count = SN_COUNT_OF(reads),
        .writes = &(sn_access){ out->buffer, 0 },
        .write_count = 1,
        .task = reduction_task,
        .state = state,
        .state_size = sizeof *state,
        .task_count = state->loop.task_count,
        .result = result,
    };
    sn_lower_step(lowering, &step);
}

/* `order` with the slices' axes moved to the end. Gives how many others there are. */
static sn_axis_order slices_last(sn_axis_order order, int rank, unsigned axes, int *other_count)
{
    sn_axis_order sorted = { { 0 } };
    int count = 0;
    for (int i = 0; i < rank; i++)
        if (!(axes & (1U << order.axes[i])))
            sorted.axes[count++] = order.axes[i];
    *other_count = count;
    for (int i = 0; i < rank; i++)
        if (axes & (1U << order.axes[i]))
            sorted.axes[count++] = order.axes[i];
    return sorted;
}

/* The input, with one stride along its slices. */
static sn_view slices_input(sn_lowering *lowering, unsigned axes, reduction_step *state)
{
    const sn_value *input = lowering->node->in[0];
    sn_view x = sn_lower_input(lowering, input);
    int other_count = 0;
    const sn_axis_order order = slices_last(sn_order_of(&x), x.rank, axes, &other_count);
    const sn_view sorted = sn_view_permute(&x, order);
    const sn_tensor shape = sn_view_shape(&sorted);
    state->length = sn_count_between(&shape, other_count, x.rank);
    if (sn_view_merges(&sorted, other_count, x.rank, &state->in_stride))
        return x;
    state->in_stride = 1;
    return sn_lower_converted(lowering, input, order);
}

/* Threads that each took some channels of a pooled image would read each other's pixels. So its
 * lines are first reduced in a few parts, whose number does not depend on the threads. */
static sn_view reduce_in_parts(sn_lowering *lowering, unsigned axes, const sn_view *x,
                               reduction_step *state)
{
    enum { MOST_PARTS = 8, SHORTEST_PART = 24, FEWEST_ELEMENTS = 1 << 14 };
    const int axis = axes ? __builtin_ctz(axes) : 0;
    int64_t parts = MOST_PARTS;
    while (parts > 1 && (state->length % parts != 0 || state->length < parts * SHORTEST_PART))
        parts /= 2;
    if (parts == 1 || state->in_stride == 1 || state->length * state->in_stride < FEWEST_ELEMENTS)
        return *x;
    reduction_step partial = *state;
    partial.length /= parts;
    partial.factor = 1;
    sn_view starts = first_elements(*x, axes);
    starts.dims[axis] = parts;
    starts.strides[axis] = partial.length * partial.in_stride;
    sn_tensor shape = sn_view_shape(&starts);
    shape.type = SN_FLOAT32;
    const sn_view out = sn_lower_temporary(lowering, &shape, sn_order_of(&starts));
    add_step(lowering, "reduce", &partial, 0, &starts, &out, NULL);
    state->length = parts;
    state->in_stride = out.strides[axis];
    return out;
}

static reduction_kind kind_of(const sn_op *op)
{
    if (op == &sn_op_reduce_l2 || op == &sn_op_reduce_sum_square)
        return SUM_SQUARES;
    return op == &sn_op_reduce_max ? MAX : SUM;
}

bool sn_lower_reduce(sn_lowering *lowering)
{
    const sn_node *node = lowering->node;
    /* Only the optimizer makes a mean whose input is of another type than its output. */
    if (!sn_is_stored_node(node) || node->out[0]->tensor.type != SN_FLOAT32)
        return false;
    const unsigned axes = sn_reduce_axes(&lowering->call);
    reduction_step state = {
        .kind = kind_of(node->op),
        .out_stride = 1,
        .takes_root = node->op == &sn_op_reduce_l2,
    };
    sn_view x = slices_input(lowering, axes, &state);
    state.factor = node->op == &sn_op_reduce_mean ? 1 / (float)state.length : 1;
    if (state.kind != SUM_SQUARES)
        x = reduce_in_parts(lowering, axes, &x, &state);

    sn_tensor kept = sn_reduced_shape(&node->in[0]->tensor, axes, true);
    kept.type = SN_FLOAT32;
    const sn_view out = sn_lower_temporary(lowering, &kept, sn_order_of(&x));
    sn_view result;
    sn_view_reshape(&out, &node->out[0]->tensor, &result);
    sn_lower_set_view(lowering, node->out[0], &result);
    add_step(lowering, "reduce", &state, axes, &x, &out, &result);
    return true;
}

/* For slices that take in every axis from `first` on, in order. */
static void lower_trailing(sn_lowering *lowering, const char *kernel, reduction_step *state,
                           int first)
{
    const sn_node *node = lowering->node;
    const sn_tensor *shape = &node->in[0]->tensor;
    sn_view x = sn_lower_input(lowering, node->in[0]);
    state->length = sn_count_between(shape, first, shape->rank);
    int64_t stride = 0;
    if (!sn_view_merges(&x, first, x.rank, &stride) || (stride != 1 && state->length > 1))
        x = sn_lower_dense(lowering, node->in[0]);
    state->in_stride = state->out_stride = 1;
    const sn_view out = sn_lower_packed_output(lowering, node->out[0], sn_order_plain(shape->rank));
    add_step(lowering, kernel, state, ~0U << first, &x, &out, &out);
}

bool sn_lower_softmax(sn_lowering *lowering)
{
    const sn_node *node = lowering->node;
    if (!sn_is_float_node(node) || node->in[0]->tensor.rank == 0)
        return false;
    const int axis = sn_softmax_axis(&lowering->call);
    reduction_step state = { .kind = SOFTMAX };
    if (node->opset < 13 && axis + 1 < node->in[0]->tensor.rank) {
        lower_trailing(lowering, "softmax", &state, axis);
        return true;
    }
    const sn_view x = slices_input(lowering, 1U << axis, &state);
    const sn_view out = sn_lower_packed_output(lowering, node->out[0], sn_order_of(&x));
    state.out_stride = out.strides[axis];
    add_step(lowering, "softmax", &state, 1U << axis, &x, &out, &out);
    return true;
}

static bool fills_one_slice(const sn_value *vector, const sn_tensor *x, int first)
{
    if (!vector)
        return true;
    const int64_t length = sn_count_between(x, first, x->rank);
    const int own_first = (int)sn_max(0, vector->tensor.rank - (x->rank - first));
    return vector->tensor.type == SN_FLOAT32 && sn_count(&vector->tensor) == length &&
           sn_count_between(&vector->tensor, own_first, vector->tensor.rank) == length;
}

bool sn_lower_layer_norm(sn_lowering *lowering)
{
    const sn_node *node = lowering->node;
    const sn_layer_norm_params *params = node->params;
    const sn_tensor *x = &node->in[0]->tensor;
    const int first = (int)(params->axis < 0 ? params->axis + x->rank : params->axis);
    const sn_value *scale = sn_node_input(node, 1), *bias = sn_node_input(node, 2);
    if (!sn_is_float_node(node) || lowering->call.out[1] || lowering->call.out[2] ||
        params->epsilon < SN_LEAST_TUNED_EPSILON || !fills_one_slice(scale, x, first) ||
        !fills_one_slice(bias, x, first))
        return false;
    reduction_step state = { .kind = LAYER_NORM, .epsilon = params->epsilon };
    if (scale)
        state.scale = sn_lower_dense(lowering, scale);
    if (bias)
        state.bias = sn_lower_dense(lowering, bias);
    lower_trailing(lowering, "layer_norm", &state, first);
    return true;
}
