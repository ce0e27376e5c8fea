#include "core/base/recycler.h"

#include "core/base/memory.h"
#include "core/base/poison.h"

/* Written over the start of a released block. Each list runs from newest to oldest. */
struct sn_spare_block {
    sn_spare_block *older;
    uint64_t job;
};

/* Four classes for each power of two, so at most a fifth of a block is wasted. */
static size_t class_size(int size_class)
{
    return (size_t)(4 + size_class % 4) << (size_class / 4);
}

static int class_of(size_t size)
{
    const int top_bit = 63 - __builtin_clzll(size - 1);
    const int quarter = (int)((size - 1) >> (top_bit - 2)) - 4;
    return 4 * (top_bit - 2) + quarter + 1;
}

static void return_blocks_before(sn_recycler *recycler, uint64_t job)
{
    for (int size_class = 0; size_class < SN_SIZE_CLASSES; size_class++) {
        sn_spare_block **link = &recycler->spare[size_class];
        while (*link && (*link)->job >= job)
            link = &(*link)->older;
        while (*link) {
            sn_spare_block *block = *link;
            *link = block->older;
            ASAN_UNPOISON_MEMORY_REGION(block, class_size(size_class));
            sn_free(recycler->source, block, class_size(size_class));
            recycler->held -= class_size(size_class);
        }
    }
}

static void *new_block(sn_recycler *recycler, size_t size)
{
    /* Small blocks are not worth a walk over the lists. */
    if (size >= 64 << 10)
        return_blocks_before(recycler, recycler->job - 1);
    if (size > recycler->limit - recycler->held)
        return_blocks_before(recycler, UINT64_MAX);
    if (size > recycler->limit - recycler->held) {
        recycler->hit_limit = true;
        return NULL;
    }
    void *block = sn_alloc(recycler->source, size);
    recycler->held += block ? size : 0;
    return block;
}

static void *allocate(void *context, size_t size, size_t alignment)
{
    (void)alignment; /* sn_alloc asks for SN_ALIGNMENT, and at least that many bytes */
    sn_recycler *recycler = context;
    const int size_class = class_of(size);
    sn_spare_block *block = recycler->spare[size_class];
    recycler->is_fresh = block == NULL;
    if (block)
        recycler->spare[size_class] = block->older;
    else
        block = new_block(recycler, class_size(size_class));
    if (!block)
        return NULL;
    ASAN_POISON_MEMORY_REGION(block, class_size(size_class));
    ASAN_UNPOISON_MEMORY_REGION(block, size);
    return block;
}

static void release(void *context, void *memory, size_t size)
{
    sn_recycler *recycler = context;
    const int size_class = class_of(size);
    sn_spare_block *block = memory;
    ASAN_POISON_MEMORY_REGION(block, size);
    ASAN_UNPOISON_MEMORY_REGION(block, sizeof *block);
    *block = (sn_spare_block){ recycler->spare[size_class], recycler->job };
    recycler->spare[size_class] = block;
}

void sn_recycler_open(sn_recycler *recycler, const sn_allocator *source, uint64_t limit)
{
    *recycler = (sn_recycler){
        .allocator = { allocate, release, recycler }, .source = source, .limit = limit, .job = 1
    };
}

void sn_recycler_close(sn_recycler *recycler)
{
    return_blocks_before(recycler, UINT64_MAX);
}

void sn_recycler_begin_job(sn_recycler *recycler)
{
    recycler->job++;
    recycler->hit_limit = false;
}
