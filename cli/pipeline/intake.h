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
    sn_path base;   /* the folder that all of them lie under, as they spell it */
    layout *layout; /* borrowed; set it before the first input is taken */

    list_reader list;
    sn_frame_reader *frames;
    bool stream_is_broken;

    int64_t seen;             /* inputs of any shard so far */
    int64_t done_before;      /* the first inputs of this shard, which an earlier run has done */
    uint64_t *earlier_frames; /* their digests, from malloc; 0 for one that is unknown */
    checksum live_checksum;   /* of the names so far */
    exit_status status;       /* of reading a list */
} intake;

bool asks_to_resume(const cli_options *options);
/* False if --shard is malformed. */
bool shard_parse(const cli_options *options, shard *part);

/* `only` is an image that stands in for the operands, or NULL. `extensions` are those to look for
 * in folders, or NULL for all. Prints what is wrong. Close the intake whatever the outcome. */
exit_status intake_open(intake *in, const cli_options *options, const char *only,
                        const char *extensions);
void intake_close(intake *in);

/* This shard's inputs, or -1 for a stream. */
int64_t intake_size(const intake *in);
/* Input number `position` of this shard, for all but live names. */
sn_record intake_record(const intake *in, int64_t position);
sn_status intake_place(const intake *in, int64_t position, placement *out, sn_error *error);
/* Of the names without their base: all of them, or those seen so far in a stream. */
uint64_t intake_checksum(const intake *in, checksum_kind kind);
/* Whether this output folder lies among the inputs, and was left out of them. */
bool intake_kept_out_of(const intake *in, const char *folder);

bool intake_take(intake *in, job *next);
/* Has the system start reading a file that a worker will soon want. */
void intake_prefetch(const intake *in, int64_t position);

#endif
