#include "formats/hub/listing.h"

#include <jansson.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/base/numbers.h"
#include "core/base/phrase.h"
#include "core/sys/path.h"

enum { MOST_SHOWN = 12 };

bool sn_listing_add(sn_listing *listing, sn_arena *arena, const char *file)
{
    const char **files =
        file ? sn_arena_grow(arena, listing->files, listing->count, sizeof *files) : NULL;
    if (!files)
        return false;
    files[listing->count++] = file;
    listing->files = files;
    return true;
}

bool sn_listing_has(const sn_listing *listing, const char *file)
{
    for (int i = 0; i < listing->count; i++)
        if (strcmp(listing->files[i], file) == 0)
            return true;
    return false;
}

/* ---- As text ---- */

static sn_status read_description(const json_t *description, sn_arena *arena, sn_listing *out,
                                  sn_error *error)
{
    const char *commit = json_string_value(json_object_get(description, "sha"));
    const json_t *siblings = json_object_get(description, "siblings");
    if (!commit || !sn_hub_is_hex(commit, SN_COMMIT_LENGTH) || !json_is_array(siblings))
        return sn_fail(error, SN_BAD_FILE, "its answer is not a commit with a list of files");
    for (size_t i = 0; i < json_array_size(siblings); i++) {
        const char *file =
            json_string_value(json_object_get(json_array_get(siblings, i), "rfilename"));
        if (file && !sn_listing_add(out, arena, sn_arena_text(arena, file, strlen(file))))
            return sn_fail_no_memory(error);
    }
    memcpy(out->commit, commit, sizeof out->commit);
    out->is_whole = true;
    return SN_OK;
}

sn_status sn_listing_parse(const char *text, size_t size, sn_arena *arena, sn_listing *out,
                           sn_error *error)
{
    /* A model's card is in there too, and may hold any number. */
    json_t *description = json_loadb(text, size, JSON_DECODE_INT_AS_REAL, NULL);
    *out = (sn_listing){ 0 };
    const sn_status status = read_description(description, arena, out, error);
    json_decref(description);
    return status;
}

char *sn_listing_to_text(const sn_listing *listing)
{
    json_t *description = json_pack("{ss s[]}", "sha", listing->commit, "siblings");
    bool is_built = description != NULL;
    for (int i = 0; is_built && i < listing->count; i++)
        is_built = json_array_append_new(json_object_get(description, "siblings"),
                                         json_pack("{ss}", "rfilename", listing->files[i])) == 0;
    char *text = is_built ? json_dumps(description, JSON_COMPACT) : NULL;
    json_decref(description);
    return text;
}

/* ---- Choosing the model ---- */

/* The path of an ONNX file from `folder`; NULL for any other file. */
static const char *model_in(const char *file, const char *folder)
{
    const size_t length = strlen(folder);
    if (!sn_path_ends_with(file, ".onnx") || strncmp(file, folder, length) != 0)
        return NULL;
    if (length == 0)
        return file;
    return file[length] == '/' ? file + length + 1 : NULL;
}

int sn_listing_count_models(const sn_listing *listing, const char *folder)
{
    int count = 0;
    for (int i = 0; i < listing->count; i++)
        count += model_in(listing->files[i], folder) != NULL;
    return count;
}

/* Exporters call the full-precision model this, and add a suffix for each variant. */
static const char *find_usual_model(const sn_listing *listing, const char *folder)
{
    const char *found = NULL;
    for (int i = 0; i < listing->count; i++) {
        const char *path = model_in(listing->files[i], folder);
        if (!path || !sn_is_word_of(path, "model.onnx onnx/model.onnx"))
            continue;
        if (found)
            return NULL;
        found = listing->files[i];
    }
    return found;
}

static const char *first_model(const sn_listing *listing, const char *folder)
{
    for (int i = 0; i < listing->count; i++)
        if (model_in(listing->files[i], folder))
            return listing->files[i];
    return NULL;
}

