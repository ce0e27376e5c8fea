/* Gathering what flags, recipes, metadata and side files ask of one model. */
#include "formats/recipe/sources.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/sys/files.h"
#include "core/sys/path.h"
#include "formats/load/policy.h"
#include "formats/recipe/stages.h"

void sn_setup_note_file(sn_setup *setup, const char *path)
{
    const char *copy = sn_arena_text(&setup->arena, path, strlen(path));
    const char **files =
        sn_arena_grow(&setup->arena, (void *)setup->files, setup->file_count, sizeof *files);
    if (!copy || !files)
        return;
    files[setup->file_count++] = copy;
    setup->files = files;
}

const char *sn_setup_find_file(sn_setup *setup, const char *prefix, const char *name)
{
    const char *path = setup->folder
                           ? sn_arena_format(&setup->arena, "%s%s%s", setup->folder, prefix, name)
                           : NULL;
    /* Opening a named pipe would wait for a writer. */
    FILE *file =
        path && sn_file_examine(path).kind != SN_FILE_OTHER ? sn_file_open(path, "rb") : NULL;
    if (!file)
        return NULL;
    fclose(file);
    sn_setup_note_file(setup, path);
    return path;
}

sn_status sn_offer_given(sn_setup *setup, sn_origin from, const sn_settings *settings,
                         sn_error *error)
{
    const char *preset = sn_settings_get(settings, "preset");
    const char *path = sn_settings_get(settings, "labels");
    sn_asked_offer_all(&setup->asked, from, settings);
    if (preset) {
        const sn_origin from_preset = { SN_SOURCE_PRESET,
                                        sn_arena_format(&setup->arena, "preset %s", preset) };
        sn_asked_offer_list(&setup->asked, from_preset, sn_preset_settings(preset));
    }
    if (!path || setup->labels->labels.count > 0)
        return SN_OK;
    sn_label_list *labels;
    if (sn_label_list_load(path, setup->max_depth, &labels, error) != SN_OK) {
        if (error->status != SN_NO_MEMORY)
            error->status = SN_BAD_ARGUMENT;
        return error->status;
    }
    sn_setup_note_file(setup, path);
    from.words = sn_arena_text(&setup->arena, path, strlen(path));
    sn_setup_offer_labels(setup, from, labels);
    return SN_OK;
}

void sn_offer_labels_beside(sn_setup *setup)
{
    if (setup->labels->labels.count > 0 || !setup->input)
        return;
    const char *path = sn_setup_find_file(setup, setup->stem, ".labels.txt");
    if (!path)
        path = sn_setup_find_file(setup, "", "labels.txt");
    sn_label_list *labels;
    sn_error ignored; /* nobody asked for this file, which may be something else altogether */
    if (path && sn_label_list_load(path, setup->max_depth, &labels, &ignored) == SN_OK)
        sn_setup_offer_labels(setup, (sn_origin){ SN_SOURCE_SIDE_FILE, path }, labels);
}

static void split_path(sn_setup *setup, const char *path)
{
    const char *name = sn_path_name(path);
    const char *dot = strrchr(name, '.');
    setup->path = sn_arena_text(&setup->arena, path, strlen(path));
    setup->stem = sn_arena_text(&setup->arena, name, dot ? (size_t)(dot - name) : strlen(name));
    if (setup->stem)
        setup->folder = sn_arena_text(&setup->arena, path, (size_t)(name - path));
}

static sn_status take_settled(sn_setup *setup, const sn_settings *settings, const sn_labels *labels,
                              sn_error *error)
{
    static const char origin[] = "an earlier run";
    setup->is_settled = true;
    sn_asked_offer_all(&setup->asked, (sn_origin){ SN_SOURCE_FLAG, origin }, settings);
    setup->before_guesses = setup->asked;
    setup->labels_from = (sn_origin){ SN_SOURCE_RECIPE, origin };
    sn_status status = SN_OK;
    for (int i = 0; i < labels->count && status == SN_OK; i++)
        status = sn_label_list_set(setup->labels, i, labels->names[i], error);
    return status;
}

static sn_status gather(sn_setup *setup, const sn_settings *settings,
                        const sn_setup_options *options, sn_error *error)
{
    sn_status status = sn_outputs_declare(setup->model, &setup->arena, &setup->outputs, error);
    if (status == SN_OK)
        status = sn_setup_choose_input(setup, options->input, error);
    if (status == SN_OK)
        status = sn_settings_create(&setup->chain, error);
    if (status == SN_OK)
        status = sn_settings_copy_stages(setup->chain, settings, error);
    if (status == SN_OK && options->settled_labels)
        return take_settled(setup, settings, options->settled_labels, error);
    if (status == SN_OK)
        status = sn_offer_given(setup, (sn_origin){ SN_SOURCE_FLAG, "flag" }, settings, error);
    if (status == SN_OK)
        status = sn_offer_recipe_file(setup, settings, error);
    if (status == SN_OK)
        status = sn_settings_copy_stages(setup->chain, options->defaults, error);
    if (status != SN_OK)
        return status;
    if (setup->input && !sn_offer_metadata(setup))
        sn_offer_side_files(setup);
    status = sn_offer_given(setup, SN_FROM_DEFAULT, options->defaults, error);
    sn_drop_default_refinements(&setup->asked);
    sn_offer_labels_beside(setup);
    setup->before_guesses = setup->asked;
    return status;
}

sn_status sn_setup_create_alone(sn_model *model, const char *model_path,
                                const sn_settings *settings, const sn_setup_options *options,
                                sn_setup **out, sn_error *error)
{
    static const sn_setup_options defaults = { 0 };
    sn_setup *setup = calloc(1, sizeof *setup);
    *out = NULL;
    if (!setup)
        return sn_fail_no_memory(error);
    setup->model = model;
    setup->is_policy = sn_model_is_policy(model);
    setup->max_depth = options ? options->max_depth : 0;
    setup->asked.arena = &setup->arena;
    setup->labels = sn_label_list_create();
    if (model_path)
        split_path(setup, model_path);
    options = options ? options : &defaults;
    setup->is_later = options->is_later_stage;
    sn_status status =
        setup->labels ? gather(setup, settings, options, error) : sn_fail_no_memory(error);
    if (status == SN_OK)
        status = sn_load_stages(setup, options, error);
    if (status == SN_OK)
        status = sn_setup_resolve(setup, options, error);
    if (setup->arena.failed)
        status = sn_fail_no_memory(error);
    if (status == SN_OK)
        *out = setup;
    else
        sn_setup_destroy(setup);
    return status;
}
