/* The records that an earlier run left in its journal and its spare file; see journal.h. */
#ifndef SN_FORMATS_JOBS_OUTPUT_HISTORY_H
#define SN_FORMATS_JOBS_OUTPUT_HISTORY_H

#include "core/pipeline/names.h"
#include "formats/jobs/output/journal.h"

/* A line that has a receipt. */
typedef struct {
    sn_receipt receipt;
    int64_t age; /* of two receipts for one source, the later counts */
    int64_t offset, length;
    bool is_in_spare;
} sn_saved_record;

typedef struct {
    const char *stem;
    sn_path path, spare_path;
    FILE *stream, *spare;

    sn_saved_record *records; /* sorted by source */
    size_t count, capacity;
    uint64_t *lines; /* the digest of each line of the journal */
    size_t line_count, line_capacity;
    size_t receipt_count; /* lines in their file */

    /* Of the lines without receipts. */
    sn_names unvouched;        /* the inputs that they give results for */
    uint64_t *unvouched_names; /* for each of those, what its receipt would be named */
    size_t unvouched_capacity;
    int64_t damaged_count; /* without a last one that is only torn */
    const char *edited;    /* an input whose line is not the one that the run wrote, or NULL */
    bool is_foreign;       /* nothing in the journal looks like a record */

    bool has_new_marks; /* set it after changing a receipt */
} sn_history;

/* Changes no file. Release the history whatever the outcome. */
sn_status sn_history_load(sn_history *h, const char *stem, sn_results_format format,
                          sn_error *error);
void sn_history_release(sn_history *h);

sn_saved_record *sn_history_find(const sn_history *h, uint64_t source); /* or NULL */
sn_status sn_history_read(const sn_history *h, const sn_saved_record *saved, sn_journal_line *line,
                          sn_error *error);

/* `kept` has the records in order, and NULL for an input without any. Returns how many lie in their
 * place. */
int64_t sn_history_count_in_place(const sn_history *h, sn_saved_record *const *kept, int64_t count);
/* Leaves the first `in_place` of those in the journal, moves the other kept ones to the spare file,
 * and drops the rest. */
sn_status sn_history_trim(sn_history *h, sn_saved_record *const *kept, int64_t count,
                          int64_t in_place, sn_error *error);

#endif