/* The models under `folder`, of which there is one at least, and how to name one. */
static sn_phrase offer_models(const sn_listing *listing, const char *folder, sn_listing_place place)
{
    const char *usual = find_usual_model(listing, folder);
    const char *example = usual ? usual : first_model(listing, folder);
    sn_phrase said = sn_phrase_format("type %s%s%s", place.before, example, place.after);
    int others = 0;
    for (int i = 0; i < listing->count; i++) {
        const char *file = listing->files[i];
        if (file != example && model_in(file, folder) && ++others <= MOST_SHOWN)
            sn_text_append(said.text, sizeof said.text, "%s%s",
                           others == 1 ? ", or likewise " : ", ", file);
    }
    if (others > MOST_SHOWN)
        sn_text_append(said.text, sizeof said.text, " or one of %d more", others - MOST_SHOWN);
    return said;
}

static bool has_other_weights(const sn_listing *listing)
{
    static const char *const extensions[] = { ".safetensors", ".bin", ".pt", ".pth", ".h5" };
    for (int i = 0; i < listing->count; i++)
        for (int k = 0; k < SN_COUNT_OF(extensions); k++)
            if (sn_path_ends_with(listing->files[i], extensions[k]))
                return true;
    return false;
}

static sn_status refuse_lack_of_models(const sn_listing *listing, sn_listing_place place,
                                       sn_error *error)
{
    if (!has_other_weights(listing))
        return sn_fail(error, SN_BAD_FILE,
                       "it holds no ONNX file; name a model's file, a folder that holds one, or "
                       "hf:OWNER/NAME");
    const char *source = place.before + (sn_hub_is_name(place.before) ? strlen(SN_HUB_PREFIX) : 0);
    return sn_fail(error, SN_BAD_FILE,
                   "it holds no ONNX file, only another framework's weights; export them, as with "
                   "`optimum-cli export onnx --model %.*s exported/`, or name a copy in ONNX, such "
                   "as those of hf:onnx-community",
                   (int)sn_max((int64_t)strlen(source) - 1, 0), source);
}

sn_status sn_listing_choose(const sn_listing *listing, const char *wanted, sn_listing_place place,
                            const char **out, sn_error *error)
{
    const int count = sn_listing_count_models(listing, wanted);
    if (*wanted && sn_listing_has(listing, wanted))
        *out = wanted;
    else if (count == 1 && listing->is_whole)
        *out = first_model(listing, wanted);
    else
        *out = find_usual_model(listing, wanted);
    if (*out)
        return SN_OK;

    if (count == 1)
        return sn_fail(error, SN_BAD_ARGUMENT, "it may hold several ONNX files; %s",
                       offer_models(listing, wanted, place).text);
    if (count > 1)
        return sn_fail(error, SN_BAD_ARGUMENT, "it holds %d ONNX files; %s", count,
                       offer_models(listing, wanted, place).text);
    if (first_model(listing, ""))
        return sn_fail(error, SN_IO, "there is no such model; %s",
                       offer_models(listing, "", place).text);
    return refuse_lack_of_models(listing, place, error);
}

/* ---- Side files ---- */

int sn_side_files_of(const char *model, sn_arena *arena, const char *out[SN_MOST_SIDE_FILES])
{
    static const char *const configurations[] = { "config.json", "preprocessor_config.json",
                                                  "processor_config.json" };
    const char *slash = strrchr(model, '/');
    const char *name = slash ? slash + 1 : model, *dot = strrchr(name, '.');
    const int stem = (int)(dot ? (size_t)(dot - model) : strlen(model));
    const int folder = (int)(name - model);
    int parent = folder - 1;
    while (parent > 0 && model[parent - 1] != '/')
        parent--;

    int count = 0;
    out[count++] = sn_arena_format(arena, "%.*s.sennet.json", stem, model);
    out[count++] = sn_arena_format(arena, "%.*s.labels.txt", stem, model);
    out[count++] = sn_arena_format(arena, "%.*slabels.txt", folder, model);
    for (int i = 0; i < SN_COUNT_OF(configurations); i++) {
        out[count++] = sn_arena_format(arena, "%.*s%s", folder, model, configurations[i]);
        if (slash)
            out[count++] = sn_arena_format(arena, "%.*s%s", parent, model, configurations[i]);
    }
    return arena->failed ? 0 : count;
}
