/* Threads with a job of their own, and waiting for them. Parallel loops are in pool.h. */
#ifndef SN_SYS_THREADS_H
#define SN_SYS_THREADS_H

#include <stdbool.h>

#include "core/sys/lock.h"

typedef pthread_t sn_thread_id;

/* False if the system refuses another thread. */
bool sn_thread_start(sn_thread_id *thread, void *(*run)(void *), void *argument);
void sn_thread_join(sn_thread_id thread);

typedef pthread_cond_t sn_condition;
#define SN_CONDITION_START PTHREAD_COND_INITIALIZER

/* Lets go of the lock until the condition is signalled, or for a tenth of a second at most. */
void sn_condition_wait(sn_condition *condition, sn_lock *lock);
void sn_condition_signal(sn_condition *condition);

#endif
