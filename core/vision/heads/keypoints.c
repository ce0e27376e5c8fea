/* The keypoints of the one object that fills the image, which is usually a detector's crop. */
#include "core/vision/heads/head.h"
#include "core/vision/task/result.h"

#define MOST_KEYPOINTS 100000

/* Gives the object's keypoints to fill in, or NULL if memory runs out. */
static sn_keypoint *add_object(sn_reading *reading, int64_t count, float score)
{
    sn_result *result = reading->result;
    const char *label = sn_result_label(result, &reading->recipe->labels, 0);
    sn_keypoint *points = sn_result_allocate(result, count, sizeof *points);
    sn_detection *found = label && points ? sn_result_add_detection(result) : NULL;
    if (!found)
        return NULL;
    *found = (sn_detection){ .label = label,
                             .score = score,
                             .box = { 0, 0, (float)result->width, (float)result->height },
                             .keypoint_count = (int)count,
                             .keypoints = points };
    return points;
}

static sn_keypoint keypoint_at(const sn_reading *reading, float x, float y, float score)
{
    const sn_point point = sn_to_image(reading, x, y);
    return (sn_keypoint){ point.x, point.y, score };
}

static sn_table read_checked(sn_reading *reading, const sn_output *output, int64_t rows)
{
    const int64_t columns = sn_output_count(output) / rows;
    const sn_table table = { sn_read_floats(reading, output), rows, columns, columns, 1 };
    sn_check_for_nan(reading, output, table);
    return table;
}

static bool is_real(const sn_output *output)
{
    return sn_type_is_float(output->type) || output->step != 0;
}

/* ---- Coordinates ---- */

static bool is_flat(const sn_output *output)
{
    for (int axis = 0; axis < output->rank; axis++)
        if (output->dims[axis] == sn_output_count(output))
            return true;
    return false;
}

static bool is_coordinates(const sn_output *output)
{
    const int64_t count = sn_output_count(output), last = sn_output_dim(output, -1);
    const bool is_list = sn_output_spans(output, 2) && (last == 2 || last == 3);
    return is_real(output) && count >= 2 && count <= MOST_KEYPOINTS && (is_flat(output) || is_list);
}

/* A face mesh or a hand of MediaPipe's. */
static bool has_depths(const sn_output *output)
{
    const int64_t count = sn_output_count(output);
    return is_flat(output) && count % 3 == 0 &&
           (count / 3 == 468 || count / 3 == 478 || count / 3 == 21);
}

/* It gives y, x and a score. */
static bool is_movenet(const sn_output *output)
{
    return output->rank == 4 && output->dims[2] == 17 && output->dims[3] == 3;
}

/* 0 if the output cannot hold the keypoints that the recipe states. */
static int64_t values_of_a_point(const sn_output *output, const sn_recipe *recipe)
{
    const int64_t count = sn_output_count(output);
    if (recipe->keypoint_count > 0)
        return count == (int64_t)recipe->keypoint_count * recipe->keypoint_values
                   ? recipe->keypoint_values
                   : 0;
    if (!is_flat(output))
        return sn_output_dim(output, -1);
    return has_depths(output) ? 3 : count % 2 == 0 ? 2 : count % 3 == 0 ? 3 : 0;
}

/* The first of the longest, as a head's pose or a box may come before them. */
static const sn_output *pick_coordinates(const sn_outputs *outputs, const sn_recipe *recipe)
{
    const sn_output *best = sn_pick_output(outputs, recipe, is_coordinates);
    for (int i = 0; best && !recipe->output && i < outputs->count; i++) {
        const sn_output *output = &outputs->items[i];
        if (sn_output_is_numeric(output) && is_coordinates(output) &&
            values_of_a_point(output, recipe) > 0 &&
            (sn_output_count(output) > sn_output_count(best) ||
             values_of_a_point(best, recipe) == 0))
            best = output;
    }
    return best && values_of_a_point(best, recipe) > 0 ? best : NULL;
}

/* The first output of one number says whether the object is there. */
static const sn_output *find_presence(const sn_outputs *outputs)
{
    for (int i = 0; i < outputs->count; i++) {
        const sn_output *output = &outputs->items[i];
        if (sn_output_is_numeric(output) && is_real(output) && sn_output_count(output) == 1)
            return output;
    }
    return NULL;
}

