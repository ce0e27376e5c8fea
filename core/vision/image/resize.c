#include "core/vision/image/resize.h"

#include <string.h>

#include "core/base/memory.h"
#include "core/base/numbers.h"
#include "core/vision/image/pixels.h"

enum { SAMPLE_SIZE = 4 };

struct sn_resizer {
    sn_resize_plan plan;
    const sn_resample_kernels *kernels;
    sn_pixels source; /* only the columns that are read */
    sn_pixel_format format;
    int channels;
    ptrdiff_t source_samples, row_samples; /* in a row of `source`, and of the result */

    void *converted; /* a source row in `format` */
    void *wide_row;  /* the samples that are resized across next */
    /* The source rows that were used last: row r is in slot r % plan.down.most. */
    char *ring;
    int *ring_rows;
    const void **blended_rows;
    float *sums;
    uint8_t *levels;
};

static sn_status check_job(const sn_resize_job *job, sn_error *error)
{
    const sn_resize_window *window = &job->window;
    if ((unsigned)job->filter > SN_FILTER_LINEAR_FLOAT)
        return sn_fail(error, SN_BAD_ARGUMENT, "%d is no filter", (int)job->filter);
    if (window->x < 0 || window->y < 0 || (int64_t)window->x + job->width > window->width ||
        (int64_t)window->y + job->height > window->height)
        return sn_fail(error, SN_BAD_ARGUMENT, "%dx%d pixels at %d,%d do not lie inside %dx%d",
                       job->width, job->height, window->x, window->y, window->width,
                       window->height);
    return sn_pixels_check(&job->source, "source", error);
}

static void keep_needed_columns(sn_resizer *resizer, const sn_pixels *source)
{
    sn_taps *across = &resizer->plan.across;
    int begin = source->width;
    int end = 0;
    for (int i = 0; i < across->outputs; i++) {
        begin = (int)sn_min(begin, across->first[i]);
        end = (int)sn_max(end, across->first[i] + across->count[i]);
    }
    for (int i = 0; i < across->outputs; i++)
        across->first[i] -= begin;
    resizer->source = sn_pixels_crop(source, begin, 0, end - begin, source->height);
}

static const sn_resample_kernels *kernels_for(sn_resampling resampling, const sn_row_kernels *all)
{
    if (resampling == SN_RESAMPLE_OPENCV)
        return &all->opencv;
    if (resampling == SN_RESAMPLE_FLOAT_HALF_UP)
        return &all->real_half_up;
    return resampling == SN_RESAMPLE_PILLOW ? &all->pillow : &all->real;
}

static ptrdiff_t ring_samples(const sn_resizer *resizer)
{
    return resizer->plan.down_first ? resizer->source_samples : resizer->row_samples;
}

static size_t ring_stride(const sn_resizer *resizer)
{
    return (size_t)(ring_samples(resizer) + SN_ROW_SLACK) * SAMPLE_SIZE;
}

static bool allocate_rows(sn_resizer *resizer, sn_arena *arena)
{
    const int slots = resizer->plan.down.most;
    resizer->converted =
        sn_arena_array(arena, resizer->source.width, sn_pixel_size(resizer->format));
    resizer->wide_row = sn_arena_array(arena, resizer->source_samples + SN_ROW_SLACK, SAMPLE_SIZE);
    resizer->ring = sn_arena_array(arena, slots, ring_stride(resizer));
    resizer->ring_rows = sn_arena_array(arena, slots, sizeof *resizer->ring_rows);
    resizer->blended_rows = sn_arena_array(arena, slots, sizeof *resizer->blended_rows);
    resizer->sums = sn_arena_array(arena, resizer->row_samples + SN_ROW_SLACK, SAMPLE_SIZE);
    resizer->levels = sn_arena_array(arena, resizer->row_samples, 1);
    if (arena->failed)
        return false;
    for (int slot = 0; slot < slots; slot++)
        resizer->ring_rows[slot] = -1;
    return true;
}

static sn_resizer *create(sn_arena *arena, const sn_resize_job *job)
{
    const sn_resize_axis across = { job->source.width, job->window.width, job->window.x,
                                    job->width };
    const sn_resize_axis down = { job->source.height, job->window.height, job->window.y,
                                  job->height };
    sn_resizer *resizer = sn_arena_alloc(arena, sizeof *resizer);
    if (!resizer || !sn_resize_plan_make(&resizer->plan, arena, &across, &down, job->filter,
                                         sn_pixel_is_float(job->format)))
        return NULL;

    resizer->kernels = kernels_for(resizer->plan.resampling, job->kernels);
    resizer->format = job->format;
    resizer->channels = sn_pixel_channels(job->format);
    resizer->row_samples = (ptrdiff_t)job->width * resizer->channels;
    keep_needed_columns(resizer, &job->source);
    resizer->source_samples = (ptrdiff_t)resizer->source.width * resizer->channels;
    return allocate_rows(resizer, arena) ? resizer : NULL;
}

