/* Where a run's pictures come from: names known at the start, names arriving on stdin, or frames.
 */
#ifndef CLI_PIPELINE_INTAKE_H
#define CLI_PIPELINE_INTAKE_H

#include "cli/common/sources.h"
#include "cli/pipeline/pipeline.h"
#include "cli/results/state.h"
#include "sennet_codec.h"

typedef enum { INTAKE_NAMES, INTAKE_LIVE_NAMES, INTAKE_FRAMES } intake_kind;

typedef struct {
    intake_kind kind;
    shard shard;
    name_list names;
    folder_search search;
    sn_path base; /* the folder that all of them lie under, as they spell it */
    sn_mirror *mirror;
    bool needs_stems;

    list_reader list;
    sn_frame_reader *frames;
    bool stream_is_broken;

    int64_t seen;       /* inputs of any shard so far */
    int64_t to_skip;    /* inputs of this shard that an earlier run has done */
    uint64_t checksum;  /* of the names: all of them, or those seen so far in a stream */
    exit_status status; /* of reading a list */
} intake;

/* `only` is a picture that stands in for the operands, or NULL. Prints what is wrong. Close the
 * intake whatever the outcome. */
exit_status intake_open(intake *in, const cli_options *options, const char *only);
void intake_close(intake *in);

/* This shard's inputs, or -1 for a stream. */
int64_t intake_size(const intake *in);
/* Input number `position` of this shard, for all but live names. */
sn_record intake_record(const intake *in, int64_t position);

/* Has each job carry its stem. Names are given out over all shards, so that these agree. */
sn_status intake_claim_stems(intake *in, sn_error *error);

bool intake_take(intake *in, job *next);
/* Has the system start reading a file that a worker will soon want. */
void intake_prefetch(const intake *in, int64_t position);

#endif
