/* Class names, from every form that people keep them in. */
#ifndef SN_LABELS_LABELS_H
#define SN_LABELS_LABELS_H

#include <jansson.h>

#include "core/vision/recipe/label_list.h"

/* Each gives a list of at least one label, or NULL. Only the first names the file in an error.
 * Where there is no such file, it also takes the name of a built-in set. */
sn_status sn_label_list_load(const char *path, int max_depth, sn_label_list **out, sn_error *error);
sn_status sn_label_list_built_in(const char *name, sn_label_list **out, sn_error *error);
sn_status sn_label_list_parse(const char *text, int max_depth, sn_label_list **out,
                              sn_error *error);
sn_status sn_label_list_from_json(const json_t *names, sn_label_list **out, sn_error *error);

/* ---- One reader for each form ---- */

sn_status sn_read_json_labels(const json_t *names, sn_label_list *list, sn_error *error);
sn_status sn_read_yaml_labels(const char *text, sn_label_list *list, sn_error *error);
/* TensorFlow's label maps. */
sn_status sn_read_pbtxt_labels(const char *text, sn_label_list *list, sn_error *error);
sn_status sn_read_label_lines(const char *text, sn_label_list *list, sn_error *error);

/* Whether `count` numbers are those from `first` on, each once, in any order. */
bool sn_is_permutation(const int64_t *numbers, int64_t count, int first, sn_arena *scratch);
/* The class number that `text` is, or -1. */
int64_t sn_class_number(const char *text);

#endif
