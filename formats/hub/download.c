#include "formats/hub/download.h"

#include <string.h>

#include "core/base/memory.h"
#include "core/base/phrase.h"
#include "core/sys/files.h"
#include "formats/hub/hash.h"

#define LOCK_POLL_SECONDS 0.1
/* Only small files come without a size, so this stops a server that never ends. */
#define MOST_UNSTATED_BYTES ((int64_t)1 << 30)

/* Empty when out of memory. */
static sn_path address_of(const sn_hub_file *file, const char *revision)
{
    sn_arena arena = { 0 };
    const char *escaped_revision = sn_hub_escape(&arena, revision, false);
    const char *escaped_path = sn_hub_escape(&arena, file->path, true);
    const sn_path address = arena.failed ? (sn_path){ "" }
                                         : sn_path_format("%s/resolve/%s/%s", file->repository,
                                                          escaped_revision, escaped_path);
    sn_arena_clear(&arena);
    return address;
}

sn_status sn_hub_describe_file(sn_hub_client *client, sn_hub_file *file, sn_error *error)
{
    const sn_http_request request = { .seconds_of_silence = client->config.answer_seconds };
    const sn_path address = address_of(file, file->revision);
    if (!address.text[0])
        return sn_fail_no_memory(error);
    int failures = 0;
    while (sn_hub_ask(client, address.text, request, error) != SN_OK)
        if (!sn_hub_wait_to_retry(client, &failures, error))
            return error->status;

    const sn_hub_reply *reply = &client->reply;
    const bool is_commit = sn_hub_is_hex(file->revision, SN_COMMIT_LENGTH);
    memcpy(file->commit, reply->commit, sizeof file->commit);
    memcpy(file->etag, reply->linked_etag[0] ? reply->linked_etag : reply->etag, sizeof file->etag);
    file->size = reply->linked_size >= 0 || sn_hub_reply_redirects(reply) ? reply->linked_size
                                                                          : reply->length;
    if (!file->commit[0] || !file->etag[0])
        return sn_fail(error, SN_IO,
                       "the server gives no %s for it, as the Hub would; check HF_ENDPOINT and any "
                       "proxy",
                       file->etag[0] ? "commit" : "hash");
    if (is_commit && strcmp(file->commit, file->revision) != 0)
        return sn_fail(error, SN_IO, "the server offers it from the commit %s, and not from %s",
                       file->commit, file->revision);
    return SN_OK;
}

/* ---- Receiving ---- */

/* Each byte is written at its own place, and the file is never truncated. So on a file system whose
 * locks do not reach other machines, two processes only write the same bytes twice. */
typedef struct {
    sn_hub_client *client;
    const sn_hub_file *file;
    const char *path;
    FILE *stream;
    int64_t size, position;
    bool has_begun; /* the present reply */
    bool is_spoilt; /* so that what has come is not worth keeping */
} receiver;

static sn_status begin_reply(receiver *r, const sn_hub_reply *reply, sn_error *error)
{
    const bool is_partial = reply->status == 206;
    r->has_begun = true;
    if (r->size < 0)
        r->size = is_partial ? reply->range_total : reply->length;
    if (is_partial && (reply->range_start < 0 || reply->range_start > r->position)) {
        r->is_spoilt = true;
        return sn_fail(error, SN_IO, "the server sends another part than the one asked for");
    }
    r->position = is_partial ? reply->range_start : 0;
    return fseeko(r->stream, r->position, SEEK_SET) == 0 ? SN_OK : sn_fail_to_write(r->path, error);
}

/* What has come is removed, as it would keep the disk full. */
static sn_status fail_to_store(receiver *r, sn_error *error)
{
    r->is_spoilt = true;
    sn_fail_to_write(r->path, error);
    sn_text_append(error->message, sizeof error->message,
                   "; make room, or set HF_HOME to a folder on another disk");
    return error->status;
}

static sn_status take_bytes(void *context, const sn_hub_reply *reply, const void *bytes,
                            size_t size, sn_error *error)
{
    receiver *r = context;
    if (!r->has_begun && begin_reply(r, reply, error) != SN_OK)
        return error->status;
    if (r->position + (int64_t)size > (r->size >= 0 ? r->size : MOST_UNSTATED_BYTES)) {
        r->is_spoilt = true;
        return sn_fail(error, SN_IO, "the server sends more than the file's size");
    }
    if (fwrite(bytes, 1, size, r->stream) != size || fflush(r->stream) != 0)
        return fail_to_store(r, error);
    r->position += (int64_t)size;
    r->client->observer->show_progress(r->file->path, r->position, r->size);
    return SN_OK;
}

static sn_status ask_for_the_rest(receiver *r, const char *address, sn_error *error)
{
    sn_hub_client *client = r->client;
    const sn_http_request request = {
        .seconds_of_silence = client->config.stall_seconds,
        .first_byte = r->position,
        .take = take_bytes,
        .context = r,
    };
    r->has_begun = false;
    const sn_status status = sn_hub_ask(client, address, request, error);
    client->observer->show_progress(NULL, 0, 0);
    /* There is nothing past that byte. The hash will tell whether all is there. */
    if (client->reply.status == 416 && r->position > 0)
        return SN_OK;
    if (status != SN_OK || r->position >= r->size)
        return status;
    client->may_retry = true;
    return sn_fail(error, SN_IO, "the server's reply ends before the file does");
}

