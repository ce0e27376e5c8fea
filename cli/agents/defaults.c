/* What a policy gets where the user gives nothing. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cli/agents/step_parts.h"

void agents_seed_stream(uint64_t seed, unsigned short stream[3])
{
    for (int i = 0; i < 3; i++) {
        seed = (seed ^ seed >> 29) * 0xbf58476d1ce4e5b9U + 0x9e3779b97f4a7c15U;
        stream[i] = (unsigned short)(seed >> 40);
    }
}

sn_policy_input agents_default(const cli_options *options, const sn_model *model, const char *input)
{
    sn_state_pair pair;
    for (int i = 0; state_pair_at(options, model, i, &pair); i++)
        if (strcmp(pair.input, input) == 0)
            return SN_POLICY_ZEROS;
    return sn_policy_default(model, input);
}

/* The Box-Muller transform. */
static double draw_normal(unsigned short stream[3])
{
    const double radius = sqrt(-2 * log(1 - erand48(stream)));
    return radius * cos(2 * M_PI * erand48(stream));
}

static int64_t agent_count(const cli_feed *feed)
{
    for (int i = 0; i < feed->info->input_count; i++) {
        const sn_tensor *tensor = feed->inputs[i].tensor;
        if (tensor && feed->inputs[i].source && sn_tensor_rank(tensor) > 1)
            return sn_tensor_dims(tensor)[0];
    }
    return 1;
}

void agents_fill_default(const cli_options *options, const sn_model *model, cli_feed *feed,
                         int index, uint64_t seed)
{
    const sn_policy_input kind = agents_default(options, model, feed->info->inputs[index].name);
    if (kind == SN_POLICY_ZEROS || (kind == SN_POLICY_NOISE && options_has(options, "no-noise")))
        return;
    sn_tensor *tensor = feed->inputs[index].tensor;
    const double constant = kind == SN_POLICY_AGENT_COUNT ? (double)agent_count(feed) : 1;
    unsigned short stream[3];
    agents_seed_stream(seed, stream);
    for (int64_t i = 0, count = sn_tensor_count(tensor); i < count; i++) {
        const double value = kind == SN_POLICY_NOISE ? draw_normal(stream) : constant;
        sn_tensor_write_doubles(tensor, i, 1, &value);
    }
}

sn_settings *agents_default_settings(const sn_model *model)
{
    static const char *const conventions[][2] = {
        { "task", "raw" }, { "fit", "stretch" }, { "filter", "linear" },
        { "mean", "0" },   { "std", "1" },
    };
    sn_settings *settings = NULL;
    sn_error error;
    if (!sn_model_is_policy(model) || sn_settings_create(&settings, &error) != SN_OK)
        return NULL;
    for (int i = 0; i < COUNT_OF(conventions); i++)
        sn_settings_set(settings, conventions[i][0], conventions[i][1], &error);
    return settings;
}
