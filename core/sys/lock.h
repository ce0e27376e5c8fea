/* Mutual exclusion between threads. */
#ifndef SN_SYS_LOCK_H
#define SN_SYS_LOCK_H

/* clang-format off */
#ifdef _WIN32
typedef void *sn_system_lock; /* an SRWLOCK, without all of windows.h */
#define SN_LOCK_START { 0 }
#else
#include <pthread.h>
typedef pthread_mutex_t sn_system_lock;
#define SN_LOCK_START { PTHREAD_MUTEX_INITIALIZER }
#endif
/* clang-format on */

/* A static one starts as SN_LOCK_START, and is neither opened nor closed. */
typedef struct {
    sn_system_lock system;
} sn_lock;

void sn_lock_open(sn_lock *lock);
void sn_lock_close(sn_lock *lock);
void sn_lock_acquire(sn_lock *lock);
void sn_lock_release(sn_lock *lock);

#endif
