#include "formats/jobs/diff/counterpart.h"

#include <string.h>

#include "core/base/phrase.h"
#include "core/measure/compare/ports.h"
#include "core/vision/recipe/setup.h"
#include "formats/recipe/stages.h"

/* What `b` calls the output that `a` has under this name, or NULL. */
static const char *output_in(const sn_model_info *b, const sn_model_info *a, const char *name)
{
    for (int i = 0; i < a->output_count; i++) {
        const int other =
            sn_port_counterpart(a->outputs, a->output_count, i, b->outputs, b->output_count);
        if (other >= 0 && strcmp(a->outputs[i].name, name) == 0)
            return b->outputs[other].name;
    }
    return NULL;
}

sn_status sn_settings_for_counterpart(const sn_setup *first, const sn_model_info *other,
                                      sn_settings **out, sn_error *error)
{
    const sn_model_info *a = sn_model_describe(first->model), *b = other;
    const bool applies[] = {
        [SN_SETTING_IMAGE] = sn_ports_match(a->inputs, a->input_count, b->inputs, b->input_count),
        [SN_SETTING_OUTPUTS] =
            sn_ports_match(a->outputs, a->output_count, b->outputs, b->output_count),
        [SN_SETTING_REGION] = false,
    };
    sn_status status = sn_settings_create(out, error);
    if (status == SN_OK)
        status = sn_settings_take_stages(*out, first, NULL, error);
    sn_setting_value setting;
    for (int i = 0; status == SN_OK && sn_setup_value_at(first, i, &setting); i++) {
        if (strcmp(setting.name, "read-output") == 0)
            setting.value = output_in(b, a, setting.value);
        if (applies[setting.group] && setting.value &&
            !sn_is_word_of(setting.name, "labels classes"))
            status = sn_settings_set(*out, setting.name, setting.value, error);
    }
    return status;
}
