#include "formats/jobs/sources/earlier_outputs.h"

#include "core/base/memory.h"
#include "core/pipeline/ledger.h"
#include "core/sys/folder.h"

static void add_ledger(sn_earlier_outputs *outputs, const char *folder, const char *path)
{
    sn_ledger ledger = { .path = path };
    sn_error ignored;
    sn_ledger_load(&ledger, false, &outputs->arena, &ignored);
    for (sn_claim *claim = ledger.claims; claim; claim = claim->next) {
        const bool is_there = claim->state == SN_CLAIM_WRITTEN || claim->state == SN_CLAIM_SYNCED;
        const char *file = is_there ? sn_path_join(&outputs->arena, folder, claim->name) : NULL;
        if (file)
            sn_map_put_name(&outputs->claims, &outputs->arena, file, claim);
    }
}

sn_status sn_earlier_outputs_add(sn_earlier_outputs *outputs, const char *folder, sn_error *error)
{
    sn_arena scratch = { 0 };
    sn_folder ledgers;
    const sn_status status =
        sn_folder_list_starting(folder, SN_LEDGER_NAME, &scratch, &ledgers, error);
    for (int i = 0; status == SN_OK && i < ledgers.count; i++)
        add_ledger(outputs, folder, ledgers.entries[i].path);
    sn_arena_clear(&scratch);
    return status == SN_NO_MEMORY || outputs->arena.failed ? sn_fail_no_memory(error) : SN_OK;
}

/* The size tells a file that the user has put in its place, and unlike the time survives a copy. */
bool sn_is_earlier_output(const sn_earlier_outputs *outputs, const char *path)
{
    const sn_claim *claim = sn_map_get_name(&outputs->claims, path);
    return claim && sn_file_examine(path).size == claim->content.size;
}
