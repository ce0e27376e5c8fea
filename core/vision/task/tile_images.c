/* Joins the images that a model gives for tiles. Tiles fade into a strip from left to right, and
 * strips into the whole from top to bottom. The outer quarters of an overlap, where a network sees
 * its own padding, are not used. */
#include <stdlib.h>
#include <string.h>

#include "core/vision/heads/dense.h"
#include "core/vision/task/result.h"
#include "core/vision/task/tiles.h"

typedef struct {
    sn_predictor *predictor;
    const sn_pixels *image;
    sn_tile_axis across, down;
    int tile_width, tile_height; /* of what the model gives; 0 before the first tile */
    int margin_x,
        margin_y; /* the border, if the output has the input's size and so a place for it */
    sn_pixels strip;
    sn_pixels whole; /* the result's image inside that margin */
    sn_result *result;
    sn_error *error;
} joiner;

/* Where a tile's output starts, given how long it is. */
static int64_t output_start(sn_tile_axis axis, int index, int output_size)
{
    return llround((double)sn_tile_start(axis, index) * output_size / axis.size);
}

static int overlap_before(sn_tile_axis axis, int index, int output_size)
{
    if (index == 0)
        return 0;
    return (int)(output_start(axis, index - 1, output_size) + output_size -
                 output_start(axis, index, output_size));
}

/* The later tile's share of a pixel that is `position` into it. Class numbers cannot be mixed. */
static float share_at(const joiner *join, int position, int overlap)
{
    if (position >= overlap)
        return 1;
    const float through = ((float)position + 0.5F) / (float)overlap;
    if (join->predictor->recipe.task != SN_TASK_IMAGE)
        return through >= 0.5F ? 1 : 0;
    return fminf(fmaxf(2 * through - 0.5F, 0), 1);
}

static void fade(uint8_t *out, const uint8_t *in, size_t count, float share)
{
    for (size_t i = 0; i < count; i++)
        out[i] = (uint8_t)(sn_blend(out[i], in[i], share) + 0.5F);
}

static sn_status start_output(joiner *join, const sn_pixels *tile)
{
    const int64_t width =
        output_start(join->across, join->across.count - 1, tile->width) + tile->width;
    const int64_t height =
        output_start(join->down, join->down.count - 1, tile->height) + tile->height;
    if (width > SN_MAX_IMAGE_SIDE || height > SN_MAX_IMAGE_SIDE)
        return sn_fail(join->error, SN_LIMIT, "the joined tiles would be too large for an image");
    join->tile_width = tile->width;
    join->tile_height = tile->height;
    join->strip =
        (sn_pixels){ .width = (int)width, .height = tile->height, .format = tile->format };
    join->strip.data = calloc((size_t)(width * tile->height), sn_pixel_size(tile->format));
    const sn_pixels *image = sn_result_add_image(join->result, (int)width + 2 * join->margin_x,
                                                 (int)height + 2 * join->margin_y, tile->format);
    if (!join->strip.data || !image)
        return sn_fail_no_memory(join->error);
    if (join->predictor->recipe.task != SN_TASK_IMAGE)
        memset(image->data, SN_UNLABELLED, (size_t)image->width * (size_t)image->height);
    join->whole = sn_pixels_crop(image, join->margin_x, join->margin_y, (int)width, (int)height);
    return SN_OK;
}

static sn_status add_to_strip(joiner *join, const sn_pixels *tile, int column)
{
    const sn_status status = join->strip.data ? SN_OK : start_output(join, tile);
    if (status != SN_OK)
        return status;
    if (tile->width != join->tile_width || tile->height != join->tile_height ||
        tile->format != join->strip.format)
        return sn_fail(join->error, SN_BAD_SHAPE, "tiles of one size gave images of two sizes");
    const size_t pixel = sn_pixel_size(tile->format);
    const int overlap = (int)sn_max(overlap_before(join->across, column, tile->width), 0);
    const int64_t left = output_start(join->across, column, tile->width);
    for (int y = 0; y < tile->height; y++) {
        const uint8_t *in = sn_pixels_row(tile, y);
        uint8_t *out = (uint8_t *)sn_pixels_row(&join->strip, y) + left * pixel;
        for (int x = 0; x < overlap; x++)
            fade(out + x * pixel, in + x * pixel, pixel, share_at(join, x, overlap));
        memcpy(out + overlap * pixel, in + overlap * pixel, (tile->width - overlap) * pixel);
    }
    return SN_OK;
}

static sn_status run_tile(joiner *join, int column, int row)
{
    const sn_pixels part = sn_pixels_crop(
        join->image, sn_tile_start(join->across, column), sn_tile_start(join->down, row),
        join->across.size + 2 * join->across.border, join->down.size + 2 * join->down.border);
    sn_destination own = { 0 };
    sn_status status =
        sn_result_create(join->result->task, part.width, part.height, &own.result, join->error);
    if (status == SN_OK)
        status = sn_predict(join->predictor, &part, &own, 1, join->error);
    if (status == SN_OK) {
        const sn_pixels *given = own.result->picture;
        const sn_pixels inner =
            sn_pixels_crop(given, join->margin_x, join->margin_y, given->width - 2 * join->margin_x,
                           given->height - 2 * join->margin_y);
        status = add_to_strip(join, &inner, column);
    }
    sn_result_destroy(own.result);
    return status;
}

static void add_strip(const joiner *join, int row)
{
    const size_t bytes = (size_t)join->strip.width * sn_pixel_size(join->strip.format);
    const int overlap = overlap_before(join->down, row, join->tile_height);
    const int top = (int)output_start(join->down, row, join->tile_height);
    for (int y = 0; y < join->tile_height; y++)
        fade(sn_pixels_row(&join->whole, top + y), sn_pixels_row(&join->strip, y), bytes,
             share_at(join, y, overlap));
}

sn_status sn_join_tile_images(sn_predictor *predictor, const sn_pixels *image, sn_tile_axis across,
                              sn_tile_axis down, sn_result *result, sn_error *error)
{
    joiner join = { predictor, image, across, down, .result = result, .error = error };
    if (predictor->recipe.task != SN_TASK_IMAGE || predictor->recipe.output_at_input_size) {
        join.margin_x = across.border;
        join.margin_y = down.border;
    }
    sn_status status = SN_OK;
    for (int row = 0; status == SN_OK && row < down.count; row++) {
        for (int column = 0; status == SN_OK && column < across.count; column++)
            status = run_tile(&join, column, row);
        if (status == SN_OK)
            add_strip(&join, row);
    }
    free(join.strip.data);
    return status;
}
