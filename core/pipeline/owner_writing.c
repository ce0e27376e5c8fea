/* Writing files in folders. A file is claimed, then placed once its claim is on the disk, and then
 * synced. The last two steps take many files at a time, as each sync can take milliseconds. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/pipeline/owner_parts.h"
#include "core/sys/clock.h"
#include "core/sys/files.h"

#define SECONDS_BETWEEN_SYNCS 10
#define LONGEST_WAIT_TO_PLACE 1.0
#define SHARE_OF_TIME_FOR_PLACING 0.05

static sn_status enqueue(sn_waiting_file **queue, sn_output_folder *folder, sn_claim claim,
                         sn_error *error)
{
    const sn_path path = sn_output_path_of(folder, claim.name);
    const size_t size = strlen(path.text) + 1;
    sn_waiting_file *file = malloc(sizeof *file + size);
    if (!file)
        return sn_fail_no_memory(error);
    *file = (sn_waiting_file){ folder, claim, *queue };
    memcpy(file->path, path.text, size);
    file->claim.name = file->path + size - 1 - strlen(claim.name);
    *queue = file;
    return SN_OK;
}

sn_status sn_renew_claim(sn_output_folder *folder, sn_claim claim, sn_error *error)
{
    claim.modified = sn_file_examine(sn_output_path_of(folder, claim.name).text).modified;
    return enqueue(&folder->owner->to_sync, folder, claim, error);
}

sn_status sn_cede(sn_output_folder *folder, sn_claim claim, sn_error *error)
{
    sn_owner *owner = folder->owner;
    if (owner->ceded_count++ == 0)
        owner->first_ceded =
            sn_arena_format(&owner->arena, "%s", sn_output_path_of(folder, claim.name).text);
    if (!owner->first_ceded)
        return sn_fail_no_memory(error);
    claim.state = SN_CLAIM_CEDED;
    return sn_ledger_append(&folder->ledger, &claim, error);
}

/* ---- Claiming ---- */

sn_status sn_owner_open(sn_output_folder *folder, const char *name, uint64_t source,
                        sn_output_file *file, sn_error *error)
{
    sn_owner *owner = folder->owner;
    const sn_path path = sn_output_path_of(folder, name);
    file->atomic.stream = NULL;
    file->folder = folder;
    file->name = name;
    file->source = source;
    sn_lock_acquire(&owner->mutex);
    const sn_claim begun = { name, SN_CLAIM_BEGUN, .job = owner->job.id };
    sn_status status = sn_ledger_append(&folder->ledger, &begun, error);
    sn_lock_release(&owner->mutex);
    if (status != SN_OK)
        return status;
    /* Another shard's sweep may remove a folder that is still empty. */
    for (int attempt = 0; attempt < 3 && !file->atomic.stream; attempt++) {
        status = sn_file_make_parents(path.text, error);
        if (status == SN_OK)
            status = sn_atomic_file_open(&file->atomic, path.text, owner->job.id, error);
    }
    return status;
}

bool sn_is_start_of(const char *path, const char *whole, bool may_be_edited)
{
    FILE *part = sn_file_open(path, "rb"), *rest = sn_file_open(whole, "rb");
    int last = '\n', found = EOF, wanted = EOF;
    bool is_text = true, has_zeros = false;
    while (part && rest) {
        found = getc(part);
        wanted = getc(rest);
        /* Text holds no zeros, so there they are a hole wherever they lie. */
        is_text &= wanted != 0;
        has_zeros |= found == 0 && wanted != 0;
        if ((found != wanted && !(found == 0 && is_text)) || found == EOF)
            break;
        last = found;
    }
    while (found == 0)
        found = getc(part);
    const bool lacks_lines = !has_zeros && wanted != EOF && (last == '\n' || wanted == '\n');
    const bool is_start = part && rest && !ferror(part) && found == EOF;
    if (part)
        fclose(part);
    if (rest)
        fclose(rest);
    return is_start && !(may_be_edited && lacks_lines);
}

