/* The JSON of `sennet nms`: the boxes and scores of one image, or of a batch nested to any depth.
 * Every field of the answer is nested as the batch was. */
#ifndef SN_NMS_DOCUMENT_H
#define SN_NMS_DOCUMENT_H

#include <jansson.h>

#include "core/vision/nms/problem.h"

typedef struct {
    sn_nms_problem problem; /* the caller sets its options before reading */
    bool clips_boxes;       /* to 0..1, in the answer */
    json_t *root;
} sn_nms_document;

/* Release the document whatever the outcome. */
sn_status sn_nms_document_read(sn_nms_document *document, FILE *file, int max_depth,
                               sn_error *error);
void sn_nms_document_release(sn_nms_document *document);
void sn_nms_document_write_answer(const sn_nms_document *document, FILE *out);

/* Whether this part of "scores" is a list of images, and not an image. */
bool sn_nms_is_batch(const sn_nms_problem *problem, const json_t *scores);

#endif
