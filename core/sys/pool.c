#include "core/sys/pool.h"

#include <stdalign.h>
#include <stdatomic.h>

#include "core/base/memory.h"
#include "core/base/numbers.h"
#include "core/sys/clock.h"
#include "core/sys/float_mode.h"
#include "core/sys/threads.h"

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

/* Long enough to bridge the serial work between two loops; waking a sleeper costs about as much. */
static const double SPIN_SECONDS = 200e-6;
enum { SPINS_BETWEEN_YIELDS = 256 };

typedef struct {
    /* The tasks that are left of this thread's share: the next in the low half, the end in the
     * high. One word, so that the owner and a thief cannot both take the last one. */
    alignas(SN_ALIGNMENT) _Atomic uint64_t share;
    sn_pool *pool;
    sn_thread_id handle;
} member;

struct sn_pool {
    const sn_allocator *allocator;
    int threads, started;
    bool has_tried_starting;
    sn_lock mutex;
    sn_condition changed;

    /* A cache line can take 200 ns to reach another core, so what is read together shares one. */
    alignas(SN_ALIGNMENT) _Atomic int64_t loops_begun;
    sn_task_fn *run; /* these two are read only after claiming a task, which keeps the loop going */
    const void *context;
    atomic_bool is_closing;
    atomic_int sleepers;
    alignas(SN_ALIGNMENT) _Atomic int64_t loops_ended;
    _Atomic int64_t unfinished;
    double shared_seconds;
    member members[]; /* the first is the caller */
};