/* Sets `*is_clear` if the new file can take the place of the one that is there. */
static sn_status judge_existing(const sn_output_file *file, sn_claim *claim,
                                const sn_file_facts *facts, bool *is_clear, sn_error *error)
{
    sn_output_folder *folder = file->folder;
    const sn_path path = sn_output_path_of(folder, file->name);
    sn_claim *own;
    if (sn_find_own_claim(folder, file->name, &own, error) != SN_OK)
        return error->status;
    if (!own && sn_fate_of(folder->owner, file->source) == SN_FATE_NEW)
        return sn_refuse_foreign(path.text, false, error);

    /* Without a claim, the ledger was lost, and only the very same file is the job's own. */
    const bool may_be_ours =
        facts->kind == SN_FILE_REGULAR && !facts->is_link && (!own || own->state != SN_CLAIM_CEDED);
    const bool may_be_edited =
        own && own->state == SN_CLAIM_SYNCED && sn_path_ends_with(file->name, ".txt");
    sn_claim same = *claim;
    same.state = SN_CLAIM_SYNCED;
    *is_clear =
        may_be_ours && (sn_claim_holds(own ? own : &same, path.text, facts) ||
                        (own && sn_is_start_of(path.text, file->atomic.temporary, may_be_edited)));
    return *is_clear ? sn_file_remove(path.text, error) : sn_cede(folder, *claim, error);
}

/* Removes the temporary file unless it is renamed. */
static sn_status place(const char *temporary, const char *path, sn_error *error)
{
    const sn_status status = sn_file_examine(path).kind == SN_FILE_MISSING
                                 ? sn_file_rename(temporary, path, error)
                                 : sn_refuse_foreign(path, false, error);
    sn_error ignored;
    if (status != SN_OK)
        sn_file_remove(temporary, &ignored);
    return status;
}

static sn_status claim_file(const sn_output_file *file, sn_claim claim, bool *is_taken,
                            sn_error *error)
{
    sn_output_folder *folder = file->folder;
    sn_owner *owner = folder->owner;
    const sn_path path = sn_output_path_of(folder, file->name);
    const sn_file_facts facts = sn_file_examine(path.text);
    bool is_clear = facts.kind == SN_FILE_MISSING;
    sn_status status = is_clear ? SN_OK : judge_existing(file, &claim, &facts, &is_clear, error);
    if (status != SN_OK || !is_clear)
        return status;
    if (sn_ledger_append(&folder->ledger, &claim, error) != SN_OK)
        return error->status;
    if (owner->job.can_resume) {
        status = enqueue(&owner->to_place, folder, claim, error);
        *is_taken = status == SN_OK;
        return status;
    }
    *is_taken = true;
    status = place(file->atomic.temporary, path.text, error);
    claim.state = SN_CLAIM_SYNCED;
    return status == SN_OK ? sn_ledger_append(&folder->ledger, &claim, error) : status;
}

sn_status sn_owner_close(sn_output_file *file, sn_status status, sn_error *error)
{
    if (!file->atomic.stream)
        return status;
    sn_owner *owner = file->folder->owner;
    const char *temporary = file->atomic.temporary;
    status = sn_atomic_file_end(&file->atomic, status, error);
    if (status != SN_OK)
        return status;

    sn_claim claim = { file->name, SN_CLAIM_WRITTEN, .job = owner->job.id, .source = file->source,
                       .modified = sn_file_examine(temporary).modified };
    bool is_taken = false;
    if (sn_content_of_file(temporary, &claim.content)) {
        sn_lock_acquire(&owner->mutex);
        status = claim_file(file, claim, &is_taken, error);
        sn_lock_release(&owner->mutex);
    } else {
        status = sn_fail_to_write(file->atomic.path, error);
    }
    sn_error ignored;
    if (!is_taken)
        sn_file_remove(temporary, &ignored);
    return status;
}

static sn_status is_in_place(sn_output_folder *folder, const char *name, sn_content content,
                             bool *is_done, sn_error *error)
{
    const sn_path path = sn_output_path_of(folder, name);
    const sn_file_facts facts = sn_file_examine(path.text);
    sn_claim *own = NULL;
    if (facts.kind != SN_FILE_MISSING && sn_find_own_claim(folder, name, &own, error) != SN_OK)
        return error->status;
    if (!own || !sn_contents_equal(own->content, content))
        return SN_OK;
    *is_done = own->state == SN_CLAIM_CEDED || sn_claim_looks_intact(own, &facts);
    if (*is_done || facts.size != content.size || !sn_claim_holds(own, path.text, &facts))
        return SN_OK;
    *is_done = true;
    return sn_renew_claim(folder, *own, error);
}

