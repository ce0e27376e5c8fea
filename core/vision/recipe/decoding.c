/* How image files are decoded for one input. */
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
