/* Semantic segmentation: for each pixel the scores of every class, the probability of the only
 * one, or a class number. */
#include "core/vision/heads/dense.h"
#include "core/vision/task/result.h"

static bool holds_class_numbers(sn_dense dense)
{
    const bool is_integer = sn_type_is_integer(dense.output->type) && dense.output->step == 0;
    return dense.channels == 1 && (is_integer || sn_output_ends_with(dense.output, "ArgMax"));
}

bool sn_holds_class_numbers(const sn_outputs *outputs, const sn_recipe *recipe)
{
    return holds_class_numbers(sn_find_dense(outputs, recipe));
}

static sn_match match(const sn_outputs *outputs, const sn_recipe *recipe)
{
    const sn_dense dense = sn_find_dense(outputs, recipe);
    if (!dense.output || dense.channels > SN_UNLABELLED)
        return SN_NO_MATCH;
    if (holds_class_numbers(dense))
        return sn_match_if(dense.output->type != SN_UINT8 ||
                               sn_output_ends_with(dense.output, "ArgMax"),
                           dense.output->choice_count);
    const bool is_enlarged = sn_output_ends_with(dense.output, "Resize") && dense.channels != 3;
    const bool is_classes = dense.channels == recipe->labels.count || is_enlarged ||
                            sn_output_ends_with(dense.output, "Softmax");
    const bool is_fine = 8 * dense.width >= outputs->input_width;
    return sn_match_if(dense.channels > 1 && is_classes && is_fine, dense.channels);
}

typedef struct {
    sn_table scores;
    const uint8_t *best; /* for each cell */
    int width;
    bool holds_numbers;
    /* The classes of the two states of a map that only says yes or no. */
    bool is_binary;
    uint8_t off, on;
} class_grid;

/* With one label, that is the class of what is on. With two, the first is the class of the rest. */
static void choose_states(const sn_recipe *recipe, class_grid *grid)
{
    const bool has_one_label = recipe->labels.count == 1 && !recipe->loose_labels;
    grid->is_binary = grid->holds_numbers ? has_one_label : grid->scores.columns == 1;
    const bool names_both = !grid->holds_numbers && recipe->class_count == 2;
    grid->off = names_both ? 0 : SN_UNLABELLED;
    grid->on = names_both ? 1 : 0;
}

static sn_status check_class_numbers(const sn_reading *reading, const class_grid *grid)
{
    const sn_recipe *recipe = reading->recipe;
    float highest = 0;
    for (int64_t cell = 0; cell < grid->scores.rows; cell++) {
        const float value = grid->scores.data[cell];
        highest = value > highest && value != SN_UNLABELLED ? value : highest;
    }
    if (highest > SN_UNLABELLED && !recipe->loose_labels)
        return sn_fail(reading->error, SN_BAD_ARGUMENT,
                       "the model found class %g, and a map holds only those below %d; --task raw "
                       "gives its numbers as they are",
                       highest, SN_UNLABELLED);
    if (grid->is_binary && highest > 1)
        return sn_fail(reading->error, SN_BAD_ARGUMENT,
                       "the model found class %g, but has one label; give its own --labels",
                       highest);
    const bool may_lack_a_label = !grid->is_binary && highest > 0 && highest < SN_UNLABELLED;
    return may_lack_a_label ? sn_check_class_is_named(recipe, (int)highest, reading->error) : SN_OK;
}

static uint8_t class_of_cell(const class_grid *grid, int64_t cell)
{
    const float value = sn_table_at(grid->scores, cell, 0);
    if (grid->is_binary)
        return value > 0.5F ? grid->on : grid->off;
    if (grid->holds_numbers)
        return value >= 0 && value < SN_UNLABELLED ? (uint8_t)value : SN_UNLABELLED;
    return (uint8_t)sn_table_best(grid->scores, cell);
}

/* Scores are enlarged before they are compared, which gives smooth borders. */
static uint8_t class_of_pixel(const class_grid *grid, sn_grid_tap x, sn_grid_tap y)
{
    const int64_t above = (int64_t)y.low * grid->width, below = (int64_t)y.high * grid->width;
    const int64_t cells[4] = { above + x.low, above + x.high, below + x.low, below + x.high };
    if (grid->holds_numbers)
        return grid->best[cells[2 * (y.weight >= 0.5F) + (x.weight >= 0.5F)]];
    const uint8_t first = grid->best[cells[0]];
    if (first == grid->best[cells[1]] && first == grid->best[cells[2]] &&
        first == grid->best[cells[3]])
        return first;

    float highest = grid->is_binary ? 0.5F : -INFINITY;
    uint8_t best = SN_UNLABELLED;
    for (int index = 0; index < grid->scores.columns; index++) {
        float corners[4];
        for (int i = 0; i < 4; i++)
            corners[i] = sn_table_at(grid->scores, cells[i], index);
        const float score = sn_blend(sn_blend(corners[0], corners[1], x.weight),
                                     sn_blend(corners[2], corners[3], x.weight), y.weight);
        if (score > highest) {
            highest = score;
            best = (uint8_t)index;
        }
    }
    if (grid->is_binary)
        return best == 0 ? grid->on : grid->off;
    return best;
}

