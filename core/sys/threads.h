/* Threads with a job of their own, and waiting for them. Parallel loops are in pool.h. */
#ifndef SN_SYS_THREADS_H
#define SN_SYS_THREADS_H

#include <stdbool.h>

#include "core/sys/lock.h"

#ifdef _WIN32
typedef void *sn_thread_id; /* a HANDLE */
typedef void *sn_condition; /* a CONDITION_VARIABLE */
#define SN_CONDITION_START NULL
#else
typedef pthread_t sn_thread_id;
typedef pthread_cond_t sn_condition;
#define SN_CONDITION_START PTHREAD_COND_INITIALIZER
#endif

/* False if the system refuses another thread. */
bool sn_thread_start(sn_thread_id *thread, void *(*run)(void *), void *argument);
/* The same for a thread that only computes: its stack is small, and it takes no signals. */
bool sn_thread_start_for_pool(sn_thread_id *thread, void *(*run)(void *), void *argument);
void sn_thread_join(sn_thread_id thread);
/* Gives the CPU to a thread that is waiting for one, if there is any. */
void sn_thread_yield(void);

/* Lets go of the lock until the condition is signalled, or for a tenth of a second at most. */
void sn_condition_wait(sn_condition *condition, sn_lock *lock);
/* The same without a time limit. */
void sn_condition_sleep(sn_condition *condition, sn_lock *lock);
/* Wakes all who wait. */
void sn_condition_signal(sn_condition *condition);
void sn_condition_close(sn_condition *condition);

#endif
