/* COCO's annotation files. */
#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/base/sort.h"
#include "formats/dataset/coco_json.h"
#include "formats/dataset/dataset.h"

/* The three lists come in any order, so ids are resolved at the end. */
typedef struct {
    const char *image, *category;
} box_ids;

typedef struct {
    sn_dataset_builder *builder;
    sn_arena scratch;
    box_ids *ids; /* one for each of the builder's boxes */
    long long malformed;
} coco_reader;

static const char *copy_text(sn_arena *arena, const char *text)
{
    return sn_arena_text(arena, text, strlen(text));
}

static int read_side(const json_t *entry, const char *key)
{
    double side = 0;
    sn_coco_read_number(json_object_get(entry, key), &side);
    return side > 0 && side <= SN_MAX_IMAGE_SIDE ? (int)side : 0;
}

static sn_status read_image(sn_dataset_builder *b, const json_t *entry, sn_error *error)
{
    sn_coco_id id;
    if (sn_coco_read_id(entry, "id", &id, error) != SN_OK)
        return error->status;
    const char *name = json_string_value(json_object_get(entry, "file_name"));
    sn_dataset_add_image(b,
                         (sn_dataset_image){ .path = sn_dataset_copy_path(b, name ? name : id.text),
                                             .id = copy_text(&b->arena, id.text),
                                             .width = read_side(entry, "width"),
                                             .height = read_side(entry, "height") });
    return SN_OK;
}

static sn_status read_category(sn_dataset_builder *b, const json_t *entry, sn_error *error)
{
    sn_coco_id id;
    if (sn_coco_read_id(entry, "id", &id, error) != SN_OK)
        return error->status;
    const char *name = json_string_value(json_object_get(entry, "name"));
    sn_dataset_add_class(b, (sn_dataset_class){ .name = copy_text(&b->arena, name ? name : id.text),
                                                .id = copy_text(&b->arena, id.text) });
    return SN_OK;
}

/* A fault in them must not keep the boxes from being scored. */
static const sn_object_details *read_details(coco_reader *r, const json_t *entry, double area)
{
    sn_arena *arena = &r->builder->arena;
    sn_object_details details = { .keypoint_area = area };
    sn_error ignored;
    r->malformed += sn_coco_read_segmentation(entry, arena, &details, &ignored) != SN_OK;
    r->malformed += sn_coco_read_keypoints(entry, arena, &details, &ignored) != SN_OK;
    return sn_arena_copy(arena, &details, sizeof details);
}

static sn_status read_annotation(coco_reader *r, const json_t *entry, sn_error *error)
{
    sn_coco_id image, category;
    sn_true_box box = { 0 };
    if (sn_coco_read_id(entry, "image_id", &image, error) != SN_OK ||
        sn_coco_read_id(entry, "category_id", &category, error) != SN_OK ||
        sn_coco_read_box(entry, &box.box, error) != SN_OK)
        return error->status;
    const bool has_area = sn_coco_read_number(json_object_get(entry, "area"), &box.area);
    if (!has_area)
        box.area = box.box.width * box.box.height;
    box.details = read_details(r, entry, box.area * (has_area ? 1 : SN_BODY_SHARE));
    const json_t *crowd = json_object_get(entry, "iscrowd");
    double crowd_number = 0;
    sn_coco_read_number(crowd, &crowd_number);
    box.is_crowd = json_is_true(crowd) || crowd_number != 0;

    const int64_t count = r->builder->dataset.box_count;
    r->ids = sn_arena_grow(&r->scratch, r->ids, count, sizeof *r->ids);
    if (!r->ids)
        return sn_fail_no_memory(error);
    r->ids[count] =
        (box_ids){ copy_text(&r->scratch, image.text), copy_text(&r->scratch, category.text) };
    sn_dataset_add_box(r->builder, box);
    return SN_OK;
}

