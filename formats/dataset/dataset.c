/* Telling datasets apart, and what their readers share. */
#include "formats/dataset/dataset.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "core/base/memory.h"
#include "formats/text/file.h"

void sn_dataset_add_class(sn_dataset_builder *b, sn_dataset_class entry)
{
    sn_dataset_class *grown =
        sn_arena_grow(&b->arena, b->classes, b->dataset.class_count, sizeof entry);
    if (grown && entry.name) {
        b->dataset.classes = b->classes = grown;
        grown[b->dataset.class_count++] = entry;
    }
}

void sn_dataset_add_image(sn_dataset_builder *b, sn_dataset_image image)
{
    sn_dataset_image *grown =
        sn_arena_grow(&b->arena, b->images, b->dataset.image_count, sizeof image);
    if (grown && image.path) {
        b->dataset.images = b->images = grown;
        grown[b->dataset.image_count++] = image;
    }
}

void sn_dataset_add_box(sn_dataset_builder *b, sn_true_box box)
{
    sn_true_box *grown = sn_arena_grow(&b->arena, b->boxes, b->dataset.box_count, sizeof box);
    if (grown) {
        b->dataset.boxes = b->boxes = grown;
        grown[b->dataset.box_count++] = box;
    }
}

void sn_dataset_warn(sn_dataset_builder *b, const char *warning)
{
    const char **grown =
        sn_arena_grow(&b->arena, b->warnings, b->dataset.warning_count, sizeof warning);
    if (grown && warning) {
        b->dataset.warnings = b->warnings = grown;
        grown[b->dataset.warning_count++] = warning;
    }
}

char *sn_dataset_copy_path(sn_dataset_builder *b, const char *path)
{
    char *copy = sn_arena_text(&b->arena, path, strlen(path));
    for (char *at = copy; at && *at; at++)
        if (*at == '\\')
            *at = '/';
    return copy;
}

/* ---- Folders ---- */

typedef struct {
    sn_dataset_builder *builder;
    int class_index;
} image_search;

static sn_status add_images_of(void *context, const char *path, const sn_folder *folder,
                               bool *descend, sn_error *error)
{
    const image_search *search = context;
    (void)path;
    *descend = true;
    for (int i = 0; i < folder->count; i++) {
        const sn_folder_entry *entry = &folder->entries[i];
        /* A link that leads nowhere may stand for a folder of images, so it must fail aloud. */
        if ((!entry->is_folder && sn_path_is_image(entry->name)) ||
            entry->kind == SN_FILE_UNREACHABLE)
            sn_dataset_add_image(
                search->builder,
                (sn_dataset_image){ .path = entry->path, .class_index = search->class_index });
    }
    return search->builder->arena.failed ? sn_fail_no_memory(error) : SN_OK;
}

sn_status sn_dataset_add_images(sn_dataset_builder *b, const char *folder, int class_index,
                                sn_error *error)
{
    if (!folder)
        return sn_fail_no_memory(error);
    return sn_folder_walk(folder, &b->arena, add_images_of, &(image_search){ b, class_index },
                          error);
}

static sn_status read_class_folders(sn_dataset_builder *b, const sn_folder *folder, sn_error *error)
{
    b->dataset.format = SN_DATASET_FOLDERS;
    int loose = 0;
    for (int i = 0; i < folder->count; i++) {
        const sn_folder_entry *entry = &folder->entries[i];
        loose += !entry->is_folder && sn_path_is_image(entry->name);
        /* A zip from a Mac leaves this folder behind. */
        if ((!entry->is_folder && entry->kind != SN_FILE_UNREACHABLE) ||
            strcmp(entry->name, "__MACOSX") == 0)
            continue;
        if (sn_dataset_add_images(b, entry->path, b->dataset.class_count, error) != SN_OK)
            return error->status;
        sn_dataset_add_class(b, (sn_dataset_class){ .name = entry->name });
    }
    if (loose > 0)
        sn_dataset_warn(
            b, sn_arena_format(&b->arena,
                               "%d images lie outside any class folder, and are left out", loose));
    return sn_keep_one_split(b, NULL, error);
}

static bool has_extension(const char *path, const char *wanted)
{
    const char *extension = strrchr(path, '.');
    return extension && strcasecmp(extension, wanted) == 0;
}

/* The first of `names`, which ends with NULL, that the folder holds. */
static const char *find_entry(const sn_folder *folder, bool is_folder, const char *const *names)
{
    for (; *names; names++)
        for (int i = 0; i < folder->count; i++)
            if (folder->entries[i].is_folder == is_folder &&
                strcasecmp(folder->entries[i].name, *names) == 0)
                return folder->entries[i].path;
    return NULL;
}

/* Entries of a folder that may be a dataset's splits. */
typedef struct {
    const char **names, **paths;
    int count;
} split_list;

/* Lists the folders, or else the text files that are named like splits. */
static split_list list_splits(sn_dataset_builder *b, const sn_folder *folder, bool are_folders)
{
    split_list list = {
        .names = sn_arena_array(&b->arena, folder->count, sizeof(char *)),
        .paths = sn_arena_array(&b->arena, folder->count, sizeof(char *)),
    };
    for (int i = 0; !b->arena.failed && i < folder->count; i++) {
        const sn_folder_entry *entry = &folder->entries[i];
        if (entry->is_folder != are_folders || strcmp(entry->name, "__MACOSX") == 0 ||
            (!are_folders && !has_extension(entry->name, ".txt")))
            continue;
        const size_t length = strlen(entry->name) - (are_folders ? 0 : strlen(".txt"));
        const char *name = sn_arena_text(&b->arena, entry->name, length);
        if (name && (are_folders || sn_split_role_of(name, true))) {
            list.names[list.count] = name;
            list.paths[list.count++] = entry->path;
        }
    }
    return list;
}

