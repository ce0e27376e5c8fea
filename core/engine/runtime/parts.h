/* Running the parts of an operator's work on the pool. */
#ifndef SN_RUNTIME_PARTS_H
#define SN_RUNTIME_PARTS_H

#include "core/engine/graph/work.h"

/* An engine's `run_parts`. */
sn_status sn_run_parts(sn_call *call, const sn_work *work, int64_t most_parts);

#endif
