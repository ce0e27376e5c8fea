/* What the ledgers say of the files in a job's folders. */
#include <string.h>

#include "core/base/memory.h"
#include "core/pipeline/owner_parts.h"
#include "core/sys/folder.h"
#include "core/sys/path_map.h"

/* ---- Reading the ledgers ---- */

static sn_source_entry *entry_of(sn_owner *owner, uint64_t source)
{
    sn_source_entry *entry = sn_map_get(&owner->sources, &source, sizeof source);
    if (entry)
        return entry;
    entry = sn_arena_alloc(&owner->arena, sizeof *entry);
    if (!entry)
        return NULL;
    entry->source = source;
    return sn_map_put(&owner->sources, &owner->arena, &entry->source, sizeof source, entry) ? entry
                                                                                            : NULL;
}

sn_fate sn_fate_of(const sn_owner *owner, uint64_t source)
{
    const sn_source_entry *entry = sn_map_get(&owner->sources, &source, sizeof source);
    return entry ? entry->fate : SN_FATE_NEW;
}

static bool is_own(const sn_owner *owner, const sn_claim *claim)
{
    return claim && claim->job == owner->job.id && claim->state != SN_CLAIM_GONE;
}

/* A file that still waits under its temporary name never reached its path, so whatever is there
 * now is another's, even if it is empty. */
static sn_status void_if_forestalled(const sn_output_folder *folder, sn_claim *claim,
                                     sn_error *error)
{
    char temporary[SN_PATH_MAX];
    if (claim->state != SN_CLAIM_WRITTEN || !claim->is_last_event)
        return SN_OK;
    /* In this order, as a job that is running may rename the file at any moment. */
    const sn_path path = sn_output_path_of(folder, claim->name);
    if (sn_file_examine(path.text).kind == SN_FILE_MISSING ||
        !sn_atomic_file_name(path.text, claim->job, temporary) ||
        sn_file_examine(temporary).kind == SN_FILE_MISSING)
        return SN_OK;
    claim->state = SN_CLAIM_GONE;
    const sn_status status = sn_ledger_append(claim->ledger, claim, error);
    return status == SN_OK ? sn_file_remove(temporary, error) : status;
}

static sn_status load_ledger(sn_output_folder *folder, sn_ledger *ledger, sn_error *error)
{
    const bool is_own_ledger = ledger == &folder->ledger;
    sn_status status =
        sn_ledger_load(ledger, is_own_ledger && !ledger->stream, &folder->owner->arena, error);
    for (sn_claim *claim = ledger->claims; claim && status == SN_OK; claim = claim->next)
        status = void_if_forestalled(folder, claim, error);
    if (!is_own_ledger)
        sn_ledger_close(ledger);
    return status;
}

sn_status sn_load_own_ledger(sn_output_folder *folder, sn_error *error)
{
    sn_owner *owner = folder->owner;
    if (folder->has_loaded)
        return SN_OK;
    folder->has_loaded = true;
    if (load_ledger(folder, &folder->ledger, error) != SN_OK)
        return error->status;
    for (sn_claim *claim = folder->ledger.claims; claim; claim = claim->next) {
        sn_source_entry *entry = is_own(owner, claim) ? entry_of(owner, claim->source) : NULL;
        if (entry) {
            claim->next_of_source = entry->claims;
            entry->claims = claim;
        }
    }
    return owner->arena.failed ? sn_fail_no_memory(error) : SN_OK;
}

sn_status sn_load_other_ledgers(sn_output_folder *folder, sn_error *error)
{
    sn_arena *arena = &folder->owner->arena;
    sn_folder found;
    if (folder->has_loaded_others)
        return SN_OK;
    folder->has_loaded_others = true;
    sn_status status = sn_folder_list_starting(folder->path, SN_LEDGER_NAME, arena, &found, error);
    folder->others = sn_arena_array(arena, found.count, sizeof *folder->others);
    if (!folder->others)
        return sn_fail_no_memory(error);
    for (int i = 0; i < found.count && status == SN_OK; i++) {
        if (strcmp(found.entries[i].name, sn_path_name(folder->ledger.path)) == 0)
            continue;
        sn_ledger *ledger = &folder->others[folder->other_count++];
        ledger->path = found.entries[i].path;
        status = load_ledger(folder, ledger, error);
    }
    return status;
}