static sn_status choose_from(sn_dataset_builder *b, split_list list, const char **path,
                             sn_error *error)
{
    int index;
    if (sn_choose_split(b, list.names, list.count, &index, error) != SN_OK)
        return error->status;
    b->dataset.split = list.names[index];
    *path = list.paths[index];
    return SN_OK;
}

/* YOLO's layout without a YAML: images/ beside labels/. The splits are folders inside those, or
 * lists beside them. */
static sn_status read_yolo_folder(sn_dataset_builder *b, const sn_folder *root, const char *images,
                                  sn_error *error)
{
    static const char *const name_files[] = { "classes.txt", "classes.names", "obj.names", NULL };
    b->dataset.format = SN_DATASET_YOLO;
    if (sn_dataset_add_images(b, images, 0, error) != SN_OK ||
        sn_keep_one_split(b, NULL, error) != SN_OK)
        return error->status;
    const split_list lists = list_splits(b, root, false);
    if (!b->has_chosen_split && sn_are_splits(lists.names, lists.count)) {
        const char *list = NULL;
        b->dataset.image_count = 0;
        b->images = NULL;
        if (choose_from(b, lists, &list, error) != SN_OK ||
            sn_dataset_add_listed(b, list, error) != SN_OK)
            return error->status;
    }
    return sn_read_yolo_labels(b, find_entry(root, false, name_files), error);
}

static sn_status read_file(sn_dataset_builder *b, const char *path, sn_error *error);

static bool holds_splits(const sn_dataset_builder *b, split_list folders)
{
    for (int i = 0; b->options.split && i < folders.count; i++)
        if (strcasecmp(folders.names[i], b->options.split) == 0)
            return true;
    return sn_are_splits(folders.names, folders.count) ||
           (folders.count == 1 && sn_split_role_of(folders.names[0], true) == SN_SPLIT_VALIDATION);
}

static sn_status read_folder(sn_dataset_builder *b, const char *path, sn_error *error)
{
    static const char *const descriptions[] = { "data.yaml", "dataset.yaml", "data.yml",
                                                "_annotations.coco.json", NULL };
    sn_folder folder;
    if (sn_folder_list(path, &b->arena, &folder, error) != SN_OK)
        return error->status;
    const char *description = find_entry(&folder, false, descriptions);
    if (description)
        return read_file(b, description, error);
    const char *images = find_entry(&folder, true, (const char *[]){ "images", NULL });
    if (images && find_entry(&folder, true, (const char *[]){ "labels", NULL }))
        return read_yolo_folder(b, &folder, images, error);

    const split_list folders = list_splits(b, &folder, true);
    if (b->has_chosen_split || !holds_splits(b, folders))
        return read_class_folders(b, &folder, error);
    return choose_from(b, folders, &path, error) == SN_OK ? read_folder(b, path, error)
                                                          : error->status;
}

/* ---- Files ---- */

static sn_status read_file(sn_dataset_builder *b, const char *path, sn_error *error)
{
    char *text;
    if (sn_read_text_file(path, &text, error) != SN_OK)
        return sn_error_prefix(error, "%s", path);
    const char first = text[strspn(text, " \t\r\n")];
    const bool is_yaml = has_extension(path, ".yaml") || has_extension(path, ".yml");
    sn_status status;
    if (is_yaml)
        status = sn_read_yolo_yaml(b, path, text, error);
    else if (first == '{' || first == '[' || has_extension(path, ".json"))
        status = sn_read_coco_dataset(b, text, error);
    else
        status = sn_read_csv_dataset(b, text, error);
    free(text);
    if (status == SN_OK && !is_yaml && !b->arena.failed)
        status = sn_keep_one_split(b, NULL, error);
    if (status == SN_OK && !is_yaml && !b->arena.failed)
        sn_dataset_locate_images(b, path);
    return status == SN_OK ? SN_OK : sn_error_prefix(error, "%s", path);
}

sn_status sn_dataset_load(const char *path, const sn_dataset_options *options, sn_dataset **out,
                          sn_error *error)
{
    *out = NULL;
    sn_dataset_builder *b = sn_alloc_zeroed(NULL, sizeof *b);
    if (!b)
        return sn_fail_no_memory(error);
    if (options)
        b->options = *options;
    sn_status status =
        sn_path_is_folder(path) ? read_folder(b, path, error) : read_file(b, path, error);
    if (status == SN_OK)
        status = sn_check_split_was_found(b, path, error);
    if (b->arena.failed)
        status = sn_fail_no_memory(error);
    if (status == SN_OK)
        *out = &b->dataset;
    else
        sn_dataset_destroy(&b->dataset);
    return status;
}

void sn_dataset_destroy(sn_dataset *dataset)
{
    sn_dataset_builder *b = (sn_dataset_builder *)dataset;
    if (!b)
        return;
    sn_arena_clear(&b->arena);
    sn_free(NULL, b, sizeof *b);
}
