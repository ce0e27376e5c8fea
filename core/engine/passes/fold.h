/* Constant folding, by the operators' own `run`. */
#ifndef SN_PASSES_FOLD_H
#define SN_PASSES_FOLD_H

#include "core/base/bytes.h"
#include "core/engine/passes/planning.h"

/* If the node's outputs can be computed now, and are not far larger than its inputs, makes them
 * constants and removes the node. What comes from the weights alone is kept in the model's store,
 * so it is computed once for all plans. */
sn_status sn_fold_node(sn_planning *planning, sn_node *node);
/* Folds whatever it takes to make the value a constant, if that is possible. */
sn_status sn_fold_value(sn_planning *planning, sn_value *value);

/* A chain of folds on a large weight would leave each of its links in the store. So this, which is
 * otherwise sn_fold_node, leaves a large result of weights deferred. If the first node that reads
 * it folds too, the two are computed together, and only the last result is kept. Anything else
 * that reads a deferred value must fold it first. */
sn_status sn_fold_or_defer(sn_planning *planning, sn_node *node);
/* Makes constants of those of the values that are deferred. Any may be NULL. */
sn_status sn_fold_deferred(sn_planning *planning, sn_value *const *values, int count);

/* Appends all that decides the results of a node that comes from weights. */
void sn_fold_key_add(sn_bytes *key, const sn_node *node);

static inline bool sn_will_be_constant(const sn_value *value)
{
    return sn_is_constant(value) || (value && value->is_deferred);
}

#endif
