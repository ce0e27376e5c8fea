/* The thread pool, the recycler, views, and the placing of buffers. */
#include <stdatomic.h>
#include <stdlib.h>

#include "core/base/memory.h"
#include "core/base/recycler.h"
#include "core/engine/runtime/placement.h"
#include "core/sys/pool.h"
#include "tests/unit/harness.h"

enum { MOST_TASKS = 40, MOST_THREADS = 5 };

typedef struct {
    int threads;
    int runs[MOST_TASKS]; /* not atomic: the end of a loop must publish them */
    atomic_bool is_busy[MOST_THREADS], has_clashed;
} tally;

static void count_task(const void *context, int64_t task, int thread)
{
    tally *counts = (tally *)context;
    if (thread >= counts->threads || atomic_exchange(&counts->is_busy[thread], true)) {
        counts->has_clashed = true;
        return;
    }
    counts->runs[task]++;
    counts->is_busy[thread] = false;
}

static void the_pool_runs_each_task_of_many_short_loops_once(sn_test *t)
{
    for (int threads = 1; threads <= MOST_THREADS; threads++) {
        sn_pool *pool = sn_pool_create(NULL, threads);
        for (int loop = 0; loop < 3000; loop++) {
            tally counts = { .threads = threads };
            const int64_t count = sn_test_between(t, 0, MOST_TASKS);
            sn_parallel_for(pool, count, count_task, &counts);
            SN_EXPECT(t, !counts.has_clashed);
            for (int task = 0; task < MOST_TASKS; task++)
                SN_EXPECT(t, counts.runs[task] == (task < count));
        }
        sn_pool_destroy(pool);
    }
}

static void the_pool_leaves_its_callers_denormals_alone(sn_test *t)
{
    tally counts = { .threads = 1 };
    sn_parallel_for(NULL, 1, count_task, &counts);
    volatile float tiny = 0x1p-126F;
    tiny /= 4;
    SN_EXPECT(t, counts.runs[0] == 1 && tiny * 4 == 0x1p-126F);
}

typedef struct {
    int requests;
    size_t held;
} ledger;

static void *allocate_counted(void *context, size_t size, size_t alignment)
{
    ledger *books = context;
    books->requests++;
    books->held += size;
    return aligned_alloc(alignment, size);
}

static void release_counted(void *context, void *memory, size_t size)
{
    ((ledger *)context)->held -= size;
    free(memory);
}

static bool run_job(sn_recycler *recycler, const size_t *sizes, int count)
{
    char *blocks[16];
    bool has_all = true;
    sn_recycler_begin_job(recycler);
    for (int i = 0; i < count; i++) {
        blocks[i] = sn_alloc(&recycler->allocator, sizes[i]);
        has_all &= blocks[i] != NULL;
        if (blocks[i])
            blocks[i][0] = blocks[i][sizes[i] - 1] = 1;
    }
    for (int i = 0; i < count; i++)
        sn_free(&recycler->allocator, blocks[i], sizes[i]);
    return has_all;
}

static void a_repeated_job_asks_for_no_new_memory(sn_test *t)
{
    ledger books = { 0 };
    const sn_allocator source = { allocate_counted, release_counted, &books };
    sn_recycler recycler;
    sn_recycler_open(&recycler, &source, UINT64_MAX);
    for (int job = 0; job < 50; job++) {
        size_t sizes[16];
        for (int i = 0; i < SN_COUNT_OF(sizes); i++)
            sizes[i] = (size_t)sn_test_between(t, 1, (int64_t)32 << i);
        SN_EXPECT(t, run_job(&recycler, sizes, SN_COUNT_OF(sizes)));
        const int requests = books.requests;
        SN_EXPECT(t, run_job(&recycler, sizes, SN_COUNT_OF(sizes)));
        SN_EXPECT(t, books.requests == requests && books.held == recycler.held);
        SN_EXPECT(t, books.held < 8 << 20); /* what old jobs used has gone back */
    }
    sn_recycler_close(&recycler);
    SN_EXPECT(t, books.held == 0);
}

