/* The processor that runs a schedule, and what one of its threads gives to a step. */
#ifndef SN_CPU_SCHEDULE_THREAD_H
#define SN_CPU_SCHEDULE_THREAD_H

#include "core/engine/cpu/schedule/view.h"
#include "core/engine/cpu/target.h"
#include "core/sys/pool.h"

/* Once true, it stays true for the rest of the run. Any thread may ask. */
typedef bool sn_stop_fn(const void *context);

typedef struct {
    sn_target target;
    const sn_gemm_config *blas; /* on the blas backend, this takes the place of the float32 GEMM */
    sn_pool *pool;
    int threads;
    sn_stop_fn *must_stop;
    const void *stop_context;
    bool keeps_weights; /* false: each step packs its weights as it runs, and drops them */
} sn_cpu;

typedef struct {
    const sn_cpu *cpu;
    const sn_kernels *kernels;
    char *scratch; /* as much as the step asked for, aligned */
    /* What the scratch holds from this thread's last task, in the step's own terms. It starts at
     * -1. */
    int64_t *held;
    const uintptr_t *windows; /* in a chain: where each windowed buffer would start */
} sn_thread;

/* For a task's own loop, where its length is not bounded by the size of the tensors. */
static inline bool sn_must_stop(const sn_thread *thread)
{
    return thread->cpu->must_stop(thread->cpu->stop_context);
}

/* Of a byte that need not exist, for prefetching. */
static inline uintptr_t sn_buffer_address(const sn_buffer *buffer, int64_t offset,
                                          const sn_thread *thread)
{
    const uintptr_t start =
        buffer->window ? thread->windows[buffer->window] : (uintptr_t)buffer->bytes;
    return start + (uintptr_t)offset;
}

/* A step that can run in bands must find its activations through this. */
static inline void *sn_buffer_at(const sn_buffer *buffer, int64_t offset, const sn_thread *thread)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): a window's buffer starts outside any object. */
    return (void *)sn_buffer_address(buffer, offset, thread);
}

#endif
