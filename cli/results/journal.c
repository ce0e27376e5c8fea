#include "cli/results/journal.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "cli/common/checksum.h"
#include "cli/common/clock.h"
#include "cli/common/print.h"

/* The most work that a power cut can undo. */
#define SECONDS_BETWEEN_SYNCS 10

struct spare_entry {
    uint64_t input_checksum;
    int64_t offset;
};

sn_status journal_line_read(journal_line *line, FILE *stream, sn_error *error)
{
    sn_results_reader_destroy(line->reader);
    line->reader = NULL;
    line->record = NULL;
    const ssize_t length = getline(&line->text, &line->capacity, stream);
    line->length = length > 0 ? (size_t)length : 0;
    if (length < 0 && !feof(stream))
        return sn_fail(error, SN_IO, "cannot read the earlier results: %s", strerror(errno));
    if (length <= 0 || line->text[length - 1] != '\n')
        return SN_OK;

    FILE *text = fmemopen(line->text, line->length, "r");
    sn_status status =
        text ? sn_results_reader_create_over(text, "results", NULL, &line->reader, error)
             : fail_no_memory(error);
    if (status == SN_OK)
        status = sn_results_reader_next(line->reader, &line->record, error);
    if (text)
        fclose(text);
    return status == SN_NO_MEMORY ? status : SN_OK;
}

void journal_line_release(journal_line *line)
{
    sn_results_reader_destroy(line->reader);
    free(line->text);
    *line = (journal_line){ 0 };
}

