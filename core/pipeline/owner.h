/* The one owner of a job's output files: nothing else may replace or remove one.
 *
 * A *named* file is one whose path the user typed. It is locked for the whole job, and replaced
 * only on request. A file in an output *folder* gets its name from an input. Each of those is in
 * the folder's ledger before it appears, with its job, its source and its content, and only a file
 * that still has that content is ever replaced or removed.
 *
 * A *source* is any number that stands for one input, which may have any number of files.
 *
 * A job first says what it keeps and what it will write, so that every refusal comes before the
 * first change. Then it calls sn_owner_sweep, and writes. Any thread may call any function but
 * sn_owner_tick and sn_owner_flush, which belong to one. */
#ifndef SN_PIPELINE_OWNER_H
#define SN_PIPELINE_OWNER_H

#include "core/sys/atomic_file.h"
#include "core/sys/digest.h"

typedef struct sn_owner sn_owner;
typedef struct sn_output_folder sn_output_folder;

/* With `overwrites`, named files are replaced, and so are the files of other jobs in folders. */
sn_status sn_owner_create(bool overwrites, sn_owner **out, sn_error *error);
/* Flushes, as far as it can, and gives up the locks. */
void sn_owner_destroy(sn_owner *owner);

/* Marks a file that the job reads, under whatever name. A path that is no file is ignored. */
sn_status sn_owner_protect(sn_owner *owner, const char *path, sn_error *error);

/* ---- Named files ---- */

/* Keeps other jobs from the path, and notes what is there. Refuses a folder or a protected file. */
sn_status sn_owner_reserve(sn_owner *owner, const char *path, sn_error *error);
/* Refuses a path that exists, unless the job overwrites. */
sn_status sn_owner_check_free(const sn_owner *owner, const char *path, sn_error *error);
/* For a reserved path. Closing refuses to replace what has changed since it was reserved, and
 * accepts a zeroed file. */
sn_status sn_owner_open_named(const char *path, sn_atomic_file *file, sn_error *error);
sn_status sn_owner_close_named(sn_owner *owner, sn_atomic_file *file, sn_status status,
                               sn_error *error);
/* Removes what a killed job left of a new version of a reserved file, or of one of its side files.
 */
sn_status sn_owner_tidy_named(const char *path, sn_error *error);
/* Removes that, and the file. */
sn_status sn_owner_remove_named(sn_owner *owner, const char *path, sn_error *error);

/* ---- Folders: before writing ---- */

typedef struct {
    uint64_t id;               /* not 0; a resumed job has the one that it began with */
    uint64_t replaced;         /* an earlier job whose files all go, or 0 */
    bool replaces_all_at_path; /* and so do those of every job whose id has the same path */
    int shard_index, shard_count;
    bool resumes;
    bool can_resume; /* so its claims must survive a power cut, for which its files wait a moment */
} sn_owner_job;

/* An id holds a digest of the path of the job's results, and a `number` that tells it from other
 * jobs with that path; 0 takes a random one. */
uint64_t sn_owner_job_id(const char *path, uint32_t number);
/* Comes before the first folder. */
void sn_owner_start(sn_owner *owner, const sn_owner_job *job);

/* Creates the folder. Two paths to one folder give the same object. With `has_fixed_names`, the
 * user knows which files the job writes there, so overwriting replaces them whoever wrote them. */
sn_status sn_owner_add_folder(sn_owner *owner, const char *path, bool has_fixed_names,
                              sn_output_folder **out, sn_error *error);

/* Whether any job has written that name in the folder. */
sn_status sn_owner_knows(sn_output_folder *folder, const char *name, bool *is_known,
                         sn_error *error);
/* Takes a file for the job's own, as one with this content; NULL stands for what it holds now. It
 * must come before every call below. */
sn_status sn_owner_adopt(sn_output_folder *folder, const char *name, uint64_t source,
                         const sn_content *content, bool is_synced, sn_error *error);

/* Whether the job has written `count` files for the source, and none is missing or damaged. */
sn_status sn_owner_inspect(sn_owner *owner, uint64_t source, int64_t count, bool *is_whole,
                           sn_error *error);

typedef enum {
    SN_FATE_NEW,    /* or changed: its earlier files go, and a file of the user's is refused */
    SN_FATE_MENDED, /* its files are made again, but those that the user changed stay */
    SN_FATE_KEPT,   /* its files stay, and writing one only mends it */
} sn_fate;

/* A source is new unless this says otherwise. */
sn_status sn_owner_set_fate(sn_owner *owner, uint64_t source, sn_fate fate, sn_error *error);
/* The job may write this name. Refuses if a file is there that must stay. */
sn_status sn_owner_make_way(sn_output_folder *folder, const char *name, uint64_t source,
                            sn_error *error);
/* Has the next sweep take the files of the replaced job, and this job's own that are not kept. */
sn_status sn_owner_drop_stale(sn_owner *owner, sn_error *error);
/* Removes what was found to be in the way or stale. */
sn_status sn_owner_sweep(sn_owner *owner, sn_error *error);

/* ---- Folders: writing ---- */

typedef struct {
    sn_atomic_file atomic; /* write to its `stream`, or to the file at its `temporary` */
    sn_output_folder *folder;
    const char *name; /* borrowed */
    uint64_t source;
} sn_output_file;

sn_status sn_owner_open(sn_output_folder *folder, const char *name, uint64_t source,
                        sn_output_file *file, sn_error *error);
/* Keeps the file if `status` is SN_OK. Accepts one that failed to open. */
sn_status sn_owner_close(sn_output_file *file, sn_status status, sn_error *error);
/* Both at once. It costs little if the file is there already. */
sn_status sn_owner_put(sn_output_folder *folder, const char *name, uint64_t source,
                       const void *bytes, size_t size, sn_error *error);

/* Call it several times a second: it puts waiting files in place, and syncs them, when that is due.
 */
sn_status sn_owner_tick(sn_owner *owner, sn_error *error);
/* Does both now. */
sn_status sn_owner_flush(sn_owner *owner, sn_error *error);

/* Whether the file at `path` is damaged rather than changed: it holds the one at `whole`, or the
 * start of it, but for the zeros that a power cut leaves. With `may_be_edited`, text that ends
 * with a line does not count, as people delete lines. */
bool sn_is_start_of(const char *path, const char *whole, bool may_be_edited);

/* Gives the path of a file with this extension that a job without shards wrote in the folder, and
 * that has other content now; or "" if there is none. It changes nothing. */
sn_status sn_find_changed_file(const char *folder, uint64_t job, const char *extension,
                               sn_path *out, sn_error *error);

/* How many files the job left alone because the user had changed them, and the first of them. */
int64_t sn_owner_count_ceded(const sn_owner *owner, const char **first);

#endif
