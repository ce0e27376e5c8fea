/* Planning a Winograd step: its blocks of tiles, their share among the threads, and its scratch. */
#include "core/engine/cpu/conv/winograd_step.h"
#include "core/engine/passes/fused.h"

/* Planes a power of two apart would share a few cache sets. */
enum { PLANE_GAP = 16 };

/* Planes that share their weights follow each other, so that those are fetched once. */
static void order_planes(sn_winograd_step *step)
{
    const int64_t side = sn_winograd_weights(step->form);
    for (int64_t weights = 0; weights < side * side; weights++) {
        const int64_t top = weights / side, left = weights % side;
        const int64_t bottom = top + 1 < side ? top + 1 : step->inputs;
        const int64_t right = left + 1 < side ? left + 1 : step->inputs;
        for (int64_t y = top; y < bottom; y++)
            for (int64_t x = left; x < right; x++)
                step->order[step->planes++] =
                    (sn_plane_pair){ (uint8_t)(y * step->inputs + x), (uint8_t)weights };
    }
}

/* Threads that share a block each transform all of it, from pixels that the others wrote. Blocks of
 * their own are better, unless these get too small to pay for reading the weights again. */
static int64_t fewest_block_tiles(const sn_cpu *cpu, const sn_winograd_step *step)
{
    enum { IF_PANELS_ARE_FEW = 4, IF_WEIGHTS_STAY_CACHED = 6, IF_WEIGHTS_STREAM = 12 };
    if (step->panel_count < cpu->threads)
        return IF_PANELS_ARE_FEW;
    return step->streams_weights ? IF_WEIGHTS_STREAM : IF_WEIGHTS_STAY_CACHED;
}

/* `fewest` blocks fit the cache. Where the tiles are too few for each thread to have its own, the
 * threads share out the panels too. */
static int64_t blocks_for_threads(const sn_cpu *cpu, const sn_winograd_step *step, int64_t fewest)
{
    enum { FEWEST_SHARED_TILES = 3, MANY_BLOCKS = 8 };
    if (fewest >= MANY_BLOCKS * (int64_t)cpu->threads)
        return fewest;
    if (step->tile_count >= cpu->threads * fewest_block_tiles(cpu, step))
        return sn_round_up(fewest, cpu->threads);
    const int64_t most = step->tile_count / FEWEST_SHARED_TILES;
    return sn_max(fewest, sn_min(cpu->threads / step->panel_count, most));
}

static void choose_blocks(const sn_cpu *cpu, sn_winograd_step *step, int64_t work)
{
    const sn_weights *weights = &step->layer.weights;
    const int64_t tile_rows = weights->config->tile_rows;
    const int64_t tile_bytes = step->planes * step->pitch * SN_STEP_BYTES;
    const int64_t fitting = cpu->target.l2_bytes / 8 / (tile_bytes * tile_rows);
    /* Weights that stream from farther away need more tiles to meet each time. */
    step->streams_weights = (int64_t)weights->buffer->size > cpu->target.l2_bytes / 2;
    const int64_t most_tiles = sn_clamp(fitting, step->streams_weights ? 5 : 3, 8) * tile_rows;
    step->panel_count =
        weights->packing.groups * sn_divide_up(weights->packing.cols, weights->panel_cols);
    const int64_t fewest = sn_divide_up(step->tile_count, most_tiles);
    const int64_t blocks = weights->packer ? 1 : blocks_for_threads(cpu, step, fewest);
    /* Whole tiles of the GEMM are faster, but would make a few blocks uneven. */
    const bool are_many = blocks > sn_max(4, 2 * (int64_t)cpu->threads);
    step->tile_grain = are_many && step->tile_count >= blocks * tile_rows ? tile_rows : 1;
    step->blocks = blocks;
    step->block_tiles = sn_first_block_tile(step, 1);

    step->task_panels =
        sn_divide_up(step->panel_count, sn_divide_up(sn_tasks_wanted(cpu, work), blocks));
    step->tasks_per_block = sn_divide_up(step->panel_count, step->task_panels);
    step->product_pitch =
        sn_min(weights->panel_cols, sn_round_up(weights->packing.cols, weights->lanes));
    const int64_t sum_bytes = step->outputs * step->outputs * step->product_pitch * SN_STEP_BYTES;
    step->run_tiles = sn_clamp(cpu->target.l1_bytes / 2 / sum_bytes, 1, SN_MOST_RUN_TILES);
    step->input_plane = sn_round_up(step->block_tiles * step->pitch, 2L * PLANE_GAP) + PLANE_GAP;
    step->product_plane =
        sn_round_up(step->block_tiles * step->product_pitch, 2L * PLANE_GAP) + PLANE_GAP;
}

static int64_t lay_out_scratch(sn_lowering *lowering, sn_winograd_step *step, const sn_view *source,
                               const sn_packing *packing)
{
    const int64_t run_sums = step->run_tiles * step->outputs * step->outputs * step->product_pitch;
    const int64_t pointers = step->inputs * sn_tiles_reach(step, step->block_tiles);
    int64_t bytes = sn_program_scratch_bytes(&step->epilogue.program);
    step->transformed = sn_reserve(&bytes, step->planes * step->input_plane * SN_STEP_BYTES);
    step->products = sn_reserve(&bytes, step->planes * step->product_plane * SN_STEP_BYTES);
    step->sums =
        sn_reserve(&bytes, sn_sums_in_output(&step->epilogue) ? 0 : run_sums * SN_STEP_BYTES);
    step->indirection = sn_reserve(&bytes, pointers * (int64_t)sizeof(void *));
    const sn_weights *weights = &step->layer.weights;
    step->packed = sn_reserve(&bytes, sn_packer_scratch_bytes(weights, weights->panel_cols));
    if (step->layer.sum_type == SN_FLOAT32)
        step->fallback =
            sn_lower_fallback(lowering, &step->image, source, packing, step->layer.bias, &bytes);
    return bytes;
}

