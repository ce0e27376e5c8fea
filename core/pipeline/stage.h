/* Samples, and the stages that they pass. A stage is preprocessing, a model and a head, and then
 * the later stages of its recipe, which its predictor runs. */
#ifndef SN_PIPELINE_STAGE_H
#define SN_PIPELINE_STAGE_H

#include "core/sys/digest.h"
#include "core/vision/image/colors.h"
#include "sennet_task.h"

#define SN_MOST_STAGES 8

typedef struct {
    sn_tensor *tensor;  /* NULL if this input is left alone */
    const char *source; /* the file or text that it was made from, or NULL */
    bool is_image;      /* `source` is an image file */
    bool is_filled;
} sn_fed_input;

typedef struct {
    const char *path; /* of the model, for messages */
    sn_model *model;
    const sn_recipe *recipe; /* for tensors, only sn_stage_read needs one */
    sn_worker_options worker;
    const sn_fed_input *inputs; /* one for each of the model's, or NULL */
    /* Runs the model on tensors in place of sn_worker_run, unless it is NULL. */
    sn_status (*run)(sn_worker *worker, sn_error *error);

    bool keeps_outputs;      /* results hold the taps, and for a raw task every output */
    const char *only_output; /* or just this one */
} sn_stage;

typedef enum {
    SN_SAMPLE_RUNS,
    SN_SAMPLE_PASSES,  /* it goes straight to the sinks, which have its result already */
    SN_SAMPLE_DROPPED, /* it is not seen again */
} sn_sample_route;

typedef struct {
    int64_t index; /* of its input in the source */
    int64_t part;  /* of an input that gives many samples: the number of a video's frame */
    const char *name;
    bool is_frame; /* of a video, or of a stream, where its number is `index` */
    sn_file_mark mark;
    sn_sample_route route;
    /* From malloc, or NULL. They go with the sample. */
    void *bytes, *sink_notes;
    size_t size;                        /* of `bytes`, which are the source's */
    void (*release_bytes)(void *bytes); /* in place of free, unless it is NULL */

    /* Only while a worker has it. */
    int worker;
    sn_image *image;   /* its colours may be pending: see core/vision/image/colors.h */
    int width, height; /* of the original, which `image` may be smaller than */
    bool has_alpha;

    sn_result *results[SN_MOST_STAGES];
    sn_error failure;             /* its status is SN_OK unless the sample has failed */
    const sn_stage *failed_stage; /* NULL if the failure was no model's */
    bool is_fatal;                /* the failure stops the run */
} sn_sample;

/* What one worker has for one stage. */
typedef struct {
    const sn_stage *stage;
    sn_worker *worker;
    sn_predictor *predictor;
    const sn_color_transform **colors; /* room for those of a batch of images */
} sn_stage_worker;

/* Whether a sample's results depend on its index. */
bool sn_stage_is_random(const sn_stage *stage);
/* Whether the images of one batch could change each other's results. */
bool sn_stage_runs_alone(const sn_stage *stage);
/* So that a sample gives the same result whichever worker or shard takes it. */
uint64_t sn_seed_for_sample(uint64_t seed, int64_t index);

/* ---- For the runner ---- */

/* `batch` is 0 for tensors. Close it whatever the outcome. */
sn_status sn_stage_open(sn_stage_worker *own, const sn_stage *stage, int threads, int batch,
                        sn_error *error);
void sn_stage_close(sn_stage_worker *own);
void sn_stage_cancel(const sn_stage_worker *own); /* from any thread */

/* These give each sample its result, or fail it. `pixels` and `results` have room for `count`. */
void sn_stage_run_images(sn_stage_worker *own, int number, sn_sample *const *samples, int count,
                         sn_pixels *pixels, sn_result **results);
void sn_stage_run_tensors(sn_stage_worker *own, sn_sample *sample);

/* ---- For sinks, after a run ---- */

/* What an input of the model was given, or NULL. */
const sn_tensor *sn_stage_input(const sn_stage_worker *own, int index);
/* Whether that output of the worker is a tap of one that came before. */
bool sn_stage_repeats_output(const sn_stage_worker *own, int index);
/* Copies the outputs. Destroy the result whatever the outcome. */
sn_status sn_stage_read_raw(const sn_stage_worker *own, sn_result **out, sn_error *error);
/* The entries in the batch of a run on tensors. */
int sn_stage_count_entries(const sn_stage_worker *own);
/* Reads one of them by the recipe, in the coordinates of the input tensor. */
sn_status sn_stage_read(sn_stage_worker *own, int entry, sn_result **out, sn_error *error);

#endif
