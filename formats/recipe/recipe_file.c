/* Recipes, in files and in metadata: a JSON object of settings, with a version, and the later
 * stages under "then". */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/sys/atomic_file.h"
#include "core/sys/files.h"
#include "core/sys/path.h"
#include "formats/hub/name.h"
#include "formats/labels/built_in.h"
#include "formats/recipe/embedded.h"
#include "formats/recipe/sources.h"
#include "formats/text/file.h"

#define VERSION_KEY "sennet_recipe"
#define VERSION 2 /* which has later stages; a recipe without any is saved as version 1 */

/* A string, number or boolean as a flag would give it; NULL for anything else. */
static const char *scalar_text(sn_arena *arena, const json_t *value)
{
    if (json_is_number(value))
        return sn_arena_format(arena, "%.12g", json_number_value(value));
    if (json_is_boolean(value))
        return json_is_true(value) ? "true" : "false";
    return json_string_value(value);
}

static const char *value_text(sn_arena *arena, const json_t *value, const char *separator)
{
    if (!json_is_array(value))
        return scalar_text(arena, value);
    size_t length = 0;
    const char **items = sn_arena_array(arena, (int64_t)json_array_size(value), sizeof *items);
    for (size_t i = 0; items && i < json_array_size(value); i++) {
        items[i] = scalar_text(arena, json_array_get(value, i));
        if (!items[i])
            return NULL;
        length += strlen(items[i]) + 1;
    }
    char *text = items ? sn_arena_alloc(arena, length + 1) : NULL, *end = text;
    for (size_t i = 0; text && i < json_array_size(value); i++)
        end = stpcpy(stpcpy(end, i > 0 ? separator : ""), items[i]);
    return text;
}

/* The files that a recipe names are looked for from its folder. */
static const char *path_from(sn_arena *arena, const char *recipe_path, const char *name)
{
    const int length =
        sn_path_is_absolute(name) ? 0 : (int)(sn_path_name(recipe_path) - recipe_path);
    char *path = sn_arena_format(arena, "%.*s%s", length, recipe_path, name);
    if (path)
        sn_path_use_slashes(path);
    return path;
}

static sn_status read_setting(sn_setup *setup, const char *path, const char *name,
                              const json_t *value, sn_settings *settings, sn_error *error)
{
    const int index = sn_setting_find(name);
    if (index < 0 || strcmp(name, "recipe") == 0)
        return sn_fail(error, SN_BAD_ARGUMENT, "\"%s\" is not a setting", name);
    const bool is_pair = sn_setting_by_index(index)->kind == SN_KIND_PAIR;
    const char *text = value_text(&setup->arena, value, is_pair ? "x" : ",");
    if (text && strcmp(name, "labels") == 0) {
        const char *beside = path_from(&setup->arena, path, text);
        if (!beside || !sn_names_built_in_labels(text) ||
            sn_file_examine(beside).kind == SN_FILE_REGULAR)
            text = beside;
    }
    if (!text)
        return sn_fail(error, SN_BAD_ARGUMENT, "\"%s\" must be text, a number or a list", name);
    return sn_settings_set(settings, name, text, error);
}

static sn_status check_version(const json_t *recipe, sn_error *error)
{
    const json_t *version = json_object_get(recipe, VERSION_KEY);
    if (!json_is_number(version))
        return sn_fail(error, SN_BAD_ARGUMENT,
                       "this is not a recipe, which is a JSON object with \"" VERSION_KEY "\": 1");
    if (json_number_value(version) != 1 && json_number_value(version) != VERSION)
        return sn_fail(error, SN_BAD_ARGUMENT,
                       "the recipe is of version %g, and this sennet reads up to version %d",
                       json_number_value(version), VERSION);
    return SN_OK;
}

static sn_status read_stage(sn_setup *setup, const char *path, const json_t *object,
                            sn_error *error)
{
    const char *model = json_string_value(json_object_get(object, "model"));
    if (!model)
        return sn_fail(error, SN_BAD_ARGUMENT,
                       "each stage in \"then\" must be an object with a \"model\"");
    const char *beside = path_from(&setup->arena, path, model);
    if (!beside || !sn_hub_is_name(model) || sn_file_exists(beside))
        model = beside;
    sn_settings *stage;
    if (!model || sn_settings_add_stage(setup->chain, model, &stage, error) != SN_OK)
        return model ? error->status : sn_fail_no_memory(error);
    char *text = json_dumps(object, JSON_COMPACT);
    stage->recipe_json = text ? sn_arena_text(&stage->arena, text, strlen(text)) : NULL;
    stage->recipe_path = sn_arena_text(&stage->arena, path, strlen(path));
    free(text);
    return stage->recipe_json && stage->recipe_path ? SN_OK : sn_fail_no_memory(error);
}

static sn_status read_stages(sn_setup *setup, const char *path, const json_t *list, sn_error *error)
{
    if (!json_is_array(list))
        return sn_fail(error, SN_BAD_ARGUMENT, "\"then\" must be a list of stages");
    const size_t count = setup->chain->stage_count == 0 ? json_array_size(list) : 0;
    sn_status status = SN_OK;
    for (size_t i = 0; i < count && status == SN_OK; i++)
        status = read_stage(setup, path, json_array_get(list, i), error);
    return status;
}