sn_status sn_find_own_claim(sn_output_folder *folder, const char *name, sn_claim **out,
                            sn_error *error)
{
    const sn_status status = sn_load_own_ledger(folder, error);
    sn_claim *claim = sn_path_map_get_name(&folder->ledger.by_name, name);
    *out = is_own(folder->owner, claim) ? claim : NULL;
    return status;
}

bool sn_is_plain_file(const sn_file_facts *facts)
{
    return facts->kind == SN_FILE_REGULAR && !facts->is_link;
}

bool sn_claim_holds(const sn_claim *claim, const char *path, const sn_file_facts *facts)
{
    if (!sn_is_plain_file(facts) || claim->state == SN_CLAIM_CEDED || claim->state == SN_CLAIM_GONE)
        return false;
    /* That is what a power cut leaves of a file that was not synced. */
    if (claim->state == SN_CLAIM_WRITTEN && facts->size == 0)
        return true;
    sn_content content;
    return facts->size == claim->content.size && sn_content_of_file(path, &content) &&
           sn_contents_equal(content, claim->content);
}

bool sn_claim_looks_intact(const sn_claim *claim, const sn_file_facts *facts)
{
    return claim->state == SN_CLAIM_SYNCED && sn_is_plain_file(facts) &&
           facts->size == claim->content.size && facts->modified == claim->modified;
}

/* Without `facts`, any claim to the name will do. */
static void search_ledger(sn_ledger *ledger, const char *name, const char *path,
                          const sn_file_facts *facts, sn_claim_search *search)
{
    sn_claim *claim = sn_path_map_get_name(&ledger->by_name, name);
    if (!claim || claim->state == SN_CLAIM_GONE)
        return;
    search->was_claimed = true;
    if (!facts || sn_claim_holds(claim, path, facts))
        search->holder = claim;
}

sn_status sn_search_ledgers(sn_output_folder *folder, const char *name, const sn_file_facts *facts,
                            sn_claim_search *search, sn_error *error)
{
    const sn_path path = sn_output_path_of(folder, name);
    *search = (sn_claim_search){ 0 };
    sn_status status = sn_load_own_ledger(folder, error);
    if (status == SN_OK)
        search_ledger(&folder->ledger, name, path.text, facts, search);
    if (status == SN_OK && !search->holder)
        status = sn_load_other_ledgers(folder, error);
    for (int i = 0; status == SN_OK && !search->holder && i < folder->other_count; i++)
        search_ledger(&folder->others[i], name, path.text, facts, search);
    return status;
}

sn_status sn_owner_knows(sn_output_folder *folder, const char *name, bool *is_known,
                         sn_error *error)
{
    sn_claim_search search;
    sn_lock_acquire(&folder->owner->mutex);
    const sn_status status = sn_search_ledgers(folder, name, NULL, &search, error);
    sn_lock_release(&folder->owner->mutex);
    *is_known = search.was_claimed;
    return status;
}

sn_status sn_owner_adopt(sn_output_folder *folder, const char *name, uint64_t source,
                         const sn_content *content, bool is_synced, sn_error *error)
{
    sn_owner *owner = folder->owner;
    sn_claim claim = { name, is_synced ? SN_CLAIM_SYNCED : SN_CLAIM_WRITTEN, .job = owner->job.id,
                       .source = source };
    if (content)
        claim.content = *content;
    else if (!sn_content_of_file(sn_output_path_of(folder, name).text, &claim.content))
        return SN_OK;
    sn_lock_acquire(&owner->mutex);
    const sn_status status = sn_ledger_append(&folder->ledger, &claim, error);
    sn_lock_release(&owner->mutex);
    return status;
}

