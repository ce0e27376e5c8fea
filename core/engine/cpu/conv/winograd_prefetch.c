/* What a Winograd step fetches into the cache while it multiplies. */
#include "core/engine/cpu/conv/winograd_step.h"

enum { TURN_BYTES = 128 }; /* what a GEMM kernel fetches in one turn of its loop */

/* Neighbouring pixels of `size` bytes. That is less than `pitch` for a slice of a wider buffer. */
static void queue_pixels(sn_prefetch_queue *queue, uintptr_t start, int64_t pixels, int64_t size,
                         int64_t pitch)
{
    const int64_t step = size == pitch ? TURN_BYTES : pitch;
    const int64_t width = size == pitch ? 1 : size;
    for (int64_t at = 0; at < width && queue->count < SN_MOST_PREFETCHES; at += TURN_BYTES)
        queue->entries[queue->count++] =
            (sn_prefetch){ start + (uintptr_t)at, pixels * pitch, step };
}

static void queue_outputs(const sn_winograd_step *step, const sn_matrix *matrix,
                          sn_tile_block block, sn_prefetch_queue *queue, const sn_thread *thread)
{
    const int64_t channels = step->epilogue.result.dims[1], width = step->image.axes[SN_X].output;
    if (matrix->row_stride < channels || matrix->buffer->window)
        return;
    for (int64_t tile = block.first; tile < block.end;) {
        const sn_tile_run run = sn_tile_run_at(step, tile, block.end);
        for (int64_t y = 0; y < run.height; y++)
            queue_pixels(queue,
                         (uintptr_t)sn_matrix_at(matrix, run.first_pixel + y * width, 0, thread),
                         run.width, channels * matrix->element_size,
                         matrix->row_stride * matrix->element_size);
        tile += run.tiles;
    }
}

static void queue_inputs(const sn_winograd_step *step, sn_tile_block block,
                         sn_prefetch_queue *queue, const sn_thread *thread)
{
    const sn_image_input *image = &step->image;
    const int64_t pixel_bytes = image->channels * (int64_t)sn_type_size(image->type);
    if (image->strides[SN_X] < pixel_bytes || image->buffer->window)
        return;
    for (int64_t tile = block.first; tile < block.end;) {
        const sn_tile_run run = sn_tile_run_at(step, tile, block.end);
        const sn_patch patch = sn_patch_under(step, &run);
        const int64_t top = patch.top - image->axes[SN_Y].pad_before;
        /* The first lines were read by the tiles above. */
        for (int64_t y = patch.height - step->outputs * step->stride; y < patch.height; y++) {
            const int64_t offset = sn_pixel_offset(image, run.entry, top + y, patch.left);
            queue_pixels(queue, sn_buffer_address(image->buffer, offset, thread),
                         run.width * step->stride, pixel_bytes, image->strides[SN_X]);
        }
        tile += run.tiles;
    }
}

/* In a chain, the copy that a stem reads is made a band at a time, and would wait for its source.
 * Each run fetches its share of the lines that a later row of tiles will need. */
static void queue_stem_source(const sn_winograd_step *step, sn_tile_block block,
                              sn_prefetch_queue *queue, const sn_thread *thread)
{
    enum { LEAD_LINES = 16 };
    const sn_image_input *source = &step->stem.image;
    if (!source->buffer || source->buffer->window || !step->image.buffer->window)
        return;
    const int64_t share = 2 * step->outputs * source->strides[SN_Y] / step->tiles_across;
    for (int64_t tile = block.first; tile < block.end;) {
        const sn_tile_run run = sn_tile_run_at(step, tile, block.end);
        int64_t offset = sn_pixel_offset(source, run.entry, 2 * run.y + LEAD_LINES, 0) +
                         run.x / step->outputs * share;
        for (int64_t plane = 0; plane < step->stem.planes; plane++) {
            queue_pixels(queue, sn_buffer_address(source->buffer, offset, thread), run.tiles, share,
                         share);
            offset += step->stem.plane_stride;
        }
        tile += run.tiles;
    }
}

void sn_queue_lines(const sn_winograd_step *step, sn_tile_block block, sn_prefetch_queue *queue,
                    const sn_thread *thread)
{
    const sn_tile_block next = { block.end, sn_min(2 * block.end - block.first, step->tile_count) };
    queue_outputs(step, &step->epilogue.out, block, queue, thread);
    queue_inputs(step, next, queue, thread);
    queue_stem_source(step, block, queue, thread);
    for (int i = 1; i < step->epilogue.input_count; i++)
        queue_outputs(step, &step->epilogue.inputs[i], block, queue, thread);
}

sn_prefetch sn_take_prefetch(sn_prefetch_queue *queue, int64_t turns)
{
    if (queue->taken == queue->count)
        return (sn_prefetch){ 0 };
    sn_prefetch *next = &queue->entries[queue->taken];
    const sn_prefetch taken = { next->start, sn_min(next->size, turns * next->step), next->step };
    next->start += (uintptr_t)taken.size;
    next->size -= taken.size;
    queue->taken += next->size <= 0;
    return taken;
}
