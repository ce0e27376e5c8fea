/* Convolution by Winograd's method. A block of tiles is transformed, multiplied by one panel
 * of weights after another, and transformed back, all within the cache. */
#include <math.h>

#include "core/engine/cpu/conv/winograd_step.h"
#include "core/engine/passes/fused.h"

enum {
    /* Planes a power of two apart would share a few cache sets. */
    PLANE_GAP = 16,
    MOST_OUTPUTS = 4,   /* along the side of a tile */
    STEPS_PER_TURN = 4, /* of a GEMM kernel's inner loop */
    MOST_RUN_TILES = 32,
};

/* In a volume, each slice's channels follow those of the last, over its partial vector. */
static void transform_inputs(const sn_winograd_step *step, sn_tile_block block, int64_t z_tap,
                             const sn_thread *thread)
{
    const void **pixels = (const void **)(thread->scratch + step->indirection);
    uint32_t *transformed =
        (uint32_t *)(thread->scratch + step->transformed) + z_tap * step->image.channels;
    sn_winograd_input job = {
        .form = step->form,
        .type = step->image.type,
        .channels = step->image.channels,
        .plane_stride = step->input_plane,
    };
    for (int64_t tile = block.first; tile < block.end;) {
        const sn_tile_run run = sn_tile_run_at(step, tile, block.end);
        sn_patch patch = sn_patch_under(step, &run);
        patch.z_tap = z_tap;
        sn_point_at_patch(&step->image, &patch, pixels, thread);
        job.row_step = patch.width;
        for (int64_t i = 0; i < run.tiles; i++, tile++) {
            job.pixels = pixels + i * step->outputs * step->stride;
            job.to = transformed + (tile - block.first) * step->pitch;
            step->layer.weights.config->winograd->input(&job);
        }
    }
}

/* The output columns of one panel. */
typedef struct {
    int64_t group, col, cols, out_col;
} panel_place;

static panel_place place_of(const sn_winograd_step *step, int64_t panel)
{
    const sn_packing *packing = &step->layer.weights.packing;
    const int64_t panel_cols = step->layer.weights.panel_cols;
    const int64_t per_group = step->panel_count / packing->groups;
    panel_place place = { .group = panel / per_group, .col = panel % per_group * panel_cols };
    place.cols = sn_min(panel_cols, packing->cols - place.col);
    place.out_col = place.group * packing->cols + place.col;
    return place;
}

static const char *panel_of(const sn_winograd_step *step, const panel_place *place,
                            const sn_thread *thread)
{
    const sn_weights *weights = &step->layer.weights;
    if (weights->packer)
        return sn_pack_columns(weights, place->col, place->cols, thread->scratch + step->packed,
                               thread);
    return sn_weights_panel(weights, place->group, place->col);
}

static void multiply_by_filters(const sn_winograd_step *step, const panel_place *place,
                                int64_t tiles, const sn_thread *thread)
{
    const sn_winograd_products job = {
        .input = (const float *)(thread->scratch + step->transformed),
        .input_plane = step->input_plane,
        .pitch = step->pitch,
        .tiles = tiles,
        .depth = step->depth,
        .w = (const float *)panel_of(step, place, thread),
        .products = (float *)(thread->scratch + step->products),
        .product_plane = step->product_plane,
    };
    thread->kernels->winograd_products(&job);
}

