/* What a model holds and what it costs, as a report. */
#ifndef SN_FORMATS_JOBS_INFO_INFO_H
#define SN_FORMATS_JOBS_INFO_INFO_H

#include "formats/jobs/feed/feed.h"
#include "formats/report/report.h"

/* Zero it, and fill in the first group. Close it whatever the outcome. */
typedef struct {
    sn_model *model;
    const char *path;
    bool shows_layers, shows_steps; /* to people; JSON always has them */

    sn_feed feed;              /* the caller's, for sn_survey_plan */
    sn_worker *layers, *steps; /* started on the reference backend, and on the chosen one */
} sn_model_survey;

/* Adds the summary. It fails, and fails a check, if sennet lacks an operator. */
sn_status sn_survey_begin(const sn_model_survey *s, sn_report *report, sn_error *error);
/* Without this, the report has no costs, layers or steps. */
sn_status sn_survey_plan(sn_model_survey *s, const sn_worker_options *wanted, sn_error *error);
/* Adds the rest. `setup` may be NULL. */
void sn_survey_finish(const sn_model_survey *s, const sn_setup *setup, sn_report *report);
void sn_survey_close(sn_model_survey *s);

bool sn_inputs_have_open_sizes(const sn_model_info *info);
bool sn_inputs_can_be_filled(const sn_model_info *info);

/* Adds a table of the tensors that a feed holds. */
void sn_report_add_feed(sn_report *report, const char *key, const char *label, const sn_feed *feed);
const char *sn_backend_name(sn_backend backend);
const char *sn_domain_name(const char *domain); /* "ai.onnx" for the default one */

#endif
