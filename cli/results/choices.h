/* A run's options in words, as a JSON object from each flag to its value. They are kept in its
 * state, and decide whether two runs differ. */
#ifndef CLI_RESULTS_CHOICES_H
#define CLI_RESULTS_CHOICES_H

#include <jansson.h>

#include "cli/common/phrase.h"
#include "sennet_task.h"

#define SECOND_STAGE_PREFIX "--then-set "

/* Stands for what is too long to keep, such as labels, tensors and the list of inputs. */
typedef enum { CHECKSUM_XXH3, CHECKSUM_OF_VERSION_1 } checksum_kind;

typedef struct {
    checksum_kind kind;
    uint64_t value;
} checksum;

checksum checksum_start(checksum_kind kind);
void checksum_add(checksum *sum, const void *bytes, size_t size);
void checksum_add_text(checksum *sum, const char *text);
/* A setup shows only the first few of its labels. */
phrase choices_describe_labels(const sn_labels *labels, checksum_kind kind);

/* For settings; see generations.h. NULL when out of memory. */
json_t *choices_create(int generation);
int generation_of(const json_t *choices);

/* Adds a value to the object `*choices`, after any that `flag` has. If memory runs out, the object
 * is dropped and `*choices` becomes NULL. */
void choices_add(json_t **choices, const char *flag, const char *value, checksum_kind kind);

/* The value that a run had for a flag, or NULL. A setting that is newer than the run has the value
 * that gives the behaviour of the time before it. */
const char *choices_get(const json_t *choices, const char *flag);
/* 0.5 and .50 are alike, and so are 640 and 640x640. NULL is like nothing. */
bool choices_are_alike(const char *flag, const char *a, const char *b);

/* As " (--conf: 0.25, not 0.5; --tap: none, not logits)", with the values of `first` first. Empty
 * if they are alike. */
phrase choices_contrast(json_t *first, json_t *second);
/* The same for only the flags of `some`. */
phrase choices_contrast_with_some(json_t *first, json_t *some);

#endif
