/* sennet's own records, as json.c writes them. */
#include "formats/results/parse.h"

#include "core/base/memory.h"
#include "formats/image/pages.h"
#include "formats/results/fields.h"
#include "formats/results/mask.h"

static sn_status read_classes(sn_result *result, const json_t *array, sn_class **classes,
                              int *count, sn_error *error)
{
    if (!json_is_array(array))
        return sn_field_fail(error, "classes", "a list");
    *count = (int)json_array_size(array);
    *classes = sn_result_allocate(result, *count, sizeof **classes);
    if (!*classes)
        return sn_fail_no_memory(error);
    sn_status status = SN_OK;
    for (int i = 0; i < *count && status == SN_OK; i++)
        status =
            sn_field_class(result, json_array_get(array, (size_t)i), "class", *classes + i, error);
    return status;
}

static sn_status read_keypoints(sn_result *result, const json_t *array, sn_detection *found,
                                sn_error *error)
{
    found->keypoint_count = (int)json_array_size(array);
    found->keypoints = sn_result_allocate(result, found->keypoint_count, sizeof(sn_keypoint));
    if (!found->keypoints)
        return sn_fail_no_memory(error);
    for (int i = 0; i < found->keypoint_count; i++) {
        float values[3];
        if (!sn_field_floats(json_array_get(array, (size_t)i), 3, values))
            return sn_field_fail(error, "keypoints", "a list of [x, y, score]");
        found->keypoints[i] = (sn_keypoint){ values[0], values[1], values[2] };
    }
    result->task = SN_TASK_POSE;
    return SN_OK;
}

static sn_status read_mask(sn_result *result, const json_t *mask, sn_detection *found,
                           sn_error *error)
{
    const char *counts = json_string_value(json_object_get(mask, "counts"));
    if (!counts)
        return sn_field_fail(error, "mask", "COCO's compressed run lengths");
    return sn_mask_read_counts(result, counts, &found->mask, error);
}

static sn_status read_polygon(sn_result *result, const json_t *array, sn_detection *found,
                              sn_error *error)
{
    found->corner_count = (int)json_array_size(array);
    found->polygon = sn_result_allocate(result, found->corner_count, sizeof(sn_point));
    if (!found->polygon)
        return sn_fail_no_memory(error);
    for (int i = 0; i < found->corner_count; i++) {
        float values[2];
        if (!sn_field_floats(json_array_get(array, (size_t)i), 2, values))
            return sn_field_fail(error, "polygon", "a list of [x, y]");
        found->polygon[i] = (sn_point){ values[0], values[1] };
    }
    return SN_OK;
}

static sn_status read_embedding(sn_result *result, const json_t *array, float **values, int *count,
                                sn_error *error)
{
    *count = (int)json_array_size(array);
    *values = sn_result_allocate(result, *count, sizeof **values);
    if (!*values)
        return sn_fail_no_memory(error);
    if (*count == 0 || !sn_field_floats(array, (size_t)*count, *values))
        return sn_field_fail(error, "embedding", "a list of numbers");
    return SN_OK;
}

static sn_status read_detection(sn_result *result, const json_t *object, bool skip_masks,
                                sn_error *error);

/* Each is read as one of the result's, and then moved into the last of those that were there. */
static sn_status read_nested(sn_result *result, const json_t *array, bool skip_masks,
                             sn_error *error)
{
    const int count = (int)json_array_size(array), before = result->detection_count;
    const sn_task task = result->task;
    sn_detection *nested = sn_result_allocate(result, count, sizeof *nested);
    if (!nested)
        return sn_fail_no_memory(error);
    if (!json_is_array(array))
        return sn_field_fail(error, "detections", "a list");
    for (int i = 0; i < count; i++) {
        if (read_detection(result, json_array_get(array, (size_t)i), skip_masks, error) != SN_OK)
            return error->status;
        nested[i] = result->detections[--result->detection_count];
    }
    sn_detection *parent = &result->detections[before - 1];
    parent->was_searched = true;
    parent->detections = nested;
    parent->detection_count = count;
    result->task = task;
    return SN_OK;
}

static sn_status read_later_fields(sn_result *result, const json_t *object, bool skip_masks,
                                   sn_error *error)
{
    sn_detection *found = &result->detections[result->detection_count - 1];
    const json_t *polygon = json_object_get(object, "polygon");
    const json_t *text = json_object_get(object, "text");
    const json_t *embedding = json_object_get(object, "embedding");
    const json_t *nested = json_object_get(object, "detections");
    found->text_score = (float)json_number_value(json_object_get(object, "text_score"));
    sn_status status = polygon ? read_polygon(result, polygon, found, error) : SN_OK;
    if (status == SN_OK && text)
        status = sn_field_text(result, text, "text", &found->text, error);
    if (status == SN_OK && embedding)
        status =
            read_embedding(result, embedding, &found->embedding, &found->embedding_size, error);
    return status == SN_OK && nested ? read_nested(result, nested, skip_masks, error) : status;
}

