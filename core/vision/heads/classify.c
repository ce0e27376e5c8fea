/* One score for each class. */
#include <stdlib.h>

#include "core/vision/heads/head.h"
#include "core/vision/task/result.h"

/* [C], [1, C], [1, C, 1, 1] and the like. */
static bool is_scores(const sn_output *output)
{
    const int64_t count = sn_output_count(output);
    const bool is_number =
        sn_type_is_float(output->type) || output->type == SN_UINT8 || output->type == SN_INT8;
    for (int axis = 0; is_number && axis < output->rank; axis++)
        if (output->dims[axis] == count)
            return count > 0 && count <= INT32_MAX;
    return false;
}

static bool is_named_scores(const sn_output *output)
{
    return is_scores(output) &&
           (sn_output_is_called(output, "logits") || sn_output_is_called(output, "prob"));
}

static const sn_output *pick_scores(const sn_outputs *outputs, const sn_recipe *recipe)
{
    const sn_output *named = sn_pick_output(outputs, recipe, is_named_scores);
    return named ? named : sn_pick_output(outputs, recipe, is_scores);
}

/* A network that ends by pooling or normalising gives an embedding, not scores. */
static bool is_embedding(const sn_output *output)
{
    static const char *const endings[] = { "GlobalAveragePool",
                                           "AveragePool",
                                           "ReduceMean",
                                           "LayerNormalization",
                                           "Div",
                                           "LpNormalization",
                                           "BatchNormalization",
                                           "Gather",
                                           "Relu",
                                           "Tanh" };
    for (int i = 0; i < SN_COUNT_OF(endings); i++)
        if (sn_output_ends_with(output, endings[i]))
            return true;
    return sn_output_is_called(output, "embed") || sn_output_is_called(output, "feature");
}

static sn_match match(const sn_outputs *outputs, const sn_recipe *recipe)
{
    const sn_output *output = pick_scores(outputs, recipe);
    if (!output)
        return SN_NO_MATCH;
    const int64_t count = sn_output_count(output);
    const bool has_classes = count == recipe->labels.count || count == 1000 || count == 1001;
    const bool is_alone = outputs->count == 1 || recipe->output || is_named_scores(output);
    const bool is_one_chance = count == 1 && sn_output_ends_with(output, "Sigmoid");
    const bool could_be_scores = count > 1 && !is_embedding(output);
    return sn_match_if(is_alone && (has_classes || is_one_chance || could_be_scores), count);
}

static double sum_of(sn_table scores)
{
    double sum = 0;
    for (int64_t i = 0; i < scores.columns; i++)
        sum += scores.data[i];
    return sum;
}

static sn_activation choose_activation(const sn_output *output, sn_table scores)
{
    if (sn_output_ends_with(output, "Softmax") || sn_output_ends_with(output, "Sigmoid"))
        return SN_ACTIVATION_NONE;
    if (scores.columns == 1)
        return SN_ACTIVATION_SIGMOID;
    const bool are_probabilities =
        sn_table_is_within(scores, 0, 1) && fabs(sum_of(scores) - 1) < 0.02;
    return are_probabilities ? SN_ACTIVATION_NONE : SN_ACTIVATION_SOFTMAX;
}

/* Best first, the lower index on a tie, and NaN last. */
static bool comes_before(const sn_class *a, const sn_class *b)
{
    if (isnan(a->score) != isnan(b->score))
        return isnan(b->score);
    return a->score > b->score || (!(a->score < b->score) && a->index < b->index);
}

static int compare_classes(const void *a, const void *b)
{
    return comes_before(b, a) - comes_before(a, b);
}

/* Lists the classes that may be reported. */
static int list_classes(const sn_recipe *recipe, sn_table scores, sn_class *classes)
{
    int count = 0;
    for (int index = 0; index < scores.columns; index++)
        if (sn_recipe_wants_class(recipe, index))
            classes[count++] = (sn_class){ .index = index, .score = scores.data[index] };
    return count;
}

static sn_status read_outputs(sn_reading *reading)
{
    const sn_recipe *recipe = reading->recipe;
    sn_output output = *pick_scores(reading->outputs, recipe);
    const int64_t count = sn_output_count(&output);
    /* TensorFlow Lite's quantised softmax, where the graph does not state the scale. */
    if (output.type == SN_UINT8 && output.step == 0)
        output.step = 1.0F / 256;
    sn_table scores = { sn_read_floats(reading, &output), 1, count, count, 1 };
    if (scores.data && recipe->activation != SN_ACTIVATION_AUTO)
        scores = sn_table_activate(reading, scores, recipe->activation);
    else if (scores.data)
        scores = sn_table_activate(reading, scores, choose_activation(&output, scores));
    sn_class *ranked = sn_arena_array(reading->scratch, count, sizeof *ranked);
    if (reading->scratch->failed || !scores.data)
        return sn_fail_no_memory(reading->error);

    const int listed = list_classes(recipe, scores, ranked);
    qsort(ranked, (size_t)listed, sizeof *ranked, compare_classes);
    if (listed > 0 && isnan(ranked[0].score))
        return sn_fail(reading->error, SN_BAD_VALUE, "the scores in \"%s\" are NaN", output.name);

    sn_result *result = reading->result;
    const int top = (int)sn_min(recipe->top, listed);
    result->classes = sn_result_allocate(result, top, sizeof *result->classes);
    for (int i = 0; result->classes && i < top; i++) {
        ranked[i].label = sn_result_label(result, &recipe->labels, ranked[i].index);
        if (ranked[i].label)
            result->classes[result->class_count++] = ranked[i];
    }
    return result->class_count == top ? SN_OK : sn_fail_no_memory(reading->error);
}

const sn_head sn_head_classify = {
    .name = "classify",
    .summary = "one score for each class",
    .task = SN_TASK_CLASSIFY,
    .match = match,
    .read = read_outputs,
};
