/* Resolving the settings for one model. */
#include "formats/recipe/setup.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/sys/files.h"
#include "core/vision/task/tiles.h"
#include "formats/recipe/preprocessing.h"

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
    sn_recipe recipe = sn_choices_parse(&setup->choices).recipe;
    recipe.input = setup->input ? setup->input->name : NULL;
    recipe.labels = setup->labels->labels;
    recipe.class_count = (int)sn_min(setup->class_count, INT32_MAX);
    if (!sn_task_finds_objects(recipe.task) && !sn_choices_has(&setup->choices, "conf"))
        recipe.conf = 0;
    return recipe;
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

const char *sn_setup_find_file(sn_setup *setup, const char *prefix, const char *name)
{
    const char *path = setup->folder
                           ? sn_arena_format(&setup->arena, "%s%s%s", setup->folder, prefix, name)
                           : NULL;
    /* Opening a named pipe would wait for a writer. */
    FILE *file = path && sn_file_examine(path).kind != SN_FILE_OTHER ? fopen(path, "rb") : NULL;
    if (!file)
        return NULL;
    fclose(file);
    return path;
}

sn_status sn_offer_given(sn_setup *setup, sn_origin from, const sn_settings *settings,
                         sn_error *error)
{
    const char *preset = sn_settings_get(settings, "preset");
    const char *path = sn_settings_get(settings, "labels");
    sn_choices_offer_all(&setup->choices, from, settings);
    if (preset) {
        const sn_origin from_preset = { SN_SOURCE_PRESET,
                                        sn_arena_format(&setup->arena, "preset %s", preset) };
        sn_choices_offer_list(&setup->choices, from_preset, sn_preset_settings(preset));
    }
    if (!path || setup->labels->labels.count > 0)
        return SN_OK;
    sn_label_list *labels;
    if (sn_label_list_load(path, setup->max_depth, &labels, error) != SN_OK) {
        if (error->status != SN_NO_MEMORY)
            error->status = SN_BAD_ARGUMENT;
        return error->status;
    }
    from.words = sn_arena_text(&setup->arena, path, strlen(path));
    sn_setup_offer_labels(setup, from, labels);
    return SN_OK;
}

