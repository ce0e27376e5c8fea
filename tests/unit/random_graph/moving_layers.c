/* Layers that only move elements: those that a planner turns into views and changes of layout. */
#include "core/engine/ops/index/index.h"
#include "tests/unit/random_graph/layers.h"

sn_value *sn_random_pad(sn_random_graph *g, sn_value *x)
{
    static const char *const modes[] = { "constant", "constant", "constant", "reflect", "edge" };
    const int rank = x->tensor.rank, first = sn_one_in(g, 4) ? 0 : 2;
    const int64_t least = sn_one_in(g, 8) ? -1 : 0;
    int64_t pads[2 * SN_MAX_RANK] = { 0 };
    for (int i = 0; i < 2 * rank; i++)
        pads[i] = i % rank < first ? 0 : sn_roll(g, least, 2);
    const char *mode = SN_ANY_OF(g, modes);
    sn_value *amounts = sn_build_ints(&g->builder, pads, 2 * (int64_t)rank);
    sn_value *fill = sn_one_in(g, 4) ? sn_random_weights(g, (sn_ints){ 0 }, 0, 1) : NULL;
    sn_value *y = sn_build(&g->builder, &sn_op_pad, SN_VALUES(x, amounts, fill),
                           SN_ATTRIBUTES(SN_TEXT("mode", mode)));
    if (g->builder.status != SN_OK || g->kind.mix == SN_QUANTIZED_LAYERS || sn_one_in(g, 2))
        return y;
    return sn_one_in(g, 3) ? sn_random_pool(g, y) : sn_random_conv(g, y);
}

sn_value *sn_random_transpose(sn_random_graph *g, sn_value *x)
{
    if (x->tensor.rank == 4 && sn_one_in(g, 2))
        return sn_build_permuted(&g->builder, x,
                                 sn_one_in(g, 2) ? SN_DIMS(0, 2, 3, 1) : SN_DIMS(0, 3, 1, 2));
    int64_t perm[SN_MAX_RANK] = { 0 };
    for (int axis = 0; axis < x->tensor.rank; axis++) {
        const int64_t other = sn_roll(g, 0, axis);
        perm[axis] = perm[other];
        perm[other] = axis;
    }
    return sn_build_transpose(&g->builder, x, x->tensor.rank, perm);
}

static int64_t choose_divisor(sn_random_graph *g, int64_t size)
{
    int64_t divisor = sn_roll(g, 1, size);
    while (size % divisor)
        divisor--;
    return divisor;
}

/* Merges an axis with the next, or splits it in two. */
sn_value *sn_random_reshape(sn_random_graph *g, sn_value *x)
{
    const sn_tensor *shape = &x->tensor;
    const int chosen = (int)sn_roll(g, 0, shape->rank - 1);
    const bool merges = chosen + 1 < shape->rank && sn_roll(g, 2, 5) <= shape->rank;
    int64_t dims[SN_MAX_RANK + 1];
    int rank = 0;
    for (int axis = 0; axis < shape->rank; axis++) {
        dims[rank++] = shape->dims[axis];
        if (axis == chosen && merges) {
            dims[rank - 1] *= shape->dims[++axis];
        } else if (axis == chosen) {
            dims[rank] = choose_divisor(g, shape->dims[axis]);
            dims[rank - 1] /= dims[rank];
            rank++;
        }
    }
    return rank <= 6 ? sn_build_reshape(&g->builder, x, rank, dims) : NULL;
}

sn_value *sn_random_slice(sn_random_graph *g, sn_value *x)
{
    static const int64_t steps[] = { 1, 1, 1, 1, 2, 3, -1 };
    sn_builder *builder = &g->builder;
    const int64_t axis = sn_random_axis(g, x), size = x->tensor.dims[axis],
                  step = SN_ANY_OF(g, steps);
    const int64_t low = sn_roll(g, 0, size / 2), high = sn_roll(g, low + 1, size);
    sn_value *starts = sn_build_ints(builder, step > 0 ? &low : &high, 1);
    sn_value *ends = sn_build_ints(builder, step > 0 ? &high : &low, 1);
    sn_value *axes = sn_build_ints(builder, &axis, 1), *strides = sn_build_ints(builder, &step, 1);
    return sn_build(builder, &sn_op_slice, SN_VALUES(x, starts, ends, axes, strides), NULL);
}

/* Often as in a YOLO block: one part goes through more layers, and all are joined again. */
sn_value *sn_random_split(sn_random_graph *g, sn_value *x)
{
    sn_builder *builder = &g->builder;
    const int axis = sn_random_axis(g, x);
    const int64_t size = x->tensor.dims[axis];
    if (size < 2)
        return NULL;
    const int64_t first = sn_one_in(g, 2) ? size / 2 : sn_roll(g, 1, size - 1);
    sn_value *parts[2], *sizes = sn_build_ints(builder, SN_DIMS(first, size - first).values, 2);
    sn_build_several(builder, &sn_op_split, SN_VALUES(x, sizes),
                     SN_ATTRIBUTES(SN_INT("axis", axis)), parts, 2);
    if (builder->status != SN_OK || sn_one_in(g, 3))
        return parts[sn_roll(g, 0, 1)];
    sn_value *deeper = sn_random_layer(g, parts[1]);
    if (!deeper)
        return NULL;
    return sn_build(builder, &sn_op_concat, SN_VALUES(parts[0], parts[1], deeper),
                    SN_ATTRIBUTES(SN_INT("axis", axis)));
}

