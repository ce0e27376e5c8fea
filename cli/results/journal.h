/* The records of a run, as JSONL that only ever grows by whole lines. It is what survives a kill.
 *
 * Resuming keeps the lines that are already in their place. If good records follow the first that
 * is not (a failure to retry, or a picture that is new), they move to a spare file, and come back
 * from there when their turn comes. At every moment each record is in one of the two files. */
#ifndef CLI_RESULTS_JOURNAL_H
#define CLI_RESULTS_JOURNAL_H

#include "cli/results/state.h"

typedef struct {
    sn_path path, spare_path;
    FILE *stream;
    sn_results_writer *writer;
    int64_t size; /* of the whole lines */
    double last_sync;

    FILE *spare;
    struct spare_entry *spare_entries;
    size_t spare_count;
} journal;

/* A line of a journal, parsed. Zeroed, it is ready for use. */
typedef struct {
    char *text;
    size_t capacity, length;
    sn_results_reader *reader;
    sn_record *record; /* NULL if the line is torn or damaged */
} journal_line;

/* `line->length` is 0 at the end of the stream. */
sn_status journal_line_read(journal_line *line, FILE *stream, sn_error *error);
void journal_line_release(journal_line *line);

/* Creates the file if need be, and keeps other runs from it. Close it whatever the outcome. */
sn_status journal_open(journal *j, const char *stem, sn_results_format format, sn_error *error);
/* Accepts a zeroed journal. */
void journal_close(journal *j);

/* Forgets everything. */
sn_status journal_clear(journal *j, sn_error *error);
/* Keeps the first `size` bytes, and moves the good records after them to the spare file. */
sn_status journal_keep(journal *j, int64_t size, sn_error *error);

/* Safe from any thread. */
bool journal_has_spare(const journal *j, const char *input);
sn_status journal_read_spare(journal *j, const char *input, journal_line *line, sn_error *error);

sn_status journal_add(journal *j, sn_record *record, sn_error *error);
/* Every record is in its place, so the spare file can go. */
sn_status journal_finish(journal *j, sn_error *error);

#endif
