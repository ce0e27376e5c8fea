/* Tiles for detectors, with SAHI's grid, whole-image pass and merging. */
#include "core/vision/task/tiles.h"

#include <string.h>

#include "sennet_nms.h"

#define MERGE_OVERLAP 0.5F
/* Below this threshold there are so many weak boxes that merging would only inflate good ones. */
#define LOWEST_CONF_TO_MERGE 0.1F
#define TILES_AT_ONCE 64

sn_status sn_check_tiles(const sn_recipe *recipe, sn_error *error)
{
    if (recipe->tile_width == 0 && recipe->tile_height == 0)
        return SN_OK;
    if (recipe->tile_width < 1 || recipe->tile_height < 1)
        return sn_fail(error, SN_BAD_ARGUMENT, "--tile needs a width and a height");
    if (!(recipe->tile_overlap >= 0 && recipe->tile_overlap < 1))
        return sn_fail(error, SN_BAD_ARGUMENT, "--tile-overlap must be from 0 to below 1");
    if (!sn_task_finds_objects(recipe->task) && recipe->task != SN_TASK_IMAGE)
        return sn_fail(error, SN_BAD_ARGUMENT,
                       "--tile is for models that give objects or images, not for the task %s",
                       sn_task_name(recipe->task));
    if (sn_head_find(recipe->head) == &sn_head_db)
        return sn_fail(error, SN_BAD_ARGUMENT,
                       "tiles would cut lines of text apart; for small print, raise --max-area");
    if (recipe->task == SN_TASK_IMAGE && recipe->output_range == SN_RANGE_STRETCH)
        return sn_fail(error, SN_BAD_ARGUMENT,
                       "tiles cannot be joined when each is stretched to its own range; give "
                       "another --output-range, or leave out --tile");
    return SN_OK;
}

static sn_tile_axis lay_tiles(int length, int size, int border, float overlap)
{
    length -= 2 * border;
    size -= 2 * border;
    /* The share was typed in decimal: 0.7F must not give 699 pixels of 1000. */
    const int shared = (int)(size * (round(overlap * 1e6) / 1e6));
    sn_tile_axis axis = { length, (int)sn_min(size, length), (int)sn_max(size - shared, 1), 1,
                          border };
    axis.count += (int)sn_divide_up(length - axis.size, axis.step);
    return axis;
}

/* The recipe's border is in pixels of the tensor, to which a tile may be resized. */
static sn_status measure_border(const sn_predictor *predictor, const sn_pixels *image,
                                int border[2], sn_error *error)
{
    const sn_recipe *recipe = &predictor->recipe;
    border[0] = border[1] = 0;
    if (recipe->output_border == 0 || !(predictor->head->flags & SN_HEAD_DENSE))
        return SN_OK;
    const sn_pixels tile = { .width = (int)sn_min(recipe->tile_width, image->width),
                             .height = (int)sn_min(recipe->tile_height, image->height) };
    sn_placement placed;
    const sn_status status =
        sn_placement_compute(&recipe->preprocess, tile.width, tile.height, &placed, error);
    if (status != SN_OK)
        return status;
    const double across = round((double)recipe->output_border * tile.width / placed.resized_width);
    const double down = round((double)recipe->output_border * tile.height / placed.resized_height);
    if (2 * across >= tile.width || 2 * down >= tile.height)
        return sn_fail(error, SN_BAD_SHAPE,
                       "the model trims %d pixels from each side, which leaves nothing of %dx%d; "
                       "give a larger --tile or image",
                       recipe->output_border, tile.width, tile.height);
    border[0] = (int)across;
    border[1] = (int)down;
    return SN_OK;
}

static sn_status run_tiles(sn_predictor *predictor, const sn_pixels *image, sn_tile_axis across,
                           sn_tile_axis down, sn_result *result, sn_error *error)
{
    const int64_t total = (int64_t)across.count * down.count;
    sn_status status = SN_OK;
    for (int64_t first = 0; status == SN_OK && first < total; first += TILES_AT_ONCE) {
        const int count = (int)sn_min(TILES_AT_ONCE, total - first);
        sn_pixels tiles[TILES_AT_ONCE];
        sn_destination destinations[TILES_AT_ONCE];
        for (int i = 0; i < count; i++) {
            const int left = sn_tile_start(across, (int)((first + i) % across.count));
            const int top = sn_tile_start(down, (int)((first + i) / across.count));
            tiles[i] = sn_pixels_crop(image, left, top, across.size, down.size);
            destinations[i] = (sn_destination){ result, left, top };
        }
        status = sn_predict(predictor, tiles, destinations, count, error);
    }
    return status;
}

static void paint_mask(sn_mask *canvas, const sn_mask *mask)
{
    for (int y = 0; y < mask->height; y++) {
        uint8_t *out =
            canvas->on + (int64_t)(mask->y - canvas->y + y) * canvas->width + mask->x - canvas->x;
        for (int x = 0; x < mask->width; x++)
            out[x] |= mask->on[(int64_t)y * mask->width + x];
    }
}

