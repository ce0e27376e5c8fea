/* Operators that only move elements. Most become views, and cost nothing. */
#include "core/engine/cpu/schedule/lowering.h"
#include "core/engine/ops/index/index.h"
#include "core/engine/ops/move/move.h"
#include "core/engine/tensor/convert.h"

enum { MOST_PAD_COPIES = 27 }; /* the borders of a volume, and its inside */

static bool set_output(sn_lowering *lowering, const sn_view *view)
{
    sn_lower_set_view(lowering, lowering->node->out[0], view);
    return true;
}

static bool ends_shuffle(const sn_view *from, const sn_value *out)
{
    const int rank = out->tensor.rank;
    if (rank == 4 && from->rank == 5)
        return sn_order_of(from).axes[4] <= 2;
    /* Of pixels, where the innermost axis is a part of the old channels. */
    return rank >= 3 && from->rank == 2 * rank - 2 && from->dims[1] == out->tensor.dims[1] &&
           from->dims[1] > 4 && from->strides[1] < from->strides[from->rank - 2] &&
           !sn_is_near_the_end(out);
}

/* A shuffle of channels or pixels ends in a Reshape that must copy. Its result should stay
 * channels-last. */
static bool copy_to_channels_last(sn_lowering *lowering, const sn_view *from)
{
    const sn_value *out = lowering->node->out[0];
    if (!ends_shuffle(from, out))
        return false;
    const sn_axis_order order = sn_order_channels_last(out->tensor.rank);
    const sn_view packed = sn_view_packed(&out->tensor, order);
    const sn_tensor old_shape = sn_view_shape(from);
    sn_copy copy = { .from = *from };
    if (!sn_view_reshape(&packed, &old_shape, &copy.to))
        return false;
    sn_view result = sn_lower_output(lowering, out, order, NULL);
    if (!sn_view_reshape(&result, &old_shape, &copy.to)) { /* with the gaps of a Concat */
        result = sn_lower_packed_output(lowering, out, order);
        sn_view_reshape(&result, &old_shape, &copy.to);
    }
    sn_lower_copies(lowering, &copy, 1, out, &result);
    return true;
}

bool sn_lower_reshape(sn_lowering *lowering)
{
    const sn_node *node = lowering->node;
    sn_view view = sn_lower_input(lowering, node->in[0]), reshaped;
    if (sn_view_reshape(&view, &node->out[0]->tensor, &reshaped))
        return set_output(lowering, &reshaped);
    if (copy_to_channels_last(lowering, &view))
        return true;
    view = sn_lower_dense(lowering, node->in[0]);
    sn_view_reshape(&view, &node->out[0]->tensor, &reshaped);
    return set_output(lowering, &reshaped);
}

bool sn_lower_transpose(sn_lowering *lowering)
{
    sn_axis_order permutation = { { 0 } };
    sn_transpose_permutation(&lowering->call, permutation.axes);
    const sn_view view = sn_lower_raw(lowering, lowering->node->in[0]);
    const sn_view transposed = sn_view_permute(&view, permutation);
    return set_output(lowering, &transposed);
}

bool sn_lower_slice(sn_lowering *lowering)
{
    const sn_slicing slicing = sn_slice_resolve(&lowering->call);
    sn_view view = sn_lower_raw(lowering, lowering->node->in[0]);
    for (int axis = 0; axis < view.rank; axis++)
        view = sn_view_slice(&view, axis, slicing.start[axis], slicing.count[axis],
                             slicing.step[axis]);
    return set_output(lowering, &view);
}

bool sn_lower_split(sn_lowering *lowering)
{
    const sn_node *node = lowering->node;
    const int axis = sn_split_axis(&lowering->call);
    const sn_view whole = sn_lower_raw(lowering, node->in[0]);
    int64_t start = 0;
    for (int i = 0; i < node->out_count; i++) {
        if (!node->out[i])
            continue;
        if (i > 0 && !node->out[i - 1])
            start = sn_split_start(&lowering->call, i);
        const sn_view part = sn_view_slice(&whole, axis, start, node->out[i]->tensor.dims[axis], 1);
        sn_lower_set_view(lowering, node->out[i], &part);
        start += part.dims[axis];
    }
    return true;
}

bool sn_lower_expand(sn_lowering *lowering)
{
    const sn_view view = sn_lower_raw(lowering, lowering->node->in[0]);
    const sn_view wide = sn_view_broadcast(&view, &lowering->node->out[0]->tensor);
    return set_output(lowering, &wide);
}

/* One constant index makes a slice. */
bool sn_lower_gather(sn_lowering *lowering)
{
    const sn_node *node = lowering->node;
    if (!sn_is_constant(node->in[1]) || sn_count(&node->in[1]->tensor) != 1)
        return false;
    const int axis = sn_gather_axis(&lowering->call);
    const int64_t size = node->in[0]->tensor.dims[axis], index = sn_int_at(&node->in[1]->tensor, 0);
    if (index < -size || index >= size)
        return false;
    const sn_view whole = sn_lower_raw(lowering, node->in[0]);
    const sn_view slice = sn_view_slice(&whole, axis, index < 0 ? index + size : index, 1, 1);
    sn_view reshaped;
    return sn_view_reshape(&slice, &node->out[0]->tensor, &reshaped) &&
           set_output(lowering, &reshaped);
}

static sn_axis_order order_of_largest_input(sn_lowering *lowering)
{
    const sn_node *node = lowering->node;
    const sn_value *largest = node->in[0];
    for (int i = 1; i < node->in_count; i++)
        if (sn_count(&node->in[i]->tensor) > sn_count(&largest->tensor))
            largest = node->in[i];
    const sn_view view = sn_lower_raw(lowering, largest);
    return sn_order_of(&view);
}

