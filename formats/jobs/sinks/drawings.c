/* Each image with its results drawn on it, or the image that the model made of it. */
#include <stdlib.h>

#include "formats/image/save.h"
#include "formats/jobs/sinks/sinks.h"

sn_status sn_open_fonts(sn_job *job, sn_error *error)
{
    if (!job->source->samples.decode ||
        (!job->folders[SN_FOLDER_DRAW] && !job->image && !job->video))
        return SN_OK;
    job->fonts = calloc((size_t)job->pipeline->worker_count + 1, sizeof(sn_font *));
    sn_status status = job->fonts ? SN_OK : sn_fail_no_memory(error);
    while (status == SN_OK && job->font_count <= job->pipeline->worker_count)
        status = sn_font_create(job->font, &job->fonts[job->font_count++], error);
    return status;
}

static sn_status draw(const sn_job *job, const sn_sample *sample, sn_pixels *out, sn_error *error)
{
    const sn_result *result = sample->results[0];
    const sn_text_renderer renderer = sn_font_renderer(job->fonts[sample->worker]);
    const sn_pixels *made = result->task == SN_TASK_IMAGE ? result->picture : NULL;
    *out = made ? *made : sn_sink_pixels(sample);
    if (job->tracker && sample->is_frame)
        sn_tracker_draw_trails(job->tracker, out);
    return made ? SN_OK : sn_result_draw(result, out, &renderer, error);
}

sn_status sn_write_single_image(sn_job *job, const sn_pixels *pixels, sn_error *error)
{
    sn_atomic_file file;
    sn_status status = sn_owner_open_named(job->image, &file, error);
    if (status == SN_OK)
        status = sn_pixels_write(file.stream, job->image, pixels, NULL, error);
    return sn_owner_close_named(job->owner, &file, status, error);
}

sn_status sn_write_single_drawing(sn_job *job, const sn_sample *sample, sn_error *error)
{
    const sn_pixels *made = sample->results[0]->picture;
    sn_pixels pixels = made ? *made : sn_sink_pixels(sample);
    const bool is_ready = made || job->folders[SN_FOLDER_DRAW];
    if (!is_ready && draw(job, sample, &pixels, error) != SN_OK)
        return error->status;
    return sn_write_single_image(job, &pixels, error);
}

const sn_folder_sink sn_sink_drawings = {
    .flag = "--draw",
    .help = "write each image or video with its results drawn on it",
    .writes_images = true,
    .name = sn_layout_drawing_name,
    .paint = draw,
};