static void lower_image(sn_lowering *lowering, sn_winograd_step *step)
{
    const sn_weights *weights = &step->layer.weights;
    if (weights->packing.phased_side) {
        step->image = sn_lower_stem_phases(lowering, step->layer.padding, &step->stem);
        step->prefetches = step->stem.image.buffer != NULL;
    } else {
        const sn_window *window = &((const sn_fused_gemm *)lowering->node->params)->window;
        const sn_view x = sn_lower_channels_last(lowering);
        step->image = sn_image_input_of(&x, window, step->layer.padding);
        step->prefetches = x.rank == 4 && sn_outgrows_cache(lowering->cpu, &x);
    }
    const int64_t steps = step->image.channels / weights->config->depth_multiple;
    const sn_window_axis *axes = step->image.axes;
    step->pitch = sn_round_up((axes[SN_Z].kernel - 1) * steps +
                                  sn_round_up(steps + weights->config->extra_steps, weights->lanes),
                              weights->lanes);
    step->tiles_down = sn_divide_up(axes[SN_Y].output, step->outputs);
    step->tiles_across = sn_divide_up(axes[SN_X].output, step->outputs);
    step->tile_count =
        step->image.batch * axes[SN_Z].output * step->tiles_down * step->tiles_across;
}

/* `stored` is how the weights are packed, which `packing` also is unless they stay plain. */
static void lower_step(sn_lowering *lowering, const sn_gemm_config *config, const sn_view *source,
                       const sn_packing *packing, const sn_packing *stored)
{
    const sn_window *window = &((const sn_fused_gemm *)lowering->node->params)->window;
    const sn_winograd_form form = (sn_winograd_form)packing->winograd;
    sn_winograd_step state = {
        .layer = sn_lower_layer(lowering, config, source, stored),
        .has_plain_filters = !stored->winograd,
        .is_last = sn_is_near_the_end(lowering->node->out[0]),
        .form = form,
        .outputs = sn_winograd_outputs(form),
        .inputs = sn_winograd_inputs(form),
        .stride = sn_winograd_stride(form),
        .depth = packing->depth / config->depth_multiple + config->extra_steps,
    };
    order_planes(&state);
    lower_image(lowering, &state);
    state.epilogue =
        sn_lower_epilogue(lowering, state.layer.sum_type, sn_order_channels_last(2 + window->rank),
                          sn_gemm_abilities(&state.layer.weights));
    const int64_t depth =
        packing->depth / (packing->phased_side ? SN_PHASES : sn_max(packing->slices, 1));
    const int64_t work = sn_view_count(&state.epilogue.result) * window->taps * depth;
    choose_blocks(lowering->cpu, &state, work / 2);
    const int64_t scratch_bytes = lay_out_scratch(lowering, &state, source, packing);

    const sn_matrix *out = &state.epilogue.out;
    sn_bands bands =
        sn_image_bands(&state.image, out->row_stride * out->element_size, sn_winograd_band);
    bands.run = state.layer.weights.packer ? NULL : bands.run;
    bands.grain = state.outputs;
    bands.weight_bytes = (int64_t)state.layer.weights.buffer->size;
    sn_access reads[SN_MOST_LAYER_READS];
    int read_count = sn_list_layer_reads(reads, sn_image_access(&state.image), &state.layer,
                                         &state.epilogue, bands.width);
    reads[read_count++] = (sn_access){ source->buffer, 0 };
    const sn_step step = {
        .kernel = sn_name_kernel(lowering, config->operand_type, "winograd"),
        .flops = 2 * work,
        .reads = reads,
        .read_count = read_count,
        .task = sn_winograd_task,
        .state = &state,
        .state_size = sizeof state,
        .task_count = state.blocks * state.tasks_per_block,
        .scratch_bytes = scratch_bytes,
        .bands = bands,
        .spent = state.layer.weights.packer ? sn_spent_source(source->buffer) : NULL,
        .result = &state.epilogue.result,
    };
    sn_lower_step(lowering, &step);
}

void sn_lower_winograd(sn_lowering *lowering, const sn_gemm_config *config, const sn_view *source,
                       const sn_packing *packing)
{
    lower_step(lowering, config, source, packing, packing);
}

void sn_lower_small_winograd_map(sn_lowering *lowering, const sn_view *source,
                                 const sn_packing *packing)
{
    sn_gemm_config config = *sn_gemm_config_for(lowering->cpu, SN_FLOAT32);
    config.name = "f32 plain filters";
    config.tile_rows = SN_SMALL_MAP_TILES;
    config.panel_cols = config.lanes;
    sn_packing transformed = *packing, stored = *packing;
    transformed.winograd = SN_WINOGRAD_4;
    stored.depth *= stored.taps; /* so that a filter's taps stay together */
    stored.taps = 1;
    const sn_gemm_config *kept = sn_arena_copy(lowering->arena, &config, sizeof config);
    if (kept)
        lower_step(lowering, kept, source, &transformed, &stored);
}
