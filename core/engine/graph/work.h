/* How an operator's `run` shares its work among the threads. */
#ifndef SN_GRAPH_WORK_H
#define SN_GRAPH_WORK_H

#include "core/engine/graph/op.h"

/* The items from `first` to `end - 1` of some work. */
typedef struct {
    /* For failing and polling. Parts run side by side, so they must not allocate through it. */
    sn_call *call;
    const void *context;
    int64_t first, end;
    void *scratch; /* as an earlier part left it */
} sn_part;

/* An item's result must not depend on the part that it falls in. A part that fails is run again,
 * and must then fail again. */
typedef sn_status sn_part_fn(const sn_part *part);

struct sn_work {
    sn_part_fn *run;
    const void *context;
    int64_t count; /* of items */
    int64_t cost;  /* of one item, in elements that a plain loop would handle in that time */
    int64_t scratch_bytes;
};

/* Runs all the items, with denormals kept. Its error is that of the first part to fail, counted by
 * items. Within a part it stays on that thread, and can give no scratch. */
sn_status sn_share_work(sn_call *call, const sn_work *work);

#endif
