#include "core/vision/image/resize.h"

#include <limits.h>
#include <stdatomic.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/base/numbers.h"
#include "core/engine/cpu/target.h"
#include "core/vision/image/pixels.h"

enum { SAMPLE_SIZE = 4 };

static atomic_uint allowed_features = UINT_MAX;

void sn_limit_resizing_to(const char *isa)
{
    sn_target target;
    sn_error ignored; /* a worker refuses the name */
    if (sn_target_open(&target, isa, &ignored) == SN_OK)
        allowed_features = target.features;
}

const sn_row_kernels *sn_default_row_kernels(void)
{
    return sn_row_kernels_for(sn_cpu_features() & allowed_features);
}

struct sn_resizer {
    sn_resize_plan plan;
    const sn_resample_kernels *kernels;
    sn_pixels source; /* only the columns that are read, unless there is a border */
    sn_resize_border border;
    int source_width, source_height; /* with the border */
    float border_pixel[4];           /* in `format` */
    sn_pixel_format format;
    int channels;
    ptrdiff_t source_samples, row_samples; /* in a source row, and of the result */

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
    if ((unsigned)job->filter > SN_FILTER_GAUSSIAN)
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
    resizer->source_width = resizer->source.width;
}

static bool has_border(const sn_resizer *resizer)
{
    return resizer->source_width != resizer->source.width ||
           resizer->source_height != resizer->source.height;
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
        sn_arena_array(arena, resizer->source_width, sn_pixel_size(resizer->format));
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

static bool make_plan(sn_resizer *resizer, sn_arena *arena, const sn_resize_job *job)
{
    const sn_filter_axis across = { resizer->source_width, job->window.width, job->window.x,
                                    job->width, job->extent.x };
    const sn_filter_axis down = { resizer->source_height, job->window.height, job->window.y,
                                  job->height, job->extent.y };
    /* Float pixels cannot take fixed-point weights, but still have Pillow's nearest neighbour. */
    const bool needs_floats =
        sn_pixel_is_float(job->format) && job->filter != SN_FILTER_NEAREST_CENTER;
    return sn_resize_plan_make(&resizer->plan, arena, &across, &down, job->filter,
                               needs_floats ? SN_ARITHMETIC_FLOAT : job->arithmetic);
}

static sn_resizer *create(sn_arena *arena, const sn_resize_job *job)
{
    sn_resizer *resizer = sn_arena_alloc(arena, sizeof *resizer);
    if (!resizer)
        return NULL;
    *resizer = (sn_resizer){
        .source = job->source,
        .border = job->border,
        .source_width = job->border.left + job->source.width + job->border.right,
        .source_height = job->border.top + job->source.height + job->border.bottom,
        .format = job->format,
        .channels = sn_pixel_channels(job->format),
    };
    if (!make_plan(resizer, arena, job))
        return NULL;

    resizer->kernels = kernels_for(resizer->plan.resampling, job->kernels);
    if (has_border(resizer))
        sn_convert_pixels(job->border.color, SN_PIXELS_RGBA_FLOAT, resizer->border_pixel,
                          job->format, 1);
    else
        keep_needed_columns(resizer, &job->source);
    resizer->row_samples = (ptrdiff_t)job->width * resizer->channels;
    resizer->source_samples = (ptrdiff_t)resizer->source_width * resizer->channels;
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

/* Fills columns `begin` to `end` of a row that starts at the source's first column. */
static void fill_border(const sn_resizer *resizer, char *row, ptrdiff_t begin, ptrdiff_t end)
{
    const ptrdiff_t size = (ptrdiff_t)sn_pixel_size(resizer->format);
    for (ptrdiff_t x = begin; x < end; x++) {
        const void *pixel = resizer->border_pixel;
        if (resizer->border.reflects)
            pixel = row + sn_reflect_index(x, resizer->source.width) * size;
        memcpy(row + x * size, pixel, (size_t)size);
    }
}

static const void *bordered_row(sn_resizer *resizer, int y)
{
    const sn_pixels *source = &resizer->source;
    const sn_resize_border *border = &resizer->border;
    char *row = (char *)resizer->converted + sn_pixel_size(resizer->format) * border->left;
    y -= border->top;
    if (border->reflects)
        y = sn_reflect_index(y, source->height);
    if (y >= 0 && y < source->height)
        sn_convert_pixels(sn_pixels_row(source, y), source->format, row, resizer->format,
                          source->width);
    else
        fill_border(resizer, row, 0, source->width);
    fill_border(resizer, row, -border->left, 0);
    fill_border(resizer, row, source->width, source->width + border->right);
    return resizer->converted;
}

static const void *source_row(sn_resizer *resizer, int y)
{
    const sn_pixels *source = &resizer->source;
    if (has_border(resizer))
        return bordered_row(resizer, y);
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
        const int row = (int)sn_clamp(down->first[y] + tap, 0, resizer->source_height - 1);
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

sn_status sn_resize_into(const sn_allocator *allocator, sn_resize_job job, const sn_pixels *target,
                         sn_error *error)
{
    if (sn_pixels_check(target, "target", error) != SN_OK)
        return error->status;
    job.format = target->format;
    job.width = target->width;
    job.height = target->height;
    sn_arena arena = { .allocator = allocator };
    sn_resizer *resizer = sn_resizer_open(&arena, &job, error);
    const sn_status status = resizer ? SN_OK : error->status;
    for (int y = 0; resizer && y < target->height; y++)
        memcpy(sn_pixels_row(target, y), sn_resizer_row(resizer, y),
               sn_pixel_size(target->format) * target->width);
    sn_arena_clear(&arena);
    return status;
}

sn_status sn_pixels_resize_part(const sn_allocator *allocator, const sn_pixels *source,
                                const sn_resize_window *window, const sn_pixels *target,
                                sn_filter filter, sn_error *error)
{
    const sn_resize_job job = {
        .source = *source,
        .filter = filter,
        .window = *window,
        .kernels = sn_default_row_kernels(),
    };
    return sn_resize_into(allocator, job, target, error);
}

sn_status sn_pixels_resize(const sn_allocator *allocator, const sn_pixels *source,
                           const sn_pixels *target, sn_filter filter, sn_error *error)
{
    const sn_resize_window whole = { .width = target->width, .height = target->height };
    return sn_pixels_resize_part(allocator, source, &whole, target, filter, error);
}
