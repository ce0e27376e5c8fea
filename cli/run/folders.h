/* Making a run's output folders ready, through the owner of its files. */
#ifndef CLI_RUN_FOLDERS_H
#define CLI_RUN_FOLDERS_H

#include "cli/run/plan.h"

/* Creates the plan's owner and layout, and names the files of every input that is known. */
sn_status folders_plan(run_plan *plan, sn_error *error);

/* The job of a run that keeps no records: one that is given the same inputs is the same job. */
sn_owner_job folders_job_of_stream(const cli_options *options, const intake *in);
/* Creates the folders. With `checks_inputs`, refuses one that hides some of the inputs. */
sn_status folders_start(run_plan *plan, const sn_owner_job *ownership, bool checks_inputs,
                        sn_error *error);
/* The last step before anything is changed. `kept` tells which inputs will not run, or is NULL. */
sn_status folders_make_way(run_plan *plan, const bool *kept, sn_error *error);
/* For an input of a stream, whose name was not known at the start. */
sn_status folders_make_way_for(run_plan *plan, const job *next, sn_error *error);

#endif
