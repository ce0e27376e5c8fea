/* Judging a model's outputs against those that a test case has stored. */
#ifndef SN_COMPARE_CASE_H
#define SN_COMPARE_CASE_H

#include "core/measure/compare/compare.h"

/* One for all the data sets of a case. Each verdict against it is SN_BAD_VALUE. */
typedef struct {
    sn_tolerance tolerance;
    bool insists_on_rtol; /* also for bfloat16 */
    bool refuses_zeros;   /* as all that is compared, and any one output of only NaN */

    int64_t elements, nans, nonzero; /* that were expected so far */
} sn_case_judge;

typedef struct {
    const char *name;
    const sn_tensor *tensor; /* NULL if the case has no file for it */
} sn_expected_output;

/* After the worker has run one data set. */
sn_status sn_case_judge_outputs(sn_case_judge *judge, const sn_worker *worker,
                                const sn_expected_output *expected, int count, sn_error *error);
/* After the last: fails a case that has compared nothing. */
sn_status sn_case_judge_substance(const sn_case_judge *judge, sn_error *error);

#endif
