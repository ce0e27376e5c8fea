/* Operators that move elements by indices, or find the indices of elements. */
#ifndef SN_OPS_INDEX_INDEX_H
#define SN_OPS_INDEX_INDEX_H

#include "core/engine/graph/graph.h"

extern const sn_op sn_op_non_zero, sn_op_compress;
extern const sn_op sn_op_gather, sn_op_gather_elements, sn_op_gather_nd;
extern const sn_op sn_op_scatter_elements, sn_op_scatter, sn_op_scatter_nd;
extern const sn_op sn_op_top_k;
extern const sn_op sn_op_unique;

extern const sn_op *const sn_index_ops[];

/* For a Gather or GatherElements that has passed `infer`. */
int sn_gather_axis(const sn_call *call);

#endif
