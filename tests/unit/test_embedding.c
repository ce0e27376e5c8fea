/* What the public API promises to a program that embeds it, tried on the example detector. */
#include "sennet_load.h"
#include "tests/unit/harness.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#define MODEL_PATH "docs/example/model.onnx"

enum { WORKERS = 4 };

/* ---- An allocator that counts ---- */

typedef struct {
    sn_allocator allocator;
    atomic_long calls, live_bytes;
} counter;

static void *counter_allocate(void *context, size_t size, size_t alignment)
{
    counter *c = context;
    void *memory = NULL;
    if (posix_memalign(&memory, alignment < sizeof memory ? sizeof memory : alignment, size) != 0)
        return NULL;
    c->calls++;
    c->live_bytes += (long)size;
    return memory;
}

static void counter_release(void *context, void *memory, size_t size)
{
    counter *c = context;
    c->live_bytes -= (long)size;
    free(memory);
}

static const sn_allocator *counter_start(counter *c)
{
    *c = (counter){ .allocator = { counter_allocate, counter_release, c } };
    return &c->allocator;
}

/* ---- A worker with its input set ---- */

typedef struct {
    sn_model *owned_model;
    sn_worker *worker;
    sn_tensor *input;
    sn_error error;
} session;

static void fill_input(sn_tensor *input, uint64_t seed)
{
    sn_random random = { seed };
    float *values = sn_tensor_mutable_data(input);
    for (int64_t i = 0; i < sn_tensor_count(input); i++)
        values[i] = (float)sn_random_uniform(&random);
}

static sn_status session_attach(session *s, sn_model *model, const sn_worker_options *options)
{
    const sn_port *port = sn_model_describe(model)->inputs;
    sn_status status = sn_worker_create(model, options, &s->worker, &s->error);
    if (status == SN_OK)
        status = sn_tensor_create(options->allocator, port->type, port->rank, port->dims, &s->input,
                                  &s->error);
    return status == SN_OK ? sn_worker_set_input(s->worker, port->name, s->input, &s->error)
                           : status;
}

static sn_status session_open(session *s, const sn_worker_options *options)
{
    const sn_load_options load = { .allocator = options->allocator };
    const sn_status status = sn_model_load(MODEL_PATH, &load, &s->owned_model, &s->error);
    return status == SN_OK ? session_attach(s, s->owned_model, options) : status;
}

static void session_close(session *s)
{
    sn_worker_destroy(s->worker);
    sn_tensor_destroy(s->input);
    sn_model_destroy(s->owned_model);
}

/* Of the output's bytes; 0 if there is no output. */
static uint64_t output_hash(const session *s)
{
    const sn_tensor *output = sn_worker_output(s->worker, 0);
    if (!output)
        return 0;
    const unsigned char *bytes = sn_tensor_data(output);
    uint64_t hash = 1;
    for (size_t i = 0; i < (size_t)sn_tensor_count(output) * sizeof(float); i++)
        hash = hash * 1099511628211u + bytes[i];
    return hash;
}

static uint64_t run_and_hash(session *s, uint64_t seed)
{
    fill_input(s->input, seed);
    return sn_worker_run(s->worker, &s->error) == SN_OK ? output_hash(s) : 0;
}

#define EXPECT_OK(t, s, call) SN_EXPECT_THAT(t, (call) == SN_OK, "%s", (s)->error.message)

/* ---- Memory ---- */

static void a_tensor_can_lie_in_the_callers_memory(sn_test *t)
{
    counter c;
    float values[6] = { 1, 2, 3, 4, 5, 6 };
    const int64_t dims[] = { 2, 3 };
    sn_tensor *tensor;
    sn_error error;
    SN_EXPECT(t, sn_tensor_create_over(NULL, SN_SEQUENCE, 2, dims, values, &tensor, &error) ==
                     SN_BAD_ARGUMENT);
    SN_EXPECT(t, sn_tensor_create_over(counter_start(&c), SN_FLOAT32, 2, dims, values, &tensor,
                                       &error) == SN_OK);
    SN_EXPECT(t, tensor && sn_tensor_data(tensor) == values && sn_tensor_count(tensor) == 6);
    sn_tensor_destroy(tensor);
    SN_EXPECT(t, c.live_bytes == 0 && values[5] == 6);
}

