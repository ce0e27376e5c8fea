/* Taking tensors apart along an axis and putting them together, for sequences and for loops. */
#ifndef SN_OPS_CONTAINER_SEQUENCE_H
#define SN_OPS_CONTAINER_SEQUENCE_H

#include "core/engine/ops/support.h"

static inline sn_tensor *sn_items(const sn_tensor *sequence)
{
    return sequence->data;
}

sn_status sn_check_sequence(const sn_call *call, const sn_tensor *value);
/* Neither a sequence nor an empty optional. */
sn_status sn_check_plain_tensor(const sn_call *call, const char *what, const sn_tensor *value);

/* Allocates a tensor that is not an output, within the same size limit. */
sn_status sn_create_like(sn_call *call, const sn_tensor *shape, sn_tensor *out);
/* The type and shape alone. */
sn_tensor sn_without_axis(const sn_tensor *tensor, int axis);
/* `axis` counts in the new shape, and may be negative. */
sn_status sn_insert_axis(const sn_call *call, sn_tensor *shape, int64_t axis, int64_t length);

/* Copy between `length` positions along an axis of `whole`, and all the elements of `slab`. */
void sn_read_slab(const sn_tensor *whole, int axis, int64_t first, int64_t length, sn_tensor *slab);
void sn_write_slab(sn_tensor *whole, int axis, int64_t first, int64_t length,
                   const sn_tensor *slab);

#endif
