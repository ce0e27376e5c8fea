/* --state OUT:IN */
#include <string.h>

#include "cli/agents/agents.h"
#include "cli/terminal/print.h"

/* Names may hold colons themselves, as TensorFlow's do, so every output is tried. */
static bool parse_pair(const sn_model *model, const char *text, sn_state_pair *out)
{
    const sn_model_info *info = sn_model_describe(model);
    for (int i = 0; i < info->output_count; i++) {
        const size_t length = strlen(info->outputs[i].name);
        if (strncmp(text, info->outputs[i].name, length) != 0 || text[length] != ':')
            continue;
        *out = (sn_state_pair){ info->outputs[i].name, text + length + 1 };
        if (sn_model_find_input(model, out->input) >= 0)
            return true;
    }
    return false;
}

bool state_pair_at(const cli_options *options, const sn_model *model, int index, sn_state_pair *out)
{
    if (options_has(options, "no-state"))
        return false;
    if (!options_has(options, "state"))
        return sn_model_state_at(model, index, out);
    const char *text = options_nth(options, "state", index);
    return text && parse_pair(model, text, out);
}

exit_status state_check(const cli_options *options, const sn_model *model)
{
    const char *text;
    sn_state_pair pair;
    for (int i = 0; (text = options_nth(options, "state", i)); i++)
        if (!parse_pair(model, text, &pair))
            return usage_error("--state %s: give an output, a colon and the input that it feeds; "
                               "'sennet info' lists them",
                               text);
    return EXIT_OK;
}

sn_status state_carry(const cli_options *options, const sn_model *model, sn_worker *worker,
                      sn_error *error)
{
    sn_state_pair pair;
    for (int i = 0; state_pair_at(options, model, i, &pair); i++) {
        const sn_tensor *output = sn_worker_find_output(worker, pair.output);
        if (output && sn_worker_set_input(worker, pair.input, output, error) != SN_OK)
            return sn_error_prefix(error, "state from '%s'", pair.output);
    }
    return SN_OK;
}
