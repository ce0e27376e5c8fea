#include "formats/dataset/coco_json.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"
#include "formats/results/fields.h"
#include "formats/results/mask.h"

/* COCO's own entries nest four deep, but other tools add to them. */
#define MAX_DEPTH 1024

sn_status sn_coco_visit(const char *text, bool is_one_value, sn_json_visitor *visit, void *context,
                        sn_error *error)
{
    sn_json_stream stream = {
        .text = text,
        .text_length = strlen(text),
        .has_lists = is_one_value,
        .max_depth = MAX_DEPTH,
        .visit = visit,
        .context = context,
    };
    sn_status status = SN_OK;
    while (status == SN_OK && !stream.has_ended)
        status = sn_json_stream_advance(&stream, error);
    if (status != SN_OK)
        sn_error_prefix(error, "line %lld", (long long)stream.line_breaks + 1);
    sn_json_stream_release(&stream);
    return status;
}

sn_status sn_coco_read_id(const json_t *entry, const char *key, sn_coco_id *out, sn_error *error)
{
    const json_t *id = json_object_get(entry, key);
    if (json_is_integer(id))
        snprintf(out->text, sizeof out->text, "%lld", (long long)json_integer_value(id));
    else if (json_is_real(id))
        snprintf(out->text, sizeof out->text, "%.17g", json_real_value(id));
    else if (json_is_string(id) && json_string_length(id) < sizeof out->text)
        snprintf(out->text, sizeof out->text, "%s", json_string_value(id));
    else
        return sn_fail(error, SN_BAD_FILE, "\"%s\" must be a number or a short string", key);
    return SN_OK;
}

bool sn_coco_read_number(const json_t *value, double *out)
{
    if (json_is_number(value)) {
        *out = json_number_value(value);
        return true;
    }
    const char *text = json_string_value(value);
    char *rest = NULL;
    const double number = text ? strtod(text, &rest) : NAN;
    if (!isfinite(number) || rest == text || *rest != '\0')
        return false;
    *out = number;
    return true;
}

sn_status sn_coco_read_box(const json_t *entry, sn_bbox *out, sn_error *error)
{
    const json_t *box = json_object_get(entry, "bbox");
    double *const fields[] = { &out->x, &out->y, &out->width, &out->height };
    for (size_t i = 0; i < 4; i++)
        if (json_array_size(box) != 4 || !sn_coco_read_number(json_array_get(box, i), fields[i]))
            return sn_fail(error, SN_BAD_FILE,
                           "\"bbox\" must be four numbers: left, top, width and height");
    return SN_OK;
}

/* NULL unless it is an array of numbers, or if memory runs out. */
static double *read_numbers(const json_t *array, sn_arena *arena)
{
    const size_t count = json_array_size(array);
    double *numbers = count > 0 ? sn_arena_array(arena, (int64_t)count, sizeof *numbers) : NULL;
    for (size_t i = 0; numbers && i < count; i++)
        if (!sn_coco_read_number(json_array_get(array, i), &numbers[i]))
            return NULL;
    return numbers;
}

/* Some tools write a single polygon without the list around it. */
static bool read_polygons(const json_t *given, sn_arena *arena, sn_object_details *details)
{
    const bool is_bare = json_is_number(json_array_get(given, 0));
    const size_t count = is_bare ? 1 : json_array_size(given);
    sn_polygon *polygons = sn_arena_array(arena, (int64_t)count, sizeof *polygons);
    int kept = 0;
    for (size_t i = 0; polygons && i < count; i++) {
        const json_t *numbers = is_bare ? given : json_array_get(given, i);
        const sn_polygon polygon = { read_numbers(numbers, arena),
                                     (int)(json_array_size(numbers) / 2) };
        if (!json_is_array(numbers) || json_array_size(numbers) % 2 != 0 ||
            (polygon.count > 0 && !polygon.xy))
            return false;
        if (polygon.count >= 3)
            polygons[kept++] = polygon;
    }
    details->polygons = polygons;
    details->polygon_count = kept;
    return true;
}

/* The counts are a list of numbers, or compressed to a string. */
static bool read_run_lengths(const json_t *given, sn_arena *arena, sn_region *out)
{
    const json_t *size = json_object_get(given, "size"), *counts = json_object_get(given, "counts");
    int width, height;
    if (!sn_field_int(json_array_get(size, 0), SN_MAX_IMAGE_SIDE, &height) ||
        !sn_field_int(json_array_get(size, 1), SN_MAX_IMAGE_SIDE, &width))
        return false;
    int64_t count = (int64_t)(json_array_size(counts) + json_string_length(counts));
    uint32_t *runs = calloc((size_t)count + 1, sizeof *runs);
    arena->failed |= !runs;
    if (runs && json_is_string(counts))
        count = sn_mask_decode_counts(json_string_value(counts), runs);
    for (int64_t i = 0; runs && json_is_array(counts) && i < count; i++) {
        int run = 0;
        if (!sn_field_int(json_array_get(counts, (size_t)i), INT32_MAX, &run))
            count = -1;
        runs[i] = (uint32_t)run;
    }
    const bool is_valid =
        runs && count > 0 && sn_region_from_runs(arena, runs, count, width, height, out);
    free(runs);
    return is_valid;
}

sn_status sn_coco_read_segmentation(const json_t *entry, sn_arena *arena,
                                    sn_object_details *details, sn_error *error)
{
    const json_t *given = json_object_get(entry, "segmentation");
    if (!given || json_is_null(given))
        return SN_OK;
    const bool is_valid = json_is_array(given) ? read_polygons(given, arena, details)
                                               : read_run_lengths(given, arena, &details->mask);
    if (arena->failed)
        return sn_fail_no_memory(error);
    return is_valid ? SN_OK
                    : sn_field_fail(error, "segmentation",
                                    "polygons, or run lengths that fill their \"size\"");
}

sn_status sn_coco_read_keypoints(const json_t *entry, sn_arena *arena, sn_object_details *details,
                                 sn_error *error)
{
    const json_t *given = json_object_get(entry, "keypoints");
    if (json_array_size(given) == 0)
        return SN_OK;
    const double *numbers = read_numbers(given, arena);
    if (arena->failed)
        return sn_fail_no_memory(error);
    if (!numbers || json_array_size(given) % 3 != 0)
        return sn_field_fail(error, "keypoints", "three numbers for each point");
    details->keypoints = numbers;
    details->keypoint_count = (int)(json_array_size(given) / 3);
    return SN_OK;
}
