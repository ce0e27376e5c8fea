#include "core/sys/threads.h"

#include <process.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "core/sys/windows/win32.h"

#define LONGEST_WAIT_MILLISECONDS 100

_Static_assert(sizeof(SRWLOCK) == sizeof(sn_lock), "lock.h stands in for this type");
_Static_assert(sizeof(CONDITION_VARIABLE) == sizeof(sn_condition), "and threads.h for this one");

void sn_lock_open(sn_lock *lock)
{
    InitializeSRWLock((SRWLOCK *)lock);
}

void sn_lock_close(sn_lock *lock)
{
    (void)lock;
}

void sn_lock_acquire(sn_lock *lock)
{
    AcquireSRWLockExclusive((SRWLOCK *)lock);
}

void sn_lock_release(sn_lock *lock)
{
    ReleaseSRWLockExclusive((SRWLOCK *)lock);
}

/* Before Windows 11, a process's threads all start in one group of at most 64 processors. Each new
 * thread counts as the next processor, from the creator's group on, and goes to that one's group.
 */
static void choose_group(HANDLE thread)
{
    static atomic_uint started;
    const WORD groups = GetActiveProcessorGroupCount();
    const bool spans_by_itself =
        GetProcAddress(GetModuleHandleW(L"kernel32.dll"), "SetThreadSelectedCpuSetMasks") != NULL;
    if (groups < 2 || spans_by_itself || !sn_win32_has_all_processors())
        return;
    static atomic_int first_group = -1;
    PROCESSOR_NUMBER here;
    GetCurrentProcessorNumberEx(&here);
    atomic_compare_exchange_strong(&first_group, &(int){ -1 }, here.Group);

    WORD group = (WORD)first_group;
    DWORD place = ++started % GetActiveProcessorCount(ALL_PROCESSOR_GROUPS);
    for (; place >= GetActiveProcessorCount(group); group = (group + 1) % groups)
        place -= GetActiveProcessorCount(group);
    const KAFFINITY whole_group = ~(KAFFINITY)0 >> (64 - GetActiveProcessorCount(group));
    SetThreadGroupAffinity(thread, &(GROUP_AFFINITY){ .Mask = whole_group, .Group = group }, NULL);
}

typedef struct {
    void *(*run)(void *);
    void *argument;
} thread_start;

static unsigned __stdcall enter(void *context)
{
    const thread_start start = *(thread_start *)context;
    free(context);
    /* MinGW gives only the main thread the x87's full precision, which its own functions need. */
    __asm__ volatile("fninit");
    start.run(start.argument);
    return 0;
}

static bool start(sn_thread_id *thread, unsigned stack_bytes, void *(*run)(void *), void *argument)
{
    thread_start *context = malloc(sizeof *context);
    if (!context)
        return false;
    *context = (thread_start){ run, argument };
    *thread = (HANDLE)_beginthreadex(NULL, stack_bytes, enter, context,
                                     STACK_SIZE_PARAM_IS_A_RESERVATION, NULL);
    if (*thread)
        choose_group(*thread);
    else
        free(context);
    return *thread != NULL;
}

bool sn_thread_start(sn_thread_id *thread, void *(*run)(void *), void *argument)
{
    return start(thread, SN_STACK_BYTES, run, argument);
}

bool sn_thread_start_for_pool(sn_thread_id *thread, void *(*run)(void *), void *argument)
{
    return start(thread, SN_POOL_STACK_BYTES, run, argument);
}

void sn_thread_join(sn_thread_id thread)
{
    WaitForSingleObject(thread, INFINITE);
    CloseHandle(thread);
}

void sn_thread_yield(void)
{
    SwitchToThread();
}

void sn_condition_wait(sn_condition *condition, sn_lock *lock)
{
    SleepConditionVariableSRW((CONDITION_VARIABLE *)condition, (SRWLOCK *)lock,
                              LONGEST_WAIT_MILLISECONDS, 0);
}

void sn_condition_sleep(sn_condition *condition, sn_lock *lock)
{
    SleepConditionVariableSRW((CONDITION_VARIABLE *)condition, (SRWLOCK *)lock, INFINITE, 0);
}

void sn_condition_signal(sn_condition *condition)
{
    WakeAllConditionVariable((CONDITION_VARIABLE *)condition);
}

void sn_condition_close(sn_condition *condition)
{
    (void)condition;
}
