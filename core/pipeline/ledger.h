/* The list of the files that sennet wrote in one folder. It lies there as a hidden text file that
 * only grows, by a line for each event, and the last line about a name counts:
 *
 *     EVENT JOB SOURCE SIZE DIGEST MODIFIED NAME
 *
 * Jobs on one machine can append to it at once. Network file systems may tear such appends, so each
 * shard has a ledger of its own. A line that is lost only makes a file count as the user's. */
#ifndef SN_PIPELINE_LEDGER_H
#define SN_PIPELINE_LEDGER_H

#include "core/base/map.h"
#include "core/sys/digest.h"
#include "core/sys/files.h"

#define SN_LEDGER_NAME ".sennet-files"

typedef enum {
    SN_CLAIM_BEGUN = 'b',   /* the job may have a temporary file for it; the last claim stands */
    SN_CLAIM_WRITTEN = 'w', /* about to appear, or there, but a power cut could still damage it */
    SN_CLAIM_SYNCED = 's',
    SN_CLAIM_CEDED = 'u', /* the user has changed it, so it is theirs */
    SN_CLAIM_GONE = 'x',
} sn_claim_state;

typedef struct sn_ledger sn_ledger;

typedef struct sn_claim {
    const char *name; /* relative to the folder */
    sn_claim_state state;
    uint64_t job, source;
    sn_content content;
    int64_t modified;

    /* Of a claim that was loaded. */
    uint64_t temporary_job; /* which may have left a temporary file, or 0 */
    bool is_last_event;     /* nothing was begun for the name since */
    sn_ledger *ledger;
    struct sn_claim *next;           /* in its ledger */
    struct sn_claim *next_of_source; /* for the caller */
} sn_claim;

/* Ready when zeroed and given a path. */
struct sn_ledger {
    const char *path;
    FILE *stream;  /* opened by the first append */
    bool has_news; /* lines since the last sn_ledger_sync */

    sn_map by_name;
    sn_claim *claims;
};

/* Reads the claims, once. A ledger that does not exist is empty. With `may_compact`, one that is
 * mostly outdated lines is written again, unless another job has it open. */
sn_status sn_ledger_load(sn_ledger *ledger, bool may_compact, sn_arena *arena, sn_error *error);
/* The line reaches the system at once, so it survives a kill. The loaded claims do not change. */
sn_status sn_ledger_append(sn_ledger *ledger, const sn_claim *claim, sn_error *error);
sn_status sn_ledger_sync(sn_ledger *ledger, sn_error *error);
void sn_ledger_close(sn_ledger *ledger);

#endif
