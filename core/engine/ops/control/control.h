/* Operators that run subgraphs, through the executor's `run_graph`. */
#ifndef SN_OPS_CONTROL_CONTROL_H
#define SN_OPS_CONTROL_CONTROL_H

#include "core/engine/graph/graph.h"

typedef struct {
    const sn_graph *then_branch, *else_branch;
} sn_if_params;

extern const sn_op sn_op_if, sn_op_loop, sn_op_scan, sn_op_sequence_map;

extern const sn_op *const sn_control_ops[];

#endif
