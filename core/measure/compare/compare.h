/* Comparing tensors, and comparing results. Conventions are in sennet.h. */
#ifndef SN_COMPARE_COMPARE_H
#define SN_COMPARE_COMPARE_H

#include "sennet_task.h"

/* ---- Tensors ---- */

/* A number passes when |got - want| <= atol + rtol * |want|. NaN matches only NaN, and an infinity
 * only itself. Strings and bools must be equal. */
typedef struct {
    double rtol, atol;
    bool any_numeric_type; /* let float16 be compared with float32, for one */
} sn_tolerance;

#define SN_ONNX_RTOL 1e-3
#define SN_ONNX_ATOL 1e-7

/* The figures of a sequence cover all of its items. */
typedef struct {
    bool matches;
    bool comparable; /* types and shapes agree; without that the figures mean nothing */
    int64_t count, differing;
    /* Of `want`'s elements: those that are not NaN or infinite, and of those, the ones that are not
     * zero, false or empty. Agreement on the others says little about a model. */
    int64_t finite, nonzero;
    int64_t nans;                       /* of `want` too */
    double max_absolute, mean_absolute; /* infinite if a NaN or an infinity has no match */
    double max_relative;                /* over the elements where `want` is not zero */
    double cosine;                      /* over the elements where both are finite */
    char description[512];              /* the worst element, its index and the share that differ */
} sn_tensor_difference;

sn_tensor_difference sn_tensor_compare(const sn_tensor *got, const sn_tensor *want,
                                       const sn_tolerance *tolerance);

/* The row-major position of the first NaN or infinity, or -1. */
int64_t sn_tensor_find_nonfinite(const sn_tensor *tensor);
/* The largest finite magnitude in a float tensor, and 0 for any other. */
double sn_tensor_largest(const sn_tensor *tensor);
/* That magnitude, but at most 1. Without it, a fixed atol would pass any two tensors of small
 * values. */
double sn_tensor_scale(const sn_tensor *tensor);
/* For messages: a row-major position as an index, "[0,2,17]". */
sn_shape_text sn_tensor_index_text(const sn_tensor *tensor, int64_t position);

/* ---- Results ---- */

#define SN_DEFAULT_SCORE_TOLERANCE 0.02
#define SN_DEFAULT_MATCH_IOU 0.9

/* A class or a box may be missing on one side if its score is within `score` of being cut off. */
typedef struct {
    double score; /* how far apart two scores may be */
    double iou;   /* the overlap of matching boxes and masks; points may move by the rest of 1 */
    double conf;  /* the threshold that the detections passed */
    int max_detections; /* their limit, or 0 */
    bool compare_labels;
    sn_tolerance tensors; /* for raw outputs */
    bool scales_atol;     /* by sn_tensor_scale of the wanted output */
} sn_result_tolerance;

typedef struct {
    bool matches;
    /* Whether a match means anything: false if there was no box, no text, no class that stands out
     * and no number but zeros. That is fine for one image, but not for all of them. */
    bool has_substance;
    bool top1_agrees; /* for classes */
    int matched_boxes;
    int agreeing_boxes; /* those of them whose masks, visible keypoints and rotation match too */
    double max_score_difference; /* between classes, or between boxes that both sides have */
    char description[768];       /* the first difference */
} sn_result_difference;

/* False for a list of classes that all score the same, in which any order is as good. */
bool sn_result_has_best_class(const sn_result *result);

sn_status sn_result_compare(const sn_result *got, const sn_result *want,
                            const sn_result_tolerance *tolerance, sn_result_difference *out,
                            sn_error *error);

#endif
