/* Sorting a transposed convolution's weights by phase. */
#include <string.h>

#include "core/base/bytes.h"
#include "core/base/numbers.h"
#include "core/engine/passes/subpixel.h"
#include "core/engine/tensor/convert.h"

/* From a channel's first weight for one input, to where a tap of its filter goes. The taps of a
 * phase run the other way. */
static int64_t place_of_tap(const sn_subpixel *s, int64_t tap, int64_t col_size)
{
    const sn_window *transposed = &s->transposed->window;
    int64_t phase = 0, own_tap = 0, inner_taps = transposed->taps;
    for (int i = 0; i < transposed->rank; i++) {
        const sn_window_axis *axis = &transposed->axes[i];
        inner_taps /= axis->kernel;
        const int64_t position = tap / inner_taps % axis->kernel + s->leads[i];
        phase = phase * axis->stride + position % axis->stride;
        own_tap = own_tap * s->window.axes[i].kernel + position / axis->stride;
    }
    return sn_subpixel_column(s, 0, phase) * col_size + s->window.taps - 1 - own_tap;
}

static void fill_with_zero_points(const sn_subpixel *s, int64_t col_size, char *to)
{
    for (int64_t channel = 0; channel < s->channels; channel++)
        for (int64_t phase = 0; phase < s->phases; phase++)
            memset(to + sn_subpixel_column(s, channel, phase) * col_size,
                   s->transposed->integer->weight_zeros[channel], (size_t)col_size);
}

static bool regroup(sn_arena *arena, const sn_subpixel *s, char *to)
{
    const sn_tensor *source = &s->node->in[1]->tensor;
    const int64_t taps = s->transposed->window.taps, group_channels = source->dims[1];
    const int64_t depth = source->dims[0] / s->transposed->groups;
    const int64_t col_size = depth * s->window.taps, size = (int64_t)sn_type_size(source->type);
    int64_t *places = sn_arena_array(arena, taps, sizeof *places);
    if (!places)
        return false;
    for (int64_t tap = 0; tap < taps; tap++)
        places[tap] = place_of_tap(s, tap, col_size) * size;
    if (s->transposed->integer)
        fill_with_zero_points(s, col_size, to);
    for (int64_t channel = 0; channel < s->channels; channel++)
        for (int64_t k = 0; k < depth; k++) {
            const int64_t input = channel / group_channels * depth + k;
            const char *from = (const char *)source->data +
                               (input * group_channels + channel % group_channels) * taps * size;
            char *first =
                to + (sn_subpixel_column(s, channel, 0) * col_size + k * s->window.taps) * size;
            for (int64_t tap = 0; tap < taps && size == 1; tap++)
                first[places[tap]] = from[tap];
            for (int64_t tap = 0; tap < taps && size > 1; tap++)
                memcpy(first + places[tap], from + tap * size, sizeof(float));
        }
    return true;
}

static sn_bytes key_of(sn_arena *arena, const sn_subpixel *s)
{
    static const char tag[] = "subpixel";
    const sn_tensor *source = &s->node->in[1]->tensor;
    const sn_fused_gemm *transposed = s->transposed;
    sn_bytes key = { .arena = arena };
    sn_bytes_add(&key, tag, sizeof tag);
    sn_bytes_add_address(&key, source->data);
    sn_bytes_add_int(&key, source->type);
    sn_bytes_add_int(&key, source->rank);
    sn_bytes_add(&key, source->dims, (size_t)source->rank * sizeof *source->dims);
    sn_bytes_add_int(&key, transposed->groups);
    for (int i = 0; i < transposed->window.rank; i++) {
        sn_bytes_add_int(&key, transposed->window.axes[i].stride);
        sn_bytes_add_int(&key, s->leads[i]);
    }
    if (transposed->integer)
        sn_bytes_add(&key, transposed->integer->weight_zeros,
                     (size_t)s->channels * sizeof(int32_t));
    return key;
}

/* All plans share the result, unless the weights are only this plan's. */
static void *find_or_regroup(sn_planning *planning, const sn_subpixel *s, size_t size)
{
    const sn_value *source = s->node->in[1];
    sn_store *store = &planning->model->store;
    sn_arena *arena = planning->arena;
    const sn_bytes key = key_of(arena, s);
    if (arena->failed)
        return NULL;
    void *data = source->is_lasting ? sn_store_find(store, key.data, key.size) : NULL;
    if (data)
        return data;
    if (!s->transposed->integer && !sn_floats_are_finite(&source->tensor))
        return NULL;
    data = source->is_lasting ? sn_store_allocate(store, size) : sn_arena_alloc(arena, size);
    if (!data || !regroup(arena, s, data) ||
        (source->is_lasting && !sn_store_add(store, key.data, key.size, data))) {
        arena->failed = true;
        return NULL;
    }
    sn_model_release_pages(planning->model, source->tensor.data, sn_byte_size(&source->tensor));
    return data;
}

sn_value *sn_regroup_weights(sn_planning *planning, const sn_subpixel *s)
{
    const sn_value *source = s->node->in[1];
    sn_tensor weights = {
        .type = source->tensor.type,
        .rank = source->tensor.rank,
        .dims = { s->channels * s->phases, source->tensor.dims[0] / s->transposed->groups },
    };
    for (int i = 0; i < s->window.rank; i++)
        weights.dims[2 + i] = s->window.axes[i].kernel;
    weights.data = find_or_regroup(planning, s, sn_byte_size(&weights));
    sn_value *value = weights.data ? sn_graph_add_constant(planning->graph, "", &weights) : NULL;
    if (value)
        value->is_lasting = source->is_lasting;
    return value;
}
