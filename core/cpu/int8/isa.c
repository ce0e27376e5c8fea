#include <string.h>

#include "core/cpu/int8/int8.h"
#include "core/sys/machine.h"

extern const sn_int8_kernels sn_int8_kernels_portable, sn_int8_kernels_avx2, sn_int8_kernels_avx512,
    sn_int8_kernels_neon;

static const struct {
    const sn_int8_kernels *kernels;
    unsigned features;
} int8_tiers[] = {
    { &sn_int8_kernels_portable, 0 },
#if defined(__x86_64__)
    { &sn_int8_kernels_avx2, SN_CPU_AVX2 },
    { &sn_int8_kernels_avx512, SN_CPU_AVX2 | SN_CPU_AVX512 | SN_CPU_AVX512_VNNI },
#elif defined(__aarch64__)
    { &sn_int8_kernels_neon, SN_CPU_NEON | SN_CPU_NEON_DOT },
#endif
};

const sn_int8_kernels *sn_int8_kernels_at(int index)
{
    const bool can_run = index >= 0 && index < SN_COUNT_OF(int8_tiers) &&
                         (int8_tiers[index].features & ~sn_cpu_features()) == 0;
    return can_run ? int8_tiers[index].kernels : NULL;
}

const sn_int8_kernels *sn_choose_int8_kernels(const sn_cpu *cpu, int operand_bytes)
{
    const sn_int8_kernels *best = &sn_int8_kernels_portable;
    for (int i = 0; sn_int8_kernels_at(i); i++) {
        const sn_int8_kernels *kernels = int8_tiers[i].kernels;
        if (kernels->operand_bytes >= operand_bytes)
            best = kernels;
        if (strcmp(kernels->name, cpu->kernels.name) == 0)
            break;
    }
    return best;
}
