#include "tests/unit/kernels/trial.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "core/cpu/target.h"

/* The guard is a whole page on every system. Outputs are watched for a margin before them too. */
enum { BUFFERS = 24, BUFFER_BYTES = 2 << 20, GUARD_BYTES = 64 << 10, MARGIN = 16 };
#define SLOT_BYTES ((size_t)BUFFER_BYTES + GUARD_BYTES)

void sn_fill_kernels_emulated_avx512(sn_kernels *kernels);

static const sn_kernels *table_at(int index)
{
    static sn_target target;
    if (sn_target_at(index, &target))
        return &target.kernels;
#ifdef SN_EMULATES_AVX512
    /* It is built on AVX2, and is of use only where that is the last real table. */
    if (index == 2 && sn_target_at(1, &target)) {
        sn_fill_kernels_emulated_avx512(&target.kernels);
        return &target.kernels;
    }
#endif
    return NULL;
}

static char *map_buffers(void)
{
    char *memory = mmap(NULL, BUFFERS * SLOT_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (size_t i = 0; i < BUFFERS; i++)
        if (memory == MAP_FAILED ||
            mprotect(memory + i * SLOT_BYTES, BUFFER_BYTES, PROT_READ | PROT_WRITE) != 0)
            abort();
    return memory;
}

bool sn_next_trial(sn_trial *trial, int count)
{
    if (!trial->memory) {
        trial->memory = map_buffers();
    } else if (++trial->number == count) {
        trial->number = 0;
        trial->table++;
    }
    trial->buffer_count = 0;
    trial->kernels = table_at(trial->table);
    if (!trial->kernels)
        munmap(trial->memory, BUFFERS * SLOT_BYTES);
    else
        trial->gemm = trial->kernels->gemm[SN_GEMM_F32];
    return trial->kernels != NULL;
}

int64_t sn_trial_between(sn_trial *trial, int64_t low, int64_t high)
{
    return sn_test_between(trial->t, low, high);
}

bool sn_trial_coin(sn_trial *trial)
{
    return sn_trial_between(trial, 0, 1) == 1;
}

int64_t sn_trial_stride(sn_trial *trial, int64_t length)
{
    return sn_trial_coin(trial) ? length : length + sn_trial_between(trial, 1, 19);
}

void sn_trial_clamp(sn_trial *trial, float *low, float *high)
{
    static const float clamps[][2] = { { -INFINITY, INFINITY }, { 0, INFINITY }, { -0.5F, 0.75F } };
    const float *chosen = clamps[sn_trial_between(trial, 0, SN_COUNT_OF(clamps) - 1)];
    *low = chosen[0];
    *high = chosen[1];
}

void *sn_trial_bytes(sn_trial *trial, int64_t size)
{
    if (trial->buffer_count == BUFFERS || size > BUFFER_BYTES)
        abort();
    return trial->memory + (size_t)trial->buffer_count++ * SLOT_BYTES + BUFFER_BYTES - size;
}

float *sn_trial_floats(sn_trial *trial, int64_t count)
{
    float *values = sn_trial_bytes(trial, count * (int64_t)sizeof *values);
    for (int64_t i = 0; i < count; i++)
        values[i] = sn_test_float(trial->t);
    return values;
}

const float **sn_trial_pixels(sn_trial *trial, int64_t count, int64_t channels)
{
    const int64_t last = 257;
    const float *values = sn_trial_floats(trial, last + channels);
    const float **pixels = sn_trial_bytes(trial, count * (int64_t)sizeof *pixels);
    for (int64_t i = 0; i < count; i++)
        pixels[i] = values + (i == 0 ? last : sn_trial_between(trial, 0, last));
    return pixels;
}

sn_trial_output sn_trial_add_output(sn_trial *trial, int64_t count)
{
    const int64_t size = (MARGIN + count) * (int64_t)sizeof(double);
    sn_trial_output output = { .count = count };
    output.got = sn_trial_floats(trial, MARGIN + count) + MARGIN;
    output.want = (double *)sn_trial_bytes(trial, size) + MARGIN;
    output.bound = (double *)sn_trial_bytes(trial, size) + MARGIN;
    for (int64_t at = -MARGIN; at < count; at++)
        sn_trial_want(&output, at, output.got[at], 0);
    return output;
}

void sn_trial_want(sn_trial_output *output, int64_t at, double value, double bound)
{
    output->want[at] = value;
    output->bound[at] = bound;
}

static bool is_within(double got, double want, double bound)
{
    if (isnan(want) || isinf(want))
        return isnan(want) ? isnan(got) : got == want;
    return fabs(got - want) <= bound;
}

void sn_trial_check(sn_trial *trial, const sn_trial_output *output)
{
    for (int64_t at = -MARGIN; at < output->count; at++) {
        const double got = output->got[at], want = output->want[at], bound = output->bound[at];
        if (is_within(got, want, bound))
            continue;
        SN_EXPECT_THAT(trial->t, false,
                       "%s, trial %d: element %" PRId64 " of %" PRId64 " is %.9g, not %.9g +- %.2g",
                       trial->gemm->name, trial->number, at, output->count, got, want, bound);
        return;
    }
}

void sn_sum_add(sn_exact_sum *sum, double term)
{
    sum->value += term;
    sum->size += fabs(term);
    sum->terms++;
}

double sn_sum_bound(const sn_exact_sum *sum)
{
    return (sum->terms + 2) * SN_ROUNDING * sum->size;
}

double sn_clamped(double x, double low, double high)
{
    return isnan(x) ? x : fmin(fmax(x, low), high);
}
