/* What makes two runs the same run: their options in words, as a JSON object from each flag to its
 * value. A job's state keeps them, for resuming and merging. */
#ifndef SN_FORMATS_JOBS_OUTPUT_IDENTITY_H
#define SN_FORMATS_JOBS_OUTPUT_IDENTITY_H

#include <jansson.h>

#include "core/base/phrase.h"
#include "sennet_task.h"

/* Stands for what is too long to keep, such as labels, tensors and the list of inputs. */
typedef enum { SN_CHECKSUM_XXH3, SN_CHECKSUM_OF_VERSION_1 } sn_checksum_kind;

uint64_t sn_checksum_start(sn_checksum_kind kind);
uint64_t sn_checksum_bytes(sn_checksum_kind kind, uint64_t sum, const void *bytes, size_t size);
uint64_t sn_checksum_text(sn_checksum_kind kind, uint64_t sum, const char *text);
/* A setup shows only the first few of its labels. */
sn_phrase sn_identity_describe_labels(const sn_labels *labels, sn_checksum_kind kind);

/* A run of an earlier release lists every setting that it knew and used. Its generation tells what
 * the others must be, for it to go on as it began. 1 is sennet 0.1. Raise it in each release that
 * changes a default, a guess or a preset, or adds a row to `changes` in identity.c. */
#define SN_GENERATION 2

json_t *sn_identity_create(int generation); /* NULL when out of memory */
int sn_generation_of(const json_t *identity);

/* What a setting of a stage goes by: "--conf", "--then-set conf", "--then-set (2) conf". */
sn_phrase sn_identity_flag(int stage, const char *name);

/* Adds a value to the object `*identity`, after any that `flag` has. If memory runs out, the object
 * is dropped and `*identity` becomes NULL. */
void sn_identity_add(json_t **identity, const char *flag, const char *value, sn_checksum_kind kind);

/* The value that a run had for a flag, or NULL. A setting that is newer than the run has the value
 * that gives the behaviour of the time before it. */
const char *sn_identity_get(const json_t *identity, const char *flag);
/* 0.5 and .50 are alike, and so are 640 and 640x640. NULL is like nothing. */
bool sn_identity_are_alike(const char *flag, const char *a, const char *b);

/* As " (--conf: 0.25, not 0.5; --tap: none, not logits)", with the values of `first` first. Empty
 * if they are alike. With `only_second`, a flag that `second` lacks does not count. */
sn_phrase sn_identity_contrast(json_t *first, json_t *second, bool only_second);

#endif
