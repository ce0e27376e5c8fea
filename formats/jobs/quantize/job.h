/* From a float model's file and some inputs to a checked int8 file. */
#ifndef SN_FORMATS_JOBS_QUANTIZE_JOB_H
#define SN_FORMATS_JOBS_QUANTIZE_JOB_H

#include "core/measure/compare/drift.h"
#include "core/measure/diff/diff.h"
#include "core/pipeline/owner.h"
#include "core/quantize/quantizer.h"
#include "formats/jobs/sources/source.h"
#include "formats/onnx/writer/draft.h"
#include "formats/report/report.h"
#include "sennet_recipe.h"

/* The figures that its pass marks may name, ending with NULL. */
extern const char *const sn_quantize_figures[];

/* The inputs to calibrate on, or those to check on. */
typedef struct {
    sn_image_source files; /* their names, also if they are tensor files */
    int64_t used;          /* in the last pass */
    bool was_read;         /* so its failures are known already */
} sn_input_set;

/* Zero it, and fill in each group before its call. Close it whatever the outcome. */
typedef struct {
    /* For sn_quantize_open. */
    sn_model *source;
    const char *source_path, *output_path;
    sn_worker_options worker;
    sn_owner *owner;
    const sn_messages *messages;

    /* For sn_quantize_take_sample. */
    const sn_setup *setup;
    sn_source_options wanted;
    sn_decode_options decoding;
    int sample_count; /* 0 for the default */

    /* For sn_quantize_run. */
    const sn_fed_input *fed; /* the other inputs that go with each image */
    sn_result_tolerance tolerance;
    sn_texts ignored, minimums, maximums; /* marks take the place of the default ones */
    /* Called often, and with a NULL title when a part is over, or a message is about to come. */
    void (*show_progress)(void *context, const char *title, int64_t done, int64_t total);
    void *context;

    /* Its own. */
    sn_model *inlined; /* the source with its functions' layers brought out, if it has any */
    sn_model *model;   /* whichever of the two is quantized */
    char *recipe;      /* for the new model's metadata, or NULL */
    sn_quantizer *quantizer;
    sn_rounding_scope rounded; /* in the file that will be written */
    bool takes_images;
    sn_input_set calibration, check;
    sn_fault_log failures; /* of inputs */

    /* Of the model that was checked last. */
    sn_diff diff;
    double drift;
    sn_drift_kind drift_kind;
    sn_fault_log faults; /* where it gave no answer, though the float model did */
} sn_quantize_job;

/* Refuses a model that cannot be quantized, and claims the output's path. */
sn_status sn_quantize_open(sn_quantize_job *job, sn_error *error);
void sn_quantize_close(sn_quantize_job *job);
/* Finds the inputs, and takes a spread sample of them. */
sn_status sn_quantize_take_sample(sn_quantize_job *job, sn_error *error);
/* Writes the model unless a check of the report fails. */
sn_status sn_quantize_run(sn_quantize_job *job, sn_report *report, sn_error *error);

#endif