/* Copies only the parts that their producers have not written in place. */
bool sn_lower_concat(sn_lowering *lowering)
{
    const sn_node *node = lowering->node;
    const sn_value *out = node->out[0];
    sn_copy *copies = sn_arena_array(lowering->arena, node->in_count, sizeof *copies);
    if (!copies || sn_count(&out->tensor) == 0)
        return false;
    const int axis = sn_concat_axis(&lowering->call);
    const sn_view whole =
        lowering->views[out->id]
            ? *lowering->views[out->id]
            : sn_lower_output(lowering, out, order_of_largest_input(lowering), NULL);
    int count = 0;
    int64_t start = 0;
    for (int i = 0; i < node->in_count; i++) {
        if (sn_count(&node->in[i]->tensor) == 0)
            continue;
        const sn_view from = sn_lower_input(lowering, node->in[i]);
        const sn_view to = sn_view_slice(&whole, axis, start, from.dims[axis], 1);
        if (!sn_view_equal(&to, &from))
            copies[count++] = (sn_copy){ to, from };
        start += from.dims[axis];
    }
    if (count > 0)
        sn_lower_copies(lowering, copies, count, out, &whole);
    return true;
}

/* Writes `from` into `to` at `before`, and fills the rest with the scalar `fill`. */
static void copy_with_padding(sn_lowering *lowering, const sn_view *to, const sn_view *from,
                              const int64_t *before, const sn_view *fill)
{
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
        copies[i].from = sn_view_broadcast(fill, &shape);
    }
    copies[count++] = (sn_copy){ inside, *from };
    sn_lower_copies(lowering, copies, count, lowering->node->out[0], to);
}

/* What a border of `count` elements repeats, along one axis. */
static sn_view border_source(const sn_view *from, int axis, sn_pad_mode mode, bool is_before,
                             int64_t count)
{
    const int64_t length = from->dims[axis];
    if (mode == SN_PAD_EDGE)
        return sn_view_slice(from, axis, is_before ? 0 : length - 1, count, 0);
    if (mode == SN_PAD_WRAP)
        return sn_view_slice(from, axis, is_before ? length - count : 0, count, 1);
    return sn_view_slice(from, axis, is_before ? count : length - 2, count, -1);
}

/* Each padded axis cuts every copy so far into up to three: its inside and its two borders. */
static void copy_with_repeats(sn_lowering *lowering, const sn_view *to, const sn_view *from,
                              const sn_padding *padding)
{
    sn_copy *copies = sn_arena_array(lowering->arena, MOST_PAD_COPIES, sizeof *copies);
    if (!copies)
        return;
    copies[0] = (sn_copy){ *to, *from };
    int count = 1;
    for (int axis = 0; axis < to->rank; axis++) {
        const int64_t before = padding->before[axis], after = padding->after[axis];
        for (sn_copy *copy = copies, *end = copies + count; copy < end; copy++) {
            if (before > 0)
                copies[count++] =
                    (sn_copy){ sn_view_slice(&copy->to, axis, 0, before, 1),
                               border_source(&copy->from, axis, padding->mode, true, before) };
            if (after > 0)
                copies[count++] =
                    (sn_copy){ sn_view_slice(&copy->to, axis, to->dims[axis] - after, after, 1),
                               border_source(&copy->from, axis, padding->mode, false, after) };
            copy->to = sn_view_slice(&copy->to, axis, before, from->dims[axis], 1);
        }
    }
    sn_lower_copies(lowering, copies, count, lowering->node->out[0], to);
}

/* It must crop nothing, and a border must repeat the input at most once. */
static bool can_copy_padding(const sn_node *node, const sn_padding *padding)
{
    const sn_tensor *x = &node->in[0]->tensor;
    const sn_value *filler = sn_node_input(node, 2);
    const bool repeats = padding->mode == SN_PAD_REFLECT || padding->mode == SN_PAD_WRAP;
    int copy_count = 1;
    for (int axis = 0; axis < x->rank; axis++) {
        const int64_t before = padding->before[axis], after = padding->after[axis];
        const int64_t widest = x->dims[axis] - (padding->mode == SN_PAD_REFLECT);
        if (sn_min(before, after) < 0 || (repeats && sn_max(before, after) > widest))
            return false;
        copy_count *= 1 + (before > 0) + (after > 0);
    }
    if (padding->mode == SN_PAD_CONSTANT)
        return !filler || sn_is_constant(filler);
    return copy_count <= MOST_PAD_COPIES;
}

bool sn_lower_pad(sn_lowering *lowering)
{
    const sn_node *node = lowering->node;
    const sn_padding padding = sn_pad_resolve(&lowering->call);
    if (!sn_is_stored_node(node) || !can_copy_padding(node, &padding))
        return false;
    const sn_view from = sn_lower_input(lowering, node->in[0]);
    const sn_view to = sn_lower_output(lowering, node->out[0], sn_order_of(&from), NULL);
    if (padding.mode != SN_PAD_CONSTANT) {
        copy_with_repeats(lowering, &to, &from, &padding);
        return true;
    }
    const float value = (float)sn_pad_value(&lowering->call);
    void *scalar = sn_arena_alloc(lowering->arena, sizeof value);
    if (scalar)
        sn_convert_elements(to.type, scalar, SN_FLOAT32, &value, 1);
    const sn_view fill = { .buffer = sn_lower_constant(lowering, scalar, sizeof value),
                           .type = to.type };
    copy_with_padding(lowering, &to, &from, padding.before, &fill);
    return true;
}