static sn_status receive_all(receiver *r, sn_error *error)
{
    const sn_path address = address_of(r->file, r->file->commit);
    if (!address.text[0])
        return sn_fail_no_memory(error);
    int64_t farthest = r->position;
    int failures = 0;
    while (r->size < 0 || r->position < r->size) {
        if (ask_for_the_rest(r, address.text, error) == SN_OK)
            break;
        /* A bad line that gets further each time will get there. */
        if (r->position > farthest) {
            farthest = r->position;
            failures = 0;
        }
        if (!sn_hub_wait_to_retry(r->client, &failures, error))
            return error->status;
    }
    return sn_file_sync(r->stream, r->path, error) == SN_OK ? SN_OK : fail_to_store(r, error);
}

static sn_status complete(sn_hub_client *client, const sn_hub_file *file, const char *path,
                          sn_error *error)
{
    const sn_file_kind kind = sn_file_examine(path).kind;
    if (kind != SN_FILE_REGULAR && kind != SN_FILE_MISSING && sn_file_remove(path, error) != SN_OK)
        return error->status;
    FILE *created = sn_file_open(path, "ab");
    if (!created || fclose(created) != 0)
        return sn_fail_to_write(path, error);
    receiver r = {
        .client = client,
        .file = file,
        .path = path,
        .size = file->size,
        .position = sn_file_examine(path).size,
        .stream = sn_file_open(path, "r+b"),
    };
    if (!r.stream)
        return sn_fail_to_write(path, error);
    const sn_status status = receive_all(&r, error);
    fclose(r.stream);
    sn_error ignored;
    if (r.is_spoilt || (status != SN_OK && sn_file_examine(path).size == 0))
        sn_file_remove(path, &ignored);
    return status;
}

/* The first attempt may have gone on from a damaged part, so there is a second. */
static sn_status fetch_blob(sn_hub_client *client, const sn_hub_file *file, const char *blob,
                            sn_error *error)
{
    const sn_path part = sn_path_format("%s.incomplete", blob);
    if (sn_file_make_parents(blob, error) != SN_OK)
        return error->status;
    for (int attempt = 0; attempt < 2; attempt++) {
        if (complete(client, file, part.text, error) != SN_OK)
            return error->status;
        const bool is_sound = sn_hub_file_has_hash(part.text, file->etag);
        if (is_sound && sn_file_rename(part.text, blob, error) == SN_OK)
            return SN_OK;
        /* A process that the lock did not keep out may have finished first. */
        if (sn_hub_file_has_hash(blob, file->etag))
            return SN_OK;
        if (is_sound || sn_file_remove(part.text, error) != SN_OK)
            return error->status;
    }
    return sn_fail(error, SN_BAD_FILE,
                   "twice, what came did not have the hash %s, so it was thrown away; check "
                   "HF_ENDPOINT and any proxy",
                   file->etag);
}

/* ---- Under the lock ---- */

static sn_status take_lock(const sn_hub_client *client, const sn_hub_file *file, const char *path,
                           sn_locked_file *lock, sn_error *error)
{
    sn_status status = sn_file_make_parents(path, error);
    for (bool has_told = false; status == SN_OK; has_told = true) {
        status = sn_file_open_locked(path, SN_LOCK_EXCLUSIVE, lock, error);
        if (status != SN_OK || lock->stream)
            break;
        if (!has_told)
            client->observer->note("waiting for another process, which is downloading %s",
                                   file->path);
        status = sn_hub_sleep(LOCK_POLL_SECONDS, error);
    }
    if (status == SN_IO)
        sn_text_append(error->message, sizeof error->message,
                       "; HF_HOME can name another folder for the cache");
    return status;
}

static sn_phrase size_in_words(int64_t size)
{
    return size < 100000 ? (sn_phrase){ "" } : sn_phrase_format(" (%.1f MB)", (double)size / 1e6);
}

static sn_status fill_in(sn_hub_client *client, const sn_hub_cache *cache, const sn_hub_file *file,
                         sn_error *error)
{
    if (sn_file_is_regular(sn_hub_cache_file(cache, file->commit, file->path).text))
        return SN_OK;
    const sn_path blob = sn_hub_cache_blob(cache, file->etag);
    const bool is_new = !sn_hub_file_has_hash(blob.text, file->etag);
    if (is_new) {
        client->observer->note("downloading " SN_HUB_PREFIX "%s/%s%s", file->repository, file->path,
                               size_in_words(file->size).text);
        sn_hub_cache_tag(cache);
        if (fetch_blob(client, file, blob.text, error) != SN_OK)
            return error->status;
    }
    return sn_hub_cache_place(cache, file->etag, is_new, file->commit, file->path, error);
}

sn_status sn_hub_download(sn_hub_client *client, const sn_hub_cache *cache, const sn_hub_file *file,
                          sn_error *error)
{
    sn_locked_file lock = { 0 };
    sn_status status =
        take_lock(client, file, sn_hub_cache_lock(cache, file->etag).text, &lock, error);
    if (status == SN_OK)
        status = fill_in(client, cache, file, error);
    if (lock.stream)
        fclose(lock.stream);
    return status;
}
