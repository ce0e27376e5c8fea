/* Each image with its detections blurred. Only pixels are written, so no file keeps the original's
 * position or thumbnail. */
#include "core/vision/draw/effects.h"
#include "formats/jobs/sinks/sinks.h"

sn_status sn_check_all_can_be_blurred(const sn_result *result, sn_error *error)
{
    if (!result->is_truncated)
        return SN_OK;
    return sn_fail(error, SN_BAD_VALUE,
                   "it has more objects than --max-det allows, and --blur would leave the others "
                   "in view; give a larger --max-det");
}

static sn_status blur(const sn_job *job, const sn_sample *sample, sn_pixels *out, sn_error *error)
{
    /* A saved record may come from a run that blurred nothing. */
    if (sn_check_all_can_be_blurred(sample->results[0], error) != SN_OK)
        return sn_error_prefix(error, "%s", sample->name);
    *out = sn_sink_pixels(sample);
    return sn_result_blur(sample->results[0], job->pipeline->stages[0].recipe, out, error);
}

/* The stage that reads a text detector's lines, and drops those that it cannot read. */
static const sn_later_stage *find_line_reader(const sn_recipe *first)
{
    const sn_recipe *detector = first;
    for (int i = 0; i < first->stage_count; i++) {
        const sn_recipe *later = first->stages[i].recipe;
        if (later->task == SN_TASK_TEXT && sn_recipe_has_head(detector, "db"))
            return &first->stages[i];
        if (sn_field_of_stage(later) == SN_FIELD_DETECTIONS)
            detector = later;
    }
    return NULL;
}

static sn_status check_blur(const sn_recipe *recipe, sn_error *error)
{
    const sn_later_stage *reader = find_line_reader(recipe);
    if (reader)
        return sn_fail(error, SN_BAD_ARGUMENT,
                       "--blur would leave in view the lines that %s cannot read; leave that model "
                       "out to hide every line",
                       reader->path);
    return sn_recipe_expect_objects(recipe, "--blur", error);
}

const sn_folder_sink sn_sink_blurred = {
    .flag = "--blur",
    .help = "write each image with its detections blurred beyond recognition",
    .check = check_blur,
    .writes_images = true,
    .name = sn_layout_drawing_name,
    .paint = blur,
};
