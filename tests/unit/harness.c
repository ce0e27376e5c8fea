#include "tests/unit/harness.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_FAILURES_SHOWN = 10 };

bool sn_expect(sn_test *t, bool held, const char *file, int line, const char *format, ...)
{
    if (held || t->failures++ >= MOST_FAILURES_SHOWN)
        return held;
    va_list arguments;
    va_start(arguments, format);
    printf("# %s:%d: ", file, line);
    vprintf(format, arguments);
    printf("\n");
    va_end(arguments);
    return false;
}

int64_t sn_test_between(sn_test *t, int64_t low, int64_t high)
{
    return low + (int64_t)(sn_random_bits(&t->random) % (uint64_t)(high - low + 1));
}

float sn_test_float(sn_test *t)
{
    return (float)(2 * sn_random_uniform(&t->random) - 1);
}

int sn_test_main(const sn_test_case *cases, int count)
{
    const char *seed_text = getenv("SN_TEST_SEED");
    const uint64_t seed = seed_text ? strtoull(seed_text, NULL, 10) : 1;
    const char *only = getenv("SN_TEST_ONLY");
    int failed = 0;
    printf("1..%d\n", count);
    for (int i = 0; i < count; i++) {
        if (only && !strstr(cases[i].name, only)) {
            printf("ok %d - %s # SKIP\n", i + 1, cases[i].name);
            continue;
        }
        sn_test t = { .random = { seed }, .context = cases[i].context };
        cases[i].run(&t);
        if (t.failures > 0)
            printf("# %d expectations failed with seed %" PRIu64 "\n", t.failures, seed);
        printf("%s %d - %s\n", t.failures > 0 ? "not ok" : "ok", i + 1, cases[i].name);
        fflush(stdout);
        failed += t.failures > 0;
    }
    return failed > 0;
}
