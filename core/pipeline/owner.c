/* The owner itself, its locks, and named files. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/pipeline/owner_parts.h"
#include "core/sys/folder.h"
#include "core/sys/machine.h"

/* The lock makes a job the only writer, so every job can use one temporary name. */
#define NAMED_FILE_KEY 1

static sn_status take_lock(sn_owner *owner, const char *folder, uint64_t key, sn_lock_file *lock,
                           sn_error *error)
{
    lock->path = sn_arena_format(&owner->arena, "%s/.sennet-%016" PRIx64 ".lock", folder, key);
    if (!lock->path)
        return sn_fail_no_memory(error);
    sn_locked_file file = { 0 };
    sn_status status = sn_file_make_parents(lock->path, error);
    if (status == SN_OK)
        status = sn_file_open_locked(lock->path, SN_LOCK_EXCLUSIVE, &file, error);
    lock->stream = file.stream;
    return status;
}

static void give_up_lock(sn_lock_file *lock)
{
    sn_error ignored;
    if (!lock->stream)
        return;
    sn_file_remove(lock->path, &ignored);
    fclose(lock->stream);
    lock->stream = NULL;
}

static sn_status refuse_locked(const char *path, sn_error *error)
{
    return sn_fail(error, SN_IO, "another sennet is writing %s; wait for it, or stop it", path);
}

sn_status sn_owner_create(bool overwrites, sn_owner **out, sn_error *error)
{
    *out = calloc(1, sizeof **out);
    if (!*out)
        return sn_fail_no_memory(error);
    (*out)->overwrites = overwrites;
    sn_lock_open(&(*out)->mutex);
    return SN_OK;
}

void sn_owner_destroy(sn_owner *owner)
{
    if (!owner)
        return;
    sn_error ignored;
    sn_owner_flush(owner, &ignored);
    for (sn_output_folder *folder = owner->folders; folder; folder = folder->next) {
        sn_ledger_close(&folder->ledger);
        give_up_lock(&folder->lock);
    }
    for (sn_named_file *named = owner->named; named; named = named->next)
        give_up_lock(&named->lock);
    sn_lock_close(&owner->mutex);
    sn_arena_clear(&owner->arena);
    free(owner);
}

/* ---- Inputs ---- */

bool sn_owner_is_protected(const sn_owner *owner, const sn_file_facts *facts)
{
    return facts->kind == SN_FILE_REGULAR &&
           sn_map_get(&owner->protected_ids, &facts->id, sizeof facts->id);
}

sn_status sn_owner_protect(sn_owner *owner, const char *path, sn_error *error)
{
    const sn_file_facts facts = sn_file_examine(path);
    bool has_room = true;
    sn_lock_acquire(&owner->mutex);
    if (facts.kind == SN_FILE_REGULAR && !sn_owner_is_protected(owner, &facts)) {
        void *id = sn_arena_copy(&owner->arena, &facts.id, sizeof facts.id);
        has_room = id && sn_map_put(&owner->protected_ids, &owner->arena, id, sizeof facts.id, id);
    }
    sn_lock_release(&owner->mutex);
    return has_room ? SN_OK : sn_fail_no_memory(error);
}

sn_status sn_refuse_input(const char *path, sn_error *error)
{
    return sn_fail(error, SN_BAD_ARGUMENT,
                   "%s is an input, and inputs are never replaced; write somewhere else", path);
}

/* ---- Named files ---- */

