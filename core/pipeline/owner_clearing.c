/* What becomes of the files that a job finds in its folders. */
#include <string.h>

#include "core/base/memory.h"
#include "core/pipeline/owner_parts.h"
#include "core/sys/folder.h"

/* ---- Files in the way ---- */

static sn_status mark_stale(sn_stale_file file, sn_error *error)
{
    sn_owner *owner = file.folder->owner;
    if (!file.claim)
        file.name = sn_arena_text(&owner->arena, file.name, strlen(file.name));
    sn_stale_file *stale =
        sn_arena_grow(&owner->arena, owner->stale, owner->stale_count, sizeof file);
    if (!stale || !file.name)
        return sn_fail_no_memory(error);
    stale[owner->stale_count++] = file;
    owner->stale = stale;
    return SN_OK;
}

sn_status sn_refuse_foreign(const char *path, bool was_changed, sn_error *error)
{
    return sn_fail(error, SN_BAD_ARGUMENT,
                   "%s %s, so not even --overwrite replaces it; move it away, or write to another "
                   "folder",
                   path,
                   was_changed ? "was changed after sennet wrote it"
                               : "exists, and sennet has no record of writing it");
}

static sn_status clear_claimed(sn_output_folder *folder, sn_claim *claim, uint64_t source,
                               sn_error *error)
{
    const sn_owner *owner = folder->owner;
    const sn_owner_job *job = &owner->job;
    /* One more input moves every later one to another shard, which may be running now. */
    const bool is_of_other_shard = job->shard_count > 1 && claim->ledger != &folder->ledger;
    const bool has_moved = is_of_other_shard && job->resumes && claim->source == source;
    const bool is_resumed = job->resumes && claim->job == job->id;
    if (!owner->overwrites && !has_moved && !is_resumed && claim->job != job->replaced)
        return sn_fail(error, SN_BAD_ARGUMENT, "%s exists; add --overwrite to replace it",
                       sn_output_path_of(folder, claim->name).text);
    if (!is_of_other_shard && sn_check_job_has_ended(folder, claim->job, error) != SN_OK)
        return error->status;
    return mark_stale((sn_stale_file){ folder, claim->name, claim, true }, error);
}

static sn_status make_way(sn_output_folder *folder, const char *name, uint64_t source,
                          const sn_file_facts *facts, sn_error *error)
{
    sn_owner *owner = folder->owner;
    const sn_path path = sn_output_path_of(folder, name);
    const sn_fate fate = sn_fate_of(owner, source);
    sn_claim *own;
    if (sn_find_own_claim(folder, name, &own, error) != SN_OK)
        return error->status;
    if (own && own->source == source && fate == SN_FATE_KEPT)
        return SN_OK;
    if (sn_owner_is_protected(owner, facts))
        return sn_refuse_input(path.text, error);
    if (facts->kind == SN_FILE_UNREACHABLE && !facts->is_link)
        return sn_fail(error, SN_IO, "cannot write %s: a file or a closed folder is in the way",
                       path.text);

    sn_claim_search search;
    if (sn_search_ledgers(folder, name, facts, &search, error) != SN_OK)
        return error->status;
    if (search.holder)
        return clear_claimed(folder, search.holder, source, error);
    const bool may_be_damaged = own && own->source == source && own->state == SN_CLAIM_WRITTEN &&
                                facts->size <= own->content.size;
    if (fate != SN_FATE_NEW || may_be_damaged)
        return SN_OK;
    if (!folder->has_fixed_names || !sn_is_plain_file(facts))
        return sn_refuse_foreign(path.text, search.was_claimed, error);
    if (sn_owner_check_free(owner, path.text, error) != SN_OK)
        return error->status;
    return mark_stale((sn_stale_file){ folder, name, NULL, true }, error);
}

sn_status sn_owner_make_way(sn_output_folder *folder, const char *name, uint64_t source,
                            sn_error *error)
{
    const sn_file_facts facts = sn_file_examine(sn_output_path_of(folder, name).text);
    if (facts.kind == SN_FILE_MISSING)
        return SN_OK;
    sn_lock_acquire(&folder->owner->mutex);
    const sn_status status = make_way(folder, name, source, &facts, error);
    sn_lock_release(&folder->owner->mutex);
    return status;
}

/* ---- Stale files ---- */

static bool has_same_path(const sn_owner_job *job, uint64_t other)
{
    return ((other ^ job->id) & SN_JOB_PATH_BITS) == 0;
}

static bool is_dropped(const sn_owner_job *job, uint64_t other)
{
    if (job->resumes)
        return other == job->id;
    return other != 0 &&
           (other == job->replaced || (job->replaces_all_at_path && has_same_path(job, other)));
}

