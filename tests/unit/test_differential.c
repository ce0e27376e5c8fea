/* The tuned backend against the reference on random graphs. SN_TEST_GRAPHS sets how many, and
 * SN_TEST_SEED the seed of the first: a failure's own seed and a count of 1 repeat it. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/unit/random_graph/random_graph.h"

enum { DEFAULT_GRAPHS = 400, MOST_FAILED_GRAPHS = 8, MANY_THREADS = 3 };

/* Times (1 + |want| + the output's root mean square). */
#define TOLERANCE 3e-4

typedef struct {
    uint64_t seed;
    sn_model *model;
    sn_tensor *inputs[SN_MOST_RANDOM_INPUTS];
    sn_error error;
} trial;

static void fill_inputs(const trial *job, uint64_t seed)
{
    sn_test dice = { .random = { ~seed } };
    for (int i = 0; i < job->model->info.input_count; i++) {
        float *values = job->inputs[i]->data;
        for (int64_t at = sn_count(job->inputs[i]) - 1; at >= 0; at--)
            values[at] = 2 * sn_test_float(&dice);
    }
}

static sn_status start_trial(trial *job)
{
    sn_status status = sn_random_model_create(job->seed, &job->model, &job->error);
    for (int i = 0; status == SN_OK && i < job->model->info.input_count; i++) {
        const sn_port *port = &job->model->info.inputs[i];
        status = sn_tensor_create(NULL, port->type, port->rank, port->dims, &job->inputs[i],
                                  &job->error);
    }
    return status;
}

/* A run on other values first shows up whatever one run leaves behind for the next. */
static sn_status run(trial *job, sn_worker_options options, bool is_second, sn_worker **worker)
{
    const sn_model_info *info = &job->model->info;
    sn_status status = sn_worker_create(job->model, &options, worker, &job->error);
    for (int i = 0; status == SN_OK && i < info->input_count; i++)
        status = sn_worker_set_input(*worker, info->inputs[i].name, job->inputs[i], &job->error);
    for (int remaining = is_second; remaining >= 0 && status == SN_OK; remaining--) {
        fill_inputs(job, job->seed + (uint64_t)remaining);
        status = sn_worker_run(*worker, &job->error);
    }
    return status;
}

static sn_status compare_tensors(const sn_tensor *got, const sn_tensor *want, double tolerance,
                                 sn_error *error)
{
    if (got->type != want->type || !sn_same_shape(got, want))
        return sn_fail(error, SN_BAD_SHAPE, "got %s, want %s", sn_tensor_text(got).text,
                       sn_tensor_text(want).text);
    const float *actual = got->data, *expected = want->data;
    const int64_t count = sn_count(want);
    double squares = 0;
    for (int64_t i = 0; i < count; i++)
        squares += (double)expected[i] * expected[i];
    const double level = 1 + sqrt(squares / (double)count);
    for (int64_t i = 0; i < count; i++)
        if (!(fabsf(actual[i] - expected[i]) <= tolerance * (level + fabsf(expected[i]))))
            return sn_fail(error, SN_BAD_VALUE, "element %" PRId64 " of %s is %.9g, not %.9g", i,
                           sn_tensor_text(want).text, actual[i], expected[i]);
    return SN_OK;
}

static sn_status compare_outputs(const sn_worker *got, const sn_worker *want, double tolerance,
                                 sn_error *error)
{
    for (int i = 0; i < sn_worker_output_count(want); i++)
        if (compare_tensors(sn_worker_output(got, i), sn_worker_output(want, i), tolerance,
                            error) != SN_OK)
            return sn_error_prefix(error, "output %s", sn_worker_output_name(want, i));
    return SN_OK;
}

/* Neither the thread count nor `single_run` may change a result at all. */
static sn_status check_isa(trial *job, const char *isa, const sn_worker *reference)
{
    sn_worker_options options = { .backend = SN_BACKEND_SIMD, .isa = isa, .threads = 1 };
    sn_worker *alone = NULL, *shared = NULL;
    sn_status status = run(job, options, job->seed % 4 == 1, &alone);
    if (status == SN_OK)
        status = compare_outputs(alone, reference, TOLERANCE, &job->error);
    if (status == SN_OK) {
        options.threads = MANY_THREADS;
        options.single_run = job->seed % 4 == 0;
        status = run(job, options, job->seed % 4 == 2, &shared);
    }
    if (status == SN_OK)
        status = compare_outputs(shared, alone, 0, &job->error);
    sn_worker_destroy(alone);
    sn_worker_destroy(shared);
    if (status == SN_OK)
        return SN_OK;
    return sn_error_prefix(&job->error, "%s, threads %d%s", isa, options.threads,
                           options.single_run ? ", single run" : "");
}

static bool check_graph(sn_test *t, uint64_t seed)
{
    trial job = { .seed = seed };
    sn_worker *reference = NULL;
    sn_status status = start_trial(&job);
    if (status == SN_OK && getenv("SN_TEST_VERBOSE")) { /* to find the graph behind a crash */
        printf("# seed %" PRIu64 "\n", seed);
        sn_random_model_print(job.model);
        fflush(stdout);
    }
    if (status == SN_OK)
        status = run(&job, (sn_worker_options){ .backend = SN_BACKEND_REFERENCE, .threads = 1 },
                     false, &reference);
    for (int i = 0; status == SN_OK && sn_isa_name(i); i++)
        status = check_isa(&job, sn_isa_name(i), reference);

    SN_EXPECT_THAT(t, status == SN_OK, "seed %" PRIu64 ": %s", seed, job.error.message);
    if (status != SN_OK && job.model && job.model->graph)
        sn_random_model_print(job.model);
    sn_worker_destroy(reference);
    for (int i = 0; i < SN_MOST_RANDOM_INPUTS; i++)
        sn_tensor_destroy(job.inputs[i]);
    sn_model_destroy(job.model);
    return status == SN_OK;
}

static void simd_equals_reference_on_random_graphs(sn_test *t)
{
    const char *count_text = getenv("SN_TEST_GRAPHS");
    const uint64_t count = count_text ? strtoull(count_text, NULL, 10) : DEFAULT_GRAPHS;
    int failed = 0;
    for (uint64_t i = 0; i < count && failed < MOST_FAILED_GRAPHS; i++)
        failed += !check_graph(t, t->random.state + i);
}

int main(void)
{
    const sn_test_case cases[] = { SN_TEST_CASE(simd_equals_reference_on_random_graphs) };
    return sn_test_main(cases, SN_COUNT_OF(cases));
}
