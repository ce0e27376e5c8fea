/* A quantizer's life: observing runs, and choosing the scales site by site. */
#include <stdatomic.h>

#include "core/base/memory.h"
#include "core/base/numbers.h"
#include "core/engine/runtime/worker.h"
#include "core/quantize/parts.h"

/* A model with operators that sennet lacks has no graph, and a worker says which they are. */
static sn_status check_can_run(sn_model *model, const sn_worker_options *options, sn_error *error)
{
    sn_worker *worker = NULL;
    const sn_status status = sn_worker_create(model, options, &worker, error);
    sn_worker_destroy(worker);
    return status;
}

sn_status sn_quantizer_create(sn_model *model, const sn_worker_options *options, sn_quantizer **out,
                              sn_error *error)
{
    *out = NULL;
    if (check_can_run(model, options, error) != SN_OK)
        return error->status;
    sn_quantizer *q = sn_alloc_zeroed(NULL, sizeof *q);
    if (!q)
        return sn_fail_no_memory(error);
    q->model = model;
    q->options = *options;
    q->options.no_noise = true;
    q->pool = sn_pool_create(NULL, options->threads ? options->threads
                                                    : (int)sn_min(sn_cpu_count(), SN_MAX_THREADS));
    const sn_status status = q->pool ? sn_find_layers(q, error) : sn_fail_no_memory(error);
    if (status == SN_OK)
        *out = q;
    else
        sn_quantizer_destroy(q);
    return status;
}

void sn_quantizer_destroy(sn_quantizer *q)
{
    if (!q)
        return;
    for (int p = 0; p < q->probe_count; p++)
        for (int i = 0; i < q->model->info.input_count; i++)
            sn_tensor_destroy(q->probes[p][i]);
    sn_pool_destroy(q->pool);
    sn_arena_clear(&q->arena);
    sn_free(NULL, q, sizeof *q);
}

/* ---- Observing ---- */

void sn_quantizer_expect(sn_quantizer *q, int64_t sample_count)
{
    q->expected_samples = sample_count;
}

sn_worker_options sn_quantizer_worker_options(const sn_quantizer *q)
{
    sn_worker_options options = q->options;
    options.taps = q->taps;
    options.tap_count = q->tap_count;
    return options;
}

const sn_tensor *sn_tapped_tensor(const sn_quantizer *q, const sn_worker *worker,
                                  const sn_site *site)
{
    return sn_worker_output(worker, q->model->info.output_count + site->tap);
}

typedef struct {
    const sn_quantizer *quantizer;
    const sn_worker *worker;
    atomic_int *first_not_finite;
} observation;

static void measure_site(const void *context, int64_t index, int thread)
{
    const observation *seen = context;
    const sn_quantizer *q = seen->quantizer;
    sn_site *site = &q->sites[index];
    (void)thread;
    if (!site->value)
        return;
    const sn_tensor *tensor = sn_tapped_tensor(q, seen->worker, site);
    if (sn_statistics_measure(&site->statistics, tensor, site->is_image ? 1 : tensor->rank - 1))
        return;
    int first = atomic_load(seen->first_not_finite);
    while (index < first &&
           !atomic_compare_exchange_weak(seen->first_not_finite, &first, (int)index))
        continue;
}

static sn_status keep_probe(sn_quantizer *q, const sn_worker *worker, sn_error *error)
{
    const int input_count = q->model->info.input_count;
    sn_tensor **inputs = sn_arena_array(&q->arena, input_count, sizeof(void *));
    if (!inputs)
        return sn_fail_no_memory(error);
    q->probes[q->probe_count++] = inputs;
    sn_status status = SN_OK;
    for (int i = 0; i < input_count && status == SN_OK; i++)
        if (worker->inputs[i].given)
            status = sn_tensor_clone(NULL, worker->inputs[i].given, &inputs[i], error);
    return status;
}

sn_status sn_run_probe(const sn_quantizer *q, sn_worker *worker, int probe, sn_error *error)
{
    const sn_model_info *info = &q->model->info;
    sn_status status = SN_OK;
    for (int i = 0; i < info->input_count && status == SN_OK; i++)
        if (q->probes[probe][i])
            status = sn_worker_set_input(worker, info->inputs[i].name, q->probes[probe][i], error);
    return status == SN_OK ? sn_worker_run(worker, error) : status;
}

