/* A job is the sink that writes a pipeline's results: the document of records, the files in its
 * folders, and the side files through which it can be resumed. */
#ifndef SN_FORMATS_JOBS_OUTPUT_JOB_H
#define SN_FORMATS_JOBS_OUTPUT_JOB_H

#include "core/vision/track/tracker.h"
#include "formats/hub/finder.h"
#include "formats/jobs/output/journal.h"
#include "formats/jobs/sources/source.h"
#include "sennet_recipe.h"

#define SN_JOB_STAGES (1 + SN_MAX_LATER_STAGES)

/* A video that is being written. */
typedef struct {
    sn_output_file file;
    sn_path name; /* in its folder */
    sn_video_writer *writer;
} sn_job_video;

/* Among a job's videos, the one that goes to no folder. */
#define SN_NAMED_VIDEO SN_FOLDER_KINDS

/* Zero it, and fill in the first group. Close it whatever the outcome. */
typedef struct {
    sn_outlet to;
    bool has_records;                     /* else nothing goes to `to` */
    const char *folders[SN_FOLDER_KINDS]; /* NULL for those that are not wanted */
    const char *tensors, *image;          /* files for the outputs or the drawing of one sample */
    const char *video;                    /* a file for the drawing of one video */
    const char *font;
    sn_tracker *tracker; /* the job's own, or NULL */
    sn_shard shard;
    bool overwrites, resumes, retries_failed, yolo_scores;
    sn_owner *owner; /* which protects the files that were named for reading; the job's own */
    const sn_model_finder *finder; /* see sn_job_use_finder; or NULL */
    const sn_messages *messages;
    void *context;
    /* Adds the options that decide the results, and the extras, with sn_identity_add. */
    void (*describe)(void *context, sn_job_state *state);
    /* Sees each record in order, those of an earlier run too. It may be NULL. */
    sn_status (*observe)(void *context, const sn_record *record, bool is_reused, sn_error *error);

    /* From sn_job_set_up. */
    int stage_count;
    sn_job_state inherited; /* zeroed unless the job may go on with it */
    struct {
        const sn_setup *setup;
        bool is_inherited;
        sn_phrase unlike_today; /* the inherited settings that a new run would not get */
    } stages[SN_JOB_STAGES];

    const sn_pipeline *pipeline;
    sn_image_source *source;
    bool holds_array; /* the document is one tensor, and takes no records */
    sn_font **fonts;  /* if the job draws: for each worker, then the calling thread */
    int font_count;
    sn_layout layout;
    sn_document document; /* zeroed if the journal is all that is wanted */
    sn_journal journal;   /* zeroed unless images give results that go to a file */
    sn_path stem;         /* of the side files */
    sn_job_state state;
    sn_job_state earlier; /* what lay there, as read under the lock; `state` may borrow from it */
    int64_t seen;         /* inputs of any shard so far */

    sn_job_video *videos[SN_NAMED_VIDEO + 1]; /* by kind of folder */
    sn_image *canvas;                         /* the calling thread's, for frames */
    uint64_t tracked_input;                   /* the digest of the last frame's */
    int64_t tracked_frame;

    /* These count this shard's inputs in a resumed job. */
    int64_t done_before;       /* the first ones, whose records are in their place */
    bool *is_kept;             /* whether each has its records and files */
    int64_t *first_new_frames; /* of each other video: the frames before it have their records */
    uint64_t *earlier_frames;  /* their digests; 0 for one that is unknown */
    bool was_finished;         /* so that its document and state stay as they are */
} sn_job;

/* Before the job's models are found, and once `to`, `shard` and the switches are filled in. A
 * resumed job then gets the commits that it began with, and a shard those of the other shards. The
 * job records them, and protects the files that were found. */
void sn_job_use_finder(sn_job *job, sn_model_finder *finder);

/* sn_setup_create for the job's models. A resumed job goes on with the settings that it
 * began with. Those that are `given` must be the same; all others come from the earlier state,
 * whatever today's defaults, guesses, presets and side files would say. */
sn_status sn_job_set_up(sn_job *job, sn_model *model, const char *path, const sn_settings *given,
                        const sn_setup_options *wanted, sn_setup **out, sn_error *error);

/* sn_source_open for the inputs of a job whose first stage is set up. */
sn_status sn_job_open_source(const sn_job *job, sn_image_source *source, sn_error *error);
/* Takes the job's paths, or refuses before it has changed anything. The pipeline has its runner,
 * and its source is an sn_image_source. */
sn_status sn_job_open(sn_job *job, const sn_pipeline *pipeline, sn_error *error);
sn_sample_sink sn_job_sink(sn_job *job);
/* After the last sample: puts the document in place. */
sn_status sn_job_finish(sn_job *job, sn_error *error);
void sn_job_close(sn_job *job);

#endif
