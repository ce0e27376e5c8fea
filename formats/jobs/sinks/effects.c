/* Each image with its detections blurred, or with all else made transparent. Only pixels are
 * written, so no file keeps the original's position or thumbnail. */
#include "core/vision/draw/effects.h"

#include "formats/jobs/sinks/sinks.h"

static const sn_recipe *recipe_of(const sn_job *job)
{
    return job->pipeline->stages[0].recipe;
}

static sn_status blur(const sn_job *job, const sn_sample *sample, sn_pixels *out, sn_error *error)
{
    *out = sn_sink_pixels(sample);
    return sn_result_blur(sample->results[0], recipe_of(job), out, error);
}

static sn_status visit_blurred(const sn_layout *l, const sn_place *place, sn_layout_visitor *visit,
                               void *context, sn_error *error)
{
    return visit(context, l->folders[SN_FOLDER_BLUR], place->drawing.text, error);
}

static sn_status write_blurred(sn_job *job, sn_stage_worker *stages, sn_sample *sample,
                               sn_error *error)
{
    const sn_place *place = sample->sink_notes;
    sn_pixels pixels;
    (void)stages;
    if (blur(job, sample, &pixels, error) != SN_OK)
        return error->status;
    return sn_sink_save_image(job, SN_FOLDER_BLUR, place->drawing.text, sample, &pixels, error);
}

const sn_folder_sink sn_sink_blurred = {
    .flag = "--blur",
    .writes_images = true,
    .visit_names = visit_blurred,
    .write = write_blurred,
    .paint = blur,
};

static sn_path cutout_name(const sn_place *place)
{
    return sn_path_format("%s.png", place->stem.text);
}

static sn_status visit_cutout(const sn_layout *l, const sn_place *place, sn_layout_visitor *visit,
                              void *context, sn_error *error)
{
    return visit(context, l->folders[SN_FOLDER_CUTOUT], cutout_name(place).text, error);
}

static sn_status write_cutout(sn_job *job, sn_stage_worker *stages, sn_sample *sample,
                              sn_error *error)
{
    const sn_pixels image = sn_sink_pixels(sample);
    sn_image *cutout;
    (void)stages;
    sn_status status = sn_image_create(NULL, &cutout, error);
    if (status == SN_OK)
        status = sn_result_cut_out(sample->results[0], recipe_of(job), &image, cutout, error);
    if (status == SN_OK) {
        const sn_pixels pixels = sn_image_pixels(cutout);
        const sn_path name = cutout_name(sample->sink_notes);
        status = sn_sink_save_image(job, SN_FOLDER_CUTOUT, name.text, sample, &pixels, error);
    }
    sn_image_destroy(cutout);
    return status;
}

const sn_folder_sink sn_sink_cutouts = {
    .flag = "--cutout",
    .writes_images = true,
    .needs_stem = true,
    .visit_names = visit_cutout,
    .write = write_cutout,
};
