/* The inputs and the outputs of a job, as the options ask. */
#ifndef CLI_COMMON_JOB_H
#define CLI_COMMON_JOB_H

#include "cli/options/options.h"
#include "formats/jobs/output/job.h"

/* The operands from `first_operand` on, and --list. */
sn_source_options job_inputs(const cli_options *options, int first_operand);

/* Marks every file that the command names for reading, and one that stdin comes from. */
sn_status job_protect_inputs(const cli_options *options, sn_owner *owner, sn_error *error);

/* Fills in what `run` and `merge` share, for records that go to `path`, which may be NULL. Their
 * format is that of --format, or else of the extension. Prints what is wrong. */
exit_status job_prepare(const cli_options *options, const char *path, sn_job *job);
/* Prints why, if the job's format cannot hold the task's results. */
exit_status job_check_task(const sn_job *job, sn_task task);
bool names_a_video(const char *path);

#endif
