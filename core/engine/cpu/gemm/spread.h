/* Some forms of a convolution see a greater depth than its weights have: merged groups, a stem's
 * phases and a volume's slices. Their weights are spread over that depth before they are packed. */
#ifndef SN_CPU_GEMM_SPREAD_H
#define SN_CPU_GEMM_SPREAD_H

#include "core/engine/cpu/gemm/weights.h"

static inline bool sn_spreads_weights(const sn_packing *packing)
{
    return packing->merged > 1 || packing->phased_side || packing->slices;
}

/* Writes the job's columns to `to`, and makes that its source. `first_col` is counted through the
 * groups. */
void sn_spread_weights(const sn_packing *packing, int64_t first_col, sn_pack *job, float *to);

#endif