sn_status sn_find_changed_file(const char *folder, uint64_t job, const char *extension,
                               sn_path *out, sn_error *error)
{
    const sn_output_folder place = { .path = folder };
    const sn_path ledger_path = sn_output_path_of(&place, SN_LEDGER_NAME);
    sn_ledger ledger = { .path = ledger_path.text };
    sn_arena arena = { 0 };
    const sn_status status = sn_ledger_load(&ledger, false, &arena, error);
    out->text[0] = '\0';
    for (const sn_claim *claim = ledger.claims; claim && !out->text[0]; claim = claim->next) {
        if (claim->job != job || claim->state == SN_CLAIM_GONE ||
            !sn_path_ends_with(claim->name, extension))
            continue;
        const sn_path path = sn_output_path_of(&place, claim->name);
        sn_content found;
        if (sn_content_of_file(path.text, &found) && !sn_contents_equal(found, claim->content))
            *out = path;
    }
    sn_arena_clear(&arena);
    return status;
}

/* ---- A resumed job's own files ---- */

/* For a claim of a folder's own ledger. */
static sn_output_folder *folder_of(const sn_claim *claim)
{
    return (sn_output_folder *)((char *)claim->ledger - offsetof(sn_output_folder, ledger));
}

/* A kill can come between a file's claim and its renaming. */
void sn_finish_placing(const sn_claim *claim, const char *path)
{
    char temporary[SN_PATH_MAX];
    sn_content content;
    sn_error ignored;
    if (claim->state == SN_CLAIM_WRITTEN && sn_file_examine(path).kind == SN_FILE_MISSING &&
        sn_atomic_file_name(path, claim->job, temporary) &&
        sn_content_of_file(temporary, &content) && sn_contents_equal(content, claim->content))
        sn_file_rename(temporary, path, &ignored);
}

static sn_status inspect_claim(const sn_claim *claim, bool *is_whole, sn_error *error)
{
    sn_output_folder *folder = folder_of(claim);
    const sn_path path = sn_output_path_of(folder, claim->name);
    sn_finish_placing(claim, path.text);
    const sn_file_facts facts = sn_file_examine(path.text);
    *is_whole = facts.kind != SN_FILE_MISSING;
    if (!*is_whole || claim->state == SN_CLAIM_CEDED || sn_claim_looks_intact(claim, &facts))
        return SN_OK;
    if (facts.size > claim->content.size)
        return sn_cede(folder, *claim, error);
    /* Whether any other change is damage shows only beside a new copy of the file. */
    *is_whole = facts.size == claim->content.size && facts.size > 0 &&
                sn_claim_holds(claim, path.text, &facts);
    return *is_whole ? sn_renew_claim(folder, *claim, error) : SN_OK;
}

static sn_status inspect(sn_owner *owner, uint64_t source, int64_t count, bool *is_whole,
                         sn_error *error)
{
    sn_status status = SN_OK;
    for (sn_output_folder *folder = owner->folders; folder && status == SN_OK;
         folder = folder->next)
        status = sn_load_own_ledger(folder, error);
    const sn_source_entry *entry = sn_map_get(&owner->sources, &source, sizeof source);
    *is_whole = true;
    for (const sn_claim *claim = entry ? entry->claims : NULL;
         claim && *is_whole && status == SN_OK; claim = claim->next_of_source) {
        status = inspect_claim(claim, is_whole, error);
        count--;
    }
    /* A file that the user took over may be one that the job no longer makes. */
    *is_whole &= count <= 0;
    return status;
}

sn_status sn_owner_inspect(sn_owner *owner, uint64_t source, int64_t count, bool *is_whole,
                           sn_error *error)
{
    sn_lock_acquire(&owner->mutex);
    const sn_status status = inspect(owner, source, count, is_whole, error);
    sn_lock_release(&owner->mutex);
    return status;
}

sn_status sn_owner_set_fate(sn_owner *owner, uint64_t source, sn_fate fate, sn_error *error)
{
    if (!owner->folders)
        return SN_OK;
    sn_lock_acquire(&owner->mutex);
    sn_source_entry *entry = entry_of(owner, source);
    if (entry)
        entry->fate = fate;
    sn_lock_release(&owner->mutex);
    return entry ? SN_OK : sn_fail_no_memory(error);
}
