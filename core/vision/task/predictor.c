#include "core/vision/task/predictor.h"

#include <stdlib.h>
#include <string.h>

#include "core/engine/tensor/tensor.h"
#include "core/vision/heads/dense.h"
#include "core/vision/page/page.h"
#include "core/vision/task/tiles.h"

/* ---- Creating ---- */

static sn_status check_recipe(const sn_model *model, const sn_recipe *recipe, sn_error *error)
{
    const sn_head *head = sn_head_find(recipe->head);
    if (recipe->task != SN_TASK_RAW && !(head && sn_head_does(head, recipe->task)))
        return sn_fail(error, SN_BAD_ARGUMENT, "the recipe has no head that does its task");
    if (recipe->input && sn_model_find_input(model, recipe->input) < 0)
        return sn_fail(error, SN_BAD_ARGUMENT, "the model has no input \"%s\"", recipe->input);
    if (recipe->keypoint_count < 0 || (recipe->keypoint_count > 0 && recipe->keypoint_values < 2))
        return sn_fail(error, SN_BAD_ARGUMENT, "a keypoint needs at least two values");
    if (recipe->top < 0 || recipe->max_detections < 0 || recipe->output_border < 0)
        return sn_fail(error, SN_BAD_ARGUMENT, "a count in the recipe is negative");
    if ((unsigned)recipe->columns > SN_COLUMNS_SCORE_BOX_CLASS)
        return sn_fail(error, SN_BAD_ARGUMENT, "the recipe has no known order of columns");
    if (head == &sn_head_sam && (recipe->stage_count == 0 || recipe->prompt_count == 0))
        return sn_fail(error, SN_BAD_ARGUMENT, "%s",
                       recipe->stage_count == 0
                           ? "SAM's encoder needs its decoder; add --then DECODER"
                           : "say what to segment, with --point X,Y or --box X1,Y1,X2,Y2");
    return sn_check_tiles(recipe, error);
}

static sn_status create_chain(sn_predictor *predictor, const sn_worker_options *given,
                              sn_error *error)
{
    const sn_worker_info first = sn_worker_describe(predictor->worker);
    const sn_worker_options alike = { .backend = first.backend,
                                      .isa = first.isa,
                                      .threads = first.threads,
                                      .precision = first.precision };
    return sn_chain_create(&predictor->recipe, given ? given : &alike, &predictor->chain, error);
}

sn_status sn_predictor_create(const sn_model *model, sn_worker *worker, const sn_recipe *recipe,
                              const sn_predictor_options *options, sn_predictor **out,
                              sn_error *error)
{
    static const sn_predictor_options defaults = { 0 };
    *out = NULL;
    options = options ? options : &defaults;
    sn_status status = check_recipe(model, recipe, error);
    if (status != SN_OK)
        return status;
    sn_predictor *predictor = calloc(1, sizeof *predictor);
    if (!predictor)
        return sn_fail_no_memory(error);
    predictor->worker = worker;
    predictor->recipe = *recipe;
    predictor->head = recipe->task != SN_TASK_RAW ? sn_head_find(recipe->head) : NULL;
    predictor->keep_outputs = options->keep_outputs && recipe->tile_width == 0;
    status = sn_outputs_declare(model, &predictor->arena, &predictor->outputs, error);
    if (status == SN_OK)
        status = sn_plan_feeds(predictor, options, error);
    if (status == SN_OK && recipe->stage_count > 0)
        status = create_chain(predictor, options->later_workers, error);
    if (status == SN_OK)
        *out = predictor;
    else
        sn_predictor_destroy(predictor);
    return status;
}

void sn_predictor_destroy(sn_predictor *predictor)
{
    if (!predictor)
        return;
    for (int i = 0; i < predictor->feed_count; i++) {
        const sn_predictor_feed *feed = &predictor->feeds[i];
        sn_error ignored;
        if (feed->tensor)
            sn_worker_set_input(predictor->worker, feed->port->name, NULL, &ignored);
        sn_tensor_destroy(feed->tensor);
    }
    sn_chain_destroy(predictor->chain);
    sn_arena_clear(&predictor->scratch);
    sn_arena_clear(&predictor->arena);
    free(predictor);
}

