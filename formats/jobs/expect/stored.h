/* The stored records of --expect, and which input each belongs to. */
#ifndef SN_FORMATS_JOBS_EXPECT_STORED_H
#define SN_FORMATS_JOBS_EXPECT_STORED_H

#include "core/base/map.h"
#include "formats/results/results.h"

typedef struct sn_stored_record sn_stored_record;

struct sn_stored_record {
    const char *name;  /* the input's path, and its frame if it has one */
    sn_result *result; /* NULL if the input failed */
    bool has_input;
    sn_stored_record *repeat; /* the next record of the same name */
};

/* Zeroed, it is empty. */
typedef struct {
    sn_arena arena;
    sn_stored_record *records; /* in the file's order */
    int64_t count;
    sn_map endings;
} sn_stored_records;

const char *sn_stored_name(sn_arena *arena, const sn_record *record); /* NULL if memory runs out */
sn_status sn_stored_read(sn_stored_records *stored, const char *path, int max_depth,
                         sn_error *error);
void sn_stored_release(sn_stored_records *stored);

/* Gives the record for the input of this name, each only once. The images may have moved since, so
 * paths are compared from their ends. NULL if there is none left, or if it could be any of several.
 */
sn_stored_record *sn_stored_take(sn_stored_records *stored, const char *name);
/* Notes that an input of this name exists, although this run may not come to it. */
void sn_stored_note_input(sn_stored_records *stored, const char *name);

#endif
