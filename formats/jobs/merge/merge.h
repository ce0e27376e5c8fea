/* Files of results, read as one. The shards of a run take turns, which restores the order of its
 * inputs. Other files follow each other. */
#ifndef SN_FORMATS_JOBS_MERGE_H
#define SN_FORMATS_JOBS_MERGE_H

#include "formats/jobs/output/job.h"

typedef struct {
    const char *name;
    sn_path records;    /* the file to read */
    sn_job_state state; /* zeroed if it has no side file */
    sn_results_reader *reader;
    sn_record *ahead; /* read, and waiting for the part's next turn */
    int64_t count;
    bool has_ended;
} sn_merge_part;

/* Zero it, and fill in the first group. Close it whatever the outcome. */
typedef struct {
    bool accepts_partial; /* shards may be missing or unfinished, and inputs doubled */
    int max_depth;
    const sn_messages *messages;

    sn_merge_part *parts;
    int count;
    bool are_shards;
    bool mixes_checksums; /* so that the shards' lists of inputs cannot be compared */
    bool is_refused; /* the files can be read, but the messages have told why they do not fit */
    sn_results_context context;
    sn_path base;
} sn_merge;

/* Looks for shards that are missing, doubled, unfinished or of another run, and reads every record
 * once, so that nothing is written from a damaged file. */
sn_status sn_merge_open(sn_merge *merge, char *const *paths, int count, sn_error *error);
void sn_merge_close(sn_merge *merge);

/* `index` counts the inputs of all the files. A video's frames share theirs. */
typedef sn_status sn_record_visitor(void *context, sn_record *record, int64_t index,
                                    sn_error *error);
sn_status sn_merge_read(sn_merge *merge, sn_record_visitor *visit, void *context, sn_error *error);

/* sn_job_open for the records of a merge. Add them with sn_merge_write, and finish the job. */
sn_status sn_merge_open_job(sn_merge *merge, sn_job *job, sn_error *error);
sn_status sn_merge_write(sn_job *job, sn_record *record, int64_t index, sn_error *error);

/* In shards.c. Sorts the shards, and tells what is wrong with them. */
void sn_merge_check_shards(sn_merge *merge);

/* ---- Filtering ---- */

typedef struct {
    float lowest_score;
    sn_names classes;          /* labels or numbers; none for all */
    bool reads_only_top_class; /* of a classifier */
    bool *was_seen;            /* for each of the classes */
} sn_record_filter;

/* Drops classes and detections, but never a record. A detection also counts as the class that a
 * second stage found likeliest. */
void sn_record_filter_apply(sn_record_filter *filter, sn_record *record);

#endif
