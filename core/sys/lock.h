/* Mutual exclusion between the workers of one model. */
#ifndef SN_SYS_LOCK_H
#define SN_SYS_LOCK_H

#include <pthread.h>

typedef struct {
    pthread_mutex_t mutex;
} sn_lock;

static inline void sn_lock_open(sn_lock *lock)
{
    pthread_mutex_init(&lock->mutex, NULL);
}

static inline void sn_lock_close(sn_lock *lock)
{
    pthread_mutex_destroy(&lock->mutex);
}

static inline void sn_lock_acquire(sn_lock *lock)
{
    pthread_mutex_lock(&lock->mutex);
}

static inline void sn_lock_release(sn_lock *lock)
{
    pthread_mutex_unlock(&lock->mutex);
}

#endif
