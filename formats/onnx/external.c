#include "formats/onnx/external.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/sys/path.h"
#include "formats/load/signature.h"

static const char *entry_value(const SnPb__Tensor *tensor, const char *key)
{
    for (size_t i = 0; i < tensor->n_external_data; i++)
        if (strcmp(tensor->external_data[i]->key, key) == 0)
            return tensor->external_data[i]->value;
    return NULL;
}

/* Leaves `*number` alone if the key is absent. */
static sn_status entry_number(const SnPb__Tensor *tensor, const char *key, uint64_t *number,
                              sn_error *error)
{
    const char *text = entry_value(tensor, key);
    if (!text)
        return SN_OK;
    char *end = NULL;
    errno = 0;
    *number = strtoull(text, &end, 10);
    if (!isdigit((unsigned char)text[0]) || *end || errno)
        return sn_fail(error, SN_BAD_MODEL, "its %s is \"%s\", which is no number of bytes", key,
                       text);
    return SN_OK;
}

static sn_status resolve_folder_of(const char *path, sn_arena *arena, const char **out,
                                   sn_error *error)
{
    const size_t length = (size_t)(sn_path_name(path) - path);
    const char *folder = length > 0 ? sn_arena_text(arena, path, length) : ".";
    if (!folder)
        return sn_fail_no_memory(error);
    const sn_status status = sn_path_resolve(folder, arena, &folder, error);
    if (status != SN_OK)
        return status;
    *out = sn_path_ends_with(folder, "/") ? folder : sn_arena_format(arena, "%s/", folder);
    return *out ? SN_OK : sn_fail_no_memory(error);
}

static sn_status find_folders(sn_external_files *external, sn_error *error)
{
    sn_arena *arena = &external->model->arena;
    const char *target = NULL;
    sn_status status = resolve_folder_of(external->model_path, arena, &external->folders[0], error);
    if (status == SN_OK)
        status = sn_path_resolve(external->model_path, arena, &target, error);
    return status == SN_OK ? resolve_folder_of(target, arena, &external->folders[1], error)
                           : status;
}

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static sn_status check_inside(const sn_external_files *external, const char *path, sn_error *error)
{
    if (starts_with(path, external->folders[0]) || starts_with(path, external->folders[1]))
        return SN_OK;
    return sn_fail(error, SN_BAD_MODEL,
                   "it lies outside the model's folder, and a model may read only inside it");
}

/* In a Hugging Face cache, each file of CACHE/REPOSITORY/snapshots/ may be a link into
 * CACHE/REPOSITORY/blobs/, and on into CACHE/blobs/, whatever the model's own file is. */
static bool is_blob_of_snapshot(const char *folder, const char *location, const char *path)
{
    if (sn_path_is_absolute(location) || strstr(location, ".."))
        return false;
    for (const char *at = strstr(folder, "/models--"); at; at = strstr(at + 1, "/models--")) {
        const size_t cache = (size_t)(at - folder), repository = cache + 1 + strcspn(at + 1, "/");
        if (!starts_with(folder + repository, "/snapshots/") || strncmp(path, folder, cache) != 0)
            continue;
        if (starts_with(path + cache, "/blobs/") ||
            (strncmp(path, folder, repository) == 0 && starts_with(path + repository, "/blobs/")))
            return true;
    }
    return false;
}

static sn_status resolve_location(sn_external_files *external, const char *location,
                                  const char **path, sn_error *error)
{
    sn_arena *arena = &external->model->arena;
    /* Windows would log in to \\server just to find out where such a path leads. */
    if (sn_path_root_length(location) > 1 && !isalpha((unsigned char)location[0])) {
        sn_path remote = sn_path_format("%s", location);
        sn_path_use_slashes(remote.text);
        if (check_inside(external, remote.text, error) != SN_OK)
            return error->status;
    }
    sn_status status = SN_IO;
    for (int i = 0; i < 2 && status == SN_IO; i++) {
        const char *folder = sn_path_is_absolute(location) ? "" : external->folders[i];
        const char *joined = sn_arena_format(arena, "%s%s", folder, location);
        status = joined ? sn_path_resolve(joined, arena, path, error) : sn_fail_no_memory(error);
    }
    if (status == SN_IO)
        return sn_fail(error, SN_IO, "%s; the model's weights are in that file, so keep it in %s",
                       error->message, external->folders[0]);
    if (status != SN_OK || is_blob_of_snapshot(external->folders[0], location, *path))
        return status;
    return check_inside(external, *path, error);
}

static sn_status map_location(sn_external_files *external, const char *location, sn_mapping *out,
                              sn_error *error)
{
    sn_arena *arena = &external->model->arena;
    const sn_mapping *known = sn_map_get_name(&external->files, location);
    if (known) {
        *out = *known;
        return SN_OK;
    }
    const char *path = location;
    sn_status status = external->folders[1] ? SN_OK : find_folders(external, error);
    if (status == SN_OK)
        status = resolve_location(external, location, &path, error);
    if (status == SN_OK)
        status = sn_model_map_file(external->model, path, out, error);
    if (status != SN_OK)
        return status;
    if (sn_is_lfs_pointer(out->bytes, out->size))
        return sn_fail(error, SN_BAD_FILE, "it is %s",
                       sn_signature_describe(out->bytes, out->size));
    sn_mapping *kept = sn_arena_copy(arena, out, sizeof *out);
    const char **paths = sn_arena_grow(arena, external->paths, external->path_count, sizeof *paths);
    if (paths) {
        paths[external->path_count++] = path;
        external->paths = paths;
    }
    return kept && paths && sn_map_put_name(&external->files, arena, location, kept)
               ? SN_OK
               : sn_fail_no_memory(error);
}

static sn_status find_bytes(sn_external_files *external, const SnPb__Tensor *tensor,
                            const char *location, sn_span *span, sn_error *error)
{
    uint64_t offset = 0, length = span->size;
    sn_mapping file = { 0 };
    sn_status status = entry_number(tensor, "offset", &offset, error);
    if (status == SN_OK)
        status = entry_number(tensor, "length", &length, error);
    if (status == SN_OK)
        status = map_location(external, location, &file, error);
    if (status != SN_OK)
        return status;
    /* Some writers give a length of 0 for "unstated". */
    if (length != span->size && length != 0)
        return sn_fail(error, SN_BAD_MODEL,
                       "its length is %" PRIu64 " bytes, and the tensor's shape needs %zu", length,
                       span->size);
    if (offset > file.size || span->size > file.size - offset)
        return sn_fail(error, SN_BAD_FILE,
                       "it is truncated: it has %zu bytes, and %zu are needed from byte %" PRIu64
                       "; download or copy it again",
                       file.size, span->size, offset);
    span->bytes = file.bytes ? file.bytes + offset : NULL;
    return SN_OK;
}

sn_status sn_external_find(sn_external_files *external, const SnPb__Tensor *tensor, size_t size,
                           sn_span *out, sn_error *error)
{
    const char *location = entry_value(tensor, "location");
    if (!location || !location[0])
        return sn_fail(error, SN_BAD_MODEL, "its data is external, but no file is named");
    *out = (sn_span){ .size = size };
    const sn_status status =
        external && external->model_path
            ? find_bytes(external, tensor, location, out, error)
            : sn_fail(error, SN_UNSUPPORTED, "only a model loaded from a file can have any");
    return status == SN_OK ? SN_OK : sn_error_prefix(error, "external data \"%s\"", location);
}
