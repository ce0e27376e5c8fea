#include "formats/hub/finder.h"

#include <string.h>

#include "core/base/memory.h"
#include "core/sys/folder.h"
#include "formats/hub/folder.h"
#include "formats/hub/repository.h"
#include "formats/onnx/data_files.h"

bool sn_names_hub_model(const char *name)
{
    return sn_hub_is_name(name) && !sn_file_exists(name);
}

static const char *commit_in(const json_t *commits, const char *revision)
{
    const char *commit = json_string_value(json_object_get(commits, revision));
    return commit && sn_hub_is_hex(commit, SN_COMMIT_LENGTH) ? commit : NULL;
}

/* The commit that this run or an earlier one has for a revision, or NULL. */
static const char *settled_commit(sn_model_finder *finder, const sn_hub_name *name, const char *key)
{
    const char *used = commit_in(finder->commits, key);
    if (used || !finder->recall_commits || sn_hub_is_hex(name->revision, SN_COMMIT_LENGTH))
        return used;
    json_t *earlier = finder->recall_commits(finder->context);
    const char *commit = commit_in(earlier, key);
    if (commit) {
        finder->client.observer->note("staying with " SN_HUB_PREFIX "%s@%s, where the job began",
                                      name->repository, commit);
        commit = sn_arena_text(&finder->arena, commit, SN_COMMIT_LENGTH);
    }
    json_decref(earlier);
    return commit;
}

static sn_status find_on_hub(sn_model_finder *finder, const char *name, const char **path,
                             sn_error *error)
{
    sn_hub_request request = { &finder->client, .limits = finder->limits, .arena = &finder->arena };
    if (sn_hub_name_parse(name, &finder->arena, &request.name, error) ||
        sn_hub_client_open(&finder->client, error))
        return error->status;
    const sn_path revision =
        sn_path_format(SN_HUB_PREFIX "%s@%s", request.name.repository, request.name.revision);
    request.commit = settled_commit(finder, &request.name, revision.text);

    sn_hub_model model;
    if (sn_hub_fetch_model(&request, &model, error) != SN_OK)
        return error->status;
    *path = model.path;
    for (int i = 0; i < model.files.count; i++)
        sn_listing_add(&finder->files, &finder->arena, model.files.files[i]);
    if (!finder->commits)
        finder->commits = json_object();
    if (json_object_set_new(finder->commits, revision.text, json_string(model.commit)) != 0)
        return sn_fail_no_memory(error);
    return SN_OK;
}

static sn_status note_files_around(sn_model_finder *finder, const char *folder, const char *model,
                                   const char *path, sn_error *error)
{
    sn_arena *arena = &finder->arena;
    const char *side_files[SN_MOST_SIDE_FILES];
    for (int i = 0, count = sn_side_files_of(model, arena, side_files); i < count; i++)
        sn_listing_add(&finder->files, arena, sn_path_join(arena, folder, side_files[i]));
    sn_listing_add(&finder->files, arena, path);
    sn_texts locations;
    const char *parent = sn_path_parent(arena, path);
    if (!parent)
        return sn_fail_no_memory(error);
    if (sn_onnx_list_data_files(path, finder->limits, arena, &locations, error) != SN_OK)
        return error->status;
    for (int i = 0; i < locations.count; i++)
        sn_listing_add(&finder->files, arena, sn_path_join(arena, parent, locations.values[i]));
    return SN_OK;
}

static sn_status find_in_folder(sn_model_finder *finder, const char *folder, const char **path,
                                sn_error *error)
{
    const sn_path before =
        sn_path_format("%s%s", folder, sn_path_ends_with(folder, "/") ? "" : "/");
    sn_listing listing = { .is_whole = true };
    const char *model;
    if (sn_folder_listing(folder, &finder->arena, &listing, error) ||
        sn_listing_choose(&listing, "", (sn_listing_place){ before.text, "" }, &model, error))
        return error->status;
    *path = sn_path_join(&finder->arena, folder, model);
    if (!*path)
        return sn_fail_no_memory(error);
    const int count = sn_listing_count_models(&listing, "");
    if (count > 1)
        finder->client.observer->note("using %s, of %d ONNX files; name another by its path", *path,
                                      count);
    return note_files_around(finder, folder, model, *path, error);
}

sn_status sn_model_finder_find(sn_model_finder *finder, const char *name, const char **path,
                               sn_error *error)
{
    *path = sn_map_get_name(&finder->found, name);
    if (*path)
        return SN_OK;
    *path = name;
    const char *meant = sn_hub_name_for_address(name, &finder->arena);
    sn_status status;
    if (sn_path_is_folder(name))
        status = find_in_folder(finder, name, path, error);
    else if (meant && !sn_file_exists(name))
        status = sn_fail(error, SN_BAD_ARGUMENT, "type %s for this model", meant);
    else if (sn_names_hub_model(name))
        status = find_on_hub(finder, name, path, error);
    else
        return SN_OK;
    if (status != SN_OK)
        return sn_error_prefix(error, "%s", name);

    const char *key = sn_arena_format(&finder->arena, "%s", name);
    if (key)
        sn_map_put_name(&finder->found, &finder->arena, key, (void *)*path);
    return finder->arena.failed ? sn_fail_no_memory(error) : SN_OK;
}

void sn_model_finder_close(sn_model_finder *finder)
{
    sn_hub_client_close(&finder->client);
    json_decref(finder->commits);
    sn_arena_clear(&finder->arena);
    *finder = (sn_model_finder){ 0 };
}
