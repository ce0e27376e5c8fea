/* From a model's values to scores: activated once, and never NaN. */
#include "core/vision/task/reading.h"

#define LANES 16
/* So many logits never all lie between 0 and 1. */
#define TELLING_COUNT 64

/* In blocks of a fixed size, which compilers turn into vector instructions. */
static bool holds_nan(const float *values, int64_t count)
{
    int found[LANES] = { 0 }, any = 0;
    int64_t at = 0;
    for (; at + LANES <= count; at += LANES)
        for (int i = 0; i < LANES; i++)
            found[i] |= isnan(values[at + i]);
    for (int i = 0; at > 0 && i < LANES; i++)
        any |= found[i];
    for (; at < count; at++)
        any |= isnan(values[at]);
    return any != 0;
}

void sn_check_for_nan(sn_reading *reading, const sn_output *output, sn_table values)
{
    if (!values.data || values.rows == 0 || values.columns == 0)
        return;
    if (values.column_step != 1)
        values = sn_table_transpose(values);
    if (values.row_step == values.columns) {
        values.columns *= values.rows;
        values.rows = 1;
    }
    for (int64_t row = 0; !reading->nan_output && row < values.rows; row++)
        if (holds_nan(sn_table_cell(values, row, 0), values.columns))
            reading->nan_output = output->name;
}

bool sn_row_sums_to_one(sn_table table, int64_t row)
{
    double sum = 0;
    for (int64_t column = 0; column < table.columns; column++)
        sum += sn_table_at(table, row, column);
    /* Quantization rounds each of a softmax's values. */
    return fabs(sum - 1) < 0.02;
}

static bool are_activated(const sn_output *output, sn_table values, sn_activation asked)
{
    if (output->activation != SN_ACTIVATION_NONE)
        return true;
    if (!values.data || values.rows == 0 || !sn_table_is_within(values, 0, 1.01F))
        return false;
    return output->has_activated_part || values.rows * values.columns >= TELLING_COUNT ||
           (asked == SN_ACTIVATION_SOFTMAX && values.columns > 1 && sn_row_sums_to_one(values, 0));
}

sn_table sn_read_scores(sn_reading *reading, const sn_output *output, sn_table values,
                        sn_activation usual)
{
    const sn_recipe *recipe = reading->recipe;
    sn_activation activation =
        recipe->activation != SN_ACTIVATION_AUTO ? recipe->activation : usual;
    if (activation != SN_ACTIVATION_NONE && !recipe->force_activation) {
        if (are_activated(output, values, activation))
            activation = SN_ACTIVATION_NONE;
        else if (values.columns == 1)
            activation = SN_ACTIVATION_SIGMOID; /* the softmax of one logit beside a 0 */
    }
    const sn_table scores = sn_table_activate(reading, values, activation);
    sn_check_for_nan(reading, output, scores);
    /* Logits show on an image with no object too, where nearly all are far below 0. */
    if (recipe->activation == SN_ACTIVATION_AUTO && scores.data && scores.rows > 0 &&
        scores.columns > 0)
        reading->first_score = fminf(reading->first_score, sn_table_at(scores, 0, 0));
    return scores;
}
