/* Gives each planned buffer its place in one block of memory. */
#ifndef SN_RUNTIME_PLACEMENT_H
#define SN_RUNTIME_PLACEMENT_H

#include "core/base/arena.h"
#include "core/engine/cpu/schedule/view.h"

/* Sets the offsets, so that buffers which are alive at the same step never overlap, and gives the
 * size of the block. A looser placement that suits threads is taken if it needs no more than
 * `most_slot_bytes`. False when out of memory. */
bool sn_place_buffers(sn_buffer *buffers, size_t most_slot_bytes, sn_arena *scratch,
                      size_t *block_size);

#endif
