/* The stored records of --expect, and which input each belongs to. */
#ifndef CLI_GATES_STORED_H
#define CLI_GATES_STORED_H

#include "core/base/map.h"
#include "formats/results/results.h"

typedef struct stored_record stored_record;

struct stored_record {
    const char *name;  /* the input's path, and its frame if it has one */
    sn_result *result; /* NULL if the input failed */
    bool has_input;
    stored_record *repeat; /* the next record of the same name */
};

/* Zeroed, it is empty. */
typedef struct {
    sn_arena arena;
    stored_record *records; /* in the file's order */
    int64_t count;
    sn_map endings;
} stored_records;

const char *stored_name(sn_arena *arena, const sn_record *record); /* NULL if memory runs out */
sn_status stored_read(stored_records *stored, const char *path, int max_depth, sn_error *error);
void stored_release(stored_records *stored);

/* Gives the record for the input of this name, each only once. The images may have moved since, so
 * paths are compared from their ends. NULL if there is none left, or if it could be any of several.
 */
stored_record *stored_take(stored_records *stored, const char *name);
/* Notes that an input of this name exists, although this run may not come to it. */
void stored_note_input(stored_records *stored, const char *name);

#endif
