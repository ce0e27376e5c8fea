#include "core/engine/graph/work.h"

#include <assert.h>

#include "core/base/numbers.h"

/* Below this much work, handing a part to another thread costs more than it saves. */
static const double LEAST_PART_COST = 1 << 14;

sn_status sn_share_work(sn_call *call, const sn_work *work)
{
    assert(!call->is_part || work->scratch_bytes == 0);
    if (work->count == 0)
        return SN_OK;
    const double most_parts = (double)work->count * (double)work->cost / LEAST_PART_COST;
    if (work->count > 1 && most_parts >= 2 && !call->is_part && call->host->run_parts)
        return call->host->run_parts(
            call, work, most_parts < (double)work->count ? (int64_t)most_parts : work->count);

    sn_part whole = { call, work->context, 0, work->count, NULL };
    if (work->scratch_bytes > 0) {
        whole.scratch = sn_scratch(call, work->scratch_bytes, 1);
        if (!whole.scratch)
            return SN_NO_MEMORY;
    }
    return work->run(&whole);
}
