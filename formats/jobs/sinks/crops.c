/* Each detection as an image, in a folder for its class. */
#include <string.h>

#include "formats/jobs/sinks/sinks.h"

#define DIGITS "0123456789"

typedef struct crop_entry {
    const char *name;
    const struct crop_entry *next;
} crop_entry;

sn_path sn_crop_name(const sn_place *place, const sn_detection *found, int number)
{
    return sn_path_format("%s/%s_%d.jpg", sn_path_component(found->label).text, place->stem.text,
                          number);
}

/* A class without a label goes by its number. */
static bool is_class_folder(const sn_layout *l, const char *name, size_t length)
{
    for (int i = 0; i < l->wanted.labels.count; i++) {
        const char *label = l->wanted.labels.names[i];
        const sn_path folder = sn_path_component(label ? label : "0");
        if (strlen(folder.text) == length && strncmp(folder.text, name, length) == 0)
            return true;
    }
    return length > 0 && strspn(name, DIGITS) == length;
}

/* Of "a/1_0.jpg", the length of "a/1". 0 for a name that is no crop's. */
static size_t crop_stem_length(const char *name)
{
    const char *underscore = strrchr(name, '_');
    const size_t digits = underscore ? strspn(underscore + 1, DIGITS) : 0;
    return digits > 0 && strcmp(underscore + 1 + digits, ".jpg") == 0 ? (size_t)(underscore - name)
                                                                      : 0;
}

bool sn_could_be_crop(const sn_layout *l, const char *name)
{
    const char *slash = strchr(name, '/');
    const size_t length = slash ? crop_stem_length(slash + 1) : 0;
    return length > 0 &&
           sn_mirror_has_stem(l->mirror, sn_path_format("%.*s", (int)length, slash + 1).text) &&
           is_class_folder(l, name, (size_t)(slash - name));
}

typedef struct {
    sn_layout *layout;
    size_t class_start, stem_start; /* in the paths of the walk */
} crop_search;

static sn_status note_crops(void *context, const char *path, const sn_folder *folder, bool *descend,
                            sn_error *error)
{
    const crop_search *search = context;
    sn_layout *l = search->layout;
    (void)path;
    *descend = true;
    for (int i = 0; i < folder->count; i++) {
        const char *found = folder->entries[i].path;
        const size_t length = crop_stem_length(found + search->stem_start);
        if (length == 0)
            continue;
        const char *name = sn_arena_format(&l->arena, "%s", found + search->class_start);
        crop_entry *entry = sn_arena_alloc(&l->arena, sizeof *entry);
        if (!name || !entry)
            return sn_fail_no_memory(error);
        const char *stem = name + (search->stem_start - search->class_start);
        *entry = (crop_entry){ name, sn_map_get(&l->crops, stem, length) };
        if (!sn_map_put(&l->crops, &l->arena, stem, length, entry))
            return sn_fail_no_memory(error);
    }
    return SN_OK;
}

/* How many crops an input will have, and of which classes, is not known before it has run. */
static sn_status find_crops(sn_layout *l, sn_error *error)
{
    sn_folder classes;
    sn_status status = sn_folder_list(l->wanted.paths[SN_FOLDER_CROPS], &l->arena, &classes, error);
    for (int i = 0; status == SN_OK && i < classes.count; i++) {
        const sn_folder_entry *class = &classes.entries[i];
        crop_search search = { l, (size_t)(class->name - class->path), strlen(class->path) + 1 };
        if (!is_class_folder(l, class->name, strlen(class->name)))
            continue;
        if (!class->is_folder)
            return sn_fail(error, SN_BAD_ARGUMENT,
                           "%s is not a folder, and the crops of that class need its name",
                           class->path);
        status = sn_folder_walk(class->path, NULL, note_crops, &search, error);
        /* Another shard may have swept a folder away meanwhile. Writing checks each name again. */
        if (status == SN_IO)
            status = SN_OK;
    }
    return status;
}

static sn_status visit_crops(const sn_layout *l, const sn_place *place, sn_layout_visitor *visit,
                             void *context, sn_error *error)
{
    sn_status status = SN_OK;
    for (const crop_entry *crop = sn_map_get_name(&l->crops, place->stem.text);
         crop && status == SN_OK; crop = crop->next)
        status = visit(context, l->folders[SN_FOLDER_CROPS], crop->name, error);
    return status;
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
        const sn_path name = sn_crop_name(sample->sink_notes, &result->detections[i], i);
        if (crop.width > 0 && crop.height > 0)
            status = sn_sink_save_image(job, SN_FOLDER_CROPS, name.text, sample, &crop, error);
    }
    return status;
}

const sn_folder_sink sn_sink_crops = {
    .flag = "--crops",
    .writes_images = true,
    .needs_stem = true,
    .survey = find_crops,
    .visit_names = visit_crops,
    .write = write_crops,
};
