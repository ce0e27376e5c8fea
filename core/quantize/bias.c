/* Corrects the biases for the mean error of rounding the activations. It is far from zero where
 * values crowd within one step: in a plain background, or in the shallow dip of SiLU. */
#include <math.h>

#include "core/base/memory.h"
#include "core/base/numbers.h"
#include "core/engine/tensor/convert.h"
#include "core/quantize/parts.h"

/* Of one channel's mean error in each probe, in steps. */
typedef struct {
    float pending, sum, squares;
} mean_errors;

typedef struct {
    const sn_quantizer *quantizer;
    const sn_worker *worker;
    mean_errors **errors; /* by site */
} correction;

static bool is_corrected(const sn_site *site)
{
    return site->value && !site->is_float;
}

/* Clipping is too rare for a few probes to tell its mean, so what is clipped counts as exact. */
static inline float rounding_error(const sn_site *site, float steps)
{
    const float level = steps + (float)site->zero_point;
    return level >= 0 && level <= SN_ACTIVATION_STEPS ? sn_nearest(steps) - steps : 0;
}

static void measure_site(const void *context, int64_t index, int thread)
{
    const correction *job = context;
    const sn_site *site = &job->quantizer->sites[index];
    (void)thread;
    if (!is_corrected(site))
        return;
    const sn_tensor *tensor = sn_tapped_tensor(job->quantizer, job->worker, site);
    const int64_t count = sn_count(tensor), channels = site->statistics.channels;
    const int64_t run = site->is_image ? sn_count_between(tensor, 2, tensor->rank) : 1;
    mean_errors *errors = job->errors[index];
    int64_t channel = 0, left = run;
    for (int64_t first = 0; first < count; first += SN_BLOCK) {
        float values[SN_BLOCK];
        const int64_t length = sn_min(SN_BLOCK, count - first);
        sn_tensor_read_floats(tensor, first, length, values);
        for (int64_t i = 0; i < length; i++) {
            errors[channel].pending +=
                rounding_error(site, values[i] / (site->divisors[channel] * site->scale));
            if (--left == 0) {
                left = run;
                channel = channel + 1 < channels ? channel + 1 : 0;
            }
        }
    }
    for (int64_t c = 0; count > 0 && c < channels; c++) {
        const float mean = errors[c].pending * (float)channels / (float)count;
        errors[c] = (mean_errors){ 0, errors[c].sum + mean, errors[c].squares + mean * mean };
    }
}

/* The mean, shrunk by as much as it could be chance. */
static float trusted_mean(const mean_errors *errors, int probes)
{
    const float mean = errors->sum / (float)probes;
    const float variance = (errors->squares / (float)probes - mean * mean) / (float)(probes - 1);
    return mean * mean > variance ? mean - fmaxf(variance, 0) / mean : 0;
}

/* Some runtimes round a bias to the unit of the integer sums. Then they agree with the others. */
static void round_bias(sn_quantized_layer *layer)
{
    for (int64_t row = 0; row < layer->rows; row++) {
        const float unit = layer->site->scale * layer->scales[row];
        const float rounded = rintf(layer->corrected_bias[row] / unit) * unit;
        if (isfinite(rounded))
            layer->corrected_bias[row] = rounded;
    }
}

static void correct_site(const void *context, int64_t index, int thread)
{
    const correction *job = context;
    const sn_site *site = &job->quantizer->sites[index];
    (void)thread;
    if (!is_corrected(site))
        return;
    mean_errors *errors = job->errors[index];
    for (int64_t c = 0; c < site->statistics.channels; c++)
        errors[c].pending = trusted_mean(&errors[c], job->quantizer->probe_count) * site->scale;
    for (sn_quantized_layer *layer = site->layers; layer; layer = layer->next_in_site) {
        const int8_t *weight = layer->bytes;
        const int64_t channels = layer->cols / layer->taps;
        for (int64_t row = 0; layer->axis == 0 && row < layer->rows; row++) {
            const mean_errors *own = &errors[sn_first_channel_of(layer, row)];
            float sum = 0;
            for (int64_t c = 0; c < channels; c++)
                for (int64_t tap = 0; tap < layer->taps; tap++)
                    sum += (float)*weight++ * own[c].pending;
            layer->corrected_bias[row] -= sum * layer->scales[row];
        }
        for (int64_t c = 0; layer->axis == 1 && c < channels; c++)
            for (int64_t row = 0; row < layer->rows; row++)
                for (int64_t tap = 0; tap < layer->taps; tap++)
                    layer->corrected_bias[row] -= (float)*weight++ * errors[c].pending *
                                                  layer->scales[row] / (float)layer->phases;
        round_bias(layer);
    }
}

sn_status sn_correct_biases(sn_quantizer *q, sn_error *error)
{
    if (q->probe_count < 2)
        return SN_OK;
    sn_arena arena = { 0 };
    mean_errors **errors = sn_arena_array(&arena, q->site_count, sizeof(void *));
    for (int i = 0; errors && i < q->site_count; i++)
        errors[i] = sn_arena_array(&arena, q->sites[i].statistics.channels, sizeof(mean_errors));
    const sn_worker_options options = sn_quantizer_worker_options(q);
    sn_worker *worker = NULL;
    sn_status status = arena.failed ? sn_fail_no_memory(error)
                                    : sn_worker_create(q->model, &options, &worker, error);
    const correction job = { q, worker, errors };
    for (int probe = 0; probe < q->probe_count && status == SN_OK; probe++) {
        status = sn_run_probe(q, worker, probe, error);
        if (status == SN_OK)
            sn_parallel_for(q->pool, q->site_count, measure_site, &job);
    }
    if (status == SN_OK)
        sn_parallel_for(q->pool, q->site_count, correct_site, &job);
    sn_worker_destroy(worker);
    sn_arena_clear(&arena);
    return status;
}
