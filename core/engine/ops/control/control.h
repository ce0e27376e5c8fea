/* Operators that run subgraphs, through the executor's `run_graph`. */
#ifndef SN_OPS_CONTROL_CONTROL_H
#define SN_OPS_CONTROL_CONTROL_H

#include "core/engine/graph/graph.h"

typedef struct {
    const sn_graph *then_branch, *else_branch;
} sn_if_params;

#define SN_CONTROL_OPS(EACH)                                                                       \
    EACH(sn_op_if), EACH(sn_op_loop), EACH(sn_op_scan), EACH(sn_op_sequence_map)
extern const sn_op SN_CONTROL_OPS(SN_OP_NAME);

#endif
