#include "core/sys/machine.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/resource.h>
#include <unistd.h>

#include "core/base/numbers.h"
#include "core/sys/posix/linux/quota.h"
#include "core/sys/system.h"

#ifdef __aarch64__
unsigned sn_system_arm_features(void)
{
    unsigned features = 0;
    if (getauxval(AT_HWCAP) & HWCAP_ASIMDDP)
        features |= SN_CPU_NEON_DOT;
    if (getauxval(AT_HWCAP2) & HWCAP2_I8MM)
        features |= SN_CPU_NEON_I8MM;
    if (getauxval(AT_HWCAP2) & HWCAP2_BF16)
        features |= SN_CPU_NEON_BF16;
    return features;
}
#endif

int64_t sn_system_cache_bytes(unsigned level)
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

uint64_t sn_memory_bytes(void)
{
    const long pages = sysconf(_SC_PHYS_PAGES);
    const int64_t installed = pages > 0 ? (int64_t)pages * sysconf(_SC_PAGESIZE) : INT64_MAX;
    return (uint64_t)sn_min(installed, sn_quota_of_memory(""));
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

int sn_cpus_available(void)
{
    cpu_set_t mask;
    const bool has_mask = sched_getaffinity(0, sizeof mask, &mask) == 0;
    const int64_t allowed = has_mask ? CPU_COUNT(&mask) : sysconf(_SC_NPROCESSORS_ONLN);
    return (int)sn_max(1, sn_min(allowed, sn_quota_of_cpus("")));
}