static sn_status read_detection(sn_result *result, const json_t *object, bool skip_masks,
                                sn_error *error)
{
    sn_status status = sn_field_detection(result, object, "class", "box", error);
    if (status != SN_OK)
        return status;
    sn_detection *found = &result->detections[result->detection_count - 1];
    const json_t *rotated = json_object_get(object, "rotated");
    const json_t *keypoints = json_object_get(object, "keypoints");
    const json_t *mask = json_object_get(object, "mask");
    const json_t *classes = json_object_get(object, "classes");

    const json_t *track = json_object_get(object, "track");
    if (track && !sn_field_int(track, INT32_MAX, &found->track))
        return sn_field_fail(error, "track", "a whole number");
    found->is_rotated = rotated != NULL;
    if (rotated && !sn_field_floats(rotated, 5, found->rotated))
        return sn_field_fail(error, "rotated", "five numbers");
    if (rotated || mask)
        result->task = rotated ? SN_TASK_OBB : SN_TASK_SEGMENT;
    if (keypoints)
        status = read_keypoints(result, keypoints, found, error);
    if (status == SN_OK && mask && !skip_masks)
        status = read_mask(result, mask, found, error);
    if (status == SN_OK && classes)
        status = read_classes(result, classes, &found->classes, &found->class_count, error);
    return status == SN_OK ? read_later_fields(result, object, skip_masks, error) : status;
}

static sn_status read_result(sn_result *result, const json_t *object, bool skip_masks,
                             sn_error *error)
{
    const json_t *width = json_object_get(object, "width");
    const json_t *detections = json_object_get(object, "detections");
    const json_t *classes = json_object_get(object, "classes");
    const json_t *text = json_object_get(object, "text");
    json_t *outputs = json_object_get(object, "outputs");
    if (width &&
        (!sn_field_int(width, SN_MAX_IMAGE_SIDE, &result->width) ||
         !sn_field_int(json_object_get(object, "height"), SN_MAX_IMAGE_SIDE, &result->height)))
        return sn_fail(error, SN_BAD_FILE, "\"width\" and \"height\" should be an image's size");

    sn_status status = sn_record_parse_outputs(result, outputs, error);
    result->is_truncated = json_is_true(json_object_get(object, "truncated"));
    result->task = outputs ? SN_TASK_RAW : SN_TASK_IMAGE;
    if (status == SN_OK && classes) {
        result->task = SN_TASK_CLASSIFY;
        status = read_classes(result, classes, &result->classes, &result->class_count, error);
    }
    if (status == SN_OK && text) {
        result->task = SN_TASK_TEXT;
        result->text_score = (float)json_number_value(json_object_get(object, "score"));
        status = sn_field_text(result, text, "text", &result->text, error);
    }
    const json_t *embedding = json_object_get(object, "embedding");
    if (status == SN_OK && embedding) {
        result->task = SN_TASK_EMBED;
        status =
            read_embedding(result, embedding, &result->embedding, &result->embedding_size, error);
    }
    if (status == SN_OK && detections) {
        result->task = SN_TASK_DETECT;
        status = json_is_array(detections) ? SN_OK : sn_field_fail(error, "detections", "a list");
    }
    for (size_t i = 0; i < json_array_size(detections) && status == SN_OK; i++)
        status = read_detection(result, json_array_get(detections, i), skip_masks, error);
    return status;
}

static sn_status read_page_number(sn_result *owner, const json_t *page, sn_record *record,
                                  sn_error *error)
{
    int number = 0;
    if (page && !sn_field_int(page, SN_MOST_PAGES, &number))
        return sn_field_fail(error, "page", "a page's number");
    if (number > 0)
        record->input = sn_result_copy_text(owner, sn_page_name(record->input, number).text);
    return record->input ? SN_OK : sn_fail_no_memory(error);
}

sn_status sn_record_parse(const json_t *object, bool skip_masks, sn_record *record,
                          sn_result **owner, sn_error *error)
{
    const json_t *input = json_object_get(object, "input");
    const json_t *frame = json_object_get(object, "frame");
    const json_t *failure = json_object_get(object, "error");
    if (!input)
        return sn_fail(error, SN_BAD_FILE,
                       "there is no \"input\", so these are not sennet's JSONL or JSON results");
    *record = (sn_record){
        .is_frame = frame != NULL,
        .frame = json_integer_value(frame),
        .has_time = json_is_number(json_object_get(object, "time")),
        .time = json_number_value(json_object_get(object, "time")),
        .frame_rate = json_number_value(json_object_get(object, "frame_rate")),
    };
    sn_status status = sn_result_create(SN_TASK_RAW, 0, 0, owner, error);
    if (status == SN_OK)
        status = sn_field_text(*owner, input, "input", &record->input, error);
    if (status == SN_OK)
        status = read_page_number(*owner, json_object_get(object, "page"), record, error);
    if (status != SN_OK)
        return status;
    if (failure)
        return sn_field_text(*owner, failure, "error", &record->error, error);
    record->result = *owner;
    return read_result(*owner, object, skip_masks, error);
}
