/* TfIdfVectorizer: counts the n-grams of a pool in each row of tokens. */
#include "core/base/map.h"
#include "core/base/memory.h"
#include "core/engine/ops/support.h"
#include "core/engine/ops/text/text.h"

enum { TF, IDF, TFIDF };
static const char *const modes[] = { "TF", "IDF", "TFIDF", NULL };

typedef struct {
    int64_t min_gram_length, max_gram_length, max_skip_count;
    int mode;
    sn_ints ngram_counts; /* where the 1-grams, 2-grams and so on start in the pool */
    sn_ints ngram_indexes, pool_int64s;
    sn_strings pool_strings;
    sn_floats weights;
} vectorizer;

static const sn_attr vectorizer_attrs[] = {
    SN_ATTR_REQUIRED(vectorizer, min_gram_length, INT),
    SN_ATTR_REQUIRED(vectorizer, max_gram_length, INT),
    SN_ATTR_INT(vectorizer, max_skip_count, 0),
    SN_ATTR_CHOICE(vectorizer, mode, modes),
    SN_ATTR_REQUIRED(vectorizer, ngram_counts, INTS),
    SN_ATTR_REQUIRED(vectorizer, ngram_indexes, INTS),
    SN_ATTR(vectorizer, pool_int64s, INTS),
    SN_ATTR(vectorizer, pool_strings, STRINGS),
    SN_ATTR(vectorizer, weights, FLOATS),
    { 0 },
};

static sn_status vectorizer_infer(sn_call *call)
{
    const vectorizer *op = call->params;
    const sn_tensor *x = call->in[0];
    sn_status status = sn_check_rank(call, "the input", x, 1, 2);
    if (status == SN_OK)
        status = sn_check_type(call, "the input", x,
                               op->pool_strings.count > 0 ? SN_STRINGS_ONLY : SN_INTEGERS_ONLY);
    if (status != SN_OK)
        return status;
    int64_t dims[] = { x->dims[0], 0 };
    for (int64_t i = 0; i < op->ngram_indexes.count; i++) {
        const int64_t index = op->ngram_indexes.values[i];
        if (index < 0 || index == INT64_MAX)
            return sn_fail(call->error, SN_BAD_MODEL, "ngram_indexes holds %" PRId64, index);
        dims[1] = sn_max(dims[1], index + 1);
    }
    return sn_output_shape(call, 0, SN_FLOAT32, x->rank, dims + 2 - x->rank);
}

/* A string's number is its last place in the pool, or -1. */
static const int64_t *number_strings(sn_call *call, const sn_map *places,
                                     const char *const *strings, int64_t count)
{
    const vectorizer *op = call->params;
    int64_t *numbers = sn_scratch(call, count, sizeof *numbers);
    for (int64_t i = 0; numbers && i < count; i++) {
        const char *const *place = sn_map_get_name(places, strings[i]);
        numbers[i] = place ? place - op->pool_strings.values : -1;
    }
    return numbers;
}

static sn_status read_as_numbers(sn_call *call, sn_ints *pool, const int64_t **tokens)
{
    const vectorizer *op = call->params;
    const sn_tensor *x = call->in[0];
    if (x->type != SN_STRING) {
        *pool = op->pool_int64s;
        *tokens = sn_widen_ints(call, x);
        return *tokens ? SN_OK : SN_NO_MEMORY;
    }
    const sn_strings words = op->pool_strings;
    sn_map places = { 0 };
    for (int64_t i = 0; i < words.count; i++)
        if (!sn_map_put_name(&places, call->host->scratch, words.values[i],
                             (void *)&words.values[i])) {
            sn_fail_no_memory(call->error);
            return SN_NO_MEMORY;
        }
    *pool = (sn_ints){ number_strings(call, &places, words.values, words.count), words.count };
    *tokens = number_strings(call, &places, x->data, sn_count(x));
    return pool->values && *tokens ? SN_OK : SN_NO_MEMORY;
}

