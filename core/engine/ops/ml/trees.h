/* What the two ways of writing a forest share. The numbers are those of TreeEnsemble. */
#ifndef SN_OPS_ML_TREES_H
#define SN_OPS_ML_TREES_H

#include <math.h>

#include "core/engine/ops/ml/scores.h"

typedef enum {
    SN_BRANCH_LEQ,
    SN_BRANCH_LT,
    SN_BRANCH_GTE,
    SN_BRANCH_GT,
    SN_BRANCH_EQ,
    SN_BRANCH_NEQ,
    SN_BRANCH_MEMBER,
} sn_branch;

typedef enum {
    SN_AGGREGATE_AVERAGE,
    SN_AGGREGATE_SUM,
    SN_AGGREGATE_MIN,
    SN_AGGREGATE_MAX
} sn_aggregate;

/* For every branch but SN_BRANCH_MEMBER. */
static inline bool sn_branch_holds(sn_branch branch, double value, double split)
{
    switch (branch) {
    case SN_BRANCH_LEQ:
        return value <= split;
    case SN_BRANCH_LT:
        return value < split;
    case SN_BRANCH_GTE:
        return value >= split;
    case SN_BRANCH_GT:
        return value > split;
    case SN_BRANCH_EQ:
        return value == split;
    default:
        return value != split;
    }
}

/* Adds a leaf's weight to a score, which is NaN until a leaf reaches it. */
static inline double sn_aggregate_weight(sn_aggregate function, int64_t trees, double score,
                                         double weight)
{
    if (function == SN_AGGREGATE_AVERAGE)
        weight /= (double)trees;
    if (function == SN_AGGREGATE_MIN || isnan(score))
        return fmin(score, weight);
    return function == SN_AGGREGATE_MAX ? fmax(score, weight) : score + weight;
}

#endif
