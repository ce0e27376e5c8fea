#include "cli/run/show.h"

#include <math.h>
#include <stdlib.h>

#include "core/base/memory.h"
#include "core/base/numbers.h"
#include "formats/image/screen.h"
#include "formats/jobs/sinks/sinks.h"

#define ROWS_FOR_TEXT 3 /* the end of the record, and the prompt */

struct preview {
    const sn_sample *sample;
    sn_image *image;
    preview *next;
};

static void destroy_preview(preview *p)
{
    sn_image_destroy(p->image);
    free(p);
}

sn_status show_open(show *s, const char *font, progress *counts, sn_error *error)
{
    *s = (show){ .counts = counts, .room = sn_terminal_measure(stderr) };
    s->room.rows = (int)sn_max(s->room.rows - ROWS_FOR_TEXT, 1);
    sn_lock_open(&s->lock);
    return sn_font_create(font, &s->font, error);
}

void show_close(show *s)
{
    while (s->waiting) {
        preview *first = s->waiting;
        s->waiting = first->next;
        destroy_preview(first);
    }
    sn_font_destroy(s->font);
    sn_lock_close(&s->lock);
}

static sn_status shrink(const sn_pixels *whole, sn_terminal_size room, sn_image *image,
                        sn_error *error)
{
    const double across = (double)room.columns * room.cell_width / whole->width;
    const double down = (double)room.rows * room.cell_height / whole->height;
    const double scale = fmin(fmin(across, down), 1);
    if (sn_image_reshape(image, (int)sn_max(lround(whole->width * scale), 1),
                         (int)sn_max(lround(whole->height * scale), 1), SN_PIXELS_RGBA,
                         error) != SN_OK)
        return error->status;
    const sn_pixels small = sn_image_pixels(image);
    return sn_pixels_resize(NULL, whole, &small, SN_FILTER_BILINEAR, error);
}

static sn_status keep_preview(void *context, sn_stage_worker *stages, sn_sample *sample,
                              sn_error *error)
{
    show *s = context;
    (void)stages;
    preview *made = calloc(1, sizeof *made);
    if (!made)
        return sn_fail_no_memory(error);
    const sn_result *result = sample->results[0];
    const sn_pixels whole =
        result->task == SN_TASK_IMAGE ? *result->picture : sn_sink_pixels(sample);
    if (sn_image_create(NULL, &made->image, error) || shrink(&whole, s->room, made->image, error)) {
        destroy_preview(made);
        return error->status;
    }
    made->sample = sample;
    sn_lock_acquire(&s->lock);
    made->next = s->waiting;
    s->waiting = made;
    sn_lock_release(&s->lock);
    return SN_OK;
}

/* NULL for a sample that has failed or did not run. */
static preview *take_preview(show *s, const sn_sample *sample)
{
    sn_lock_acquire(&s->lock);
    preview **link = &s->waiting;
    while (*link && (*link)->sample != sample)
        link = &(*link)->next;
    preview *found = *link;
    if (found)
        *link = found->next;
    sn_lock_release(&s->lock);
    return found;
}

static sn_status print_preview(void *context, sn_sample *sample, sn_error *error)
{
    show *s = context;
    preview *own = take_preview(s, sample);
    if (!own)
        return SN_OK;
    const sn_result *result = sample->results[0];
    const sn_pixels pixels = sn_image_pixels(own->image);
    const sn_text_renderer renderer = sn_font_renderer(s->font);
    sn_status status =
        result->task == SN_TASK_IMAGE ? SN_OK : sn_result_draw(result, &pixels, &renderer, error);
    progress_hide(s->counts);
    if (status == SN_OK)
        status = sn_screen_write(stderr, &pixels, s->room, error);
    destroy_preview(own);
    return status;
}

sn_sample_sink show_sink_before(show *s)
{
    return (sn_sample_sink){ s, .inspect = s ? keep_preview : NULL };
}

sn_sample_sink show_sink_after(show *s)
{
    return (sn_sample_sink){ s, .deliver = s ? print_preview : NULL };
}
