/* TreeEnsembleClassifier and TreeEnsembleRegressor. Nodes are named by a tree and a number, and
 * each leaf may hold several votes, each a weight for one class or target. */
#include <stdlib.h>
#include <string.h>

#include "core/base/sort.h"
#include "core/engine/ops/expect.h"
#include "core/engine/ops/ml/trees.h"

typedef struct {
    sn_ints nodes_treeids, nodes_nodeids, nodes_featureids, nodes_truenodeids, nodes_falsenodeids;
    sn_ints nodes_missing_value_tracks_true;
    sn_strings nodes_modes;
    sn_floats nodes_values, base_values;
    const sn_tensor *nodes_values_as_tensor, *base_values_as_tensor;
    int post_transform;

    /* The votes, whose attributes begin with "class_" in a classifier and "target_" otherwise. */
    sn_ints treeids, nodeids, ids;
    sn_floats weights;
    const sn_tensor *weights_as_tensor;

    sn_ints classlabels_int64s;
    sn_strings classlabels_strings;
    int64_t n_targets;
    int aggregate_function; /* an index into the two tables below */
} ensemble;

static const char *const aggregate_names[] = { "SUM", "AVERAGE", "MIN", "MAX", NULL };
static const sn_aggregate aggregates[] = { SN_AGGREGATE_SUM, SN_AGGREGATE_AVERAGE, SN_AGGREGATE_MIN,
                                           SN_AGGREGATE_MAX };

