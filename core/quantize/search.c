/* Finds the layers to leave in float. A site's *harm* is the error that quantizing it alone causes
 * in the outputs of the model's last layers, before any decoding. Harms add up, so the sites go
 * back to float in the order of their harm over their cost. */
#include <math.h>
#include <stdlib.h>

#include "core/base/memory.h"
#include "core/base/numbers.h"
#include "core/base/sort.h"
#include "core/engine/tensor/convert.h"
#include "core/quantize/parts.h"

typedef struct {
    double work, weight_count;
} budget;

/* The shares that may be float. The first two are also for coming closer to the aim.
 * The file is a third of the source's size with a ninth of the weights in float32, or with three
 * tenths in float16. */
static const budget budgets[] = {
    { 0.08, 0.08 }, { 0.2, 0.11 }, { 0.5, 0.11 }, { 0.5, 0.3 }, { 0.5, 0.5 },
};
/* To come closer, a site must have this many times its share of the harm; half as many in the
 * second budget. */
#define LEAST_BENEFIT 2.5
#define BUDGETS_FOR_THE_AIM 2
/* Each round leaves at most this share of the harm. */
#define LEAST_PROGRESS 0.6

enum { FEWEST_PROBES = 4 };
/* Past this many operations in one run, fewer probes are used. */
#define HEAVY_RUN 4e9

typedef struct {
    sn_quantizer *q;
    const sn_search *search;
    sn_arena arena;
    const char **ends; /* the outputs of the last layers */
    int end_count, probe_count;
    sn_tensor **wanted; /* [probe][end], from the float model */
    double *variances;  /* for each end */
    sn_site **order;
    int order_count;
} searcher;

static sn_status build(const searcher *s, sn_model **out, sn_error *error)
{
    sn_arena arena = { 0 };
    sn_edits edits;
    sn_status status = sn_quantizer_edits(s->q, &arena, &edits, error);
    if (status == SN_OK)
        status = s->search->build(s->search->context, &edits, out, error);
    sn_arena_clear(&arena);
    return status;
}

static sn_status judge(const searcher *s, sn_verdict *out, sn_error *error)
{
    sn_model *model = NULL;
    sn_status status = build(s, &model, error);
    if (status == SN_OK)
        status = s->search->judge(s->search->context, model, out, error);
    sn_model_destroy(model);
    return status;
}

/* ---- Harm ---- */

static sn_status open_worker(const searcher *s, sn_model *model, sn_worker **out, sn_error *error)
{
    sn_worker_options options = s->q->options;
    options.taps = s->ends;
    options.tap_count = s->end_count;
    return sn_worker_create(model, &options, out, error);
}

static const sn_tensor *end_of(const searcher *s, const sn_worker *worker, int end)
{
    return sn_worker_output(worker, sn_worker_output_count(worker) - s->end_count + end);
}

/* The sum of the squared differences from `other`, or from their own mean if that is NULL. */
static double sum_squares(const sn_tensor *tensor, const sn_tensor *other)
{
    const int64_t count = sn_count(tensor);
    double sum = 0, squares = 0;
    for (int64_t first = 0; first < count; first += SN_BLOCK) {
        float own[SN_BLOCK], others[SN_BLOCK] = { 0 };
        const int64_t length = sn_min(SN_BLOCK, count - first);
        sn_tensor_read_floats(tensor, first, length, own);
        if (other)
            sn_tensor_read_floats(other, first, length, others);
        for (int64_t i = 0; i < length; i++) {
            const double difference = own[i] - others[i];
            sum += difference;
            squares += difference * difference;
        }
    }
    return other || count < 2 ? squares : squares - sum * sum / (double)count;
}

static sn_status learn_wanted(searcher *s, sn_error *error)
{
    sn_worker *worker = NULL;
    sn_status status = open_worker(s, s->q->model, &worker, error);
    for (int probe = 0; probe < s->probe_count && status == SN_OK; probe++) {
        status = sn_run_probe(s->q, worker, probe, error);
        for (int end = 0; end < s->end_count && status == SN_OK; end++) {
            const sn_tensor *tensor = end_of(s, worker, end);
            s->variances[end] += sum_squares(tensor, NULL);
            status = sn_tensor_clone(NULL, tensor, &s->wanted[probe * s->end_count + end], error);
        }
        double operations = 0;
        for (int i = 0; i < sn_worker_step_count(worker); i++)
            operations += (double)sn_worker_step_info(worker, i).flops;
        if (operations > HEAVY_RUN)
            s->probe_count = (int)sn_min(s->probe_count, FEWEST_PROBES);
    }
    sn_worker_destroy(worker);
    return status;
}

static sn_status compare_ends(searcher *s, sn_model *model, double *harm, sn_error *error)
{
    sn_worker *worker = NULL;
    sn_status status = open_worker(s, model, &worker, error);
    for (int probe = 0; probe < s->probe_count && status == SN_OK; probe++) {
        status = sn_run_probe(s->q, worker, probe, error);
        for (int end = 0; end < s->end_count && status == SN_OK; end++) {
            const sn_tensor *got = end_of(s, worker, end);
            const sn_tensor *want = s->wanted[probe * s->end_count + end];
            /* A shape that depends on the data may have changed, and then nothing pairs up. */
            const double share =
                sn_same_shape(got, want) ? sum_squares(got, want) / s->variances[end] : 0;
            *harm += isfinite(share) ? share : 0;
        }
    }
    sn_worker_destroy(worker);
    return status;
}