static void a_steady_run_allocates_nothing(sn_test *t)
{
    for (int threads = 1; threads <= 2; threads++) {
        counter c;
        session s = { 0 };
        const sn_worker_options options = { .threads = threads, .allocator = counter_start(&c) };
        if (EXPECT_OK(t, &s, session_open(&s, &options))) {
            const uint64_t first = run_and_hash(&s, 1);
            const long calls = c.calls;
            SN_EXPECT(t, first != 0 && calls > 0);
            SN_EXPECT(t, run_and_hash(&s, 2) != first);
            SN_EXPECT(t, run_and_hash(&s, 1) == first);
            SN_EXPECT_THAT(t, c.calls == calls, "%ld allocations", c.calls - calls);
        }
        session_close(&s);
        SN_EXPECT(t, c.live_bytes == 0);
    }
}

static void expect_batch(sn_test *t, const sn_tensor *tensor, int64_t batch, int rank,
                         const int64_t *dims)
{
    SN_EXPECT(t, sn_tensor_rank(tensor) == rank && sn_tensor_dims(tensor)[0] == batch);
    SN_EXPECT(t, !memcmp(sn_tensor_dims(tensor) + 1, dims + 1, (size_t)(rank - 1) * sizeof *dims));
    const int64_t entry = sn_tensor_count(tensor) / batch;
    int64_t kept, added;
    sn_tensor_read_ints(tensor, entry - 1, 1, &kept);
    sn_tensor_read_ints(tensor, sn_tensor_count(tensor) - 1, 1, &added);
    SN_EXPECT(t, kept == 7 && added == (batch == 1 ? 7 : 0));
}

static void check_batch_resize(sn_test *t, sn_type type, int rank, const int64_t *dims)
{
    counter c;
    sn_error error;
    sn_tensor *tensor;
    if (!SN_EXPECT(t, !sn_tensor_create(counter_start(&c), type, rank, dims, &tensor, &error)))
        return;
    const int64_t mark = 7;
    sn_tensor_write_ints(tensor, sn_tensor_count(tensor) - 1, 1, &mark);
    SN_EXPECT(t, sn_tensor_resize_batch(tensor, 42, &error) == SN_OK);
    expect_batch(t, tensor, 42, rank, dims);

    const long calls = c.calls;
    sn_tensor_write_ints(tensor, sn_tensor_count(tensor) - 1, 1, &mark);
    const int64_t batches[] = { 1, 17, 42 };
    for (int i = 0; i < 3; i++) {
        SN_EXPECT(t, sn_tensor_resize_batch(tensor, batches[i], &error) == SN_OK);
        expect_batch(t, tensor, batches[i], rank, dims);
    }
    SN_EXPECT(t, c.calls == calls);
    sn_tensor_destroy(tensor);
    SN_EXPECT(t, c.live_bytes == 0);
}

static void a_batch_resizes_in_4_dimensions(sn_test *t)
{
    const int64_t dims[] = { 1, 64, 84, 3 };
    check_batch_resize(t, SN_FLOAT32, 4, dims);
    check_batch_resize(t, SN_INT32, 4, dims);
}

static void a_batch_resizes_in_8_dimensions(sn_test *t)
{
    const int64_t dims[] = { 1, 1, 1, 1, 1, 64, 84, 3 };
    check_batch_resize(t, SN_FLOAT32, 8, dims);
    check_batch_resize(t, SN_INT32, 8, dims);
}

/* ---- Scheduling ---- */

static void with_session(sn_test *t, void (*body)(sn_test *t, session *s))
{
    session s = { 0 };
    if (EXPECT_OK(t, &s, session_open(&s, &(sn_worker_options){ .threads = 2 })))
        body(t, &s);
    session_close(&s);
}

static void step_to_the_end(sn_test *t, session *s)
{
    const uint64_t whole = run_and_hash(s, 1);
    EXPECT_OK(t, s, sn_worker_start(s->worker, &s->error));
    SN_EXPECT(t, sn_worker_progress(s->worker) == 0 && !sn_worker_output(s->worker, 0));
    int steps = 0;
    for (double before = 0; sn_worker_is_running(s->worker); steps++) {
        EXPECT_OK(t, s, sn_worker_step(s->worker, &s->error));
        SN_EXPECT(t, sn_worker_progress(s->worker) >= before);
        before = sn_worker_progress(s->worker);
    }
    SN_EXPECT(t, steps > 1 && steps == sn_worker_step_count(s->worker));
    SN_EXPECT(t, sn_worker_progress(s->worker) == 1);
    SN_EXPECT(t, whole != 0 && output_hash(s) == whole);
}

static void stepping_gives_the_same_as_running(sn_test *t)
{
    with_session(t, step_to_the_end);
}

