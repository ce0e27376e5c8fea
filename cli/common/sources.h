/* The names of the pictures that operands and --list stand for. Failures are printed. */
#ifndef CLI_COMMON_SOURCES_H
#define CLI_COMMON_SOURCES_H

#include <stddef.h>
#include <stdio.h>

#include "cli/common/phrase.h"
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

#define MOST_EXTENSIONS 64
#define MOST_OUTPUT_FOLDERS 8

typedef struct {
    char extension[16]; /* ".mp4", in lower case; "" for none */
    int64_t count;
} extension_count;

/* Zeroed, it looks everywhere. */
typedef struct {
    const char *outputs[MOST_OUTPUT_FOLDERS]; /* folders to keep out of */
    int output_count;
    const char
        *wanted; /* the only extensions to take, as "jpg png"; NULL for all that sennet reads */

    bool has_met_output[MOST_OUTPUT_FOLDERS];
    int64_t passed_over; /* files that are not images, and not hidden */
    extension_count extensions[MOST_EXTENSIONS];
    int extension_count;
} folder_search;

/* Adds the images under `folder`, sorted, but for hidden files and folders. A folder or link that
 * cannot be read is added itself, so that it fails aloud later. `search` may be NULL. */
exit_status sources_add_folder(name_list *names, const char *folder, folder_search *search);
/* Adds the operands from `first_operand` on, with folders walked, and then all of --list. */
exit_status sources_collect(const cli_options *options, int first_operand, folder_search *search,
                            name_list *names);
/* "skipped 3 .mp4, 1 .txt", or nothing. */
phrase sources_describe_passed_over(folder_search *search);

/* The names of a --list, one at a time. */
typedef struct {
    FILE *stream;
    const char *path;
    char separator;
    char *line;
    size_t capacity;
    bool has_started, has_names;
} list_reader;

/* Close the reader whatever the outcome. */
exit_status list_reader_open(const cli_options *options, list_reader *reader);
/* `name` is NULL at the end, and valid until the next call. A list without names is an error. */
exit_status list_reader_next(list_reader *reader, const char **name);
void list_reader_close(list_reader *reader);

#endif
