#include "core/sys/machine.h"

#include <sys/resource.h>
#include <sys/sysctl.h>

#include "core/base/numbers.h"
#include "core/sys/system.h"

/* 0 if this version of the system does not know the name. Values have 32 or 64 bits, and Macs put
 * the low ones first. */
static int64_t ask(const char *name)
{
    int64_t value = 0;
    size_t size = sizeof value;
    return sysctlbyname(name, &value, &size, NULL, 0) == 0 ? value : 0;
}

unsigned sn_system_arm_features(void)
{
    unsigned features = 0;
    if (ask("hw.optional.arm.FEAT_DotProd"))
        features |= SN_CPU_NEON_DOT;
    if (ask("hw.optional.arm.FEAT_I8MM"))
        features |= SN_CPU_NEON_I8MM;
    if (ask("hw.optional.arm.FEAT_BF16"))
        features |= SN_CPU_NEON_BF16;
    return features;
}

/* Level 0 is that of the performance cores, whose clusters share their second cache. */
int64_t sn_system_cache_bytes(unsigned level)
{
    const int64_t bytes =
        level == 1 ? ask("hw.perflevel0.l1dcachesize")
                   : ask("hw.perflevel0.l2cachesize") / sn_max(ask("hw.perflevel0.cpusperl2"), 1);
    return bytes > 0 ? bytes : ask(level == 1 ? "hw.l1dcachesize" : "hw.l2cachesize");
}

uint64_t sn_memory_bytes(void)
{
    const int64_t installed = ask("hw.memsize");
    return installed > 0 ? (uint64_t)installed : INT64_MAX;
}

/* macOS counts it in bytes. */
uint64_t sn_peak_resident_bytes(void)
{
    struct rusage usage;
    return getrusage(RUSAGE_SELF, &usage) == 0 ? (uint64_t)usage.ru_maxrss : 0;
}

int sn_cpus_available(void)
{
    return (int)sn_max(1, ask("hw.activecpu"));
}
