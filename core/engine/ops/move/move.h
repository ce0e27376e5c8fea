/* Operators that move elements by their position, and know nothing of them but their size. */
#ifndef SN_OPS_MOVE_MOVE_H
#define SN_OPS_MOVE_MOVE_H

#include "core/engine/graph/graph.h"

#define SN_MOVE_OPS(EACH)                                                                          \
    EACH(sn_op_concat), EACH(sn_op_split), EACH(sn_op_pad), EACH(sn_op_center_crop_pad),           \
        EACH(sn_op_expand), EACH(sn_op_tile), EACH(sn_op_slice), EACH(sn_op_reverse_sequence),     \
        EACH(sn_op_tensor_scatter), EACH(sn_op_transpose), EACH(sn_op_depth_to_space),             \
        EACH(sn_op_space_to_depth), EACH(sn_op_trilu)
extern const sn_op SN_MOVE_OPS(SN_OP_NAME);

typedef struct {
    sn_ints perm;
} sn_transpose_params;

typedef struct {
    sn_ints starts, ends, axes; /* in place of inputs, as before opset 10 */
} sn_slice_params;

/* The functions below take a call that has passed `infer`, with its shape inputs' data. */

/* Axis i of the output is axis perm[i] of the input. */
void sn_transpose_permutation(const sn_call *call, int perm[SN_MAX_RANK]);

int sn_concat_axis(const sn_call *call);
int sn_split_axis(const sn_call *call);
/* Where part `index` starts on that axis, even if parts before it are omitted. Linear in `index`.
 */
int64_t sn_split_start(const sn_call *call, int index);

/* For every axis of the input. The step is 1 wherever fewer than two elements are taken. */
typedef struct {
    int64_t start[SN_MAX_RANK], step[SN_MAX_RANK], count[SN_MAX_RANK];
} sn_slicing;
sn_slicing sn_slice_resolve(const sn_call *call);

typedef enum { SN_PAD_CONSTANT, SN_PAD_REFLECT, SN_PAD_EDGE, SN_PAD_WRAP } sn_pad_mode;

/* For every axis of the input. A negative amount crops. */
typedef struct {
    sn_pad_mode mode;
    int64_t before[SN_MAX_RANK], after[SN_MAX_RANK];
} sn_padding;
sn_padding sn_pad_resolve(const sn_call *call);
/* The data of input 2, if there is one, must be known. */
double sn_pad_value(const sn_call *call);

sn_value *sn_build_transpose(sn_builder *builder, sn_value *x, int rank, const int64_t *perm);

#endif
