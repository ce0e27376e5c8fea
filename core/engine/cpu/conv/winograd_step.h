/* The state of a Winograd step, which winograd_plan.c makes, winograd.c runs and
 * winograd_prefetch.c looks ahead in. */
#ifndef SN_CPU_CONV_WINOGRAD_STEP_H
#define SN_CPU_CONV_WINOGRAD_STEP_H

#include "core/engine/cpu/conv/conv.h"

#define SN_MOST_PLANES 81 /* of SN_WINOGRAD_STRIDED, whose tile has 9 by 9 inputs */
#define SN_MOST_RUN_TILES 32
#define SN_MOST_PREFETCHES 64

typedef struct {
    uint8_t input, weights;
} sn_plane_pair;

typedef struct {
    sn_image_input image;
    sn_stem_source stem;
    sn_layer layer;
    sn_epilogue epilogue;
    sn_fallback fallback;
    sn_winograd_form form;
    int64_t outputs, inputs, stride; /* of a tile, along each side */
    int64_t planes;
    sn_plane_pair order[SN_MOST_PLANES];
    int64_t tiles_across, tiles_down, tile_count;
    int64_t blocks, tile_grain; /* blocks start at multiples of the grain */
    int64_t block_tiles, run_tiles, panel_count, task_panels, tasks_per_block;
    int64_t depth, pitch, input_plane, product_pitch, product_plane; /* in steps and sums */
    int64_t transformed, products, sums, indirection, packed; /* where each starts in the scratch */
    bool prefetches, streams_weights, is_last;
    bool has_plain_filters; /* they are transformed as they are multiplied */
} sn_winograd_step;

sn_step_task_fn sn_winograd_task;
sn_band_fn sn_winograd_band;

/* Tiles are shared out as evenly as the grain allows, so that the threads finish together. */
static inline int64_t sn_first_block_tile(const sn_winograd_step *step, int64_t block)
{
    const int64_t grains = sn_divide_up(step->tile_count, step->tile_grain);
    return sn_min(sn_divide_up(grains * block, step->blocks) * step->tile_grain, step->tile_count);
}

/* Tiles `first` to `end - 1`, numbered through the batch. */
typedef struct {
    int64_t first, end;
} sn_tile_block;

/* Neighbouring tiles in one row of tiles. */
typedef struct {
    int64_t entry, y, x, tiles;         /* `entry` is as in sn_patch */
    int64_t first_pixel, height, width; /* of the output that they cover */
} sn_tile_run;

static inline sn_tile_run sn_tile_run_at(const sn_winograd_step *step, int64_t tile, int64_t end)
{
    const int64_t height = step->image.axes[SN_Y].output, width = step->image.axes[SN_X].output;
    const int64_t line = tile / step->tiles_across, across = tile % step->tiles_across;
    sn_tile_run run = {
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

/* The input pixels under a row of this many tiles. */
static inline int64_t sn_tiles_reach(const sn_winograd_step *step, int64_t tiles)
{
    return (tiles - 1) * step->outputs * step->stride + step->inputs;
}

static inline sn_patch sn_patch_under(const sn_winograd_step *step, const sn_tile_run *run)
{
    return (sn_patch){ run->entry,
                       run->y * step->stride,
                       run->x * step->stride,
                       step->inputs,
                       sn_tiles_reach(step, run->tiles),
                       0 };
}

/* Lines of an image that a step will soon need. Winograd's transforms do little but wait for
 * memory, so their lines are queued here, and the GEMMs fetch them as they go. */
typedef struct {
    int count, taken; /* both start at 0 */
    sn_prefetch entries[SN_MOST_PREFETCHES];
} sn_prefetch_queue;

/* The lines that this block will write, and those that the next will read. */
void sn_queue_lines(const sn_winograd_step *step, sn_tile_block block, sn_prefetch_queue *queue,
                    const sn_thread *thread);
/* As much as a call of the kernel with this many turns can fetch. */
sn_prefetch sn_take_prefetch(sn_prefetch_queue *queue, int64_t turns);

#endif