/* NOLINTBEGIN(bugprone-macro-parentheses): `prefix` is joined to another string. */
#define VOTE_ATTR(prefix, field, what)                                                             \
    {                                                                                              \
        .name = prefix #field, .kind = SN_ATTRIBUTE_##what, .offset = offsetof(ensemble, field)    \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

/* clang-format off */
#define ENSEMBLE_ATTRS(prefix) \
    SN_ATTR(ensemble, nodes_treeids, INTS), \
    SN_ATTR(ensemble, nodes_nodeids, INTS), \
    SN_ATTR(ensemble, nodes_featureids, INTS), \
    SN_ATTR(ensemble, nodes_truenodeids, INTS), \
    SN_ATTR(ensemble, nodes_falsenodeids, INTS), \
    SN_ATTR(ensemble, nodes_missing_value_tracks_true, INTS), \
    SN_ATTR(ensemble, nodes_modes, STRINGS), \
    SN_ATTR(ensemble, nodes_values, FLOATS), \
    SN_ATTR(ensemble, nodes_values_as_tensor, TENSOR), \
    SN_ATTR(ensemble, base_values, FLOATS), \
    SN_ATTR(ensemble, base_values_as_tensor, TENSOR), \
    SN_ATTR_CHOICE(ensemble, post_transform, sn_post_transform_names), \
    VOTE_ATTR(prefix, treeids, INTS), \
    VOTE_ATTR(prefix, nodeids, INTS), \
    VOTE_ATTR(prefix, ids, INTS), \
    VOTE_ATTR(prefix, weights, FLOATS), \
    VOTE_ATTR(prefix, weights_as_tensor, TENSOR)
/* clang-format on */

static const sn_attr classifier_attrs[] = {
    ENSEMBLE_ATTRS("class_"),
    SN_ATTR(ensemble, classlabels_int64s, INTS),
    SN_ATTR(ensemble, classlabels_strings, STRINGS),
    { 0 },
};

static const sn_attr regressor_attrs[] = {
    ENSEMBLE_ATTRS("target_"),
    SN_ATTR_INT(ensemble, n_targets, 1),
    SN_ATTR_CHOICE(ensemble, aggregate_function, aggregate_names),
    { 0 },
};

static const char *const branch_names[] = { "BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE",
                                            "BRANCH_GT",  "BRANCH_EQ", "BRANCH_NEQ" };

/* A node or a vote, and its place in the attributes' lists. */
typedef struct {
    int64_t tree, node, place;
} entry;

typedef struct {
    entry *entries; /* sorted */
    int64_t count;
} directory;

typedef struct {
    const ensemble *op;
    sn_tensor splits, weights, bases, labels;
    directory nodes, votes;
    int64_t *roots, tree_count;
    bool has_one_score, has_negative_weight;
} forest;

static sn_tensor reals_of(const sn_tensor *tensor, sn_floats floats)
{
    return tensor ? *tensor : sn_floats_tensor(floats);
}

static forest forest_of(const ensemble *op)
{
    return (forest){
        .op = op,
        .splits = reals_of(op->nodes_values_as_tensor, op->nodes_values),
        .weights = reals_of(op->weights_as_tensor, op->weights),
        .bases = reals_of(op->base_values_as_tensor, op->base_values),
        .labels = sn_ints_or_strings(op->classlabels_int64s, op->classlabels_strings),
    };
}

static bool classifies(const sn_call *call)
{
    return call->node->op == &sn_op_tree_ensemble_classifier;
}

static sn_status ensemble_infer(sn_call *call)
{
    const ensemble *op = call->params;
    const forest f = forest_of(op);
    const int64_t nodes = op->nodes_treeids.count, votes = op->treeids.count;
    const int64_t columns = classifies(call) ? sn_count(&f.labels) : op->n_targets;
    sn_status status = sn_infer_scores(call, classifies(call) ? &f.labels : NULL, columns);
    sn_expect_length(call, "nodes_nodeids", op->nodes_nodeids.count, nodes, &status);
    sn_expect_length(call, "nodes_featureids", op->nodes_featureids.count, nodes, &status);
    sn_expect_length(call, "nodes_truenodeids", op->nodes_truenodeids.count, nodes, &status);
    sn_expect_length(call, "nodes_falsenodeids", op->nodes_falsenodeids.count, nodes, &status);
    sn_expect_length(call, "nodes_modes", op->nodes_modes.count, nodes, &status);
    sn_expect_length(call, "nodes_values", sn_count(&f.splits), nodes, &status);
    sn_expect_length(call, "the votes' list of nodes", op->nodeids.count, votes, &status);
    sn_expect_length(call, "the votes' list of ids", op->ids.count, votes, &status);
    sn_expect_length(call, "the votes' list of weights", sn_count(&f.weights), votes, &status);
    if (sn_count(&f.bases) > (classifies(call) && columns == 2))
        sn_expect_length(call, "base_values", sn_count(&f.bases), columns, &status);
    for (int64_t i = 0; i < op->ids.count; i++)
        sn_expect_between(call, "a vote's id", op->ids.values[i], 0, columns - 1, &status);
    return status;
}

static int compare_entries(const void *left, const void *right)
{
    const entry *a = left, *b = right;
    if (a->tree != b->tree)
        return a->tree < b->tree ? -1 : 1;
    if (a->node != b->node)
        return a->node < b->node ? -1 : 1;
    return (a->place > b->place) - (a->place < b->place);
}

static bool list_entries(sn_call *call, sn_ints trees, sn_ints nodes, directory *out)
{
    entry *entries = sn_scratch(call, trees.count, sizeof *entries);
    if (!entries)
        return false;
    bool is_sorted = true;
    for (int64_t i = 0; i < trees.count; i++) {
        entries[i] = (entry){ trees.values[i], nodes.values[i], i };
        is_sorted = is_sorted && (i == 0 || compare_entries(&entries[i - 1], &entries[i]) < 0);
    }
    if (!is_sorted)
        sn_sort(entries, (size_t)trees.count, sizeof *entries, compare_entries);
    *out = (directory){ entries, trees.count };
    return true;
}

static bool is_at(const directory *d, int64_t index, int64_t tree, int64_t node)
{
    return index < d->count && d->entries[index].tree == tree && d->entries[index].node == node;
}

/* The index of the node's first entry, or of where that would be. */
static int64_t look_up(const directory *d, int64_t tree, int64_t node)
{
    const entry wanted = { tree, node, -1 };
    int64_t low = 0, high = d->count;
    while (low < high) {
        const int64_t middle = low + (high - low) / 2;
        if (compare_entries(&d->entries[middle], &wanted) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool read_forest(sn_call *call, forest *f)
{
    const ensemble *op = f->op;
    f->roots = sn_scratch(call, op->nodes_treeids.count, sizeof *f->roots);
    if (!f->roots || !list_entries(call, op->nodes_treeids, op->nodes_nodeids, &f->nodes) ||
        !list_entries(call, op->treeids, op->nodeids, &f->votes))
        return false;
    /* A tree's root is the node that it lists first. */
    for (int64_t i = 0; i < f->nodes.count; i++) {
        const entry *node = &f->nodes.entries[i];
        if (i == 0 || node->tree != node[-1].tree)
            f->roots[f->tree_count++] = node->place;
        f->roots[f->tree_count - 1] = sn_min(f->roots[f->tree_count - 1], node->place);
    }
    f->has_one_score = sn_count(&f->labels) == 2 && sn_count(&f->bases) < 2;
    for (int64_t i = 0; i < op->ids.count && f->has_one_score; i++) {
        f->has_one_score = op->ids.values[i] == 0;
        f->has_negative_weight |= sn_double_at(&f->weights, i) < 0;
    }
    return true;
}

/* Moves `place` from a branch to the child that the features choose. */
static sn_status descend(const sn_call *call, const forest *f, const double *features,
                         int64_t *place)
{
    const ensemble *op = f->op;
    const int64_t at = *place, feature = op->nodes_featureids.values[at];
    int branch = 0;
    while (strcmp(op->nodes_modes.values[at], branch_names[branch]) != 0)
        if (++branch == SN_COUNT_OF(branch_names))
            return sn_fail(call->error, SN_BAD_MODEL, "the mode \"%s\" is unknown",
                           op->nodes_modes.values[at]);
    if (feature < 0 || feature >= sn_dim(call->in[0], -1))
        return sn_fail(call->error, SN_BAD_SHAPE, "its trees read features that %s lacks",
                       sn_tensor_text(call->in[0]).text);

    const sn_ints missing = op->nodes_missing_value_tracks_true;
    const double value = features[feature];
    const bool holds =
        isnan(value) ? at < missing.count && missing.values[at]
                     : sn_branch_holds((sn_branch)branch, value, sn_double_at(&f->splits, at));
    const int64_t tree = op->nodes_treeids.values[at];
    const int64_t child = (holds ? op->nodes_truenodeids : op->nodes_falsenodeids).values[at];
    const int64_t found = look_up(&f->nodes, tree, child);
    if (!is_at(&f->nodes, found, tree, child))
        return sn_fail(call->error, SN_BAD_MODEL, "tree %" PRId64 " has no node %" PRId64, tree,
                       child);
    *place = f->nodes.entries[found].place;
    return SN_OK;
}

static sn_status add_tree(sn_call *call, const forest *f, int64_t place, const double *features,
                          double *scores)
{
    const ensemble *op = f->op;
    const int64_t tree = op->nodes_treeids.values[place];
    int64_t steps = 0;
    for (; strcmp(op->nodes_modes.values[place], "LEAF") != 0; steps++) {
        if (steps == f->nodes.count)
            return sn_fail(call->error, SN_BAD_MODEL, "tree %" PRId64 " has a cycle", tree);
        const sn_status status = descend(call, f, features, &place);
        if (status != SN_OK)
            return status;
    }
    const int64_t leaf = op->nodes_nodeids.values[place];
    for (int64_t i = look_up(&f->votes, tree, leaf); is_at(&f->votes, i, tree, leaf);
         i++, steps++) {
        const int64_t vote = f->votes.entries[i].place;
        double *score = &scores[op->ids.values[vote]];
        *score = sn_aggregate_weight(aggregates[op->aggregate_function], f->tree_count, *score,
                                     sn_double_at(&f->weights, vote));
    }
    return sn_count_work(call, 1 + steps);
}

/* For two classes, converters write the second one's score alone, under the first one's id. It is
 * a probability if no weight is negative and no transform is to make one, and else a margin. */
static void spread_one_score(const forest *f, double *scores)
{
    const bool is_probability =
        !f->has_negative_weight &&
        (f->op->post_transform == SN_SCORES_UNCHANGED || f->op->post_transform == SN_SCORES_PROBIT);
    scores[1] = scores[0];
    scores[0] = is_probability ? 1 - scores[1] : -scores[1];
}

static sn_status score_row(sn_call *call, const forest *f, int64_t row, const double *features,
                           double *scores)
{
    const int64_t columns = call->out[call->out_count - 1]->dims[1];
    sn_status status = SN_OK;
    for (int64_t i = 0; i < columns; i++)
        scores[i] = NAN;
    for (int64_t i = 0; i < f->tree_count && status == SN_OK; i++)
        status = add_tree(call, f, f->roots[i], features, scores);
    for (int64_t i = 0; i < columns; i++) {
        const double base = i < sn_count(&f->bases) ? sn_double_at(&f->bases, i) : 0;
        /* In the output's precision, so that classes which tie there go to the first. */
        scores[i] = (float)(isnan(scores[i]) ? base : base + scores[i]);
    }
    if (f->has_one_score)
        spread_one_score(f, scores);
    if (classifies(call))
        sn_copy_elements(call->out[0], row, &f->labels, sn_best_score(scores, columns), 1);
    sn_write_scores(call, row, (sn_post_transform)f->op->post_transform, scores);
    return status;
}

static sn_status ensemble_run(sn_call *call)
{
    forest f = forest_of(call->params);
    const double *features = sn_widen_doubles(call, call->in[0]);
    double *scores = sn_doubles(call, 1, call->out[call->out_count - 1]->dims[1]);
    sn_status status = features && scores && read_forest(call, &f) ? SN_OK : SN_NO_MEMORY;
    for (int64_t row = 0; row < sn_feature_rows(call) && status == SN_OK; row++)
        status = score_row(call, &f, row, features + row * sn_dim(call->in[0], -1), scores);
    return status;
}

const sn_op sn_op_tree_ensemble_classifier =
    SN_ML_OP("TreeEnsembleClassifier", ensemble, classifier_attrs, .inputs = { 1, 1 },
             .outputs = { 2, 2 }, .infer = ensemble_infer, .run = ensemble_run);
const sn_op sn_op_tree_ensemble_regressor =
    SN_ML_OP("TreeEnsembleRegressor", ensemble, regressor_attrs, .inputs = { 1, 1 },
             .outputs = { 1, 1 }, .infer = ensemble_infer, .run = ensemble_run);
