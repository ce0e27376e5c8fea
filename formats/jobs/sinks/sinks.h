/* The files that a job writes from a sample's image and tensors. Each kind of output folder is a
 * file here, and an entry in list.h. */
#ifndef SN_FORMATS_JOBS_SINKS_H
#define SN_FORMATS_JOBS_SINKS_H

#include "formats/jobs/output/parts.h"

/* Any function may be NULL. */
typedef struct {
    const char *flag;     /* under which side files note the folder */
    const char *help;     /* with this, the flag is an option of `run` that names the folder */
    bool writes_images;   /* so the folder is no input, and inputs are protected from it */
    bool needs_stem;      /* its names are made from the place's `stem` */
    bool has_fixed_names; /* they go by the sample's index, so a repeated input has its own */
    /* Refuses a model whose results it cannot use. */
    sn_status (*check)(const sn_recipe *recipe, sn_error *error);
    /* The name of a sample's one file. Where results decide the names, the next two replace it. */
    sn_path (*name)(const sn_place *place);
    /* Looks at what the folder holds at the start. */
    sn_status (*survey)(sn_layout *l, sn_error *error);
    /* Visits every name that the sample's files could take from one that is there. */
    sn_status (*visit_names)(const sn_layout *l, const sn_place *place, sn_layout_visitor *visit,
                             void *context, sn_error *error);
    /* On a worker's thread. The sample's place is its `sink_notes`. Without it, what `paint` gives
     * is saved under `name`. */
    sn_status (*write)(sn_job *job, sn_stage_worker *stages, sn_sample *sample, sn_error *error);
    /* Gives what its video shows for a frame, and may change the sample's image for that. Without
     * it, a sink that `needs_stem` writes each frame as it would an image. */
    sn_status (*paint)(const sn_job *job, const sn_sample *sample, sn_pixels *out, sn_error *error);
} sn_folder_sink;

extern const sn_folder_sink SN_FOLDER_SINKS(SN_SINK_OF);
extern const sn_folder_sink *const sn_folder_sinks[SN_FOLDER_KINDS];

/* Whether the sink has a file of that very place's: not of a frame's video, or a video's frames. */
bool sn_sink_serves(const sn_folder_sink *sink, const sn_place *place);
/* Writes the sample's files of that kind. */
sn_status sn_sink_write(sn_job *job, sn_folder_kind kind, sn_stage_worker *stages,
                        sn_sample *sample, sn_error *error);
/* Opens a file of the sample's, and counts it. End it with sn_owner_close. */
sn_status sn_sink_open(sn_job *job, sn_folder_kind kind, const char *name, sn_sample *sample,
                       sn_output_file *file, sn_error *error);
sn_status sn_sink_save_image(sn_job *job, sn_folder_kind kind, const char *name, sn_sample *sample,
                             const sn_pixels *pixels, sn_error *error);
/* The sample's image in sRGB with 8 bits, as image files have them. */
sn_pixels sn_sink_pixels(const sn_sample *sample);

/* ---- found.c: for a sink with a folder for each class ---- */

/* Notes the files under a class's folder, each under the start of its name inside that folder. A
 * file is left out if `key_length` gives 0. */
sn_status sn_sink_note_found(sn_layout *l, sn_folder_kind kind, const sn_folder_entry *class,
                             size_t (*key_length)(const char *name), sn_error *error);
sn_status sn_sink_visit_found(const sn_layout *l, sn_folder_kind kind, const char *key,
                              sn_layout_visitor *visit, void *context, sn_error *error);

/* ---- crops.c ---- */

sn_path sn_crop_name(const sn_layout *l, const sn_place *place, const sn_detection *found,
                     int number);
/* Whether a file of this name in the folder of crops could be one of the job's. */
bool sn_could_be_crop(const sn_layout *l, const char *name);

/* ---- sorted.c ---- */

/* On the calling thread, as no worker inspects a sample that has failed. */
sn_status sn_sort_failed_input(sn_job *job, sn_sample *sample, sn_error *error);
/* Fails if a limit on their number has left objects out of the result. */
sn_status sn_check_all_can_be_blurred(const sn_result *result, sn_error *error);

/* ---- drawings.c and tensors.c: the files that the user named ---- */

sn_status sn_open_fonts(sn_job *job, sn_error *error);
sn_status sn_write_single_image(sn_job *job, const sn_pixels *pixels, sn_error *error);
sn_status sn_write_single_drawing(sn_job *job, const sn_sample *sample, sn_error *error);
sn_status sn_write_npz(sn_job *job, const sn_stage_worker *stage, sn_error *error);
/* The records of a run on tensors: one of its raw outputs, or one for each entry of its batch. */
sn_status sn_write_entries(sn_job *job, sn_stage_worker *stage, sn_error *error);

#endif
