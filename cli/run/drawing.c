#include "cli/run/drawing.h"

#include "formats/image/save.h"
#include "sennet_task.h"

sn_status drawing_save_named(sn_owner *owner, const char *path, const sn_pixels *pixels,
                             sn_error *error)
{
    sn_atomic_file file;
    sn_status status = sn_owner_open_named(path, &file, error);
    if (status == SN_OK)
        status = sn_pixels_write(file.stream, path, pixels, NULL, error);
    return sn_owner_close_named(owner, &file, status, error);
}

static sn_status save(const run_plan *plan, job *done, folder_kind kind, const char *name,
                      const sn_pixels *pixels)
{
    sn_output_file file;
    sn_status status =
        sn_owner_open(plan->layout.folders[kind], name, done->place.source, &file, &done->failure);
    if (status == SN_OK)
        status = sn_pixels_write(file.atomic.stream, name, pixels, NULL, &done->failure);
    done->file_count++;
    return sn_owner_close(&file, status, &done->failure);
}

static sn_status save_crops(const run_plan *plan, job *done, const sn_pixels *pixels)
{
    const sn_result *result = done->record.result;
    sn_status status = SN_OK;
    for (int i = 0; i < result->detection_count && status == SN_OK; i++) {
        const sn_pixels crop = sn_result_crop(result, i, pixels, true);
        const sn_path name = layout_crop_name(&done->place, &result->detections[i], i);
        if (crop.width > 0 && crop.height > 0)
            status = save(plan, done, FOLDER_CROPS, name.text, &crop);
    }
    return status;
}

sn_status drawing_save(const run_plan *plan, job *done, const sn_pixels *pixels, sn_font *font)
{
    const run_targets *targets = plan->targets;
    const sn_result *result = done->record.result;
    if (done->place.is_repeat)
        return SN_OK;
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
        status = save(plan, done, FOLDER_DRAW, done->place.drawing.text, pixels);
    if (status == SN_OK && targets->picture)
        status = drawing_save_named(plan->owner, targets->picture,
                                    result->picture ? result->picture : pixels, &done->failure);
    return status;
}
