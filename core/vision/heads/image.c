/* Outputs that are images: an enlarged or restyled photo, a matte, a depth map. */
#include "core/vision/heads/dense.h"
#include "core/vision/task/result.h"

/* ---- Recognising them ---- */

static bool is_full_size(const sn_outputs *outputs, const sn_recipe *recipe, sn_dense dense)
{
    const bool is_alone = outputs->count == 1 || recipe->output || dense.channels == 1;
    return is_alone && 2 * dense.width >= outputs->input_width;
}

static bool looks_like_depth(sn_dense dense)
{
    return sn_output_is_called(dense.output, "depth") || sn_output_is_called(dense.output, "disp");
}

static sn_match match_image(const sn_outputs *outputs, const sn_recipe *recipe)
{
    const sn_dense dense = sn_find_dense(outputs, recipe);
    if (!dense.output || dense.channels == 2 || dense.channels > 4)
        return SN_NO_MATCH;
    const bool is_classes = sn_head_semantic.match(outputs, recipe).level == SN_MATCH_LIKELY;
    const bool is_text = sn_head_db.match(outputs, recipe).level == SN_MATCH_LIKELY;
    const bool is_probability = dense.channels == 1 && sn_output_ends_with(dense.output, "Sigmoid");
    const bool is_photo = dense.channels == 3 || dense.channels == outputs->input_channels;
    return sn_match_if(is_full_size(outputs, recipe, dense) && (is_photo || is_probability) &&
                           !is_classes && !is_text && !looks_like_depth(dense),
                       0);
}

static sn_match match_matte(const sn_outputs *outputs, const sn_recipe *recipe)
{
    const sn_dense dense = sn_find_dense(outputs, recipe);
    return dense.output && dense.channels <= 2 ? sn_match_if(false, 0) : SN_NO_MATCH;
}

static sn_match match_depth(const sn_outputs *outputs, const sn_recipe *recipe)
{
    const sn_dense dense = sn_find_dense(outputs, recipe);
    if (!dense.output || dense.channels != 1)
        return SN_NO_MATCH;
    return sn_match_if(looks_like_depth(dense), 0);
}

/* ---- Reading them ---- */

typedef struct {
    int x, y, width, height;
} rectangle;

typedef struct {
    float gain, offset; /* level = value * gain + offset */
} levels;

/* A span of `size` from `start` in a frame of `frame`, scaled to one of `target` and cut to it. */
static void scale_span(double start, double size, int frame, int target, int *first, int *count)
{
    const double scale = (double)target / frame;
    *first = (int)sn_clamp(llround(start * scale), 0, target - 1);
    *count = (int)sn_clamp(llround((start + size) * scale), *first + 1, target) - *first;
}

/* The part of the map that is not padding, less a margin in pixels of the input. */
static rectangle content_of(const sn_placement *placement, int margin, sn_dense dense)
{
    rectangle part;
    scale_span(placement->left + margin, placement->resized_width - 2 * margin, placement->width,
               dense.width, &part.x, &part.width);
    scale_span(placement->top + margin, placement->resized_height - 2 * margin, placement->height,
               dense.height, &part.y, &part.height);
    return part;
}

/* The part of the image that was not cropped away. */
static rectangle seen_part(const sn_placement *placement)
{
    rectangle part;
    scale_span(-placement->left, placement->width, placement->resized_width, placement->image_width,
               &part.x, &part.width);
    scale_span(-placement->top, placement->height, placement->resized_height,
               placement->image_height, &part.y, &part.height);
    return part;
}

static levels stretch_levels(sn_table values, int map_width, rectangle part)
{
    float low = INFINITY, high = -INFINITY;
    for (int64_t y = part.y; y < part.y + part.height; y++)
        for (int64_t at = y * map_width + part.x; at < y * map_width + part.x + part.width; at++)
            for (int channel = 0; channel < values.columns; channel++) {
                const float value = sn_table_at(values, at, channel);
                low = isfinite(value) ? fminf(low, value) : low;
                high = isfinite(value) ? fmaxf(high, value) : high;
            }
    const float gain = high > low ? 255 / (high - low) : 0;
    return (levels){ gain, -low * gain };
}

static levels fixed_levels(const sn_recipe *recipe, int channel)
{
    const sn_preprocess *input = &recipe->preprocess;
    const float scale = input->scale != 0 ? input->scale : 1.0F / 255;
    const float deviation = input->std[channel] != 0 ? input->std[channel] : 1;
    switch (recipe->output_range) {
    case SN_RANGE_SIGNED:
        return (levels){ 127.5F, 127.5F };
    case SN_RANGE_BYTE:
        return (levels){ 1, 0 };
    case SN_RANGE_INPUT:
        return (levels){ deviation / scale, input->mean[channel] / scale };
    default:
        return (levels){ 255, 0 };
    }
}

