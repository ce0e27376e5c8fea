/* Judging by a report: verdicts, and pass marks such as "top1=75%". */
#ifndef SN_REPORT_GATE_H
#define SN_REPORT_GATE_H

#include "core/base/texts.h"
#include "formats/report/report.h"

#define SN_NOTHING_COMPARED                                                                        \
    "nothing was compared: no input gave a box, any text, a class that stands out, or a number "   \
    "other than 0; add an input on which the model finds something"

void sn_report_add_verdict(sn_report *report, const char *name, bool passed, const char *format,
                           ...) SN_PRINTF(4, 5);

/* Refuses a malformed mark, or one for a figure outside `figures`, which ends with NULL. */
sn_status sn_marks_validate(sn_texts marks, bool are_minimums, const char *const *figures,
                            sn_error *error);
/* Adds a check for each mark, on the report's fact of that name. */
void sn_marks_apply(sn_texts marks, bool are_minimums, sn_report *report);
/* Whether the report has a figure for every mark. */
bool sn_marks_are_measured(sn_texts marks, const sn_report *report);

/* Whether the file holds tensors, labels, results or the like, and not an earlier report. */
bool sn_file_holds_data(const char *path);

#endif
