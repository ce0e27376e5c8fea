/* The harness of the C tests. It prints TAP, and needs nothing, so it runs on every target. */
#ifndef SN_TESTS_HARNESS_H
#define SN_TESTS_HARNESS_H

#include "core/base/numbers.h"
#include "core/base/random.h"
#include "sennet.h"

typedef struct {
    sn_random random; /* seeded alike for every test; SN_TEST_SEED changes the seed */
    int failures;
    const void *context; /* the case's own */
} sn_test;

typedef struct {
    const char *name;
    void (*run)(sn_test *t);
    const void *context; /* for cases that share a function */
} sn_test_case;

/* clang-format off */
#define SN_TEST_CASE(function) { #function, function, NULL }
/* clang-format on */

/* Each records a failure, lets the test go on, and returns whether the expectation held. */
#define SN_EXPECT(t, condition) sn_expect(t, condition, __FILE__, __LINE__, "%s", #condition)
#define SN_EXPECT_THAT(t, condition, ...) sn_expect(t, condition, __FILE__, __LINE__, __VA_ARGS__)
bool sn_expect(sn_test *t, bool held, const char *file, int line, const char *format, ...)
    SN_PRINTF(5, 6);

int64_t sn_test_between(sn_test *t, int64_t low, int64_t high); /* both included */
float sn_test_float(sn_test *t);                                /* in [-1, 1] */

/* The body of `main`. */
int sn_test_main(const sn_test_case *cases, int count);

#endif