static void the_recycler_gives_up_spares_before_it_meets_its_limit(sn_test *t)
{
    sn_recycler recycler;
    sn_recycler_open(&recycler, NULL, 4096);
    SN_EXPECT(t, run_job(&recycler, (size_t[]){ 2048, 1024 }, 2));
    SN_EXPECT(t, run_job(&recycler, (size_t[]){ 4096 }, 1) && !recycler.hit_limit);
    SN_EXPECT(t, !run_job(&recycler, (size_t[]){ 4096, 1 }, 2) && recycler.hit_limit);
    SN_EXPECT(t, run_job(&recycler, (size_t[]){ 1 }, 1) && !recycler.hit_limit);
    sn_recycler_close(&recycler);
}

static int64_t position_of(const sn_view *view, int64_t index)
{
    int64_t position = view->offset;
    for (int axis = view->rank - 1; axis >= 0; index /= view->dims[axis], axis--)
        position += index % view->dims[axis] * view->strides[axis];
    return position;
}

/* Transposed, and then perhaps cut, reversed or broadcast along each axis. */
static sn_view random_view(sn_test *t)
{
    sn_tensor shape = { .type = SN_FLOAT32, .rank = (int)sn_test_between(t, 0, 4) };
    sn_axis_order order = { { 0 } };
    for (int axis = 0; axis < shape.rank; axis++) {
        shape.dims[axis] = sn_test_between(t, 1, 4);
        const int64_t other = sn_test_between(t, 0, 1) ? axis : sn_test_between(t, 0, axis);
        order.axes[axis] = order.axes[other];
        order.axes[other] = axis;
    }
    sn_view view = sn_view_packed(&shape, order);
    for (int axis = 0; axis < view.rank; axis++) {
        const int64_t size = view.dims[axis], change = sn_test_between(t, 0, 7);
        if (change == 0)
            view = sn_view_slice(&view, axis, 0, sn_divide_up(size, 2), 2);
        else if (change == 1)
            view = sn_view_slice(&view, axis, size - 1, size, -1);
        else if (change == 2)
            view.strides[axis] = 0;
    }
    return view;
}

static sn_tensor random_shape_of(sn_test *t, int64_t count)
{
    sn_tensor shape = { .type = SN_FLOAT32, .rank = (int)sn_test_between(t, count > 1, 5) };
    for (int axis = 0; axis < shape.rank; axis++) {
        int64_t size = axis + 1 < shape.rank ? sn_test_between(t, 1, count) : count;
        while (count % size != 0)
            size--;
        shape.dims[axis] = size;
        count /= size;
    }
    return shape;
}

/* Each stride can only be the step to that axis's second element. */
static bool has_strides_for(const sn_view *view, const sn_tensor *shape)
{
    sn_view only = sn_view_packed(shape, sn_order_plain(shape->rank));
    only.offset = view->offset;
    for (int axis = 0; axis < only.rank; axis++)
        only.strides[axis] = position_of(view, only.strides[axis]) - view->offset;
    for (int64_t i = 0; i < sn_view_count(view); i++)
        if (position_of(&only, i) != position_of(view, i))
            return false;
    return true;
}

static void a_view_is_reshaped_whenever_strides_can_do_it(sn_test *t)
{
    for (int round = 0; round < 20000; round++) {
        const sn_view view = random_view(t);
        const sn_tensor shape = random_shape_of(t, sn_view_count(&view));
        sn_view reshaped;
        const bool is_reshaped = sn_view_reshape(&view, &shape, &reshaped);
        SN_EXPECT_THAT(t, is_reshaped == has_strides_for(&view, &shape), "round %d", round);
        bool is_dense = true;
        for (int64_t i = 0; i < sn_view_count(&view); i++) {
            SN_EXPECT(t, !is_reshaped || position_of(&reshaped, i) == position_of(&view, i));
            is_dense &= position_of(&view, i) == view.offset + i;
        }
        SN_EXPECT(t, sn_view_is_dense(&view) == is_dense);
    }
}

