/* What the files behind job.h share. */
#ifndef SN_FORMATS_JOBS_QUANTIZE_PARTS_H
#define SN_FORMATS_JOBS_QUANTIZE_PARTS_H

#include "formats/jobs/quantize/job.h"

/* ---- inputs.c ---- */

/* An input for which `inspect` gives SN_BAD_VALUE counts as failed. */
typedef struct {
    const char *title;
    sn_worker_options worker;
    sn_model *other; /* runs after the float model, unless it is NULL */
    void *context;
    sn_status (*inspect)(void *context, sn_stage_worker *stages, sn_sample *sample,
                         sn_error *error);
} sn_input_pass;

/* Fails if too few of the set could be used. */
sn_status sn_quantize_pass(sn_quantize_job *job, sn_input_set *set, const sn_input_pass *pass,
                           sn_error *error);
sn_status sn_stop_if_interrupted(sn_error *error);

/* ---- check.c ---- */

/* The `judge` of an sn_search whose context is the job. */
sn_status sn_quantize_judge(void *context, sn_model *model, sn_verdict *out, sn_error *error);
/* Adds the figures and the marks of the last check. */
void sn_quantize_report_check(const sn_quantize_job *job, sn_report *report);

/* ---- output.c ---- */

/* Claims the output's path, and settles which model is quantized. */
sn_status sn_quantize_open_output(sn_quantize_job *job, sn_error *error);
/* For what is only known to be read after that: each refuses an output that would replace it. */
sn_status sn_quantize_spare_file(const sn_quantize_job *job, const char *input, sn_error *error);
sn_status sn_quantize_spare_setup(const sn_quantize_job *job, const sn_setup *setup,
                                  sn_error *error);
/* The `build` of an sn_search whose context is the job. */
sn_status sn_quantize_build(void *context, const sn_edits *edits, sn_model **out, sn_error *error);
/* The model that would be written, with the job's `rounded`, and the size of its file. */
sn_status sn_quantize_preview(const sn_quantize_job *job, const sn_edits *edits, sn_model **out,
                              uint64_t *size, sn_error *error);
/* With its external data. */
uint64_t sn_quantize_source_size(const sn_quantize_job *job);
/* `size` counts any file of external data too. */
sn_status sn_quantize_write(sn_quantize_job *job, const sn_edits *edits, uint64_t *size,
                            sn_error *error);

/* ---- report.c ---- */

void sn_quantize_report_layers(const sn_quantize_job *job, sn_report *report);
/* Times the two models in turns. */
sn_status sn_quantize_report_speed(const sn_quantize_job *job, sn_model *quantized,
                                   sn_report *report, sn_error *error);
void sn_quantize_report_size(const sn_quantize_job *job, uint64_t size, sn_report *report);

#endif
