#include "core/sys/machine.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/numbers.h"
#include "core/sys/environment.h"
#include "core/sys/system.h"

#ifdef __x86_64__
#include <cpuid.h>
#endif

#ifdef __x86_64__
/* Not every compiler that we support knows this one by name. */
static bool has_avx_vnni(void)
{
    unsigned a = 0, b = 0, c = 0, d = 0;
    return __get_cpuid_count(7, 1, &a, &b, &c, &d) && (a >> 4 & 1);
}

static unsigned features_of_zen(void)
{
    enum { ZEN_3_AND_4 = 0x19, ZEN_5 = 0x1A };
    unsigned a = 0, b = 0, c = 0, d = 0;
    if (!__builtin_cpu_is("amd") || !__get_cpuid(1, &a, &b, &c, &d))
        return 0;
    const unsigned family = (a >> 8 & 15) + (a >> 20 & 255);
    if (family == ZEN_5)
        return SN_CPU_SPARE_ADDERS | SN_CPU_WIDE_UNITS;
    return family == ZEN_3_AND_4 ? SN_CPU_SPARE_ADDERS : 0;
}
#endif

unsigned sn_cpu_features(void)
{
    unsigned features = 0;
#if defined(__x86_64__)
    /* These also check that the system saves the wide registers. */
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        features |= SN_CPU_AVX2;
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
        __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl"))
        features |= SN_CPU_AVX512;
    if (__builtin_cpu_supports("avx512vnni"))
        features |= SN_CPU_AVX512_VNNI;
    if (__builtin_cpu_supports("avx512vbmi"))
        features |= SN_CPU_AVX512_VBMI;
    if (__builtin_cpu_supports("avx512bf16"))
        features |= SN_CPU_AVX512_BF16;
    if (has_avx_vnni())
        features |= SN_CPU_AVX_VNNI;
    /* Intel's cores are fast in bfloat16 only through AMX. */
    if (__builtin_cpu_is("intel"))
        features |= SN_CPU_SLOW_BF16;
    features |= features_of_zen();
#elif defined(__aarch64__)
    features |= SN_CPU_NEON | sn_system_arm_features();
#endif
    return features;
}

#if defined(__x86_64__)
/* AMD and Intel list their caches alike, in different leaves. */
static int64_t cache_bytes(unsigned level)
{
    enum { NONE = 0, INSTRUCTIONS = 2, MOST_CACHES = 8 };
    const unsigned leaf = __builtin_cpu_is("amd") ? 0x8000001D : 4;
    unsigned a = 0, b = 0, c = 0, d = 0;
    for (unsigned i = 0; i < MOST_CACHES && __get_cpuid_count(leaf, i, &a, &b, &c, &d); i++) {
        if ((a & 31) == NONE)
            break;
        const int64_t ways = (b >> 22) + 1, partitions = (b >> 12 & 1023) + 1,
                      line = (b & 4095) + 1;
        if ((a & 31) != INSTRUCTIONS && (a >> 5 & 7) == level)
            return ways * partitions * line * ((int64_t)c + 1);
    }
    return 0;
}
#else
static int64_t cache_bytes(unsigned level)
{
    return sn_system_cache_bytes(level);
}
#endif

sn_cache_sizes sn_cpu_caches(void)
{
    const int64_t l1 = cache_bytes(1), l2 = cache_bytes(2);
    /* A larger second level than this is shared by several cores. */
    return (sn_cache_sizes){ l1 > 0 ? sn_clamp(l1, 16 << 10, 128 << 10) : 32 << 10,
                             l2 > 0 ? sn_clamp(l2, 256 << 10, 2 << 20) : 512 << 10 };
}

/* OpenMP allows a list, "4,2", of which the first is for the outermost level. */
static int64_t count_in_environment(const char *name)
{
    const char *text = sn_environment_get(name);
    char *end;
    const int64_t count = strtoll(text ? text : "", &end, 10);
    end += strspn(end, " \t\r\n");
    return count > 0 && (*end == '\0' || *end == ',') ? count : INT64_MAX;
}

int sn_cpu_count(void)
{
    static const char *const limits[] = { "OMP_NUM_THREADS", "OMP_THREAD_LIMIT",
                                          "SLURM_CPUS_PER_TASK" };
    int64_t cpus = sn_cpus_available();
    for (int i = 0; i < SN_COUNT_OF(limits); i++)
        cpus = sn_min(cpus, count_in_environment(limits[i]));
    return (int)cpus;
}
