/* 3 x 3 convolution by Winograd's method. A block of tiles is transformed, multiplied by one panel
 * of weights after another, and transformed back, all within the cache. */
#include "core/cpu/conv.h"
#include "core/cpu/fallback.h"
#include "core/cpu/wishes.h"
#include "core/passes/fused.h"

#include <math.h>

enum {
    /* The transformed tiles of a block take about this many floats, if the weights fit beside. */
    BLOCK_FLOATS = 16 << 10,
    CACHED_WEIGHT_FLOATS = 64 << 10,
    /* Planes a power of two apart would share a few cache sets. */
    PLANE_GAP = 16,
    HEADER_FLOATS = 16,
    MOST_PLANES = 81,
    DEPTH_PER_TURN = 4, /* of the matrix kernel's inner loop */
};

typedef struct {
    uint8_t input, weights;
} plane_pair;

typedef struct {
    sn_image_input image;
    sn_weights weights;
    sn_epilogue epilogue;
    sn_fallback fallback;
    sn_winograd_form form;
    int64_t outputs, inputs, stride; /* of a tile, along each side */
    int64_t planes;
    plane_pair order[MOST_PLANES];
    int64_t tiles_across, tiles_down, tile_count;
    int64_t block_tiles, panel_count, task_panels, tasks_per_block;
    int64_t pitch, input_plane, product_plane; /* floats */
    bool fetches_ahead;
} winograd_step;

/* One thread's scratch. */
typedef struct {
    int64_t *transformed_block; /* neighbouring tasks share a block, and transform it once */
    float *formula, *inputs, *products;
    const float **table;
    sn_pixel_span *inexact; /* the lines of tiles that are left to the fallback */
    void *fallback;
} workbench;

/* Neighbouring tiles in one row of tiles. */
typedef struct {
    int64_t entry, y, x, tiles;
    int64_t first_pixel, height, width; /* of the output that they cover */
} tile_run;

static int64_t scratch_floats(const winograd_step *step)
{
    return HEADER_FLOATS + SN_FORMULA_SCRATCH_FLOATS +
           step->planes * (step->input_plane + step->product_plane);
}

/* The input pixels under a row of this many tiles. */
static int64_t reach(const winograd_step *step, int64_t tiles)
{
    return (tiles - 1) * step->outputs * step->stride + step->inputs;
}

static int64_t table_size(const winograd_step *step)
{
    return step->inputs * reach(step, step->block_tiles);
}

static int64_t scratch_bytes(const winograd_step *step)
{
    return scratch_floats(step) * (int64_t)sizeof(float) +
           table_size(step) * (int64_t)sizeof(float *) +
           step->block_tiles * step->outputs * (int64_t)sizeof(sn_pixel_span) +
           sn_fallback_bytes(&step->fallback);
}

static workbench workbench_of(const winograd_step *step, const sn_workspace *space, int thread)
{
    float *scratch = sn_thread_scratch(space, thread);
    workbench bench = { .transformed_block = sn_thread_scratch(space, thread),
                        .formula = scratch + HEADER_FLOATS };
    bench.inputs = bench.formula + SN_FORMULA_SCRATCH_FLOATS;
    bench.products = bench.inputs + step->planes * step->input_plane;
    bench.table = (const float **)(scratch + scratch_floats(step));
    bench.inexact = (sn_pixel_span *)(bench.table + table_size(step));
    bench.fallback = bench.inexact + step->block_tiles * step->outputs;
    return bench;
}

static tile_run run_at(const winograd_step *step, int64_t tile, int64_t end)
{
    const int64_t height = step->image.axes[SN_Y].output, width = step->image.axes[SN_X].output;
    const int64_t line = tile / step->tiles_across, across = tile % step->tiles_across;
    tile_run run = {
        .entry = line / step->tiles_down,
        .y = line % step->tiles_down * step->outputs,
        .x = across * step->outputs,
        .tiles = sn_min(end - tile, step->tiles_across - across),
    };
    run.first_pixel = (run.entry * height + run.y) * width + run.x;
    run.height = sn_min(step->outputs, height - run.y);
    run.width = sn_min(run.tiles * step->outputs, width - run.x);
    return run;
}

static sn_patch patch_under(const winograd_step *step, const tile_run *run)
{
    return (sn_patch){ run->entry, run->y * step->stride, run->x * step->stride, step->inputs,
                       reach(step, run->tiles) };
}

