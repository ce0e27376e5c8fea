/* What the operators that run subgraphs share. */
#ifndef SN_OPS_CONTROL_SUBGRAPH_H
#define SN_OPS_CONTROL_SUBGRAPH_H

#include "core/engine/ops/container/sequence.h"
#include "core/engine/ops/control/control.h"

/* Checks that the subgraph takes and gives so many values, and that the node's inputs from
 * `first_required` on are all there. */
sn_status sn_check_subgraph(const sn_call *call, const sn_graph *graph, int input_count,
                            int output_count, int first_required);
/* One turn of a body: fails if the run is cancelled or out of time. `outputs` is cleared on
 * failure, and is the caller's to release otherwise. */
sn_status sn_run_turn(sn_call *call, const sn_graph *graph, const sn_tensor *inputs,
                      sn_tensor *outputs);

/* Hands `from` over, leaving it an empty optional. `to` is released first. */
void sn_move_tensor(sn_tensor *to, sn_tensor *from);
/* Moves `value` to an output of the call, unless that is omitted. */
void sn_give_output(sn_call *call, int index, sn_tensor *value);
void sn_release_all(sn_tensor *tensors, int count);

/* Values that are stacked must be tensors, and keep the type and shape of the first. */
sn_status sn_check_stackable(const sn_call *call, const sn_tensor *first, const sn_tensor *value);
/* The shape of an output of a body that never ran: as declared, with 0 for what is not. */
sn_tensor sn_declared_output(const sn_graph *graph, int index);
/* Allocates `length` values like `item`, stacked along a new `axis`. */
sn_status sn_create_stack(sn_call *call, const sn_tensor *item, int64_t axis, int64_t length,
                          sn_tensor *out);

#endif
