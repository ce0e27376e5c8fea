/* What the classifiers and regressors share: rows of features in, and rows of scores out. */
#ifndef SN_OPS_ML_SCORES_H
#define SN_OPS_ML_SCORES_H

#include "core/engine/ops/doubles.h"
#include "core/engine/ops/ml/ml.h"

/* Numbered as TreeEnsemble's attribute is. */
typedef enum {
    SN_SCORES_UNCHANGED,
    SN_SCORES_SOFTMAX,
    SN_SCORES_LOGISTIC,
    SN_SCORES_SOFTMAX_ZERO,
    SN_SCORES_PROBIT,
} sn_post_transform;
extern const char *const sn_post_transform_names[];

/* A vector counts as one row. */
static inline int64_t sn_feature_rows(const sn_call *call)
{
    return call->in[0]->rank == 2 ? call->in[0]->dims[0] : 1;
}

/* Checks the features. A regressor, whose `labels` are NULL, gives `columns` scores for each row.
 * A classifier gives a label, and then the scores. */
sn_status sn_infer_scores(sn_call *call, const sn_tensor *labels, int64_t columns);
/* A check in the manner of expect.h, on the length of a list attribute. */
void sn_expect_length(const sn_call *call, const char *name, int64_t length, int64_t needed,
                      sn_status *status);

/* Transforms one row of scores in place, and writes it to the call's last output. */
void sn_write_scores(sn_call *call, int64_t row, sn_post_transform transform, double *scores);
/* The first of the largest. */
int64_t sn_best_score(const double *scores, int64_t count);

#endif