static void transform_inputs(const sn_kernels *kernels, const winograd_step *step,
                             const workbench *bench, int64_t first, int64_t end)
{
    for (int64_t tile = first; tile < end;) {
        const tile_run run = run_at(step, tile, end);
        const sn_patch patch = patch_under(step, &run);
        sn_fill_pixel_table(&step->image, &patch, bench->table);
        for (int64_t i = 0; i < run.tiles; i++, tile++)
            kernels->winograd_input(step->form, bench->table + i * step->outputs * step->stride,
                                    patch.width, step->image.channels,
                                    bench->inputs + (tile - first) * step->pitch,
                                    step->input_plane);
    }
}

static void wish_for_outputs(const winograd_step *step, const sn_matrix *matrix, int64_t first,
                             int64_t end, sn_wish_list *wishes)
{
    const int64_t channels = step->epilogue.result.dims[1], width = step->image.axes[SN_X].output;
    for (int64_t tile = first; tile < end && matrix->row_stride >= channels;) {
        const tile_run run = run_at(step, tile, end);
        for (int64_t y = 0; y < run.height; y++)
            sn_wish_for(wishes, (uintptr_t)sn_matrix_at(matrix, run.first_pixel + y * width, 0),
                        run.width, channels, matrix->row_stride);
        tile += run.tiles;
    }
}

/* The lines that this block will write, and those that the next will read. */
static void list_wishes(const winograd_step *step, int64_t first, int64_t end, sn_wish_list *wishes)
{
    const sn_image_input *image = &step->image;
    wish_for_outputs(step, &step->epilogue.inputs[0], first, end, wishes);
    const int64_t next_end = sn_min(end + step->block_tiles, step->tile_count);
    for (int64_t tile = end; tile < next_end && image->strides[SN_X] >= image->channels;) {
        const tile_run run = run_at(step, tile, next_end);
        const sn_patch patch = patch_under(step, &run);
        const int64_t top = patch.top - image->axes[SN_Y].pad_before;
        /* The first lines were read by the tiles above. */
        for (int64_t y = patch.height - step->outputs * step->stride; y < patch.height; y++)
            sn_wish_for(wishes, sn_pixel_address(image, run.entry, top + y, patch.left),
                        run.width * step->stride, image->channels, image->strides[SN_X]);
        tile += run.tiles;
    }
    for (int i = 1; i < step->epilogue.rest.input_count; i++)
        wish_for_outputs(step, &step->epilogue.inputs[i], first, end, wishes);
}

/* The output columns of one panel. */
typedef struct {
    int64_t group, col, cols, out_col;
} panel_place;

static panel_place place_of(const winograd_step *step, int64_t panel)
{
    const sn_packing *packing = &step->weights.packing;
    const int64_t per_group = step->panel_count / packing->groups;
    panel_place place = { .group = panel / per_group,
                          .col = panel % per_group * packing->panel_cols };
    place.cols = sn_min(packing->panel_cols, packing->cols - place.col);
    place.out_col = place.group * packing->cols + place.col;
    return place;
}

static void multiply_planes(const sn_kernels *kernels, const winograd_step *step,
                            const workbench *bench, const panel_place *place, int64_t tiles,
                            sn_wish_list *wishes)
{
    const sn_packing *packing = &step->weights.packing;
    const int64_t width = sn_round_up(place->cols, packing->lanes);
    const int64_t plane_floats = packing->depth * width;
    const bool streams = step->weights.buffer->size > CACHED_WEIGHT_FLOATS * sizeof(float);
    sn_gemm job = {
        .rows = tiles,
        .cols = width,
        .taps = 1,
        .depth = packing->depth,
        .a_stride = step->pitch,
        .c_stride = packing->panel_cols,
        .low = -INFINITY,
        .high = INFINITY,
        .next_weights.size = streams ? plane_floats * (int64_t)sizeof(float) : 0,
    };
    const int64_t turns =
        sn_divide_up(tiles, kernels->tile_rows) * (packing->depth / DEPTH_PER_TURN);
    const float *panel = sn_weights_panel(&step->weights, place->group, place->col);
    for (int64_t turn = 0; turn < step->planes; turn++) {
        const plane_pair planes = step->order[turn];
        job.a = bench->inputs + planes.input * step->input_plane + place->group * packing->depth;
        job.w = panel + planes.weights * plane_floats;
        job.c = bench->products + planes.input * step->product_plane;
        job.next_weights.start = (uintptr_t)job.w + (uintptr_t)job.next_weights.size;
        job.next_input = sn_take_wish(wishes, turns);
        kernels->gemm(&job);
    }
}

