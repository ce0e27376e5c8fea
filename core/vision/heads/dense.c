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
    return (sn_dense){ output, (int)(channels_last ? b : c), (int)(channels_last ? a : b),
                       (int)channels, channels_last };
}

sn_dense sn_find_dense(const sn_outputs *outputs, const sn_recipe *recipe)
{
    for (int i = 0; i < outputs->count; i++) {
        const sn_output *output = &outputs->items[i];
        const bool is_allowed = !recipe->output || strcmp(recipe->output, output->name) == 0;
        if (!is_allowed || output->rank < 2 || !sn_output_spans(output, 3))
            continue;
        const sn_dense dense = as_dense(outputs, recipe, output);
        if (dense.output)
            return dense;
    }
    return (sn_dense){ 0 };
}

sn_table sn_read_dense(sn_reading *reading, sn_dense dense)
{
    const int64_t area = (int64_t)dense.width * dense.height;
    return (sn_table){ sn_read_floats(reading, dense.output), area, dense.channels,
                       dense.channels_last ? dense.channels : 1, dense.channels_last ? 1 : area };
}

sn_table sn_dense_probabilities(sn_reading *reading, sn_table values)
{
    sn_activation activation = reading->recipe->activation;
    if (activation == SN_ACTIVATION_AUTO && !sn_table_is_within(values, -0.5F, 1.5F))
        activation = SN_ACTIVATION_SIGMOID;
    return sn_table_activate(reading, values, activation);
}
