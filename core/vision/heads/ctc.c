/* A line of text, read greedily: the best symbol of each step, without repeats and blanks. */
#include <string.h>

#include "core/vision/heads/head.h"
#include "core/vision/heads/reading_order.h"

/* [1, steps, symbols] or [steps, 1, symbols]. */
static bool is_steps(const sn_output *output)
{
    return output->rank == 3 && (output->dims[0] == 1 || output->dims[1] == 1) &&
           output->dims[2] > 1 && sn_type_is_float(output->type);
}

/* PaddleOCR's alphabets leave out the blank, and the space that comes last. */
static bool ends_with_unlisted_space(const sn_recipe *recipe, int64_t symbols)
{
    return recipe->background == SN_BACKGROUND_FIRST && recipe->labels.count == symbols - 2;
}

static sn_match match(const sn_outputs *outputs, const sn_recipe *recipe)
{
    const sn_output *output = sn_pick_output(outputs, recipe, is_steps);
    if (!output)
        return SN_NO_MATCH;
    const int64_t steps = output->dims[0] * output->dims[1], symbols = output->dims[2];
    const bool is_a_line = outputs->input_width >= 2 * outputs->input_height &&
                           outputs->input_height <= 64 && steps <= outputs->input_width;
    return sn_match_if(outputs->count == 1 && is_a_line && symbols > 10,
                       ends_with_unlisted_space(recipe, symbols)
                           ? symbols - 2
                           : sn_classes_among(recipe, symbols));
}

/* NULL for the blank. */
static const char *symbol_text(const sn_recipe *recipe, int64_t symbol, int64_t symbols)
{
    const bool blank_first = recipe->background == SN_BACKGROUND_FIRST;
    if (recipe->background != SN_BACKGROUND_NONE && symbol == (blank_first ? 0 : symbols - 1))
        return NULL;
    if (ends_with_unlisted_space(recipe, symbols) && symbol == symbols - 1)
        return " ";
    const bool is_shifted = blank_first && recipe->labels.count != symbols;
    const char *name = sn_labels_name(&recipe->labels, (int)symbol - is_shifted);
    /* An empty line in an alphabet is its space, which an editor has trimmed. */
    if (!name && !recipe->loose_labels)
        return " ";
    return name ? name : "\xEF\xBF\xBD"; /* the replacement character */
}

static sn_status join_symbols(sn_reading *reading, const char *const *symbols, int64_t count)
{
    int64_t length = 0;
    for (int64_t i = 0; i < count; i++)
        length += (int64_t)strlen(symbols[i]);
    char *end = sn_result_allocate(reading->result, length + 1, 1);
    if (!end)
        return sn_fail_no_memory(reading->error);
    reading->result->text = end;
    for (int64_t i = 0; i < count; i++)
        end = stpcpy(end, symbols[i]);
    return SN_OK;
}

static sn_status read_outputs(sn_reading *reading)
{
    const sn_recipe *recipe = reading->recipe;
    const sn_output *output = sn_pick_output(reading->outputs, recipe, is_steps);
    sn_table steps = sn_read_table(reading, output);
    const int64_t unlisted = steps.columns - recipe->labels.count;
    if (unlisted != 0 && unlisted != (recipe->background != SN_BACKGROUND_NONE) &&
        !ends_with_unlisted_space(recipe, steps.columns) && !recipe->loose_labels)
        return sn_fail(reading->error, SN_BAD_ARGUMENT,
                       "the alphabet has %d symbols, but the model has %lld; give its own with "
                       "--labels",
                       recipe->labels.count, (long long)steps.columns);
    steps = sn_read_scores(reading, output, steps,
                           sn_table_is_within(steps, 0, 1.01F) ? SN_ACTIVATION_NONE
                                                               : SN_ACTIVATION_SOFTMAX);
    const char **pieces = sn_arena_array(reading->scratch, steps.rows, sizeof *pieces);
    if (!steps.data || !pieces)
        return sn_fail_no_memory(reading->error);

    int64_t count = 0, previous = -1;
    double total_score = 0;
    for (int64_t step = 0; step < steps.rows; step++) {
        const int64_t symbol = sn_table_best(steps, step);
        const char *piece = symbol != previous ? symbol_text(recipe, symbol, steps.columns) : NULL;
        previous = symbol;
        if (!piece)
            continue;
        pieces[count++] = piece;
        total_score += sn_table_at(steps, step, symbol);
    }
    const float score = count > 0 ? (float)(total_score / (double)count) : 0;
    reading->result->text_score = score;
    if (recipe->conf > 0 && !(score > recipe->conf))
        count = 0;
    const sn_status status =
        recipe->text_order == SN_TEXT_READING
            ? sn_put_in_reading_order(pieces, count, reading->scratch, reading->error)
            : SN_OK;
    return status == SN_OK ? join_symbols(reading, pieces, count) : status;
}

const sn_head sn_head_ctc = {
    .name = "ctc",
    .summary = "[1,steps,symbols]: a line of text",
    .task = SN_TASK_TEXT,
    .flags = SN_HEAD_BACKGROUND,
    .match = match,
    .read = read_outputs,
};
