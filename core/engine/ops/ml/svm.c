/* SVMClassifier and SVMRegressor, whose attributes are laid out as LIBSVM's models are. Without
 * support vectors, the coefficients are the rows of a linear model. */
#include <math.h>

#include "core/engine/ops/expect.h"
#include "core/engine/ops/ml/scores.h"

enum { LINEAR, POLY, RBF, SIGMOID };
enum { GAMMA, COEF0, DEGREE, KERNEL_PARAM_COUNT };

typedef struct {
    sn_floats support_vectors, coefficients, rho, kernel_params;
    int kernel_type, post_transform;
    sn_ints vectors_per_class, classlabels_ints;
    sn_strings classlabels_strings;
    sn_floats prob_a, prob_b;
    int64_t n_supports;
    bool one_class;
} svm;

static const char *const kernel_types[] = { "LINEAR", "POLY", "RBF", "SIGMOID", NULL };
static const sn_attr svm_attrs[] = {
    SN_ATTR(svm, support_vectors, FLOATS),
    SN_ATTR_REQUIRED(svm, coefficients, FLOATS),
    SN_ATTR_REQUIRED(svm, rho, FLOATS),
    SN_ATTR(svm, kernel_params, FLOATS),
    SN_ATTR_CHOICE(svm, kernel_type, kernel_types),
    SN_ATTR_CHOICE(svm, post_transform, sn_post_transform_names),
    SN_ATTR(svm, vectors_per_class, INTS),
    SN_ATTR(svm, classlabels_ints, INTS),
    SN_ATTR(svm, classlabels_strings, STRINGS),
    SN_ATTR(svm, prob_a, FLOATS),
    SN_ATTR(svm, prob_b, FLOATS),
    SN_ATTR_INT(svm, n_supports, 0),
    SN_ATTR_BOOL(svm, one_class, false),
    { 0 },
};

static sn_tensor labels_of(const svm *op)
{
    return sn_ints_or_strings(op->classlabels_ints, op->classlabels_strings);
}

/* Cannot overflow once check_vectors has passed. */
static int64_t count_vectors(const svm *op)
{
    int64_t count = op->n_supports;
    for (int64_t i = 0; i < op->vectors_per_class.count; i++)
        count += op->vectors_per_class.values[i];
    return count;
}

/* `scores` is how many a linear model would give. */
static sn_status check_vectors(const sn_call *call, int64_t scores)
{
    const svm *op = call->params;
    sn_status status = sn_check_rank(call, "the input", call->in[0], 1, 2);
    sn_expect_between(call, "n_supports", op->n_supports, 0, INT32_MAX, &status);
    for (int64_t i = 0; i < op->vectors_per_class.count; i++)
        sn_expect_between(call, "vectors_per_class", op->vectors_per_class.values[i], 0, INT32_MAX,
                          &status);
    if (op->kernel_params.count > 0)
        sn_expect_length(call, "kernel_params", op->kernel_params.count, KERNEL_PARAM_COUNT,
                         &status);
    if (status != SN_OK)
        return status;
    const int64_t vectors = count_vectors(op), rows = vectors > 0 ? vectors : scores;
    const int64_t values = (vectors > 0 ? op->support_vectors : op->coefficients).count;
    if (rows == 0 || values % rows || values / rows != sn_dim(call->in[0], -1))
        return sn_fail(call->error, SN_BAD_SHAPE,
                       "its %" PRId64 " vectors hold %" PRId64 " values, which does not fit %s",
                       rows, values, sn_tensor_text(call->in[0]).text);
    return SN_OK;
}

static double kernel(const svm *op, int type, const double *features, const float *vector,
                     int64_t depth)
{
    static const float zeros[KERNEL_PARAM_COUNT];
    const float *params = op->kernel_params.count > 0 ? op->kernel_params.values : zeros;
    double sum = 0;
    for (int64_t i = 0; i < depth; i++) {
        const double difference = features[i] - vector[i];
        sum += type == RBF ? difference * difference : features[i] * vector[i];
    }
    switch (type) {
    case POLY:
        return pow(params[GAMMA] * sum + params[COEF0], params[DEGREE]);
    case RBF:
        return exp(-params[GAMMA] * sum);
    case SIGMOID:
        return tanh(params[GAMMA] * sum + params[COEF0]);
    default:
        return sum;
    }
}

static sn_status regressor_infer(sn_call *call)
{
    const svm *op = call->params;
    sn_status status = check_vectors(call, 1);
    sn_expect_length(call, "rho", op->rho.count, 1, &status);
    if (op->n_supports > 0)
        sn_expect_length(call, "coefficients", op->coefficients.count, op->n_supports, &status);
    return status == SN_OK ? sn_infer_scores(call, NULL, 1) : status;
}

