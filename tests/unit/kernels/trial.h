/* A trial is one call of a kernel on a random case, in buffers that lie against a guard page. A
 * check describes the case, works out what the contract asks for, and makes the call:
 *
 *     for (sn_trial_start(trial, work, "%d rows", rows); sn_trial_repeat(trial);)
 *         trial->kernels->blend(...);
 *     sn_trial_compare(trial, &out);
 *
 * In a timed trial the same check gets typical sizes and no options, and the call is repeated. */
#ifndef SN_TESTS_KERNELS_TRIAL_H
#define SN_TESTS_KERNELS_TRIAL_H

#include <inttypes.h>
#include <math.h>
#include <stddef.h>

#include "core/engine/kernels/kernels.h"
#include "tests/unit/harness.h"

typedef struct {
    sn_test *t;
    const sn_kernels *kernels;
    const sn_gemm_config *gemm; /* in a check of `gemm`: each config in turn */
    const char *tier;
    int number; /* from 0, on each tier */
    bool is_timed;

    int buffer_count;
    bool guards_start; /* inputs follow a guard page, instead of ending at one */
    char label[128];
    struct {
        int64_t batch, left;
        double work, start, total, best;
    } clock;
} sn_trial;

typedef struct {
    const char *name;
    void (*run)(sn_trial *trial);
    size_t entry; /* in sn_kernels; the check runs on each tier that overwrites it */
    int trials, timed_trials;
} sn_kernel_check;

/* clang-format off */
#define SN_KERNEL_CHECK(function, entry, trials, timed_trials) \
    { #function, function, offsetof(sn_kernels, entry), trials, timed_trials }
/* clang-format on */

/* Each file's checks, which end with an empty one. */
extern const sn_kernel_check sn_elementwise_checks[], sn_gemm_checks[], sn_operands_checks[],
    sn_reduce_checks[], sn_sparse_checks[], sn_window_checks[], sn_winograd_checks[];

/* ---- The case ---- */

/* Successive trials take each entry of the array in turn, and so each is timed. */
#define SN_TRIAL_VARIANT(trial, array) ((array)[(trial)->number % SN_COUNT_OF(array)])

int64_t sn_trial_between(sn_trial *trial, int64_t low, int64_t high, int64_t typical);
bool sn_trial_one_in(sn_trial *trial, int64_t count); /* never when timed */
/* `length` itself, or a little more. */
int64_t sn_trial_stride(sn_trial *trial, int64_t length);
/* No clamp, ReLU's, or one on both sides. */
void sn_trial_clamp(sn_trial *trial, float *low, float *high);

void *sn_trial_bytes(sn_trial *trial, int64_t size);
/* Floats are in [-1, 1]. Half of the integers are at an end of their range, where a kernel would
 * saturate. That of int16 is as wide as Winograd's transform makes it. */
void *sn_trial_values(sn_trial *trial, sn_type type, int64_t count);
float *sn_trial_floats(sn_trial *trial, int64_t count);
/* The same values, held in floats. */
float *sn_trial_widened(sn_trial *trial, sn_type type, int64_t count);
/* Makes a few of them NaN, infinite or zero, if `type` can hold that. */
void sn_trial_spoil(sn_trial *trial, sn_type type, void *values, int64_t count);
/* Pointers to pixels of `channels` elements, in no order. The first ends at the guard. */
const void **sn_trial_pixels(sn_trial *trial, sn_type type, int64_t count, int64_t channels);

/* Its scales bring the sums of a few dozen bytes to about the range of one. */
const sn_requantization *sn_trial_requantization(sn_trial *trial, int64_t cols);
int32_t *sn_trial_small_sums(sn_trial *trial, int64_t count);
/* `residual` is NULL for none. */
double sn_requantized(const sn_requantization *q, int64_t col, double sum, const double *residual);

double sn_get(sn_type type, const void *values, int64_t at);
void sn_set(sn_type type, void *values, int64_t at, double value);

static inline int64_t sn_matrix_span(int64_t rows, int64_t cols, int64_t stride)
{
    return (rows - 1) * stride + cols;
}

/* ---- The call ---- */

/* `work` counts arithmetic operations, or else elements. */
void sn_trial_start(sn_trial *trial, int64_t work, const char *format, ...) SN_PRINTF(3, 4);
bool sn_trial_repeat(sn_trial *trial);

/* ---- The result ---- */

/* Starts random, and must stay as it is wherever nothing else is wanted. */
typedef struct {
    sn_type type;
    int64_t count;
    void *got;
    double *low, *high;
} sn_trial_output;

sn_trial_output sn_trial_add_output(sn_trial *trial, sn_type type, int64_t count);
/* A bfloat16 may be rounded from anywhere within `bound`. An integer must be `value` itself. */
void sn_trial_want(sn_trial_output *output, int64_t at, double value, double bound);
void sn_trial_compare(sn_trial *trial, const sn_trial_output *output);

/* A sum in double, and how far one in float32 may be from it whatever the order of its terms. */
typedef struct {
    double value, size;
    int terms;
} sn_exact_sum;

static inline void sn_sum_add(sn_exact_sum *sum, double term)
{
    sum->value += term;
    sum->size += fabs(term);
    sum->terms++;
}

static inline double sn_sum_bound(const sn_exact_sum *sum)
{
    return (sum->terms + 2) * 0x1p-24 * sum->size;
}

/* NaN passes through. */
static inline double sn_clamped(double x, double low, double high)
{
    return isnan(x) ? x : fmin(fmax(x, low), high);
}

#endif
