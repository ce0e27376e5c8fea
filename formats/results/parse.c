#include "formats/results/parse.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/base/numbers.h"
#include "formats/results/mask.h"

static sn_status fail_field(sn_error *error, const char *key, const char *wanted)
{
    return sn_fail(error, SN_BAD_FILE, "\"%s\" should be %s", key, wanted);
}

static sn_status read_text(sn_result *result, const json_t *value, const char *key,
                           const char **out, sn_error *error)
{
    const char *text = json_string_value(value);
    if (!text)
        return fail_field(error, key, "a string");
    char *copy = sn_result_allocate(result, (int64_t)strlen(text) + 1, 1);
    if (!copy)
        return sn_fail_no_memory(error);
    *out = copy;
    const size_t mark = strlen(SN_STRAY_BYTE_MARK);
    while (*text) {
        if (strncmp(text, SN_STRAY_BYTE_MARK, mark) == 0 && (text[mark] & 0xFE) == 0xC2) {
            *copy++ = (char)((text[mark] & 3) << 6 | (text[mark + 1] & 0x3F));
            text += mark + 2;
        } else {
            *copy++ = *text++;
        }
    }
    return SN_OK;
}

static bool read_int(const json_t *value, int highest, int *out)
{
    const double number = json_number_value(value);
    if (!json_is_number(value) || number < 0 || number > highest || number != (int)number)
        return false;
    *out = (int)number;
    return true;
}

static bool read_floats(const json_t *array, size_t count, float *values)
{
    if (json_array_size(array) != count)
        return false;
    for (size_t i = 0; i < count; i++) {
        if (!json_is_number(json_array_get(array, i)))
            return false;
        values[i] = (float)json_number_value(json_array_get(array, i));
    }
    return true;
}

static sn_status read_class(sn_result *result, const json_t *object, const char *index_key,
                            sn_class *class, sn_error *error)
{
    const json_t *score = json_object_get(object, "score");
    const json_t *label = json_object_get(object, "label");
    if (!read_int(json_object_get(object, index_key), INT_MAX - 1, &class->index))
        return fail_field(error, index_key, "a whole number, 0 or more");
    if (!json_is_number(score))
        return fail_field(error, "score", "a number");
    class->score = (float)json_number_value(score);
    if (label)
        return read_text(result, label, "label", &class->label, error);
    char number[16];
    snprintf(number, sizeof number, "%d", class->index);
    class->label = sn_result_copy_text(result, number);
    return class->label ? SN_OK : sn_fail_no_memory(error);
}

static sn_status read_classes(sn_result *result, const json_t *array, sn_class **classes,
                              int *count, sn_error *error)
{
    if (!json_is_array(array))
        return fail_field(error, "classes", "a list");
    *count = (int)json_array_size(array);
    *classes = sn_result_allocate(result, *count, sizeof **classes);
    if (!*classes)
        return sn_fail_no_memory(error);
    sn_status status = SN_OK;
    for (int i = 0; i < *count && status == SN_OK; i++)
        status = read_class(result, json_array_get(array, (size_t)i), "class", *classes + i, error);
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
        if (!read_floats(json_array_get(array, (size_t)i), 3, values))
            return fail_field(error, "keypoints", "a list of [x, y, score]");
        found->keypoints[i] = (sn_keypoint){ values[0], values[1], values[2] };
    }
    result->task = SN_TASK_POSE;
    return SN_OK;
}

static sn_status add_detection(sn_result *result, const json_t *object, const char *index_key,
                               const char *box_key, sn_error *error)
{
    sn_class class;
    const sn_status status = read_class(result, object, index_key, &class, error);
    if (status != SN_OK)
        return status;
    sn_detection *found = sn_result_add_detection(result);
    if (!found)
        return sn_fail_no_memory(error);
    *found = (sn_detection){ .index = class.index, .label = class.label, .score = class.score };
    if (!read_floats(json_object_get(object, box_key), 4, found->box))
        return fail_field(error, box_key, "four numbers");
    return SN_OK;
}

static sn_status read_mask(sn_result *result, const json_t *mask, sn_detection *found,
                           sn_error *error)
{
    const char *counts = json_string_value(json_object_get(mask, "counts"));
    if (!counts)
        return fail_field(error, "mask", "COCO's compressed run lengths");
    return sn_mask_read_counts(result, counts, &found->mask, error);
}