static void relax(void)
{
#if defined(__x86_64__)
    _mm_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

/* Spins briefly, then sleeps. The yields give way when threads outnumber CPUs. */
static void await_change(sn_pool *pool, _Atomic int64_t *counter, int64_t seen)
{
    const double give_up = sn_clock_seconds() + SPIN_SECONDS;
    do {
        for (int spin = 0; spin < SPINS_BETWEEN_YIELDS; spin++) {
            if (atomic_load(counter) != seen)
                return;
            relax();
        }
        sn_thread_yield();
    } while (sn_clock_seconds() < give_up);

    sn_lock_acquire(&pool->mutex);
    atomic_fetch_add(&pool->sleepers, 1);
    while (atomic_load(counter) == seen)
        sn_condition_sleep(&pool->changed, &pool->mutex);
    atomic_fetch_sub(&pool->sleepers, 1);
    sn_lock_release(&pool->mutex);
}

static void announce(sn_pool *pool, _Atomic int64_t *counter)
{
    atomic_fetch_add(counter, 1);
    if (atomic_load(&pool->sleepers) == 0)
        return;
    sn_lock_acquire(&pool->mutex);
    sn_condition_signal(&pool->changed);
    sn_lock_release(&pool->mutex);
}

/* The owner takes from the front and a thief from the back. -1 if the share is empty. */
static int64_t claim(member *owner, bool is_thief)
{
    uint64_t share = atomic_load(&owner->share);
    for (;;) {
        const uint64_t next = share & UINT32_MAX, end = share >> 32;
        if (next >= end)
            return -1;
        const uint64_t rest = is_thief ? (end - 1) << 32 | next : share + 1;
        if (atomic_compare_exchange_weak(&owner->share, &share, rest))
            return (int64_t)(is_thief ? end - 1 : next);
    }
}

static void work(sn_pool *pool, int thread)
{
    int64_t finished = 0;
    for (int offset = 0; offset < pool->threads; offset++) {
        member *owner = &pool->members[(thread + offset) % pool->threads];
        for (int64_t task; (task = claim(owner, offset > 0)) >= 0; finished++)
            pool->run(pool->context, task, thread);
    }
    if (finished > 0 && atomic_fetch_sub(&pool->unfinished, finished) == finished)
        announce(pool, &pool->loops_ended);
}

static void *serve(void *argument)
{
    member *self = argument;
    sn_pool *pool = self->pool;
    sn_set_denormal_flushing(true);
    for (;;) {
        const int64_t seen = atomic_load(&pool->loops_begun);
        if (atomic_load(&pool->is_closing))
            return NULL;
        work(pool, (int)(self - pool->members));
        await_change(pool, &pool->loops_begun, seen);
    }
}

static void start_threads(sn_pool *pool)
{
    pool->has_tried_starting = true;
    for (; pool->started + 1 < pool->threads; pool->started++) {
        member *next = &pool->members[pool->started + 1];
        if (!sn_thread_start_for_pool(&next->handle, serve, next))
            break;
    }
}

static size_t pool_size(int threads)
{
    return sizeof(sn_pool) + (size_t)threads * sizeof(member);
}

sn_pool *sn_pool_create(const sn_allocator *allocator, int threads)
{
    sn_pool *pool = sn_alloc_zeroed(allocator, pool_size(threads));
    if (!pool)
        return NULL;
    pool->allocator = allocator;
    pool->threads = threads;
    sn_lock_open(&pool->mutex);
    pool->changed = (sn_condition)SN_CONDITION_START;
    for (int i = 0; i < threads; i++)
        pool->members[i].pool = pool;
    return pool;
}

void sn_pool_destroy(sn_pool *pool)
{
    if (!pool)
        return;
    atomic_store(&pool->is_closing, true);
    announce(pool, &pool->loops_begun);
    for (int i = 1; i <= pool->started; i++)
        sn_thread_join(pool->members[i].handle);
    sn_condition_close(&pool->changed);
    sn_lock_close(&pool->mutex);
    sn_free(pool->allocator, pool, pool_size(pool->threads));
}

static void share_out(sn_pool *pool, int64_t count, sn_task_fn *run, const void *context)
{
    const double start = sn_clock_seconds();
    const int64_t ended = atomic_load(&pool->loops_ended);
    pool->run = run;
    pool->context = context;
    atomic_store(&pool->unfinished, count);
    for (int i = 0; i < pool->threads; i++) {
        const uint64_t next = (uint64_t)sn_divide_up(count * i, pool->threads);
        const uint64_t end = (uint64_t)sn_divide_up(count * (i + 1), pool->threads);
        atomic_store_explicit(&pool->members[i].share, end << 32 | next, memory_order_release);
    }
    announce(pool, &pool->loops_begun);
    if (!pool->has_tried_starting)
        start_threads(pool);
    work(pool, 0);
    await_change(pool, &pool->loops_ended, ended);
    pool->shared_seconds += sn_clock_seconds() - start;
}

void sn_parallel_for(sn_pool *pool, int64_t count, sn_task_fn *run, const void *context)
{
    const uint64_t float_mode = sn_set_denormal_flushing(true);
    if (pool && pool->threads > 1 && count > 1 && count <= UINT32_MAX) {
        share_out(pool, count, run, context);
    } else {
        for (int64_t task = 0; task < count; task++)
            run(context, task, 0);
    }
    sn_restore_float_mode(float_mode);
}

typedef struct {
    sn_task_fn *run;
    const void *context;
    uint64_t float_mode;
} loop_in_mode;

static void run_in_mode(const void *context, int64_t task, int thread)
{
    const loop_in_mode *loop = context;
    sn_restore_float_mode(loop->float_mode);
    loop->run(loop->context, task, thread);
    sn_set_denormal_flushing(true);
}

void sn_parallel_for_with_denormals(sn_pool *pool, int64_t count, sn_task_fn *run,
                                    const void *context)
{
    const loop_in_mode loop = { run, context, sn_set_denormal_flushing(true) };
    sn_parallel_for(pool, count, run_in_mode, &loop);
    sn_restore_float_mode(loop.float_mode);
}

double sn_pool_shared_seconds(const sn_pool *pool)
{
    return pool->shared_seconds;
}
