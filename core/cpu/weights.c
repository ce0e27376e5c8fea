#include "core/cpu/weights.h"

#include <string.h>

#include "core/base/bytes.h"
#include "core/base/memory.h"

typedef struct {
    sn_view source;
    sn_weights weights;
    const float *scale;
    int64_t panels_per_group, panels_per_task;
} pack_step;

sn_packing sn_packing_for_gemm(const sn_cpu *cpu, sn_packing packing)
{
    packing.panel_cols = cpu->kernels.panel_cols;
    packing.lanes = cpu->kernels.lanes;
    return packing;
}

static int64_t groups_per_set(const sn_packing *packing)
{
    return packing->groups_per_set ? packing->groups_per_set : packing->groups;
}

static int64_t panel_floats(const sn_packing *packing)
{
    const int64_t width = sn_min(packing->panel_cols, sn_round_up(packing->cols, packing->lanes));
    return packing->taps * packing->depth * width;
}

/* Scratch holds a panel on its way to Winograd's transform, and then the source of a merged one. */
static int64_t untransformed_floats(const sn_packing *packing)
{
    return packing->winograd ? panel_floats(packing) : 0;
}

static int64_t scratch_bytes(const sn_packing *packing)
{
    const int64_t spread = packing->merged > 1 ? panel_floats(packing) : 0;
    return sn_round_up((untransformed_floats(packing) + spread) * (int64_t)sizeof(float),
                       SN_ALIGNMENT);
}

/* Gives the job a source in which each column has the whole depth of the merged group. */
static void spread_columns(const sn_packing *packing, int64_t first_col, sn_pack *job, float *to)
{
    const int64_t length = packing->taps * packing->depth, own_length = length / packing->merged;
    memset(to, 0, (size_t)(job->cols * length) * sizeof *to);
    for (int64_t i = 0; i < job->cols; i++) {
        const int64_t member = (first_col + i) / (packing->cols / packing->merged);
        memcpy(to + i * length + member * own_length,
               (const char *)job->from + i * job->col_stride * (int64_t)sizeof *to,
               (size_t)own_length * sizeof *to);
    }
    job->from = to;
    job->col_stride = length;
}

static void pack_panel(const pack_step *step, const sn_kernels *kernels, int64_t panel,
                       float *scratch)
{
    const sn_packing *packing = &step->weights.packing;
    const int64_t group = panel / step->panels_per_group;
    const int64_t col = panel % step->panels_per_group * packing->panel_cols;
    const int64_t set = group / groups_per_set(packing), member = group % groups_per_set(packing);
    const int64_t first =
        set * packing->set_stride + member * packing->group_stride + col * packing->col_stride;
    float *to = (float *)step->weights.buffer->bytes + sn_panel_offset(packing, group, col);
    sn_pack job = {
        .cols = sn_min(packing->panel_cols, packing->cols - col),
        .taps = packing->taps,
        .depth = packing->depth,
        .from = (const char *)sn_view_data(&step->source) + first * (int64_t)sizeof(float),
        .col_stride = packing->col_stride,
        .depth_stride = packing->depth_stride,
        .scale = step->scale ? step->scale + member * packing->cols + col : NULL,
        .to = packing->winograd ? scratch : to,
    };
    job.width = sn_round_up(job.cols, packing->lanes);
    if (packing->merged > 1)
        spread_columns(packing, col, &job, scratch + untransformed_floats(packing));
    kernels->pack(&job);
    if (packing->winograd)
        kernels->winograd_weights((sn_winograd_form)packing->winograd, scratch,
                                  job.depth * job.width, to);
}

static void pack_task(const void *context, int64_t task, int thread)
{
    const sn_step_run *run = context;
    const pack_step *step = run->state;
    const int64_t panels = step->weights.packing.groups * step->panels_per_group;
    const int64_t first = task * step->panels_per_task;
    for (int64_t panel = first; panel < sn_min(first + step->panels_per_task, panels); panel++)
        pack_panel(step, &run->space->cpu->kernels, panel, sn_thread_scratch(run->space, thread));
}

static void run_pack(const void *state, const sn_workspace *space)
{
    const pack_step *step = state;
    const int64_t panels = step->weights.packing.groups * step->panels_per_group;
    /* Packed weights may outlive the run, so these tasks are never left out. */
    const sn_step_run run = { state, space };
    sn_parallel_for(space->cpu->pool, sn_divide_up(panels, step->panels_per_task), pack_task, &run);
    const sn_buffer *source = step->source.buffer;
    if (source->is_lasting && source->size > 4 * (size_t)SN_SMALL_CONSTANT)
        sn_model_release_pages(space->model, source->bytes, source->size);
}

static bool pack_now(sn_lowering *lowering, const pack_step *step)
{
    const sn_allocator *allocator = lowering->planning->host->allocator;
    const size_t stride = (size_t)scratch_bytes(&step->weights.packing);
    const size_t size = stride * (size_t)lowering->cpu->threads;
    const sn_workspace space = { lowering->cpu, lowering->planning->model,
                                 sn_alloc(allocator, size), stride };
    if (!space.scratch)
        return false;
    run_pack(step, &space);
    sn_free(allocator, space.scratch, size);
    return true;
}

static bool pack_into_store(sn_lowering *lowering, const pack_step *step)
{
    sn_store *store = &lowering->planning->model->store;
    const sn_packing *packing = &step->weights.packing;
    sn_buffer *buffer = step->weights.buffer;
    sn_bytes key = { .arena = lowering->arena };
    sn_bytes_add_address(&key, sn_view_data(&step->source));
    sn_bytes_add(&key, packing, sizeof *packing);
    sn_bytes_add_address(&key, lowering->cpu->kernels.name); /* transforms round differently */
    if (step->scale)
        sn_bytes_add(&key, step->scale,
                     (size_t)(groups_per_set(packing) * packing->cols) * sizeof(float));
    if (lowering->arena->failed)
        return false;
    buffer->bytes = sn_store_find(store, key.data, key.size);
    if (buffer->bytes)
        return true;
    buffer->bytes = sn_store_allocate(store, buffer->size);
    return buffer->bytes && pack_now(lowering, step) &&
           sn_store_add(store, key.data, key.size, buffer->bytes);
}

sn_weights sn_lower_weights(sn_lowering *lowering, const sn_view *source, const sn_packing *packing,
                            const float *scale)
{
    pack_step step = { *source, { *packing, NULL }, scale, 0, 0 };
    const int64_t count = sn_panel_offset(packing, packing->groups, 0);
    step.panels_per_group = sn_divide_up(packing->cols, packing->panel_cols);
    step.panels_per_task = sn_divide_up(packing->groups * step.panels_per_group,
                                        sn_tasks_wanted(lowering->cpu, 8 * count));
    const sn_tensor shape = { SN_FLOAT32, 1, { count }, NULL, NULL };

    if (source->buffer->is_lasting && lowering->cpu->keeps_weights) {
        step.weights.buffer = sn_lower_constant(lowering, NULL, sn_byte_size(&shape));
        lowering->schedule->packed_bytes += sn_byte_size(&shape);
        if (!lowering->arena->failed && !pack_into_store(lowering, &step))
            lowering->arena->failed = true;
        return step.weights;
    }
    step.weights.buffer = sn_lower_temporary(lowering, &shape, sn_order_plain(1)).buffer;
    sn_lower_need_scratch(lowering, scratch_bytes(packing));
    sn_lower_step(lowering, "pack", run_pack, &step, sizeof step);
    sn_lower_touch(lowering, source->buffer);
    sn_lower_touch(lowering, step.weights.buffer);
    return step.weights;
}