/* All the other sites are float meanwhile. */
static sn_status measure_harm(searcher *s, sn_site *site, sn_error *error)
{
    sn_model *model = NULL;
    site->is_float = false;
    sn_status status = build(s, &model, error);
    site->is_float = true;
    /* The expected noise decides between sites whose harm could not be seen. */
    site->harm = 1e-6 * site->noise;
    if (status == SN_OK)
        status = compare_ends(s, model, &site->harm, error);
    sn_model_destroy(model);
    return status;
}

static double benefit_of(const sn_site *site)
{
    return site->harm / (fmax(site->work, site->weight_count) + 1e-3);
}

static int by_falling_benefit(const void *a, const void *b)
{
    const sn_site *first = *(sn_site *const *)a, *second = *(sn_site *const *)b;
    if (benefit_of(first) != benefit_of(second))
        return benefit_of(first) < benefit_of(second) ? 1 : -1;
    return first < second ? -1 : 1;
}

static sn_status open_ranking(searcher *s, sn_error *error)
{
    const sn_quantizer *q = s->q;
    s->probe_count = q->probe_count;
    s->ends = sn_arena_array(&s->arena, q->layer_count, sizeof(void *));
    s->variances = sn_arena_array(&s->arena, q->layer_count, sizeof(double));
    s->wanted = sn_arena_array(&s->arena, (int64_t)SN_PROBES * q->layer_count, sizeof(void *));
    s->order = sn_arena_array(&s->arena, q->site_count, sizeof(void *));
    if (s->arena.failed)
        return sn_fail_no_memory(error);
    for (const sn_quantized_layer *layer = q->layers; layer < q->layers + q->layer_count; layer++)
        if (layer->is_last)
            s->ends[s->end_count++] = layer->result->name;
    for (sn_site *site = q->sites; site < q->sites + q->site_count; site++)
        if (!site->is_float)
            s->order[s->order_count++] = site;
    return learn_wanted(s, error);
}

static sn_status rank_sites(searcher *s, sn_error *error)
{
    sn_status status = open_ranking(s, error);
    double total = 0;
    for (int i = 0; i < s->order_count; i++)
        s->order[i]->is_float = true;
    for (int i = 0; i < s->order_count && status == SN_OK; i++) {
        status = measure_harm(s, s->order[i], error);
        total += s->order[i]->harm;
        if (status == SN_OK)
            status = s->search->advance(s->search->context, i + 1, s->order_count, error);
    }
    for (int i = 0; i < s->order_count; i++) {
        s->order[i]->is_float = false;
        s->order[i]->harm = total > 0 ? s->order[i]->harm / total : 1.0 / s->order_count;
    }
    if (status == SN_OK)
        sn_sort(s->order, (size_t)s->order_count, sizeof(void *), by_falling_benefit);
    return status;
}

/* ---- Returning sites to float ---- */

/* Goes on until at most `share` of the present harm is left. Returns whether any site went back. */
static bool restore(searcher *s, double share, budget most, double least_benefit)
{
    double harm = 0, work = 0, weight_count = 0;
    int quantized = 0;
    for (int i = 0; i < s->order_count; i++) {
        const sn_site *site = s->order[i];
        harm += site->is_float ? 0 : site->harm;
        work += site->is_float ? site->work : 0;
        weight_count += site->is_float ? site->weight_count : 0;
        quantized += !site->is_float;
    }
    const double goal = harm * share;
    const int before = quantized;
    for (int i = 0; i < s->order_count && harm > goal && quantized > 1; i++) {
        sn_site *site = s->order[i];
        if (site->is_float || work + site->work > most.work ||
            weight_count + site->weight_count > most.weight_count ||
            benefit_of(site) < least_benefit * harm)
            continue;
        site->is_float = true;
        harm -= site->harm;
        work += site->work;
        weight_count += site->weight_count;
        quantized--;
    }
    return quantized < before;
}

/* The answers move as the square root of the harm. */
static double share_to_keep(const sn_verdict *verdict)
{
    return fmin(1 / (verdict->excess * verdict->excess), LEAST_PROGRESS);
}

static sn_status improve(searcher *s, sn_verdict *verdict, sn_error *error)
{
    sn_status status = rank_sites(s, error);
    /* Some harm shows only where there is nothing to find, so one round may not be enough. */
    for (int step = 0; step < BUDGETS_FOR_THE_AIM; step++)
        while (status == SN_OK && verdict->excess > 1 &&
               restore(s, share_to_keep(verdict), budgets[step], LEAST_BENEFIT / (step + 1)))
            status = judge(s, verdict, error);
    /* The budget grows by steps, lest one round spend all of it on a goal that was set too low. */
    for (int step = 0; status == SN_OK && !verdict->passes && step < SN_COUNT_OF(budgets);) {
        if (restore(s, share_to_keep(verdict), budgets[step], 0))
            status = judge(s, verdict, error);
        else
            step++;
    }
    return status;
}

sn_status sn_quantizer_search(sn_quantizer *q, const sn_search *search, sn_verdict *out,
                              sn_error *error)
{
    searcher s = { .q = q, .search = search };
    sn_status status = judge(&s, out, error);
    if (status == SN_OK && !out->is_final && (!out->passes || out->excess > 1))
        status = improve(&s, out, error);
    for (int i = 0; s.wanted && i < SN_PROBES * s.end_count; i++)
        sn_tensor_destroy(s.wanted[i]);
    sn_arena_clear(&s.arena);
    return status;
}
