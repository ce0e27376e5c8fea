#include "core/sys/machine.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "core/base/numbers.h"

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
    return pages > 0 ? (uint64_t)pages * (uint64_t)sysconf(_SC_PAGESIZE) : UINT64_MAX;
}

uint64_t sn_address_space_bytes(void)
{
    struct rlimit limit;
    const bool is_limited = getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
    return is_limited ? limit.rlim_cur : UINT64_MAX;
}

#if defined(__EMSCRIPTEN__)
int sn_cpu_count(void)
{
    return 1;
}
#elif defined(__linux__)
/* Reads up to two numbers from a cgroup's file. Anything else, such as "max", reads as 0. */
static void read_numbers(const char *root, const char *group, const char *name, int64_t *numbers)
{
    char path[PATH_MAX + 64], line[64] = "";
    snprintf(path, sizeof path, "%s%s/%s", root, group, name);
    FILE *file = fopen(path, "re");
    if (file && !fgets(line, sizeof line, file))
        line[0] = '\0';
    if (file)
        fclose(file);
    char *end = NULL;
    numbers[0] = strtoll(line, &end, 10);
    numbers[1] = strtoll(end, NULL, 10);
}

static int64_t group_quota(const char *group, bool is_version_2)
{
    int64_t quota[2], period[2];
    if (is_version_2) {
        read_numbers("/sys/fs/cgroup", group, "cpu.max", quota);
        period[0] = quota[1];
    } else {
        read_numbers("/sys/fs/cgroup/cpu", group, "cpu.cfs_quota_us", quota);
        read_numbers("/sys/fs/cgroup/cpu", group, "cpu.cfs_period_us", period);
    }
    return quota[0] > 0 && period[0] > 0 ? sn_divide_up(quota[0], period[0]) : INT_MAX;
}

/* A quota on any group from ours up to the root binds us. Cuts `group` short as it climbs. */
static int64_t tightest_quota(char *group, bool is_version_2)
{
    int64_t cpus = group_quota(group, is_version_2);
    for (char *slash = strrchr(group, '/'); slash; slash = strrchr(group, '/')) {
        *slash = '\0';
        cpus = sn_min(cpus, group_quota(group, is_version_2));
    }
    return cpus;
}

/* Lines are "ID:CONTROLLERS:PATH", with no controllers under version 2. */
static int64_t cgroup_cpus(void)
{
    int64_t cpus = INT_MAX;
    char line[PATH_MAX];
    FILE *groups = fopen("/proc/self/cgroup", "re");
    while (groups && fgets(line, sizeof line, groups)) {
        line[strcspn(line, "\n")] = '\0';
        const char *controllers = strchr(line, ':');
        char *path = controllers ? strchr(controllers + 1, ':') : NULL;
        if (!path)
            continue;
        const bool is_version_2 = path == controllers + 1;
        if (is_version_2 || !strncmp(controllers, ":cpu,", 5) || !strncmp(controllers, ":cpu:", 5))
            cpus = sn_min(cpus, tightest_quota(path + 1, is_version_2));
    }
    if (groups)
        fclose(groups);
    return cpus;
}

int sn_cpu_count(void)
{
    cpu_set_t allowed;
    const bool has_mask = sched_getaffinity(0, sizeof allowed, &allowed) == 0;
    const int64_t cpus = has_mask ? CPU_COUNT(&allowed) : sysconf(_SC_NPROCESSORS_ONLN);
    return (int)sn_max(1, sn_min(cpus, cgroup_cpus()));
}
#else
int sn_cpu_count(void)
{
    return (int)sn_max(1, sysconf(_SC_NPROCESSORS_ONLN));
}
#endif