static size_t place(sn_test *t, sn_buffer *buffers, int count, size_t most_slot_bytes)
{
    for (int i = 0; i < count; i++)
        buffers[i].next = i + 1 < count ? &buffers[i + 1] : NULL;
    sn_arena scratch = { 0 };
    size_t size = 0;
    SN_EXPECT(t, sn_place_buffers(buffers, most_slot_bytes, &scratch, &size));
    sn_arena_clear(&scratch);
    return size;
}

static bool clash(const sn_buffer *a, const sn_buffer *b)
{
    return a->first_step <= b->last_step && b->first_step <= a->last_step &&
           a->offset < b->offset + b->size && b->offset < a->offset + a->size;
}

static void buffers_that_are_alive_together_never_overlap(sn_test *t)
{
    static sn_buffer buffers[3000];
    for (int round = 0; round < 200; round++) {
        const int count = round < 3 ? SN_COUNT_OF(buffers) : (int)sn_test_between(t, 1, 60);
        const int64_t sizes = sn_test_between(t, 1, 30);
        for (int i = 0; i < count; i++) {
            buffers[i] = (sn_buffer){ .size = (size_t)sn_test_between(t, 1, sizes) * 37 };
            buffers[i].first_step = (int)sn_test_between(t, 0, 30);
            buffers[i].last_step = buffers[i].first_step + (int)sn_test_between(t, 0, 12);
        }
        const size_t size = place(t, buffers, count, round % 2 ? 20000 : 0);
        for (const sn_buffer *a = buffers; a; a = a->next) {
            SN_EXPECT(t, a->offset % SN_ALIGNMENT == 0 && a->offset + a->size <= size);
            for (const sn_buffer *b = a->next; b; b = b->next)
                SN_EXPECT(t, !clash(a, b));
        }
    }
}

static void a_chain_takes_turns_in_two_places(sn_test *t)
{
    sn_buffer buffers[50];
    for (int i = 0; i < SN_COUNT_OF(buffers); i++)
        buffers[i] = (sn_buffer){ .size = 1024, .first_step = i, .last_step = i + 1 };
    SN_EXPECT(t, place(t, buffers, SN_COUNT_OF(buffers), 0) == 2048);
}

static void buffers_of_other_sizes_share_a_place_only_if_memory_is_short(sn_test *t)
{
    sn_buffer buffers[] = {
        { .size = 4096, .first_step = 0, .last_step = 0 },
        { .size = 1024, .first_step = 1, .last_step = 1 },
        { .size = 4096, .first_step = 2, .last_step = 2 },
    };
    SN_EXPECT(t, place(t, buffers, SN_COUNT_OF(buffers), 5120) == 5120);
    SN_EXPECT(t, buffers[2].offset == buffers[0].offset);
    SN_EXPECT(t, place(t, buffers, SN_COUNT_OF(buffers), 5119) == 4096);
}

int main(void)
{
    static const sn_test_case cases[] = {
        SN_TEST_CASE(the_pool_runs_each_task_of_many_short_loops_once),
        SN_TEST_CASE(the_pool_leaves_its_callers_denormals_alone),
        SN_TEST_CASE(a_repeated_job_asks_for_no_new_memory),
        SN_TEST_CASE(the_recycler_gives_up_spares_before_it_meets_its_limit),
        SN_TEST_CASE(a_view_is_reshaped_whenever_strides_can_do_it),
        SN_TEST_CASE(buffers_that_are_alive_together_never_overlap),
        SN_TEST_CASE(a_chain_takes_turns_in_two_places),
        SN_TEST_CASE(buffers_of_other_sizes_share_a_place_only_if_memory_is_short),
    };
    return sn_test_main(cases, SN_COUNT_OF(cases));
}
