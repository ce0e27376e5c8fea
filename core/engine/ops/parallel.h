/* The kinds of shared work that many operators have in common. They fail only as `run` does, or
 * when the run must stop. */
#ifndef SN_OPS_PARALLEL_H
#define SN_OPS_PARALLEL_H

#include "core/engine/graph/work.h"
#include "core/engine/ops/support.h"

/* For an operator whose output's element i follows from element i of its first input. `run` is
 * called with flat pieces of those two, and with the other inputs whole. */
sn_status sn_parallel_map(sn_call *call, sn_status (*run)(sn_call *call));

/* An array of shape `dims`, as sn_copy_strided takes it. */
typedef struct {
    sn_type type;
    int rank;
    const int64_t *dims;
    void *to;
    const int64_t *to_strides; /* NULL for dense */
    const void *from;
    const int64_t *from_strides;
} sn_strided_copy;

sn_status sn_parallel_copy(sn_call *call, const sn_strided_copy *copy);
/* Fills all of `to` with the elements of `from` that lie at these strides. */
sn_status sn_parallel_read(sn_call *call, sn_tensor *to, const void *from, const int64_t *strides);
/* With no `element`, zeros or empty strings. */
sn_status sn_parallel_fill(sn_call *call, sn_tensor *tensor, const void *element);

/* The axis to share out, of those whose bit is set in `axes`: -1 if there is none. */
int sn_axis_to_share(const sn_tensor *shape, unsigned axes);

#endif
