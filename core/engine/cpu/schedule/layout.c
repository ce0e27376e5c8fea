/* Deciding where values lie. A producer writes in the order that suits it, and a reader that needs
 * another pays for one copy, which later readers share. */
#include "core/engine/cpu/schedule/lowering.h"
#include "core/engine/ops/move/move.h"
#include "core/engine/passes/fused.h"

/* How many nodes ahead a producer looks for the buffer that its result will end up in. */
enum { FARTHEST_HOME = 128 };

static sn_buffer *new_buffer(sn_lowering *lowering, sn_buffer_kind kind, size_t size)
{
    sn_buffer *buffer = sn_arena_alloc(lowering->arena, sizeof *buffer);
    if (!buffer)
        return &lowering->spare_buffer;
    *buffer = (sn_buffer){ .kind = kind, .size = size };
    if (kind == SN_BUFFER_PLANNED) {
        buffer->next = lowering->schedule->buffers;
        lowering->schedule->buffers = buffer;
    }
    return buffer;
}

sn_buffer *sn_lower_constant(sn_lowering *lowering, void *bytes, size_t size)
{
    sn_buffer *buffer = new_buffer(lowering, SN_BUFFER_CONSTANT, size);
    buffer->bytes = bytes;
    return buffer;
}

sn_buffer *sn_lower_buffer(sn_lowering *lowering, size_t size)
{
    return new_buffer(lowering, SN_BUFFER_PLANNED, size);
}

sn_view sn_lower_temporary(sn_lowering *lowering, const sn_tensor *shape, sn_axis_order order)
{
    sn_view view = sn_view_packed(shape, order);
    view.buffer = sn_lower_buffer(lowering, sn_byte_size(shape));
    return view;
}

void sn_lower_set_view(sn_lowering *lowering, const sn_value *value, const sn_view *view)
{
    lowering->views[value->id] = sn_arena_copy(lowering->arena, view, sizeof *view);
}

sn_view sn_lower_packed_output(sn_lowering *lowering, const sn_value *value, sn_axis_order order)
{
    const sn_view view = sn_lower_temporary(lowering, &value->tensor, order);
    sn_lower_set_view(lowering, value, &view);
    return view;
}

sn_view sn_lower_raw(sn_lowering *lowering, const sn_value *value)
{
    if (lowering->views[value->id])
        return *lowering->views[value->id];
    const sn_tensor *tensor = &value->tensor;
    sn_view view = sn_view_packed(tensor, sn_order_plain(tensor->rank));
    if (lowering->arena->failed)
        view.buffer = &lowering->spare_buffer;
    if (!sn_is_constant(value) || tensor->type == SN_SEQUENCE || tensor->type == SN_NONE)
        return view;
    view.buffer = sn_lower_constant(lowering, tensor->data, sn_byte_size(tensor));
    view.buffer->is_lasting = value->is_lasting;
    sn_lower_set_view(lowering, value, &view);
    return view;
}

sn_view sn_lower_input(sn_lowering *lowering, const sn_value *value)
{
    const sn_view view = sn_lower_raw(lowering, value);
    if (!view.buffer || view.buffer->kind != SN_BUFFER_CONSTANT)
        return view;
    const int64_t count = (int64_t)(view.buffer->size / sn_type_size(view.type));
    sn_value whole = { .tensor = { view.type, 1, { count }, view.buffer->bytes, NULL } };
    if (sn_model_align(lowering->planning->model, &whole, lowering->planning->error) != SN_OK)
        lowering->arena->failed = true;
    view.buffer->bytes = whole.tensor.data;
    return view;
}

sn_view sn_lower_converted(sn_lowering *lowering, const sn_value *value, sn_axis_order order)
{
    const sn_view *earlier = lowering->converted[value->id];
    if (earlier && sn_view_is_packed(earlier, order))
        return *earlier;
    const sn_copy copy = { sn_lower_temporary(lowering, &value->tensor, order),
                           sn_lower_input(lowering, value) };
    sn_lower_copies(lowering, &copy, 1, value, &copy.to);
    lowering->converted[value->id] = sn_arena_copy(lowering->arena, &copy.to, sizeof copy.to);
    return copy.to;
}

sn_view sn_lower_dense(sn_lowering *lowering, const sn_value *value)
{
    const sn_view view = sn_lower_input(lowering, value);
    if (!view.buffer || sn_view_is_dense(&view))
        return view;
    return sn_lower_converted(lowering, value, sn_order_plain(view.rank));
}

sn_view sn_lower_contiguous(sn_lowering *lowering, const sn_value *value, int axis,
                            sn_axis_order order)
{
    const sn_view view = sn_lower_input(lowering, value);
    if (view.dims[axis] == 1 || view.strides[axis] == 1)
        return view;
    return sn_lower_converted(lowering, value, order);
}

static bool find_home(sn_lowering *lowering, const sn_value *value, sn_axis_order order, int depth,
                      sn_view *home);

