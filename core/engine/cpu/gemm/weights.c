/* Every kind of weights is packed as floats first, which hold bytes and their transforms exactly. A
 * panel goes through some of these stages, between two areas of scratch memory:
 *
 *     widen bytes, spread (see spread.h), transpose, Winograd's transform, narrow to
 * steps
 */
#include "core/engine/cpu/gemm/weights.h"

#include "core/base/bytes.h"
#include "core/engine/cpu/gemm/spread.h"

enum { PACK_WORK = 8, WHOLE_WINOGRAD_SCALE = 4 };

struct sn_packer {
    sn_view source;
    sn_weights weights;
    const float *scale, *zeros;
    int64_t panels_per_group, panels_per_task;
    int64_t area_floats, scratch_bytes;
};

/* One panel on its way. */
typedef struct {
    sn_pack job;
    int64_t first_col; /* counted through the groups */
    float *areas[2];
    int turn;
} panel;

const sn_gemm_config *sn_gemm_config_for(const sn_cpu *cpu, sn_type type)
{
    const sn_gemm_config *const *configs = cpu->target.kernels.gemm;
    if (type == SN_UINT8)
        return configs[SN_GEMM_U8];
    if (type == SN_BFLOAT16)
        return configs[SN_GEMM_BF16];
    return cpu->blas ? cpu->blas : configs[SN_GEMM_F32];
}

sn_view sn_lower_dense_weights(sn_lowering *lowering, const sn_value *value)
{
    const sn_view view = sn_lower_raw(lowering, value);
    return sn_view_is_dense(&view) ? view : sn_lower_dense(lowering, value);
}

static int32_t middle_of(sn_type type)
{
    return type == SN_UINT8 ? 128 : 0;
}

/* Weights less their zero point are sure to fit a byte only if that is the middle of their type. */
bool sn_needs_weight_offsets(const sn_gemm_config *config, sn_type type, const int32_t *zeros,
                             int64_t count)
{
    for (int64_t i = 0; config && config->operand_type == SN_UINT8 && i < count; i++)
        if (zeros[i] != middle_of(type))
            return true;
    return false;
}

static int64_t groups_per_set(const sn_packing *packing)
{
    return packing->groups_per_set ? packing->groups_per_set : packing->groups;
}

static int64_t planes_of(const sn_packing *packing)
{
    const int64_t side = sn_winograd_weights((sn_winograd_form)packing->winograd);
    return packing->winograd ? side * side : packing->taps;
}

static int64_t run_length(const sn_packing *packing)
{
    if (packing->winograd)
        return packing->depth;
    return packing->run ? packing->run : packing->taps * packing->depth;
}

static bool narrows(const sn_weights *weights)
{
    return weights->config && weights->config->pack_steps;
}

static float *next_area(panel *p)
{
    return p->areas[p->turn++ % 2];
}

static void widen_bytes(const sn_packer *step, const sn_kernels *kernels, panel *p)
{
    static const sn_fused_stages subtract_only = { 0 };
    sn_pack *job = &p->job;
    const int64_t length = job->taps * job->depth / sn_max(step->weights.packing.merged, 1);
    const bool by_columns = job->depth_stride == 1;
    float *const to = next_area(p);
    sn_elementwise widening = {
        .rows = by_columns ? 1 : length,
        .cols = by_columns ? length : job->cols,
        .out_type = SN_FLOAT32,
        .out_stride = job->cols,
    };
    for (int64_t col = 0; col < (by_columns ? job->cols : 1); col++) {
        widening.operands[SN_FUSED_X] =
            (sn_operand){ (const char *)job->from + col * job->col_stride, job->depth_stride, 1,
                          step->source.type };
        widening.operands[SN_FUSED_X_ZERO] =
            (sn_operand){ step->zeros + p->first_col + col, 0, !by_columns, SN_FLOAT32 };
        widening.out = to + col * length;
        kernels->fused(&subtract_only, &widening);
    }
    job->from = to;
    job->col_stride = by_columns ? length : 1;
    job->depth_stride = by_columns ? 1 : job->cols;
}

