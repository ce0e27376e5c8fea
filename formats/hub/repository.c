#include "formats/hub/repository.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/base/phrase.h"
#include "core/sys/files.h"
#include "core/sys/streams.h"
#include "formats/hub/download.h"
#include "formats/onnx/data_files.h"
#include "formats/text/file.h"

enum { LONGEST_DESCRIPTION = 1 << 26, SHOWN_COMMIT = 7 };

typedef struct {
    const sn_hub_request *request;
    sn_hub_client *client;
    sn_arena *arena;
    sn_hub_cache cache;
    sn_listing listing;
    sn_listing_place place;
    sn_listing *gathered;
    const char *why_offline; /* NULL while the Hub may be asked */
    bool is_unsure;          /* of some side file, whether the repository has it */
} visit;

static sn_path path_of(const visit *v, const char *file)
{
    return sn_hub_cache_file(&v->cache, v->listing.commit, file);
}

static bool is_cached(const visit *v, const char *file)
{
    return v->listing.commit[0] && sn_hub_is_safe_path(file) &&
           sn_file_is_regular(path_of(v, file).text);
}

/* ---- The commit and its files ---- */

typedef struct {
    sn_memory_stream memory;
    size_t size;
} description;

static sn_status take_description(void *context, const sn_hub_reply *reply, const void *bytes,
                                  size_t size, sn_error *error)
{
    (void)reply;
    description *d = context;
    d->size += size;
    if (d->size > LONGEST_DESCRIPTION)
        return sn_fail(error, SN_IO, "the server's description of it does not end");
    return fwrite(bytes, 1, size, d->memory.stream) == size ? SN_OK : sn_fail_no_memory(error);
}

static sn_status ask_for_listing(visit *v, const char *revision, sn_listing *out, sn_error *error)
{
    const char *escaped = sn_hub_escape(v->arena, revision, false);
    description d = { 0 };
    if (!escaped || !sn_memory_stream_open(&d.memory))
        return sn_fail_no_memory(error);
    const sn_http_request request = { .seconds_of_silence = v->client->config.answer_seconds,
                                      .take = take_description,
                                      .context = &d };
    const sn_path address =
        sn_path_format("api/models/%s/revision/%s", v->request->name.repository, escaped);
    sn_status status = sn_hub_ask(v->client, address.text, request, error);
    char *text = sn_memory_stream_close(&d.memory);
    if (status == SN_OK)
        status =
            text ? sn_listing_parse(text, d.size, v->arena, out, error) : sn_fail_no_memory(error);
    free(text);
    if (status == SN_BAD_FILE)
        return sn_fail(error, SN_IO,
                       "the server does not describe it as the Hub would; check HF_ENDPOINT and "
                       "any proxy");
    if (status == SN_OK && sn_hub_is_hex(revision, SN_COMMIT_LENGTH) &&
        strcmp(revision, out->commit) != 0)
        return sn_fail(error, SN_IO, "the server offers the commit %s, and not %s", out->commit,
                       revision);
    return status;
}

/* Some mirrors serve files, but do not list them. */
static sn_status ask_for_named_file(visit *v, const char *revision, sn_listing *out,
                                    sn_error *error)
{
    const sn_hub_name *name = &v->request->name;
    sn_hub_file file = { .repository = name->repository, .revision = revision, .path = name->file };
    if (sn_hub_describe_file(v->client, &file, error) != SN_OK)
        return error->status;
    *out = (sn_listing){ 0 };
    memcpy(out->commit, file.commit, sizeof out->commit);
    return sn_listing_add(out, v->arena, name->file) ? SN_OK : sn_fail_no_memory(error);
}

static sn_status ask_for_revision(visit *v, const char *revision, bool is_patient, sn_error *error)
{
    const sn_hub_reply *reply = &v->client->reply;
    sn_listing listing;
    sn_status status;
    int failures = 0;
    do
        status = ask_for_listing(v, revision, &listing, error);
    while (status != SN_OK && is_patient && sn_hub_wait_to_retry(v->client, &failures, error));
    if (status != SN_OK && reply->status == 404 && reply->code == SN_HUB_NO_CODE &&
        v->request->name.file[0])
        status = ask_for_named_file(v, revision, &listing, error);
    if (status == SN_OK)
        v->listing = listing;
    return status == SN_OK ? SN_OK : error->status;
}

static bool holds_wanted_model(const visit *v)
{
    const char *model;
    sn_error ignored;
    return sn_listing_choose(&v->listing, v->request->name.file, v->place, &model, &ignored) ==
               SN_OK &&
           is_cached(v, model);
}

static sn_status refuse_offline(const visit *v, const char *what, sn_error *error)
{
    return sn_fail(error, SN_IO, "%s is not in the cache at %s, and %s", what,
                   v->client->config.cache, v->why_offline);
}

