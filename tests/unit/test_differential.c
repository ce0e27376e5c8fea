/* Random graphs on the tuned backend: against the reference, and against itself with other threads
 * and caches. SN_TEST_GRAPHS sets how many of each kind, and SN_TEST_SEED the seed of the first: a
 * failure's own seed and a count of 1 repeat it. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/engine/runtime/worker.h"
#include "core/engine/tensor/convert.h"
#include "tests/unit/random_graph/random_graph.h"

enum { WRAPPED_SHARE = 12 };
enum { MOST_FAILED_GRAPHS = 8, MOST_THREADS = 5, LEAST_CACHE = 8 << 10, MOST_CACHE = 1 << 20 };

/* Times (1 + |want| + the output's root mean square). */
#define TOLERANCE 3e-4
#define SAME_BITS (-1)

typedef struct {
    uint64_t seed;
    sn_graph_kind kind;
    sn_test dice;
    sn_model *model;
    sn_tensor *inputs[SN_MOST_RANDOM_INPUTS];
    bool has_chain, has_donor; /* in any of its plans */
    sn_error error;
} trial;

typedef struct {
    const sn_target *target; /* NULL for the reference backend */
    int threads;
    bool single_run, runs_twice;
} setup;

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
    sn_status status = sn_random_model_create(job->seed, job->kind, &job->model, &job->error);
    for (int i = 0; status == SN_OK && i < job->model->info.input_count; i++) {
        const sn_port *port = &job->model->info.inputs[i];
        status = sn_tensor_create(NULL, port->type, port->rank, port->dims, &job->inputs[i],
                                  &job->error);
    }
    return status;
}

static void note_plan(trial *job, const sn_plan *plan)
{
    for (const sn_buffer *buffer = plan->schedule.buffers; buffer; buffer = buffer->next) {
        job->has_chain |= buffer->window != 0;
        job->has_donor |= buffer->donor != NULL;
    }
}

/* A run on other values first shows up whatever one run leaves behind for the next. */
static sn_status run(trial *job, setup how, sn_worker **worker)
{
    const sn_model_info *info = &job->model->info;
    const sn_worker_options options = {
        .backend = how.target ? SN_BACKEND_SIMD : SN_BACKEND_REFERENCE,
        .threads = how.threads,
        .single_run = how.single_run,
    };
    sn_status status = sn_worker_create(job->model, &options, worker, &job->error);
    if (status == SN_OK && how.target)
        (*worker)->engine.cpu.target = *how.target;
    for (int i = 0; status == SN_OK && i < info->input_count; i++)
        status = sn_worker_set_input(*worker, info->inputs[i].name, job->inputs[i], &job->error);
    for (int remaining = how.runs_twice; remaining >= 0 && status == SN_OK; remaining--) {
        fill_inputs(job, job->seed + (uint64_t)remaining);
        status = sn_worker_run(*worker, &job->error);
    }
    if (status == SN_OK)
        note_plan(job, (*worker)->plan);
    return status;
}

