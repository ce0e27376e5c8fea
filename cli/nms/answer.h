/* What `sennet nms` prints. Every field is nested as the batch was. */
#ifndef CLI_NMS_ANSWER_H
#define CLI_NMS_ANSWER_H

#include "cli/nms/problem.h"
#include "sennet_nms.h"

typedef struct {
    const nms_problem *problem;
    sn_nms_result *kept; /* for each image */
    bool is_padded;
    int padded_length;
    bool clip_boxes; /* to 0..1 */
} nms_answer;

void nms_answer_print(const nms_answer *answer);

#endif
