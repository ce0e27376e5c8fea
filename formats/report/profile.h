/* The time of each step, as tables or as a trace. */
#ifndef SN_REPORT_PROFILE_H
#define SN_REPORT_PROFILE_H

#include "core/measure/speed/timing.h"
#include "formats/report/report.h"

/* `peak` is in GFLOP/s, and 0 if unknown. */
void sn_report_add_profile(sn_report *report, const sn_profile *p, double peak);
/* Chrome's trace event format, with the median steps laid end to end. */
void sn_profile_write_trace(const sn_profile *p, FILE *stream);

#endif
