/* Answers from a file of results: which of the dataset's images and classes each is for. */
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "core/base/memory.h"
#include "core/sys/digest.h"
#include "core/sys/files.h"
#include "core/sys/path.h"
#include "formats/dataset/coco_json.h"
#include "formats/dataset/dataset.h"
#include "formats/jobs/eval/eval.h"
#include "formats/results/results.h"
#include "formats/text/file.h"

#define AMBIGUOUS (-2)
#define ANOTHER_FILE (-3) /* with the name of one of the dataset's */

typedef struct {
    sn_evaluation *evaluation;
    sn_arena scratch;
    sn_map by_path; /* every ending of a path that starts after a slash */
    sn_map by_id, classes;
    sn_map is_another; /* by a result's path: 1 or 0, once its file has been compared */
    int64_t entries, strangers, unknown_classes, other_sizes;
    bool is_coco;
} results_file;

static void index_name(results_file *f, sn_map *map, const char *key, int image)
{
    sn_index_put(map, &f->scratch, key, sn_index_of(map, key) == -1 ? image : AMBIGUOUS);
}

/* Without ids of its own, an image's is its stem, and a numeric stem loses its zeros. */
static const char *image_id(sn_arena *arena, const sn_dataset_image *image)
{
    if (image->id)
        return image->id;
    const char *name = sn_path_name(image->path), *dot = strrchr(name, '.');
    size_t length = dot ? (size_t)(dot - name) : strlen(name);
    if (strspn(name, "0123456789") == length)
        for (; length > 1 && *name == '0'; length--)
            name++;
    return sn_arena_text(arena, name, length);
}

static void index_images(results_file *f)
{
    const sn_dataset *dataset = f->evaluation->dataset;
    for (int i = 0; i < dataset->image_count; i++) {
        for (const char *ending = dataset->images[i].path; ending; ending = sn_path_tail(ending))
            index_name(f, &f->by_path, ending, i);
        index_name(f, &f->by_id, image_id(&f->scratch, &dataset->images[i]), i);
    }
}

/* False if either cannot be read, as when the results come from another machine. */
static bool files_differ(const char *path, const char *other_path)
{
    sn_content one, other;
    return sn_content_of_file(path, &one) && sn_content_of_file(other_path, &other) &&
           !sn_contents_equal(one, other);
}

static bool is_another_file(results_file *f, const char *path, int image)
{
    if (sn_index_of(&f->is_another, path) == -1) {
        const char *own = f->evaluation->dataset->images[image].path;
        const bool differs = sn_path_is_image(path) && files_differ(path, own);
        sn_index_put(&f->is_another, &f->scratch, sn_arena_text(&f->scratch, path, strlen(path)),
                     differs);
    }
    return sn_index_of(&f->is_another, path) == 1;
}

/* The two may have been written in different folders, so paths are compared from their ends. But
 * train/1.jpg is not val/1.jpg, so where they part the files are compared too. */
static int find_image(results_file *f, const char *path)
{
    for (const char *ending = path; ending; ending = sn_path_tail(ending)) {
        const int image = sn_index_of(&f->by_path, ending);
        if (image == -1)
            continue;
        if (image < 0 || ending == path)
            return image;
        return is_another_file(f, path, image) ? ANOTHER_FILE : image;
    }
    return -1;
}

/* ---- COCO results ---- */

static sn_status read_coco_result(void *context, const char *list, json_t *entry, sn_error *error)
{
    results_file *f = context;
    sn_coco_id image, category;
    sn_found_box found = { 0 };
    (void)list;
    if (sn_coco_read_id(entry, "image_id", &image, error) != SN_OK ||
        sn_coco_read_id(entry, "category_id", &category, error) != SN_OK)
        return error->status;
    if (!sn_coco_read_number(json_object_get(entry, "score"), &found.score))
        return sn_fail(error, SN_BAD_FILE, "\"score\" must be a number");

    /* A name is surer than an id, which its writer may have made up. */
    const char *file_name = json_string_value(json_object_get(entry, "file_name"));
    found.image = file_name ? find_image(f, file_name) : -1;
    if (found.image < 0 && found.image != ANOTHER_FILE)
        found.image = sn_index_of(&f->by_id, image.text);
    found.class_index = sn_index_of(&f->classes, category.text);
    f->entries++;
    f->strangers += found.image < 0;
    f->unknown_classes += found.image >= 0 && found.class_index < 0;
    if (found.image < 0 || found.class_index < 0)
        return SN_OK;
    return sn_evaluation_add_coco_result(f->evaluation, found, entry, error);
}

static void index_categories(results_file *f)
{
    const sn_dataset *dataset = f->evaluation->dataset;
    const char **names = sn_arena_array(&f->scratch, dataset->class_count, sizeof *names);
    for (int i = 0; names && i < dataset->class_count; i++)
        names[i] = dataset->classes[i].name;
    for (int i = 0; names && i < dataset->class_count; i++) {
        const char *id = dataset->classes[i].id;
        if (!id)
            id = sn_arena_format(&f->scratch, "%d",
                                 sn_coco_category(&(sn_labels){ dataset->class_count, names }, i));
        sn_index_put(&f->classes, &f->scratch, id, i);
    }
}