/* Places the Concat's output, and gives the part of it that each input fills. */
static const sn_view *place_parts(sn_lowering *lowering, const sn_node *concat, sn_axis_order order,
                                  int depth)
{
    const sn_value *whole = concat->out[0];
    sn_call call;
    sn_view *parts = sn_arena_array(lowering->arena, concat->in_count, sizeof *parts);
    if (!parts || !sn_inspect(lowering->planning, concat, &call))
        return NULL;
    sn_view view;
    if (!find_home(lowering, whole, order, depth + 1, &view))
        view = sn_lower_temporary(lowering, &whole->tensor, order);
    sn_lower_set_view(lowering, whole, &view);

    const int axis = sn_concat_axis(&call);
    int64_t start = 0;
    for (int i = 0; i < concat->in_count; i++) {
        /* An empty input may have any shape, and takes no room. */
        if (sn_count(&concat->in[i]->tensor) == 0)
            continue;
        parts[i] = sn_view_slice(&view, axis, start, concat->in[i]->tensor.dims[axis], 1);
        start += parts[i].dims[axis];
    }
    return parts;
}

static bool home_in_concat(sn_lowering *lowering, const sn_use *use, sn_axis_order order, int depth,
                           sn_view *home)
{
    const sn_node *concat = use->node;
    const sn_view **parts = &lowering->parts[concat->out[0]->id];
    if (!*parts)
        *parts = place_parts(lowering, concat, order, depth);
    if (lowering->arena->failed)
        return false;
    *home = (*parts)[use - concat->in_uses];
    return true;
}

static bool home_through_reshape(sn_lowering *lowering, const sn_node *reshape, sn_axis_order order,
                                 int depth, sn_view *home)
{
    const sn_tensor *shape = &reshape->in[0]->tensor;
    const sn_view packed = sn_view_packed(shape, order);
    sn_view reshaped;
    return sn_view_reshape(&packed, &reshape->out[0]->tensor, &reshaped) &&
           find_home(lowering, reshape->out[0], sn_order_of(&reshaped), depth + 1, &reshaped) &&
           sn_view_reshape(&reshaped, shape, home);
}

static bool home_through_transpose(sn_lowering *lowering, const sn_node *transpose,
                                   sn_axis_order order, int depth, sn_view *home)
{
    sn_call call;
    if (!sn_inspect(lowering->planning, transpose, &call))
        return false;
    sn_axis_order forward = { { 0 } }, back = { { 0 } }, transposed_order = { { 0 } };
    sn_transpose_permutation(&call, forward.axes);
    const int rank = transpose->in[0]->tensor.rank;
    for (int i = 0; i < rank; i++)
        back.axes[forward.axes[i]] = i;
    for (int i = 0; i < rank; i++)
        transposed_order.axes[i] = back.axes[order.axes[i]];
    sn_view transposed;
    if (!find_home(lowering, transpose->out[0], transposed_order, depth + 1, &transposed))
        return false;
    *home = sn_view_permute(&transposed, back);
    return true;
}

/* The part of a Concat's buffer that the value is bound for, directly or through views. */
static bool find_home(sn_lowering *lowering, const sn_value *value, sn_axis_order order, int depth,
                      sn_view *home)
{
    if (depth > FARTHEST_HOME || sn_count(&value->tensor) == 0)
        return false;
    for (const sn_use *use = value->uses; use; use = use->next)
        if (use->node->op == &sn_op_concat && sn_node_is_static(use->node))
            return home_in_concat(lowering, use, order, depth, home);
    const sn_node *reader = sn_sole_reader(value);
    if (!reader || !sn_node_is_static(reader) || reader->in[0] != value)
        return false;
    if (reader->op->flags & SN_OP_RESHAPES)
        return home_through_reshape(lowering, reader, order, depth, home);
    return reader->op == &sn_op_transpose &&
           home_through_transpose(lowering, reader, order, depth, home);
}

static bool has_even_rows(const sn_view *view, sn_axis_order order)
{
    const sn_view permuted = sn_view_permute(view, order);
    const int last = view->rank - 1;
    int64_t pitch = 0;
    return last < 0 || ((permuted.dims[last] == 1 || permuted.strides[last] == 1) &&
                        sn_view_merges(&permuted, 0, last, &pitch));
}

static bool can_overwrite(const sn_view *view, const sn_value *value, sn_axis_order order)
{
    const sn_tensor shape = sn_view_shape(view);
    return view->buffer->kind == SN_BUFFER_PLANNED && view->offset == 0 &&
           view->type == value->tensor.type && sn_same_shape(&shape, &value->tensor) &&
           sn_view_is_packed(view, order);
}

sn_view sn_lower_output(sn_lowering *lowering, const sn_value *value, sn_axis_order order,
                        const sn_view *reusable)
{
    sn_view view;
    if (find_home(lowering, value, order, 0, &view) && has_even_rows(&view, order)) {
        sn_lower_set_view(lowering, value, &view);
        return view;
    }
    view = sn_lower_packed_output(lowering, value, order);
    if (reusable && can_overwrite(reusable, value, order))
        view.buffer->donor = reusable->buffer;
    return view;
}

static bool meets_no_layer(const sn_value *value, int *nodes_left)
{
    for (const sn_use *use = value->uses; use; use = use->next) {
        const sn_node *reader = use->node;
        if (--*nodes_left < 0 || sn_is_fused_gemm(reader))
            return false;
        for (int i = 0; i < reader->out_count; i++)
            if (reader->out[i] && !meets_no_layer(reader->out[i], nodes_left))
                return false;
    }
    return true;
}

bool sn_is_near_the_end(const sn_value *value)
{
    int nodes_left = 16;
    return meets_no_layer(value, &nodes_left);
}
