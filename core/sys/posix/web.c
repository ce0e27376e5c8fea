/* What a web page has in place of a system's folder: one thread, and no libraries to open. */
#include <unistd.h>

#include "core/sys/library.h"
#include "core/sys/system.h"

const sn_naming_rules sn_system_naming = { .ignores_case = false };

int64_t sn_system_cache_bytes(unsigned level)
{
    (void)level;
    return 0;
}

uint64_t sn_memory_bytes(void)
{
    const long pages = sysconf(_SC_PHYS_PAGES);
    return pages > 0 ? (uint64_t)pages * (uint64_t)sysconf(_SC_PAGESIZE) : INT64_MAX;
}

uint64_t sn_peak_resident_bytes(void)
{
    return 0;
}

int sn_cpus_available(void)
{
    return 1;
}

sn_phrase sn_library_file(const char *name)
{
    return sn_phrase_format("%s", name);
}

sn_phrase sn_library_advice(const char *package)
{
    (void)package;
    return sn_phrase_format("a web page cannot load libraries");
}
