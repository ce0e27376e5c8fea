#include "core/engine/ops/expect.h"

void sn_expect_floats(const sn_call *call, int input, const char *name, sn_status *status)
{
    if (*status == SN_OK)
        *status = sn_check_type(call, name, call->in[input], SN_FLOATS_ONLY);
}

void sn_expect_integers(const sn_call *call, int input, const char *name, sn_status *status)
{
    if (*status == SN_OK)
        *status = sn_check_type(call, name, call->in[input], SN_INTEGERS_ONLY);
}

void sn_expect_numbers(const sn_call *call, int input, const char *name, sn_status *status)
{
    if (*status == SN_OK)
        *status = sn_check_type(call, name, call->in[input], SN_NUMBERS);
}

void sn_expect_shape(const sn_call *call, int input, const char *name, sn_ints dims,
                     sn_status *status)
{
    const sn_tensor *tensor = call->in[input];
    if (*status != SN_OK || !tensor)
        return;
    bool matches = tensor->rank == dims.count;
    for (int axis = 0; matches && axis < tensor->rank; axis++)
        matches = dims.values[axis] == SN_ANY_SIZE || dims.values[axis] == tensor->dims[axis];
    if (!matches)
        *status =
            sn_fail(call->error, SN_BAD_SHAPE, "%s is %s, but must have the shape %s", name,
                    sn_tensor_text(tensor).text, sn_dims_text((int)dims.count, dims.values).text);
}

void sn_expect_operand(const sn_call *call, int input, const char *name, sn_ints dims,
                       sn_status *status)
{
    if (*status == SN_OK)
        *status = sn_check_same_type(call, call->in[0], call->in[input]);
    sn_expect_shape(call, input, name, dims, status);
}

void sn_expect_min_rank(const sn_call *call, int input, const char *name, int rank,
                        sn_status *status)
{
    if (*status == SN_OK)
        *status = sn_check_rank(call, name, call->in[input], rank, SN_MAX_RANK);
}

void sn_expect_between(const sn_call *call, const char *name, int64_t value, int64_t low,
                       int64_t high, sn_status *status)
{
    if (*status == SN_OK && (value < low || value > high))
        *status = sn_fail(call->error, SN_BAD_VALUE,
                          "%s is %" PRId64 ", but must be from %" PRId64 " to %" PRId64, name,
                          value, low, high);
}
