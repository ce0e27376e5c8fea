/* Pass marks such as "top1=75%", which judge the figures of a report. */
#ifndef SN_FORMATS_JOBS_MARKS_H
#define SN_FORMATS_JOBS_MARKS_H

#include "core/base/texts.h"
#include "formats/report/report.h"

#define SN_NOTHING_COMPARED                                                                        \
    "nothing was compared: no input gave a box, any text, a class that stands out, or a number "   \
    "other than 0; add an input on which the model finds something"

/* Refuses a malformed mark, one past the whole of a fraction, and one for a figure outside
 * `figures`, which ends with NULL. */
sn_status sn_marks_validate(sn_texts marks, bool are_minimums, const char *const *figures,
                            sn_error *error);
/* Adds a check for each mark, on the report's fact of that name. */
void sn_marks_apply(sn_texts marks, bool are_minimums, sn_report *report);
/* Whether the report has a figure for every mark. */
bool sn_marks_are_measured(sn_texts marks, const sn_report *report);

#endif