static sn_status read_detection(sn_result *result, const json_t *object, bool skip_masks,
                                sn_error *error)
{
    sn_status status = add_detection(result, object, "class", "box", error);
    if (status != SN_OK)
        return status;
    sn_detection *found = &result->detections[result->detection_count - 1];
    const json_t *rotated = json_object_get(object, "rotated");
    const json_t *keypoints = json_object_get(object, "keypoints");
    const json_t *mask = json_object_get(object, "mask");
    const json_t *classes = json_object_get(object, "classes");

    found->is_rotated = rotated != NULL;
    if (rotated && !read_floats(rotated, 5, found->rotated))
        return fail_field(error, "rotated", "five numbers");
    if (rotated || mask)
        result->task = rotated ? SN_TASK_OBB : SN_TASK_SEGMENT;
    if (keypoints)
        status = read_keypoints(result, keypoints, found, error);
    if (status == SN_OK && mask && !skip_masks)
        status = read_mask(result, mask, found, error);
    if (status == SN_OK && classes)
        status = read_classes(result, classes, &found->classes, &found->class_count, error);
    return status;
}

static sn_type type_named(const char *name)
{
    if (name && strcmp(name, sn_type_name(SN_SEQUENCE)) == 0)
        return SN_SEQUENCE;
    for (sn_type type = SN_FLOAT32; name && sn_type_size(type) > 0; type++)
        if (strcmp(name, sn_type_name(type)) == 0)
            return type;
    return SN_NONE;
}

static void store_number(sn_tensor *tensor, int64_t index, const json_t *value)
{
    const sn_type type = sn_tensor_type(tensor);
    const char *text = json_string_value(value);
    const double number = json_is_true(value) ? 1 : json_number_value(value);
    const double real = text ? strtod(text, NULL) : number;
    const int64_t whole = json_integer_value(value);
    if (type == SN_FLOAT32 || type == SN_COMPLEX64)
        ((float *)sn_tensor_mutable_data(tensor))[index] = (float)real;
    else if (type == SN_COMPLEX128)
        ((double *)sn_tensor_mutable_data(tensor))[index] = real;
    else if (type == SN_UINT64 && text)
        ((uint64_t *)sn_tensor_mutable_data(tensor))[index] = strtoull(text, NULL, 10);
    else if (json_is_integer(value))
        sn_tensor_write_ints(tensor, index, 1, &whole);
    else
        sn_tensor_write_doubles(tensor, index, 1, &real);
}

static sn_status read_tensor(sn_result *result, const json_t *object, sn_tensor **out,
                             sn_error *error);

static sn_status read_element(sn_result *result, const json_t *value, sn_tensor *tensor,
                              int64_t index, sn_error *error)
{
    sn_status status = SN_OK;
    if (sn_tensor_type(tensor) == SN_SEQUENCE) {
        sn_tensor *item = NULL;
        status = read_tensor(result, value, &item, error);
        if (status == SN_OK)
            status = sn_tensor_set_item(tensor, index, item, error);
        sn_tensor_destroy(item);
    } else if (sn_tensor_type(tensor) == SN_STRING) {
        const char *text = "";
        status = read_text(result, value, "data", &text, error);
        if (status == SN_OK)
            status = sn_tensor_set_string(tensor, index, text, strlen(text), error);
    } else if (json_is_number(value) || json_is_boolean(value) || json_is_string(value)) {
        store_number(tensor, index, value);
    } else {
        status = fail_field(error, "data", "a flat list of numbers");
    }
    return status;
}

/* The caller destroys `out`, whatever the outcome. */
static sn_status read_tensor(sn_result *result, const json_t *object, sn_tensor **out,
                             sn_error *error)
{
    if (json_is_null(object))
        return sn_tensor_create(NULL, SN_NONE, 0, NULL, out, error);
    const sn_type type = type_named(json_string_value(json_object_get(object, "type")));
    const json_t *shape = json_object_get(object, "shape");
    const json_t *data = json_object_get(object, "data");
    if (type == SN_NONE || !json_is_array(shape) || json_array_size(shape) > SN_MAX_RANK)
        return fail_field(error, "outputs", "tensors, each with a type, a shape and data");

    const int rank = (int)json_array_size(shape);
    int64_t dims[SN_MAX_RANK];
    int64_t count = type == SN_COMPLEX64 || type == SN_COMPLEX128 ? 2 : 1;
    for (int axis = 0; axis < rank; axis++) {
        dims[axis] = json_integer_value(json_array_get(shape, (size_t)axis));
        if (dims[axis] < 0 || !sn_checked_multiply(count, dims[axis], &count))
            return fail_field(error, "shape", "a list of sizes");
    }
    if ((uint64_t)count != json_array_size(data))
        return fail_field(error, "data", "as long as the shape says");
    sn_status status = sn_tensor_create(NULL, type, rank, dims, out, error);
    for (int64_t i = 0; i < count && status == SN_OK; i++)
        status = read_element(result, json_array_get(data, (size_t)i), *out, i, error);
    return status;
}