static void narrow_runs(const sn_weights *weights, const float *from, int64_t width, char *to)
{
    const int64_t length = run_length(&weights->packing);
    const int64_t runs = planes_of(&weights->packing) * weights->packing.depth / length;
    for (int64_t run = 0; run < runs; run++)
        weights->config->pack_steps(from + run * length * width, length, width,
                                    to + run * width * (weights->col_bytes / runs));
}

static panel open_panel(const sn_packer *step, int64_t group, int64_t col, float *scratch)
{
    const sn_packing *packing = &step->weights.packing;
    const int64_t set = group / groups_per_set(packing), member = group % groups_per_set(packing);
    const int64_t first =
        set * packing->set_stride + member * packing->group_stride + col * packing->col_stride;
    const int64_t cols = sn_min(step->weights.panel_cols, packing->cols - col);
    const int64_t first_col = member * packing->cols + col;
    const sn_pack job = {
        .cols = cols,
        .width = sn_round_up(cols, step->weights.lanes),
        .taps = packing->taps,
        .depth = packing->depth,
        .from = (const char *)sn_view_data(&step->source) +
                first * (int64_t)sn_type_size(step->source.type),
        .col_stride = packing->col_stride,
        .depth_stride = packing->depth_stride,
        .scale = step->scale ? step->scale + first_col : NULL,
    };
    return (panel){ job, first_col, { scratch, scratch + step->area_floats }, 0 };
}

/* The kernel prefetches the columns that follow a panel's, which does nothing while the file's
 * pages are not mapped. Linux maps 64 KB for each fault. */
static void map_next_columns(const sn_packer *step, const sn_pack *job)
{
    enum { FAULT_BYTES = 64 << 10 };
    const sn_buffer *source = step->source.buffer;
    if (!source->is_lasting || job->depth_stride != 1)
        return;
    const int64_t size = job->cols * job->col_stride * (int64_t)sn_type_size(step->source.type);
    const int64_t first = (const char *)job->from - source->bytes + size;
    for (int64_t at = sn_min(first + size, (int64_t)source->size) - 1; at >= first;
         at -= FAULT_BYTES)
        (void)*(const volatile char *)(source->bytes + at);
}

static void pack_panel(const sn_packer *step, int64_t group, int64_t col, char *to, float *scratch,
                       const sn_kernels *kernels)
{
    const sn_weights *weights = &step->weights;
    const sn_packing *packing = &weights->packing;
    panel p = open_panel(step, group, col, scratch);
    map_next_columns(step, &p.job);
    if (step->zeros)
        widen_bytes(step, kernels, &p);
    if (sn_spreads_weights(packing))
        sn_spread_weights(packing, p.first_col, &p.job, next_area(&p));
    float *floats = packing->winograd || narrows(weights) ? next_area(&p) : (float *)to;
    p.job.to = floats;
    kernels->pack(&p.job);
    if (step->zeros)
        kernels->sum_columns((sn_operand){ floats, p.job.width, 1, SN_FLOAT32 },
                             packing->taps * packing->depth, p.job.cols,
                             step->scale ? 1.0F / WHOLE_WINOGRAD_SCALE : 1,
                             sn_weight_sums(weights) + group * packing->cols + col);
    if (packing->winograd) {
        floats = narrows(weights) ? next_area(&p) : (float *)to;
        kernels->winograd_weights((sn_winograd_form)packing->winograd, p.job.to,
                                  packing->depth * p.job.width, floats);
    }
    if (narrows(weights))
        narrow_runs(weights, floats, p.job.width, to);
}

static void pack_task(const void *state, int64_t task, const sn_thread *thread)
{
    const sn_packer *step = state;
    const int64_t first = task * step->panels_per_task;
    const int64_t end = sn_min(first + step->panels_per_task,
                               step->weights.packing.groups * step->panels_per_group);
    for (int64_t i = first; i < end; i++) {
        const int64_t group = i / step->panels_per_group;
        const int64_t col = i % step->panels_per_group * step->weights.panel_cols;
        pack_panel(step, group, col, sn_weights_panel(&step->weights, group, col),
                   (float *)thread->scratch, thread->kernels);
    }
}

int64_t sn_packer_scratch_bytes(const sn_weights *weights, int64_t cols)
{
    if (!weights->packer)
        return 0;
    return weights->packer->scratch_bytes + sn_round_up(cols, weights->lanes) * weights->col_bytes;
}

