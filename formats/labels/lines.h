/* A label file as lines, and a line as fields. Running out of memory is left to the arena's flag.
 */
#ifndef SN_LABELS_LINES_H
#define SN_LABELS_LINES_H

#include "formats/labels/labels.h"
#include "formats/text/file.h"

typedef struct {
    char **text; /* trimmed, but for the space of an alphabet */
    int count;   /* without the empty lines at the end */
    bool is_alphabet;
} sn_lines;

/* False if memory runs out. */
bool sn_lines_split(sn_arena *arena, const char *text, sn_lines *out);
bool sn_line_is_comment(const sn_lines *file, const char *line);
bool sn_line_is_empty(const sn_lines *file, const char *line);
bool sn_line_is_skipped(const sn_lines *file, const char *line); /* either of those */

/* Gives the text without CSV's or Python's quotes. */
char *sn_unquote(sn_arena *arena, char *text);

/* False, with `list` and `status` untouched, if the lines are no table with titles. */
bool sn_read_label_table(sn_arena *arena, const sn_lines *file, sn_label_list *list,
                         sn_status *status, sn_error *error);

#endif
