/* Outputs that are one vector: a score for each class, or an embedding. */
#include <stdlib.h>
#include <string.h>

#include "core/base/sort.h"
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
    return is_scores(output) && (output->has_keys || sn_output_is_called(output, "logits") ||
                                 sn_output_is_called(output, "prob"));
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

static bool fits_labels(const sn_output *output, const sn_recipe *recipe)
{
    return !recipe->loose_labels && recipe->labels.count > 1 &&
           sn_output_count(output) == recipe->labels.count;
}

/* Each sign outweighs those after it. */
static int rank_as_scores(const sn_output *output, const sn_recipe *recipe)
{
    return 8 * !sn_output_is_auxiliary(output) + 4 * fits_labels(output, recipe) +
           2 * is_named_scores(output) + !is_embedding(output);
}

/* The first of the best. `has_equal` says whether another ranks as high. */
static const sn_output *pick_scores(const sn_outputs *outputs, const sn_recipe *recipe,
                                    bool *has_equal)
{
    *has_equal = false;
    const sn_output *best = sn_pick_output(outputs, recipe, is_scores);
    for (int i = 0; best && !recipe->output && i < outputs->count; i++) {
        const sn_output *output = &outputs->items[i];
        if (output == best || !is_scores(output))
            continue;
        const int lead = rank_as_scores(output, recipe) - rank_as_scores(best, recipe);
        if (lead >= 0)
            *has_equal = lead == 0;
        best = lead > 0 ? output : best;
    }
    return best;
}

static bool has_only_vectors(const sn_outputs *outputs)
{
    for (int i = 0; i < outputs->count; i++)
        if (!is_scores(&outputs->items[i]))
            return false;
    return true;
}

static sn_match match(const sn_outputs *outputs, const sn_recipe *recipe)
{
    bool has_equal;
    const sn_output *output = pick_scores(outputs, recipe, &has_equal);
    if (!output)
        return SN_NO_MATCH;
    const int64_t count = sn_output_count(output);
    const bool has_background = recipe->background != SN_BACKGROUND_NONE;
    if (has_background && count < 2)
        return SN_NO_MATCH;
    const bool has_classes = output->has_keys || count == recipe->labels.count || count == 1000 ||
                             count == 1001 || (count == 1 && recipe->labels.count == 2);
    const bool is_alone = outputs->count == 1 || recipe->output || is_named_scores(output) ||
                          (!has_equal && fits_labels(output, recipe) && has_only_vectors(outputs));
    const bool is_one_chance = count == 1 && output->activation == SN_ACTIVATION_SIGMOID;
    /* A list of detections has one row while its length is open. */
    const bool could_be_scores =
        count > 1 && !is_embedding(output) && !sn_model_uses(outputs->model, "NonMaxSuppression");
    return sn_match_if(is_alone && (has_classes || is_one_chance || could_be_scores),
                       sn_classes_among(recipe, count));
}

static sn_activation usual_activation(const sn_recipe *recipe, const sn_output *output,
                                      sn_table scores)
{
    if (sn_output_ends_with(output, "Softmax") || sn_output_ends_with(output, "Sigmoid") ||
        (output->has_activated_part && !recipe->force_activation))
        return SN_ACTIVATION_NONE;
    if (scores.columns == 1)
        return SN_ACTIVATION_SIGMOID;
    const bool are_probabilities =
        sn_table_is_within(scores, 0, 1) && sn_row_sums_to_one(scores, 0);
    return are_probabilities ? SN_ACTIVATION_NONE : SN_ACTIVATION_SOFTMAX;
}

/* Best first, and the lower index on a tie. */
static bool comes_before(const sn_class *a, const sn_class *b)
{
    return a->score > b->score || (a->score == b->score && a->index < b->index);
}

static int compare_classes(const void *a, const void *b)
{
    return comes_before(b, a) - comes_before(a, b);
}

/* Lists the classes that may be reported. */
static int list_classes(const sn_recipe *recipe, sn_table scores, sn_class *classes)
{
    const int first_class = sn_drop_background(recipe, &scores);
    int count = 0;
    for (int column = 0; column < scores.columns; column++) {
        const sn_class class = { .index = first_class + column, .score = scores.data[column] };
        if (sn_recipe_wants_class(recipe, class.index) &&
            (recipe->conf == 0 || class.score > recipe->conf))
            classes[count++] = class;
    }
    return count;
}

