/* Decides whether a file may be written: results are replaced only on request, and inputs never. */
#ifndef CLI_RESULTS_GUARD_H
#define CLI_RESULTS_GUARD_H

#include <pthread.h>

#include "cli/common/sources.h"
#include "sennet.h"

typedef struct {
    const cli_options *options; /* every file that they name for reading is protected */
    const name_list *inputs;    /* and so are these; may be NULL */
    bool may_replace;

    /* Found when a file is first about to be replaced, as that means examining every input. */
    pthread_mutex_t lock;
    struct file_id *protected_ids;
    size_t protected_count;
} write_guard;

void guard_init(write_guard *guard, const cli_options *options, const name_list *inputs);
void guard_release(write_guard *guard);
/* Safe from any thread. */
sn_status guard_check(write_guard *guard, const char *path, sn_error *error);
sn_status guard_refuse_input(const char *path, sn_error *error);

#endif
