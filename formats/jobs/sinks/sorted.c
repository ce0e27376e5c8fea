/* A copy of each input, in a folder for its class. A link would let an edit reach the original. */
#include <string.h>
#include <strings.h>

#include "formats/jobs/sinks/sinks.h"

/* A frame has no file, so its pixels are written. */
static sn_path copy_name(const sn_place *place)
{
    return place->copy.text[0] ? place->copy : sn_path_format("%s.jpg", place->stem.text);
}

/* Only a detector's job has a folder for the images with nothing in them. */
static sn_path folder_of_class(const sn_layout *l, const sn_result *result, const char *label)
{
    const sn_path name = sn_layout_class_folder(l, label);
    const bool is_taken = strcasecmp(name.text, "failed") == 0 ||
                          strcasecmp(name.text, "unsure") == 0 ||
                          (result->task != SN_TASK_CLASSIFY && strcasecmp(name.text, "empty") == 0);
    return is_taken ? sn_path_format("%s (class)", name.text) : name;
}

static sn_path choose_folder(const sn_layout *l, const sn_result *result)
{
    if (result->task == SN_TASK_CLASSIFY)
        return result->class_count > 0 ? folder_of_class(l, result, result->classes[0].label)
                                       : sn_path_format("unsure");
    if (result->detection_count == 0)
        return sn_path_format("empty");
    const sn_detection *best = &result->detections[0];
    if (best->class_count > 0)
        return folder_of_class(l, result, best->classes[0].label);
    /* A later classifier that ran, and found no class above its threshold, leaves an empty list. */
    return best->classes ? sn_path_format("unsure") : folder_of_class(l, result, best->label);
}

static sn_status find_copies(sn_layout *l, sn_error *error)
{
    sn_folder classes;
    sn_status status =
        sn_folder_list(l->wanted.paths[SN_FOLDER_SORTED], &l->arena, &classes, error);
    for (int i = 0; status == SN_OK && i < classes.count; i++)
        if (classes.entries[i].is_folder)
            status = sn_sink_note_found(l, SN_FOLDER_SORTED, &classes.entries[i], strlen, error);
    return status;
}

static sn_status visit_copies(const sn_layout *l, const sn_place *place, sn_layout_visitor *visit,
                              void *context, sn_error *error)
{
    return sn_sink_visit_found(l, SN_FOLDER_SORTED, copy_name(place).text, visit, context, error);
}

static sn_status copy_input(sn_job *job, sn_sample *sample, const char *folder, sn_error *error)
{
    const sn_path name = sn_path_format("%s/%s", folder, copy_name(sample->sink_notes).text);
    if (sample->is_frame || !sn_file_is_regular(sample->name)) {
        const sn_pixels pixels = sn_sink_pixels(sample);
        return sn_sink_save_image(job, SN_FOLDER_SORTED, name.text, sample, &pixels, error);
    }
    sn_output_file file;
    sn_status status = sn_sink_open(job, SN_FOLDER_SORTED, name.text, sample, &file, error);
    if (status == SN_OK)
        status = sn_file_copy_to(sample->name, file.atomic.stream, error);
    return sn_owner_close(&file, status, error);
}

static sn_status write_copy(sn_job *job, sn_stage_worker *stages, sn_sample *sample,
                            sn_error *error)
{
    (void)stages;
    return copy_input(job, sample, choose_folder(&job->layout, sample->results[0]).text, error);
}

sn_status sn_sort_failed_input(sn_job *job, sn_sample *sample, sn_error *error)
{
    if (!job->folders[SN_FOLDER_SORTED] || sample->is_frame ||
        !sn_sink_serves(&sn_sink_sorted, sample->sink_notes) || !sn_file_is_regular(sample->name))
        return SN_OK;
    /* One that cannot be read has only its record. */
    const sn_status status = copy_input(job, sample, "failed", error);
    if (status != SN_BAD_FILE)
        return status;
    ((sn_place *)sample->sink_notes)->file_count--;
    return SN_OK;
}

static sn_status check(const sn_recipe *recipe, sn_error *error)
{
    const bool is_class_map = sn_recipe_has_head(recipe, "semantic");
    if (recipe->task == SN_TASK_CLASSIFY || (sn_task_finds_objects(recipe->task) && !is_class_map))
        return SN_OK;
    return sn_fail(
        error, SN_BAD_ARGUMENT, "--sort-into needs a classifier or a detector, but the %s is '%s'",
        is_class_map ? "head" : "task", is_class_map ? recipe->head : sn_task_name(recipe->task));
}

const sn_folder_sink sn_sink_sorted = {
    .flag = "--sort-into",
    .help = "copy each image into a folder for its class, or into empty, unsure or failed",
    .check = check,
    .writes_images = true,
    .needs_stem = true,
    .survey = find_copies,
    .visit_names = visit_copies,
    .write = write_copy,
};