sn_status sn_quantizer_observe(sn_quantizer *q, sn_worker *worker, sn_error *error)
{
    if (!q->sites && sn_survey(q, worker, error) != SN_OK)
        return error->status;
    atomic_int first_not_finite = q->site_count;
    const observation seen = { q, worker, &first_not_finite };
    sn_parallel_for(q->pool, q->site_count, measure_site, &seen);
    if (first_not_finite < q->site_count)
        return sn_fail(error, SN_BAD_VALUE,
                       "it leads to NaN, an infinity or a huge value in \"%s\"",
                       q->sites[first_not_finite].value->name);
    for (int i = 0; i < q->site_count; i++)
        sn_statistics_commit(&q->sites[i].statistics);
    const bool is_due = q->samples++ * SN_PROBES >= q->probe_count * q->expected_samples;
    return is_due && q->probe_count < SN_PROBES ? keep_probe(q, worker, error) : SN_OK;
}

/* ---- Choosing ---- */

static void leave_in_float(sn_site *site)
{
    site->is_float = true;
    for (sn_quantized_layer *layer = site->layers; layer; layer = layer->next_in_site)
        layer->fate = SN_LAYER_UNFIT;
}

static bool choose_with(sn_site *site, sn_arena *scratch)
{
    int count = 0;
    for (const sn_quantized_layer *layer = site->layers; layer; layer = layer->next_in_site)
        count++;
    float **matrices = sn_arena_array(scratch, count, sizeof *matrices);
    sn_channel *channels = sn_arena_array(scratch, site->statistics.channels, sizeof *channels);
    bool is_fit = !site->value || site->statistics.samples > 0;
    int index = 0;
    for (const sn_quantized_layer *layer = site->layers; layer;
         layer = layer->next_in_site, index++) {
        float *matrix = sn_arena_array(scratch, sn_count(layer->weights), sizeof *matrix);
        if (scratch->failed)
            return false;
        matrices[index] = matrix;
        is_fit &= sn_read_matrix(layer, matrix);
    }
    if (!is_fit) {
        leave_in_float(site);
        return true;
    }
    for (int64_t c = 0; c < site->statistics.channels; c++)
        channels[c] = sn_statistics_channel(&site->statistics, c);
    if (site->value && !sn_choose_site_scales(site, channels, matrices))
        return false;
    index = 0;
    for (sn_quantized_layer *layer = site->layers; layer; layer = layer->next_in_site, index++)
        sn_round_weights(layer, matrices[index], site->value ? channels : NULL);
    return true;
}

typedef struct {
    sn_site *sites;
    atomic_bool *lacks_memory;
} choosing;

static void choose_for_site(const void *context, int64_t index, int thread)
{
    const choosing *job = context;
    sn_arena scratch = { 0 };
    (void)thread;
    if (!choose_with(&job->sites[index], &scratch))
        atomic_store(job->lacks_memory, true);
    sn_arena_clear(&scratch);
}

sn_status sn_quantizer_choose_scales(sn_quantizer *q, sn_error *error)
{
    if (q->samples == 0)
        return sn_fail(error, SN_BAD_ARGUMENT, "there was no input to calibrate on");
    for (sn_site *site = q->sites; site < q->sites + q->site_count; site++) {
        site->divisors = sn_arena_array(&q->arena, site->statistics.channels, sizeof(float));
        for (sn_quantized_layer *layer = site->layers; layer; layer = layer->next_in_site) {
            layer->bytes = sn_arena_array(&q->arena, sn_count(layer->weights), 1);
            layer->scales = sn_arena_array(&q->arena, layer->rows, sizeof(float));
            layer->corrected_bias = sn_arena_array(&q->arena, layer->rows, sizeof(float));
        }
    }
    atomic_bool lacks_memory = q->arena.failed;
    const choosing job = { q->sites, &lacks_memory };
    if (!lacks_memory)
        sn_parallel_for(q->pool, q->site_count, choose_for_site, &job);
    return lacks_memory ? sn_fail_no_memory(error) : sn_correct_biases(q, error);
}

/* ---- The result ---- */

bool sn_quantizer_layer_at(const sn_quantizer *q, int index, sn_layer_info *out)
{
    if (index < 0 || index >= q->layer_count)
        return false;
    const sn_quantized_layer *layer = &q->layers[index];
    const bool was_returned = layer->site && layer->site->is_float && layer->fate != SN_LAYER_UNFIT;
    *out = (sn_layer_info){
        .name = sn_node_label(layer->node),
        .op = layer->node->op->name,
        .fate = was_returned ? SN_LAYER_HARMFUL : layer->fate,
        .weight_count = layer->weights ? sn_count(layer->weights) : 0,
        .harm = layer->site ? layer->site->harm : 0,
    };
    return true;
}

const sn_tensor *const *sn_quantizer_example(const sn_quantizer *q)
{
    return (const sn_tensor *const *)q->probes[0];
}