static sn_status regressor_run(sn_call *call)
{
    const svm *op = call->params;
    const int64_t depth = sn_dim(call->in[0], -1);
    const double *features = sn_widen_doubles(call, call->in[0]);
    sn_status status = features ? SN_OK : SN_NO_MEMORY;
    for (int64_t row = 0; row < sn_feature_rows(call) && status == SN_OK; row++) {
        double score = op->rho.values[0];
        if (op->n_supports == 0)
            score += kernel(op, LINEAR, features, op->coefficients.values, depth);
        for (int64_t i = 0; i < op->n_supports; i++)
            score +=
                op->coefficients.values[i] * kernel(op, op->kernel_type, features,
                                                    op->support_vectors.values + i * depth, depth);
        if (op->one_class)
            score = score > 0 ? 1 : -1;
        sn_write_scores(call, row, (sn_post_transform)op->post_transform, &score);
        features += depth;
        status = sn_count_work(call, op->support_vectors.count + op->coefficients.count);
    }
    return status;
}

/* Without probabilities, more than two classes get a score for each pair of them. */
static sn_status classifier_infer(sn_call *call)
{
    const svm *op = call->params;
    const sn_tensor labels = labels_of(op);
    const int64_t classes = sn_count(&labels), pairs = classes * (classes - 1) / 2;
    sn_status status = check_vectors(call, classes);
    if (status != SN_OK)
        return status;
    const int64_t vectors = count_vectors(op);
    if (vectors > 0) {
        sn_expect_between(call, "the number of classes", classes, 2, UINT16_MAX, &status);
        sn_expect_between(call, "the number of vectors", vectors, 1, INT32_MAX, &status);
        sn_expect_length(call, "vectors_per_class", op->vectors_per_class.count, classes, &status);
    }
    if (vectors > 0 && status == SN_OK)
        sn_expect_length(call, "coefficients", op->coefficients.count, (classes - 1) * vectors,
                         &status);
    sn_expect_length(call, "rho", op->rho.count, vectors > 0 ? pairs : 1, &status);
    if (op->prob_a.count > 0)
        sn_expect_length(call, "prob_a", op->prob_a.count, vectors > 0 ? pairs : 0, &status);
    sn_expect_length(call, "prob_b", op->prob_b.count, op->prob_a.count, &status);
    const bool scores_pairs = vectors > 0 && op->prob_a.count == 0 && classes > 2;
    return status == SN_OK ? sn_infer_scores(call, &labels, scores_pairs ? pairs : classes)
                           : status;
}

typedef struct {
    const svm *op;
    int64_t classes, vectors;
    double *kernels;   /* by support vector */
    double *decisions; /* by pair of classes; above 0 is for the first of the two */
    double *votes, *scores;
    double *coupling, *products; /* [classes][classes] and [classes] */
} contest;

/* One class's vectors, with their coefficients in row `row`. */
static double side_of(const contest *c, int64_t first, int64_t count, int64_t row)
{
    const float *coefficients = c->op->coefficients.values + row * c->vectors;
    double sum = 0;
    for (int64_t i = first; i < first + count; i++)
        sum += coefficients[i] * c->kernels[i];
    return sum;
}

static void decide_pairs(const contest *c)
{
    const int64_t *sizes = c->op->vectors_per_class.values;
    for (int64_t i = 0; i < c->classes; i++)
        c->votes[i] = 0;
    for (int64_t a = 0, a_first = 0, pair = 0; a < c->classes; a_first += sizes[a++]) {
        int64_t b_first = a_first + sizes[a];
        for (int64_t b = a + 1; b < c->classes; b_first += sizes[b++], pair++) {
            c->decisions[pair] = c->op->rho.values[pair] + side_of(c, a_first, sizes[a], b - 1) +
                                 side_of(c, b_first, sizes[b], a);
            c->votes[c->decisions[pair] > 0 ? a : b]++;
        }
    }
}

/* Platt's sigmoid turns each decision into odds between its two classes. */
static void fill_coupling(const contest *c)
{
    const int64_t n = c->classes;
    for (int64_t a = 0; a < n; a++)
        c->coupling[a * n + a] = 0;
    for (int64_t a = 0, pair = 0; a < n; a++)
        for (int64_t b = a + 1; b < n; b++, pair++) {
            const double logit =
                c->decisions[pair] * c->op->prob_a.values[pair] + c->op->prob_b.values[pair];
            const double chance = 1 / (1 + exp(logit));
            const double for_a = isnan(chance) ? chance : fmin(fmax(chance, 1e-7), 1 - 1e-7),
                         for_b = 1 - for_a;
            c->coupling[a * n + a] += for_b * for_b;
            c->coupling[b * n + b] += for_a * for_a;
            c->coupling[a * n + b] = c->coupling[b * n + a] = -for_a * for_b;
        }
}

