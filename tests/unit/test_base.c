#include <string.h>

#include "core/base/map.h"
#include "core/base/memory.h"
#include "core/base/sort.h"
#include "core/sys/starter_heap.h"
#include "tests/unit/harness.h"

static void map_finds_every_name_after_growing(sn_test *t)
{
    sn_arena arena = { 0 };
    sn_map map = { 0 };
    int values[1000];
    for (int i = 0; i < SN_COUNT_OF(values); i++)
        SN_EXPECT(t, sn_map_put_name(&map, &arena, sn_arena_format(&arena, "v%d", i), &values[i]));
    for (int i = 0; i < SN_COUNT_OF(values); i++)
        SN_EXPECT(t, sn_map_get_name(&map, sn_arena_format(&arena, "v%d", i)) == &values[i]);
    SN_EXPECT(t, sn_map_get_name(&map, "v1000") == NULL);
    sn_arena_clear(&arena);
}

static void arena_refuses_a_size_that_overflows(sn_test *t)
{
    sn_arena arena = { 0 };
    SN_EXPECT(t, sn_arena_array(&arena, INT64_MAX, 16) == NULL);
    SN_EXPECT(t, arena.failed);
}

static void prefixes_never_push_the_cause_out_of_an_error(sn_test *t)
{
    sn_error error;
    sn_fail(&error, SN_BAD_SHAPE, "the cause");
    for (int i = 0; i < 500; i++)
        SN_EXPECT(t, sn_error_prefix(&error, "level %d", i) == SN_BAD_SHAPE);
    SN_EXPECT(t, strstr(error.message, "level 0: the cause") != NULL);
}

static int by_first_byte(const void *a, const void *b)
{
    return *(const unsigned char *)a - *(const unsigned char *)b;
}

static void sorting_keeps_equal_items_in_order(sn_test *t)
{
    enum { MOST = 700, KEYS = 9 };
    static const size_t sizes[] = { 3, 4, 8, 16, 21 };
    static unsigned char items[MOST * 21], wanted[MOST * 21];
    for (int trial = 0; trial < 100; trial++) {
        const size_t size = sizes[trial % SN_COUNT_OF(sizes)];
        const size_t count = (size_t)sn_test_between(t, 0, MOST);
        for (size_t at = 0; at < count * size; at++)
            items[at] = (unsigned char)sn_test_between(t, 0, at % size == 0 ? KEYS - 1 : 255);
        size_t filled = 0;
        for (int key = 0; key < KEYS; key++)
            for (size_t i = 0; i < count; i++)
                if (items[i * size] == key)
                    memcpy(wanted + size * filled++, items + i * size, size);
        sn_sort(items, count, size, by_first_byte);
        SN_EXPECT_THAT(t, memcmp(items, wanted, count * size) == 0, "%zu of %zu", count, size);
    }
}

/* Small and large blocks, and more of them than its pages hold. */
static void starter_heap_gives_aligned_blocks_that_do_not_overlap(sn_test *t)
{
    enum { COUNT = 200 };
    static sn_starter_heap heap;
    sn_starter_heap_open(&heap);
    unsigned char *blocks[COUNT];
    size_t sizes[COUNT];
    for (int i = 0; i < COUNT; i++) {
        sizes[i] = (size_t)sn_test_between(t, 1, i % 10 == 0 ? 1 << 20 : 150000);
        blocks[i] = sn_alloc(&heap.allocator, sizes[i]);
        SN_EXPECT(t, blocks[i] && (uintptr_t)blocks[i] % SN_ALIGNMENT == 0);
        if (blocks[i])
            memset(blocks[i], i, sizes[i]);
    }
    for (int i = 0; i < COUNT; i++) {
        SN_EXPECT(t, blocks[i] && blocks[i][0] == i && blocks[i][sizes[i] - 1] == i);
        sn_free(&heap.allocator, blocks[i], sizes[i]);
    }
}

int main(void)
{
    static const sn_test_case cases[] = {
        SN_TEST_CASE(map_finds_every_name_after_growing),
        SN_TEST_CASE(sorting_keeps_equal_items_in_order),
        SN_TEST_CASE(arena_refuses_a_size_that_overflows),
        SN_TEST_CASE(starter_heap_gives_aligned_blocks_that_do_not_overlap),
        SN_TEST_CASE(prefixes_never_push_the_cause_out_of_an_error),
    };
    return sn_test_main(cases, SN_COUNT_OF(cases));
}
