/* What the commands that judge share: a report, pass marks, and the way they end. */
#ifndef CLI_COMMON_GATE_H
#define CLI_COMMON_GATE_H

#include "cli/common/engine.h"
#include "core/measure/diff/diff.h"
#include "core/sys/atomic_file.h"
#include "formats/jobs/info/info.h"
#include "formats/jobs/marks/marks.h"

typedef exit_status gate_body(const cli_options *options, sn_report *report);

/* Has `body` fill in a report, prints it, and writes the files that were asked for. A failed check
 * makes the status EXIT_CHECK_FAILED. */
exit_status gate_run(const cli_options *options, const char *subject, gate_body *body);

/* The parts of gate_run, for a command that prints as it goes. `status` is the body's. */
sn_report_format gate_format(const cli_options *options);
exit_status gate_print(const cli_options *options, const sn_report *report);
exit_status gate_finish(const cli_options *options, sn_report *report, exit_status status);

/* Adds the last check, for images that got no answer, and returns the status to end with. */
exit_status gate_add_failed_inputs(sn_report *report, const sn_fault_log *failures);

/* Refuses to write a report over what looks like an input. */
exit_status gate_check_paths(const cli_options *options);
/* Makes its folder. Close the file whatever the outcome, which prints any failure. */
sn_status gate_open_file(const char *path, sn_atomic_file *file, sn_error *error);
bool gate_close_file(sn_atomic_file *file, sn_status status, sn_error *error);

sn_result_tolerance result_tolerance(const cli_options *options, const sn_recipe *recipe);

/* Refuses a malformed --min or --max, or one for a figure outside `figures`, which ends with NULL.
 * Called before the work, so that a typing mistake costs no time. */
exit_status marks_validate(const cli_options *options, const char *const *figures);
/* Adds a check for each mark, on the report's fact of that name. */
void marks_apply(const cli_options *options, sn_report *report);
bool marks_given(const cli_options *options);

#endif