sn_status journal_open(journal *j, const char *stem, sn_results_format format, sn_error *error)
{
    *j = (journal){
        .path = state_records_path(stem, format),
        .spare_path = path_format("%s" SPARE_SUFFIX, stem),
        .size = -1,
        .last_sync = clock_seconds(),
    };
    const sn_status status = make_parent_folders(j->path.text, error);
    if (status != SN_OK)
        return status;
    j->stream = fopen(j->path.text, "a+b");
    if (!j->stream)
        return fail_to_write(stem, error);
    /* Some cluster file systems have no locks, which is no reason to stop. */
    if (flock(fileno(j->stream), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        return sn_fail(error, SN_IO, "another sennet is writing %s", stem);
    rewind(j->stream);
    const sn_results_target target = { .stream = j->stream };
    return sn_results_writer_create(SN_RESULTS_JSONL, &(sn_results_context){ 0 }, &target,
                                    &j->writer, error);
}

void journal_close(journal *j)
{
    sn_results_writer_destroy(j->writer);
    if (j->stream) {
        /* After a failed write, part of a record may be in the file, or reach it on closing. */
        const int torn = ferror(j->stream) && j->size >= 0 ? dup(fileno(j->stream)) : -1;
        fclose(j->stream);
        if (torn >= 0 && ftruncate(torn, j->size) == 0)
            fdatasync(torn);
        if (torn >= 0)
            close(torn);
    }
    if (j->spare)
        fclose(j->spare);
    free(j->spare_entries);
    *j = (journal){ 0 };
}

static sn_status cut(journal *j, int64_t size, sn_error *error)
{
    if (fseeko(j->stream, 0, SEEK_END) != 0)
        return fail_to_write(j->path.text, error);
    if (ftello(j->stream) != size &&
        (ftruncate(fileno(j->stream), size) != 0 || fseeko(j->stream, 0, SEEK_END) != 0))
        return fail_to_write(j->path.text, error);
    j->size = size;
    return SN_OK;
}

sn_status journal_clear(journal *j, sn_error *error)
{
    if (unlink(j->spare_path.text) != 0 && errno != ENOENT)
        return fail_to_write(j->spare_path.text, error);
    return cut(j, 0, error);
}

static sn_status open_spare(journal *j, sn_error *error)
{
    j->spare = fopen(j->spare_path.text, "a+b");
    /* The newline ends any line that a kill has torn. */
    if (!j->spare || fputc('\n', j->spare) == EOF)
        return fail_to_write(j->spare_path.text, error);
    return SN_OK;
}

static sn_status move_to_spare(journal *j, int64_t from, sn_error *error)
{
    sn_status status =
        fseeko(j->stream, from, SEEK_SET) ? fail_to_write(j->path.text, error) : SN_OK;
    if (status == SN_OK && path_exists(j->spare_path.text))
        status = open_spare(j, error);
    journal_line line = { 0 };
    while (status == SN_OK && (status = journal_line_read(&line, j->stream, error)) == SN_OK &&
           line.length) {
        if (!line.record || !line.record->result || line.record->is_frame)
            continue;
        status = j->spare ? SN_OK : open_spare(j, error);
        if (status == SN_OK && fwrite(line.text, line.length, 1, j->spare) != 1)
            status = fail_to_write(j->spare_path.text, error);
    }
    journal_line_release(&line);
    if (status == SN_OK && j->spare && (fflush(j->spare) != 0 || fdatasync(fileno(j->spare)) != 0))
        status = fail_to_write(j->spare_path.text, error);
    return status;
}

static int compare_entries(const void *a, const void *b)
{
    const struct spare_entry *first = a, *second = b;
    return (first->input_checksum > second->input_checksum) -
           (first->input_checksum < second->input_checksum);
}

static sn_status add_entry(journal *j, size_t *capacity, struct spare_entry entry, sn_error *error)
{
    if (j->spare_count == *capacity) {
        *capacity = 2 * *capacity + 256;
        struct spare_entry *entries = realloc(j->spare_entries, *capacity * sizeof *entries);
        if (!entries)
            return fail_no_memory(error);
        j->spare_entries = entries;
    }
    j->spare_entries[j->spare_count++] = entry;
    return SN_OK;
}

static sn_status index_spare(journal *j, sn_error *error)
{
    rewind(j->spare);
    journal_line line = { 0 };
    size_t capacity = 0;
    int64_t offset = 0;
    sn_status status = SN_OK;
    while (status == SN_OK && (status = journal_line_read(&line, j->spare, error)) == SN_OK &&
           line.length) {
        if (line.record) {
            const struct spare_entry entry = { checksum_text(CHECKSUM_START, line.record->input),
                                               offset };
            status = add_entry(j, &capacity, entry, error);
        }
        offset += (int64_t)line.length;
    }
    journal_line_release(&line);
    if (j->spare_count > 0)
        qsort(j->spare_entries, j->spare_count, sizeof *j->spare_entries, compare_entries);
    return status;
}

sn_status journal_keep(journal *j, int64_t size, sn_error *error)
{
    sn_status status = move_to_spare(j, size, error);
    if (status == SN_OK && j->spare)
        status = index_spare(j, error);
    return status == SN_OK ? cut(j, size, error) : status;
}

static const struct spare_entry *find_spare(const journal *j, const char *input)
{
    if (j->spare_count == 0)
        return NULL;
    const struct spare_entry key = { .input_checksum = checksum_text(CHECKSUM_START, input) };
    return bsearch(&key, j->spare_entries, j->spare_count, sizeof key, compare_entries);
}

bool journal_has_spare(const journal *j, const char *input)
{
    return find_spare(j, input) != NULL;
}

sn_status journal_read_spare(journal *j, const char *input, journal_line *line, sn_error *error)
{
    const bool is_placed = fseeko(j->spare, find_spare(j, input)->offset, SEEK_SET) == 0;
    const sn_status status = journal_line_read(line, j->spare, error);
    if (status == SN_OK && (!is_placed || !line->record || strcmp(line->record->input, input) != 0))
        return sn_fail(error, SN_BAD_FILE, "%s has changed; delete it and resume",
                       j->spare_path.text);
    return status;
}

static sn_status sync_to_disk(journal *j, sn_error *error)
{
    j->last_sync = clock_seconds();
    if (fdatasync(fileno(j->stream)) != 0 && errno != EINVAL)
        return fail_to_write(j->path.text, error);
    return SN_OK;
}

sn_status journal_add(journal *j, sn_record *record, sn_error *error)
{
    const sn_status status = sn_results_writer_add(j->writer, record, error);
    if (fflush(j->stream) != 0 || ferror(j->stream))
        return fail_to_write(j->path.text, error);
    if (status != SN_OK)
        return status;
    j->size = ftello(j->stream);
    return clock_seconds() - j->last_sync > SECONDS_BETWEEN_SYNCS ? sync_to_disk(j, error) : SN_OK;
}

sn_status journal_finish(journal *j, sn_error *error)
{
    const sn_status status = j->spare ? sync_to_disk(j, error) : SN_OK;
    if (status == SN_OK && j->spare)
        unlink(j->spare_path.text);
    return status;
}
