#include "formats/load/policy.h"

#include "core/base/numbers.h"

sn_settings *sn_policy_settings(const sn_model *model)
{
    static const char *const conventions[][2] = {
        { "task", "raw" }, { "fit", "stretch" }, { "filter", "linear" },
        { "mean", "0" },   { "std", "1" },
    };
    sn_settings *settings = NULL;
    sn_error error;
    if (!sn_model_is_policy(model) || sn_settings_create(&settings, &error) != SN_OK)
        return NULL;
    for (int i = 0; i < SN_COUNT_OF(conventions); i++)
        sn_settings_set(settings, conventions[i][0], conventions[i][1], &error);
    return settings;
}