static sn_status reserve(sn_owner *owner, const char *path, sn_error *error)
{
    const sn_file_facts facts = sn_file_examine(path);
    if (facts.kind == SN_FILE_FOLDER)
        return sn_fail(error, SN_BAD_ARGUMENT, "%s is a folder; give the name of a file", path);
    if (sn_owner_is_protected(owner, &facts))
        return sn_refuse_input(path, error);
    if (facts.kind == SN_FILE_OTHER)
        return SN_OK;

    char target[SN_PATH_MAX];
    if (!sn_path_follow(path, target))
        return sn_fail(error, SN_IO, "the name of the output is too long");
    sn_named_file *named = sn_arena_alloc(&owner->arena, sizeof *named);
    const char *copy = sn_arena_text(&owner->arena, target, strlen(target));
    const char *folder = sn_path_parent(&owner->arena, target);
    if (!named || !copy || !folder)
        return sn_fail_no_memory(error);
    *named = (sn_named_file){ .path = copy, .next = owner->named };
    owner->named = named;
    if (take_lock(owner, folder, sn_digest_text(0, sn_path_key(sn_path_name(target)).text),
                  &named->lock, error))
        return sn_error_prefix(error, "%s", path);
    named->found = sn_file_examine(target);
    return named->lock.stream ? SN_OK : refuse_locked(path, error);
}

sn_status sn_owner_reserve(sn_owner *owner, const char *path, sn_error *error)
{
    sn_lock_acquire(&owner->mutex);
    const sn_status status = reserve(owner, path, error);
    sn_lock_release(&owner->mutex);
    return status;
}

sn_status sn_owner_check_free(const sn_owner *owner, const char *path, sn_error *error)
{
    const sn_file_facts facts = sn_file_examine(path);
    const bool is_file =
        facts.kind == SN_FILE_REGULAR || (facts.is_link && facts.kind != SN_FILE_OTHER);
    if (is_file && !owner->overwrites)
        return sn_fail(error, SN_BAD_ARGUMENT, "%s exists; add --overwrite to replace it", path);
    return SN_OK;
}

sn_status sn_owner_open_named(const char *path, sn_atomic_file *file, sn_error *error)
{
    return sn_atomic_file_open(file, path, NAMED_FILE_KEY, error);
}

static bool has_changed_since_reserved(sn_owner *owner, const char *path, const sn_file_facts *now)
{
    bool has_changed = false;
    sn_lock_acquire(&owner->mutex);
    for (const sn_named_file *named = owner->named; named; named = named->next) {
        const sn_file_facts *then = &named->found;
        if (strcmp(named->path, path) == 0)
            has_changed = now->kind != then->kind || now->size != then->size ||
                          now->modified != then->modified;
    }
    sn_lock_release(&owner->mutex);
    return has_changed;
}

sn_status sn_owner_close_named(sn_owner *owner, sn_atomic_file *file, sn_status status,
                               sn_error *error)
{
    if (!file->stream || status != SN_OK || ferror(file->stream))
        return sn_atomic_file_close(file, status, error);
    const sn_file_facts facts = sn_file_examine(file->path);
    if (facts.kind == SN_FILE_REGULAR) {
        if (has_changed_since_reserved(owner, file->path, &facts))
            status = sn_fail(error, SN_IO,
                             "another program wrote %s meanwhile, so it is left as it is; move it "
                             "away, and repeat the command",
                             file->path);
        else /* A power cut must not leave an empty file in place of the old one. */
            status = sn_file_sync(file->stream, file->path, error);
    }
    return sn_atomic_file_close(file, status, error);
}

sn_status sn_owner_tidy_named(const char *path, sn_error *error)
{
    char temporary[SN_PATH_MAX];
    return sn_atomic_file_name(path, NAMED_FILE_KEY, temporary) ? sn_file_remove(temporary, error)
                                                                : SN_OK;
}

sn_status sn_owner_remove_named(sn_owner *owner, const char *path, sn_error *error)
{
    const sn_file_facts facts = sn_file_examine(path);
    sn_lock_acquire(&owner->mutex);
    const bool is_input = sn_owner_is_protected(owner, &facts);
    sn_lock_release(&owner->mutex);
    if (is_input)
        return sn_refuse_input(path, error);
    const sn_status status = sn_owner_tidy_named(path, error);
    return status == SN_OK ? sn_file_remove(path, error) : status;
}

