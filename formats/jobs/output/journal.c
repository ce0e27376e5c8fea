#include "formats/jobs/output/journal.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/base/numbers.h"
#include "core/sys/clock.h"
#include "core/sys/files.h"

/* The most work that a power cut can undo. */
#define SECONDS_BETWEEN_SYNCS 10

/* ---- Receipts ---- */

uint64_t sn_receipt_name(const sn_record *record)
{
    /* A video's first frame has the name of the input itself. */
    const uint64_t first = record->is_frame && !sn_record_is_of_video(record);
    return sn_digest_text(first + (uint64_t)record->frame, record->input);
}

void sn_receipt_write(FILE *stream, const sn_receipt *r)
{
    fprintf(stream,
            "%016" PRIx64 " %016" PRIx64 " %016" PRIx64 " %016" PRIx64 " %016" PRIx64 " %" PRIx64
            " %d",
            r->line, r->name, r->source, r->input.content, r->input.stamp, r->file_count,
            r->has_failed);
    if (r->frame > 0 || r->next_frame > 0)
        fprintf(stream, " %" PRIx64 " %" PRIx64, (uint64_t)r->frame, (uint64_t)r->next_frame);
    fputc('\n', stream);
}

bool sn_receipt_parse(const char *line, sn_receipt *out)
{
    enum { FIELDS_OF_AN_IMAGE = 7 };
    uint64_t fields[9] = { 0 };
    for (int i = 0; i < SN_COUNT_OF(fields) && (i != FIELDS_OF_AN_IMAGE || *line == ' '); i++) {
        char *end;
        fields[i] = strtoull(line, &end, 16);
        if (end == line || (*end != ' ' && *end != '\n'))
            return false;
        line = end;
    }
    *out = (sn_receipt){ fields[0], fields[1],      fields[2],          { fields[3], fields[4] },
                         fields[5], fields[6] != 0, (int64_t)fields[7], (int64_t)fields[8] };
    return true;
}

/* ---- Lines ---- */

sn_status sn_journal_line_read(sn_journal_line *line, FILE *stream, sn_error *error)
{
    sn_results_reader_destroy(line->reader);
    line->reader = NULL;
    line->record = NULL;
    const ssize_t length = getline(&line->text, &line->capacity, stream);
    line->length = length > 0 ? (size_t)length : 0;
    if (length < 0 && !feof(stream))
        return sn_fail(error, SN_IO, "cannot read the earlier results: %s", strerror(errno));
    return SN_OK;
}

sn_status sn_journal_line_parse(sn_journal_line *line, sn_error *error)
{
    if (line->length == 0 || line->text[line->length - 1] != '\n' || line->reader)
        return SN_OK;
    sn_status status =
        sn_results_reader_create_over_text(line->text, line->length, &line->reader, error);
    if (status == SN_OK)
        status = sn_results_reader_next(line->reader, &line->record, error);
    return status == SN_NO_MEMORY ? status : SN_OK;
}

void sn_journal_line_release(sn_journal_line *line)
{
    sn_results_reader_destroy(line->reader);
    free(line->text);
    *line = (sn_journal_line){ 0 };
}

/* ---- Writing ---- */

sn_status sn_journal_lock(const char *path, FILE **out, sn_error *error)
{
    sn_locked_file file;
    if (sn_file_open_locked(path, SN_LOCK_EXCLUSIVE, &file, error) != SN_OK)
        return error->status;
    *out = file.stream;
    return *out ? SN_OK : sn_fail(error, SN_IO, "another sennet is writing %s", path);
}

sn_status sn_journal_open_to_read(const char *path, FILE **out, sn_error *error)
{
    if (sn_file_is_regular(path) && sn_file_open_input(path, out, error) != SN_OK)
        return sn_error_prefix(error, "%s", path);
    return SN_OK;
}