static sn_status read_entry(void *context, const char *list, json_t *entry, sn_error *error)
{
    coco_reader *r = context;
    if (r->builder->arena.failed || r->scratch.failed)
        return sn_fail_no_memory(error);
    if (strcmp(list, "annotations") == 0)
        return read_annotation(r, entry, error);
    if (strcmp(list, "images") == 0)
        return read_image(r->builder, entry, error);
    if (strcmp(list, "categories") == 0)
        return read_category(r->builder, entry, error);
    if (*list == '\0')
        return sn_fail(error, SN_BAD_FILE,
                       "this is a bare list, as results are; a COCO dataset is an object with "
                       "\"images\", \"annotations\" and \"categories\"");
    return SN_OK;
}

/* Numbers by value, as pycocotools orders them. The order of images breaks ties between scores. */
static int compare_ids(const char *a, const char *b)
{
    char *a_rest, *b_rest;
    const long long a_number = strtoll(a, &a_rest, 10), b_number = strtoll(b, &b_rest, 10);
    const bool a_is_number = a_rest != a && !*a_rest, b_is_number = b_rest != b && !*b_rest;
    if (a_is_number != b_is_number)
        return b_is_number - a_is_number;
    if (a_is_number && a_number != b_number)
        return a_number < b_number ? -1 : 1;
    return strcmp(a, b);
}

static int by_image_id(const void *a, const void *b)
{
    return compare_ids(((const sn_dataset_image *)a)->id, ((const sn_dataset_image *)b)->id);
}

static int by_class_id(const void *a, const void *b)
{
    return compare_ids(((const sn_dataset_class *)a)->id, ((const sn_dataset_class *)b)->id);
}

static sn_status index_id(coco_reader *r, sn_map *map, const char *id, int index, const char *kind,
                          sn_error *error)
{
    if (sn_index_of(map, id) >= 0)
        return sn_fail(error, SN_BAD_FILE, "two %s have the id %s", kind, id);
    return sn_index_put(map, &r->scratch, id, index) ? SN_OK : sn_fail_no_memory(error);
}

static sn_status resolve_ids(coco_reader *r, sn_error *error)
{
    sn_dataset_builder *b = r->builder;
    sn_dataset *dataset = &b->dataset;
    if (dataset->image_count > 0)
        sn_sort(b->images, (size_t)dataset->image_count, sizeof *b->images, by_image_id);
    if (dataset->class_count > 0)
        sn_sort(b->classes, (size_t)dataset->class_count, sizeof *b->classes, by_class_id);
    sn_map images = { 0 }, classes = { 0 };
    sn_status status = SN_OK;
    for (int i = 0; i < dataset->image_count && status == SN_OK; i++)
        status = index_id(r, &images, b->images[i].id, i, "images", error);
    for (int i = 0; i < dataset->class_count && status == SN_OK; i++)
        status = index_id(r, &classes, b->classes[i].id, i, "categories", error);

    int64_t kept = 0;
    for (int64_t i = 0; i < dataset->box_count; i++) {
        sn_true_box box = b->boxes[i];
        box.image = sn_index_of(&images, r->ids[i].image);
        box.class_index = sn_index_of(&classes, r->ids[i].category);
        if (box.image >= 0 && box.class_index >= 0)
            b->boxes[kept++] = box;
    }
    if (kept < dataset->box_count)
        sn_dataset_warn(b, sn_arena_format(&b->arena,
                                           "%lld annotations name an image or a category that is "
                                           "not listed, and are left out",
                                           (long long)(dataset->box_count - kept)));
    if (r->malformed > 0)
        sn_dataset_warn(b, sn_arena_format(&b->arena,
                                           "%lld annotations have a malformed \"segmentation\" or "
                                           "\"keypoints\", which is left out",
                                           r->malformed));
    dataset->box_count = kept;
    return status;
}

sn_status sn_read_coco_dataset(sn_dataset_builder *builder, const char *text, sn_error *error)
{
    builder->dataset.format = SN_DATASET_COCO;
    builder->dataset.has_boxes = true;
    coco_reader r = { .builder = builder };
    sn_status status = sn_coco_visit(text, true, read_entry, &r, error);
    if (status == SN_OK)
        status = builder->arena.failed || r.scratch.failed ? sn_fail_no_memory(error)
                                                           : resolve_ids(&r, error);
    sn_arena_clear(&r.scratch);
    return status;
}
