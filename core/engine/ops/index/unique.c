/* Unique: the distinct slabs along an axis, or the distinct elements. */
#include <stdlib.h>
#include <string.h>

#include "core/base/sort.h"
#include "core/engine/ops/index/index.h"
#include "core/engine/ops/index/places.h"

enum { VALUES, INDICES, INVERSE, COUNTS };

typedef struct {
    int64_t axis;
    bool sorted;
} unique;

static const sn_attr unique_attrs[] = {
    SN_ATTR_INT(unique, axis, SN_NO_AXIS),
    SN_ATTR_BOOL(unique, sorted, true),
    { 0 },
};

typedef struct {
    sn_lanes lanes;
    const uint64_t *keys; /* of numbers */
    const char *const *strings;
} elements;

/* qsort passes no context, so each slab points at it. */
typedef struct {
    const elements *of;
    int64_t index;
} slab;

/* A run of equal slabs in the sorted list. */
typedef struct {
    const slab *members;
    int64_t count;
} group;

static int compare_contents(const slab *a, const slab *b)
{
    const elements *all = a->of;
    const sn_lanes lanes = all->lanes;
    for (int64_t outer = 0; outer < lanes.outer && lanes.inner > 0; outer++) {
        int64_t i = (outer * lanes.length + a->index) * lanes.inner;
        int64_t j = (outer * lanes.length + b->index) * lanes.inner;
        for (const int64_t end = i + lanes.inner; i < end; i++, j++) {
            const int order = all->keys
                                  ? (all->keys[i] > all->keys[j]) - (all->keys[i] < all->keys[j])
                                  : strcmp(all->strings[i], all->strings[j]);
            if (order != 0)
                return order;
        }
    }
    return 0;
}

static int compare_positions(const slab *a, const slab *b)
{
    return (a->index > b->index) - (a->index < b->index);
}

static int compare_slabs(const void *a, const void *b)
{
    const int order = compare_contents(a, b);
    return order != 0 ? order : compare_positions(a, b);
}

static int compare_first_members(const void *a, const void *b)
{
    return compare_positions(((const group *)a)->members, ((const group *)b)->members);
}

/* Returns the number of groups. */
static int64_t group_slabs(const elements *all, bool by_value, slab *slabs, group *groups)
{
    const int64_t length = all->lanes.length;
    for (int64_t i = 0; i < length; i++)
        slabs[i] = (slab){ all, i };
    sn_sort(slabs, (size_t)length, sizeof *slabs, compare_slabs);
    int64_t count = 0;
    for (int64_t i = 0; i < length; i++) {
        if (i == 0 || compare_contents(&slabs[i - 1], &slabs[i]) != 0)
            groups[count++].members = &slabs[i];
        groups[count - 1].count++;
    }
    if (!by_value)
        sn_sort(groups, (size_t)count, sizeof *groups, compare_first_members);
    return count;
}

static void set_if_wanted(const sn_call *call, int output, int64_t index, int64_t value)
{
    if (call->out[output])
        ((int64_t *)call->out[output]->data)[index] = value;
}

static sn_status write_outputs(sn_call *call, sn_tensor x, int axis, const group *groups,
                               int64_t count)
{
    const sn_lanes lanes = sn_lanes_along(&x, axis);
    int64_t *starts = sn_scratch(call, count, sizeof *starts);
    if (!starts)
        return SN_NO_MEMORY;
    x.dims[axis] = count;
    sn_status status = sn_output_create(call, VALUES, x.type, x.rank, x.dims);
    for (int i = INDICES; i <= COUNTS && status == SN_OK; i++)
        status = sn_output_create(call, i, SN_INT64, 1, i == INVERSE ? &lanes.length : &count);
    if (status != SN_OK)
        return status;

    for (int64_t i = 0; i < count; i++) {
        starts[i] = groups[i].members->index * lanes.inner;
        set_if_wanted(call, INDICES, i, groups[i].members->index);
        set_if_wanted(call, COUNTS, i, groups[i].count);
        for (int64_t member = 0; member < groups[i].count; member++)
            set_if_wanted(call, INVERSE, groups[i].members[member].index, i);
    }
    if (!call->out[VALUES])
        return SN_OK;
    return sn_gather_places(call, call->out[VALUES], &(sn_places){ starts, count, lanes.inner },
                            lanes.length * lanes.inner);
}

static sn_status unique_run(sn_call *call)
{
    const unique *op = call->params;
    sn_tensor x = *call->in[0];
    int axis = 0;
    sn_status status = sn_check_type(call, "the input", &x, SN_NUMBERS_OR_BOOLS | SN_STRINGS_ONLY);
    if (status == SN_OK)
        status = sn_resolve_axis_or_flatten(call, &x, op->axis, &axis);
    if (status != SN_OK)
        return status;

    const bool has_strings = x.type == SN_STRING;
    uint64_t *keys = sn_scratch(call, has_strings ? 0 : sn_count(&x), sizeof *keys);
    slab *slabs = sn_scratch(call, x.dims[axis], sizeof *slabs);
    group *groups = sn_scratch(call, x.dims[axis], sizeof *groups);
    if (!keys || !slabs || !groups)
        return SN_NO_MEMORY;
    if (!has_strings)
        sn_tensor_read_keys(&x, 0, sn_count(&x), keys);
    const elements all = { sn_lanes_along(&x, axis), has_strings ? NULL : keys, x.data };
    return write_outputs(call, x, axis, groups, group_slabs(&all, op->sorted, slabs, groups));
}

const sn_op sn_op_unique = {
    .name = "Unique",
    .since = 11,
    .inputs = { 1, 1 },
    .outputs = { 1, 4 },
    .attrs = unique_attrs,
    .params_size = sizeof(unique),
    .run = unique_run,
};
