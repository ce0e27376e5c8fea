#include "formats/hub/cache.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/sys/atomic_file.h"
#include "core/sys/folder.h"
#include "core/sys/machine.h"
#include "formats/hub/folder.h"
#include "formats/text/file.h"

/* What the Cache Directory Tagging Specification prescribes. */
#define CACHE_TAG "Signature: 8a477f597d28d172789f06886806bc55\n"

sn_hub_cache sn_hub_cache_of(const sn_hub_config *config, const char *repository)
{
    sn_hub_cache cache = { .config = config };
    const int owner = (int)strcspn(repository, "/");
    snprintf(cache.name, sizeof cache.name, "models--%.*s--%s", owner, repository,
             repository + owner + 1);
    return cache;
}

static sn_path entry(const sn_hub_cache *cache, const char *folder, const char *name,
                     const char *suffix)
{
    return sn_path_format("%s/%s/%s/%s%s", cache->config->cache, cache->name, folder, name, suffix);
}

sn_path sn_hub_cache_file(const sn_hub_cache *cache, const char *commit, const char *file)
{
    return entry(cache, "snapshots", commit, sn_path_format("/%s", file).text);
}

static sn_path absence(const sn_hub_cache *cache, const char *commit, const char *file)
{
    return entry(cache, ".no_exist", commit, sn_path_format("/%s", file).text);
}

sn_path sn_hub_cache_blob(const sn_hub_cache *cache, const char *etag)
{
    return entry(cache, "blobs", etag, "");
}

sn_path sn_hub_cache_lock(const sn_hub_cache *cache, const char *etag)
{
    return sn_path_format("%s/.locks/%s/%s.lock", cache->config->cache, cache->name, etag);
}

/* ---- Reading. What is damaged counts as absent. ---- */

/* For the caller to free; NULL if there is none. */
static char *read_text(const char *path)
{
    char *text = NULL;
    sn_error ignored;
    if (sn_file_is_regular(path))
        sn_read_text_file(path, &text, &ignored);
    return text;
}

static void recall_commit(const sn_hub_cache *cache, const char *revision, sn_listing *listing)
{
    const bool is_commit = sn_hub_is_hex(revision, SN_COMMIT_LENGTH);
    char *noted = is_commit ? NULL : read_text(entry(cache, "refs", revision, "").text);
    if (noted)
        noted[strcspn(noted, "\r\n")] = '\0';
    const char *commit = noted ? noted : revision;
    if (sn_hub_is_hex(commit, SN_COMMIT_LENGTH))
        memcpy(listing->commit, commit, sizeof listing->commit);
    free(noted);
}

static bool recall_own_listing(const sn_hub_cache *cache, sn_arena *arena, sn_listing *listing)
{
    char *text = read_text(entry(cache, ".sennet", listing->commit, ".json").text);
    sn_listing noted;
    sn_error ignored;
    const bool is_sound = text &&
                          sn_listing_parse(text, strlen(text), arena, &noted, &ignored) == SN_OK &&
                          strcmp(noted.commit, listing->commit) == 0;
    if (is_sound)
        *listing = noted;
    free(text);
    return is_sound;
}

static bool recall_tree(const sn_hub_cache *cache, sn_arena *arena, sn_listing *listing)
{
    char *text = read_text(entry(cache, "trees", listing->commit, ".json").text);
    json_t *tree = text ? json_loads(text, 0, NULL) : NULL;
    json_t *files = json_object_get(tree, "files");
    listing->is_whole =
        json_integer_value(json_object_get(tree, "format_version")) == 1 && json_is_object(files);
    for (void *at = json_object_iter(files); at && listing->is_whole;
         at = json_object_iter_next(files, at))
        listing->is_whole =
            sn_listing_add(listing, arena, sn_arena_format(arena, "%s", json_object_iter_key(at)));
    json_decref(tree);
    free(text);
    return listing->is_whole;
}

