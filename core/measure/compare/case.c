#include "core/measure/compare/case.h"

#include <math.h>

/* ONNX's own test runner allows a bfloat16 two of its last places, whatever the case says. */
static sn_tolerance tolerance_for(const sn_case_judge *judge, const sn_tensor *output)
{
    sn_tolerance tolerance = judge->tolerance;
    if (sn_tensor_type(output) == SN_BFLOAT16 && !judge->insists_on_rtol)
        tolerance.rtol = fmax(tolerance.rtol, 0x1p-6);
    return tolerance;
}

sn_status sn_case_judge_outputs(sn_case_judge *judge, const sn_worker *worker,
                                const sn_expected_output *expected, int count, sn_error *error)
{
    if (count == 0)
        return sn_fail(error, SN_BAD_VALUE, "no output was compared");
    int differing = 0;
    for (int i = 0; i < count; i++) {
        const char *name = expected[i].name;
        const sn_tensor *got = sn_worker_find_output(worker, name);
        if (!expected[i].tensor || !got)
            return sn_fail(error, SN_BAD_VALUE, "output \"%s\" %s; --ignore leaves it out", name,
                           got ? "has no output_K.pb" : "was not computed");
        const sn_tolerance tolerance = tolerance_for(judge, got);
        const sn_tensor_difference difference =
            sn_tensor_compare(got, expected[i].tensor, &tolerance);
        judge->elements += difference.count;
        judge->nans += difference.nans;
        judge->nonzero += difference.nonzero;
        if (judge->refuses_zeros && difference.count > 0 && difference.nans == difference.count)
            return sn_fail(error, SN_BAD_VALUE,
                           "nothing was compared: output \"%s\" is all NaN; --ignore leaves it out",
                           name);
        if (!difference.matches && differing++ == 0)
            sn_fail(error, SN_BAD_VALUE, "output \"%s\": %s", name, difference.description);
    }
    if (differing > 1)
        return sn_fail(error, SN_BAD_VALUE, "%s; %d of %d outputs differ", error->message,
                       differing, count);
    return differing > 0 ? SN_BAD_VALUE : SN_OK;
}

sn_status sn_case_judge_substance(const sn_case_judge *judge, sn_error *error)
{
    if (judge->nans > 0 && judge->nans == judge->elements)
        return sn_fail(error, SN_BAD_VALUE, "nothing was compared: the outputs are all NaN");
    if (judge->nonzero == 0 && judge->refuses_zeros)
        return sn_fail(error, SN_BAD_VALUE,
                       "nothing was compared: the outputs are empty or all 0; record an input on "
                       "which the model finds something");
    return SN_OK;
}
