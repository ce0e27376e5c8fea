/* A list of names that stays small when there are millions. */
#ifndef SN_PIPELINE_NAMES_H
#define SN_PIPELINE_NAMES_H

#include "sennet.h"

/* Zeroed, it is empty. */
typedef struct {
    int64_t count;
    char *text; /* all the names, end to end */
    size_t *starts;
    size_t text_size, text_capacity, capacity;
} sn_names;

const char *sn_names_at(const sn_names *names, int64_t index);
bool sn_names_add(sn_names *names, const char *name);      /* false if memory ran out */
bool sn_names_add_each(sn_names *names, const char *list); /* "a, b,c" */
void sn_names_sort_from(sn_names *names, int64_t first);   /* by their bytes */
void sn_names_release(sn_names *names);

#endif
