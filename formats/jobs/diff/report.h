/* What a comparison of two models has found, as figures, tables and checks. */
#ifndef SN_FORMATS_JOBS_DIFF_REPORT_H
#define SN_FORMATS_JOBS_DIFF_REPORT_H

#include "core/measure/diff/diff.h"
#include "formats/jobs/marks/marks.h"

/* What must be within the tolerances. */
typedef struct {
    bool tensors, results;
    bool has_marks; /* pass marks judge the figures afterwards */
} sn_diff_gates;

/* Only the overall figures, without a verdict. */
void sn_report_add_diff_figures(sn_report *report, const sn_diff *diff);
void sn_report_add_diff(sn_report *report, const sn_diff *diff, sn_diff_gates gates);
/* With `is_gate`, a difference is a failed check. */
void sn_report_add_layers(sn_report *report, const sn_layer_search *s, bool is_gate);

#endif
