#include "core/vision/heads/dense.h"

#include <string.h>

/* How far a map's proportions may be from the input's, as a logarithm: strides round. */
#define MAX_DISTORTION 0.3

static double distortion(const sn_outputs *outputs, int64_t height, int64_t width)
{
    if (width < 1 || height < 1 || width > SN_MAX_IMAGE_SIDE || height > SN_MAX_IMAGE_SIDE)
        return INFINITY;
    return fabs(
        log((double)width * outputs->input_height / ((double)height * outputs->input_width)));
}

static sn_dense as_dense(const sn_outputs *outputs, const sn_recipe *recipe,
                         const sn_output *output)
{
    const int64_t a = sn_output_dim(output, -3), b = sn_output_dim(output, -2);
    const int64_t c = sn_output_dim(output, -1);
    const double first = distortion(outputs, b, c), last = distortion(outputs, a, b);
    const bool channels_last =
        last < first || (last == first && recipe->preprocess.layout == SN_IMAGE_NHWC);
    const int64_t channels = channels_last ? c : a;
    /* One cell is no map, unless the input is as small. */
    const bool is_a_map = sn_output_count(output) > channels ||
                          (outputs->input_width == 1 && outputs->input_height == 1);
    if (!(fmin(first, last) <= MAX_DISTORTION) || channels < 1 || channels > INT32_MAX || !is_a_map)
        return (sn_dense){ 0 };
    return (sn_dense){ output,
                       (int)(channels_last ? b : c),
                       (int)(channels_last ? a : b),
                       (int)channels,
                       channels_last,
                       false };
}

/* Networks that are trained at several scales give their coarser maps too, often first. */
static bool is_better(sn_dense map, sn_dense other)
{
    const bool is_auxiliary = sn_output_is_auxiliary(map.output);
    if (is_auxiliary != sn_output_is_auxiliary(other.output) && map.width == other.width)
        return !is_auxiliary;
    if (map.channels != other.channels)
        return !is_auxiliary && sn_output_is_auxiliary(other.output);
    return map.width > other.width;
}

sn_dense sn_find_dense(const sn_outputs *outputs, const sn_recipe *recipe)
{
    sn_dense best = { 0 };
    int count = 0;
    for (int i = 0; i < outputs->count; i++) {
        const sn_output *output = &outputs->items[i];
        const bool is_allowed = !recipe->output || strcmp(recipe->output, output->name) == 0;
        if (!is_allowed || output->rank < 2 || !sn_output_spans(output, 3))
            continue;
        const sn_dense dense = as_dense(outputs, recipe, output);
        count += dense.output != NULL;
        if (dense.output && (!best.output || is_better(dense, best)))
            best = dense;
    }
    best.has_rivals = count > 1;
    return best;
}

int sn_find_border(const sn_outputs *outputs, sn_dense dense)
{
    if (!dense.output || !dense.output->may_be_trimmed)
        return 0;
    /* A map of half the size or less was made with a stride. */
    double scale = dense.output->enlargement;
    if (scale == 0 && dense.width > outputs->input_width / 2 + 1)
        scale = ceil((double)dense.width / outputs->input_width);
    if (scale < 1 || fabs(scale - round(scale)) > 1e-6)
        return 0;
    const double across = (outputs->input_width - dense.width / round(scale)) / 2;
    const double down = (outputs->input_height - dense.height / round(scale)) / 2;
    return across == down && across >= 0 && across == floor(across) ? (int)across : -1;
}

sn_status sn_check_border(const sn_reading *reading, sn_dense dense)
{
    const sn_placement *inner = &reading->placement;
    if (reading->recipe->output_border == 0 || reading->recipe->tile_width == 0 ||
        (dense.width % inner->width == 0 && dense.height % inner->height == 0))
        return SN_OK;
    return sn_fail(
        reading->error, SN_BAD_ARGUMENT,
        "the %dx%d pixels of a tile inside its --output-border of %d gave %dx%d, which is no "
        "multiple, so the tiles would not join; give another --output-border or --tile",
        inner->width, inner->height, reading->recipe->output_border, dense.width, dense.height);
}

sn_table sn_read_dense(sn_reading *reading, sn_dense dense)
{
    const int64_t area = (int64_t)dense.width * dense.height;
    return (sn_table){ sn_read_floats(reading, dense.output), area, dense.channels,
                       dense.channels_last ? dense.channels : 1, dense.channels_last ? 1 : area };
}

sn_table sn_dense_probabilities(sn_reading *reading, sn_dense dense, sn_table values)
{
    const bool are_logits = !sn_table_is_within(values, -0.5F, 1.5F);
    return sn_read_scores(reading, dense.output, values,
                          are_logits ? SN_ACTIVATION_SIGMOID : SN_ACTIVATION_NONE);
}
