/* What resuming and merging need to know about a file of results. It lies beside them, as
 * RESULTS.sennet. Every later release must read version 1. */
#ifndef CLI_RESULTS_STATE_H
#define CLI_RESULTS_STATE_H

#include "cli/results/choices.h"
#include "cli/results/document.h"

#define STATE_SUFFIX ".sennet"
#define RECORDS_SUFFIX ".sennet-records" /* JSONL, where the results are in another format */
#define SPARE_SUFFIX ".sennet-spare"     /* records that wait for their turn; see journal.h */

typedef struct {
    int index, count;
} shard;

typedef struct {
    uint64_t model_checksum;
    uint64_t settings_checksum; /* of all else that decides the records */
    uint64_t extras_checksum;   /* of the options that decide the other files written */
    uint64_t inputs_checksum;   /* of the names of all shards' inputs, without their base */
    int64_t input_count;        /* of all shards; -1 while a stream goes on */
    int base_length;            /* the start of every input's name that mirrored names leave out */
    shard shard;
    sn_results_format format;
    sn_results_context context; /* without `base` and `yolo_scores` */
    bool is_finished;
    /* What went into the checksums of these names, as choices; NULL if the file lacks them. */
    json_t *settings, *extras;

    /* What a loaded state's strings live in. */
    json_t *tree;
    const char **label_names;
} run_state;

/* The name that the suffixes are added to: the file's own, or a hidden one in YOLO's folder. */
sn_path state_stem(const destination *to, shard part);
sn_path state_records_path(const char *stem, sn_results_format format);

sn_status state_save(const run_state *state, const char *stem, sn_error *error);
bool state_exists(const char *stem);
/* Release the state whatever the outcome. */
sn_status state_load(run_state *state, const char *stem, sn_error *error);
void state_release(run_state *state);

/* How many of `input_count` inputs a shard takes: every count-th, from its index on. */
int64_t shard_size(shard part, int64_t input_count);

#endif
