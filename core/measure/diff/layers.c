/* Taps every tensor of both models, a few hundred megabytes at a time. */
#include <math.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/base/phrase.h"
#include "core/engine/graph/model.h"
#include "core/measure/diff/diff.h"

#define TAPPED_BYTES ((uint64_t)256 << 20) /* in one run of one model */
#define ASSUMED_BYTES ((uint64_t)1 << 20)  /* of a tensor whose shape depends on data */
/* Inner tensors come in every scale, so the default atol is a share of each one's largest value. */
#define ATOL_SHARE 1e-4

/* False when out of memory. */
static bool list_layers(sn_layer_search *s, sn_arena *arena)
{
    const sn_stage *stages = s->diff->stages;
    const int64_t most = (int64_t)sn_model_tensor_count(stages[SN_SIDE_A].model) +
                         sn_model_tensor_count(stages[SN_SIDE_B].model);
    s->layers = sn_arena_array(arena, most, sizeof *s->layers);
    for (int side = 0; side < SN_SIDES; side++) {
        for (int i = 0; i < sn_model_tensor_count(stages[side].model) && !arena->failed; i++) {
            const sn_tensor_origin origin = sn_model_tensor(stages[side].model, i);
            sn_diff_layer *entry = sn_map_get_name(&s->by_name, origin.name);
            if (!entry) {
                entry = &s->layers[s->count++];
                *entry = (sn_diff_layer){ .origin = origin,
                                          .place = { -1, -1 },
                                          .bytes = ASSUMED_BYTES };
                sn_map_put_name(&s->by_name, arena, origin.name, entry);
            }
            entry->place[side] = i;
        }
    }
    return !arena->failed;
}

static sn_status create_fed_worker(const sn_layer_search *s, int side,
                                   const sn_worker_options *wanted, sn_worker **out,
                                   sn_error *error)
{
    sn_model *model = s->diff->stages[side].model;
    const sn_model_info *info = sn_model_describe(model);
    sn_status status = sn_worker_create(model, wanted, out, error);
    for (int i = 0; i < info->input_count && status == SN_OK; i++)
        status =
            sn_worker_set_input(*out, info->inputs[i].name, s->diff->kept.inputs[side][i], error);
    if (status == SN_OK)
        sn_worker_reseed(*out, s->diff->kept.seed);
    return status;
}

/* A plan on the reference backend knows the shape of each node's outputs, and runs nothing. */
static sn_status measure_layers(sn_layer_search *s, int side, sn_error *error)
{
    sn_worker_options wanted = s->diff->stages[side].worker;
    wanted.backend = SN_BACKEND_REFERENCE;
    sn_worker *worker = NULL;
    sn_status status = create_fed_worker(s, side, &wanted, &worker, error);
    if (status == SN_OK)
        status = sn_worker_start(worker, error);
    for (int step = 0; status == SN_OK && step < sn_worker_step_count(worker); step++) {
        for (int i = 0; i < sn_worker_step_info(worker, step).output_count; i++) {
            const sn_port port = sn_worker_step_port(worker, step, i);
            sn_diff_layer *entry =
                port.name && port.rank >= 0 ? sn_map_get_name(&s->by_name, port.name) : NULL;
            if (!entry)
                continue;
            entry->bytes = sn_type_size(port.type);
            for (int axis = 0; axis < port.rank; axis++)
                entry->bytes *= (uint64_t)port.dims[axis];
        }
    }
    sn_worker_destroy(worker);
    return status;
}

static sn_status run_tapped(const sn_layer_search *s, int side, int begin, int end,
                            const char **taps, sn_worker **out, sn_error *error)
{
    sn_worker_options wanted = s->diff->stages[side].worker;
    wanted.taps = taps;
    for (int i = begin; i < end; i++)
        if (s->layers[i].place[side] >= 0)
            taps[wanted.tap_count++] = s->layers[i].origin.name;
    if (wanted.tap_count == 0)
        return SN_OK;
    sn_status status = create_fed_worker(s, side, &wanted, out, error);
    if (status == SN_OK)
        status = sn_worker_run(*out, error);
    return status == SN_OK ? SN_OK : sn_error_prefix(error, "%s", s->diff->stages[side].path);
}

static void look_for_nonfinite(sn_layer_search *s, int side, const sn_diff_layer *entry,
                               const sn_tensor *tensor)
{
    const sn_diff_layer *known = s->first_nonfinite[side];
    if (known && known->place[side] < entry->place[side])
        return;
    const int64_t position = sn_tensor_find_nonfinite(tensor);
    if (position >= 0) {
        s->first_nonfinite[side] = entry;
        s->nonfinite_at[side] = sn_tensor_index_text(tensor, position);
    }
}

