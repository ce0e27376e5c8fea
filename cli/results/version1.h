/* Side files of version 1, which sennet 0.1 wrote. Their state can be read as it is, but they have
 * no receipts, and the run's folders have no ledgers. */
#ifndef CLI_RESULTS_VERSION1_H
#define CLI_RESULTS_VERSION1_H

#include "cli/common/sources.h"
#include "cli/results/layout.h"
#include "cli/results/state.h"

/* The files that 0.1 looked for in a folder. */
#define VERSION_1_EXTENSIONS                                                                       \
    "jpg jpeg jpe jfif mpo png apng webp tif tiff bmp dib ppm pgm pbm pnm heic heif avif gif jxl " \
    "jp2"

typedef struct {
    const char *stem;
    destination to;
    /* The folders and the inputs of the command at hand. `names` may be empty. */
    layout_options folders;
    const name_list *names;
    bool resumes; /* else the run is about to be replaced, so its records need no receipts */
} migration;

/* Turns the run's files into those of version 2, and updates `state`. The caller has reserved the
 * results. A migration that is cut short leaves version 1, and can be repeated. */
sn_status version1_migrate(const migration *wanted, run_state *state, sn_error *error);

#endif
