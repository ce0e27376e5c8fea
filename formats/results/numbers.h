/* The precision of result files: a hundredth of a pixel, and six digits for anything else. */
#ifndef SN_RESULTS_NUMBERS_H
#define SN_RESULTS_NUMBERS_H

#include <stdio.h>

#include "sennet_task.h"

typedef struct {
    char text[56];
} sn_number_text;

sn_number_text sn_pixels_text(double pixels);
sn_number_text sn_score_text(double score);
/* To the microsecond. */
sn_number_text sn_seconds_text(double seconds);
/* Joined by `separator`. */
void sn_write_pixels(FILE *out, const float *values, int count, char separator);
/* As a JSON list. */
void sn_write_vector(FILE *out, const float *values, int count);

/* Gives each number the value that reading its text would. What is not finite becomes 0. */
void sn_result_round(sn_result *result);

/* Element `index` of a numeric tensor, in enough digits to read it back exactly. JSON has no
 * spelling for some values, and `needs_quotes` tells of those. */
sn_number_text sn_element_text(const sn_tensor *tensor, int64_t index, bool *needs_quotes);
/* A complex element counts as two. */
int64_t sn_element_count(const sn_tensor *tensor);

#endif