void sn_warm_source(const sn_weights *weights, int64_t col, int threads)
{
    enum { MOST_CACHED_BYTES = 12 << 20 };
    const sn_packing *packing = &weights->packing;
    const int64_t size = packing->depth * packing->cols * (int64_t)sizeof(float);
    if (!weights->buffer->is_lasting || packing->col_stride != 1 ||
        packing->depth_stride != packing->cols || size > MOST_CACHED_BYTES)
        return;
    const volatile char *source = sn_view_data(&weights->packer->source);
    const int64_t first = size / packing->cols * col, end = sn_min(first + size / threads, size);
    for (int64_t at = first; at < end; at += SN_ALIGNMENT)
        (void)source[at];
}

const char *sn_pack_columns(const sn_weights *weights, int64_t col, int64_t cols, char *scratch,
                            const sn_thread *thread)
{
    char *const panels = scratch + weights->packer->scratch_bytes;
    for (int64_t done = 0; done < cols; done += weights->panel_cols)
        pack_panel(weights->packer, 0, col + done, panels + done * weights->col_bytes,
                   (float *)scratch, thread->kernels);
    return panels;
}

/* ---- Planning ---- */

static bool never_stops(const void *context)
{
    (void)context;
    return false;
}

/* Packed weights outlive the run, so no task may be left out. */
static bool pack_now(sn_lowering *lowering, const sn_step *step)
{
    sn_cpu cpu = *lowering->cpu;
    cpu.must_stop = never_stops;
    const sn_allocator *allocator = lowering->planning->host->allocator;
    const size_t stride = sn_scratch_stride(step->scratch_bytes);
    const size_t size = stride * (size_t)cpu.threads;
    const sn_workspace space = { &cpu, sn_alloc(allocator, size), stride };
    if (!space.scratch)
        return false;
    sn_run_step(step, &space);
    sn_free(allocator, space.scratch, size);
    if (step->spent)
        sn_model_release_pages(lowering->planning->model, step->spent->bytes, step->spent->size);
    return true;
}

static bool pack_into_store(sn_lowering *lowering, const sn_step *step)
{
    const sn_packer *state = step->state;
    sn_store *store = &lowering->planning->model->store;
    const sn_packing *packing = &state->weights.packing;
    const size_t column_bytes = (size_t)(groups_per_set(packing) * packing->cols) * sizeof(float);
    sn_buffer *buffer = state->weights.buffer;
    sn_bytes key = { .arena = lowering->arena };
    sn_bytes_add_address(&key, sn_view_data(&state->source));
    sn_bytes_add(&key, &state->source.type, sizeof state->source.type);
    sn_bytes_add(&key, packing, sizeof *packing);
    sn_bytes_add_address(&key, state->weights.config ? state->weights.config->name : NULL);
    sn_bytes_add_address(&key, lowering->cpu->target.isa); /* transforms round differently */
    if (state->scale)
        sn_bytes_add(&key, state->scale, column_bytes);
    if (state->zeros)
        sn_bytes_add(&key, state->zeros, column_bytes);
    if (lowering->arena->failed)
        return false;
    buffer->bytes = sn_store_find(store, key.data, key.size);
    if (buffer->bytes)
        return true;
    buffer->bytes = sn_store_allocate(store, buffer->size);
    return buffer->bytes && pack_now(lowering, step) &&
           sn_store_add(store, key.data, key.size, buffer->bytes);
}

static sn_weights lay_out(const sn_cpu *cpu, const sn_gemm_config *config,
                          const sn_packing *packing)
{
    const int64_t length = run_length(packing), runs = planes_of(packing) * packing->depth / length;
    sn_weights weights = { .config = config, .packing = *packing };
    weights.lanes = config ? config->lanes : cpu->target.kernels.lanes;
    weights.panel_cols = config ? config->panel_cols : weights.lanes;
    weights.col_bytes =
        config ? runs * (sn_round_up(length, config->depth_multiple) + config->extra_steps) *
                     (int64_t)sn_type_size(config->operand_type)
               : length * (int64_t)sizeof(float);
    return weights;
}