int sn_predictor_batch(const sn_predictor *predictor)
{
    return predictor->batch;
}

const sn_tensor *sn_predictor_input(const sn_predictor *predictor, const char *name)
{
    for (int i = 0; i < predictor->feed_count; i++)
        if (strcmp(predictor->feeds[i].port->name, name) == 0)
            return predictor->feeds[i].tensor;
    return NULL;
}

/* ---- Reading one entry of a finished run ---- */

static sn_status keep_outputs(const sn_predictor *predictor, int item, int slots, sn_result *result,
                              sn_error *error)
{
    sn_status status = SN_OK;
    for (int i = 0; status == SN_OK && i < sn_worker_output_count(predictor->worker); i++) {
        sn_tensor share = *sn_worker_output(predictor->worker, i);
        sn_output output = { 0 };
        sn_output_bind(&output, &share, item, slots);
        if (output.first > 0)
            share.data = sn_element(&share, output.first);
        share.dims[0] = output.dims[0];
        status = sn_result_add_output(result, sn_worker_output_name(predictor->worker, i), &share,
                                      error);
    }
    return status;
}

static sn_point told_size(const sn_predictor *predictor, const sn_placement *placement)
{
    if (predictor->target_size_is_given)
        return (sn_point){ (float)placement->image_width, (float)placement->image_height };
    for (int i = 0; i < predictor->feed_count; i++)
        if (predictor->feeds[i].role == SN_ROLE_TARGET_SIZE)
            return sn_target_size(&predictor->recipe, placement);
    return (sn_point){ (float)placement->width, (float)placement->height };
}

/* A head finds nothing in NaN, which would pass for an empty image, or blames its own layout. */
static sn_status refuse_nan(const sn_reading *reading, sn_status status)
{
    if (sn_outputs_are_nan(reading->outputs))
        return sn_fail(reading->error, SN_BAD_VALUE,
                       "the model gave nothing but NaN; check --scale, --mean and --std");
    if (reading->nan_output)
        return sn_fail(reading->error, SN_BAD_VALUE,
                       "the model gave NaN in \"%s\"; check --scale, --mean and --std",
                       reading->nan_output);
    return status;
}

/* A graph that is given the limit does not tell what it left out, so a full list counts. */
static bool is_full_by_the_graph(const sn_predictor *predictor, const sn_reading *reading)
{
    const int limit = predictor->recipe.max_detections;
    for (int i = 0; limit > 0 && i < predictor->feed_count; i++)
        if (predictor->feeds[i].role == SN_ROLE_MAX_DETECTIONS)
            return reading->candidate_count >= limit;
    return false;
}

static sn_status read_with_head(sn_predictor *predictor, const sn_placement *placement,
                                const sn_destination *destination, sn_error *error)
{
    const sn_head *head = predictor->head;
    const sn_point told = told_size(predictor, placement);
    sn_reading reading = { .recipe = &predictor->recipe,
                           .outputs = &predictor->outputs,
                           .placement = *placement,
                           .told_width = told.x,
                           .told_height = told.y,
                           .left = destination->left,
                           .top = destination->top,
                           .result = destination->result,
                           .chain = predictor->chain,
                           .scratch = &predictor->scratch,
                           .error = error };
    if (head->match(reading.outputs, reading.recipe).level == SN_MATCH_NO)
        return sn_head_refuse(head, reading.outputs, reading.recipe, error);
    sn_status status = head->read(&reading);
    if (status == SN_OK && predictor->scratch.failed)
        status = sn_fail_no_memory(error);
    status = refuse_nan(&reading, status);
    if (status == SN_OK)
        status = sn_add_detections(&reading);
    destination->result->is_truncated |= is_full_by_the_graph(predictor, &reading);
    sn_arena_clear(&predictor->scratch);
    predictor->scratch.failed = false;
    return status;
}

/* To a head, a map that leaves out a border is that of a smaller tensor, cropped from the input. */
static sn_placement without_border(const sn_predictor *predictor, sn_placement placement)
{
    const bool is_dense = predictor->head && (predictor->head->flags & SN_HEAD_DENSE);
    const int border = is_dense ? predictor->recipe.output_border : 0;
    placement.left -= border;
    placement.top -= border;
    placement.width -= 2 * border;
    placement.height -= 2 * border;
    return placement;
}