/* Sets `products` to coupling x scores, and gives scores x products. */
static double coupling_energy(const contest *c)
{
    double energy = 0;
    sn_dot_rows((sn_rows){ c->scores, 1 }, (sn_rows){ c->coupling, c->classes }, c->classes,
                c->products);
    for (int64_t i = 0; i < c->classes; i++)
        energy += c->scores[i] * c->products[i];
    return energy;
}

/* The second method of Wu, Lin and Weng (2004): the probabilities of least energy, found one class
 * at a time. It stops early, where LIBSVM does, as that shows in the third digit. */
static sn_status couple_probabilities(sn_call *call, const contest *c)
{
    const int64_t n = c->classes;
    fill_coupling(c);
    for (int64_t i = 0; i < n; i++)
        c->scores[i] = 1 / (double)n;
    sn_status status = SN_OK;
    for (int round = 0; round < 100 && status == SN_OK; round++) {
        double energy = coupling_energy(c), worst = 0;
        for (int64_t i = 0; i < n; i++)
            worst = fmax(worst, fabs(c->products[i] - energy));
        if (worst < 0.005 / (double)n && !isnan(energy))
            break;
        for (int64_t i = 0; i < n; i++) {
            const double *row = c->coupling + i * n, step = (energy - c->products[i]) / row[i];
            c->scores[i] += step;
            energy = 0;
            for (int64_t j = 0; j < n; j++) {
                c->scores[j] /= 1 + step;
                c->products[j] = (c->products[j] + step * row[j]) / (1 + step);
                energy += c->scores[j] * c->products[j];
            }
        }
        status = sn_count_work(call, n * n);
    }
    return status;
}

static sn_status classify_row(sn_call *call, const contest *c, int64_t row, const double *features)
{
    const svm *op = c->op;
    const sn_tensor labels = labels_of(op);
    const int64_t depth = sn_dim(call->in[0], -1);
    double *scores = c->scores;
    sn_status status = sn_count_work(call, op->support_vectors.count + op->coefficients.count);
    for (int64_t i = 0; i < c->vectors; i++)
        c->kernels[i] =
            kernel(op, op->kernel_type, features, op->support_vectors.values + i * depth, depth);
    if (c->vectors > 0)
        decide_pairs(c);

    if (c->vectors == 0) {
        for (int64_t i = 0; i < c->classes; i++)
            scores[i] = op->rho.values[0] +
                        kernel(op, LINEAR, features, op->coefficients.values + i * depth, depth);
    } else if (op->prob_a.count > 0) {
        status = status == SN_OK ? couple_probabilities(call, c) : status;
    } else if (c->classes == 2) {
        scores[0] = -c->decisions[0];
        scores[1] = c->decisions[0];
    } else {
        scores = c->decisions;
    }
    const int64_t best = sn_best_score(c->vectors > 0 ? c->votes : scores, c->classes);
    sn_copy_elements(call->out[0], row, &labels, best, 1);
    sn_write_scores(call, row, (sn_post_transform)op->post_transform, scores);
    return status;
}

static sn_status classifier_run(sn_call *call)
{
    const svm *op = call->params;
    const int64_t classes = labels_of(op).dims[0], vectors = count_vectors(op);
    const contest c = {
        .op = op,
        .classes = classes,
        .vectors = vectors,
        .kernels = sn_doubles(call, 1, vectors),
        .decisions = sn_doubles(call, 1, op->rho.count),
        .votes = sn_doubles(call, 1, classes),
        .scores = sn_doubles(call, 1, classes),
        .coupling = sn_doubles(call, op->prob_a.count > 0 ? classes : 0, classes),
        .products = sn_doubles(call, 1, classes),
    };
    const double *features = sn_widen_doubles(call, call->in[0]);
    if (!features || !c.kernels || !c.decisions || !c.votes || !c.scores || !c.coupling ||
        !c.products)
        return SN_NO_MEMORY;
    sn_status status = SN_OK;
    for (int64_t row = 0; row < sn_feature_rows(call) && status == SN_OK; row++)
        status = classify_row(call, &c, row, features + row * sn_dim(call->in[0], -1));
    return status;
}

const sn_op sn_op_svm_classifier =
    SN_ML_OP("SVMClassifier", svm, svm_attrs, .inputs = { 1, 1 }, .outputs = { 2, 2 },
             .infer = classifier_infer, .run = classifier_run);
const sn_op sn_op_svm_regressor =
    SN_ML_OP("SVMRegressor", svm, svm_attrs, .inputs = { 1, 1 }, .outputs = { 1, 1 },
             .infer = regressor_infer, .run = regressor_run);
