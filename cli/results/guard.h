/* Decides whether a file may be written: results are replaced only on request, and inputs never. */
#ifndef CLI_RESULTS_GUARD_H
#define CLI_RESULTS_GUARD_H

#include <pthread.h>

#include "cli/common/files.h"
#include "cli/common/sources.h"
#include "sennet.h"

typedef struct {
    file_id *ids;
    size_t count;
} file_set;

typedef struct {
    const cli_options *options; /* every file that they name for reading is protected */
    const name_list *inputs;    /* and so are these; may be NULL */
    bool may_replace;

    /* Each is found when first needed, as that means examining every file in it. */
    pthread_mutex_t lock;
    file_set named_files, input_files;
} write_guard;

void guard_init(write_guard *guard, const cli_options *options, const name_list *inputs);
void guard_release(write_guard *guard);
/* Safe from any thread. */
sn_status guard_check(write_guard *guard, const char *path, sn_error *error);
sn_status guard_refuse_input(const char *path, sn_error *error);

#endif