sn_status sn_journal_open(sn_journal *j, const char *stem, sn_results_format format,
                          sn_error *error)
{
    *j = (sn_journal){
        .path = sn_state_records_path(stem, format),
        .receipts_path = sn_side_file(stem, SN_RECEIPTS_SUFFIX),
        .spare_path = sn_side_file(stem, SN_SPARE_SUFFIX),
        .last_sync = sn_clock_seconds(),
    };
    if (sn_journal_lock(j->path.text, &j->stream, error) ||
        sn_journal_lock(j->receipts_path.text, &j->receipts, error) ||
        sn_journal_open_to_read(j->spare_path.text, &j->spare, error))
        return error->status;
    j->size = sn_file_examine(j->path.text).size;
    rewind(j->stream);

    if (!sn_memory_stream_open(&j->scratch))
        return sn_fail_no_memory(error);
    const sn_results_target target = { .stream = j->scratch.stream };
    return sn_results_writer_create(SN_RESULTS_JSONL, &(sn_results_context){ 0 }, &target,
                                    &j->writer, error);
}

/* After a failed write, part of a record may be in the file, or reach it on closing. */
static void drop_torn_line(const sn_journal *j)
{
    FILE *stream = sn_file_open(j->path.text, "r+b");
    sn_error ignored;
    if (!stream)
        return;
    sn_file_truncate(stream, j->path.text, j->size, &ignored);
    fclose(stream);
}

void sn_journal_close(sn_journal *j)
{
    sn_results_writer_destroy(j->writer);
    const bool is_torn = j->stream && ferror(j->stream);
    FILE *streams[] = { j->stream, j->receipts, j->spare };
    for (int i = 0; i < SN_COUNT_OF(streams); i++)
        if (streams[i])
            fclose(streams[i]);
    if (is_torn)
        drop_torn_line(j);
    free(sn_memory_stream_close(&j->scratch));
    *j = (sn_journal){ 0 };
}

sn_status sn_journal_read_spare(sn_journal *j, sn_journal_line *line, sn_receipt *out,
                                sn_error *error)
{
    if (sn_journal_line_read(line, j->spare, error) != SN_OK)
        return error->status;
    const bool has_receipt = line->length > 0 && sn_receipt_parse(line->text, out);
    if (sn_journal_line_read(line, j->spare, error) || sn_journal_line_parse(line, error))
        return error->status;
    if (!has_receipt || !line->record)
        return sn_fail(error, SN_BAD_FILE, "%s has changed; resume again", j->spare_path.text);
    return SN_OK;
}

static sn_status sync_to_disk(sn_journal *j, sn_error *error)
{
    j->last_sync = sn_clock_seconds();
    const sn_status status = sn_file_sync(j->receipts, j->receipts_path.text, error);
    return status == SN_OK ? sn_file_sync(j->stream, j->path.text, error) : status;
}

sn_status sn_journal_add(sn_journal *j, sn_record *record, sn_receipt r, sn_error *error)
{
    rewind(j->scratch.stream);
    if (sn_results_writer_add(j->writer, record, error) != SN_OK)
        return error->status;
    if (!sn_memory_stream_collect(&j->scratch))
        return sn_fail_no_memory(error);
    r.line = sn_digest_bytes(0, j->scratch.text, j->scratch.length);
    r.name = sn_receipt_name(record);
    r.has_failed = !record->result;

    sn_receipt_write(j->receipts, &r);
    if (fflush(j->receipts) != 0)
        return sn_fail_to_write(j->receipts_path.text, error);
    if (fwrite(j->scratch.text, j->scratch.length, 1, j->stream) != 1 || fflush(j->stream) != 0)
        return sn_fail_to_write(j->path.text, error);
    j->size += (int64_t)j->scratch.length;
    return sn_clock_seconds() - j->last_sync > SECONDS_BETWEEN_SYNCS ? sync_to_disk(j, error)
                                                                     : SN_OK;
}

sn_status sn_journal_finish(sn_journal *j, sn_error *error)
{
    const sn_status status = j->spare ? sync_to_disk(j, error) : SN_OK;
    return status == SN_OK && j->spare ? sn_file_remove(j->spare_path.text, error) : status;
}
