/* ArrayFeatureExtractor picks columns, Binarizer thresholds, and Imputer fills in what is missing.
 */
#include <math.h>

#include "core/engine/ops/ml/scores.h"

static sn_status extractor_infer(sn_call *call)
{
    sn_tensor shape = *call->in[0];
    sn_status status = sn_check_rank(call, "the input", &shape, 1, SN_MAX_RANK);
    if (status == SN_OK)
        status = sn_check_type(call, "the indices", call->in[1], SN_INTEGERS_ONLY);
    if (status != SN_OK)
        return status;
    /* A vector counts as one row. */
    if (shape.rank == 1)
        shape = (sn_tensor){ .type = shape.type, .rank = 2, .dims = { 1 } };
    shape.dims[shape.rank - 1] = sn_count(call->in[1]);
    return sn_output_like(call, 0, &shape);
}

static sn_status extractor_run(sn_call *call)
{
    const sn_tensor *x = call->in[0];
    const int64_t width = sn_dim(x, -1), picked = sn_count(call->in[1]);
    for (int64_t at = 0, count = sn_count(call->out[0]); at < count; at++) {
        const int64_t column = sn_int_at(call->in[1], at % picked);
        if (column < 0 || column >= width)
            return sn_fail(call->error, SN_BAD_VALUE, "index %" PRId64 " is outside %s", column,
                           sn_tensor_text(x).text);
        sn_copy_elements(call->out[0], at, x, at / picked * width + column, 1);
    }
    return SN_OK;
}

typedef struct {
    float threshold;
} binarizer;

static const sn_attr binarizer_attrs[] = { SN_ATTR_FLOAT(binarizer, threshold, 0), { 0 } };

static sn_status binarizer_infer(sn_call *call)
{
    const sn_status status = sn_check_type(call, "the input", call->in[0], SN_NUMBERS);
    return status == SN_OK ? sn_output_like(call, 0, call->in[0]) : status;
}

static sn_status binarizer_run(sn_call *call)
{
    const binarizer *op = call->params;
    for (int64_t first = 0, total = sn_count(call->in[0]); first < total; first += SN_BLOCK) {
        double block[SN_BLOCK];
        const int64_t count = sn_min(SN_BLOCK, total - first);
        sn_tensor_read_doubles(call->in[0], first, count, block);
        for (int64_t i = 0; i < count; i++)
            block[i] = block[i] > op->threshold;
        sn_tensor_write_doubles(call->out[0], first, count, block);
    }
    return SN_OK;
}

typedef struct {
    sn_floats imputed_value_floats;
    sn_ints imputed_value_int64s;
    float replaced_value_float;
    int64_t replaced_value_int64;
} imputer;

static const sn_attr imputer_attrs[] = {
    SN_ATTR(imputer, imputed_value_floats, FLOATS),
    SN_ATTR(imputer, imputed_value_int64s, INTS),
    SN_ATTR_FLOAT(imputer, replaced_value_float, 0),
    SN_ATTR_INT(imputer, replaced_value_int64, 0),
    { 0 },
};

static sn_status imputer_infer(sn_call *call)
{
    const imputer *op = call->params;
    const sn_tensor *x = call->in[0];
    const bool is_real = sn_type_is_float(x->type);
    const int64_t count = is_real ? op->imputed_value_floats.count : op->imputed_value_int64s.count;
    sn_status status = sn_check_type(call, "the input", x, SN_NUMBERS);
    if (count != 1)
        sn_expect_length(call, is_real ? "imputed_value_floats" : "imputed_value_int64s", count,
                         x->rank > 0 ? sn_dim(x, -1) : 1, &status);
    return status == SN_OK ? sn_output_like(call, 0, x) : status;
}

static sn_status imputer_run(sn_call *call)
{
    const imputer *op = call->params;
    const sn_floats reals = op->imputed_value_floats;
    const sn_ints integers = op->imputed_value_int64s;
    sn_tensor *out = call->out[0];
    const int64_t count = sn_count(out);
    sn_copy_elements(out, 0, call->in[0], 0, count);
    for (int64_t i = 0; i < count; i++) {
        if (sn_type_is_float(out->type)) {
            const double value = sn_double_at(out, i);
            if (value == op->replaced_value_float ||
                (isnan(value) && isnan(op->replaced_value_float)))
                sn_tensor_write_floats(out, i, 1, &reals.values[i % reals.count]);
        } else if (sn_int_at(out, i) == op->replaced_value_int64) {
            sn_tensor_write_ints(out, i, 1, &integers.values[i % integers.count]);
        }
    }
    return SN_OK;
}

const sn_op sn_op_imputer =
    SN_ML_OP("Imputer", imputer, imputer_attrs, .inputs = { 1, 1 }, .outputs = { 1, 1 },
             .infer = imputer_infer, .run = imputer_run);

const sn_op sn_op_array_feature_extractor = {
    .name = "ArrayFeatureExtractor",
    .domain = SN_ML_DOMAIN,
    .since = 1,
    .inputs = { 2, 2 },
    .outputs = { 1, 1 },
    .infer = extractor_infer,
    .run = extractor_run,
};

const sn_op sn_op_binarizer =
    SN_ML_OP("Binarizer", binarizer, binarizer_attrs, .inputs = { 1, 1 }, .outputs = { 1, 1 },
             .infer = binarizer_infer, .run = binarizer_run);
