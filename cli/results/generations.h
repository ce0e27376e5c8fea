/* How the settings of a run of an earlier release are to be read. Its state lists every setting
 * that it knew and used; this tells what the others must be, for it to go on as it began. */
#ifndef CLI_RESULTS_GENERATIONS_H
#define CLI_RESULTS_GENERATIONS_H

#include <stdbool.h>

/* 1 is sennet 0.1. Raise it in each release that changes a default, a guess or a preset, or adds a
 * row to generations.c. */
#define GENERATION 2

/* The value that gives that generation's behaviour, for a setting that its state does not list; or
 * NULL for the setting's own default. `head` may be NULL. */
const char *generation_value(int generation, const char *name, const char *head);
/* Whether that generation listed the setting wherever it used it. If it then is not listed, the run
 * took no notice of its flag. */
bool generation_lists_if_used(int generation, const char *name);
/* Whether this head read the first output that it could, where a model has several. */
bool generation_reads_first_output(int generation, const char *head);

#endif
