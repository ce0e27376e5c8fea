/* How far one model's answers have moved from another's. Counting the answers that changed says
 * little on a few dozen inputs, so *drift* also counts how far each one moved towards changing. */
#ifndef SN_COMPARE_DRIFT_H
#define SN_COMPARE_DRIFT_H

#include "core/base/arena.h"
#include "sennet_task.h"

typedef enum {
    /* The expected share of changed top classes: how far the lead of the top class over the next
     * moves, beside twice its usual size. */
    SN_DRIFT_OF_CLASSES,
    /* The share of the detections that does not overlap, where each has the weight of its score
     * past the threshold. Masks and keypoints are part of the overlap. */
    SN_DRIFT_OF_OBJECTS,
    /* In the output where it is largest, the root mean square of the error over the deviation. */
    SN_DRIFT_OF_OUTPUTS,
} sn_drift_kind;

typedef struct {
    double error, variation;
    bool are_labels; /* of an output of integers, whose drift is the share that differ */
} sn_drift_sums;

/* Empty when zeroed. Clear its arena afterwards. */
typedef struct {
    sn_arena arena;
    sn_drift_sums classes, objects;
    int64_t object_count;
    sn_drift_sums *outputs;
    int output_count;
} sn_drift;

/* `conf` is the threshold that the detections passed. A list of classes should hold several. */
sn_status sn_drift_add_results(sn_drift *drift, const sn_result *got, const sn_result *want,
                               double conf, sn_error *error);
/* One output of one run. They are numbered from 0, and first come in that order. */
sn_status sn_drift_add_output(sn_drift *drift, int index, const sn_tensor *got,
                              const sn_tensor *want, sn_error *error);

/* By the results if there were enough of them, else by the outputs. NaN if nothing varied. */
double sn_drift_measure(const sn_drift *drift, sn_drift_kind *kind);

#endif
