/* The records of a run, as JSONL that only ever grows by whole lines. It is what survives a kill.
 * A second file has a receipt for each line, without which resuming does not trust it.
 *
 * Resuming keeps the lines that are already in their place. If good records follow the first that
 * is not (a failure to retry, or an image that is new), they move to a spare file with their
 * receipts, and come back from there when their turn comes. At every moment each record is in one
 * of the two. history.h reads all this. */
#ifndef CLI_RESULTS_JOURNAL_H
#define CLI_RESULTS_JOURNAL_H

#include "cli/results/state.h"

/* What an input's file was when it was read. Both are 0 if it could not be. */
typedef struct {
    uint64_t content; /* the digest of its bytes */
    uint64_t stamp;   /* of its size and times: while it stays, the file need not be read again */
} input_mark;

typedef struct {
    uint64_t line;   /* the digest of the record's line */
    uint64_t name;   /* from receipt_name */
    uint64_t source; /* see layout.h */
    input_mark input;
    uint64_t file_count; /* those written for the input, without its label */
    bool has_failed;
} receipt;

input_mark input_mark_take(const char *path);
/* Reads the file only if its stamp is not that of `earlier`. */
input_mark input_mark_renew(const char *path, input_mark earlier);

uint64_t receipt_name(const sn_record *record);
void receipt_write(FILE *stream, const receipt *r);
bool receipt_parse(const char *line, receipt *out);

/* A line of a journal. Zeroed, it is ready for use. */
typedef struct {
    char *text;
    size_t capacity, length;
    sn_results_reader *reader;
    sn_record *record; /* once parsed; NULL if the line is torn or damaged */
} journal_line;

/* `line->length` is 0 at the end of the stream. */
sn_status journal_line_read(journal_line *line, FILE *stream, sn_error *error);
sn_status journal_line_parse(journal_line *line, sn_error *error);
void journal_line_release(journal_line *line);

typedef struct {
    sn_path path, receipts_path, spare_path;
    FILE *stream, *receipts, *spare;
    int64_t size; /* of the whole lines */
    double last_sync;

    /* Each record is written here first, for its digest. */
    sn_results_writer *writer;
    FILE *scratch;
    char *text;
    size_t length;
} journal;

/* Creates the files if need be, and leaves `stream` at the first record. Close the journal whatever
 * the outcome. */
sn_status journal_open(journal *j, const char *stem, sn_results_format format, sn_error *error);
/* Accepts a zeroed journal. */
void journal_close(journal *j);

/* Gives the next record of the spare file. */
sn_status journal_read_spare(journal *j, journal_line *line, receipt *out, sn_error *error);
/* Fills in the receipt's `line`, `name` and `has_failed`. */
sn_status journal_add(journal *j, sn_record *record, receipt r, sn_error *error);
/* Every record is in its place, so the spare file can go. */
sn_status journal_finish(journal *j, sn_error *error);

#endif
