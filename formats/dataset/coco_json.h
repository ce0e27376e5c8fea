/* What COCO's annotations and results share. */
#ifndef SN_DATASET_COCO_JSON_H
#define SN_DATASET_COCO_JSON_H

#include "core/measure/metrics/metrics.h"
#include "formats/text/json_stream.h"

/* An error from `visit` gets the entry's place as its prefix. Results that are not one value have
 * an entry on each line. */
sn_status sn_coco_visit(const char *text, bool is_one_value, sn_json_visitor *visit, void *context,
                        sn_error *error);

/* Ids are numbers or strings, and are compared as text. */
typedef struct {
    char text[256];
} sn_coco_id;

sn_status sn_coco_read_id(const json_t *entry, const char *key, sn_coco_id *out, sn_error *error);
sn_status sn_coco_read_box(const json_t *entry, sn_bbox *out, sn_error *error);
/* Both fill in their part of `details` from `arena`, if the entry has it and it is valid. */
sn_status sn_coco_read_segmentation(const json_t *entry, sn_arena *arena,
                                    sn_object_details *details, sn_error *error);
sn_status sn_coco_read_keypoints(const json_t *entry, sn_arena *arena, sn_object_details *details,
                                 sn_error *error);
/* Also takes a number in quotes. False for anything else. */
bool sn_coco_read_number(const json_t *value, double *out);

#endif