static void split_path(sn_setup *setup, const char *path)
{
    const char *slash = strrchr(path, '/');
    const char *name = slash ? slash + 1 : path;
    const char *dot = strrchr(name, '.');
    setup->stem = sn_arena_text(&setup->arena, name, dot ? (size_t)(dot - name) : strlen(name));
    if (setup->stem)
        setup->folder = sn_arena_text(&setup->arena, path, (size_t)(name - path));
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

static sn_status take_settled(sn_setup *setup, const sn_settings *settings, const sn_labels *labels,
                              sn_error *error)
{
    static const char origin[] = "an earlier run";
    setup->is_settled = true;
    sn_choices_offer_all(&setup->choices, (sn_origin){ SN_SOURCE_FLAG, origin }, settings);
    setup->before_guesses = setup->choices;
    setup->labels_from = (sn_origin){ SN_SOURCE_RECIPE, origin };
    sn_status status = SN_OK;
    for (int i = 0; i < labels->count && status == SN_OK; i++)
        status = sn_label_list_set(setup->labels, i, labels->names[i], error);
    return status;
}

static sn_status gather(sn_setup *setup, const sn_settings *settings,
                        const sn_setup_options *options, sn_error *error)
{
    sn_status status = SN_OK;
    if (options->input)
        status = find_input(setup->model, options->input, &setup->input, error);
    else
        setup->input = sn_find_picture_input(setup->model);
    if (status == SN_OK && options->settled_labels)
        return take_settled(setup, settings, options->settled_labels, error);
    if (status == SN_OK)
        status = sn_offer_given(setup, (sn_origin){ SN_SOURCE_FLAG, "flag" }, settings, error);
    if (status == SN_OK)
        status = sn_offer_recipe_file(setup, error);
    if (status != SN_OK)
        return status;
    if (setup->input && !sn_offer_metadata(setup))
        sn_offer_side_files(setup);
    status = sn_offer_given(setup, SN_FROM_DEFAULT, options->defaults, error);
    sn_drop_default_refinements(&setup->choices);
    sn_offer_labels_beside(setup);
    setup->before_guesses = setup->choices;
    return status;
}

static sn_status settle(sn_setup *setup, sn_error *error)
{
    const sn_head *head = sn_head_find(sn_choices_get(&setup->choices, "head").text);
    sn_preprocess preprocess = { 0 };
    sn_status status = SN_OK;
    if (setup->input) {
        if (!setup->is_settled)
            sn_guess_picture(&setup->choices, setup->input, sn_guess_family(setup, head));
        status = sn_settle_picture(&setup->choices, setup->model, setup->input, true, &preprocess,
                                   error);
    }
    if (status != SN_OK)
        return status;
    setup->recipe = sn_setup_draft(setup);
    setup->recipe.preprocess = preprocess;
    status = setup->is_settled ? SN_OK : sn_check_usage(setup, error);
    if (status == SN_OK)
        status = sn_settle_classes(setup, error);
    return status == SN_OK ? sn_check_tiles(&setup->recipe, error) : status;
}

static sn_status build(sn_setup *setup, const sn_settings *settings,
                       const sn_setup_options *options, sn_error *error)
{
    sn_status status = sn_outputs_declare(setup->model, &setup->arena, &setup->outputs, error);
    if (status == SN_OK)
        status = gather(setup, settings, options, error);
    if (status == SN_OK && setup->input)
        status = sn_obey_input(&setup->choices, setup->model, setup->input, true, error);
    if (status == SN_OK && !setup->arena.failed)
        status = options->may_lack_images ? SN_OK : sn_setup_check_images(setup, error);
    if (status == SN_OK && !setup->arena.failed)
        status = sn_recognise(setup, options, error);
    if (status == SN_OK && !setup->arena.failed)
        status = settle(setup, error);
    if (status == SN_OK && !setup->arena.failed)
        sn_describe_setup(setup);
    return setup->arena.failed ? sn_fail_no_memory(error) : status;
}

sn_status sn_setup_create(sn_model *model, const char *model_path, const sn_settings *settings,
                          const sn_setup_options *options, sn_setup **out, sn_error *error)
{
    static const sn_setup_options defaults = { 0 };
    sn_setup *setup = calloc(1, sizeof *setup);
    *out = NULL;
    if (!setup)
        return sn_fail_no_memory(error);
    setup->model = model;
    setup->max_depth = options ? options->max_depth : 0;
    setup->choices.arena = &setup->arena;
    setup->labels = sn_label_list_create();
    if (model_path)
        split_path(setup, model_path);
    const sn_status status = setup->labels
                                 ? build(setup, settings, options ? options : &defaults, error)
                                 : sn_fail_no_memory(error);
    if (status == SN_OK)
        *out = setup;
    else
        sn_setup_destroy(setup);
    return status;
}

void sn_setup_destroy(sn_setup *setup)
{
    if (!setup)
        return;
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
    const sn_choices *choices = &setup->choices;
    const bool has_fit = sn_choices_get(choices, "fit").from.source >= SN_SOURCE_RECIPE ||
                         sn_choices_get(choices, "size").from.source >= SN_SOURCE_RECIPE;
    /* Pixels for an integer input, or for a graph that scales them, need no flag. */
    const bool has_values = sn_has_statistics_from(choices, SN_SOURCE_MODEL);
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
    sn_choices choices = setup->before_guesses;
    choices.arena = &arena;
    status = sn_settle_picture(&choices, setup->model, port, false, out, error);
    if (arena.failed)
        status = sn_fail_no_memory(error);
    sn_arena_clear(&arena);
    return status;
}
