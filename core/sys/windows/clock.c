#include "core/sys/clock.h"

#include "core/sys/windows/win32.h"

double sn_clock_seconds(void)
{
    LARGE_INTEGER now, frequency;
    QueryPerformanceCounter(&now);
    QueryPerformanceFrequency(&frequency);
    return (double)now.QuadPart / (double)frequency.QuadPart;
}

void sn_clock_sleep(double seconds)
{
    Sleep((DWORD)(seconds * 1000 + 0.5));
}
