/* Each image with all but its matte or masks made transparent. */
#include "core/vision/draw/effects.h"
#include "formats/jobs/sinks/sinks.h"

static sn_path cutout_name(const sn_place *place)
{
    return sn_path_format("%s.png", place->stem.text);
}

static sn_status write_cutout(sn_job *job, sn_stage_worker *stages, sn_sample *sample,
                              sn_error *error)
{
    const sn_recipe *recipe = job->pipeline->stages[0].recipe;
    const sn_pixels image = sn_sink_pixels(sample);
    sn_image *cutout;
    (void)stages;
    sn_status status = sn_image_create(NULL, &cutout, error);
    if (status == SN_OK)
        status = sn_result_cut_out(sample->results[0], recipe, &image, cutout, error);
    if (status == SN_OK) {
        const sn_pixels pixels = sn_image_pixels(cutout);
        const sn_path name = cutout_name(sample->sink_notes);
        status = sn_sink_save_image(job, SN_FOLDER_CUTOUT, name.text, sample, &pixels, error);
    }
    sn_image_destroy(cutout);
    return status;
}

static sn_status check_cutout(const sn_recipe *recipe, sn_error *error)
{
    if (sn_recipe_has_head(recipe, "matte") || sn_recipe_gives_masks(recipe))
        return SN_OK;
    return sn_fail(error, SN_BAD_ARGUMENT,
                   "--cutout needs a matte or masks, but the task is '%s'; give --head matte if "
                   "the model makes one, or add one with --then",
                   sn_task_name(recipe->task));
}

const sn_folder_sink sn_sink_cutouts = {
    .flag = "--cutout",
    .help = "write each image as a PNG that is transparent outside its matte or masks",
    .check = check_cutout,
    .writes_images = true,
    .needs_stem = true,
    .name = cutout_name,
    .write = write_cutout,
};
