#include "formats/jobs/sinks/sinks.h"

#include "core/sys/path_map.h"
#include "core/vision/image/colors.h"
#include "formats/image/save.h"

/* The document writes these, as a label can be made from its record alone. */
const sn_folder_sink sn_sink_labels = { .needs_stem = true };

/* NOLINTNEXTLINE(bugprone-macro-parentheses): it is a designated initializer. */
#define ENTRY(kind, sink) [kind] = &(sink)
const sn_folder_sink *const sn_folder_sinks[SN_FOLDER_KINDS] = { SN_FOLDER_SINKS(ENTRY) };

bool sn_sink_serves(const sn_folder_sink *sink, const sn_place *place)
{
    if (place->is_repeat && !sink->has_fixed_names)
        return false;
    if (place->kind == SN_PLACE_FRAME)
        return sink->needs_stem && !sink->paint;
    return place->kind == SN_PLACE_IMAGE || sink->paint;
}

sn_status sn_sink_write(sn_job *job, sn_folder_kind kind, sn_stage_worker *stages,
                        sn_sample *sample, sn_error *error)
{
    const sn_folder_sink *sink = sn_folder_sinks[kind];
    if (sink->write || !sink->paint)
        return sink->write ? sink->write(job, stages, sample, error) : SN_OK;
    sn_pixels pixels;
    if (sink->paint(job, sample, &pixels, error) != SN_OK)
        return error->status;
    return sn_sink_save_image(job, kind, sink->name(sample->sink_notes).text, sample, &pixels,
                              error);
}

sn_status sn_sink_open(sn_job *job, sn_folder_kind kind, const char *name, sn_sample *sample,
                       sn_output_file *file, sn_error *error)
{
    sn_place *place = sample->sink_notes;
    place->file_count++;
    return sn_owner_open(job->layout.folders[kind], name, place->source, file, error);
}

sn_status sn_sink_save_image(sn_job *job, sn_folder_kind kind, const char *name, sn_sample *sample,
                             const sn_pixels *pixels, sn_error *error)
{
    sn_output_file file;
    sn_status status = sn_sink_open(job, kind, name, sample, &file, error);
    if (status == SN_OK)
        status = sn_pixels_write(file.atomic.stream, name, pixels, NULL, error);
    return sn_owner_close(&file, status, error);
}

sn_pixels sn_sink_pixels(const sn_sample *sample)
{
    sn_image_convert_colors(sample->image);
    const bool has_alpha = sn_pixel_channels(sn_image_pixels(sample->image).format) == 4;
    sn_image_narrow(sample->image, has_alpha ? SN_PIXELS_RGBA : SN_PIXELS_RGB);
    return sn_image_pixels(sample->image);
}
