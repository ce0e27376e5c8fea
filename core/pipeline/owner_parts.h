/* What the files behind owner.h share. Callers of these functions hold the owner's mutex. */
#ifndef SN_PIPELINE_OWNER_PARTS_H
#define SN_PIPELINE_OWNER_PARTS_H

#include "core/pipeline/ledger.h"
#include "core/pipeline/owner.h"
#include "core/sys/lock.h"

#define SN_JOB_PATH_BITS 0xFFFFFFFF00000000U

/* A lock between processes: a hidden file, which goes when the lock is given up. */
typedef struct {
    const char *path;
    FILE *stream; /* NULL if another process has it */
} sn_lock_file;

typedef struct sn_named_file {
    const char *path;
    sn_file_facts found;
    sn_lock_file lock;
    struct sn_named_file *next;
} sn_named_file;

struct sn_output_folder {
    sn_owner *owner;
    const char *path;
    sn_file_id id;
    bool has_fixed_names;
    sn_lock_file lock;
    sn_ledger ledger;
    bool has_loaded, has_loaded_others;
    sn_ledger *others; /* of other shards */
    int other_count;
    uint64_t ended_job; /* the last that was found not to be running */
    sn_output_folder *next;
};

/* A file that the next sweep removes. */
typedef struct {
    sn_output_folder *folder;
    const char *name;
    sn_claim *claim;   /* NULL for a file with a fixed name that no job wrote */
    bool removes_file; /* else only its claim is stale */
} sn_stale_file;

/* A file that is written, but not yet in place or not yet synced. */
typedef struct sn_waiting_file {
    sn_output_folder *folder;
    sn_claim claim;
    struct sn_waiting_file *next;
    char path[]; /* ends in the claim's name */
} sn_waiting_file;

typedef struct {
    uint64_t source;
    sn_fate fate;
    sn_claim *claims; /* of this job */
} sn_source_entry;

struct sn_owner {
    sn_lock mutex;
    sn_arena arena;
    bool overwrites;
    sn_owner_job job;
    sn_map protected_ids;
    sn_named_file *named;
    sn_output_folder *folders;

    sn_map sources; /* of sn_source_entry */
    sn_stale_file *stale;
    int64_t stale_count;

    sn_waiting_file *to_place, *to_sync;
    double next_placing, next_sync;
    int64_t ceded_count;
    const char *first_ceded;
};

/* ---- owner.c ---- */

sn_path sn_output_path_of(const sn_output_folder *folder, const char *name);
bool sn_owner_is_protected(const sn_owner *owner, const sn_file_facts *facts);
sn_status sn_refuse_input(const char *path, sn_error *error);
/* Refuses a job that is at work in the folder. */
sn_status sn_check_job_has_ended(sn_output_folder *folder, uint64_t job, sn_error *error);

/* ---- owner_claims.c ---- */

typedef struct {
    sn_claim *holder; /* the claim that the file still matches, or NULL */
    bool was_claimed;
} sn_claim_search;

sn_status sn_load_own_ledger(sn_output_folder *folder, sn_error *error);
sn_status sn_load_other_ledgers(sn_output_folder *folder, sn_error *error);
bool sn_is_plain_file(const sn_file_facts *facts);
sn_status sn_search_ledgers(sn_output_folder *folder, const char *name, const sn_file_facts *facts,
                            sn_claim_search *search, sn_error *error);
void sn_finish_placing(const sn_claim *claim, const char *path);
/* Loads the folder's own ledger if need be. Gives NULL unless this job has a claim to the name. */
sn_status sn_find_own_claim(sn_output_folder *folder, const char *name, sn_claim **out,
                            sn_error *error);
sn_fate sn_fate_of(const sn_owner *owner, uint64_t source);
/* Whether the file is still the job's that claims it. Reads it. */
bool sn_claim_holds(const sn_claim *claim, const char *path, const sn_file_facts *facts);
/* Whether its size and date say so. */
bool sn_claim_looks_intact(const sn_claim *claim, const sn_file_facts *facts);

/* ---- owner_clearing.c ---- */

sn_status sn_refuse_foreign(const char *path, bool was_changed, sn_error *error);

/* ---- owner_writing.c ---- */

/* Enters a claim for a file that is in place. */
sn_status sn_renew_claim(sn_output_folder *folder, sn_claim claim, sn_error *error);
/* Leaves the file to the user. */
sn_status sn_cede(sn_output_folder *folder, sn_claim claim, sn_error *error);

#endif