static sn_status offer_recipe(sn_setup *setup, const char *path, json_t *recipe,
                              sn_settings *settings, sn_error *error)
{
    const sn_origin from = { SN_SOURCE_RECIPE, path };
    sn_status status = SN_OK;
    for (void *at = json_object_iter(recipe); at && status == SN_OK;
         at = json_object_iter_next(recipe, at)) {
        const char *name = json_object_iter_key(at);
        const json_t *value = json_object_iter_value(at);
        if (strcmp(name, "labels") == 0 && !json_is_string(value)) {
            sn_label_list *labels;
            status = sn_label_list_from_json(value, &labels, error);
            sn_setup_offer_labels(setup, from, labels);
        } else if (strcmp(name, "then") == 0) {
            status = read_stages(setup, path, value, error);
        } else if (strcmp(name, VERSION_KEY) != 0) {
            status = read_setting(setup, path, name, value, settings, error);
        }
    }
    return status == SN_OK ? sn_offer_given(setup, from, settings, error) : status;
}

/* Takes the recipe, which is there if `status` is SN_OK. */
static sn_status offer_parsed(sn_setup *setup, const char *origin, json_t *recipe, sn_status status,
                              sn_error *error)
{
    sn_settings *settings = NULL;
    if (status == SN_OK)
        status = sn_settings_create(&settings, error);
    if (status == SN_OK)
        status = offer_recipe(setup, origin, recipe, settings, error);
    sn_settings_destroy(settings);
    json_decref(recipe);
    if (status == SN_OK || status == SN_NO_MEMORY)
        return status;
    error->status = SN_BAD_ARGUMENT;
    return sn_error_prefix(error, "%s", origin);
}

static sn_status offer_embedded(sn_setup *setup, sn_error *error)
{
    const char *text = sn_model_metadata(setup->model, SN_RECIPE_METADATA_KEY);
    if (!text)
        return SN_OK;
    json_t *recipe = NULL;
    sn_status status = sn_check_depth(text, setup->max_depth, error);
    if (status == SN_OK)
        status = sn_parse_json(text, &recipe, error);
    /* A model must not be able to have any file read. */
    if (status == SN_OK && json_object_get(recipe, "then"))
        status = sn_fail(error, SN_BAD_ARGUMENT, "it cannot name other models");
    if (status == SN_OK)
        status = check_version(recipe, error);
    const json_t *labels = json_object_get(recipe, "labels");
    if (status == SN_OK && json_is_string(labels))
        status =
            sn_fail(error, SN_BAD_ARGUMENT, "its labels must be a list, and not a file's name");
    return offer_parsed(setup, "the model's recipe", recipe, status, error);
}

/* A stage of another recipe takes the place of the file beside its model. */
static sn_status offer_stage(sn_setup *setup, const sn_settings *given, sn_error *error)
{
    const char *origin = sn_arena_format(&setup->arena, "%s", given->recipe_path);
    json_t *stage = origin ? json_loads(given->recipe_json, 0, NULL) : NULL;
    if (!stage)
        return sn_fail_no_memory(error);
    json_object_del(stage, "model");
    return offer_parsed(setup, origin, stage, SN_OK, error);
}

sn_status sn_offer_recipe_file(sn_setup *setup, const sn_settings *given, sn_error *error)
{
    if (given && given->recipe_json)
        return offer_stage(setup, given, error) ? error->status : offer_embedded(setup, error);
    const char *path = sn_asked_get(&setup->asked, "recipe").text;
    if (path && strcmp(path, "none") == 0)
        return SN_OK;
    if (!path)
        path = sn_setup_find_file(setup, setup->stem, ".sennet.json");
    if (path) {
        json_t *recipe = NULL;
        sn_setup_note_file(setup, path);
        sn_status status = sn_read_json_file(path, setup->max_depth, &recipe, error);
        if (status == SN_OK)
            status = check_version(recipe, error);
        if (offer_parsed(setup, path, recipe, status, error) != SN_OK)
            return error->status;
    }
    return offer_embedded(setup, error);
}

/* ---- Writing ---- */

static json_t *labels_as_json(const sn_labels *labels)
{
    json_t *names = json_array();
    for (int i = 0; names && i < labels->count; i++) {
        const char *name = labels->names[i];
        if (json_array_append_new(names, name ? json_string(name) : json_null()) != 0) {
            json_decref(names);
            return NULL;
        }
    }
    return names;
}

/* A default for reading the outputs is left out, so that a command can have its own. */
static bool is_worth_saving(const sn_setting_value *value)
{
    return value->group != SN_SETTING_OUTPUTS || value->source != SN_SOURCE_DEFAULT ||
           strcmp(value->name, "task") == 0;
}

