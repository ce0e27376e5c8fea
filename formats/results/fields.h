/* Reading the fields that the parsers of results share. Text is kept in `result`. */
#ifndef SN_RESULTS_FIELDS_H
#define SN_RESULTS_FIELDS_H

#include <jansson.h>

#include "formats/results/results.h"

/* Says that the field `key` should be `wanted`. */
sn_status sn_field_fail(sn_error *error, const char *key, const char *wanted);

/* A whole number from 0 to `highest`. */
bool sn_field_int(const json_t *value, int highest, int *out);
/* A list of just `count` numbers. */
bool sn_field_floats(const json_t *array, size_t count, float *values);
/* A string, with its stray bytes restored. `key` is for the message. */
sn_status sn_field_text(sn_result *result, const json_t *value, const char *key, const char **out,
                        sn_error *error);

/* An object's index, score and label. Without a label, the index stands in for it. */
sn_status sn_field_class(sn_result *result, const json_t *object, const char *index_key,
                         sn_class *class, sn_error *error);
/* Appends a detection with the object's class and box. */
sn_status sn_field_detection(sn_result *result, const json_t *object, const char *index_key,
                             const char *box_key, sn_error *error);

#endif