/* Planes that are new are prepared one by one, so that each is in cache for its GEMM. */
static void multiply_planes(const sn_winograd_step *step, const panel_place *place, int64_t tiles,
                            bool are_new, sn_prefetch_queue *queue, const sn_thread *thread)
{
    const sn_weights *weights = &step->layer.weights;
    const sn_gemm_config *config = weights->config;
    const int64_t width = sn_round_up(place->cols, weights->lanes);
    const int64_t plane_bytes = step->depth * width * SN_STEP_BYTES;
    sn_gemm job = {
        .rows = tiles,
        .cols = width,
        .taps = 1,
        .steps = step->depth,
        .a_stride = step->pitch * SN_STEP_BYTES,
        .c_stride = step->product_pitch,
        .low = -INFINITY,
        .high = INFINITY,
        .is_magnified = true,
        .next_weights.size = step->streams_weights ? plane_bytes : 0,
    };
    const int64_t tile_rows = config->tile_rows * (2 * width <= config->panel_cols ? 2 : 1);
    const int64_t turns = sn_divide_up(tiles, tile_rows) * (step->depth / STEPS_PER_TURN);
    const char *panel = panel_of(step, place, thread);
    float *transformed = (float *)(thread->scratch + step->transformed);
    for (int64_t turn = 0; turn < step->planes; turn++) {
        const sn_plane_pair planes = step->order[turn];
        float *plane = transformed + planes.input * step->input_plane;
        if (are_new && config->prepare_rows)
            config->prepare_rows(plane, step->pitch, tiles, weights->packing.depth, plane,
                                 step->pitch);
        job.a = plane + place->group * step->depth;
        job.w = panel + planes.weights * plane_bytes;
        job.c = (float *)(thread->scratch + step->products) + planes.input * step->product_plane;
        job.next_weights.start = (uintptr_t)job.w + (uintptr_t)job.next_weights.size;
        job.next_input = sn_take_prefetch(queue, turns);
        config->run(config, &job);
    }
}

/* Transforms a run's products back, and finishes them while they are in the first-level cache. */
static void finish_run(const sn_winograd_step *step, const panel_place *place,
                       const sn_tile_run *run, const float *products, const sn_thread *thread)
{
    const sn_epilogue *epilogue = &step->epilogue;
    const int64_t width = step->image.axes[SN_X].output;
    sn_output_block line = { run->first_pixel, run->width, place->out_col, place->cols, NULL, 0 };
    sn_place_sums(epilogue, &line, thread->scratch + step->sums, thread);
    char *const sums = line.sums;
    const int64_t sum_size = (int64_t)sn_type_size(epilogue->sum_type);
    sn_requantization requantization;
    sn_winograd_output job = {
        .form = step->form,
        .plane_stride = step->product_plane,
        .channels = place->cols,
        .height = (int)run->height,
        .bias = (const float *)step->layer.bias->bytes + place->out_col,
        .residual_stride = epilogue->residual.row_stride,
        .residual_row_stride = epilogue->residual.row_stride * width,
        .out_stride = line.sum_stride,
        .out_row_stride = line.sum_stride * (sn_sums_in_output(epilogue) ? width : run->width),
        .low = epilogue->low,
        .high = epilogue->high,
        .requantization = sn_requantization_at(epilogue, place->out_col, &requantization),
    };
    sn_pixel_span inexact[MOST_RUN_TILES * MOST_OUTPUTS];
    int64_t inexact_count = 0;
    for (int64_t x = 0; x < run->width; x += step->outputs, products += step->product_pitch) {
        job.from = products;
        job.width = (int)sn_min(step->outputs, run->width - x);
        job.residual =
            sn_matrix_at(&epilogue->residual, run->first_pixel + x, place->out_col, thread);
        job.out = sums + x * job.out_stride * sum_size;
        const int64_t written = step->layer.weights.config->winograd->output(&job);
        for (int64_t y = 0; written < place->cols && y < run->height; y++)
            inexact[inexact_count++] =
                (sn_pixel_span){ run->first_pixel + y * width + x, job.width,
                                 place->out_col + written,
                                 (float *)job.out + y * job.out_row_stride + written };
    }
    if (inexact_count > 0)
        sn_run_fallback(&step->fallback, epilogue, inexact, inexact_count,
                        place->out_col + place->cols, job.out_stride, thread);
    for (int64_t y = 0; y < run->height; y++, line.row += width) {
        line.sums = sums + y * job.out_row_stride * sum_size;
        sn_run_epilogue(epilogue, &line, thread);
    }
}

