#include "core/sys/starter_heap.h"

#include "core/base/memory.h"
#include "core/base/poison.h"
#include "core/sys/mapping.h"

/* A larger block may be used only in part, or for a short time. */
enum { LARGEST_BLOCK = 512 << 10 };

/* AddressSanitizer would see no overrun or leak of a block in these pages. */
#ifdef SN_POISONS_MEMORY
enum { HUGE_PAGES = 0 };
#else
enum { HUGE_PAGES = 3 };
#endif

static void *allocate(void *context, size_t size, size_t alignment)
{
    (void)alignment; /* sn_alloc asks for SN_ALIGNMENT, and a multiple of that */
    sn_starter_heap *heap = context;
    size_t used = atomic_load(&heap->used);
    while (size <= LARGEST_BLOCK && size <= heap->size - used)
        if (atomic_compare_exchange_weak(&heap->used, &used, used + size))
            return heap->pages + used;
    return sn_alloc(NULL, size);
}

static void release(void *context, void *memory, size_t size)
{
    const sn_starter_heap *heap = context;
    if ((uintptr_t)memory - (uintptr_t)heap->pages >= heap->size)
        sn_free(NULL, memory, size);
}

void sn_starter_heap_open(sn_starter_heap *heap)
{
    const size_t size = HUGE_PAGES * SN_HUGE_PAGE;
    *heap = (sn_starter_heap){ .allocator = { allocate, release, heap } };
    char *block = sn_alloc(NULL, size + SN_HUGE_PAGE);
    if (!block)
        return;
    heap->pages = block + (0 - (uintptr_t)block) % SN_HUGE_PAGE;
    heap->size = size;
    sn_prefer_huge_pages(heap->pages, size);
}
