#include "core/engine/runtime/placement.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/base/numbers.h"
#include "core/base/sort.h"

/* Sizes are each below 2^56, so a sum that is held under this cannot wrap. */
#define HOPELESS_SIZE ((int64_t)1 << 62)

/* Placing one buffer looks at all that are alive, so their number is held down. */
enum { MOST_ALIVE = 1024 };

static int by_birth_then_size(const void *a, const void *b)
{
    const sn_buffer *first = *(sn_buffer *const *)a, *second = *(sn_buffer *const *)b;
    if (first->first_step != second->first_step)
        return first->first_step < second->first_step ? -1 : 1;
    return (first->size < second->size) - (first->size > second->size);
}

static int64_t end_of(const sn_buffer *buffer)
{
    return sn_round_up((int64_t)buffer->offset + (int64_t)buffer->size, SN_ALIGNMENT);
}

static size_t drop_dead(sn_buffer **alive, size_t count, int step)
{
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (alive[i]->last_step >= step)
            alive[kept++] = alive[i];
    return kept;
}

/* Lets `lowest` stand for the lower half, gaps and all, until the last of them dies. */
static size_t merge_lowest(sn_buffer **alive, size_t count, sn_buffer *lowest)
{
    const size_t merged = count / 2;
    sn_buffer whole = { .size = (size_t)end_of(alive[merged - 1]) };
    for (size_t i = 0; i < merged; i++)
        whole.last_step = (int)sn_max(whole.last_step, alive[i]->last_step);
    *lowest = whole;
    alive[0] = lowest;
    memmove(&alive[1], &alive[merged], (count - merged) * sizeof(void *));
    return count - merged + 1;
}

/* Walks the steps in order and takes the lowest gap that fits. Unlike placing the largest first,
 * that is linear in the steps, and it reuses the memory that is likeliest to be in cache. `alive`
 * has room for them all, and is kept in order of offset. */
static bool place_compactly(sn_buffer **sorted, size_t count, sn_buffer **alive, size_t *block_size)
{
    size_t alive_count = 0;
    sn_buffer lowest;
    int64_t top = 0;
    for (size_t i = 0; i < count; i++) {
        sn_buffer *buffer = sorted[i];
        alive_count = drop_dead(alive, alive_count, buffer->first_step);
        if (alive_count == MOST_ALIVE)
            alive_count = merge_lowest(alive, alive_count, &lowest);
        size_t at = 0;
        int64_t offset = 0;
        while (at < alive_count && offset + (int64_t)buffer->size > (int64_t)alive[at]->offset)
            offset = end_of(alive[at++]);
        top = sn_max(top, sn_round_up(offset + (int64_t)buffer->size, SN_ALIGNMENT));
        if (top > HOPELESS_SIZE || (uint64_t)top > SIZE_MAX / 2)
            return false;
        buffer->offset = (size_t)offset;
        memmove(&alive[at + 1], &alive[at], (alive_count++ - at) * sizeof(void *));
        alive[at] = buffer;
    }
    *block_size = (size_t)top;
    return true;
}

/* The last occupant of a free slot of the buffer's size, the one that was left last. */
static sn_buffer **find_slot(sn_buffer **slots, size_t count, const sn_buffer *buffer)
{
    sn_buffer **best = NULL;
    for (sn_buffer **slot = slots; slot < slots + count; slot++) {
        const bool fits = (*slot)->size == buffer->size && (*slot)->last_step < buffer->first_step;
        if (fits && (!best || (*slot)->last_step > (*best)->last_step))
            best = slot;
    }
    return best;
}

/* A buffer takes only the place of one of its own size. Threads share out both alike, so each then
 * writes to cache lines that it has already, and need not take them from another core. */
static bool place_in_slots(sn_buffer **sorted, size_t count, sn_buffer **slots, size_t most_bytes,
                           size_t *block_size)
{
    size_t slot_count = 0, top = 0;
    for (size_t i = 0; i < count; i++) {
        sn_buffer *buffer = sorted[i], **slot = find_slot(slots, slot_count, buffer);
        buffer->offset = slot ? (*slot)->offset : top;
        if (!slot) {
            if (slot_count == MOST_ALIVE || (uint64_t)end_of(buffer) > most_bytes)
                return false;
            top = (size_t)end_of(buffer);
            slot = &slots[slot_count++];
        }
        *slot = buffer;
    }
    *block_size = top;
    return true;
}

bool sn_place_buffers(sn_buffer *buffers, size_t most_slot_bytes, sn_arena *scratch,
                      size_t *block_size)
{
    size_t count = 0;
    for (const sn_buffer *buffer = buffers; buffer; buffer = buffer->next)
        count++;
    sn_buffer **sorted = sn_arena_array(scratch, 2 * (int64_t)count, sizeof(void *));
    if (!sorted)
        return false;
    sn_buffer **room = sorted + count;
    count = 0;
    for (sn_buffer *buffer = buffers; buffer; buffer = buffer->next)
        if (buffer->first_step <= buffer->last_step && buffer->size > 0 && !buffer->donor)
            sorted[count++] = buffer;
    sn_sort(sorted, count, sizeof(void *), by_birth_then_size);
    return place_in_slots(sorted, count, room, most_slot_bytes, block_size) ||
           place_compactly(sorted, count, room, block_size);
}