static sn_status read_outputs(sn_reading *reading)
{
    const sn_recipe *recipe = reading->recipe;
    bool has_equal;
    sn_output output = *pick_scores(reading->outputs, recipe, &has_equal);
    const int64_t count = sn_output_count(&output);
    /* TensorFlow Lite's quantized softmax, where the graph does not state the scale. */
    if (output.type == SN_UINT8 && output.step == 0)
        output.step = 1.0F / 256;
    sn_table scores = { sn_read_floats(reading, &output), 1, count, count, 1 };
    if (scores.data)
        scores =
            sn_read_scores(reading, &output, scores, usual_activation(recipe, &output, scores));
    sn_class *ranked = sn_arena_array(reading->scratch, count + 1, sizeof *ranked);
    if (reading->scratch->failed || !scores.data)
        return sn_fail_no_memory(reading->error);
    if (reading->nan_output)
        return SN_OK;

    /* One score for two classes is the probability of the second. */
    const float both[] = { 1 - scores.data[0], scores.data[0] };
    if (count == 1 && recipe->class_count == 2) {
        if (!sn_table_is_within(scores, 0, 1))
            return sn_fail(reading->error, SN_BAD_ARGUMENT,
                           "one score for two labels must be a probability, not %g; give "
                           "--activation sigmoid",
                           both[1]);
        scores = (sn_table){ both, 1, 2, 2, 1 };
    }
    const int listed = list_classes(recipe, scores, ranked);
    sn_sort(ranked, (size_t)listed, sizeof *ranked, compare_classes);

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
    .flags = SN_HEAD_BACKGROUND,
    .match = match,
    .read = read_outputs,
};

/* ---- Embeddings ---- */

static bool is_vector(const sn_output *output)
{
    return is_scores(output) && sn_output_count(output) > 1;
}

static bool is_embedding_vector(const sn_output *output)
{
    return is_vector(output) && is_embedding(output);
}

static const sn_output *pick_embedding(const sn_outputs *outputs, const sn_recipe *recipe)
{
    const sn_output *evident = sn_pick_output(outputs, recipe, is_embedding_vector);
    return evident ? evident : sn_pick_output(outputs, recipe, is_vector);
}

static sn_match match_embedding(const sn_outputs *outputs, const sn_recipe *recipe)
{
    const sn_output *output = pick_embedding(outputs, recipe);
    if (!output)
        return SN_NO_MATCH;
    /* ArcFace and its kin may end in a plain product, as a classifier does. */
    const int64_t count = sn_output_count(output);
    const bool is_of_a_face = outputs->input_height == 112 && outputs->input_width <= 112 &&
                              (count == 128 || count == 256 || count == 512) &&
                              output->activation == SN_ACTIVATION_NONE;
    const bool has_classes = recipe->labels.count > 0 || is_named_scores(output) ||
                             match(outputs, recipe).level == SN_MATCH_LIKELY;
    const bool is_unlabelled_face =
        is_of_a_face && recipe->labels.count == 0 && !is_named_scores(output);
    return sn_match_if((is_embedding(output) && !has_classes) || is_unlabelled_face, 0);
}

static sn_status read_embedding(sn_reading *reading)
{
    const sn_output *output = pick_embedding(reading->outputs, reading->recipe);
    const int64_t count = sn_output_count(output);
    const sn_table values = { sn_read_floats(reading, output), 1, count, count, 1 };
    sn_result *result = reading->result;
    result->embedding = sn_result_allocate(result, count, sizeof(float));
    if (!values.data || !result->embedding)
        return sn_fail_no_memory(reading->error);
    sn_check_for_nan(reading, output, values);
    memcpy(result->embedding, values.data, (size_t)count * sizeof(float));
    result->embedding_size = (int)count;
    return SN_OK;
}

const sn_head sn_head_embedding = {
    .name = "embedding",
    .summary = "a vector that stands for the image",
    .task = SN_TASK_EMBED,
    .flags = SN_HEAD_ONE_OBJECT | SN_HEAD_FINAL_SCORES,
    .match = match_embedding,
    .read = read_embedding,
};
