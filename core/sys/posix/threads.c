#include "core/sys/threads.h"

#include <sched.h>
#include <signal.h>
#include <time.h>

#include "core/sys/system.h"

#define LONGEST_WAIT_NANOSECONDS 100000000

void sn_lock_open(sn_lock *lock)
{
    pthread_mutex_init(&lock->system, NULL);
}

void sn_lock_close(sn_lock *lock)
{
    pthread_mutex_destroy(&lock->system);
}

void sn_lock_acquire(sn_lock *lock)
{
    pthread_mutex_lock(&lock->system);
}

void sn_lock_release(sn_lock *lock)
{
    pthread_mutex_unlock(&lock->system);
}

static bool start(sn_thread_id *thread, size_t stack_bytes, void *(*run)(void *), void *argument)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, stack_bytes);
    const bool has_started = pthread_create(thread, &attributes, run, argument) == 0;
    pthread_attr_destroy(&attributes);
    return has_started;
}

bool sn_thread_start(sn_thread_id *thread, void *(*run)(void *), void *argument)
{
    return start(thread, SN_STACK_BYTES, run, argument);
}

bool sn_thread_start_for_pool(sn_thread_id *thread, void *(*run)(void *), void *argument)
{
    /* Signals are the host program's business, so the thread inherits a full mask. */
    sigset_t all, old;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &old);
    const bool has_started = start(thread, SN_POOL_STACK_BYTES, run, argument);
    pthread_sigmask(SIG_SETMASK, &old, NULL);
    return has_started;
}

void sn_thread_yield(void)
{
    sched_yield();
}

void sn_thread_join(sn_thread_id thread)
{
    pthread_join(thread, NULL);
}

void sn_condition_wait(sn_condition *condition, sn_lock *lock)
{
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_nsec += LONGEST_WAIT_NANOSECONDS;
    deadline.tv_sec += deadline.tv_nsec / 1000000000;
    deadline.tv_nsec %= 1000000000;
    pthread_cond_timedwait(condition, &lock->system, &deadline);
}

void sn_condition_signal(sn_condition *condition)
{
    pthread_cond_broadcast(condition);
}

void sn_condition_sleep(sn_condition *condition, sn_lock *lock)
{
    pthread_cond_wait(condition, &lock->system);
}

void sn_condition_close(sn_condition *condition)
{
    pthread_cond_destroy(condition);
}
