/* Ordering elements by the keys of sn_tensor_read_keys, in linear time. */
#ifndef SN_OPS_RANKING_H
#define SN_OPS_RANKING_H

#include <stdint.h>

typedef struct {
    uint64_t key;
    int64_t index;
} sn_keyed;

/* By rising key; equal keys keep their order. `spare` has room for `count` too. */
void sn_sort_keyed(sn_keyed *items, int64_t count, sn_keyed *spare);

/* The key that sorting would put at position `rank`, and in `smaller` how many keys are below it.
 * `spare` has room for `count`. */
uint64_t sn_key_at_rank(const uint64_t *keys, int64_t count, int64_t rank, uint64_t *spare,
                        int64_t *smaller);

#endif