static sn_status read_outputs(sn_reading *reading)
{
    const sn_dense dense = sn_find_dense(reading->outputs, reading->recipe);
    const int width = reading->placement.image_width, height = reading->placement.image_height;
    class_grid grid = { .scores = sn_read_dense(reading, dense),
                        .width = dense.width,
                        .holds_numbers = holds_class_numbers(dense) };
    choose_states(reading->recipe, &grid);
    if (dense.channels == 1 && !grid.holds_numbers)
        grid.scores = sn_dense_probabilities(reading, dense, grid.scores);
    else
        sn_check_for_nan(reading, dense.output, grid.scores);
    sn_status status = sn_check_border(reading, dense);
    if (status == SN_OK && grid.holds_numbers && grid.scores.data)
        status = check_class_numbers(reading, &grid);
    if (status != SN_OK)
        return status;
    uint8_t *best = sn_arena_array(reading->scratch, grid.scores.rows, 1);
    const sn_grid_tap *xs = sn_grid_taps(reading, 0, dense.width, 0, width);
    const sn_grid_tap *ys = sn_grid_taps(reading, 1, dense.height, 0, height);
    const sn_pixels *image = sn_result_add_image(reading->result, width, height, SN_PIXELS_GRAY);
    if (reading->scratch->failed || !image)
        return sn_fail_no_memory(reading->error);

    for (int64_t cell = 0; cell < grid.scores.rows; cell++)
        best[cell] = class_of_cell(&grid, cell);
    grid.best = best;
    for (int y = 0; y < height; y++) {
        uint8_t *row = sn_pixels_row(image, y);
        for (int x = 0; x < width; x++)
            row[x] = xs[x].is_seen && ys[y].is_seen ? class_of_pixel(&grid, xs[x], ys[y])
                                                    : SN_UNLABELLED;
    }
    return SN_OK;
}

typedef struct {
    int left, top, right, bottom; /* `right` is 0 for a class with no pixel */
} extent;

static void measure_classes(const sn_pixels *classes, extent extents[SN_UNLABELLED + 1])
{
    for (int y = 0; y < classes->height; y++) {
        const uint8_t *row = sn_pixels_row(classes, y);
        for (int x = 0; x < classes->width; x++) {
            extent *seen = &extents[row[x]];
            if (seen->right == 0)
                *seen = (extent){ .left = x, .top = y };
            seen->left = (int)sn_min(seen->left, x);
            seen->right = (int)sn_max(seen->right, x + 1);
            seen->bottom = y + 1;
        }
    }
}

static void erase_class(const sn_pixels *classes, int index, extent at)
{
    for (int y = at.top; y < at.bottom; y++) {
        uint8_t *row = sn_pixels_row(classes, y);
        for (int x = at.left; x < at.right; x++)
            row[x] = row[x] == index ? SN_UNLABELLED : row[x];
    }
}

sn_status sn_add_regions(const sn_recipe *recipe, sn_result *result, sn_error *error)
{
    extent extents[SN_UNLABELLED + 1] = { 0 };
    measure_classes(result->picture, extents);
    for (int index = 0; index < SN_UNLABELLED; index++) {
        const extent at = extents[index];
        if (at.right == 0)
            continue;
        if (!sn_recipe_wants_class(recipe, index)) {
            erase_class(result->picture, index, at);
            continue;
        }
        const char *label = sn_result_label(result, &recipe->labels, index);
        sn_mask *mask =
            sn_result_add_mask(result, at.left, at.top, at.right - at.left, at.bottom - at.top);
        sn_detection *region = sn_result_add_detection(result);
        if (!label || !mask || !region)
            return sn_fail_no_memory(error);
        *region = (sn_detection){
            .index = index,
            .label = label,
            .score = 1,
            .box = { (float)at.left, (float)at.top, (float)at.right, (float)at.bottom },
            .mask = mask,
        };
        for (int y = 0; y < mask->height; y++) {
            const uint8_t *row = sn_pixels_row(result->picture, mask->y + y);
            for (int x = 0; x < mask->width; x++)
                mask->on[(int64_t)y * mask->width + x] = row[mask->x + x] == index;
        }
    }
    return SN_OK;
}

const sn_head sn_head_semantic = {
    .name = "semantic",
    .summary = "[1,classes,H,W]: scores or a class number for each pixel",
    .task = SN_TASK_SEGMENT,
    .flags = SN_HEAD_DENSE,
    .match = match,
    .read = read_outputs,
};