/* Grows `kept` to cover `part`. Keypoints stay those of the better detection. */
static bool absorb(sn_result *result, sn_detection *kept, const sn_detection *part)
{
    for (int i = 0; i < 4; i++)
        kept->box[i] =
            i < 2 ? fminf(kept->box[i], part->box[i]) : fmaxf(kept->box[i], part->box[i]);
    const sn_mask *a = kept->mask, *b = part->mask;
    if (!a || !b)
        return true;
    const int x = (int)sn_min(a->x, b->x), y = (int)sn_min(a->y, b->y);
    const int width = (int)sn_max(a->x + a->width, b->x + b->width) - x;
    const int height = (int)sn_max(a->y + a->height, b->y + b->height) - y;
    if (width > a->width || height > a->height) {
        kept->mask = sn_result_add_mask(result, x, y, width, height);
        if (!kept->mask)
            return false;
        paint_mask(kept->mask, a);
    }
    paint_mask(kept->mask, b);
    return true;
}

/* Finds the detections to keep and, if `owners` is set, which of them each other one is part of. */
static sn_status match_detections(const sn_recipe *recipe, const sn_result *result, sn_arena *arena,
                                  sn_nms_result *kept, sn_error *error)
{
    const int count = result->detection_count;
    const bool rotated = recipe->task == SN_TASK_OBB;
    const bool merges = !rotated && recipe->conf >= LOWEST_CONF_TO_MERGE;
    const int box_size = rotated ? 5 : 4;
    float *boxes = sn_arena_array(arena, count, box_size * sizeof *boxes);
    float *scores = sn_arena_array(arena, count, sizeof *scores);
    int32_t *classes = sn_arena_array(arena, count, sizeof *classes);
    kept->indices = sn_arena_array(arena, count, sizeof *kept->indices);
    kept->owners = merges ? sn_arena_array(arena, count, sizeof *kept->owners) : NULL;
    if (arena->failed)
        return sn_fail_no_memory(error);
    for (int i = 0; i < count; i++) {
        const sn_detection *detection = &result->detections[i];
        memcpy(boxes + (int64_t)i * box_size, rotated ? detection->rotated : detection->box,
               box_size * sizeof *boxes);
        scores[i] = detection->score;
        classes[i] = detection->index;
    }
    const sn_nms_input input = { count, rotated ? SN_BOXES_ROTATED : SN_BOXES_CORNERS, boxes,
                                 scores, recipe->agnostic ? NULL : classes };
    const sn_nms_options options = { .iou_threshold = MERGE_OVERLAP,
                                     .overlap = merges ? SN_OVERLAP_SMALLER : SN_OVERLAP_IOU };
    return sn_nms(&input, &options, kept, error);
}

static sn_status keep_merged(const sn_recipe *recipe, const sn_nms_result *kept, sn_result *result,
                             sn_error *error)
{
    sn_detection *all = result->detections;
    for (int i = 0; kept->owners && i < result->detection_count; i++) {
        const int owner = kept->owners[i];
        if (owner >= 0 && owner != i && !absorb(result, &all[owner], &all[i]))
            return sn_fail_no_memory(error);
    }
    const bool is_over = recipe->max_detections > 0 && kept->count > recipe->max_detections;
    const int count = is_over ? recipe->max_detections : kept->count;
    result->is_truncated |= is_over;
    sn_detection *merged = sn_result_allocate(result, count, sizeof *merged);
    if (!merged)
        return sn_fail_no_memory(error);
    for (int i = 0; i < count; i++)
        merged[i] = all[kept->indices[i]];
    result->detections = merged;
    result->detection_count = count;
    return SN_OK;
}

static sn_status merge_detections(const sn_recipe *recipe, sn_result *result, sn_error *error)
{
    sn_arena arena = { 0 };
    sn_nms_result kept = { 0 };
    sn_status status = match_detections(recipe, result, &arena, &kept, error);
    if (status == SN_OK)
        status = keep_merged(recipe, &kept, result, error);
    sn_arena_clear(&arena);
    return status;
}

sn_status sn_predict_tiled(sn_predictor *predictor, const sn_pixels *image, sn_result *result,
                           sn_error *error)
{
    const sn_recipe *recipe = &predictor->recipe;
    int border[2];
    sn_status status = measure_border(predictor, image, border, error);
    if (status != SN_OK)
        return status;
    const sn_tile_axis across =
        lay_tiles(image->width, recipe->tile_width, border[0], recipe->tile_overlap);
    const sn_tile_axis down =
        lay_tiles(image->height, recipe->tile_height, border[1], recipe->tile_overlap);
    const sn_destination whole = { .result = result };
    if (across.count == 1 && down.count == 1)
        return sn_predict(predictor, image, &whole, 1, error);
    if (predictor->head->flags & SN_HEAD_DENSE)
        return sn_join_tile_images(predictor, image, across, down, result, error);

    status = run_tiles(predictor, image, across, down, result, error);
    /* For the objects that are too large for a tile. */
    if (status == SN_OK)
        status = sn_predict(predictor, image, &whole, 1, error);
    return status == SN_OK ? merge_detections(recipe, result, error) : status;
}
