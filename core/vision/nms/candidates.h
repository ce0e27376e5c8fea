/* The boxes that take part in one suppression, ranked by score and grouped by class. */
#ifndef SN_VISION_NMS_CANDIDATES_H
#define SN_VISION_NMS_CANDIDATES_H

#include "core/vision/nms/tree.h"

/* Every public form of NMS comes down to one of these. */
typedef struct {
    sn_nms_input input;
    sn_nms_options options;
    /* The combined form: score i is for class i % class_count, and for box i / scores_per_box. */
    int class_count, scores_per_box;
    /* The padded form: see sn_nms_padded. */
    bool is_padded, sorted_input;
    bool swap_axis[2]; /* corners are exchanged where this says so, and nowhere else */
} sn_nms_job;

typedef struct {
    sn_tree_entry *entries; /* with ranks for ids */
    int entry_count;
    sn_box_tree *tree; /* built when it is first searched */
    int kept;
} sn_nms_class;

typedef struct {
    sn_corners box; /* for a rotated one, its reach */
    int32_t index;  /* in the input */
    float score;
    sn_nms_class *group;
    bool is_decided; /* kept or suppressed */
} sn_nms_candidate;

typedef struct {
    int count;
    sn_nms_candidate *ranked;
    sn_gaussian *gaussians; /* by rank, if the boxes are rotated */
} sn_candidates;

/* False if memory runs out. */
bool sn_candidates_gather(const sn_nms_job *job, sn_arena *arena, sn_candidates *out);
bool sn_nms_score_passes(const sn_nms_options *options, float score);

#endif