static void transform_outputs(const sn_cpu *cpu, const winograd_step *step, const workbench *bench,
                              const panel_place *place, int64_t first, int64_t end)
{
    const sn_epilogue *epilogue = &step->epilogue;
    const int64_t width = step->image.axes[SN_X].output;
    sn_winograd_output job = {
        .form = step->form,
        .from = bench->products,
        .plane_stride = step->product_plane,
        .channels = place->cols,
        .bias = epilogue->bias + place->out_col,
        .residual_stride = epilogue->residual.row_stride,
        .residual_row_stride = epilogue->residual.row_stride * width,
        .out_stride = epilogue->inputs[0].row_stride,
        .out_row_stride = epilogue->inputs[0].row_stride * width,
        .low = epilogue->low,
        .high = epilogue->high,
    };
    int64_t inexact_count = 0;
    for (int64_t tile = first; tile < end;) {
        const tile_run run = run_at(step, tile, end);
        job.height = (int)run.height;
        for (int64_t x = 0; x < run.width; x += step->outputs, tile++) {
            job.width = (int)sn_min(step->outputs, run.width - x);
            job.residual = sn_matrix_at(&epilogue->residual, run.first_pixel + x, place->out_col);
            job.out = sn_matrix_at(&epilogue->inputs[0], run.first_pixel + x, place->out_col);
            const int64_t written = cpu->kernels.winograd_output(&job);
            for (int64_t y = 0; written < place->cols && y < run.height; y++)
                bench->inexact[inexact_count++] =
                    (sn_pixel_span){ run.first_pixel + y * width + x, job.width,
                                     place->out_col + written };
            job.from += step->weights.packing.panel_cols;
        }
    }
    if (inexact_count > 0)
        sn_run_fallback(cpu, &step->fallback, epilogue, bench->inexact, inexact_count,
                        place->out_col + place->cols, bench->fallback);
}

static void finish_outputs(const sn_kernels *kernels, const winograd_step *step,
                           const workbench *bench, sn_output_block block, int64_t first,
                           int64_t end)
{
    for (int64_t tile = first; tile < end && step->epilogue.rest.term_count > 0;) {
        const tile_run run = run_at(step, tile, end);
        block.rows = run.width;
        for (int64_t y = 0; y < run.height; y++) {
            block.row = run.first_pixel + y * step->image.axes[SN_X].output;
            sn_run_epilogue(kernels, &step->epilogue, block, bench->formula);
        }
        tile += run.tiles;
    }
}

static void winograd_task(const void *context, int64_t task, int thread)
{
    const sn_step_run *run = context;
    const winograd_step *step = run->state;
    const sn_kernels *kernels = &run->space->cpu->kernels;
    const workbench bench = workbench_of(step, run->space, thread);
    const int64_t block = task / step->tasks_per_block;
    const int64_t first = block * step->block_tiles;
    const int64_t end = sn_min(first + step->block_tiles, step->tile_count);
    if (*bench.transformed_block != block)
        transform_inputs(kernels, step, &bench, first, end);
    *bench.transformed_block = block;

    const int64_t first_panel = task % step->tasks_per_block * step->task_panels;
    const int64_t end_panel = sn_min(first_panel + step->task_panels, step->panel_count);
    sn_output_block written = { .row_step = 1, .col = place_of(step, first_panel).out_col };
    sn_wish_list wishes;
    wishes.count = wishes.taken = 0;
    if (step->fetches_ahead && first_panel == 0)
        list_wishes(step, first, end, &wishes);
    for (int64_t panel = first_panel; panel < end_panel; panel++) {
        const panel_place place = place_of(step, panel);
        multiply_planes(kernels, step, &bench, &place, end - first, &wishes);
        transform_outputs(run->space->cpu, step, &bench, &place, first, end);
        written.cols += place.cols;
    }
    finish_outputs(kernels, step, &bench, written, first, end);
}

static void run_winograd(const void *state, const sn_workspace *space)
{
    const winograd_step *step = state;
    for (int thread = 0; thread < space->cpu->threads; thread++)
        *workbench_of(step, space, thread).transformed_block = -1;
    const int64_t blocks = sn_divide_up(step->tile_count, step->block_tiles);
    sn_run_tasks(space, blocks * step->tasks_per_block, winograd_task, state);
}

