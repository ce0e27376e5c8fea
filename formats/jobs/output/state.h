/* What resuming and merging need to know about a file of results. It lies beside them, as
 * RESULTS.sennet. Every later release must read versions 1 and 2; see version1.c. */
#ifndef SN_FORMATS_JOBS_OUTPUT_STATE_H
#define SN_FORMATS_JOBS_OUTPUT_STATE_H

#include "formats/jobs/output/document.h"
#include "formats/jobs/output/identity.h"

#define SN_STATE_SUFFIX ".sennet"
#define SN_RECORDS_SUFFIX ".sennet-records" /* JSONL, where the results are in another format */
#define SN_RECEIPTS_SUFFIX ".sennet-inputs" /* what each record was made from; see journal.h */
#define SN_SPARE_SUFFIX ".sennet-spare"     /* records that wait for their turn; likewise */

typedef struct {
    int index, count;
} sn_shard;

typedef struct {
    int version;                /* of the file that it was loaded from */
    sn_checksum_kind checksums; /* a run keeps the kind that it began with */
    uint64_t job; /* as the owner of its files knows it; 0 if it writes to no folder */
    uint64_t model_checksum;
    uint64_t inputs_checksum; /* of the names of all shards' inputs, without their base */
    int64_t input_count;      /* of all shards; -1 while a stream goes on */
    int64_t record_count;     /* of this shard, once it is finished; 0 if that is not known */
    int base_length;          /* the start of every input's name that mirrored names leave out */
    sn_shard shard;
    sn_results_format format;
    sn_results_context context; /* without `base` and `yolo_scores` */
    sn_labels second_labels;
    const char *extensions; /* of the files that folders are searched for: "jpg png" */
    bool is_finished;
    /* What the run may replace at the paths of sn_outlet_files; a digest of 0 is nothing. */
    sn_content documents[SN_MOST_DOCUMENT_FILES];

    json_t *settings; /* identity.h: all that decides the records, but for the models */
    json_t *extras;   /* likewise, the options that decide the other files */
    json_t *commits;  /* of the models that were named on the Hub, as a finder has them; or NULL */

    /* What a loaded state's strings live in. */
    json_t *tree;
    sn_arena arena;
} sn_job_state;

/* The name that the suffixes are added to: the file's own, or a hidden one in YOLO's folder. */
sn_path sn_state_stem(const sn_outlet *to, sn_shard part);
sn_path sn_side_file(const char *stem, const char *suffix);
sn_path sn_state_records_path(const char *stem, sn_results_format format);
bool sn_state_is_side_file(const char *path);

sn_status sn_state_save(const sn_job_state *state, const char *stem, sn_error *error);
bool sn_state_exists(const char *stem);
/* A failure leaves the state zeroed. */
sn_status sn_state_load(sn_job_state *state, const char *stem, sn_error *error);
void sn_state_release(sn_job_state *state);
bool sn_state_has_records(const sn_job_state *state, const char *stem);
/* Whoever deletes the results wants to start again. */
bool sn_state_was_deleted(const sn_job_state *state, const sn_outlet *to);

/* As " (hf:OWNER/NAME@COMMIT, not @COMMIT)", for the first repository that the two runs have at
 * different commits; else empty. */
sn_phrase sn_state_contrast_commits(const sn_job_state *first, const sn_job_state *second);

/* How many of `input_count` inputs a shard takes: every count-th, from its index on. */
int64_t sn_shard_size(sn_shard part, int64_t input_count);

#endif
