/* Loading and setting up the models that follow the first. */
#include "formats/recipe/stages.h"

#include "core/vision/chain/chain.h"
#include "formats/recipe/sources.h"
#include "sennet_load.h"

sn_status sn_settings_take_stages(sn_settings *settings, const sn_setup *setup,
                                  const sn_settings *fallback, sn_error *error)
{
    return sn_settings_copy_stages(settings, setup ? setup->chain : fallback, error);
}

sn_status sn_load_stages(sn_setup *setup, const sn_setup_options *options, sn_error *error)
{
    const sn_load_options loading = { .limits = options->limits,
                                      .try_newer_opset = options->try_newer_opset };
    if (setup->is_later && setup->chain->stage_count > 0)
        return sn_fail(error, SN_BAD_ARGUMENT,
                       "its recipe has later stages of its own; list them in this chain, and give "
                       "--then-set recipe=none");
    sn_status status = SN_OK;
    for (int i = 0; i < setup->chain->stage_count && status == SN_OK; i++) {
        sn_later_stage *stage = &setup->stages[i];
        stage->path = setup->chain->stages[i].path;
        if (options->find_model)
            status = options->find_model(stage->path, &stage->path, error);
        if (status == SN_OK)
            status = sn_model_load(stage->path, &loading, &stage->model, error);
    }
    return status;
}

sn_status sn_setup_add_stages(sn_setup *first, const sn_setup_options *options,
                              sn_setup_maker *make, void *context, sn_error *error)
{
    const sn_settings *chain = first->chain;
    if (chain->stage_count > 0 && !sn_task_finds_objects(first->recipe.task)) {
        /* Whoever asks for the raw outputs of a recipe's first model needs none of the others. */
        if (first->recipe.task == SN_TASK_RAW && chain->stages[0].settings->recipe_json)
            return SN_OK;
        return sn_recipe_expect_objects(&first->recipe, "--then", error);
    }
    const sn_setup_options wanted = { .limits = options ? options->limits : (sn_limits){ 0 },
                                      .max_depth = first->max_depth,
                                      .is_later_stage = true };
    for (int i = 0; i < chain->stage_count; i++) {
        const sn_later_stage *stage = &first->stages[i];
        sn_setup *later = NULL;
        if (make(context, stage->model, stage->path, chain->stages[i].settings, &wanted, &later,
                 error) != SN_OK) {
            sn_setup_destroy(later);
            return sn_error_prefix(error, "%s, whose flags are given as --then-set NAME=VALUE",
                                   stage->path);
        }
        if (sn_setup_join(first, i, later, error) != SN_OK)
            return error->status;
    }
    return SN_OK;
}

static sn_status make_alone(void *context, sn_model *model, const char *model_path,
                            const sn_settings *settings, const sn_setup_options *options,
                            sn_setup **out, sn_error *error)
{
    (void)context;
    return sn_setup_create_alone(model, model_path, settings, options, out, error);
}

sn_status sn_setup_create(sn_model *model, const char *model_path, const sn_settings *settings,
                          const sn_setup_options *options, sn_setup **out, sn_error *error)
{
    if (sn_setup_create_alone(model, model_path, settings, options, out, error) != SN_OK)
        return error->status;
    if (sn_setup_add_stages(*out, options, make_alone, NULL, error) == SN_OK)
        return SN_OK;
    sn_setup_destroy(*out);
    *out = NULL;
    return error->status;
}
