/* A trial is one call of a kernel, on one table, with buffers that each end at a guard page:
 *
 *     for (sn_trial trial = { .t = t }; sn_next_trial(&trial, 100);)
 *         ...
 */
#ifndef SN_TESTS_KERNELS_TRIAL_H
#define SN_TESTS_KERNELS_TRIAL_H

#include "core/kernels/kernels.h"
#include "tests/unit/harness.h"

/* The rounding of one float32 operation, relative to its result. */
#define SN_ROUNDING 0x1p-24

typedef struct {
    sn_test *t;
    const sn_kernels *kernels;
    const sn_gemm_config *gemm;
    int number; /* from 0, on each table */
    int table, buffer_count;
    char *memory;
} sn_trial;

/* Goes through `count` trials on each table that can run here, and ends the last one's buffers. */
bool sn_next_trial(sn_trial *trial, int count);

int64_t sn_trial_between(sn_trial *trial, int64_t low, int64_t high);
bool sn_trial_coin(sn_trial *trial);
/* `length` itself, or a little more. */
int64_t sn_trial_stride(sn_trial *trial, int64_t length);
/* No clamp, ReLU's, or one on both sides. */
void sn_trial_clamp(sn_trial *trial, float *low, float *high);

void *sn_trial_bytes(sn_trial *trial, int64_t size);
float *sn_trial_floats(sn_trial *trial, int64_t count); /* in [-1, 1] */
/* Pointers to pixels of `channels` floats, in no order. The first ends at the guard. */
const float **sn_trial_pixels(sn_trial *trial, int64_t count, int64_t channels);

/* Starts random, and is expected to stay as it is wherever nothing else is said. */
typedef struct {
    int64_t count;
    float *got;
    double *want, *bound;
} sn_trial_output;

sn_trial_output sn_trial_add_output(sn_trial *trial, int64_t count);
void sn_trial_want(sn_trial_output *output, int64_t at, double value, double bound);
void sn_trial_check(sn_trial *trial, const sn_trial_output *output);

/* A sum in double, and how far one in float32 may be from it whatever the order of its terms. */
typedef struct {
    double value, size;
    int terms;
} sn_exact_sum;

void sn_sum_add(sn_exact_sum *sum, double term);
double sn_sum_bound(const sn_exact_sum *sum);

/* NaN passes through. */
double sn_clamped(double x, double low, double high);

static inline int64_t sn_matrix_span(int64_t rows, int64_t cols, int64_t stride)
{
    return (rows - 1) * stride + cols;
}

#endif
