/* TreeEnsemble: each row walks every tree to a leaf, whose weight goes to one of the targets. */
#include "core/engine/ops/ml/trees.h"

typedef struct {
    int64_t aggregate_function, post_transform, n_targets;
    sn_ints tree_roots, leaf_targetids, nodes_featureids, nodes_missing_value_tracks_true;
    sn_ints nodes_truenodeids, nodes_trueleafs, nodes_falsenodeids, nodes_falseleafs;
    const sn_tensor *nodes_modes, *nodes_splits, *leaf_weights;
    const sn_tensor *membership_values; /* the sets of the MEMBER nodes, each ended by a NaN */
} ensemble;

static const sn_attr ensemble_attrs[] = {
    SN_ATTR_INT(ensemble, aggregate_function, SN_AGGREGATE_SUM),
    SN_ATTR_INT(ensemble, post_transform, SN_SCORES_UNCHANGED),
    SN_ATTR_INT(ensemble, n_targets, 1),
    SN_ATTR_REQUIRED(ensemble, tree_roots, INTS),
    SN_ATTR_REQUIRED(ensemble, leaf_targetids, INTS),
    SN_ATTR_REQUIRED(ensemble, leaf_weights, TENSOR),
    SN_ATTR_REQUIRED(ensemble, nodes_featureids, INTS),
    SN_ATTR_REQUIRED(ensemble, nodes_modes, TENSOR),
    SN_ATTR_REQUIRED(ensemble, nodes_splits, TENSOR),
    SN_ATTR_REQUIRED(ensemble, nodes_truenodeids, INTS),
    SN_ATTR_REQUIRED(ensemble, nodes_trueleafs, INTS),
    SN_ATTR_REQUIRED(ensemble, nodes_falsenodeids, INTS),
    SN_ATTR_REQUIRED(ensemble, nodes_falseleafs, INTS),
    SN_ATTR(ensemble, nodes_missing_value_tracks_true, INTS),
    SN_ATTR(ensemble, membership_values, TENSOR),
    { 0 },
};

typedef struct {
    const ensemble *op;
    const int64_t *modes;
    const double *splits, *weights, *members;
    int64_t member_count;
    int64_t *first_member; /* by node */
} forest;

static bool is_below(int64_t index, int64_t count)
{
    return index >= 0 && index < count;
}

static bool all_below(sn_ints list, int64_t count)
{
    for (int64_t i = 0; i < list.count; i++)
        if (!is_below(list.values[i], count))
            return false;
    return true;
}

static bool branches_fit(const ensemble *op, sn_ints targets, sn_ints are_leaves)
{
    const int64_t nodes = op->nodes_featureids.count;
    bool fit = targets.count == nodes && are_leaves.count == nodes;
    for (int64_t i = 0; i < nodes && fit; i++)
        fit = is_below(targets.values[i], are_leaves.values[i] ? op->leaf_targetids.count : nodes);
    return fit;
}

static bool are_modes_known(const sn_tensor *modes)
{
    for (int64_t i = 0; i < sn_count(modes); i++)
        if (!is_below(sn_int_at(modes, i), SN_BRANCH_MEMBER + 1))
            return false;
    return true;
}

static bool lists_fit(const ensemble *op)
{
    const int64_t nodes = op->nodes_featureids.count;
    return sn_count(op->nodes_modes) == nodes && are_modes_known(op->nodes_modes) &&
           sn_count(op->nodes_splits) == nodes &&
           sn_count(op->leaf_weights) == op->leaf_targetids.count &&
           all_below(op->tree_roots, nodes) && all_below(op->leaf_targetids, op->n_targets) &&
           branches_fit(op, op->nodes_truenodeids, op->nodes_trueleafs) &&
           branches_fit(op, op->nodes_falsenodeids, op->nodes_falseleafs) &&
           is_below(op->aggregate_function, SN_AGGREGATE_MAX + 1) &&
           is_below(op->post_transform, SN_SCORES_PROBIT + 1);
}

static sn_status ensemble_infer(sn_call *call)
{
    const ensemble *op = call->params;
    const sn_tensor *x = call->in[0];
    sn_status status = sn_check_rank(call, "the input", x, 2, 2);
    if (status == SN_OK)
        status = sn_check_type(call, "the input", x, SN_FLOATS_ONLY);
    if (status != SN_OK)
        return status;
    if (!lists_fit(op))
        return sn_fail(call->error, SN_BAD_MODEL, "its lists of nodes and leaves do not agree");
    if (!all_below(op->nodes_featureids, x->dims[1]))
        return sn_fail(call->error, SN_BAD_SHAPE, "its trees read features that %s lacks",
                       sn_tensor_text(x).text);
    return sn_output_shape(call, 0, x->type, 2, (const int64_t[]){ x->dims[0], op->n_targets });
}