/* Planes that share their weights follow each other, so that those are fetched once. */
static void order_planes(winograd_step *step)
{
    const int64_t side = sn_winograd_weights(step->form);
    for (int64_t weights = 0; weights < side * side; weights++) {
        const int64_t top = weights / side, left = weights % side;
        const int64_t bottom = top + 1 < side ? top + 1 : step->inputs;
        const int64_t right = left + 1 < side ? left + 1 : step->inputs;
        for (int64_t y = top; y < bottom; y++)
            for (int64_t x = left; x < right; x++)
                step->order[step->planes++] =
                    (plane_pair){ (uint8_t)(y * step->inputs + x), (uint8_t)weights };
    }
}

static void choose_blocks(const sn_cpu *cpu, winograd_step *step, int64_t work)
{
    const sn_packing *packing = &step->weights.packing;
    const int64_t tile_rows = cpu->kernels.tile_rows;
    /* Weights that stream from farther away need more tiles to meet each time. */
    const bool streams = sn_panel_offset(packing, packing->groups, 0) > CACHED_WEIGHT_FLOATS;
    const int64_t fitting = BLOCK_FLOATS / (step->planes * step->pitch * tile_rows);
    const int64_t most_tiles = sn_clamp(fitting, streams ? 5 : 3, 8) * tile_rows;
    int64_t blocks = sn_divide_up(step->tile_count, most_tiles);
    if (blocks > 1 && blocks < 8 * (int64_t)cpu->threads && cpu->threads <= blocks)
        blocks = sn_round_up(blocks, cpu->threads);
    step->block_tiles = sn_divide_up(step->tile_count, blocks);
    if (blocks > 4)
        step->block_tiles = sn_round_up(step->block_tiles, tile_rows);
    blocks = sn_divide_up(step->tile_count, step->block_tiles);

    step->panel_count = packing->groups * sn_divide_up(packing->cols, packing->panel_cols);
    step->task_panels =
        sn_divide_up(step->panel_count, sn_divide_up(sn_tasks_wanted(cpu, work), blocks));
    step->tasks_per_block = sn_divide_up(step->panel_count, step->task_panels);
    step->input_plane = sn_round_up(step->block_tiles * step->pitch, 2L * PLANE_GAP) + PLANE_GAP;
    step->product_plane =
        sn_round_up(step->block_tiles * packing->panel_cols, 2L * PLANE_GAP) + PLANE_GAP;
}

void sn_lower_winograd(sn_lowering *lowering, const sn_view *source, sn_packing packing)
{
    static const char *const names[] = {
        [SN_WINOGRAD_2] = "winograd2",
        [SN_WINOGRAD_4] = "winograd4",
        [SN_WINOGRAD_STRIDED] = "winograd4/2",
    };
    const sn_product *product = lowering->node->params;
    const sn_view x = sn_lower_channels_last(lowering);
    const sn_winograd_form form = (sn_winograd_form)packing.winograd;
    winograd_step state = {
        .image = sn_lower_image(lowering, &x, &product->window, 0),
        .form = form,
        .outputs = sn_winograd_outputs(form),
        .inputs = sn_winograd_inputs(form),
        .stride = sn_winograd_stride(form),
        .tiles_down = sn_divide_up(product->window.axes[0].output, sn_winograd_outputs(form)),
        .tiles_across = sn_divide_up(product->window.axes[1].output, sn_winograd_outputs(form)),
        .pitch = sn_round_up(x.dims[1], packing.lanes),
    };
    order_planes(&state);
    state.tile_count = x.dims[0] * state.tiles_down * state.tiles_across;
    state.fetches_ahead = sn_outgrows_cache(&x);
    state.epilogue = sn_lower_epilogue(lowering, sn_order_channels_last(4), true);
    state.weights = sn_lower_weights(lowering, source, &packing, product->scale);
    const int64_t work = sn_view_count(&state.epilogue.result) * packing.taps * packing.depth;
    choose_blocks(lowering->cpu, &state, work / 2);
    state.fallback = sn_lower_fallback(lowering, &state.image, source, &packing);
    sn_lower_need_scratch(lowering, scratch_bytes(&state));

    sn_step *step = sn_lower_step(lowering, names[form], run_winograd, &state, sizeof state);
    sn_lower_touch(lowering, x.buffer);
    sn_lower_touch(lowering, source->buffer);
    sn_lower_touch(lowering, state.weights.buffer);
    sn_finish_epilogue(lowering, step, &state.epilogue, 2 * work);
}