/* Maps each n-gram to its entry in ngram_indexes. */
static sn_status index_pool(sn_call *call, sn_ints pool, sn_map *grams)
{
    const vectorizer *op = call->params;
    const sn_ints starts = op->ngram_counts;
    for (int64_t n = 1, gram = 0; n <= starts.count; n++) {
        const int64_t begin = starts.values[n - 1];
        const int64_t end = n < starts.count ? starts.values[n] : pool.count;
        if (begin < 0 || begin > end || end > pool.count ||
            gram + (end - begin) / n > op->ngram_indexes.count)
            return sn_fail(call->error, SN_BAD_MODEL,
                           "ngram_counts does not fit the pool and ngram_indexes");
        for (int64_t at = begin; at + n <= end; at += n, gram++)
            if (!sn_map_put(grams, call->host->scratch, pool.values + at,
                            (size_t)n * sizeof(int64_t), (void *)&op->ngram_indexes.values[gram]))
                return sn_fail_no_memory(call->error);
    }
    return SN_OK;
}

/* The n-grams whose tokens lie `step` apart. `gram` has room for the longest. */
static void count_grams(const vectorizer *op, const sn_map *grams, sn_ints row, int64_t step,
                        int64_t *gram, float *counts)
{
    const int64_t longest = sn_min(op->max_gram_length, op->ngram_counts.count);
    const int64_t shortest = sn_max(op->min_gram_length, step == 1 ? 1 : 2);
    for (int64_t start = 0; start < row.count; start++)
        for (int64_t n = 1, at = start; n <= longest && at < row.count; n++, at += step) {
            gram[n - 1] = row.values[at];
            const int64_t *index =
                n >= shortest ? sn_map_get(grams, gram, (size_t)n * sizeof *gram) : NULL;
            if (index)
                counts[*index]++;
        }
}

/* The weights are listed in the order of the pool, which need not be that of the columns. */
static const float *weights_of_columns(sn_call *call, int64_t width)
{
    const vectorizer *op = call->params;
    float *weights = sn_scratch(call, width, sizeof *weights);
    for (int64_t i = 0; weights && i < op->ngram_indexes.count; i++)
        weights[op->ngram_indexes.values[i]] = i < op->weights.count ? op->weights.values[i] : 1;
    return weights;
}

static void weigh(const vectorizer *op, const float *weights, float *counts, int64_t width)
{
    for (int64_t i = 0; op->mode != TF && i < width; i++)
        if (counts[i] > 0)
            counts[i] = op->mode == IDF ? weights[i] : counts[i] * weights[i];
}

static sn_status vectorizer_run(sn_call *call)
{
    const vectorizer *op = call->params;
    sn_tensor *out = call->out[0];
    sn_ints pool = { 0 };
    sn_map grams = { 0 };
    const int64_t *tokens = NULL;
    int64_t *gram = sn_scratch(call, op->ngram_counts.count, sizeof *gram);
    sn_status status = gram ? read_as_numbers(call, &pool, &tokens) : SN_NO_MEMORY;
    if (status == SN_OK)
        status = index_pool(call, pool, &grams);

    const int64_t length = sn_dim(call->in[0], -1), width = sn_dim(out, -1);
    const float *weights = weights_of_columns(call, width);
    if (!weights)
        return SN_NO_MEMORY;
    sn_fill_zero(out);
    for (int64_t row = 0; row * width < sn_count(out) && length > 0 && status == SN_OK; row++) {
        float *counts = sn_element(out, row * width);
        const sn_ints text = { tokens + row * length, length };
        for (int64_t skip = 0; skip <= sn_min(op->max_skip_count, length) && status == SN_OK;
             skip++) {
            count_grams(op, &grams, text, skip + 1, gram, counts);
            status = call->host->poll_cancel(call);
        }
        weigh(op, weights, counts, width);
    }
    return status;
}

const sn_op sn_op_tf_idf_vectorizer = {
    .name = "TfIdfVectorizer",
    .since = 9,
    .inputs = { 1, 1 },
    .outputs = { 1, 1 },
    .attrs = vectorizer_attrs,
    .params_size = sizeof(vectorizer),
    .infer = vectorizer_infer,
    .run = vectorizer_run,
};
