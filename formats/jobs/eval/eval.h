/* Getting the answers of an evaluation, from a model or from stored results. */
#ifndef SN_FORMATS_JOBS_EVAL_EVAL_H
#define SN_FORMATS_JOBS_EVAL_EVAL_H

#include "core/measure/diff/diff.h"
#include "formats/evaluation/evaluation.h"

/* The settings that suit the dataset. Destroy them whatever the outcome. */
sn_status sn_eval_defaults(const sn_dataset *dataset, sn_settings **out, sn_error *error);
/* Refuses a model of another task than the dataset's, and pairs their classes. */
sn_status sn_eval_take_model(sn_evaluation *e, const sn_setup *setup, const char *path,
                             sn_error *error);

typedef struct {
    sn_evaluation *evaluation;
    sn_stage stage;
    sn_decode_options decoding;
    int workers;            /* 0 for the default */
    sn_fault_log *failures; /* gets the images without an answer */
    const sn_messages *messages;
    void (*count_image)(void *context);
    void *context;
} sn_eval_run;

sn_status sn_eval_run_images(sn_eval_run *run, sn_error *error);

/* Adds a file of JSONL, JSON or COCO results. */
sn_status sn_evaluation_add_file(sn_evaluation *evaluation, const char *path, int max_depth,
                                 sn_error *error);
/* Whether a file looks like one of those, as opposed to a model. */
bool sn_file_holds_results(const char *path);

#endif
