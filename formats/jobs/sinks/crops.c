/* Each detection as an image, in a folder for its class. */
#include <string.h>

#include "formats/jobs/sinks/sinks.h"

#define DIGITS "0123456789"

sn_path sn_crop_name(const sn_layout *l, const sn_place *place, const sn_detection *found,
                     int number)
{
    return sn_path_format("%s/%s_%d.jpg", sn_layout_class_folder(l, found->label).text,
                          place->stem.text, number);
}

/* A class without a label goes by its number. */
static bool is_class_folder(const sn_layout *l, const char *name, size_t length)
{
    const sn_path key = sn_path_key(sn_path_format("%.*s", (int)length, name).text);
    for (int i = 0; i < l->wanted.labels.count; i++) {
        const char *label = l->wanted.labels.names[i];
        if (strcmp(sn_path_key(sn_layout_class_folder(l, label ? label : "0").text).text,
                   key.text) == 0)
            return true;
    }
    return length > 0 && strspn(name, DIGITS) == length;
}

/* Of "a/1_0.jpg", the length of "a/1". 0 for a name that is no crop's. */
static size_t crop_stem_length(const char *name)
{
    const char *underscore = strrchr(name, '_');
    const size_t digits = underscore ? strspn(underscore + 1, DIGITS) : 0;
    const bool is_jpeg = digits > 0 && strcmp(sn_path_key(underscore + 1 + digits).text,
                                              sn_path_key(".jpg").text) == 0;
    return is_jpeg ? (size_t)(underscore - name) : 0;
}

bool sn_could_be_crop(const sn_layout *l, const char *name)
{
    const char *slash = strchr(name, '/');
    const size_t length = slash ? crop_stem_length(slash + 1) : 0;
    return length > 0 &&
           sn_mirror_has_stem(l->mirror, sn_path_format("%.*s", (int)length, slash + 1).text) &&
           is_class_folder(l, name, (size_t)(slash - name));
}

static sn_status find_crops(sn_layout *l, sn_error *error)
{
    sn_folder classes;
    sn_status status = sn_folder_list(l->wanted.paths[SN_FOLDER_CROPS], &l->arena, &classes, error);
    for (int i = 0; status == SN_OK && i < classes.count; i++) {
        const sn_folder_entry *class = &classes.entries[i];
        if (!is_class_folder(l, class->name, strlen(class->name)))
            continue;
        if (!class->is_folder)
            return sn_fail(error, SN_BAD_ARGUMENT,
                           "%s is not a folder, and the crops of that class need its name",
                           class->path);
        status = sn_sink_note_found(l, SN_FOLDER_CROPS, class, crop_stem_length, error);
    }
    return status;
}

static sn_status visit_crops(const sn_layout *l, const sn_place *place, sn_layout_visitor *visit,
                             void *context, sn_error *error)
{
    return sn_sink_visit_found(l, SN_FOLDER_CROPS, place->stem.text, visit, context, error);
}

static sn_status write_crops(sn_job *job, sn_stage_worker *stages, sn_sample *sample,
                             sn_error *error)
{
    const sn_result *result = sample->results[0];
    const sn_pixels pixels = sn_sink_pixels(sample);
    sn_status status = SN_OK;
    (void)stages;
    for (int i = 0; i < result->detection_count && status == SN_OK; i++) {
        const sn_pixels crop = sn_result_crop(result, i, &pixels, true);
        const sn_path name =
            sn_crop_name(&job->layout, sample->sink_notes, &result->detections[i], i);
        if (crop.width > 0 && crop.height > 0)
            status = sn_sink_save_image(job, SN_FOLDER_CROPS, name.text, sample, &crop, error);
    }
    return status;
}

static sn_status check(const sn_recipe *recipe, sn_error *error)
{
    return sn_recipe_expect_objects(recipe, "--crops", error);
}

const sn_folder_sink sn_sink_crops = {
    .flag = "--crops",
    .help = "write each detection as an image, in a folder for its class",
    .check = check,
    .writes_images = true,
    .needs_stem = true,
    .survey = find_crops,
    .visit_names = visit_crops,
    .write = write_crops,
};