static void run_block(const sn_winograd_step *step, sn_tile_block block, int64_t first_panel,
                      int64_t end_panel, const sn_thread *thread)
{
    /* Neighbouring tasks share a block, and transform it once. */
    const bool is_new = *thread->held != block.first;
    for (int64_t z_tap = 0; is_new && z_tap < step->image.axes[SN_Z].kernel; z_tap++)
        transform_inputs(step, block, z_tap, thread);
    *thread->held = block.first;

    sn_prefetch_queue queue;
    queue.count = queue.taken = 0;
    if (step->prefetches && first_panel == 0)
        sn_queue_lines(step, block, &queue, thread);
    const float *products = (const float *)(thread->scratch + step->products);
    for (int64_t panel = first_panel; panel < end_panel; panel++) {
        const panel_place place = place_of(step, panel);
        const int64_t tiles = block.end - block.first;
        if (step->has_plain_filters)
            multiply_by_filters(step, &place, tiles, thread);
        else
            multiply_planes(step, &place, tiles, is_new && panel == first_panel, &queue, thread);
        for (int64_t tile = block.first; tile < block.end;) {
            const sn_tile_run run =
                sn_tile_run_at(step, tile, sn_min(tile + step->run_tiles, block.end));
            finish_run(step, &place, &run, products + (tile - block.first) * step->product_pitch,
                       thread);
            tile += run.tiles;
        }
    }
}

/* Tiles are shared out as evenly as the grain allows, so that the threads finish together. */
static int64_t first_block_tile(const sn_winograd_step *step, int64_t block)
{
    const int64_t grains = sn_divide_up(step->tile_count, step->tile_grain);
    return sn_min(sn_divide_up(grains * block, step->blocks) * step->tile_grain, step->tile_count);
}

static void winograd_task(const void *state, int64_t task, const sn_thread *thread)
{
    const sn_winograd_step *step = state;
    const int64_t index = task / step->tasks_per_block;
    const sn_tile_block block = { first_block_tile(step, index),
                                  first_block_tile(step, index + 1) };
    const int64_t first_panel = task % step->tasks_per_block * step->task_panels;
    run_block(step, block, first_panel, sn_min(first_panel + step->task_panels, step->panel_count),
              thread);
}

static void winograd_band(const void *state, int64_t first, int64_t end, const sn_thread *thread)
{
    const sn_winograd_step *step = state;
    const int64_t height = step->image.axes[SN_Y].output, entry = first / height;
    const int64_t top = entry * step->tiles_down + (first - entry * height) / step->outputs;
    const int64_t tiles = sn_divide_up(end - first, step->outputs) * step->tiles_across;
    const int64_t size = sn_divide_up(tiles, sn_divide_up(tiles, step->block_tiles));
    for (int64_t done = 0; done < tiles; done += size) {
        const int64_t tile = top * step->tiles_across + done;
        run_block(step, (sn_tile_block){ tile, tile + sn_min(size, tiles - done) }, 0,
                  step->panel_count, thread);
    }
}

/* ---- Planning ---- */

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
    step->block_tiles = first_block_tile(step, 1);

    step->task_panels =
        sn_divide_up(step->panel_count, sn_divide_up(sn_tasks_wanted(cpu, work), blocks));
    step->tasks_per_block = sn_divide_up(step->panel_count, step->task_panels);
    step->product_pitch =
        sn_min(weights->panel_cols, sn_round_up(weights->packing.cols, weights->lanes));
    const int64_t sum_bytes = step->outputs * step->outputs * step->product_pitch * SN_STEP_BYTES;
    step->run_tiles = sn_clamp(cpu->target.l1_bytes / 2 / sum_bytes, 1, MOST_RUN_TILES);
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
        sn_image_bands(&state.image, out->row_stride * out->element_size, winograd_band);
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
        .task = winograd_task,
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