static bool read_forest(sn_call *call, forest *trees)
{
    const ensemble *op = call->params;
    *trees = (forest){
        .op = op,
        .modes = sn_widen_ints(call, op->nodes_modes),
        .splits = sn_widen_doubles(call, op->nodes_splits),
        .weights = sn_widen_doubles(call, op->leaf_weights),
        .members = op->membership_values ? sn_widen_doubles(call, op->membership_values) : NULL,
        .member_count = op->membership_values ? sn_count(op->membership_values) : 0,
        .first_member = sn_scratch(call, op->nodes_featureids.count, sizeof(int64_t)),
    };
    if (!trees->modes || !trees->splits || !trees->weights || !trees->first_member ||
        (trees->member_count > 0 && !trees->members))
        return false;
    for (int64_t node = 0, at = 0; node < op->nodes_featureids.count; node++) {
        trees->first_member[node] = at;
        bool is_in_set = trees->members && trees->modes[node] == SN_BRANCH_MEMBER;
        while (is_in_set && at < trees->member_count)
            is_in_set = !isnan(trees->members[at++]);
    }
    return true;
}

static bool is_member(const forest *trees, int64_t node, double value)
{
    for (int64_t at = trees->first_member[node];
         trees->members && at < trees->member_count && !isnan(trees->members[at]); at++)
        if (trees->members[at] == value)
            return true;
    return false;
}

static bool holds(const forest *trees, int64_t node, double value)
{
    const sn_ints missing = trees->op->nodes_missing_value_tracks_true;
    const double split = trees->splits[node];
    if (isnan(value))
        return node < missing.count && missing.values[node];
    if (trees->modes[node] == SN_BRANCH_MEMBER)
        return is_member(trees, node, value);
    return sn_branch_holds((sn_branch)trees->modes[node], value, split);
}

/* -1 if the branches lead in a circle. */
static int64_t find_leaf(const forest *trees, int64_t node, const double *features)
{
    const ensemble *op = trees->op;
    for (int64_t steps = 0; steps < op->nodes_featureids.count; steps++) {
        const bool is_true = holds(trees, node, features[op->nodes_featureids.values[node]]);
        const bool is_leaf = (is_true ? op->nodes_trueleafs : op->nodes_falseleafs).values[node];
        node = (is_true ? op->nodes_truenodeids : op->nodes_falsenodeids).values[node];
        if (is_leaf)
            return node;
    }
    return -1;
}

static sn_status ensemble_run(sn_call *call)
{
    const ensemble *op = call->params;
    const sn_tensor *x = call->in[0];
    const double *features = sn_widen_doubles(call, x);
    double *scores = sn_scratch(call, op->n_targets, sizeof *scores);
    forest trees;
    if (!features || !scores || !read_forest(call, &trees))
        return SN_NO_MEMORY;
    for (int64_t row = 0; row < x->dims[0]; row++) {
        for (int64_t i = 0; i < op->n_targets; i++)
            scores[i] = NAN;
        for (int64_t tree = 0; tree < op->tree_roots.count; tree++) {
            const int64_t leaf =
                find_leaf(&trees, op->tree_roots.values[tree], features + row * x->dims[1]);
            if (leaf < 0)
                return sn_fail(call->error, SN_BAD_MODEL, "tree %" PRId64 " has a cycle", tree);
            double *score = &scores[op->leaf_targetids.values[leaf]];
            *score = sn_aggregate_weight((sn_aggregate)op->aggregate_function, op->tree_roots.count,
                                         *score, trees.weights[leaf]);
            /* No path is longer than this. */
            if (sn_count_work(call, op->nodes_featureids.count) != SN_OK)
                return call->error->status;
        }
        for (int64_t i = 0; i < op->n_targets; i++)
            scores[i] = isnan(scores[i]) ? 0 : scores[i];
        sn_write_scores(call, row, (sn_post_transform)op->post_transform, scores);
    }
    return SN_OK;
}

const sn_op sn_op_tree_ensemble = {
    .name = "TreeEnsemble",
    .domain = SN_ML_DOMAIN,
    .since = 5,
    .inputs = { 1, 1 },
    .outputs = { 1, 1 },
    .attrs = ensemble_attrs,
    .params_size = sizeof(ensemble),
    .infer = ensemble_infer,
    .run = ensemble_run,
};
