#include "cli/run/drawing.h"

#include "sennet_draw.h"

sn_path drawing_path(const run_plan *plan, const sn_record *record, const sn_path *stem)
{
    const char *folder = plan->targets->draw_folder;
    /* Mattes and depth maps are data, which JPEG would change. */
    if (plan->recipe.task == SN_TASK_IMAGE)
        return path_format("%s/%s.png", folder, stem->text);
    const sn_path name = sn_mirror_name(plan->intake->mirror, record);
    const bool can_keep_name = has_extension(name.text, ".jpg") ||
                               has_extension(name.text, ".jpeg") ||
                               has_extension(name.text, ".png");
    return path_format("%s/%s%s", folder, name.text, can_keep_name ? "" : ".png");
}

static sn_status save(run_plan *plan, job *done, const char *path, const sn_pixels *pixels)
{
    /* The guard does not know the names that arrive on stdin. */
    if (plan->intake->kind == INTAKE_LIVE_NAMES && is_same_file(path, done->record.input))
        return guard_refuse_input(path, &done->failure);
    sn_status status = guard_check(&plan->guard, path, &done->failure);
    if (status == SN_OK)
        status = make_parent_folders(path, &done->failure);
    return status == SN_OK ? sn_pixels_save(path, pixels, NULL, &done->failure) : status;
}

static sn_status save_crops(run_plan *plan, job *done, const sn_pixels *pixels)
{
    const sn_result *result = done->record.result;
    sn_status status = SN_OK;
    for (int i = 0; i < result->detection_count && status == SN_OK; i++) {
        const sn_pixels crop = sn_result_crop(result, i, pixels, true);
        const sn_path path =
            path_format("%s/%s/%s_%d.jpg", plan->targets->crops_folder,
                        sn_path_component(result->detections[i].label).text, done->stem.text, i);
        if (crop.width > 0 && crop.height > 0)
            status = save(plan, done, path.text, &crop);
    }
    return status;
}

sn_status drawing_save(run_plan *plan, job *done, const sn_pixels *pixels, sn_font *font)
{
    const run_targets *targets = plan->targets;
    const sn_result *result = done->record.result;
    sn_status status = targets->crops_folder ? save_crops(plan, done, pixels) : SN_OK;
    if (status != SN_OK || (!targets->draw_folder && !targets->picture))
        return status;

    if (result->task == SN_TASK_IMAGE) {
        pixels = result->picture;
    } else {
        const sn_text_renderer renderer = sn_font_renderer(font);
        status = sn_result_draw(result, pixels, &renderer, &done->failure);
    }
    if (status == SN_OK && targets->draw_folder)
        status = save(plan, done, drawing_path(plan, &done->record, &done->stem).text, pixels);
    if (status == SN_OK && targets->picture)
        status = save(plan, done, targets->picture, result->picture ? result->picture : pixels);
    return status;
}
