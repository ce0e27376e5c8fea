#include "formats/jobs/output/history.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/base/numbers.h"
#include "core/base/sort.h"
#include "core/sys/files.h"

#define RECORD_START "{\"input\":"

/* Returns where the array is, with room for one more, or NULL. */
static void *make_room(void *array, size_t count, size_t *capacity, size_t element_size)
{
    if (count < *capacity)
        return array;
    void *larger = realloc(array, (2 * count + 256) * element_size);
    if (larger)
        *capacity = 2 * count + 256;
    return larger;
}

static int compare(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

static int by_line(const void *a, const void *b)
{
    return compare(((const sn_saved_record *)a)->receipt.line,
                   ((const sn_saved_record *)b)->receipt.line);
}

static int by_name(const void *a, const void *b)
{
    return compare(((const sn_saved_record *)a)->receipt.name,
                   ((const sn_saved_record *)b)->receipt.name);
}

static int by_source(const void *a, const void *b)
{
    return compare(((const sn_saved_record *)a)->receipt.source,
                   ((const sn_saved_record *)b)->receipt.source);
}

static void sort_records(sn_history *h, int (*order)(const void *, const void *))
{
    if (h->count > 0)
        sn_sort(h->records, h->count, sizeof *h->records, order);
}

static sn_saved_record *search(const sn_history *h, sn_receipt wanted,
                               int (*order)(const void *, const void *))
{
    const sn_saved_record key = { .receipt = wanted };
    return h->count > 0 ? bsearch(&key, h->records, h->count, sizeof key, order) : NULL;
}

/* ---- Loading ---- */

static sn_status read_receipts(sn_history *h, FILE *stream, size_t *line_count, sn_error *error)
{
    sn_journal_line line = { 0 };
    sn_status status = SN_OK;
    while (stream && (status = sn_journal_line_read(&line, stream, error)) == SN_OK &&
           line.length) {
        sn_saved_record saved = { .age = (int64_t)h->count, .offset = -1 };
        ++*line_count;
        if (!sn_receipt_parse(line.text, &saved.receipt))
            continue;
        sn_saved_record *records = make_room(h->records, h->count, &h->capacity, sizeof saved);
        if (!records) {
            status = sn_fail_no_memory(error);
            break;
        }
        records[h->count++] = saved;
        h->records = records;
    }
    sn_journal_line_release(&line);
    return status;
}

/* False if the line has no receipt. */
static bool locate(sn_history *h, uint64_t digest, sn_saved_record place)
{
    sn_saved_record *at = search(h, (sn_receipt){ .line = digest }, by_line);
    if (!at || at->offset >= 0)
        return at != NULL;
    while (at > h->records && at[-1].receipt.line == digest)
        at--;
    for (; at < h->records + h->count && at->receipt.line == digest; at++) {
        at->offset = place.offset;
        at->length = place.length;
        at->is_in_spare = place.is_in_spare;
    }
    return true;
}

static sn_status note_unvouched(sn_history *h, sn_journal_line *line, sn_error *error)
{
    if (sn_journal_line_parse(line, error) != SN_OK)
        return error->status;
    const size_t start = (size_t)sn_min((int64_t)line->length, strlen(RECORD_START));
    if (line->record || line->text[0] == '\0' || strncmp(line->text, RECORD_START, start) == 0)
        h->is_foreign = false;
    h->damaged_count += !line->record && line->text[line->length - 1] == '\n';
    const sn_record *record = line->record;
    if (!record || !record->result || (record->is_frame && !sn_record_is_of_video(record)))
        return SN_OK;
    const size_t count = (size_t)h->unvouched.count;
    uint64_t *names = make_room(h->unvouched_names, count, &h->unvouched_capacity, sizeof *names);
    if (!names)
        return sn_fail_no_memory(error);
    names[count] = sn_receipt_name(record);
    h->unvouched_names = names;
    return sn_names_add(&h->unvouched, record->input) ? SN_OK : sn_fail_no_memory(error);
}

static sn_status note_journal_line(sn_history *h, uint64_t digest, sn_error *error)
{
    uint64_t *lines = make_room(h->lines, h->line_count, &h->line_capacity, sizeof digest);
    if (!lines)
        return sn_fail_no_memory(error);
    lines[h->line_count++] = digest;
    h->lines = lines;
    return SN_OK;
}

static sn_status read_records(sn_history *h, FILE *stream, sn_error *error)
{
    sn_journal_line line = { 0 };
    sn_saved_record place = { .is_in_spare = stream == h->spare };
    sn_status status = SN_OK;
    rewind(stream);
    while (status == SN_OK && (status = sn_journal_line_read(&line, stream, error)) == SN_OK &&
           line.length) {
        const uint64_t digest = sn_digest_bytes(0, line.text, line.length);
        place.offset += place.length;
        place.length = (int64_t)line.length;
        const bool has_receipt = locate(h, digest, place);
        if (place.is_in_spare)
            continue;
        h->is_foreign = !has_receipt && (h->is_foreign || h->line_count == 0);
        status = note_journal_line(h, digest, error);
        if (status == SN_OK && !has_receipt)
            status = note_unvouched(h, &line, error);
    }
    sn_journal_line_release(&line);
    return status;
}

/* A power cut can lose a line's receipt, but then the input has no receipt at all. */
static void find_edited(sn_history *h)
{
    if (h->unvouched.count > 0)
        sort_records(h, by_name);
    for (int64_t i = 0; i < h->unvouched.count && !h->edited; i++) {
        const sn_saved_record *saved =
            search(h, (sn_receipt){ .name = h->unvouched_names[i] }, by_name);
        if (saved && saved->offset < 0)
            h->edited = sn_names_at(&h->unvouched, i);
    }
}

static void keep_latest_of_each_source(sn_history *h)
{
    sort_records(h, by_source);
    size_t count = 0;
    for (size_t i = 0; i < h->count; i++) {
        const sn_saved_record saved = h->records[i];
        sn_saved_record *last = count > 0 ? &h->records[count - 1] : NULL;
        if (saved.offset < 0)
            continue;
        if (!last || last->receipt.source != saved.receipt.source) {
            h->records[count++] = saved;
            continue;
        }
        /* An input that is listed twice gets its files the first time. */
        const uint64_t most = last->receipt.file_count > saved.receipt.file_count
                                  ? last->receipt.file_count
                                  : saved.receipt.file_count;
        if (saved.age > last->age)
            *last = saved;
        last->receipt.file_count = most;
    }
    h->count = count;
}

sn_status sn_history_load(sn_history *h, const char *stem, sn_results_format format,
                          sn_error *error)
{
    *h = (sn_history){
        .stem = stem,
        .path = sn_state_records_path(stem, format),
        .spare_path = sn_side_file(stem, SN_SPARE_SUFFIX),
    };
    FILE *receipts = NULL;
    size_t spare_lines = 0;
    if (sn_journal_open_to_read(h->path.text, &h->stream, error) ||
        sn_journal_open_to_read(h->spare_path.text, &h->spare, error) ||
        read_receipts(h, h->spare, &spare_lines, error) ||
        sn_journal_open_to_read(sn_side_file(stem, SN_RECEIPTS_SUFFIX).text, &receipts, error))
        return error->status;
    sn_status status = read_receipts(h, receipts, &h->receipt_count, error);
    if (receipts)
        fclose(receipts);

    sort_records(h, by_line);
    if (status == SN_OK && h->stream)
        status = read_records(h, h->stream, error);
    if (status == SN_OK && h->spare)
        status = read_records(h, h->spare, error);
    find_edited(h);
    keep_latest_of_each_source(h);
    return status;
}

void sn_history_release(sn_history *h)
{
    if (h->stream)
        fclose(h->stream);
    if (h->spare)
        fclose(h->spare);
    free(h->records);
    free(h->lines);
    free(h->unvouched_names);
    sn_names_release(&h->unvouched);
    *h = (sn_history){ 0 };
}

sn_saved_record *sn_history_find(const sn_history *h, uint64_t source)
{
    return search(h, (sn_receipt){ .source = source }, by_source);
}

sn_status sn_history_read(const sn_history *h, const sn_saved_record *saved, sn_journal_line *line,
                          sn_error *error)
{
    FILE *stream = saved->is_in_spare ? h->spare : h->stream;
    const bool is_placed =
        ftello(stream) == saved->offset || fseeko(stream, saved->offset, SEEK_SET) == 0;
    if (sn_journal_line_read(line, stream, error) != SN_OK)
        return error->status;
    if (!is_placed || sn_digest_bytes(0, line->text, line->length) != saved->receipt.line)
        return sn_fail(error, SN_IO, "%s changed while it was read", h->path.text);
    return SN_OK;
}

/* ---- Trimming ---- */

int64_t sn_history_count_in_place(const sn_history *h, sn_saved_record *const *kept, int64_t count)
{
    int64_t in_place = 0;
    while (in_place < count && (size_t)in_place < h->line_count && kept[in_place] &&
           kept[in_place]->receipt.line == h->lines[in_place])
        in_place++;
    return in_place;
}

static sn_status close_synced(sn_atomic_file *file, sn_status status, sn_error *error)
{
    if (status == SN_OK)
        status = sn_file_sync(file->stream, file->path, error);
    return sn_atomic_file_close(file, status, error);
}

static sn_status write_spare(const sn_history *h, sn_saved_record *const *kept, int64_t count,
                             sn_error *error)
{
    while (count > 0 && !kept[count - 1])
        count--;
    if (count == 0)
        return sn_file_remove(h->spare_path.text, error);
    sn_atomic_file file;
    sn_journal_line line = { 0 };
    sn_status status = sn_owner_open_named(h->spare_path.text, &file, error);
    for (int64_t i = 0; i < count && status == SN_OK; i++) {
        if (!kept[i] || (status = sn_history_read(h, kept[i], &line, error)) != SN_OK)
            continue;
        sn_receipt_write(file.stream, &kept[i]->receipt);
        fwrite(line.text, line.length, 1, file.stream);
    }
    sn_journal_line_release(&line);
    return close_synced(&file, status, error);
}

static sn_status write_receipts(const sn_history *h, sn_saved_record *const *kept, int64_t count,
                                sn_error *error)
{
    sn_atomic_file file;
    const sn_status status =
        sn_owner_open_named(sn_side_file(h->stem, SN_RECEIPTS_SUFFIX).text, &file, error);
    for (int64_t i = 0; i < count && status == SN_OK; i++)
        sn_receipt_write(file.stream, &kept[i]->receipt);
    return close_synced(&file, status, error);
}

static sn_status cut_journal(const sn_history *h, int64_t size, sn_error *error)
{
    FILE *stream;
    if (sn_journal_lock(h->path.text, &stream, error) != SN_OK)
        return error->status;
    const sn_status status = sn_file_truncate(stream, h->path.text, size, error);
    fclose(stream);
    return status;
}

sn_status sn_history_trim(sn_history *h, sn_saved_record *const *kept, int64_t count,
                          int64_t in_place, sn_error *error)
{
    int64_t size = 0;
    for (int64_t i = 0; i < in_place; i++)
        size += kept[i]->length;
    if (write_spare(h, kept + in_place, count - in_place, error) || cut_journal(h, size, error))
        return error->status;
    const bool are_current = !h->has_new_marks && !h->spare && h->receipt_count == (size_t)in_place;
    return are_current ? SN_OK : write_receipts(h, kept, in_place, error);
}
