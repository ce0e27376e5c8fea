/* The classes that a document must name: all of a model's labels, and any other that occurs. */
#ifndef SN_RESULTS_CATEGORIES_H
#define SN_RESULTS_CATEGORIES_H

#include "core/sennet_task.h"

/* Empty when zeroed. In order of index. */
typedef struct {
    struct sn_category {
        int index;
        char *label;
    } * items;
    int count, capacity;
} sn_categories;

/* Keeps the label that an index already has. */
sn_status sn_categories_add(sn_categories *categories, int index, const char *label,
                            sn_error *error);
sn_status sn_categories_add_labels(sn_categories *categories, const sn_labels *labels,
                                   sn_error *error);
void sn_categories_release(sn_categories *categories);

#endif
