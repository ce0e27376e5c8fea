/* Constant folding, by the operators' own `run`. */
#ifndef SN_PASSES_FOLD_H
#define SN_PASSES_FOLD_H

#include "core/passes/planning.h"

/* If the node's outputs can be computed now, and are not far larger than its inputs, makes them
 * constants and removes the node. What comes from the weights alone is kept in the model's store,
 * so it is computed once for all plans. */
sn_status sn_fold_node(sn_planning *planning, sn_node *node);
/* Folds whatever it takes to make the value a constant, if that is possible. */
sn_status sn_fold_value(sn_planning *planning, sn_value *value);

#endif
