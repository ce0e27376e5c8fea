#include "core/engine/ops/ml/scores.h"

#include <math.h>

const char *const sn_post_transform_names[] = { "NONE",         "SOFTMAX", "LOGISTIC",
                                                "SOFTMAX_ZERO", "PROBIT",  NULL };

sn_status sn_infer_scores(sn_call *call, const sn_tensor *labels, int64_t columns)
{
    const int64_t dims[] = { sn_feature_rows(call), columns };
    sn_status status = sn_check_rank(call, "the input", call->in[0], 1, 2);
    if (status == SN_OK)
        status = sn_check_type(call, "the input", call->in[0], SN_NUMBERS);
    if (status == SN_OK && (columns < 1 || (labels && sn_count(labels) == 0)))
        status = sn_fail(call->error, SN_BAD_MODEL, "it has no classes or targets");
    if (status == SN_OK && labels)
        status = sn_output_shape(call, 0, labels->type, 1, dims);
    return status == SN_OK ? sn_output_shape(call, call->out_count - 1, SN_FLOAT32, 2, dims)
                           : status;
}

void sn_expect_length(const sn_call *call, const char *name, int64_t length, int64_t needed,
                      sn_status *status)
{
    if (*status == SN_OK && length != needed)
        *status = sn_fail(call->error, SN_BAD_SHAPE,
                          "%s has %" PRId64 " values, and needs %" PRId64, name, length, needed);
}

/* The normal distribution's quantile, by bisection. */
static double probit(double probability)
{
    if (!(probability > 0) || probability >= 1)
        return log(probability / (1 - probability));
    double low = -40, high = 40;
    for (int i = 0; i < 64; i++) {
        const double middle = (low + high) / 2;
        if (erfc(-middle / sqrt(2)) / 2 < probability)
            low = middle;
        else
            high = middle;
    }
    return high;
}

static void softmax(double *scores, int64_t count, bool keeps_zeros)
{
    double largest = -INFINITY, sum = 0;
    for (int64_t i = 0; i < count; i++)
        largest = fmax(largest, scores[i]);
    for (int64_t i = 0; i < count; i++) {
        scores[i] = keeps_zeros && scores[i] == 0 ? 0 : exp(scores[i] - largest);
        sum += scores[i];
    }
    for (int64_t i = 0; i < count && sum > 0; i++)
        scores[i] /= sum;
}

void sn_write_scores(sn_call *call, int64_t row, sn_post_transform transform, double *scores)
{
    sn_tensor *out = call->out[call->out_count - 1];
    const int64_t count = out->dims[1];
    for (int64_t i = 0; i < count; i++) {
        if (transform == SN_SCORES_LOGISTIC)
            scores[i] = 1 / (1 + exp(-scores[i]));
        if (transform == SN_SCORES_PROBIT)
            scores[i] = probit(scores[i]);
    }
    if (transform == SN_SCORES_SOFTMAX || transform == SN_SCORES_SOFTMAX_ZERO)
        softmax(scores, count, transform == SN_SCORES_SOFTMAX_ZERO);
    sn_tensor_write_doubles(out, row * count, count, scores);
}

int64_t sn_best_score(const double *scores, int64_t count)
{
    int64_t best = 0;
    for (int64_t i = 1; i < count; i++)
        if (scores[i] > scores[best])
            best = i;
    return best;
}
