/* The records of a run, as JSONL that only ever grows by whole lines. It is what survives a kill.
 * A second file has a receipt for each line, without which resuming does not trust it.
 *
 * Resuming keeps the lines that are already in their place. If good records follow the first that
 * is not (a failure to retry, or an image that is new), they move to a spare file with their
 * receipts, and come back from there when their turn comes. At every moment each record is in one
 * of the two. history.h reads all this. */
#ifndef SN_FORMATS_JOBS_OUTPUT_JOURNAL_H
#define SN_FORMATS_JOBS_OUTPUT_JOURNAL_H

#include "core/sys/streams.h"
#include "formats/jobs/output/state.h"

typedef struct {
    uint64_t line;   /* the digest of the record's line */
    uint64_t name;   /* from sn_receipt_name */
    uint64_t source; /* see layout.h */
    sn_file_mark input;
    uint64_t file_count; /* those written for the input, without its label */
    bool has_failed;
    int64_t frame, next_frame; /* of a video, where 0 is next after the last; else both 0 */
} sn_receipt;

uint64_t sn_receipt_name(const sn_record *record);
void sn_receipt_write(FILE *stream, const sn_receipt *r);
bool sn_receipt_parse(const char *line, sn_receipt *out);

/* A line of a journal. Zeroed, it is ready for use. */
typedef struct {
    char *text;
    size_t capacity, length;
    sn_results_reader *reader;
    sn_record *record; /* once parsed; NULL if the line is torn or damaged */
} sn_journal_line;

/* `line->length` is 0 at the end of the stream. */
sn_status sn_journal_line_read(sn_journal_line *line, FILE *stream, sn_error *error);
sn_status sn_journal_line_parse(sn_journal_line *line, sn_error *error);
void sn_journal_line_release(sn_journal_line *line);

typedef struct {
    sn_path path, receipts_path, spare_path;
    FILE *stream, *receipts, *spare;
    int64_t size; /* of the whole lines */
    double last_sync;

    /* Each record is written here first, for its digest. */
    sn_results_writer *writer;
    sn_memory_stream scratch;
} sn_journal;

/* Opens or creates one of a journal's files, unless another process is writing it. */
sn_status sn_journal_lock(const char *path, FILE **out, sn_error *error);
/* Leaves `*out` alone if there is no such file. */
sn_status sn_journal_open_to_read(const char *path, FILE **out, sn_error *error);

/* Creates the files if need be, and leaves `stream` at the first record. Close the journal whatever
 * the outcome. */
sn_status sn_journal_open(sn_journal *j, const char *stem, sn_results_format format,
                          sn_error *error);
/* Accepts a zeroed journal. */
void sn_journal_close(sn_journal *j);

/* Gives the next record of the spare file. */
sn_status sn_journal_read_spare(sn_journal *j, sn_journal_line *line, sn_receipt *out,
                                sn_error *error);
/* Fills in the receipt's `line`, `name` and `has_failed`. */
sn_status sn_journal_add(sn_journal *j, sn_record *record, sn_receipt r, sn_error *error);
/* Every record is in its place, so the spare file can go. */
sn_status sn_journal_finish(sn_journal *j, sn_error *error);

#endif