/* Settles the listing, and whether the Hub is to be asked for files. */
static sn_status open_revision(visit *v, sn_error *error)
{
    const sn_hub_request *request = v->request;
    const sn_hub_observer *observer = v->client->observer;
    const char *revision = request->commit ? request->commit : request->name.revision;
    v->listing = sn_hub_cache_recall(&v->cache, revision, v->arena);
    /* A commit never changes. */
    if (!v->why_offline && v->listing.is_whole && sn_hub_is_hex(revision, SN_COMMIT_LENGTH))
        return SN_OK;
    const bool can_do_without = holds_wanted_model(v);
    if (v->why_offline) {
        const bool can_tell_why =
            v->listing.is_whole || sn_listing_count_models(&v->listing, request->name.file) > 0;
        return can_do_without || can_tell_why ? SN_OK : refuse_offline(v, "it", error);
    }

    const sn_status status = ask_for_revision(v, revision, !can_do_without, error);
    const bool lacks_hub = (status == SN_IO || status == SN_UNSUPPORTED) &&
                           v->client->reply.code != SN_HUB_NO_REVISION;
    if (!lacks_hub || !can_do_without)
        return status;
    v->why_offline = sn_arena_format(v->arena, "%s", error->message);
    const sn_phrase using =
        sn_phrase_format("using the cache's copy of " SN_HUB_PREFIX "%s, from the commit %.*s",
                         request->name.repository, SHOWN_COMMIT, v->listing.commit);
    if (status == SN_UNSUPPORTED)
        observer->note("%s: %s", using.text, error->message);
    else
        observer->warning("%s: %s", using.text, error->message);
    return v->why_offline ? SN_OK : sn_fail_no_memory(error);
}

/* ---- Single files ---- */

/* Where names ignore case, the two would be one file in the cache. */
static bool has_twin(const sn_listing *listing, const char *file)
{
    const sn_path key = sn_path_key(file);
    for (int i = 0; i < listing->count; i++) {
        const char *other = listing->files[i];
        if (strlen(other) == strlen(file) && strcmp(other, file) != 0 &&
            strcmp(sn_path_key(other).text, key.text) == 0)
            return true;
    }
    return false;
}

static sn_status download(visit *v, const char *path, sn_error *error)
{
    sn_hub_file file = { .repository = v->request->name.repository,
                         .revision = v->listing.commit,
                         .path = path };
    sn_status status = sn_hub_describe_file(v->client, &file, error);
    if (status == SN_IO && v->client->reply.status == 404 && !sn_listing_has(&v->listing, path)) {
        /* Any other 404 may be a proxy's, and the note would be for ever. */
        if (v->client->reply.code == SN_HUB_NO_ENTRY)
            sn_hub_cache_note_absent(&v->cache, v->listing.commit, path);
        return SN_OK;
    }
    if (status == SN_OK)
        status = sn_hub_download(v->client, &v->cache, &file, error);
    return status == SN_OK ? SN_OK : sn_error_prefix(error, "%s", path);
}

/* Afterwards the file is cached, unless the repository lacks it or that cannot be known. */
static sn_status gather(visit *v, const char *file, sn_error *error)
{
    const bool is_listed = sn_listing_has(&v->listing, file);
    if (is_listed && (!sn_hub_is_safe_path(file) || has_twin(&v->listing, file)))
        return sn_fail(error, SN_BAD_FILE,
                       "the name of its file '%s' is refused, as some system would take it for "
                       "another file or a device",
                       file);
    const bool may_exist =
        is_listed || (!v->listing.is_whole && sn_hub_is_safe_path(file) &&
                      !sn_hub_cache_knows_absent(&v->cache, v->listing.commit, file));
    if (may_exist && !is_cached(v, file)) {
        if (v->why_offline && is_listed)
            return refuse_offline(v, sn_phrase_format("its file %s", file).text, error);
        if (v->why_offline)
            v->is_unsure = true;
        else if (download(v, file, error) != SN_OK)
            return error->status;
    }
    if (is_cached(v, file) &&
        !sn_listing_add(v->gathered, v->arena,
                        sn_arena_format(v->arena, "%s", path_of(v, file).text)))
        return sn_fail_no_memory(error);
    return SN_OK;
}

/* ---- What belongs to a model ---- */

static sn_status gather_data(visit *v, const char *model, sn_error *error)
{
    sn_texts locations;
    if (sn_onnx_list_data_files(path_of(v, model).text, v->request->limits, v->arena, &locations,
                                error) != SN_OK)
        return error->status;
    for (int i = 0; i < locations.count; i++) {
        /* ONNX lets no location lead up. */
        const char *inside = sn_hub_join(v->arena, "", locations.values[i]);
        const char *file = inside ? sn_hub_join(v->arena, model, inside) : NULL;
        if (!file)
            return sn_fail(error, SN_BAD_MODEL,
                           "%s has its weights in '%s', which is no plain name inside its folder",
                           model, locations.values[i]);
        if (gather(v, file, error) != SN_OK)
            return error->status;
        if (is_cached(v, file))
            continue;
        if (v->why_offline && !v->listing.is_whole)
            return refuse_offline(v, sn_phrase_format("its file %s", file).text, error);
        return sn_fail(error, SN_BAD_MODEL, "%s has its weights in %s, which the repository lacks",
                       model, file);
    }
    return SN_OK;
}

