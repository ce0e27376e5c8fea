/* Plans inside a dynamic step: its node's subgraphs, or the node alone once its shapes are known.
 * They are planned for whatever shapes arrive, so a result never depends on earlier runs. */
#ifndef SN_RUNTIME_NESTED_H
#define SN_RUNTIME_NESTED_H

#include "core/engine/runtime/plan.h"

/* The host's `run_graph`. */
sn_status sn_run_subgraph(sn_call *call, const sn_graph *graph, const sn_tensor *inputs,
                          sn_tensor *outputs);

/* True for a function, which must be expanded, and for work that a tuned kernel should do. */
bool sn_needs_own_plan(const sn_engine *engine, const sn_call *call);
sn_status sn_run_own_plan(sn_plan *plan, sn_operator_call *prepared);

#endif
