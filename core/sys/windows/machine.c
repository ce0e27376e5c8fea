/* A job object is what a container or a scheduler limits a process with. */
#include "core/sys/machine.h"

#include "core/base/numbers.h"
#include "core/sys/windows/win32.h"

#include <psapi.h>

uint64_t sn_memory_bytes(void)
{
    MEMORYSTATUSEX memory = { .dwLength = sizeof memory };
    int64_t bytes = GlobalMemoryStatusEx(&memory) ? (int64_t)memory.ullTotalPhys : INT64_MAX;
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION job = { 0 };
    QueryInformationJobObject(NULL, JobObjectExtendedLimitInformation, &job, sizeof job, NULL);
    if (job.BasicLimitInformation.LimitFlags & JOB_OBJECT_LIMIT_PROCESS_MEMORY)
        bytes = sn_min(bytes, (int64_t)job.ProcessMemoryLimit);
    if (job.BasicLimitInformation.LimitFlags & JOB_OBJECT_LIMIT_JOB_MEMORY)
        bytes = sn_min(bytes, (int64_t)job.JobMemoryLimit);
    return (uint64_t)bytes;
}

uint64_t sn_address_space_bytes(void)
{
    return UINT64_MAX;
}

uint64_t sn_peak_resident_bytes(void)
{
    PROCESS_MEMORY_COUNTERS counters = { 0 };
    K32GetProcessMemoryInfo(GetCurrentProcess(), &counters, sizeof counters);
    return counters.PeakWorkingSetSize;
}

uint64_t sn_machine_random(void)
{
    FILETIME now;
    GetSystemTimePreciseAsFileTime(&now);
    return ((uint64_t)now.dwHighDateTime << 32 | now.dwLowDateTime) ^
           ((uint64_t)GetCurrentProcessId() << 42);
}

/* The processors that `start /affinity` left, all in one group, or 0 if it left them all. */
static int count_in_mask(void)
{
    DWORD_PTR mask = 0, whole_group = 0;
    GetProcessAffinityMask(GetCurrentProcess(), &mask, &whole_group);
    return mask == whole_group ? 0 : __builtin_popcountll(mask);
}

bool sn_win32_has_all_processors(void)
{
    return count_in_mask() == 0;
}

/* The rate is in hundredths of a percent of the whole machine. */
static int64_t quota_of_cpus(int64_t installed)
{
    enum { IS_ENABLED = 1, HARD_CAP = 4, MIN_MAX_RATE = 16, WHOLE_MACHINE = 10000 };
    struct {
        DWORD flags, rate;
    } control = { 0 };
    QueryInformationJobObject(NULL, JobObjectCpuRateControlInformation, &control, sizeof control,
                              NULL);
    if (!(control.flags & IS_ENABLED) || !(control.flags & (HARD_CAP | MIN_MAX_RATE)))
        return installed;
    const DWORD most = control.flags & MIN_MAX_RATE ? HIWORD(control.rate) : control.rate;
    return sn_divide_up(most * installed, WHOLE_MACHINE);
}

int sn_cpus_available(void)
{
    const int64_t installed = GetActiveProcessorCount(ALL_PROCESSOR_GROUPS);
    const int64_t allowed = sn_win32_has_all_processors() ? installed : count_in_mask();
    return (int)sn_max(1, sn_min(allowed, quota_of_cpus(installed)));
}