static sn_status read_coco_results(results_file *f, const char *text, sn_error *error)
{
    sn_evaluation *e = f->evaluation;
    if (!e->dataset->has_boxes)
        return sn_fail(error, SN_BAD_ARGUMENT, "these are boxes, but the dataset holds classes");
    index_categories(f);
    e->answers_use_dataset_classes = true;
    const bool is_list = text[strspn(text, " \t\r\n")] == '[';
    if (sn_coco_visit(text, is_list, read_coco_result, f, error) != SN_OK)
        return error->status;
    /* Such a file leaves out the images in which nothing was found. */
    e->answered_count = e->found_count > 0 ? e->dataset->image_count : 0;
    if (f->unknown_classes > 0)
        sn_evaluation_warn(
            e, sn_arena_format(&e->arena,
                               "%lld of %lld results have a category_id that the dataset lacks, "
                               "and are left out",
                               (long long)f->unknown_classes, (long long)f->entries));
    return SN_OK;
}

/* ---- Records ---- */

/* Such a result is left out, so its image counts as missed. */
static sn_status note_other_size(results_file *f, const char *input, const sn_error *cause)
{
    sn_evaluation *e = f->evaluation;
    if (f->other_sizes++ == 0)
        sn_evaluation_warn(e, sn_arena_format(&e->arena, "%s: %s", input, cause->message));
    return SN_OK;
}

static sn_status read_records(results_file *f, const char *path, int max_depth, sn_error *error)
{
    const sn_results_read_options options = {
        .max_depth = max_depth,
        .skip_masks = !f->evaluation->is_labelled_in[SN_IOU_MASKS],
    };
    sn_results_reader *reader = NULL;
    sn_status status = sn_results_reader_create(path, &options, &reader, error);
    while (status == SN_OK) {
        sn_record *record;
        status = sn_results_reader_next(reader, &record, error);
        if (status != SN_OK || !record)
            break;
        int image = find_image(f, record->input);
        if (image < 0 && image != ANOTHER_FILE && f->evaluation->dataset->format == SN_DATASET_CSV)
            image = sn_index_of(
                &f->by_id, image_id(&f->scratch, &(sn_dataset_image){ .path = record->input }));
        f->entries++;
        f->strangers += image < 0;
        if (image >= 0 && !record->error)
            status = sn_evaluation_add(f->evaluation, image, record->result, error);
        if (status == SN_BAD_SHAPE)
            status = note_other_size(f, record->input, error);
    }
    f->is_coco = sn_results_reader_met_coco(reader);
    sn_results_reader_destroy(reader);
    return status;
}

/* The first bytes of a file, past a byte-order mark and blanks. UTF-16's zeros are dropped. */
static void read_start(const char *path, char *text, size_t capacity)
{
    size_t length = 0;
    FILE *file = sn_file_open(path, "rb");
    for (int byte;
         file && length + 1 < capacity && ftell(file) < (1 << 16) && (byte = getc(file)) != EOF;)
        if (byte != 0 && !strchr(length > 0 ? " \t\r\n" : " \t\r\n\xEF\xBB\xBF\xFF\xFE", byte))
            text[length++] = (char)byte;
    text[length] = '\0';
    if (file)
        fclose(file);
}

bool sn_file_holds_results(const char *path)
{
    char start[4];
    const char *extension = strrchr(path, '.');
    if (extension && (strcasecmp(extension, ".json") == 0 || strcasecmp(extension, ".jsonl") == 0))
        return true;
    read_start(path, start, sizeof start);
    return strncmp(start, "[{\"", 3) == 0 || strncmp(start, "{\"", 2) == 0;
}

static sn_status read_results(results_file *f, const char *path, int max_depth, sn_error *error)
{
    char start[4096], *text;
    read_start(path, start, sizeof start);
    /* Long run lengths may come before any other key of an entry. */
    const bool has_coco_key = strstr(start, "\"image_id\":") || strstr(start, "\"segmentation\":");
    f->is_coco = start[0] == '[' && has_coco_key;
    sn_status status = f->is_coco ? SN_OK : read_records(f, path, max_depth, error);
    if (!f->is_coco)
        return status;
    status = sn_read_text_file(path, &text, error);
    if (status == SN_OK)
        status = read_coco_results(f, text, error);
    free(text);
    return status == SN_OK ? SN_OK : sn_error_prefix(error, "%s", path);
}

sn_status sn_evaluation_add_file(sn_evaluation *e, const char *path, int max_depth, sn_error *error)
{
    results_file f = { .evaluation = e };
    index_images(&f);
    sn_status status = read_results(&f, path, max_depth, error);
    if (f.scratch.failed)
        status = sn_fail_no_memory(error);
    sn_arena_clear(&f.scratch);
    if (status == SN_OK && e->answered_count == 0 && f.other_sizes == 0)
        return sn_fail(error, SN_BAD_VALUE,
                       "%s: none of its %lld results is for an image%s of the dataset", path,
                       (long long)f.entries, f.unknown_classes ? " and a category" : "");
    const int unanswered = e->dataset->image_count - e->answered_count;
    if (unanswered > 0)
        sn_evaluation_cast_doubt(e, sn_arena_format(&e->arena,
                                                    "%s has no result for %d of the %d images",
                                                    path, unanswered, e->dataset->image_count));
    if (f.strangers > 0)
        sn_evaluation_warn(
            e, sn_arena_format(&e->arena,
                               "%lld of %lld results are for images that the dataset lacks, "
                               "and are left out",
                               (long long)f.strangers, (long long)f.entries));
    return status;
}
