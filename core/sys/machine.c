#include "core/sys/machine.h"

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
#elif defined(__aarch64__)
    features |= SN_CPU_NEON;
#ifdef __linux__
    if (getauxval(AT_HWCAP) & HWCAP_ASIMDDP)
        features |= SN_CPU_NEON_DOT;
#endif
#endif
    return features;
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
