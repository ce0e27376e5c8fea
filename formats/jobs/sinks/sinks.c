#include "formats/jobs/sinks/sinks.h"

#include "core/vision/image/colors.h"
#include "formats/image/save.h"

/* The document writes these, as a label can be made from its record alone. */
static const sn_folder_sink labels = { .needs_stem = true };

/* They write in this order. Blurring and drawing come last, as they change the sample's image. */
const sn_folder_sink *const sn_folder_sinks[SN_FOLDER_KINDS] = {
    [SN_FOLDER_LABELS] = &labels,         [SN_FOLDER_RECORD] = &sn_sink_cases,
    [SN_FOLDER_SORTED] = &sn_sink_sorted, [SN_FOLDER_TEXT] = &sn_sink_texts,
    [SN_FOLDER_CROPS] = &sn_sink_crops,   [SN_FOLDER_CUTOUT] = &sn_sink_cutouts,
    [SN_FOLDER_BLUR] = &sn_sink_blurred,  [SN_FOLDER_DRAW] = &sn_sink_drawings,
};

bool sn_sink_serves(const sn_folder_sink *sink, const sn_place *place)
{
    if (place->is_repeat && !sink->has_fixed_names)
        return false;
    if (place->kind == SN_PLACE_FRAME)
        return sink->needs_stem && !sink->paint;
    return place->kind == SN_PLACE_IMAGE || sink->paint;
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
