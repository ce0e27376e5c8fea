/* Operators that move elements by indices, or find the indices of elements. */
#ifndef SN_OPS_INDEX_INDEX_H
#define SN_OPS_INDEX_INDEX_H

#include "core/engine/graph/graph.h"

#define SN_INDEX_OPS(EACH)                                                                         \
    EACH(sn_op_non_zero), EACH(sn_op_compress), EACH(sn_op_gather), EACH(sn_op_gather_elements),   \
        EACH(sn_op_gather_nd), EACH(sn_op_scatter_elements), EACH(sn_op_scatter),                  \
        EACH(sn_op_scatter_nd), EACH(sn_op_top_k), EACH(sn_op_unique)
extern const sn_op SN_INDEX_OPS(SN_OP_NAME);

/* For a Gather or GatherElements that has passed `infer`. */
int sn_gather_axis(const sn_call *call);

#endif
