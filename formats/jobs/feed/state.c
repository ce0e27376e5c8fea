/* Outputs that are fed to inputs on the next run. */
#include <string.h>

#include "core/base/memory.h"
#include "formats/jobs/feed/parts.h"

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

sn_status sn_feed_read_states(sn_feed *feed, sn_error *error)
{
    const sn_model *model = feed->asked.model;
    const sn_texts texts = feed->asked.states;
    sn_state_pair pair;
    int count = texts.count;
    while (texts.count == 0 && sn_model_state_at(model, count, &pair))
        count++;
    feed->states = sn_arena_array(&feed->arena, count, sizeof pair);
    if (!feed->states)
        return sn_fail_no_memory(error);
    for (int i = 0; i < count; i++) {
        if (texts.count == 0)
            sn_model_state_at(model, i, &feed->states[i]);
        else if (!parse_pair(model, texts.values[i], &feed->states[i]))
            return sn_fail(error, SN_BAD_ARGUMENT,
                           "--state %s: give an output, a colon and the input that it feeds; "
                           "'sennet info' lists them",
                           texts.values[i]);
    }
    feed->state_count = feed->asked.no_state ? 0 : count;
    return SN_OK;
}

sn_status sn_feed_carry_state(const sn_feed *feed, sn_worker *worker, sn_error *error)
{
    for (int i = 0; i < feed->state_count; i++) {
        const sn_state_pair pair = feed->states[i];
        const sn_tensor *output = sn_worker_find_output(worker, pair.output);
        if (output && sn_worker_set_input(worker, pair.input, output, error) != SN_OK)
            return sn_error_prefix(error, "state from '%s'", pair.output);
    }
    return SN_OK;
}
