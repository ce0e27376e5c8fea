#include "core/sys/machine.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "core/base/numbers.h"
#include "core/sys/quota.h"

#ifdef __linux__
#include <sched.h>
#include <sys/auxv.h>
#endif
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

static bool is_zen_3_or_4(void)
{
    unsigned a = 0, b = 0, c = 0, d = 0;
    return __builtin_cpu_is("amd") && __get_cpuid(1, &a, &b, &c, &d) &&
           (a >> 8 & 15) + (a >> 20 & 255) == 0x19;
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
    if (is_zen_3_or_4())
        features |= SN_CPU_SPARE_ADDERS;
#elif defined(__aarch64__)
    features |= SN_CPU_NEON;
#ifdef __linux__
    if (getauxval(AT_HWCAP) & HWCAP_ASIMDDP)
        features |= SN_CPU_NEON_DOT;
    if (getauxval(AT_HWCAP2) & HWCAP2_I8MM)
        features |= SN_CPU_NEON_I8MM;
    if (getauxval(AT_HWCAP2) & HWCAP2_BF16)
        features |= SN_CPU_NEON_BF16;
#endif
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
#elif defined(__linux__)
static int64_t cache_bytes(unsigned level)
{
    /* The first level has one cache of data and one of instructions. */
    FILE *file = fopen(level == 1 ? "/sys/devices/system/cpu/cpu0/cache/index0/size"
                                  : "/sys/devices/system/cpu/cpu0/cache/index2/size",
                       "re");
    char kibibytes[16] = "";
    if (file && !fgets(kibibytes, sizeof kibibytes, file))
        kibibytes[0] = '\0';
    if (file)
        fclose(file);
    return (int64_t)strtol(kibibytes, NULL, 10) << 10;
}
#else
static int64_t cache_bytes(unsigned level)
{
    (void)level;
    return 0;
}
#endif

sn_cache_sizes sn_cpu_caches(void)
{
    const int64_t l1 = cache_bytes(1), l2 = cache_bytes(2);
    /* A larger second level than this is shared by several cores. */
    return (sn_cache_sizes){ l1 > 0 ? sn_clamp(l1, 16 << 10, 128 << 10) : 32 << 10,
                             l2 > 0 ? sn_clamp(l2, 256 << 10, 2 << 20) : 512 << 10 };
}

uint64_t sn_memory_bytes(void)
{
    const long pages = sysconf(_SC_PHYS_PAGES);
    const int64_t installed = pages > 0 ? (int64_t)pages * sysconf(_SC_PAGESIZE) : INT64_MAX;
    return (uint64_t)sn_min(installed, sn_quota_of_memory(""));
}

uint64_t sn_address_space_bytes(void)
{
    struct rlimit limit;
    const bool is_limited = getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
    return is_limited ? limit.rlim_cur : UINT64_MAX;
}

/* Linux's getrusage also counts what the parent held when it forked this process. */
uint64_t sn_peak_resident_bytes(void)
{
    static const char field[] = "VmHWM:";
    uint64_t kib = 0;
    char line[256];
    FILE *status = fopen("/proc/self/status", "r");
    while (status && kib == 0 && fgets(line, sizeof line, status))
        if (strncmp(line, field, strlen(field)) == 0)
            kib = strtoull(line + strlen(field), NULL, 10);
    if (status)
        fclose(status);
    struct rusage usage;
    if (kib == 0 && getrusage(RUSAGE_SELF, &usage) == 0)
        kib = (uint64_t)usage.ru_maxrss;
    return kib * 1024;
}

uint64_t sn_machine_random(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return ((uint64_t)now.tv_sec * 1000000000U + (uint64_t)now.tv_nsec) ^
           ((uint64_t)getpid() << 42);
}

static int64_t allowed_cpus(void)
{
#if defined(__EMSCRIPTEN__)
    return 1;
#elif defined(__linux__)
    cpu_set_t allowed;
    const bool has_mask = sched_getaffinity(0, sizeof allowed, &allowed) == 0;
    return has_mask ? CPU_COUNT(&allowed) : sysconf(_SC_NPROCESSORS_ONLN);
#else
    return sysconf(_SC_NPROCESSORS_ONLN);
#endif
}

int sn_cpus_available(void)
{
    return (int)sn_max(1, sn_min(allowed_cpus(), sn_quota_of_cpus("")));
}

/* OpenMP allows a list, "4,2", of which the first is for the outermost level. */
static int64_t count_in_environment(const char *name)
{
    const char *text = getenv(name);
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
