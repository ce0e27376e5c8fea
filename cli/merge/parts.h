/* The files that `merge` is given, read as one. The shards of a run take turns, which restores the
 * order of its inputs. Other files follow each other. */
#ifndef CLI_MERGE_PARTS_H
#define CLI_MERGE_PARTS_H

#include "cli/results/state.h"
#include "core/pipeline/owner.h"

typedef struct {
    const char *name;
    sn_path records; /* the file to read */
    bool has_state;
    run_state state;
    sn_results_reader *reader;
    int64_t count;
    bool has_ended;
} part;

typedef struct {
    const cli_options *options;
    part *parts;
    int count;
    bool are_shards;
    bool mixes_checksums; /* so that the shards' lists of inputs cannot be compared */
    sn_results_context context;
    sn_path base;
} part_list;

/* Reports shards that are missing, doubled, unfinished or of another run, and reads every record
 * once, so that nothing is written from a damaged file. Close the list whatever the outcome. */
exit_status parts_open(part_list *list, const cli_options *options);
void parts_close(part_list *list);
/* Refuses a destination that is one of the parts, and protects their records. */
sn_status parts_protect(const part_list *list, sn_owner *owner, const destination *to,
                        sn_error *error);

typedef sn_status record_visitor(void *context, sn_record *record, sn_error *error);
sn_status parts_read(part_list *list, record_visitor *visit, void *context, sn_error *error);

/* In shards.c. Sorts the shards, and prints what is wrong with them. */
exit_status parts_check_shards(part_list *list);

#endif
