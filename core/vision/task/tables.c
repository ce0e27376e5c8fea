/* Reading outputs as tables of floats. */
#include "core/vision/task/reading.h"

const float *sn_read_floats(sn_reading *reading, const sn_output *output)
{
    const int64_t count = sn_output_count(output);
    if (output->type == SN_FLOAT32 && count > 0)
        return (const float *)sn_tensor_data(output->tensor) + output->first;
    float *values = sn_arena_array(reading->scratch, count, sizeof *values);
    if (!values)
        return NULL;
    sn_tensor_read_floats(output->tensor, output->first, count, values);
    for (int64_t i = 0; output->step != 0 && i < count; i++)
        values[i] = (values[i] - output->zero_point) * output->step;
    return values;
}

sn_table sn_read_table(sn_reading *reading, const sn_output *output)
{
    const int64_t columns = sn_output_dim(output, -1);
    const int64_t rows = columns > 0 ? sn_output_count(output) / columns : 0;
    return (sn_table){ sn_read_floats(reading, output), rows, columns, columns, 1 };
}

int64_t sn_table_best(sn_table table, int64_t row)
{
    const float *values = sn_table_cell(table, row, 0);
    float highest = -INFINITY;
    int64_t best = 0;
    for (int64_t column = 0; column < table.columns; column++) {
        if (values[column * table.column_step] > highest) {
            highest = values[column * table.column_step];
            best = column;
        }
    }
    return best;
}

static void softmax_row(sn_table table, int64_t row, float *out)
{
    const float highest = sn_table_at(table, row, sn_table_best(table, row));
    double sum = 0;
    for (int64_t column = 0; column < table.columns; column++) {
        out[column] = expf(sn_table_at(table, row, column) - highest);
        sum += out[column];
    }
    for (int64_t column = 0; column < table.columns; column++)
        out[column] = (float)(out[column] / sum);
}

sn_table sn_table_activate(sn_reading *reading, sn_table table, sn_activation activation)
{
    const bool changes = activation == SN_ACTIVATION_SOFTMAX || activation == SN_ACTIVATION_SIGMOID;
    if (!changes || !table.data || table.columns == 0)
        return table;
    float *values = sn_arena_array(reading->scratch, table.rows * table.columns, sizeof *values);
    for (int64_t row = 0; values && row < table.rows; row++) {
        float *out = values + row * table.columns;
        if (activation == SN_ACTIVATION_SOFTMAX)
            softmax_row(table, row, out);
        else
            for (int64_t column = 0; column < table.columns; column++)
                out[column] = sn_sigmoid(sn_table_at(table, row, column));
    }
    return (sn_table){ values, table.rows, table.columns, table.columns, 1 };
}

bool sn_table_is_within(sn_table table, float low, float high)
{
    for (int64_t row = 0; table.data && row < table.rows; row++)
        for (int64_t column = 0; column < table.columns; column++)
            if (sn_table_at(table, row, column) < low || sn_table_at(table, row, column) > high)
                return false;
    return true;
}

int64_t sn_classes_among(const sn_recipe *recipe, int64_t columns)
{
    const bool is_a_class =
        recipe->background == SN_BACKGROUND_NONE || recipe->labels.count == columns;
    return is_a_class ? columns : columns - 1;
}

int sn_drop_background(const sn_recipe *recipe, sn_table *scores)
{
    if (recipe->background == SN_BACKGROUND_NONE)
        return 0;
    /* Line K of the labels names class K, whether or not the background has a line. */
    const bool has_label = recipe->labels.count == scores->columns;
    const bool is_first = recipe->background == SN_BACKGROUND_FIRST;
    *scores = sn_table_columns(*scores, is_first ? 1 : 0, scores->columns - 1);
    return is_first && has_label ? 1 : 0;
}

sn_status sn_check_class_is_named(const sn_recipe *recipe, int index, sn_error *error)
{
    const sn_labels *labels = &recipe->labels;
    /* Where the count of classes is known, the labels were held to it before the run. */
    if (labels->count == 0 || recipe->class_count > 0 || recipe->loose_labels)
        return SN_OK;
    if (index >= labels->count)
        return sn_fail(error, SN_BAD_ARGUMENT,
                       "the model found class %d, but the labels end at class %d, so they are not "
                       "its own; give its --labels, or --background first if it counts from 1",
                       index, labels->count - 1);
    if (index == 0 && !labels->names[0])
        return sn_fail(error, SN_BAD_ARGUMENT,
                       "the model found class 0, but its labels were taken to start at 1; give "
                       "--background none if it counts from 0");
    return SN_OK;
}
