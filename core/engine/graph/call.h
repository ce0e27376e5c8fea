/* Calling a node's operator, at planning time and at run time. */
#ifndef SN_GRAPH_CALL_H
#define SN_GRAPH_CALL_H

#include "core/engine/graph/graph.h"

/* Sets up a call on the tensors of the node's own values, with its arrays in `arena`. The caller
 * may then point `*in` and `*out`, which are those arrays, at other tensors. Captures follow the
 * inputs in `in`. */
bool sn_call_open(sn_call *call, const sn_node *node, sn_arena *arena, const sn_tensor ***in,
                  sn_tensor ***out);

/* Checks the kinds of the inputs, and shapes the outputs if the operator has `infer`. */
sn_status sn_call_infer(sn_call *call);
/* Whether the one output, which has been shaped, is the elements of input 0 in their order. */
bool sn_call_only_reshapes(const sn_call *call);
/* Fills outputs that are shaped and have memory. Without `infer`, creates them. */
sn_status sn_call_run(sn_call *call);
/* Infers, allocates and runs. On success the caller must release the outputs. */
sn_status sn_call_evaluate(sn_call *call);

/* Adds the node's name, its operator and its inputs' shapes to the call's error. */
sn_status sn_call_blame(const sn_call *call);

#endif