sn_status sn_owner_put(sn_output_folder *folder, const char *name, uint64_t source,
                       const void *bytes, size_t size, sn_error *error)
{
    const sn_content content = { (int64_t)size, sn_digest_bytes(0, bytes, size) };
    bool is_done = false;
    sn_lock_acquire(&folder->owner->mutex);
    sn_status status = is_in_place(folder, name, content, &is_done, error);
    sn_lock_release(&folder->owner->mutex);
    if (status != SN_OK || is_done)
        return status;
    sn_output_file file;
    status = sn_owner_open(folder, name, source, &file, error);
    if (status == SN_OK)
        fwrite(bytes, 1, size, file.atomic.stream);
    return sn_owner_close(&file, status, error);
}

/* ---- Placing and syncing ---- */

static sn_waiting_file *take_queue(sn_owner *owner, sn_waiting_file **queue)
{
    sn_lock_acquire(&owner->mutex);
    sn_waiting_file *files = *queue;
    *queue = NULL;
    sn_lock_release(&owner->mutex);
    return files;
}

static bool waits_in(const sn_waiting_file *files, const sn_output_folder *folder)
{
    while (files && files->folder != folder)
        files = files->next;
    return files != NULL;
}

/* After a failure the rest stay under their temporary names, where resuming finds them. */
static sn_status place_waiting(sn_owner *owner, sn_error *error)
{
    sn_waiting_file *files = take_queue(owner, &owner->to_place);
    const double started = sn_clock_seconds();
    sn_status status = SN_OK;
    for (sn_output_folder *folder = owner->folders; folder && status == SN_OK;
         folder = folder->next)
        if (waits_in(files, folder))
            status = sn_file_sync(folder->ledger.stream, folder->ledger.path, error);
    const double now = sn_clock_seconds();
    owner->next_placing =
        now + fmin((now - started) / SHARE_OF_TIME_FOR_PLACING, LONGEST_WAIT_TO_PLACE);

    for (sn_waiting_file *file = files, *next; file; file = next) {
        char temporary[SN_PATH_MAX];
        next = file->next;
        if (status == SN_OK && sn_atomic_file_name(file->path, owner->job.id, temporary))
            status = place(temporary, file->path, error);
        if (status != SN_OK) {
            free(file);
            continue;
        }
        sn_lock_acquire(&owner->mutex);
        file->next = owner->to_sync;
        owner->to_sync = file;
        sn_lock_release(&owner->mutex);
    }
    return status;
}

/* A folder at a time, as each may be on a file system of its own. */
static sn_status sync_in(sn_output_folder *folder, const sn_waiting_file *files, sn_error *error)
{
    int64_t count = 0;
    for (const sn_waiting_file *file = files; file; file = file->next)
        count += file->folder == folder;
    const char **paths = calloc((size_t)count + 1, sizeof *paths);
    if (!paths)
        return sn_fail_no_memory(error);
    count = 0;
    for (const sn_waiting_file *file = files; file; file = file->next)
        if (file->folder == folder)
            paths[count++] = file->path;
    const sn_status status = sn_files_sync(paths, count, error);
    free(paths);
    return status;
}

static sn_status sync_placed(sn_owner *owner, sn_error *error)
{
    sn_waiting_file *files = take_queue(owner, &owner->to_sync);
    sn_status status = SN_OK;
    for (sn_output_folder *folder = owner->folders; folder && status == SN_OK;
         folder = folder->next)
        status = sync_in(folder, files, error);
    sn_lock_acquire(&owner->mutex);
    for (sn_waiting_file *file = files, *next; file; file = next) {
        next = file->next;
        file->claim.state = SN_CLAIM_SYNCED;
        if (status == SN_OK)
            status = sn_ledger_append(&file->folder->ledger, &file->claim, error);
        free(file);
    }
    for (sn_output_folder *folder = owner->folders; folder && status == SN_OK;
         folder = folder->next)
        if (folder->ledger.has_news && owner->job.can_resume)
            status = sn_ledger_sync(&folder->ledger, error);
    sn_lock_release(&owner->mutex);
    return status;
}

sn_status sn_owner_tick(sn_owner *owner, sn_error *error)
{
    const double now = sn_clock_seconds();
    if (owner->next_sync == 0)
        owner->next_sync = now + SECONDS_BETWEEN_SYNCS;
    if (now < owner->next_sync)
        return now < owner->next_placing ? SN_OK : place_waiting(owner, error);
    owner->next_sync = 0;
    return sn_owner_flush(owner, error);
}

sn_status sn_owner_flush(sn_owner *owner, sn_error *error)
{
    sn_error later;
    const sn_status status = place_waiting(owner, error);
    const sn_status synced = sync_placed(owner, status == SN_OK ? error : &later);
    return status == SN_OK ? synced : status;
}