sn_listing sn_hub_cache_recall(const sn_hub_cache *cache, const char *revision, sn_arena *arena)
{
    sn_listing listing = { 0 };
    recall_commit(cache, revision, &listing);
    if (!listing.commit[0] || recall_own_listing(cache, arena, &listing) ||
        recall_tree(cache, arena, &listing))
        return listing;
    const sn_path snapshot = entry(cache, "snapshots", listing.commit, "");
    sn_error ignored;
    sn_folder_listing(snapshot.text, arena, &listing, &ignored);
    return listing;
}

bool sn_hub_cache_knows_absent(const sn_hub_cache *cache, const char *commit, const char *file)
{
    return sn_file_is_regular(absence(cache, commit, file).text);
}

/* ---- Writing. Other processes, on other machines too, may be doing the same. ---- */

static sn_status open_whole(const char *path, sn_atomic_file *file, sn_error *error)
{
    if (sn_file_make_parents(path, error) != SN_OK)
        return error->status;
    return sn_atomic_file_open(file, path, sn_machine_random() | 1, error);
}

static void note_text(const char *path, const char *text)
{
    char *noted = read_text(path);
    const bool is_noted = noted && strcmp(noted, text) == 0;
    free(noted);
    sn_atomic_file file = { 0 };
    sn_error ignored;
    if (is_noted || open_whole(path, &file, &ignored) != SN_OK)
        return;
    fputs(text, file.stream);
    sn_atomic_file_close(&file, SN_OK, &ignored);
}

void sn_hub_cache_note_listing(const sn_hub_cache *cache, const sn_listing *listing)
{
    char *text = listing->is_whole ? sn_listing_to_text(listing) : NULL;
    if (text)
        note_text(entry(cache, ".sennet", listing->commit, ".json").text, text);
    free(text);
}

void sn_hub_cache_note_revision(const sn_hub_cache *cache, const char *revision, const char *commit)
{
    if (strcmp(revision, commit) != 0)
        note_text(entry(cache, "refs", revision, "").text, commit);
}

void sn_hub_cache_note_absent(const sn_hub_cache *cache, const char *commit, const char *file)
{
    note_text(absence(cache, commit, file).text, "");
}

void sn_hub_cache_tag(const sn_hub_cache *cache)
{
    const sn_path path = sn_path_format("%s/CACHEDIR.TAG", cache->config->cache);
    if (!sn_file_exists(path.text))
        note_text(path.text, CACHE_TAG);
}

static sn_status copy_whole(const char *from, const char *to, sn_error *error)
{
    sn_atomic_file file = { 0 };
    if (open_whole(to, &file, error) != SN_OK)
        return error->status;
    sn_status status = sn_file_copy_to(from, file.stream, error);
    if (status == SN_OK)
        status = sn_file_sync(file.stream, to, error);
    return sn_atomic_file_close(&file, status, error);
}

sn_status sn_hub_cache_place(const sn_hub_cache *cache, const char *etag, bool is_new,
                             const char *commit, const char *file, sn_error *error)
{
    const sn_path blob = sn_hub_cache_blob(cache, etag);
    const sn_path path = sn_hub_cache_file(cache, commit, file);
    /* A link may be left from a blob that was deleted. */
    if (sn_file_make_parents(path.text, error) ||
        (!sn_file_is_regular(path.text) && sn_file_remove(path.text, error)))
        return error->status;

    /* Relative, so that the cache can be moved. */
    sn_path target = sn_path_format("../../blobs/%s", etag);
    for (const char *slash = strchr(file, '/'); slash; slash = strchr(slash + 1, '/'))
        target = sn_path_format("../%s", target.text);
    if ((cache->config->makes_links && sn_file_link(target.text, path.text)) ||
        sn_file_is_regular(path.text))
        return SN_OK;
    return is_new ? sn_file_rename(blob.text, path.text, error)
                  : copy_whole(blob.text, path.text, error);
}
