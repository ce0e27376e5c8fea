/* The names of the pictures that operands and --list stand for. Failures are printed. */
#ifndef CLI_COMMON_SOURCES_H
#define CLI_COMMON_SOURCES_H

#include <stddef.h>
#include <stdio.h>

#include "cli/options/options.h"

/* Zeroed, it is empty. */
typedef struct {
    int64_t count;
    char *text; /* all the names, end to end */
    size_t *starts;
    size_t text_size, text_capacity, capacity;
} name_list;

const char *names_at(const name_list *names, int64_t index);
bool names_add(name_list *names, const char *name);      /* false if memory ran out */
bool names_add_each(name_list *names, const char *list); /* "a, b,c" */
void names_sort_from(name_list *names, int64_t first);   /* by their bytes */
void names_release(name_list *names);

/* Adds the pictures under `folder`, sorted. It passes over hidden files and folders, and the
 * folders in `skipped`, which ends with NULL or is NULL. A folder that cannot be read is added
 * itself, so that it fails aloud later. */
exit_status sources_add_folder(name_list *names, const char *folder, const char *const *skipped);
/* Adds the operands from `first_operand` on, with folders walked, and then all of --list. */
exit_status sources_collect(const cli_options *options, int first_operand,
                            const char *const *skipped, name_list *names);

/* The names of a --list, one at a time. */
typedef struct {
    FILE *stream;
    const char *path;
    char separator;
    char *line;
    size_t capacity;
    bool has_started;
} list_reader;

/* Close the reader whatever the outcome. */
exit_status list_reader_open(const cli_options *options, list_reader *reader);
/* `name` is NULL at the end, and valid until the next call. */
exit_status list_reader_next(list_reader *reader, const char **name);
void list_reader_close(list_reader *reader);

#endif
