#include "core/cpu/isa.h"

#include <stdio.h>
#include <string.h>

#include "core/base/numbers.h"
#include "core/sys/clock.h"
#include "core/sys/machine.h"

extern const sn_kernels sn_kernels_portable, sn_kernels_avx2, sn_kernels_avx512, sn_kernels_neon;

/* Each needs all that the one before it does. */
static const struct {
    const sn_kernels *kernels;
    unsigned features;
} tiers[] = {
    { &sn_kernels_portable, 0 },
#if defined(__x86_64__)
    { &sn_kernels_avx2, SN_CPU_AVX2 },
    { &sn_kernels_avx512, SN_CPU_AVX2 | SN_CPU_AVX512 },
#elif defined(__aarch64__)
    { &sn_kernels_neon, SN_CPU_NEON },
#endif
};

const sn_kernels *sn_kernels_at(int index)
{
    if (index < 0 || index >= SN_COUNT_OF(tiers))
        return NULL;
    return (tiers[index].features & ~sn_cpu_features()) == 0 ? tiers[index].kernels : NULL;
}

const char *sn_isa_name(int index)
{
    const sn_kernels *kernels = sn_kernels_at(index);
    return kernels ? kernels->name : NULL;
}

sn_status sn_choose_kernels(const char *cap, const sn_kernels **out, sn_error *error)
{
    char names[128] = "";
    size_t length = 0;
    for (int i = 0; i < SN_COUNT_OF(tiers); i++) {
        const char *name = tiers[i].kernels->name;
        if (sn_kernels_at(i))
            *out = tiers[i].kernels;
        if (cap && strcmp(cap, name) == 0)
            return SN_OK;
        length +=
            (size_t)snprintf(names + length, sizeof names - length, "%s%s", i ? ", " : "", name);
    }
    if (!cap)
        return SN_OK;
    return sn_fail(error, SN_BAD_ARGUMENT,
                   "the instruction set \"%s\" is unknown; this build has %s", cap, names);
}

double sn_isa_peak_gflops(const char *isa, double seconds)
{
    const sn_kernels *kernels = &sn_kernels_portable;
    sn_error error;
    if (sn_choose_kernels(isa, &kernels, &error) != SN_OK ||
        (isa && strcmp(isa, kernels->name) != 0))
        return 0;
    /* The best of many short bursts, as a shared machine only ever slows one down. */
    double best = 0, now = sn_clock_seconds();
    const double stop = now + seconds;
    do {
        const double start = now, operations = kernels->saturate(200000);
        now = sn_clock_seconds();
        if (now > start && operations / (now - start) > best)
            best = operations / (now - start);
    } while (now < stop);
    return best * 1e-9;
}