/* `*recipe` is where the model's recipe would be. */
static sn_status gather_model(visit *v, const char *model, const char **recipe, sn_error *error)
{
    const char *side_files[SN_MOST_SIDE_FILES];
    const int count = sn_side_files_of(model, v->arena, side_files);
    if (count == 0)
        return sn_fail_no_memory(error);
    *recipe = side_files[0];
    sn_status status = gather(v, model, error);
    for (int i = 0; i < count && status == SN_OK; i++)
        status = gather(v, side_files[i], error);
    return status == SN_OK ? gather_data(v, model, error) : status;
}

/* A stranger's recipe must not have the user's own files read. */
static sn_status locate(visit *v, const char *recipe, const char *name, const char **out,
                        sn_error *error)
{
    *out = sn_hub_join(v->arena, recipe, name);
    if (*out)
        return SN_OK;
    return sn_fail(error, SN_BAD_FILE,
                   "%s names '%s', which is no plain name inside the repository", recipe, name);
}

static sn_status gather_labels(visit *v, const char *recipe, const json_t *stage, sn_error *error)
{
    const char *labels = json_string_value(json_object_get(stage, "labels"));
    if (labels && (locate(v, recipe, labels, &labels, error) || gather(v, labels, error)))
        return error->status;
    return SN_OK;
}

/* A model of another repository is fetched when it is loaded. */
static sn_status gather_stage(visit *v, const char *recipe, const json_t *stage, sn_error *error)
{
    const char *model = json_string_value(json_object_get(stage, "model")), *its_recipe;
    if (gather_labels(v, recipe, stage, error) != SN_OK)
        return error->status;
    if (!model || sn_hub_is_name(model))
        return SN_OK;
    if (locate(v, recipe, model, &model, error) != SN_OK)
        return error->status;
    if (v->listing.is_whole && sn_listing_choose(&v->listing, model, v->place, &model, error))
        return sn_error_prefix(error, "a stage of %s", recipe);
    return gather_model(v, model, &its_recipe, error);
}

/* A damaged recipe is left for the setup to refuse. */
static sn_status gather_what_recipe_names(visit *v, const char *recipe, sn_error *error)
{
    char *text = NULL;
    json_t *document = NULL;
    if (is_cached(v, recipe) && sn_read_text_file(path_of(v, recipe).text, &text, error) == SN_OK)
        sn_parse_json(text, &document, error);
    const json_t *stages = json_object_get(document, "then");
    sn_status status = gather_labels(v, recipe, document, error);
    for (size_t i = 0; i < json_array_size(stages) && status == SN_OK; i++)
        status = gather_stage(v, recipe, json_array_get(stages, i), error);
    json_decref(document);
    free(text);
    return status;
}

static void tell_of_choice(const visit *v, const char *model)
{
    const sn_hub_observer *observer = v->client->observer;
    const sn_hub_name *name = &v->request->name;
    const int count = sn_listing_count_models(&v->listing, name->file);
    if (count > 1)
        observer->note("using %s, of %d ONNX files; %sFILE%s names another", model, count,
                       v->place.before, v->place.after);
    if (v->is_unsure)
        observer->warning("the cache does not say which side files " SN_HUB_PREFIX
                          "%s has, so the model may lack its recipe, labels or preprocessing; run "
                          "this once with the Hub in reach",
                          name->repository);
}

sn_status sn_hub_fetch_model(const sn_hub_request *request, sn_hub_model *out, sn_error *error)
{
    const sn_hub_name *name = &request->name;
    const sn_hub_config *config = &request->client->config;
    const sn_phrase before = sn_phrase_format(SN_HUB_PREFIX "%s/", name->repository);
    const sn_phrase after = sn_phrase_format("@%s", name->revision);
    *out = (sn_hub_model){ 0 };
    visit v = {
        .request = request,
        .client = request->client,
        .arena = request->arena,
        .cache = sn_hub_cache_of(config, name->repository),
        .place = { before.text, strcmp(name->revision, "main") == 0 ? "" : after.text },
        .gathered = &out->files,
        .why_offline = config->is_offline ? "HF_HUB_OFFLINE forbids downloading" : NULL,
    };
    const char *model = NULL, *recipe = NULL;
    if (open_revision(&v, error) ||
        sn_listing_choose(&v.listing, name->file, v.place, &model, error) ||
        gather_model(&v, model, &recipe, error) || gather_what_recipe_names(&v, recipe, error))
        return error->status;

    /* Last, so that until now the revision has meant the copy that was whole. */
    if (!v.why_offline)
        sn_hub_cache_note_listing(&v.cache, &v.listing);
    if (!v.why_offline && !request->commit)
        sn_hub_cache_note_revision(&v.cache, name->revision, v.listing.commit);
    tell_of_choice(&v, model);
    memcpy(out->commit, v.listing.commit, sizeof out->commit);
    out->path = sn_arena_format(v.arena, "%s", path_of(&v, model).text);
    return out->path ? SN_OK : sn_fail_no_memory(error);
}