/* An earlier result that fits, which may be `x` itself, a new branch of `x`, or a constant. */
static sn_value *choose_neighbour(sn_random_graph *g, sn_value *x, int axis)
{
    sn_value *earlier = g->results[sn_roll(g, 0, g->result_count - 1)];
    if (sn_same_shape_but(&earlier->tensor, &x->tensor, axis))
        return earlier;
    if (g->builder.status == SN_OK && !sn_one_in(g, 4))
        return sn_random_layer(g, x);
    sn_tensor shape = x->tensor;
    shape.dims[axis] = sn_roll(g, 1, 9);
    return sn_random_operand(g, sn_dims_of(&shape), 1);
}

sn_value *sn_random_concat(sn_random_graph *g, sn_value *x)
{
    const int axis = sn_random_axis(g, x), count = (int)sn_roll(g, 2, 3);
    const int64_t own_place = sn_roll(g, 0, count - 1);
    sn_value *parts[3];
    for (int i = 0; i < count; i++) {
        parts[i] = i == own_place ? x : choose_neighbour(g, x, axis);
        if (!parts[i])
            return NULL;
    }
    return sn_build(&g->builder, &sn_op_concat, (sn_values){ parts, count },
                    SN_ATTRIBUTES(SN_INT("axis", axis)));
}

/* ShuffleNet's shuffle of channels, or a trade between channels and pixels. */
sn_value *sn_random_shuffle(sn_random_graph *g, sn_value *x)
{
    sn_builder *builder = &g->builder;
    const int64_t *dims = x->tensor.dims;
    if (x->tensor.rank != 4)
        return NULL;
    const char *mode = sn_one_in(g, 2) ? "DCR" : "CRD";
    const sn_attribute *blocks = SN_ATTRIBUTES(SN_INT("blocksize", 2), SN_TEXT("mode", mode));
    if (dims[2] % 2 == 0 && dims[3] % 2 == 0 && sn_one_in(g, 2))
        return sn_build_expecting(g, &sn_op_space_to_depth, SN_VALUES(x), blocks,
                                  SN_DIMS(dims[0], dims[1] * 4, dims[2] / 2, dims[3] / 2));
    if (dims[1] % 4 == 0 && sn_one_in(g, 2))
        return sn_build_expecting(g, &sn_op_depth_to_space, SN_VALUES(x), blocks,
                                  SN_DIMS(dims[0], dims[1] / 4, dims[2] * 2, dims[3] * 2));
    const int64_t groups = choose_divisor(g, dims[1]);
    sn_value *y = sn_build_shaped(builder, x, SN_DIMS(dims[0], groups, -1, dims[2], dims[3]));
    y = sn_build_permuted(builder, y, SN_DIMS(0, 2, 1, 3, 4));
    return sn_build_shaped(builder, y, sn_dims_of(&x->tensor));
}

sn_value *sn_random_repeat(sn_random_graph *g, sn_value *x)
{
    const bool tiles = sn_one_in(g, 4);
    int64_t counts[SN_MAX_RANK];
    for (int axis = 0; axis < x->tensor.rank; axis++)
        counts[axis] = tiles || x->tensor.dims[axis] == 1 ? sn_roll(g, 1, 3) : 1;
    return sn_build_binary(&g->builder, tiles ? &sn_op_tile : &sn_op_expand, x,
                           sn_build_ints(&g->builder, counts, x->tensor.rank));
}

sn_value *sn_random_gather(sn_random_graph *g, sn_value *x)
{
    const int axis = sn_random_axis(g, x);
    const int64_t size = x->tensor.dims[axis];
    int64_t indices[2];
    for (int i = 0; i < SN_COUNT_OF(indices); i++)
        indices[i] = sn_roll(g, -size, size - 1);
    sn_tensor list = { .type = SN_INT64, .rank = 1, .dims = { sn_roll(g, 1, 2) }, .data = indices };
    if (x->tensor.rank > 1 && sn_one_in(g, 2))
        list.rank = 0;
    return sn_build(&g->builder, &sn_op_gather, SN_VALUES(x, sn_build_constant(&g->builder, &list)),
                    SN_ATTRIBUTES(SN_INT("axis", axis)));
}

/* Keeps the whole batch, by an operator whose output's shape a plan cannot know. All that follows
 * it is then planned during the run. */
sn_value *sn_random_late_shape(sn_random_graph *g, sn_value *x)
{
    bool keep[] = { true, true, true };
    const sn_tensor condition = {
        .type = SN_BOOL, .rank = 1, .dims = { x->tensor.dims[0] }, .data = keep
    };
    if (condition.dims[0] > SN_COUNT_OF(keep))
        return NULL;
    return sn_build(&g->builder, &sn_op_compress,
                    SN_VALUES(x, sn_build_constant(&g->builder, &condition)),
                    SN_ATTRIBUTES(SN_INT("axis", 0)));
}
