#include "formats/jobs/expect/stored.h"

#include <string.h>

#include "core/base/memory.h"
#include "core/sys/path.h"

/* The records of one name. */
typedef struct {
    sn_stored_record *next_free, *last;
    sn_stored_record *next_unnoted;
} namesakes;

/* What is known of an ending of the stored paths, which starts after a slash. */
typedef struct {
    namesakes *whole;    /* whose path it is */
    namesakes *relative; /* whose path it is from the folder that all of them share */
    namesakes *any;
    bool is_shared; /* by different paths */
} ending;

static bool index_record(sn_stored_records *stored, sn_stored_record *record, size_t shared_length)
{
    const ending *known = sn_map_get_name(&stored->endings, record->name);
    if (known && known->whole) {
        known->whole->last = known->whole->last->repeat = record;
        return true;
    }
    namesakes *own =
        sn_arena_copy(&stored->arena, &(namesakes){ record, record, record }, sizeof *own);
    for (const char *text = record->name; own && text; text = sn_path_tail(text)) {
        ending *entry = sn_map_get_name(&stored->endings, text);
        if (!entry) {
            entry = sn_arena_alloc(&stored->arena, sizeof *entry);
            if (!entry || !sn_map_put_name(&stored->endings, &stored->arena, text, entry))
                return false;
        }
        entry->is_shared = entry->any != NULL;
        entry->any = own;
        if (text == record->name)
            entry->whole = own;
        if (text == record->name + shared_length)
            entry->relative = own;
    }
    return own != NULL;
}

static bool add_record(sn_stored_records *stored, sn_record *record)
{
    sn_stored_record *records =
        sn_arena_grow(&stored->arena, stored->records, stored->count, sizeof *records);
    const char *name = sn_stored_name(&stored->arena, record);
    if (!records || !name)
        return false;
    stored->records = records;
    records[stored->count++] =
        (sn_stored_record){ name, .result = record->error ? NULL : record->result };
    if (!record->error)
        record->result = NULL;
    return true;
}

const char *sn_stored_name(sn_arena *arena, const sn_record *record)
{
    return record->is_frame
               ? sn_arena_format(arena, "%s frame %lld", record->input, (long long)record->frame)
               : sn_arena_text(arena, record->input, strlen(record->input));
}

sn_status sn_stored_read(sn_stored_records *stored, const char *path, int max_depth,
                         sn_error *error)
{
    const sn_results_read_options wanted = { .max_depth = max_depth };
    sn_results_reader *reader = NULL;
    sn_status status = sn_results_reader_create(path, &wanted, &reader, error);
    while (status == SN_OK) {
        sn_record *record;
        status = sn_results_reader_next(reader, &record, error);
        if (status != SN_OK || !record)
            break;
        if (!add_record(stored, record))
            status = sn_fail_no_memory(error);
    }
    if (sn_results_reader_met_coco(reader))
        status = sn_fail(error, SN_BAD_ARGUMENT,
                         "%s holds COCO results, which leave out empty images; --expect needs "
                         "the results of --format jsonl or json",
                         path);
    sn_results_reader_destroy(reader);

    sn_path base = sn_path_format("%s", stored->count > 0 ? stored->records[0].name : "");
    for (int64_t i = 0; i < stored->count; i++)
        sn_path_narrow(&base, stored->records[i].name);
    for (int64_t i = 0; i < stored->count && status == SN_OK; i++)
        if (!index_record(stored, &stored->records[i], strlen(base.text)))
            status = sn_fail_no_memory(error);
    return status;
}

void sn_stored_release(sn_stored_records *stored)
{
    for (int64_t i = 0; i < stored->count; i++)
        sn_result_destroy(stored->records[i].result);
    sn_arena_clear(&stored->arena);
}

static namesakes *find_namesakes(const sn_stored_records *stored, const char *name)
{
    for (const char *text = name; text; text = sn_path_tail(text)) {
        const ending *entry = sn_map_get_name(&stored->endings, text);
        if (!entry)
            continue;
        if (text == name && entry->whole)
            return entry->whole;
        return entry->is_shared ? entry->relative : entry->any;
    }
    return NULL;
}

static sn_stored_record *take_from(sn_stored_record **next)
{
    sn_stored_record *record = *next;
    if (record) {
        record->has_input = true;
        *next = record->repeat;
    }
    return record;
}

sn_stored_record *sn_stored_take(sn_stored_records *stored, const char *name)
{
    namesakes *found = find_namesakes(stored, name);
    return found ? take_from(&found->next_free) : NULL;
}

void sn_stored_note_input(sn_stored_records *stored, const char *name)
{
    namesakes *found = find_namesakes(stored, name);
    if (found)
        take_from(&found->next_unnoted);
}
