/* The images that a run writes: --draw, --crops and -o NAME.png. */
#ifndef CLI_RUN_DRAWING_H
#define CLI_RUN_DRAWING_H

#include "cli/run/plan.h"

/* Draws on `pixels`. A failure is described in the job. */
sn_status drawing_save(const run_plan *plan, job *done, const sn_pixels *pixels, sn_font *font);
/* To a path that the owner has reserved. */
sn_status drawing_save_named(sn_owner *owner, const char *path, const sn_pixels *pixels,
                             sn_error *error);

#endif
