#include "cli/eval/answers.h"

#include <pthread.h>
#include <stdlib.h>

#include "cli/terminal/print.h"

/* Past this, more workers cost memory and gain little over more threads in each. */
#define MOST_WORKERS 16
/* Then the rest are only counted: a wrong --images would otherwise print a line for each. */
#define MOST_FAILURES_SHOWN 10

typedef struct {
    const cli_options *options;
    const sn_dataset *dataset;
    sn_decode_options decoding;
    pthread_mutex_t lock; /* over the rest */
    sn_evaluation *evaluation;
    fault_log *failures;
    int next_image;
    exit_status status;
} shared_job;

typedef struct {
    shared_job *job;
    sn_worker *worker;
    sn_predictor *predictor;
    sn_image *image;
    pthread_t thread;
    bool has_thread;
} lane;

/* Call with the lock held. */
static void show_progress(const shared_job *job)
{
    if (obeys_escapes(stderr) && !print_is_quiet()) {
        fprintf(stderr, "\033[K%d of %d\r", job->next_image, job->dataset->image_count);
        fflush(stderr);
    }
}

static int claim_image(shared_job *job)
{
    pthread_mutex_lock(&job->lock);
    const bool is_done = job->status != EXIT_OK || job->next_image == job->dataset->image_count;
    const int image = is_done ? -1 : job->next_image++;
    show_progress(job);
    pthread_mutex_unlock(&job->lock);
    return image;
}

static void answer(lane *own, int image)
{
    shared_job *job = own->job;
    const char *path = job->dataset->images[image].path;
    sn_result *result = NULL;
    sn_error error;
    sn_status status = sn_image_read(own->image, path, &job->decoding, NULL, &error);
    const bool was_read = status == SN_OK;
    if (was_read) {
        const sn_pixels pixels = sn_image_pixels(own->image);
        sn_worker_reseed(own->worker, engine_seed_for_input(job->options, image));
        status = sn_predictor_run(own->predictor, &pixels, 1, &result, &error);
    }

    pthread_mutex_lock(&job->lock);
    if (status == SN_OK)
        status = sn_evaluation_add(job->evaluation, image, result, &error);
    if (status != SN_OK && job->failures->count < MOST_FAILURES_SHOWN)
        print_error("%s: %s", path, error.message);
    if (status != SN_OK)
        fault_log_add(job->failures, path, error.message);
    if (status != SN_OK && was_read && status != SN_BAD_VALUE && status != SN_BAD_SHAPE)
        job->status = EXIT_CANNOT_RUN;
    pthread_mutex_unlock(&job->lock);
    sn_result_destroy(result);
}

static void *work(void *argument)
{
    lane *own = argument;
    for (int image = claim_image(own->job); image >= 0; image = claim_image(own->job))
        answer(own, image);
    return NULL;
}

static exit_status open_lane(const cli_model *model, const cli_feed *feed, int threads, lane *own)
{
    sn_worker_options wanted = engine_worker_options(own->job->options);
    wanted.threads = threads;
    exit_status status = engine_create_worker(model, &wanted, &own->worker);
    if (status == EXIT_OK)
        status = feed_apply(feed, own->worker);
    if (status == EXIT_OK)
        status = gate_create_predictor(model, own->worker, feed, &own->predictor);
    sn_error error;
    if (status == EXIT_OK && sn_image_create(NULL, &own->image, &error) != SN_OK)
        status = report_error(&error);
    return status;
}

static void run_lanes(lane *lanes, int count)
{
    /* A thread that cannot be started leaves its share to the others. */
    for (int i = 1; i < count; i++)
        lanes[i].has_thread = pthread_create(&lanes[i].thread, NULL, work, &lanes[i]) == 0;
    work(&lanes[0]);
    for (int i = 1; i < count; i++)
        if (lanes[i].has_thread)
            pthread_join(lanes[i].thread, NULL);
    if (obeys_escapes(stderr) && !print_is_quiet())
        fputs("\033[K", stderr);
}

exit_status collect_answers(const cli_options *options, cli_model *model, const sn_dataset *dataset,
                            sn_evaluation *evaluation, fault_log *failures)
{
    const int threads = options_int(options, "threads", sn_cpu_count());
    int count = options_int(options, "workers", threads < MOST_WORKERS ? threads : MOST_WORKERS);
    if (count > dataset->image_count)
        count = dataset->image_count;
    lane *lanes = calloc((size_t)count, sizeof *lanes);
    if (!lanes)
        return report_no_memory();

    shared_job job = {
        .options = options,
        .dataset = dataset,
        .decoding = engine_decode_options(options, model, NULL),
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .evaluation = evaluation,
        .failures = failures,
    };
    cli_feed feed;
    job.status = feed_create(options, model, &(feed_options){ .with_predictor = true }, &feed);
    for (int i = 0; i < count && job.status == EXIT_OK; i++) {
        lanes[i].job = &job;
        job.status = open_lane(model, &feed, threads > count ? threads / count : 1, &lanes[i]);
    }
    if (job.status == EXIT_OK && count > 0)
        run_lanes(lanes, count);
    for (int i = 0; i < count; i++) {
        sn_image_destroy(lanes[i].image);
        sn_predictor_destroy(lanes[i].predictor);
        sn_worker_destroy(lanes[i].worker);
    }
    free(lanes);
    feed_release(&feed);
    return job.status;
}