sn_resizer *sn_resizer_open(sn_arena *arena, const sn_resize_job *job, sn_error *error)
{
    if (check_job(job, error) != SN_OK)
        return NULL;
    sn_resizer *resizer = create(arena, job);
    if (!resizer)
        sn_fail_no_memory(error);
    return resizer;
}

static const void *source_row(sn_resizer *resizer, int y)
{
    const sn_pixels *source = &resizer->source;
    if (source->format == resizer->format)
        return sn_pixels_row(source, y);
    sn_convert_pixels(sn_pixels_row(source, y), source->format, resizer->converted, resizer->format,
                      source->width);
    return resizer->converted;
}

static const void *nearest_row(sn_resizer *resizer, int y)
{
    const sn_taps *across = &resizer->plan.across;
    const char *row = source_row(resizer, resizer->plan.down.first[y]);
    bool is_identity = true;
    for (int i = 0; i < across->outputs; i++)
        is_identity &= across->first[i] == i;
    if (is_identity)
        return row;

    const size_t size = sn_pixel_size(resizer->format);
    char *picked = (char *)resizer->sums;
    for (size_t i = 0; i < (size_t)across->outputs; i++)
        for (size_t byte = 0; byte < size; byte++)
            picked[i * size + byte] = row[across->first[i] * size + byte];
    return picked;
}

/* Source row `y`, ready to be blended with its neighbours. */
static const void *ring_row(sn_resizer *resizer, int y)
{
    const int slot = y % resizer->plan.down.most;
    void *ready = resizer->ring + ring_stride(resizer) * slot;
    if (resizer->ring_rows[slot] == y)
        return ready;
    resizer->ring_rows[slot] = y;

    void *widened = resizer->plan.down_first ? ready : resizer->wide_row;
    if (sn_pixel_is_float(resizer->format))
        memcpy(widened, source_row(resizer, y), (size_t)resizer->source_samples * SAMPLE_SIZE);
    else
        resizer->kernels->widen(source_row(resizer, y), resizer->source_samples, widened);
    if (!resizer->plan.down_first)
        resizer->kernels->across(widened, resizer->channels, &resizer->plan.across, ready);
    return ready;
}

const void *sn_resizer_row(sn_resizer *resizer, int y)
{
    const sn_resize_plan *plan = &resizer->plan;
    if (plan->resampling == SN_RESAMPLE_COPY)
        return nearest_row(resizer, y);

    const sn_taps *down = &plan->down;
    for (int tap = 0; tap < down->count[y]; tap++) {
        const int row = (int)sn_clamp(down->first[y] + tap, 0, resizer->source.height - 1);
        resizer->blended_rows[tap] = ring_row(resizer, row);
    }
    resizer->kernels->down(resizer->blended_rows, down->weights + (ptrdiff_t)y * down->most,
                           down->count[y], ring_samples(resizer),
                           plan->down_first ? resizer->wide_row : resizer->sums);
    if (plan->down_first)
        resizer->kernels->across(resizer->wide_row, resizer->channels, &plan->across,
                                 resizer->sums);
    if (plan->gain != 1)
        for (ptrdiff_t i = 0; i < resizer->row_samples; i++)
            resizer->sums[i] *= plan->gain;

    if (sn_pixel_is_float(resizer->format))
        return resizer->sums;
    resizer->kernels->narrow(resizer->sums, resizer->row_samples, resizer->levels);
    return resizer->levels;
}

sn_status sn_pixels_resize_part(const sn_allocator *allocator, const sn_pixels *source,
                                const sn_resize_window *window, const sn_pixels *target,
                                sn_filter filter, sn_error *error)
{
    if (sn_pixels_check(target, "target", error) != SN_OK)
        return error->status;
    const sn_resize_job job = {
        .source = *source,
        .format = target->format,
        .filter = filter,
        .window = *window,
        .width = target->width,
        .height = target->height,
        .kernels = sn_row_kernels_best(),
    };
    sn_arena arena = { .allocator = allocator };
    sn_resizer *resizer = sn_resizer_open(&arena, &job, error);
    const sn_status status = resizer ? SN_OK : error->status;
    for (int y = 0; resizer && y < target->height; y++)
        memcpy(sn_pixels_row(target, y), sn_resizer_row(resizer, y),
               sn_pixel_size(target->format) * target->width);
    sn_arena_clear(&arena);
    return status;
}

sn_status sn_pixels_resize(const sn_allocator *allocator, const sn_pixels *source,
                           const sn_pixels *target, sn_filter filter, sn_error *error)
{
    const sn_resize_window whole = { .width = target->width, .height = target->height };
    return sn_pixels_resize_part(allocator, source, &whole, target, filter, error);
}