static sn_match match_landmarks(const sn_outputs *outputs, const sn_recipe *recipe)
{
    const sn_output *output = pick_coordinates(outputs, recipe);
    if (!output)
        return SN_NO_MATCH;
    const bool is_named = sn_output_is_called(output, "landmark") ||
                          sn_output_is_called(output, "keypoint") || recipe->keypoint_count > 0;
    const bool is_mediapipe = has_depths(output) && find_presence(outputs);
    const bool is_alone = outputs->count == 1 && (!is_flat(output) || is_movenet(output));
    return sn_match_if(is_mediapipe || is_alone || (is_named && outputs->count <= 2), 1);
}

static float read_presence(sn_reading *reading)
{
    const sn_output *output = find_presence(reading->outputs);
    if (!output)
        return 1;
    const sn_table value =
        sn_read_scores(reading, output, read_checked(reading, output, 1), SN_ACTIVATION_SIGMOID);
    return value.data ? value.data[0] : 1;
}

static sn_status read_landmarks(sn_reading *reading)
{
    const sn_recipe *recipe = reading->recipe;
    const sn_output *output = pick_coordinates(reading->outputs, recipe);
    const int64_t count = sn_output_count(output) / sn_max(values_of_a_point(output, recipe), 1);
    const sn_table values = read_checked(reading, output, count);
    const float presence = read_presence(reading);
    sn_keypoint *points = values.data ? add_object(reading, count, presence) : NULL;
    if (!points)
        return sn_fail_no_memory(reading->error);

    const sn_table places = sn_table_columns(values, 0, 2);
    const bool are_fractions = recipe->box_units == SN_UNITS_FRACTIONS ||
                               (recipe->box_units == SN_UNITS_AUTO &&
                                sn_table_is_within(places, -SN_MAX_FRACTION, SN_MAX_FRACTION));
    /* InsightFace counts from -1 to 1, which puts the middle of the points near 0. */
    double sum = 0;
    for (int64_t i = 0; i < count; i++)
        sum += (double)sn_table_at(places, i, 0) + sn_table_at(places, i, 1);
    const bool are_signed = are_fractions && recipe->box_units == SN_UNITS_AUTO &&
                            sum < 0.25 * 2 * (double)count &&
                            !sn_table_is_within(places, -0.25F, SN_MAX_FRACTION);
    const float shift = are_signed ? 1 : 0, span = 1 + shift;
    const float width = are_fractions ? (float)reading->placement.width / span : 1;
    const float height = are_fractions ? (float)reading->placement.height / span : 1;
    const bool has_scores = values.columns == 3 && !has_depths(output) &&
                            sn_table_is_within(sn_table_columns(values, 2, 1), 0, 1);
    const int x = is_movenet(output) ? 1 : 0;
    for (int64_t i = 0; i < count; i++)
        points[i] = keypoint_at(reading, (sn_table_at(values, i, x) + shift) * width,
                                (sn_table_at(values, i, 1 - x) + shift) * height,
                                has_scores ? sn_table_at(values, i, 2) : presence);
    return SN_OK;
}

/* ---- Heat maps ---- */

static bool is_heat_maps(const sn_output *output)
{
    return is_real(output) && output->rank == 4 && output->dims[0] == 1 && output->dims[1] > 0 &&
           output->dims[1] <= MOST_KEYPOINTS && output->dims[2] > 1 && output->dims[3] > 1;
}

static sn_match match_heat_maps(const sn_outputs *outputs, const sn_recipe *recipe)
{
    const sn_output *output = sn_pick_output(outputs, recipe, is_heat_maps);
    if (!output ||
        output->dims[2] * outputs->input_width != output->dims[3] * outputs->input_height)
        return SN_NO_MATCH;
    /* Class maps have the same shape, but not these counts at a quarter of the size. */
    const int64_t count = output->dims[1];
    const bool is_usual = (count == 17 || count == 26 || count == 68 || count == 98 ||
                           count == 106 || count == 133) &&
                          4 * output->dims[3] == outputs->input_width;
    return sn_match_if(sn_output_is_called(output, "heat") || is_usual, 1);
}