static sn_status read_item(sn_predictor *predictor, int item, int slots, const sn_placement *fed,
                           const sn_destination *destination, sn_error *error)
{
    const sn_placement placement = without_border(predictor, *fed);
    if (placement.width < 1 || placement.height < 1)
        return sn_fail(error, SN_BAD_SHAPE,
                       "nothing is left of %dx%d inside a --output-border of %d", fed->width,
                       fed->height, predictor->recipe.output_border);
    sn_outputs *outputs = &predictor->outputs;
    outputs->input_width = placement.width;
    outputs->input_height = placement.height;
    outputs->input_channels = sn_channels_count(predictor->recipe.preprocess.channels);
    for (int i = 0; i < outputs->count; i++) {
        const sn_tensor *tensor = sn_worker_output(predictor->worker, i);
        if (!tensor)
            return sn_fail(error, SN_BAD_ARGUMENT, "the worker has not finished a run");
        sn_output_bind(&outputs->items[i], tensor, item, slots);
    }
    sn_status status = SN_OK;
    if (predictor->keep_outputs)
        status = keep_outputs(predictor, item, slots, destination->result, error);
    if (status == SN_OK && predictor->head)
        status = read_with_head(predictor, &placement, destination, error);
    return status;
}

/* ---- Running ---- */

/* Places as many of the first images as can share a tensor. */
static sn_status gather_batch(sn_predictor *predictor, const sn_pixels *images, int count,
                              sn_batch *batch, sn_error *error)
{
    sn_placement *placements = predictor->placements;
    *batch = (sn_batch){ .recipe = &predictor->recipe, .images = images, .placements = placements };
    for (int i = 0; i < count && i < predictor->batch; i++) {
        const sn_status status =
            sn_placement_compute(&predictor->recipe.preprocess, images[i].width, images[i].height,
                                 &placements[i], error);
        if (status != SN_OK)
            return status;
        if (placements[i].width != placements[0].width ||
            placements[i].height != placements[0].height)
            break;
        batch->count++;
    }
    batch->slots = predictor->fixed_slots > 0 ? predictor->fixed_slots : batch->count;
    return SN_OK;
}

static bool outputs_follow_batch(const sn_predictor *predictor, int slots)
{
    for (int i = 0; i < sn_worker_output_count(predictor->worker); i++) {
        const sn_tensor *output = sn_worker_output(predictor->worker, i);
        if (output->rank == 0 || output->dims[0] != slots)
            return false;
    }
    return true;
}

static sn_status run_batch(sn_predictor *predictor, const sn_batch *batch, sn_error *error)
{
    sn_status status = SN_OK;
    for (int i = 0; status == SN_OK && i < predictor->feed_count; i++)
        status = sn_input_feed_batch(&predictor->feeds[i], batch, predictor->worker, error);
    if (status != SN_OK)
        return status;
    status = sn_worker_run(predictor->worker, error);
    for (int i = 0; status == SN_BAD_SHAPE && i < predictor->feed_count; i++)
        sn_input_explain_bad_shape(&predictor->feeds[i], batch, error);
    return status;
}

sn_status sn_predict(sn_predictor *predictor, const sn_pixels *images,
                     const sn_destination *destinations, int count, sn_error *error)
{
    sn_status status = SN_OK;
    for (int done = 0; status == SN_OK && done < count;) {
        sn_batch batch;
        status = gather_batch(predictor, images + done, count - done, &batch, error);
        batch.colors = predictor->colors ? predictor->colors + done : NULL;
        if (status == SN_OK)
            status = run_batch(predictor, &batch, error);
        /* Exporters often declare an open batch over a graph that only works for one image. */
        const bool failed_to_batch =
            status == SN_BAD_SHAPE ||
            (status == SN_OK && !outputs_follow_batch(predictor, batch.slots));
        if (batch.count > 1 && predictor->fixed_slots == 0 && failed_to_batch) {
            predictor->batch = 1;
            status = SN_OK;
            continue;
        }
        for (int i = 0; status == SN_OK && i < batch.count; i++)
            status = read_item(predictor, i, batch.slots, &batch.placements[i],
                               &destinations[done + i], error);
        done += batch.count;
    }
    return status;
}