static void advance_by_budgets(sn_test *t, session *s)
{
    EXPECT_OK(t, s, sn_worker_start(s->worker, &s->error));
    EXPECT_OK(t, s, sn_worker_advance(s->worker, 0, &s->error));
    SN_EXPECT(t, sn_worker_steps_done(s->worker) == 1);
    EXPECT_OK(t, s, sn_worker_advance(s->worker, 3600, &s->error));
    SN_EXPECT(t, !sn_worker_is_running(s->worker) && sn_worker_output(s->worker, 0));
}

static void a_time_budget_runs_at_least_one_step(sn_test *t)
{
    with_session(t, advance_by_budgets);
}

static void *cancel_worker(void *worker)
{
    sn_worker_cancel(worker);
    return NULL;
}

static void cancel_midway(sn_test *t, session *s)
{
    const uint64_t whole = run_and_hash(s, 1);
    EXPECT_OK(t, s, sn_worker_start(s->worker, &s->error));
    EXPECT_OK(t, s, sn_worker_step(s->worker, &s->error));
    pthread_t thread;
    if (!SN_EXPECT(t, pthread_create(&thread, NULL, cancel_worker, s->worker) == 0))
        return;
    /* This step races with the cancellation, so either it or the next call must report it. */
    sn_status status = sn_worker_step(s->worker, &s->error);
    pthread_join(thread, NULL);
    if (status == SN_OK)
        status = sn_worker_advance(s->worker, 3600, &s->error);
    SN_EXPECT(t, status == SN_CANCELLED);
    SN_EXPECT(t, !sn_worker_is_running(s->worker) && !sn_worker_output(s->worker, 0));
    SN_EXPECT(t, whole != 0 && run_and_hash(s, 1) == whole);
}

static void a_cancelled_worker_runs_again(sn_test *t)
{
    with_session(t, cancel_midway);
}

/* ---- Threads ---- */

typedef struct {
    sn_model *model;
    uint64_t seed, hashes[2];
} job;

static void *run_job(void *argument)
{
    job *j = argument;
    session s = { 0 };
    const sn_worker_options options = { .threads = 1 + (int)(j->seed % 2) };
    if (session_attach(&s, j->model, &options) == SN_OK)
        for (int run = 0; run < 2; run++)
            j->hashes[run] = run_and_hash(&s, j->seed);
    session_close(&s);
    return NULL;
}

/* The model has not run yet, so the workers also race to pack its weights. */
static void run_four_workers(sn_test *t, session *s)
{
    job jobs[WORKERS];
    pthread_t threads[WORKERS];
    int started = 0;
    for (; started < WORKERS; started++) {
        jobs[started] = (job){ .model = s->owned_model, .seed = (uint64_t)started + 1 };
        if (!SN_EXPECT(t, pthread_create(&threads[started], NULL, run_job, &jobs[started]) == 0))
            break;
    }
    for (int i = 0; i < started; i++)
        pthread_join(threads[i], NULL);
    for (int i = 0; i < started; i++) {
        const uint64_t alone = run_and_hash(s, jobs[i].seed);
        SN_EXPECT(t, alone != 0 && jobs[i].hashes[0] == alone && jobs[i].hashes[1] == alone);
    }
}

static void four_workers_share_one_model(sn_test *t)
{
    with_session(t, run_four_workers);
}

/* ---- Describing ---- */

static void metadata_is_found_by_its_whole_key(sn_test *t)
{
    sn_model *model;
    sn_error error;
    if (!SN_EXPECT(t, sn_model_load(MODEL_PATH, NULL, &model, &error) == SN_OK))
        return;
    const char *task = sn_model_metadata(model, "task");
    SN_EXPECT(t, task && strcmp(task, "detect") == 0);
    SN_EXPECT(t, !sn_model_metadata(model, "tas"));
    sn_model_destroy(model);
}

int main(void)
{
    const sn_test_case cases[] = {
        SN_TEST_CASE(a_tensor_can_lie_in_the_callers_memory),
        SN_TEST_CASE(a_steady_run_allocates_nothing),
        SN_TEST_CASE(a_batch_resizes_in_4_dimensions),
        SN_TEST_CASE(a_batch_resizes_in_8_dimensions),
        SN_TEST_CASE(stepping_gives_the_same_as_running),
        SN_TEST_CASE(a_time_budget_runs_at_least_one_step),
        SN_TEST_CASE(a_cancelled_worker_runs_again),
        SN_TEST_CASE(four_workers_share_one_model),
        SN_TEST_CASE(metadata_is_found_by_its_whole_key),
    };
    return sn_test_main(cases, (int)(sizeof cases / sizeof *cases));
}
