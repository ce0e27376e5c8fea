#include "core/engine/cpu/target.h"

#include <string.h>

#include "core/base/numbers.h"
#include "core/base/phrase.h"
#include "core/sys/clock.h"
#include "core/sys/machine.h"

typedef void fill_fn(sn_kernels *kernels);

fill_fn sn_fill_kernels_portable, sn_fill_kernels_avx2, sn_fill_kernels_avx512,
    sn_fill_kernels_avx512vbmi, sn_fill_kernels_avx512bf16, sn_fill_kernels_neon;
extern const sn_gemm_config sn_gemm_int16_portable, sn_gemm_int16_avx2, sn_gemm_u8_row_avx2,
    sn_gemm_u8_avxvnni, sn_gemm_u8_avx512vnni, sn_gemm_u8_neon_dot, sn_gemm_u8_neon_i8mm;
extern const sn_gemm_config sn_gemm_fip_avx2, sn_gemm_fip_avx512, sn_gemm_fip_avx512wide;
extern const sn_gemm_config sn_gemm_bf16_portable, sn_gemm_bf16_avx512, sn_gemm_bf16_neon;

/* Each tier that the machine can run overwrites some entries of those before it. */
typedef struct {
    const char *isa;
    unsigned features;
    fill_fn *fill;              /* or NULL */
    const sn_gemm_config *gemm; /* or NULL */
} tier;

static const tier tiers[] = {
    { "portable", 0, sn_fill_kernels_portable, &sn_gemm_int16_portable },
    { "portable", 0, NULL, &sn_gemm_bf16_portable },
#if defined(__x86_64__)
    { "avx2", SN_CPU_AVX2, sn_fill_kernels_avx2, &sn_gemm_int16_avx2 },
    { "avx2", SN_CPU_AVX2, NULL, &sn_gemm_u8_row_avx2 },
    { "avx2", SN_CPU_AVX2 | SN_CPU_SPARE_ADDERS, NULL, &sn_gemm_fip_avx2 },
    { "avxvnni", SN_CPU_AVX2 | SN_CPU_AVX_VNNI, NULL, &sn_gemm_u8_avxvnni },
    { "avx512", SN_CPU_AVX512, sn_fill_kernels_avx512, NULL },
    { "avx512", SN_CPU_AVX512 | SN_CPU_SPARE_ADDERS, NULL, &sn_gemm_fip_avx512 },
    { "avx512", SN_CPU_AVX512 | SN_CPU_SPARE_ADDERS | SN_CPU_WIDE_UNITS, NULL,
      &sn_gemm_fip_avx512wide },
    { "avx512", SN_CPU_AVX512 | SN_CPU_AVX512_VNNI, NULL, &sn_gemm_u8_avx512vnni },
    { "avx512", SN_CPU_AVX512 | SN_CPU_AVX512_VNNI | SN_CPU_AVX512_VBMI, sn_fill_kernels_avx512vbmi,
      NULL },
    { "avx512", SN_CPU_AVX512 | SN_CPU_AVX512_BF16, sn_fill_kernels_avx512bf16,
      &sn_gemm_bf16_avx512 },
#elif defined(__aarch64__)
    { "neon", SN_CPU_NEON, sn_fill_kernels_neon, NULL },
    { "neon", SN_CPU_NEON | SN_CPU_NEON_DOT, NULL, &sn_gemm_u8_neon_dot },
    { "neon", SN_CPU_NEON | SN_CPU_NEON_I8MM, NULL, &sn_gemm_u8_neon_i8mm },
    { "neon", SN_CPU_NEON | SN_CPU_NEON_BF16, NULL, &sn_gemm_bf16_neon },
#endif
};

static bool can_run(const tier *row, unsigned features)
{
    return (row->features & ~features) == 0;
}

static sn_gemm_kind kind_of(const sn_gemm_config *config)
{
    if (config->operand_type == SN_FLOAT32)
        return config->extra_steps > 0 ? SN_GEMM_FIP : SN_GEMM_F32;
    if (config->is_for_one_row)
        return SN_GEMM_U8_ROW;
    return config->operand_type == SN_BFLOAT16 ? SN_GEMM_BF16 : SN_GEMM_U8;
}

static void fill_target(sn_target *target, const tier *last)
{
    const unsigned features = sn_cpu_features();
    const sn_cache_sizes caches = sn_cpu_caches();
    *target = (sn_target){ .l1_bytes = caches.l1_bytes, .l2_bytes = caches.l2_bytes };
    for (const tier *row = tiers; row <= last; row++) {
        if (!can_run(row, features))
            continue;
        target->isa = row->isa;
        target->features |= row->features;
        if (row->fill)
            row->fill(&target->kernels);
        if (row->gemm)
            target->kernels.gemm[kind_of(row->gemm)] = row->gemm;
    }
}

bool sn_target_at(int index, sn_target *target)
{
    const unsigned features = sn_cpu_features();
    for (int i = 0; i < SN_COUNT_OF(tiers); i++)
        if (can_run(&tiers[i], features) && index-- == 0) {
            fill_target(target, &tiers[i]);
            return true;
        }
    return false;
}

static bool starts_isa(int i)
{
    return i == 0 || strcmp(tiers[i].isa, tiers[i - 1].isa) != 0;
}

const char *sn_isa_name(int index)
{
    const unsigned features = sn_cpu_features();
    for (int i = 0; i < SN_COUNT_OF(tiers); i++)
        if (starts_isa(i) && can_run(&tiers[i], features) && index-- == 0)
            return tiers[i].isa;
    return NULL;
}

sn_status sn_target_open(sn_target *target, const char *cap, sn_error *error)
{
    for (int i = SN_COUNT_OF(tiers) - 1; i >= 0; i--)
        if (!cap || strcmp(cap, tiers[i].isa) == 0) {
            fill_target(target, &tiers[i]);
            return SN_OK;
        }
    char names[128] = "";
    for (int i = 0; i < SN_COUNT_OF(tiers); i++)
        if (starts_isa(i))
            sn_text_append(names, sizeof names, "%s%s", i > 0 ? ", " : "", tiers[i].isa);
    return sn_fail(error, SN_BAD_ARGUMENT,
                   "the instruction set \"%s\" is unknown; this build has %s", cap, names);
}

bool sn_gains_from_bf16(const sn_target *target)
{
    const bool has_instructions = target->features & (SN_CPU_AVX512_BF16 | SN_CPU_NEON_BF16);
    return has_instructions && !(sn_cpu_features() & SN_CPU_SLOW_BF16);
}

double sn_isa_peak_gflops(const char *isa, double seconds)
{
    sn_target target = { 0 };
    sn_error error;
    if (sn_target_open(&target, isa, &error) != SN_OK || !target.isa ||
        (isa && strcmp(isa, target.isa) != 0))
        return 0;
    /* The best of many short bursts, as a shared machine only ever slows one down. */
    double best = 0, now = sn_clock_seconds();
    const double stop = now + seconds;
    do {
        const double start = now, operations = target.kernels.fma_peak(200000);
        now = sn_clock_seconds();
        if (now > start && operations / (now - start) > best)
            best = operations / (now - start);
    } while (now < stop);
    return best * 1e-9;
}