/* A quarter of a cell towards the higher neighbour, as in MMPose's MSRA codec. */
static float refine_peak(const float *peak, int64_t at, int64_t size, int64_t step)
{
    if (at < 1 || at + 1 >= size)
        return (float)at;
    const float slope = peak[step] - peak[-step];
    return (float)at + (slope > 0 ? 0.25F : slope < 0 ? -0.25F : 0);
}

static sn_status read_heat_maps(sn_reading *reading)
{
    const sn_output *output = sn_pick_output(reading->outputs, reading->recipe, is_heat_maps);
    const int64_t height = output->dims[2], width = output->dims[3];
    const sn_table maps = sn_read_scores(
        reading, output, read_checked(reading, output, output->dims[1]), SN_ACTIVATION_NONE);
    sn_keypoint *points = maps.data ? add_object(reading, maps.rows, 1) : NULL;
    if (!points)
        return sn_fail_no_memory(reading->error);
    const float cell = (float)reading->placement.width / (float)width;
    for (int64_t i = 0; i < maps.rows; i++) {
        const int64_t best = sn_table_best(maps, i);
        const float *peak = sn_table_cell(maps, i, best);
        points[i] = keypoint_at(reading, refine_peak(peak, best % width, width, 1) * cell,
                                refine_peak(peak, best / width, height, width) * cell, *peak);
    }
    return SN_OK;
}

/* ---- SimCC: for each keypoint, scores along x and along y ---- */

/* The index of the output for x, or -1. The other is for y. */
static int find_simcc_x(const sn_outputs *outputs)
{
    const sn_output *both = outputs->items;
    if (outputs->count != 2 || !sn_output_is_numeric(&both[0]) || !sn_output_is_numeric(&both[1]) ||
        !sn_is_table(&both[0]) || !sn_is_table(&both[1]) || both[0].dims[1] != both[1].dims[1] ||
        both[0].dims[1] < 1 || both[0].dims[1] > MOST_KEYPOINTS)
        return -1;
    const int x = sn_output_is_called(&both[0], "_y") || sn_output_is_called(&both[1], "_x");
    const int64_t across = both[x].dims[2], down = both[1 - x].dims[2];
    const bool fits = across * outputs->input_height == down * outputs->input_width;
    return fits && across > 0 && across >= outputs->input_width ? x : -1;
}

static sn_match match_simcc(const sn_outputs *outputs, const sn_recipe *recipe)
{
    (void)recipe;
    return find_simcc_x(outputs) >= 0 ? sn_match_if(true, 1) : SN_NO_MATCH;
}

static sn_status read_simcc(sn_reading *reading)
{
    const int x = find_simcc_x(reading->outputs);
    const sn_output *both = reading->outputs->items;
    const sn_table across = read_checked(reading, &both[x], both->dims[1]);
    const sn_table down = read_checked(reading, &both[1 - x], both->dims[1]);
    sn_keypoint *points = across.data && down.data ? add_object(reading, across.rows, 1) : NULL;
    if (!points)
        return sn_fail_no_memory(reading->error);
    const float bin = (float)reading->placement.width / (float)across.columns;
    for (int64_t i = 0; i < across.rows; i++) {
        const int64_t column = sn_table_best(across, i), row = sn_table_best(down, i);
        points[i] = keypoint_at(reading, (float)column * bin, (float)row * bin,
                                fminf(sn_table_at(across, i, column), sn_table_at(down, i, row)));
    }
    return SN_OK;
}

const sn_head sn_head_landmarks = {
    .name = "landmarks",
    .summary = "the coordinates of one object's keypoints",
    .task = SN_TASK_POSE,
    .flags = SN_HEAD_ONE_OBJECT,
    .match = match_landmarks,
    .read = read_landmarks,
};

const sn_head sn_head_heat_maps = {
    .name = "heatmaps",
    .summary = "[1,K,H,W]: a heat map for each of one object's keypoints",
    .task = SN_TASK_POSE,
    .flags = SN_HEAD_ONE_OBJECT,
    .match = match_heat_maps,
    .read = read_heat_maps,
};

const sn_head sn_head_simcc = {
    .name = "simcc",
    .summary = "[1,K,X] and [1,K,Y]: scores along both axes for one object's keypoints",
    .task = SN_TASK_POSE,
    .flags = SN_HEAD_ONE_OBJECT | SN_HEAD_FINAL_SCORES | SN_HEAD_MANY_OUTPUTS,
    .match = match_simcc,
    .read = read_simcc,
};
