/* What the files behind job.h share. */
#ifndef SN_FORMATS_JOBS_OUTPUT_PARTS_H
#define SN_FORMATS_JOBS_OUTPUT_PARTS_H

#include "core/base/memory.h"
#include "formats/jobs/output/job.h"

/* ---- job.c ---- */

sn_status sn_job_open_document(sn_job *job, sn_error *error);
/* Gives a record to the document and the observer, but not to the journal. */
sn_status sn_job_pass_on(sn_job *job, sn_record *record, const sn_place *place, bool is_reused,
                         sn_error *error);
/* For a sample of any shard, whose name is known at the start or is a frame's. */
sn_record sn_job_record_at(const sn_job *job, int64_t index);
sn_status sn_job_place_at(sn_job *job, int64_t index, sn_place *out, sn_error *error);

/* Writes the images of a sample that has its pixels and its results. */
sn_status sn_job_write_images(sn_job *job, sn_sample *sample, sn_error *error);

/* ---- commits.c ---- */

/* Gives the state the finder's commits, and protects its files. */
sn_status sn_job_note_found_models(sn_job *job, sn_error *error);

/* ---- frames.c ---- */

/* Does nothing without a tracker. */
sn_status sn_job_track(sn_job *job, sn_record *record, sn_error *error);
/* For a frame that has been tracked. `result` is its own or a saved one, or NULL if it failed. */
sn_status sn_job_write_frame(sn_job *job, sn_sample *sample, sn_result *result, sn_error *error);
/* Keeps the videos that are being written if `status` is SN_OK, and drops them otherwise. */
sn_status sn_job_close_videos(sn_job *job, sn_status status, sn_error *error);

/* ---- folders.c ---- */

/* Opens the layout, and names the files of every input that is known. */
sn_status sn_job_plan_folders(sn_job *job, sn_error *error);
/* Creates the folders. With `checks_inputs`, refuses one that hides some of the inputs. */
sn_status sn_job_start_folders(sn_job *job, const sn_owner_job *ownership, bool checks_inputs,
                               sn_error *error);
/* The last step before anything is changed. */
sn_status sn_job_make_way(sn_job *job, sn_error *error);
/* For a sample of a stream or a frame of a video, whose name was not known at the start. */
sn_status sn_job_make_way_for(sn_job *job, const sn_sample *sample, sn_error *error);

/* ---- takeover.c ---- */

/* Locks the document's files and the side files. */
sn_status sn_job_reserve(sn_job *job, sn_error *error);
sn_status sn_job_check_free(const sn_job *job, sn_error *error);
/* Removes the earlier run's records, and whatever else of it will not be replaced, but its state.
 */
sn_status sn_job_clear_records(sn_job *job, sn_error *error);
/* For a job that writes no side files: reserves its paths, loads the earlier state, and refuses to
 * drop the records of an unfinished run unasked. */
sn_status sn_job_begin_takeover(sn_job *job, sn_error *error);
/* Removes that run's side files, just before the new results appear. */
sn_status sn_job_complete_takeover(sn_job *job, sn_error *error);

/* ---- inherit.c, resume.c, reuse.c and version1.c ---- */

/* Adds a stage's settings to the job's state. Inherited ones are in the earlier run's words. */
void sn_job_describe_stage(sn_job *job, int stage);
/* Goes on with the run that lies at the job's path, or starts afresh, and opens the journal. It
 * refuses if either would lose results. */
sn_status sn_job_open_journal(sn_job *job, sn_error *error);
/* Finds the records and files that still hold, and drops the others. */
sn_status sn_job_reuse(sn_job *job, sn_error *error);
/* Turns the files of the earlier run, which sennet 0.1 wrote, into those of version 2. Unless the
 * job `resumes` that run, its records need no receipts. A migration that is cut short leaves
 * version 1, and can be repeated. */
sn_status sn_job_migrate(sn_job *job, bool resumes, sn_error *error);

#endif