/* ---- Folders ---- */

uint64_t sn_owner_job_id(const char *path, uint32_t number)
{
    sn_arena arena = { 0 };
    sn_error ignored;
    const char *folder = sn_path_parent(&arena, path);
    if (folder)
        sn_path_resolve(folder, &arena, &folder, &ignored);
    const uint64_t digest = sn_digest_text(sn_digest_text(0, folder ? folder : ""),
                                           sn_path_key(sn_path_name(path)).text);
    sn_arena_clear(&arena);
    if (number == 0)
        number = (uint32_t)sn_digest_number(0, sn_machine_random()) | 1U << 31;
    return (digest & SN_JOB_PATH_BITS) | number;
}

void sn_owner_start(sn_owner *owner, const sn_owner_job *job)
{
    owner->job = *job;
}

sn_path sn_output_path_of(const sn_output_folder *folder, const char *name)
{
    const bool has_slash = folder->path[strlen(folder->path) - 1] == '/';
    return sn_path_format("%s%s%s", folder->path, has_slash ? "" : "/", name);
}

/* Jobs with one path take turns, so they share a lock, and each clears up after a killed one. */
static uint64_t lock_key(uint64_t job)
{
    return job & SN_JOB_PATH_BITS;
}

sn_status sn_check_job_has_ended(sn_output_folder *folder, uint64_t job, sn_error *error)
{
    if (lock_key(job) == lock_key(folder->owner->job.id) || job == folder->ended_job)
        return SN_OK;
    sn_lock_file lock = { 0 };
    if (take_lock(folder->owner, folder->path, lock_key(job), &lock, error) != SN_OK)
        return error->status;
    if (!lock.stream)
        return refuse_locked(folder->path, error);
    give_up_lock(&lock);
    folder->ended_job = job;
    return SN_OK;
}

static sn_status add_folder(sn_owner *owner, const char *path, bool has_fixed_names,
                            sn_output_folder **out, sn_error *error)
{
    const sn_file_facts facts = sn_file_examine(path);
    for (*out = owner->folders; *out; *out = (*out)->next) {
        if (facts.kind == SN_FILE_FOLDER && sn_file_ids_equal(facts.id, (*out)->id)) {
            (*out)->has_fixed_names &= has_fixed_names;
            return SN_OK;
        }
    }
    const sn_owner_job *job = &owner->job;
    sn_arena *arena = &owner->arena;
    sn_output_folder *folder = *out = sn_arena_alloc(arena, sizeof *folder);
    const char *copy = sn_arena_text(arena, path, strlen(path));
    const char *ledger = job->shard_count > 1
                             ? sn_arena_format(arena, "%s/" SN_LEDGER_NAME "-%d-of-%d", path,
                                               job->shard_index, job->shard_count)
                             : sn_arena_format(arena, "%s/" SN_LEDGER_NAME, path);
    if (!folder || !copy || !ledger)
        return sn_fail_no_memory(error);
    *folder = (sn_output_folder){
        .owner = owner,
        .path = copy,
        .has_fixed_names = has_fixed_names,
        .ledger = { .path = ledger },
        .next = owner->folders,
    };
    owner->folders = folder;
    if (take_lock(owner, path, lock_key(job->id), &folder->lock, error) != SN_OK)
        return error->status;
    folder->id = sn_file_examine(path).id;
    return folder->lock.stream ? SN_OK : refuse_locked(path, error);
}

sn_status sn_owner_add_folder(sn_owner *owner, const char *path, bool has_fixed_names,
                              sn_output_folder **out, sn_error *error)
{
    sn_lock_acquire(&owner->mutex);
    const sn_status status = add_folder(owner, path, has_fixed_names, out, error);
    sn_lock_release(&owner->mutex);
    return status;
}

int64_t sn_owner_count_ceded(const sn_owner *owner, const char **first)
{
    *first = owner->first_ceded;
    return owner->ceded_count;
}
