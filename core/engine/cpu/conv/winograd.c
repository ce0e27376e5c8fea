/* Convolution by Winograd's method. A block of tiles is transformed, multiplied by one panel
 * of weights after another, and transformed back, all within the cache. */
#include <math.h>

#include "core/engine/cpu/conv/winograd_step.h"

enum {
    MOST_OUTPUTS = 4,   /* along the side of a tile */
    STEPS_PER_TURN = 4, /* of a GEMM kernel's inner loop */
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
        .is_last = step->is_last,
        .requantization = sn_requantization_at(epilogue, place->out_col, &requantization),
    };
    sn_pixel_span inexact[SN_MOST_RUN_TILES * MOST_OUTPUTS];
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

void sn_winograd_task(const void *state, int64_t task, const sn_thread *thread)
{
    const sn_winograd_step *step = state;
    const int64_t index = task / step->tasks_per_block;
    const sn_tile_block block = { sn_first_block_tile(step, index),
                                  sn_first_block_tile(step, index + 1) };
    const int64_t first_panel = task % step->tasks_per_block * step->task_panels;
    run_block(step, block, first_panel, sn_min(first_panel + step->task_panels, step->panel_count),
              thread);
}

void sn_winograd_band(const void *state, int64_t first, int64_t end, const sn_thread *thread)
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
