#include "core/engine/cpu/schedule/view.h"

#include <stdlib.h>
#include <string.h>

sn_axis_order sn_order_plain(int rank)
{
    sn_axis_order order = { { 0 } };
    for (int i = 0; i < rank; i++)
        order.axes[i] = i;
    return order;
}

sn_axis_order sn_order_channels_last(int rank)
{
    sn_axis_order order = sn_order_plain(rank);
    for (int i = 1; i < rank; i++)
        order.axes[i] = i + 1 < rank ? i + 1 : 1;
    return order;
}

/* Sorts the axes that have a real stride among their own places; the others stay where they are. */
sn_axis_order sn_order_of(const sn_view *view)
{
    sn_axis_order order = sn_order_plain(view->rank);
    int places[SN_MAX_RANK], count = 0;
    for (int axis = 0; axis < view->rank; axis++)
        if (view->dims[axis] > 1 && view->strides[axis] != 0)
            places[count++] = axis;
    for (int i = 1; i < count; i++) {
        const int axis = order.axes[places[i]];
        int at = i;
        for (; at > 0; at--) {
            const int outer = order.axes[places[at - 1]];
            if (llabs(view->strides[outer]) >= llabs(view->strides[axis]))
                break;
            order.axes[places[at]] = outer;
        }
        order.axes[places[at]] = axis;
    }
    return order;
}

sn_view sn_view_packed(const sn_tensor *shape, sn_axis_order order)
{
    sn_view view = { .type = shape->type, .rank = shape->rank };
    int64_t stride = 1;
    for (int i = shape->rank - 1; i >= 0; i--) {
        const int axis = order.axes[i];
        view.dims[axis] = shape->dims[axis];
        view.strides[axis] = stride;
        stride *= shape->dims[axis];
    }
    return view;
}

sn_tensor sn_view_shape(const sn_view *view)
{
    sn_tensor shape = { .type = view->type, .rank = view->rank };
    memcpy(shape.dims, view->dims, sizeof shape.dims);
    return shape;
}

int64_t sn_view_count(const sn_view *view)
{
    int64_t count = 1;
    for (int axis = 0; axis < view->rank; axis++)
        count *= view->dims[axis];
    return count;
}

bool sn_view_merges(const sn_view *view, int begin, int end, int64_t *stride)
{
    int64_t inner_count = 1;
    *stride = 0;
    for (int axis = end - 1; axis >= begin; axis--) {
        if (view->dims[axis] == 1)
            continue;
        if (inner_count == 1)
            *stride = view->strides[axis];
        else if (view->strides[axis] != *stride * inner_count)
            return false;
        inner_count *= view->dims[axis];
    }
    return true;
}

bool sn_view_is_dense(const sn_view *view)
{
    int64_t stride = 0;
    return sn_view_count(view) <= 1 ||
           (sn_view_merges(view, 0, view->rank, &stride) && stride == 1);
}

bool sn_view_equal(const sn_view *a, const sn_view *b)
{
    if (a->buffer != b->buffer || a->offset != b->offset || a->rank != b->rank)
        return false;
    for (int axis = 0; axis < a->rank; axis++) {
        if (a->dims[axis] != b->dims[axis])
            return false;
        if (a->dims[axis] > 1 && a->strides[axis] != b->strides[axis])
            return false;
    }
    return true;
}

sn_view sn_view_permute(const sn_view *view, sn_axis_order order)
{
    sn_view permuted = *view;
    for (int i = 0; i < view->rank; i++) {
        permuted.dims[i] = view->dims[order.axes[i]];
        permuted.strides[i] = view->strides[order.axes[i]];
    }
    return permuted;
}

sn_view sn_view_slice(const sn_view *view, int axis, int64_t start, int64_t count, int64_t step)
{
    sn_view slice = *view;
    slice.dims[axis] = count;
    if (count > 0)
        slice.offset += start * view->strides[axis];
    if (count > 1)
        slice.strides[axis] *= step;
    return slice;
}

sn_view sn_view_broadcast(const sn_view *view, const sn_tensor *shape)
{
    sn_view wide = *view;
    wide.rank = shape->rank;
    for (int axis = 0; axis < shape->rank; axis++) {
        const int own = axis - (shape->rank - view->rank);
        wide.dims[axis] = shape->dims[axis];
        wide.strides[axis] = own >= 0 && view->dims[own] != 1 ? view->strides[own] : 0;
    }
    return wide;
}

/* Pairs off runs of old and new axes that hold as many elements. Each old run must merge. */
bool sn_view_reshape(const sn_view *view, const sn_tensor *shape, sn_view *out)
{
    sn_view reshaped = sn_view_packed(shape, sn_order_plain(shape->rank));
    reshaped.buffer = view->buffer;
    reshaped.offset = view->offset;
    int old_end = view->rank, new_end = sn_count(shape) > 0 ? shape->rank : 0;
    while (new_end > 0) {
        int old_begin = old_end, new_begin = new_end - 1;
        int64_t old_count = 1, new_count = shape->dims[new_begin];
        while (old_count != new_count) {
            if (old_count < new_count)
                old_count *= view->dims[--old_begin];
            else
                new_count *= shape->dims[--new_begin];
        }
        int64_t stride = 0;
        if (!sn_view_merges(view, old_begin, old_end, &stride))
            return false;
        for (int axis = new_end - 1; axis >= new_begin; axis--) {
            reshaped.strides[axis] = stride;
            stride *= shape->dims[axis];
        }
        old_end = old_begin;
        new_end = new_begin;
    }
    *out = reshaped;
    return true;
}

bool sn_view_is_packed(const sn_view *view, sn_axis_order order)
{
    const sn_view permuted = sn_view_permute(view, order);
    return sn_view_is_dense(&permuted);
}
