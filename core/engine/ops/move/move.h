/* Operators that move elements by their position, and know nothing of them but their size. */
#ifndef SN_OPS_MOVE_MOVE_H
#define SN_OPS_MOVE_MOVE_H

#include "core/engine/graph/graph.h"

extern const sn_op sn_op_concat, sn_op_split;
extern const sn_op sn_op_pad, sn_op_center_crop_pad;
extern const sn_op sn_op_expand, sn_op_tile;
extern const sn_op sn_op_slice;
extern const sn_op sn_op_reverse_sequence, sn_op_tensor_scatter;
extern const sn_op sn_op_transpose, sn_op_depth_to_space, sn_op_space_to_depth;
extern const sn_op sn_op_trilu;

extern const sn_op *const sn_move_ops[];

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