static sn_status drop_if_stale(sn_output_folder *folder, sn_claim *claim, sn_error *error)
{
    const sn_owner *owner = folder->owner;
    const sn_owner_job *job = &owner->job;
    const sn_path path = sn_output_path_of(folder, claim->name);
    char temporary[SN_PATH_MAX];
    /* A job with this one's path cannot be running, and will not be resumed. */
    const bool is_abandoned = claim->temporary_job != 0 && has_same_path(job, claim->temporary_job);
    if ((is_abandoned || is_dropped(job, claim->temporary_job)) &&
        sn_atomic_file_name(path.text, claim->temporary_job, temporary)) {
        if (is_dropped(job, claim->job))
            sn_finish_placing(claim, path.text);
        if (sn_file_remove(temporary, error) != SN_OK)
            return error->status;
    }
    if (!is_dropped(job, claim->job) || claim->state == SN_CLAIM_GONE ||
        sn_fate_of(owner, claim->source) == SN_FATE_KEPT)
        return SN_OK;
    if (sn_check_job_has_ended(folder, claim->job, error) != SN_OK)
        return error->status;
    const sn_file_facts facts = sn_file_examine(path.text);
    const bool is_ours =
        !sn_owner_is_protected(owner, &facts) && sn_claim_holds(claim, path.text, &facts);
    if (!is_ours && facts.kind != SN_FILE_MISSING)
        return SN_OK;
    return mark_stale((sn_stale_file){ folder, claim->name, claim, is_ours }, error);
}

static sn_status drop_stale_in(sn_output_folder *folder, sn_error *error)
{
    const sn_owner_job *job = &folder->owner->job;
    sn_status status = job->replaced ? sn_check_job_has_ended(folder, job->replaced, error) : SN_OK;
    if (status == SN_OK)
        status = sn_load_own_ledger(folder, error);
    for (sn_claim *claim = folder->ledger.claims; claim && status == SN_OK; claim = claim->next)
        status = drop_if_stale(folder, claim, error);
    /* The job that is replaced may have been a shard. */
    if (status == SN_OK && (job->replaced || job->replaces_all_at_path) && job->shard_count <= 1)
        status = sn_load_other_ledgers(folder, error);
    for (int i = 0; i < folder->other_count && !job->resumes; i++)
        for (sn_claim *claim = folder->others[i].claims; claim && status == SN_OK;
             claim = claim->next)
            status = drop_if_stale(folder, claim, error);
    return status;
}

sn_status sn_owner_drop_stale(sn_owner *owner, sn_error *error)
{
    sn_status status = SN_OK;
    if (!owner->job.can_resume && !owner->job.replaced && !owner->job.replaces_all_at_path)
        return SN_OK;
    sn_lock_acquire(&owner->mutex);
    for (sn_output_folder *folder = owner->folders; folder && status == SN_OK;
         folder = folder->next)
        status = drop_stale_in(folder, error);
    sn_lock_release(&owner->mutex);
    return status;
}

static void remove_empty_parents(const sn_output_folder *folder, const char *name)
{
    sn_path path = sn_output_path_of(folder, name);
    char *inside = path.text + strlen(folder->path) + 1;
    for (char *slash = strrchr(inside, '/'); slash; slash = strrchr(inside, '/')) {
        *slash = '\0';
        sn_folder_remove_if_empty(path.text);
    }
}

static sn_status remove_stale(const sn_stale_file *file, sn_error *error)
{
    sn_claim *claim = file->claim;
    if (claim && claim->state == SN_CLAIM_GONE)
        return SN_OK;
    if (file->removes_file &&
        sn_file_remove(sn_output_path_of(file->folder, file->name).text, error))
        return error->status;
    remove_empty_parents(file->folder, file->name);
    if (!claim)
        return SN_OK;
    claim->state = SN_CLAIM_GONE;
    return sn_ledger_append(claim->ledger, claim, error);
}

sn_status sn_owner_sweep(sn_owner *owner, sn_error *error)
{
    sn_status status = SN_OK;
    sn_lock_acquire(&owner->mutex);
    for (int64_t i = 0; i < owner->stale_count && status == SN_OK; i++) {
        const sn_stale_file *file = &owner->stale[i];
        status = remove_stale(file, error);
        /* There may be a thousand shards. */
        if (file->claim && file->claim->ledger != &file->folder->ledger)
            sn_ledger_close(file->claim->ledger);
    }
    owner->stale = NULL;
    owner->stale_count = 0;
    sn_lock_release(&owner->mutex);
    return status;
}
