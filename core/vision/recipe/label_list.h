/* A list of class names that can be built up, and fitted to a model. */
#ifndef SN_RECIPE_LABEL_LIST_H
#define SN_RECIPE_LABEL_LIST_H

#include "core/base/arena.h"
#include "core/vision/task/coco_labels.h"
#include "sennet_recipe.h"

/* The highest class number that a file may name is one less. */
#define SN_MAX_LABELS (1 << 22)

typedef struct sn_label_list {
    sn_labels labels; /* first, so that either pointer stands for the other */
    sn_arena arena;
    const char **names, **synsets; /* `names` is labels.names, for writing */
    int capacity;
    /* Other ways to read the same file, of which one is taken if only that fits the model. */
    struct sn_label_list *other_reading;
    bool has_two_orders; /* its rows and its numbers differ, so gaps cannot be closed */
} sn_label_list;

sn_label_list *sn_label_list_create(void); /* NULL if memory runs out */
void sn_label_list_destroy(sn_label_list *list);
/* Copies `name`, and takes a WordNet id off its front. NULL leaves the class without one. */
sn_status sn_label_list_set(sn_label_list *list, int64_t index, const char *name, sn_error *error);

/* Adds an empty list to the end of the other readings. NULL if memory runs out. */
sn_label_list *sn_label_list_add_reading(sn_label_list *list);

/* Whether a key or a column's title is one of those that hold names, or numbers. */
bool sn_is_name_title(const char *text);
bool sn_is_number_title(const char *text);

/* ---- Fitting a model. Running out of memory is left to the arena's flag. ---- */

/* Takes the other reading that has `count` labels, if there is one. */
bool sn_label_list_reread(sn_label_list *list, int count);
/* Makes the list as long as `count`, if the file itself shows how. Returns what it did, for a
 * message, or "" if that is not worth telling; else NULL. */
const char *sn_label_list_fit(sn_label_list *list, int count);
/* The same, by what its names mean: COCO's are laid out anew, and a last background is cut off. */
const char *sn_label_list_refit(sn_label_list *list, int count);
/* Lays COCO's labels out anew. False if they are not COCO's, or have that layout already. */
bool sn_label_list_lay_out_coco(sn_label_list *list, sn_coco_layout wanted);
/* `name` is borrowed, and may be NULL. */
void sn_label_list_prepend(sn_label_list *list, const char *name);
void sn_label_list_drop_first(sn_label_list *list);

#endif
