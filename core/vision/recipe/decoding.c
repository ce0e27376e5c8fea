/* How image files are decoded for one input. */
#include "core/base/numbers.h"
#include "core/vision/chain/chain.h"
#include "core/vision/image/placement.h"
#include "core/vision/recipe/setup.h"

sn_decode_options sn_setup_decoding(const sn_setup *setup, const char *input)
{
    const sn_resolved resolved = sn_asked_resolve(&setup->asked);
    const sn_port *port = setup->input;
    sn_preprocess preprocess = setup->recipe.preprocess;
    sn_error ignored; /* the caller meets it when it asks how to feed that input */
    if (input && sn_setup_preprocess(setup, input, &preprocess, &ignored) == SN_OK)
        port = &sn_model_describe(setup->model)->inputs[sn_model_find_input(setup->model, input)];

    sn_decode_options options = resolved.decoding;
    options.keep_alpha = sn_channels_count(preprocess.channels) == 4;
    options.keep_depth =
        resolved.bit_depth == SN_DEPTH_FULL ||
        (resolved.bit_depth == SN_DEPTH_AUTO && port && !sn_type_is_integer(port->type));
    return options;
}

bool sn_recipe_reduce_decoding(const sn_recipe *recipe, sn_decode_options *decoding)
{
    const sn_preprocess *preprocess = &recipe->preprocess;
    if (sn_recipe_gives_masks(recipe) || recipe->task == SN_TASK_IMAGE || recipe->tile_width > 0 ||
        sn_preprocess_needs_full_size(preprocess))
        return false;
    const int sides[] = { preprocess->width,          preprocess->height,
                          preprocess->short_side,     preprocess->longest_side,
                          preprocess->resize_width,   preprocess->resize_height,
                          preprocess->cut_from_width, preprocess->cut_from_height };
    int largest = 0;
    for (int i = 0; i < SN_COUNT_OF(sides); i++)
        largest = sides[i] > largest ? sides[i] : largest;
    decoding->reduce_to_width = decoding->reduce_to_height = largest;
    return true;
}
