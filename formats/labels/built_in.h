/* The class names of three public datasets. */
#ifndef SN_LABELS_BUILT_IN_H
#define SN_LABELS_BUILT_IN_H

#include "core/vision/recipe/label_list.h"

#define SN_IMAGENET_CLASSES 1000

extern const char *const sn_imagenet_classes[SN_IMAGENET_CLASSES];

/* Whether it is "imagenet", "coco" or "voc", in any letter case. */
bool sn_names_built_in_labels(const char *name);
/* Fills an empty list with those of such a name. */
sn_status sn_read_built_in_labels(const char *name, sn_label_list *list, sn_error *error);
/* The name of the set that a model with so many classes may have learnt, or NULL. */
const char *sn_built_in_labels_for(int class_count);

#endif
