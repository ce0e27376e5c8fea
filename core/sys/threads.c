#include "core/sys/threads.h"

#include <time.h>

#define STACK_BYTES ((size_t)8 << 20)
#define LONGEST_WAIT_NANOSECONDS 100000000

bool sn_thread_start(sn_thread_id *thread, void *(*run)(void *), void *argument)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    const bool has_started = pthread_create(thread, &attributes, run, argument) == 0;
    pthread_attr_destroy(&attributes);
    return has_started;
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
    pthread_cond_timedwait(condition, &lock->mutex, &deadline);
}

void sn_condition_signal(sn_condition *condition)
{
    pthread_cond_broadcast(condition);
}
