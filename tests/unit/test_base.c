#include <string.h>

#include "core/base/map.h"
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

int main(void)
{
    static const sn_test_case cases[] = {
        SN_TEST_CASE(map_finds_every_name_after_growing),
        SN_TEST_CASE(arena_refuses_a_size_that_overflows),
        SN_TEST_CASE(prefixes_never_push_the_cause_out_of_an_error),
    };
    return sn_test_main(cases, SN_COUNT_OF(cases));
}
