/* The entries of a COCO results file, each of which is one detection. */
#include <inttypes.h>

#include "core/base/memory.h"
#include "formats/results/fields.h"
#include "formats/results/parse.h"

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
        return sn_field_text(*owner, file_name, "file_name", &record->input, error);
    if (!record->has_image_id)
        return json_is_string(id) ? sn_field_text(*owner, id, "image_id", &record->input, error)
                                  : sn_field_fail(error, "image_id", "a whole number or a string");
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
        status = sn_field_detection(*owner, entry, "category_id", "bbox", error);
    if (status == SN_OK) {
        float *box = (*owner)->detections[(*owner)->detection_count - 1].box;
        box[2] += box[0];
        box[3] += box[1];
    }
    return status;
}