static sn_status read_outputs(sn_result *result, json_t *outputs, sn_error *error)
{
    sn_status status = SN_OK;
    for (void *at = json_object_iter(outputs); at && status == SN_OK;
         at = json_object_iter_next(outputs, at)) {
        sn_tensor *tensor = NULL;
        status = read_tensor(result, json_object_iter_value(at), &tensor, error);
        if (status == SN_OK)
            status = sn_result_add_output(result, json_object_iter_key(at), tensor, error);
        sn_tensor_destroy(tensor);
    }
    return status;
}

static sn_status read_result(sn_result *result, const json_t *object, bool skip_masks,
                             sn_error *error)
{
    const json_t *width = json_object_get(object, "width");
    const json_t *detections = json_object_get(object, "detections");
    const json_t *classes = json_object_get(object, "classes");
    const json_t *text = json_object_get(object, "text");
    json_t *outputs = json_object_get(object, "outputs");
    if (width && (!read_int(width, SN_MAX_IMAGE_SIDE, &result->width) ||
                  !read_int(json_object_get(object, "height"), SN_MAX_IMAGE_SIDE, &result->height)))
        return sn_fail(error, SN_BAD_FILE, "\"width\" and \"height\" should be a picture's size");

    sn_status status = read_outputs(result, outputs, error);
    result->task = outputs ? SN_TASK_RAW : SN_TASK_IMAGE;
    if (status == SN_OK && classes) {
        result->task = SN_TASK_CLASSIFY;
        status = read_classes(result, classes, &result->classes, &result->class_count, error);
    }
    if (status == SN_OK && text) {
        result->task = SN_TASK_TEXT;
        result->text_score = (float)json_number_value(json_object_get(object, "score"));
        status = read_text(result, text, "text", &result->text, error);
    }
    if (status == SN_OK && detections) {
        result->task = SN_TASK_DETECT;
        status = json_is_array(detections) ? SN_OK : fail_field(error, "detections", "a list");
    }
    for (size_t i = 0; i < json_array_size(detections) && status == SN_OK; i++)
        status = read_detection(result, json_array_get(detections, i), skip_masks, error);
    return status;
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
    *record = (sn_record){ .is_frame = frame != NULL, .frame = json_integer_value(frame) };
    sn_status status = sn_result_create(SN_TASK_RAW, 0, 0, owner, error);
    if (status == SN_OK)
        status = read_text(*owner, input, "input", &record->input, error);
    if (status != SN_OK)
        return status;
    if (failure)
        return read_text(*owner, failure, "error", &record->error, error);
    record->result = *owner;
    return read_result(*owner, object, skip_masks, error);
}

static sn_status start_coco_record(const json_t *entry, sn_record *record, sn_result **owner,
                                   sn_error *error)
{
    const json_t *id = json_object_get(entry, "image_id");
    const json_t *file_name = json_object_get(entry, "file_name");
    const sn_status status = sn_result_create(SN_TASK_DETECT, 0, 0, owner, error);
    if (status != SN_OK)
        return status;
    *record = (sn_record){
        .result = *owner,
        .has_image_id = json_is_integer(id),
        .image_id = json_integer_value(id),
    };
    if (file_name)
        return read_text(*owner, file_name, "file_name", &record->input, error);
    if (!record->has_image_id)
        return json_is_string(id) ? read_text(*owner, id, "image_id", &record->input, error)
                                  : fail_field(error, "image_id", "a whole number or a string");
    char number[24];
    snprintf(number, sizeof number, "%" PRId64, record->image_id);
    record->input = sn_result_copy_text(*owner, number);
    return record->input ? SN_OK : sn_fail_no_memory(error);
}

sn_status sn_record_parse_coco(const json_t *entry, sn_record *record, sn_result **owner,
                               sn_error *error)
{
    sn_status status = *owner ? SN_OK : start_coco_record(entry, record, owner, error);
    if (status == SN_OK)
        status = add_detection(*owner, entry, "category_id", "bbox", error);
    if (status == SN_OK) {
        float *box = (*owner)->detections[(*owner)->detection_count - 1].box;
        box[2] += box[0];
        box[3] += box[1];
    }
    return status;
}
