/* What resuming and merging need to know about a file of results. It lies beside them, as
 * RESULTS.sennet. Every later release must read versions 1 and 2; see version1.h. */
#ifndef CLI_RESULTS_STATE_H
#define CLI_RESULTS_STATE_H

#include "cli/results/choices.h"
#include "cli/results/destination.h"
#include "core/base/arena.h"
#include "core/sys/digest.h"

#define STATE_SUFFIX ".sennet"
#define RECORDS_SUFFIX ".sennet-records" /* JSONL, where the results are in another format */
#define RECEIPTS_SUFFIX ".sennet-inputs" /* what each record was made from; see journal.h */
#define SPARE_SUFFIX ".sennet-spare"     /* records that wait for their turn; likewise */

typedef struct {
    int index, count;
} shard;

typedef struct {
    int version;             /* of the file that it was loaded from */
    checksum_kind checksums; /* a run keeps the kind that it began with */
    uint64_t job;            /* as the owner of its files knows it; 0 if it writes to no folder */
    uint64_t model_checksum;
    uint64_t inputs_checksum; /* of the names of all shards' inputs, without their base */
    int64_t input_count;      /* of all shards; -1 while a stream goes on */
    int base_length;          /* the start of every input's name that mirrored names leave out */
    shard shard;
    sn_results_format format;
    sn_results_context context; /* without `base` and `yolo_scores` */
    sn_labels second_labels;
    const char *extensions; /* of the files that folders are searched for: "jpg png" */
    bool is_finished;
    /* What the run may replace at the paths of destination_files; a digest of 0 is nothing. */
    sn_content documents[MOST_DOCUMENT_FILES];

    json_t *settings; /* choices: all that decides the records, but for the models */
    json_t *extras;   /* choices: the options that decide the other files */

    /* What a loaded state's strings live in. */
    json_t *tree;
    sn_arena arena;
} run_state;

/* The name that the suffixes are added to: the file's own, or a hidden one in YOLO's folder. */
sn_path state_stem(const destination *to, shard part);
sn_path state_records_path(const char *stem, sn_results_format format);
bool state_is_side_file(const char *path);

sn_status state_save(const run_state *state, const char *stem, sn_error *error);
bool state_exists(const char *stem);
/* Release the state whatever the outcome. */
sn_status state_load(run_state *state, const char *stem, sn_error *error);
void state_release(run_state *state);
bool state_has_records(const run_state *state, const char *stem);
/* Whoever deletes the results wants to start again. */
bool state_was_deleted(const run_state *state, const destination *to);

/* How many of `input_count` inputs a shard takes: every count-th, from its index on. */
int64_t shard_size(shard part, int64_t input_count);

#endif
