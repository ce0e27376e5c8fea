/* A run's options in words, kept in its state. Checksums decide whether two runs differ; these
 * only tell the user how. */
#ifndef CLI_RESULTS_CHOICES_H
#define CLI_RESULTS_CHOICES_H

#include <jansson.h>

#include "cli/common/phrase.h"

/* Adds a value to the object `*choices`, after any that `flag` has. If that fails, the object is
 * dropped and `*choices` becomes NULL: no account is better than a wrong one. */
void choices_add(json_t **choices, const char *flag, const char *value);

/* As " (--conf: 0.25, not 0.5; --tap: none, not logits)", with the values of `first` first. Empty
 * if either is NULL, or if they look alike. */
phrase choices_contrast(json_t *first, json_t *second);

#endif
