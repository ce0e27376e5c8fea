/* COCO has 80 classes, whose ids run from 1 to 90 with gaps. Models and lists of names count them
 * either way. */
#ifndef SN_VISION_COCO_LABELS_H
#define SN_VISION_COCO_LABELS_H

#include "sennet_task.h"

#define SN_COCO_CLASSES 80
#define SN_COCO_IDS 91 /* with 0 */

/* Where class 0, the person, stands in a list, and whether unused ids have places after it. */
typedef struct {
    int first;
    bool has_gaps;
} sn_coco_layout;

/* False if the labels are not COCO's. */
bool sn_find_coco_layout(const sn_labels *labels, sn_coco_layout *out);
/* The layout of a model with so many classes. False if they cannot be COCO's. */
bool sn_coco_layout_for(int64_t class_count, sn_coco_layout *out);
/* Where the class `index`, from 0 to 79, stands. */
int sn_coco_place(sn_coco_layout layout, int index);
/* Whether there is a label for each class. COCO's, in any layout, name 80 classes or 91. */
bool sn_labels_can_name(const sn_labels *labels, int64_t class_count);
/* Whether a label is missing, or is one of those that stand for no class, such as "N/A". */
bool sn_is_placeholder(const char *name);

#endif