static uint8_t to_byte(float level)
{
    return level >= 255 ? 255 : level > 0 ? (uint8_t)lrintf(level) : 0;
}

static void write_pixels(const sn_recipe *recipe, sn_table values, int map_width, rectangle part,
                         const sn_pixels *target)
{
    const int channels = (int)values.columns;
    const bool is_reversed = channels == 3 && recipe->preprocess.channels == SN_CHANNELS_BGR;
    const bool stretches = recipe->output_range == SN_RANGE_STRETCH;
    const levels stretched = stretches ? stretch_levels(values, map_width, part) : (levels){ 0 };
    for (int channel = 0; channel < channels; channel++) {
        const levels map = stretches ? stretched : fixed_levels(recipe, channel);
        for (int y = 0; y < part.height; y++) {
            const float *in =
                sn_table_cell(values, (int64_t)(part.y + y) * map_width + part.x, channel);
            uint8_t *out =
                (uint8_t *)sn_pixels_row(target, y) + (is_reversed ? 2 - channel : channel);
            for (int64_t x = 0; x < part.width; x++)
                out[x * channels] = to_byte(in[x * values.row_step] * map.gain + map.offset);
        }
    }
}

static sn_status add_image(sn_reading *reading, sn_dense dense, sn_table values)
{
    const sn_placement *placement = &reading->placement;
    const bool resizes = reading->recipe->output_at_input_size;
    /* The border is lost beside padding too, so that the size does not depend on the padding. */
    const rectangle content =
        content_of(placement, resizes ? 0 : reading->recipe->output_border, dense);
    if (sn_check_border(reading, dense) != SN_OK)
        return reading->error->status;
    const sn_pixel_format format = values.columns == 1   ? SN_PIXELS_GRAY
                                   : values.columns == 3 ? SN_PIXELS_RGB
                                                         : SN_PIXELS_RGBA;
    const sn_pixels *image =
        sn_result_add_image(reading->result, resizes ? placement->image_width : content.width,
                            resizes ? placement->image_height : content.height, format);
    if (!image || !values.data)
        return sn_fail_no_memory(reading->error);
    if (!resizes) {
        write_pixels(reading->recipe, values, dense.width, content, image);
        return SN_OK;
    }
    sn_pixels own = { .width = content.width, .height = content.height, .format = format };
    own.data = sn_arena_array(reading->scratch, (int64_t)own.width * own.height, values.columns);
    if (!own.data)
        return sn_fail_no_memory(reading->error);
    write_pixels(reading->recipe, values, dense.width, content, &own);
    const rectangle seen = seen_part(placement);
    const sn_pixels target = sn_pixels_crop(image, seen.x, seen.y, seen.width, seen.height);
    return sn_pixels_resize(NULL, &own, &target, SN_FILTER_BILINEAR, reading->error);
}

static sn_status read_image(sn_reading *reading)
{
    const sn_dense dense = sn_find_dense(reading->outputs, reading->recipe);
    const sn_table values = sn_read_dense(reading, dense);
    return add_image(reading, dense,
                     sn_read_scores(reading, dense.output, values, SN_ACTIVATION_NONE));
}

/* Of two channels, the second is the foreground. */
static sn_status read_matte(sn_reading *reading)
{
    const sn_dense dense = sn_find_dense(reading->outputs, reading->recipe);
    sn_table values = sn_read_dense(reading, dense);
    if (dense.channels == 1 && reading->recipe->output_range != SN_RANGE_BYTE)
        values = sn_dense_probabilities(reading, dense, values);
    else if (dense.channels == 2 && !sn_table_is_within(values, 0, 1.01F))
        values = sn_read_scores(reading, dense.output, values, SN_ACTIVATION_SOFTMAX);
    else
        values = sn_read_scores(reading, dense.output, values, SN_ACTIVATION_NONE);
    return add_image(reading, dense, sn_table_columns(values, dense.channels - 1, 1));
}

const sn_head sn_head_image = {
    .name = "picture",
    .summary = "[1,C,H,W]: a grey, RGB or RGBA image",
    .task = SN_TASK_IMAGE,
    .flags = SN_HEAD_DENSE,
    .match = match_image,
    .read = read_image,
};

const sn_head sn_head_matte = {
    .name = "matte",
    .summary = "[1,1,H,W]: how much of each pixel is foreground",
    .task = SN_TASK_IMAGE,
    .flags = SN_HEAD_DENSE,
    .match = match_matte,
    .read = read_matte,
};

const sn_head sn_head_depth = {
    .name = "depth",
    .summary = "[1,H,W]: a depth map",
    .task = SN_TASK_IMAGE,
    .flags = SN_HEAD_DENSE,
    .match = match_depth,
    .read = read_image,
};
