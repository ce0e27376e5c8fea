/* From the input tensor, and grids that cover it, back to the image. */
#include "core/vision/task/reading.h"

/* Tensor pixels for each image pixel. Rounding makes the two axes of a letterbox differ a little;
 * YOLOX ignores that. */
static double gain(const sn_reading *reading, int axis)
{
    const sn_placement *placement = &reading->placement;
    if (reading->recipe->preprocess.rounding == SN_ROUND_YOLOX)
        return axis == 0 ? placement->scale_x : placement->scale_y;
    return axis == 0 ? (double)placement->resized_width / placement->image_width
                     : (double)placement->resized_height / placement->image_height;
}

sn_point sn_to_image(const sn_reading *reading, float x, float y)
{
    return (sn_point){ (float)(((double)x - reading->placement.left) / gain(reading, 0)),
                       (float)(((double)y - reading->placement.top) / gain(reading, 1)) };
}

const sn_grid_tap *sn_grid_taps(sn_reading *reading, int axis, int grid_size, int first, int count)
{
    const sn_placement *placement = &reading->placement;
    const int offset = axis == 0 ? placement->left : placement->top;
    const int tensor_size = axis == 0 ? placement->width : placement->height;
    const double scale = gain(reading, axis);
    sn_grid_tap *samples = sn_arena_array(reading->scratch, count, sizeof *samples);
    for (int i = 0; samples && i < count; i++) {
        const double in_tensor = (first + i + 0.5) * scale + offset;
        const double cell = fmin(fmax(in_tensor * grid_size / tensor_size - 0.5, 0), grid_size - 1);
        const int low = (int)cell;
        samples[i] = (sn_grid_tap){ low, (int)sn_min(low + 1, grid_size - 1), (float)(cell - low),
                                    in_tensor >= 0 && in_tensor < tensor_size + 0.5 };
    }
    return samples;
}

/* Cells `left` to `left + width` of one row of a candidate's grid, positive where it is on. */
static void fill_grid_row(const sn_extras *masks, const float *extras, int row, int left, int width,
                          float *restrict out)
{
    const int64_t first = (int64_t)row * masks->mask_width + left;
    const int64_t area = (int64_t)masks->mask_width * masks->mask_height;
    for (int x = 0; masks->weight_count == 0 && x < width; x++)
        out[x] = extras[first + x] - 0.5F;
    for (int k = 0; k < masks->weight_count; k++) {
        const float weight = extras[k * masks->step];
        const float *prototype = masks->prototypes + k * area + first;
        for (int x = 0; x < width; x++)
            out[x] += weight * prototype[x];
    }
}

/* Only the cells under the mask's window are computed. Returns whether any pixel is on. */
static bool fill_mask(sn_reading *reading, const float *extras, sn_mask *mask)
{
    const sn_extras *masks = &reading->extras;
    const sn_grid_tap *xs = sn_grid_taps(reading, 0, masks->mask_width, mask->x, mask->width);
    const sn_grid_tap *ys = sn_grid_taps(reading, 1, masks->mask_height, mask->y, mask->height);
    if (!xs || !ys)
        return false;
    const int left = xs[0].low, width = xs[mask->width - 1].high + 1 - left;
    const int top = ys[0].low, height = ys[mask->height - 1].high + 1 - top;
    float *grid = sn_arena_array(reading->scratch, (int64_t)width * height, sizeof *grid);
    float *line = sn_arena_array(reading->scratch, width, sizeof *line);
    if (!grid || !line)
        return false;
    for (int row = 0; row < height; row++)
        fill_grid_row(masks, extras, top + row, left, width, grid + (int64_t)row * width);

    bool any = false;
    for (int y = 0; y < mask->height; y++) {
        const float *above = grid + (int64_t)(ys[y].low - top) * width;
        const float *below = grid + (int64_t)(ys[y].high - top) * width;
        uint8_t *on = mask->on + (int64_t)y * mask->width;
        for (int x = 0; x < width; x++)
            line[x] = sn_blend(above[x], below[x], ys[y].weight);
        for (int x = 0; ys[y].is_seen && x < mask->width; x++) {
            const float value =
                sn_blend(line[xs[x].low - left], line[xs[x].high - left], xs[x].weight);
            on[x] = value > 0 && xs[x].is_seen;
            any |= on[x];
        }
    }
    return any;
}

sn_status sn_instance_mask(sn_reading *reading, const float *extras, const float box[4],
                           sn_mask **out)
{
    /* Pixel x is inside if x1 <= x < x2, as in Ultralytics. */
    const int x = (int)ceilf(box[0]), width = (int)ceilf(box[2]) - x;
    const int y = (int)ceilf(box[1]), height = (int)ceilf(box[3]) - y;
    *out = NULL;
    if (width <= 0 || height <= 0)
        return SN_OK;
    sn_mask *mask = sn_result_add_mask(reading->result, x, y, width, height);
    if (!mask)
        return sn_fail_no_memory(reading->error);
    const sn_arena_mark mark = sn_arena_save(reading->scratch);
    if (fill_mask(reading, extras, mask))
        *out = mask;
    sn_arena_rewind(reading->scratch, mark);
    mask->x += reading->left;
    mask->y += reading->top;
    return reading->scratch->failed ? sn_fail_no_memory(reading->error) : SN_OK;
}