/* Takes `recipe`, which may be NULL, and adds to it. */
static json_t *setup_as_json(const sn_setup *setup, json_t *recipe)
{
    bool failed = !recipe, has_labels = false;
    for (int i = 0; !failed && i < setup->value_count; i++) {
        const sn_setting_value *value = &setup->values[i];
        if (strcmp(value->name, "labels") == 0)
            has_labels = true;
        else if (is_worth_saving(value))
            failed = json_object_set_new(recipe, value->name, json_string(value->value)) != 0;
    }
    /* A preset's threshold is a default too, which its name brings back. */
    const char *preset = sn_asked_get(&setup->asked, "preset").text;
    if (!failed && sn_preset_conf(preset) && sn_applies_to_outputs(setup, "max-det"))
        failed = json_object_set_new(recipe, "preset", json_string(preset)) != 0;
    /* Last, as they are long. */
    if (!failed && has_labels)
        failed = json_object_set_new(recipe, "labels", labels_as_json(&setup->recipe.labels)) != 0;
    if (!failed)
        return recipe;
    json_decref(recipe);
    return NULL;
}

/* The way from the recipe's folder to a model, so that the two can be moved together. */
static sn_path path_to_model(const char *recipe_path, const char *model)
{
    sn_arena arena = { 0 };
    sn_error ignored;
    const char *from = path_from(&arena, recipe_path, ".");
    const char *to = path_from(&arena, model, ".");
    sn_path way = sn_path_format("%s", model);
    if (from && to && sn_path_resolve(from, &arena, &from, &ignored) == SN_OK &&
        sn_path_resolve(to, &arena, &to, &ignored) == SN_OK) {
        const sn_path folder = sn_path_format("%s/", from);
        const sn_path target = sn_path_format("%s/%s", to, sn_path_name(model));
        sn_path shared = folder;
        sn_path_narrow(&shared, target.text);
        const size_t length = strlen(shared.text);
        /* Folders that share only the root are not moved together. */
        const bool is_near = length > sn_path_root_length(target.text);
        way = is_near ? sn_path_format("%s", target.text + length) : target;
        for (const char *at = folder.text + length; is_near && *at; at++)
            if (*at == '/')
                way = sn_path_format("../%s", way.text);
    }
    sn_arena_clear(&arena);
    return way;
}

static json_t *chain_as_json(const sn_setup *setup, const char *path)
{
    const int count = setup->recipe.stage_count;
    json_t *recipe = setup_as_json(setup, json_pack("{s:i}", VERSION_KEY, count > 0 ? VERSION : 1));
    bool failed = count > 0 && json_object_set_new(recipe, "then", json_array()) != 0;
    for (int i = 0; i < count && !failed; i++) {
        /* A path into the cache would mean nothing on another machine. */
        const char *name = setup->chain->stages[i].path;
        const sn_path model = sn_hub_is_name(name) && !sn_file_exists(name)
                                  ? sn_path_format("%s", name)
                                  : path_to_model(path, setup->stages[i].path);
        json_t *stage = json_pack("{s:s}", "model", model.text);
        failed = json_array_append_new(json_object_get(recipe, "then"),
                                       setup_as_json(setup->later_setups[i], stage)) != 0;
    }
    if (!failed)
        return recipe;
    json_decref(recipe);
    return NULL;
}

sn_status sn_setup_save(const sn_setup *setup, const char *path, sn_error *error)
{
    if (sn_setup_check_images(setup, error) != SN_OK)
        return error->status;
    json_t *recipe = chain_as_json(setup, path);
    if (!recipe)
        return sn_fail(error, SN_BAD_VALUE, "%s: a label or setting is not UTF-8 text", path);
    sn_atomic_file file;
    sn_status status = sn_atomic_file_open(&file, path, 0, error);
    if (status == SN_OK &&
        (json_dumpf(recipe, file.stream, JSON_INDENT(2)) != 0 || fputc('\n', file.stream) < 0))
        status = sn_fail_to_write(path, error);
    json_decref(recipe);
    return sn_atomic_file_close(&file, status, error);
}

sn_status sn_setup_embed(const sn_setup *setup, bool keeps_guesses, char **out, sn_error *error)
{
    json_t *recipe = setup_as_json(setup, json_pack("{s:i}", VERSION_KEY, 1));
    *out = NULL;
    if (!recipe)
        return sn_fail(error, SN_BAD_VALUE, "a label or setting is not UTF-8 text");
    for (const sn_setting_value *value = setup->values; value < setup->values + setup->value_count;
         value++) {
        const bool is_guess = value->source <= SN_SOURCE_GUESS;
        const bool is_settled =
            keeps_guesses && (value->group == SN_SETTING_IMAGE || !setup->is_unread);
        /* The model goes on naming its own classes. */
        const bool is_in_model =
            value->source == SN_SOURCE_MODEL && strcmp(value->name, "labels") == 0;
        if ((is_guess && !is_settled) || is_in_model)
            json_object_del(recipe, value->name);
    }
    const bool is_empty = json_object_size(recipe) == 1;
    *out = is_empty ? NULL : json_dumps(recipe, JSON_COMPACT);
    json_decref(recipe);
    return *out || is_empty ? SN_OK : sn_fail_no_memory(error);
}