static sn_status compare_tensors(const sn_tensor *got, const sn_tensor *want, double tolerance,
                                 sn_error *error)
{
    if (got->type != want->type || !sn_same_shape(got, want))
        return sn_fail(error, SN_BAD_SHAPE, "got %s, want %s", sn_tensor_text(got).text,
                       sn_tensor_text(want).text);
    if (memcmp(got->data, want->data, sn_byte_size(want)) == 0)
        return SN_OK;
    const int64_t count = sn_count(want);
    double squares = 0;
    for (int64_t i = 0; i < count; i++)
        squares += pow(sn_double_at(want, i), 2);
    const double level = 1 + sqrt(squares / (double)count);
    for (int64_t i = 0; i < count; i++) {
        const double actual = sn_double_at(got, i), expected = sn_double_at(want, i);
        const bool is_right =
            tolerance == SAME_BITS
                ? memcmp(sn_element(got, i), sn_element(want, i), sn_type_size(want->type)) == 0
                : fabs(actual - expected) <= tolerance * (level + fabs(expected));
        if (!is_right)
            return sn_fail(error, SN_BAD_VALUE, "element %" PRId64 " of %s is %.9g, not %.9g", i,
                           sn_tensor_text(want).text, actual, expected);
    }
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

/* Neither the caches, the threads nor `single_run` may change a bit. */
static sn_status check_small_cache(trial *job, sn_target target, int64_t cache_bytes,
                                   const sn_worker *plain)
{
    target.l2_bytes = sn_test_between(&job->dice, cache_bytes, 2 * cache_bytes);
    target.l1_bytes = sn_test_between(&job->dice, 1 << 10, 64 << 10);
    const int64_t turn = sn_test_between(&job->dice, 0, 4 * MOST_THREADS - 1);
    const setup how = { &target, 1 + (int)turn % MOST_THREADS, turn % 4 == 0, turn % 4 == 1 };
    sn_worker *worker = NULL;
    sn_status status = run(job, how, &worker);
    if (status == SN_OK)
        status = compare_outputs(worker, plain, SAME_BITS, &job->error);
    sn_worker_destroy(worker);
    if (status == SN_OK)
        return SN_OK;
    return sn_error_prefix(&job->error, "caches %" PRId64 " and %" PRId64 ", threads %d%s",
                           target.l1_bytes, target.l2_bytes, how.threads,
                           how.single_run ? ", single run" : "");
}

/* The plain run has a cache that holds everything, and so no chains. Only some sizes of cache make
 * a chain of any one run of steps, so a tall graph tries them all. */
static sn_status check_tier(trial *job, int tier, const sn_worker *reference)
{
    sn_target target;
    sn_target_at(tier, &target);
    target.l1_bytes = 32 << 10;
    target.l2_bytes = 1 << 30;
    sn_worker *plain = NULL;
    sn_status status = run(job, (setup){ &target, 1, false, job->seed % 4 == 1 }, &plain);
    if (status == SN_OK && reference)
        status = compare_outputs(plain, reference,
                                 job->kind.mix == SN_QUANTIZED_LAYERS ? 0 : TOLERANCE, &job->error);
    const int64_t least = LEAST_CACHE << (job->kind.is_tall ? 0 : job->seed % 8);
    const int64_t most = job->kind.is_tall ? MOST_CACHE : least;
    for (int64_t bytes = least; bytes <= most && status == SN_OK; bytes *= 2)
        status = check_small_cache(job, target, bytes, plain);
    sn_worker_destroy(plain);
    return status == SN_OK ? SN_OK : sn_error_prefix(&job->error, "tier %d (%s)", tier, target.isa);
}

/* A tier that leaves the float GEMM as it was has nothing new for a float graph. */
static sn_status check_against_reference(trial *job)
{
    sn_worker *reference = NULL;
    sn_status status = run(job, (setup){ .threads = 1 }, &reference);
    const sn_gemm_config *last = NULL;
    sn_target target;
    for (int tier = 0; status == SN_OK && sn_target_at(tier, &target); tier++) {
        if (job->kind.mix == SN_QUANTIZED_LAYERS || target.kernels.gemm[SN_GEMM_F32] != last)
            status = check_tier(job, tier, reference);
        last = target.kernels.gemm[SN_GEMM_F32];
    }
    sn_worker_destroy(reference);
    return status;
}

/* These are too large for the reference, and take the tiers in turn. */
static sn_status check_against_itself(trial *job)
{
    sn_target target;
    uint64_t tiers = 1;
    while (sn_target_at((int)tiers, &target))
        tiers++;
    return check_tier(job, (int)(job->seed % tiers), NULL);
}

static bool check_graph(sn_test *t, trial *job)
{
    sn_status status = start_trial(job);
    if (status == SN_OK && getenv("SN_TEST_VERBOSE")) { /* to find the graph behind a crash */
        printf("# seed %" PRIu64 "\n", job->seed);
        sn_random_model_print(job->model);
        fflush(stdout);
    }
    if (status == SN_OK)
        status = job->kind.is_tall ? check_against_itself(job) : check_against_reference(job);
    SN_EXPECT_THAT(t, status == SN_OK, "seed %" PRIu64 ": %s", job->seed, job->error.message);
    if (status != SN_OK && job->model && job->model->graph)
        sn_random_model_print(job->model);
    for (int i = 0; i < SN_MOST_RANDOM_INPUTS; i++)
        sn_tensor_destroy(job->inputs[i]);
    sn_model_destroy(job->model);
    return status == SN_OK;
}

static void check_graphs(sn_test *t, sn_graph_kind kind, uint64_t usual_count)
{
    const char *count_text = getenv("SN_TEST_GRAPHS");
    /* An emulator takes a second for what a processor does in ten milliseconds. */
    const char *wrapper = getenv("SENNET_WRAPPER");
    const uint64_t affordable = wrapper && *wrapper ? usual_count / WRAPPED_SHARE : usual_count;
    const uint64_t count = count_text ? strtoull(count_text, NULL, 10) : affordable;
    uint64_t failed = 0, chained = 0, donating = 0;
    for (uint64_t i = 0; i < count && failed < MOST_FAILED_GRAPHS; i++) {
        const uint64_t seed = t->random.state + i;
        trial job = { .seed = seed, .kind = kind, .dice = { .random = { seed << 32 } } };
        failed += !check_graph(t, &job);
        chained += job.has_chain;
        donating += job.has_donor;
    }
    printf("# %" PRIu64 " graphs had a chain, and %" PRIu64 " worked in place\n", chained,
           donating);
    /* The graphs must go on reaching what they are for. */
    if (count >= usual_count && failed == 0) {
        SN_EXPECT(t, !kind.is_tall || chained > count / 10);
        SN_EXPECT(t, kind.mix != SN_IN_PLACE_LAYERS || donating > count / 4);
    }
}

static void simd_equals_reference_on_random_graphs(sn_test *t)
{
    check_graphs(t, (sn_graph_kind){ SN_ANY_LAYERS, false }, 400);
}

static void steps_overwrite_only_what_is_no_longer_read(sn_test *t)
{
    check_graphs(t, (sn_graph_kind){ SN_IN_PLACE_LAYERS, false }, 200);
}

static void quantized_graphs_give_the_very_values_of_the_reference(sn_test *t)
{
    check_graphs(t, (sn_graph_kind){ SN_QUANTIZED_LAYERS, false }, 300);
}

static void chains_change_no_bit(sn_test *t)
{
    check_graphs(t, (sn_graph_kind){ SN_IMAGE_LAYERS, true }, 100);
}

static void chains_of_quantized_layers_change_no_bit(sn_test *t)
{
    check_graphs(t, (sn_graph_kind){ SN_QUANTIZED_LAYERS, true }, 60);
}

int main(void)
{
    const sn_test_case cases[] = {
        SN_TEST_CASE(simd_equals_reference_on_random_graphs),
        SN_TEST_CASE(steps_overwrite_only_what_is_no_longer_read),
        SN_TEST_CASE(quantized_graphs_give_the_very_values_of_the_reference),
        SN_TEST_CASE(chains_change_no_bit),
        SN_TEST_CASE(chains_of_quantized_layers_change_no_bit),
    };
    return sn_test_main(cases, SN_COUNT_OF(cases));
}
