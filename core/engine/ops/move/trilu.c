/* Trilu: keeps one triangle of each matrix in a batch and zeroes the rest. */
#include "core/engine/ops/move/move.h"
#include "core/engine/ops/support.h"

typedef struct {
    bool upper;
} trilu;

static const sn_attr trilu_attrs[] = { SN_ATTR_BOOL(trilu, upper, true), { 0 } };

static sn_status trilu_infer(sn_call *call)
{
    sn_status status = sn_check_rank(call, "the input", call->in[0], 2, SN_MAX_RANK);
    if (status == SN_OK)
        status = sn_check_scalar(call, "k", call->in[1]);
    return status == SN_OK ? sn_output_like(call, 0, call->in[0]) : status;
}

static sn_status trilu_run(sn_call *call)
{
    const trilu *op = call->params;
    const sn_tensor *x = call->in[0];
    const int64_t rows = sn_dim(x, -2), cols = sn_dim(x, -1);
    /* Clamped so that adding a row index cannot overflow. */
    const int64_t k = sn_clamp(sn_int_or(call->in[1], 0), -rows, cols);

    sn_fill_zero(call->out[0]);
    for (int64_t at = 0, total = sn_count(x); at < total; at += cols) {
        const int64_t diagonal = at / cols % rows + k;
        const int64_t begin = op->upper ? sn_clamp(diagonal, 0, cols) : 0;
        const int64_t end = op->upper ? cols : sn_clamp(diagonal + 1, 0, cols);
        sn_copy_elements(call->out[0], at + begin, x, at + begin, end - begin);
    }
    return SN_OK;
}

const sn_op sn_op_trilu = {
    .name = "Trilu",
    .since = 14,
    .inputs = { 1, 2 },
    .outputs = { 1, 1 },
    .attrs = trilu_attrs,
    .params_size = sizeof(trilu),
    .infer = trilu_infer,
    .run = trilu_run,
};
