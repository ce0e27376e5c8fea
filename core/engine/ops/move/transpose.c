/* Transpose, and the operators that are a transposition between two reshapes. */
#include "core/engine/graph/builder.h"
#include "core/engine/ops/move/move.h"
#include "core/engine/ops/parallel.h"
#include "core/engine/ops/shape/shape.h"
#include "core/engine/ops/support.h"

static const sn_attr transpose_attrs[] = { SN_ATTR(sn_transpose_params, perm, INTS), { 0 } };

void sn_transpose_permutation(const sn_call *call, int perm[SN_MAX_RANK])
{
    const sn_transpose_params *op = call->params;
    const int rank = call->in[0]->rank;
    for (int axis = 0; axis < rank; axis++)
        perm[axis] = op->perm.count > 0 ? sn_axis(op->perm.values[axis], rank) : rank - 1 - axis;
}

static sn_status transpose_infer(sn_call *call)
{
    const sn_transpose_params *op = call->params;
    const sn_tensor *x = call->in[0];
    sn_int_list given;
    const sn_status status = sn_read_int_list(call, "perm", NULL, &op->perm, &given);
    if (status != SN_OK)
        return status;
    if (given.count > 0 &&
        (given.count != x->rank || sn_resolve_axes(call, x->rank, &given, NULL) != SN_OK))
        return sn_fail(call->error, SN_BAD_SHAPE, "perm %s is no order of the axes of %s",
                       sn_int_list_text(&given).text, sn_tensor_text(x).text);

    int perm[SN_MAX_RANK];
    int64_t dims[SN_MAX_RANK];
    sn_transpose_permutation(call, perm);
    for (int axis = 0; axis < x->rank; axis++)
        dims[axis] = x->dims[perm[axis]];
    return sn_output_shape(call, 0, x->type, x->rank, dims);
}

static sn_status transpose_run(sn_call *call)
{
    const sn_tensor *x = call->in[0];
    sn_tensor *out = call->out[0];
    int perm[SN_MAX_RANK];
    int64_t dense[SN_MAX_RANK], strides[SN_MAX_RANK];
    sn_transpose_permutation(call, perm);
    sn_dense_strides(x, dense);
    for (int axis = 0; axis < x->rank; axis++)
        strides[axis] = dense[perm[axis]];
    return sn_parallel_read(call, out, x->data, strides);
}

const sn_op sn_op_transpose = {
    .name = "Transpose",
    .since = 1,
    .inputs = { 1, 1 },
    .outputs = { 1, 1 },
    .attrs = transpose_attrs,
    .params_size = sizeof(sn_transpose_params),
    .infer = transpose_infer,
    .run = transpose_run,
};

sn_value *sn_build_transpose(sn_builder *builder, sn_value *x, int rank, const int64_t *perm)
{
    return sn_build(builder, &sn_op_transpose, SN_VALUES(x),
                    SN_ATTRIBUTES(SN_INTS("perm", perm, rank)));
}

enum { DEPTH_FIRST, COLUMN_FIRST };

typedef struct {
    int64_t blocksize;
    int mode;
} blocks;

static const char *const block_modes[] = { [DEPTH_FIRST] = "DCR", [COLUMN_FIRST] = "CRD", NULL };
static const sn_attr blocks_attrs[] = {
    SN_ATTR_REQUIRED(blocks, blocksize, INT),
    SN_ATTR_CHOICE(blocks, mode, block_modes),
    { 0 },
};

static sn_status fail_on_blocksize(const sn_call *call)
{
    const blocks *op = call->params;
    return sn_fail(call->error, SN_BAD_SHAPE, "%s does not divide into blocks of size %" PRId64,
                   sn_tensor_text(call->in[0]).text, op->blocksize);
}

static sn_status check_blocks(const sn_call *call)
{
    const blocks *op = call->params;
    const int64_t largest = 1 << 10; /* times any dimension, this cannot overflow */
    const sn_status status = sn_check_rank(call, "the input", call->in[0], 4, 4);
    if (status != SN_OK)
        return status;
    return op->blocksize >= 1 && op->blocksize <= largest ? SN_OK : fail_on_blocksize(call);
}

static sn_status shuffle(sn_builder *builder, const int64_t split[6], const int64_t perm[6],
                         const int64_t merged[4])
{
    sn_value *parts = sn_build_reshape(builder, builder->in[0], 6, split);
    sn_value *moved = sn_build_transpose(builder, parts, 6, perm);
    sn_build_output(builder, 0, sn_build_reshape(builder, moved, 4, merged));
    return builder->status;
}

static sn_status depth_to_space_expand(sn_builder *builder)
{
    const blocks *op = builder->call->params;
    const sn_status status = check_blocks(builder->call);
    if (status != SN_OK)
        return status;
    const int64_t *dims = builder->call->in[0]->dims, size = op->blocksize;
    if (dims[1] % (size * size) != 0)
        return fail_on_blocksize(builder->call);

    const int64_t n = dims[0], c = dims[1] / (size * size), h = dims[2], w = dims[3];
    const int64_t merged[] = { n, c, h * size, w * size };
    if (op->mode == DEPTH_FIRST)
        return shuffle(builder, (int64_t[]){ n, size, size, c, h, w },
                       (int64_t[]){ 0, 3, 4, 1, 5, 2 }, merged);
    return shuffle(builder, (int64_t[]){ n, c, size, size, h, w }, (int64_t[]){ 0, 1, 4, 2, 5, 3 },
                   merged);
}

const sn_op sn_op_depth_to_space = {
    .name = "DepthToSpace",
    .since = 1,
    .inputs = { 1, 1 },
    .outputs = { 1, 1 },
    .attrs = blocks_attrs,
    .params_size = sizeof(blocks),
    .expand = depth_to_space_expand,
};

static sn_status space_to_depth_expand(sn_builder *builder)
{
    const blocks *op = builder->call->params;
    const sn_status status = check_blocks(builder->call);
    if (status != SN_OK)
        return status;
    const int64_t *dims = builder->call->in[0]->dims, size = op->blocksize;
    int64_t depth = 0;
    if (dims[2] % size != 0 || dims[3] % size != 0 ||
        !sn_checked_multiply(dims[1], size * size, &depth))
        return fail_on_blocksize(builder->call);

    const int64_t n = dims[0], c = dims[1], h = dims[2] / size, w = dims[3] / size;
    const int64_t perms[][6] = {
        [DEPTH_FIRST] = { 0, 3, 5, 1, 2, 4 },
        [COLUMN_FIRST] = { 0, 1, 3, 5, 2, 4 },
    };
    return shuffle(builder, (int64_t[]){ n, c, h, size, w, size }, perms[op->mode],
                   (int64_t[]){ n, depth, h, w });
}

const sn_op sn_op_space_to_depth = {
    .name = "SpaceToDepth",
    .since = 1,
    .inputs = { 1, 1 },
    .outputs = { 1, 1 },
    .attrs = blocks_attrs,
    .params_size = sizeof(blocks),
    .expand = space_to_depth_expand,
};
