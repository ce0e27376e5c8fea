/* The pictures that a run writes: --draw, --crops and -o NAME.png. */
#ifndef CLI_RUN_DRAWING_H
#define CLI_RUN_DRAWING_H

#include "cli/run/plan.h"

/* Where --draw puts an input's picture. `stem` is needed only by a model that makes pictures. */
sn_path drawing_path(const run_plan *plan, const sn_record *record, const sn_path *stem);

/* Draws on `pixels`. A failure is described in the job. */
sn_status drawing_save(run_plan *plan, job *done, const sn_pixels *pixels, sn_font *font);

#endif