/* In the first model: 0 for a constant. */
static double largest_of(const sn_layer_search *s, const char *name)
{
    const sn_diff_layer *entry = sn_map_get_name(&s->by_name, name);
    if (entry)
        return entry->largest;
    const sn_model_info *info = sn_model_describe(s->diff->stages[SN_SIDE_A].model);
    for (int i = 0; i < info->input_count; i++) {
        const sn_tensor *fed = s->diff->kept.inputs[SN_SIDE_A][i];
        if (fed && strcmp(info->inputs[i].name, name) == 0)
            return sn_tensor_largest(fed);
    }
    return 0;
}

/* A sum whose terms cancel leaves only their rounding, which no share of itself would cover. So it
 * takes the atol of its terms, and so does what is made of it. This is 0 for any other tensor. */
static double noise_of(const sn_layer_search *s, const sn_diff_layer *entry)
{
    const sn_model *model = s->diff->stages[SN_SIDE_A].model;
    const sn_node *node = model->produced[entry->place[SN_SIDE_A]]->producer;
    const bool is_sum = sn_is_word_of(
        node->op->name, "Add Sub Sum Mean ReduceSum ReduceMean AveragePool GlobalAveragePool");
    double noise = 0;
    for (int i = 0; i < node->in_count; i++) {
        if (!node->in[i])
            continue;
        const sn_diff_layer *input = sn_map_get_name(&s->by_name, node->in[i]->name);
        if (input)
            noise = fmax(noise, input->noise);
        if (is_sum)
            noise = fmax(noise, ATOL_SHARE * largest_of(s, node->in[i]->name));
    }
    return entry->largest <= noise ? noise : 0;
}

static void examine(sn_layer_search *s, sn_diff_layer *entry, sn_worker *const workers[SN_SIDES])
{
    const sn_tensor *tensors[SN_SIDES] = { NULL, NULL };
    for (int side = 0; side < SN_SIDES; side++) {
        if (entry->place[side] >= 0)
            tensors[side] = sn_worker_find_output(workers[side], entry->origin.name);
        if (tensors[side])
            look_for_nonfinite(s, side, entry, tensors[side]);
    }
    if (!tensors[SN_SIDE_A])
        return;
    entry->largest = sn_tensor_largest(tensors[SN_SIDE_A]);
    entry->noise = noise_of(s, entry);
    if (!tensors[SN_SIDE_B] || sn_diff_ignores(s->diff, entry->origin.name))
        return;
    sn_tolerance tolerance = s->diff->tolerance.tensors;
    if (s->diff->tolerance.scales_atol)
        tolerance.atol = fmax(ATOL_SHARE * entry->largest, entry->noise);
    const sn_tensor_difference found =
        sn_tensor_compare(tensors[SN_SIDE_B], tensors[SN_SIDE_A], &tolerance);
    entry->is_compared = true;
    entry->matches = found.matches;
    entry->max_absolute = found.comparable ? found.max_absolute : NAN;
    entry->max_relative = found.comparable ? found.max_relative : NAN;
    entry->cosine = found.comparable ? found.cosine : NAN;
    if (!s->first_inexact && entry->max_absolute != 0)
        s->first_inexact = entry;
    if (!s->first_difference && !found.matches) {
        s->first_difference = entry;
        s->difference = found;
    }
}

static sn_status search(sn_layer_search *s, const char **taps, sn_error *error)
{
    const uint64_t max_memory = s->diff->stages[SN_SIDE_A].worker.limits.max_memory;
    const uint64_t budget =
        max_memory && max_memory / 4 < TAPPED_BYTES ? max_memory / 4 : TAPPED_BYTES;
    sn_status status = measure_layers(s, SN_SIDE_B, error);
    if (status == SN_OK)
        status = measure_layers(s, SN_SIDE_A, error);
    for (int begin = 0, end; begin < s->count && status == SN_OK; begin = end) {
        uint64_t bytes = s->layers[begin].bytes;
        for (end = begin + 1; end < s->count && bytes + s->layers[end].bytes <= budget; end++)
            bytes += s->layers[end].bytes;
        sn_worker *workers[SN_SIDES] = { NULL, NULL };
        for (int side = 0; side < SN_SIDES && status == SN_OK; side++)
            status = run_tapped(s, side, begin, end, taps + (size_t)side * (size_t)s->count,
                                &workers[side], error);
        for (int i = begin; i < end && status == SN_OK; i++)
            examine(s, &s->layers[i], workers);
        sn_worker_destroy(workers[SN_SIDE_A]);
        sn_worker_destroy(workers[SN_SIDE_B]);
    }
    return status;
}

sn_status sn_diff_layers(sn_diff *diff, sn_layer_search *out, sn_error *error)
{
    *out = (sn_layer_search){ .diff = diff };
    if (!list_layers(out, &diff->arena))
        return sn_fail_no_memory(error);
    const char **taps = sn_arena_array(&diff->arena, out->count, SN_SIDES * sizeof *taps);
    return taps ? search(out, taps, error) : sn_fail_no_memory(error);
}