static void centre_bytes(sn_arena *arena, const int32_t *given, sn_packer *step)
{
    const sn_packing *packing = &step->weights.packing;
    const int64_t count = groups_per_set(packing) * packing->cols;
    const sn_type type = step->source.type;
    const bool has_offsets = sn_needs_weight_offsets(step->weights.config, type, given, count);
    float *zeros = sn_arena_array(arena, count, sizeof *zeros);
    float *scale = sn_arena_array(arena, packing->winograd ? count : 0, sizeof *scale);
    int32_t *offsets =
        sn_arena_array(arena, has_offsets ? count + step->weights.lanes : 0, sizeof *offsets);
    for (int64_t i = 0; i < count && !arena->failed; i++) {
        zeros[i] = (float)(has_offsets ? middle_of(type) : given[i]);
        if (has_offsets)
            offsets[i] = middle_of(type) - given[i];
        if (packing->winograd)
            scale[i] = WHOLE_WINOGRAD_SCALE;
    }
    step->zeros = zeros;
    step->scale = packing->winograd ? scale : NULL;
    step->weights.offsets = has_offsets ? offsets : NULL;
}

static int64_t plan_scratch(sn_packer *step)
{
    const sn_weights *weights = &step->weights;
    const sn_packing *packing = &weights->packing;
    const int64_t width = sn_min(weights->panel_cols, sn_round_up(packing->cols, weights->lanes));
    const int areas = (step->zeros != NULL) + sn_spreads_weights(packing) +
                      (packing->winograd != 0) + narrows(weights);
    step->area_floats =
        width * packing->depth * (narrows(weights) ? planes_of(packing) : packing->taps);
    return sn_min(areas, 2) * step->area_floats * (int64_t)sizeof(float);
}

const sn_buffer *sn_spent_source(const sn_buffer *source)
{
    return source->is_lasting && source->size > 4 * (size_t)SN_SMALL_CONSTANT ? source : NULL;
}

sn_weights sn_lower_weights(sn_lowering *lowering, const sn_gemm_config *config,
                            const sn_view *source, const sn_packing *packing,
                            sn_weight_adjustment adjustment)
{
    sn_packer state = { .source = *source,
                        .weights = lay_out(lowering->cpu, config, packing),
                        .scale = adjustment.scale };
    if (adjustment.zeros)
        centre_bytes(lowering->arena, adjustment.zeros, &state);
    const int64_t sums = adjustment.zeros ? packing->groups * packing->cols : 0;
    const int64_t size =
        sn_panel_offset(&state.weights, packing->groups, 0) + sums * (int64_t)sizeof(float);
    const int64_t work =
        PACK_WORK * packing->groups * packing->cols * packing->taps * packing->depth;
    state.panels_per_group = sn_divide_up(packing->cols, state.weights.panel_cols);
    const int64_t panels = packing->groups * state.panels_per_group;
    state.panels_per_task = sn_divide_up(panels, sn_tasks_wanted(lowering->cpu, work));

    const bool is_kept = source->buffer->is_lasting && lowering->cpu->keeps_weights;
    state.scratch_bytes = sn_round_up(plan_scratch(&state), SN_ALIGNMENT);
    if (!is_kept && adjustment.is_read_once) {
        state.weights.buffer = source->buffer;
        state.weights.packer = sn_arena_copy(lowering->arena, &state, sizeof state);
        return state.weights;
    }
    state.weights.buffer = is_kept ? sn_lower_constant(lowering, NULL, (size_t)size)
                                   : sn_lower_buffer(lowering, (size_t)size);
    const sn_step step = {
        .kernel = "pack",
        .reads = &(sn_access){ source->buffer, 0 },
        .read_count = 1,
        .writes = &(sn_access){ state.weights.buffer, 0 },
        .write_count = 1,
        .task = pack_task,
        .state = &state,
        .state_size = sizeof state,
        .task_count = sn_divide_up(panels, state.panels_per_task),
        .scratch_bytes = state.scratch_bytes,
        .spent = sn_spent_source(source->buffer),
    };
    if (!is_kept)
        sn_lower_step(lowering, &step);
    else if (lowering->arena->failed || !pack_into_store(lowering, &step))
        lowering->arena->failed = true;
    lowering->schedule->packed_bytes += is_kept ? (size_t)size : 0;
    return state.weights;
}