static sn_status finish(const sn_predictor *predictor, sn_result *result, sn_error *error)
{
    return predictor->head == &sn_head_semantic ? sn_add_regions(&predictor->recipe, result, error)
                                                : SN_OK;
}

static sn_status predict_all(sn_predictor *predictor, const sn_pixels *images, int count,
                             sn_result **results, sn_error *error)
{
    sn_status status = SN_OK;
    if (predictor->recipe.tile_width > 0) {
        for (int i = 0; status == SN_OK && i < count; i++)
            status = sn_predict_tiled(predictor, &images[i], results[i], error);
        return status;
    }
    sn_destination *destinations = calloc((size_t)count + 1, sizeof *destinations);
    if (!destinations)
        return sn_fail_no_memory(error);
    for (int i = 0; i < count; i++)
        destinations[i].result = results[i];
    status = sn_predict(predictor, images, destinations, count, error);
    free(destinations);
    return status;
}

sn_status sn_predictor_run(sn_predictor *predictor, const sn_pixels *images, int count,
                           sn_result **results, sn_error *error)
{
    sn_status status = SN_OK;
    if (!predictor->recipe.input || count < 0)
        status = sn_fail(error, SN_BAD_ARGUMENT, "the model has no input that takes an image");
    for (int i = 0; i < count; i++) {
        results[i] = NULL;
        if (status == SN_OK)
            status = sn_result_create(predictor->recipe.task, images[i].width, images[i].height,
                                      &results[i], error);
    }
    if (status == SN_OK)
        status = predict_all(predictor, images, count, results, error);
    for (int i = 0; status == SN_OK && i < count; i++)
        status = finish(predictor, results[i], error);
    for (int i = 0; status == SN_OK && !predictor->takes_regions && i < count; i++)
        status = sn_check_is_one_line(&images[i], results[i], error);
    for (int i = 0; status == SN_OK && predictor->chain && i < count; i++)
        status = sn_chain_run(predictor->chain, &images[i], results[i], error);
    for (int i = 0; status != SN_OK && i < count; i++) {
        sn_result_destroy(results[i]);
        results[i] = NULL;
    }
    return status;
}

bool sn_predictor_converts_colors(const sn_predictor *predictor, const sn_pixels *image)
{
    /* Tiles and later stages go back to the image's own pixels. */
    const sn_recipe *recipe = &predictor->recipe;
    return recipe->tile_width == 0 && recipe->stage_count == 0 &&
           sn_converts_after_resize(image, &recipe->preprocess);
}

sn_status sn_predictor_run_with_colors(sn_predictor *predictor, const sn_pixels *images,
                                       const sn_color_transform *const *colors, int count,
                                       sn_result **results, sn_error *error)
{
    /* A transform is left over only where each image is fed whole, and so keeps its index. */
    for (int i = 0; i < count; i++)
        if (colors[i])
            predictor->colors = colors;
    const sn_status status = sn_predictor_run(predictor, images, count, results, error);
    predictor->colors = NULL;
    return status;
}

sn_status sn_predictor_read(sn_predictor *predictor, int item, int batch, int width, int height,
                            sn_result **out, sn_error *error)
{
    *out = NULL;
    if (item < 0 || item >= batch)
        return sn_fail(error, SN_BAD_ARGUMENT, "a batch of %d has no entry %d", batch, item);
    /* A model that takes no image still has classes or text to read. */
    const int across = (int)sn_max(width, 1), down = (int)sn_max(height, 1);
    const sn_placement placement = { across, down, across, down, across, down, 0, 0, 1, 1 };
    sn_destination destination = { 0 };
    sn_status status =
        sn_result_create(predictor->recipe.task, width, height, &destination.result, error);
    if (status == SN_OK)
        status = read_item(predictor, item, batch, &placement, &destination, error);
    if (status == SN_OK)
        status = finish(predictor, destination.result, error);
    if (status == SN_OK)
        *out = destination.result;
    else
        sn_result_destroy(destination.result);
    return status;
}
