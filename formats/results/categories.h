/* The classes that a document must name: all of a model's labels, and any other that occurs. */
#ifndef SN_RESULTS_CATEGORIES_H
#define SN_RESULTS_CATEGORIES_H

#include "formats/results/results.h"

/* Empty when zeroed. In order of index. */
typedef struct {
    struct sn_category {
        int index;
        char *label;
    } * items;
    int count, capacity;
} sn_categories;

/* What to add to a class to get its id, which counts from 1: nothing if class 0 is no class. */
int sn_category_offset(const sn_results_context *context);

/* Keeps the label that an index already has. */
sn_status sn_categories_add(sn_categories *categories, int index, const char *label,
                            sn_error *error);
/* Leaves out a label 0 that stands for no class. */
sn_status sn_categories_add_labels(sn_categories *categories, const sn_labels *labels,
                                   sn_error *error);
void sn_categories_release(sn_categories *categories);

#endif
