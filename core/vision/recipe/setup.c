/* Resolving the settings for one model. */
#include "core/vision/recipe/setup.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/vision/recipe/preprocessing.h"
#include "core/vision/task/tiles.h"

void sn_setup_add_note(sn_setup *setup, sn_setting_group group, bool is_warning, const char *format,
                       ...)
{
    char text[sizeof(sn_error)];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    const char *copy = sn_arena_text(&setup->arena, text, strlen(text));
    sn_setup_note *notes =
        sn_arena_grow(&setup->arena, setup->notes, setup->note_count, sizeof *notes);
    if (!copy || !notes)
        return;
    notes[setup->note_count++] = (sn_setup_note){ copy, is_warning, group };
    setup->notes = notes;
}

sn_recipe sn_setup_draft(const sn_setup *setup)
{
    sn_recipe recipe = sn_asked_resolve(&setup->asked).recipe;
    recipe.input = setup->input ? setup->input->name : NULL;
    recipe.labels = setup->labels->labels;
    recipe.class_count = (int)sn_min(setup->class_count, INT32_MAX);
    if (!sn_task_finds_objects(recipe.task) && !sn_asked_has(&setup->asked, "conf"))
        recipe.conf = 0;
    return recipe;
}

bool sn_has_output(const sn_setup *setup, const char *word)
{
    for (int i = 0; i < setup->outputs.count; i++)
        if (sn_output_is_called(&setup->outputs.items[i], word))
            return true;
    return false;
}

void sn_setup_offer_labels(sn_setup *setup, sn_origin from, sn_label_list *labels)
{
    if (labels && from.source == SN_SOURCE_MODEL)
        setup->stated_class_count = labels->labels.count;
    if (labels && setup->labels->labels.count == 0) {
        sn_label_list *empty = setup->labels;
        setup->labels = labels;
        setup->labels_from = from;
        labels = empty;
    }
    sn_label_list_destroy(labels);
}

static sn_status find_input(const sn_model *model, const char *name, const sn_port **out,
                            sn_error *error)
{
    const int index = sn_model_find_input(model, name);
    if (index < 0)
        return sn_fail(error, SN_BAD_ARGUMENT, "the model has no input \"%s\"", name);
    *out = &sn_model_describe(model)->inputs[index];
    return SN_OK;
}

sn_status sn_setup_choose_input(sn_setup *setup, const char *name, sn_error *error)
{
    if (name)
        return find_input(setup->model, name, &setup->input, error);
    setup->input = sn_find_image_input(setup->model);
    return SN_OK;
}

static sn_status settle(sn_setup *setup, sn_error *error)
{
    const sn_head *head = sn_head_find(sn_asked_get(&setup->asked, "head").text);
    sn_preprocess preprocess = { 0 };
    sn_status status = SN_OK;
    if (setup->input) {
        if (!setup->is_settled)
            sn_guess_image(&setup->asked, setup->input, sn_guess_family(setup, head));
        status = sn_settle_image(&setup->asked, setup, setup->input, true, &preprocess, error);
    }
    if (status != SN_OK)
        return status;
    setup->recipe = sn_setup_draft(setup);
    setup->recipe.preprocess = preprocess;
    status = setup->is_settled ? SN_OK : sn_check_usage(setup, error);
    if (status == SN_OK)
        status = sn_settle_classes(setup, error);
    if (status == SN_OK)
        status = sn_settle_prompts(setup, error);
    return status == SN_OK ? sn_check_tiles(&setup->recipe, error) : status;
}

sn_status sn_setup_resolve(sn_setup *setup, const sn_setup_options *options, sn_error *error)
{
    sn_status status = SN_OK;
    sn_recognize_sam(setup);
    if (setup->input)
        status = sn_obey_input(&setup->asked, setup, setup->input, true, error);
    if (status == SN_OK && !setup->arena.failed)
        status = options->may_lack_images ? SN_OK : sn_setup_check_images(setup, error);
    if (status == SN_OK && !setup->arena.failed)
        status = sn_recognize(setup, options, error);
    if (status == SN_OK && !setup->arena.failed)
        status = settle(setup, error);
    if (status == SN_OK && !setup->arena.failed)
        sn_describe_setup(setup);
    return status;
}

void sn_setup_destroy(sn_setup *setup)
{
    if (!setup)
        return;
    for (int i = 0; i < SN_MAX_LATER_STAGES; i++) {
        sn_setup_destroy(setup->later_setups[i]);
        sn_model_destroy(setup->stages[i].model);
    }
    sn_settings_destroy(setup->chain);
    sn_label_list_destroy(setup->labels);
    sn_arena_clear(&setup->arena);
    free(setup);
}

const sn_recipe *sn_setup_recipe(const sn_setup *setup)
{
    return &setup->recipe;
}

const sn_labels *sn_setup_labels(const sn_setup *setup)
{
    return &setup->labels->labels;
}

sn_status sn_setup_check_images(const sn_setup *setup, sn_error *error)
{
    const sn_asked *asked = &setup->asked;
    const bool has_fit = sn_asked_get(asked, "fit").from.source >= SN_SOURCE_RECIPE ||
                         sn_asked_get(asked, "size").from.source >= SN_SOURCE_RECIPE;
    /* Pixels for an integer input, or for a graph that scales them, need no flag. */
    const bool has_values = sn_has_statistics_from(asked, SN_SOURCE_MODEL);
    if (!setup->image_refusal || (has_fit && has_values))
        return SN_OK;
    return sn_fail(error, SN_BAD_ARGUMENT,
                   "%s; give the preprocessing with --preset, or with --fit and --size and with "
                   "--scale, --mean and --std; or give the tensor with --input",
                   setup->image_refusal);
}

sn_status sn_setup_preprocess(const sn_setup *setup, const char *input, sn_preprocess *out,
                              sn_error *error)
{
    const sn_port *port = NULL;
    sn_status status = find_input(setup->model, input, &port, error);
    if (status != SN_OK)
        return status;
    if (port == setup->input) {
        *out = setup->recipe.preprocess;
        return SN_OK;
    }
    sn_arena arena = { 0 };
    sn_asked asked = setup->before_guesses;
    asked.arena = &arena;
    status = sn_settle_image(&asked, setup, port, false, out, error);
    if (arena.failed)
        status = sn_fail_no_memory(error);
    sn_arena_clear(&arena);
    return status;
}
