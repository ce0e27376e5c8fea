#ifndef SN_VISION_NMS_SUPPRESS_H
#define SN_VISION_NMS_SUPPRESS_H

#include "core/vision/nms/candidates.h"

/* Runs a job whose arguments have been checked. It fails only for want of memory. */
sn_status sn_suppress(const sn_nms_job *job, sn_nms_result *result, sn_error *error);

#endif
