/* What the commands that judge share: a report, pass marks, and the way they end. */
#ifndef CLI_GATES_GATE_H
#define CLI_GATES_GATE_H

#include "cli/feed/feed.h"
#include "formats/report/report.h"

/* For whole models, whose rounding errors add up past ONNX's tolerance for one operator. */
#define GATE_RTOL 1e-3
#define GATE_ATOL 1e-3

typedef exit_status gate_body(const cli_options *options, sn_report *report);

/* Has `body` fill in a report, prints it, and writes the files that were asked for. A failed check
 * makes the status EXIT_CHECK_FAILED. */
exit_status gate_run(const cli_options *options, const char *subject, gate_body *body);

/* The parts of gate_run, for a command that prints as it goes. `status` is the body's. */
sn_report_format gate_format(const cli_options *options);
exit_status gate_print(const cli_options *options, const sn_report *report);
exit_status gate_finish(const cli_options *options, sn_report *report, exit_status status);

void gate_add_check(sn_report *report, const char *name, bool passed, const char *format, ...)
    SN_PRINTF(4, 5);

/* How often something failed, and the first time that it did. */
typedef struct {
    int64_t count;
    char first[1536];
} fault_log;

void fault_log_add(fault_log *log, const char *sample, const char *description);
/* Adds the last check, for pictures that got no answer, and returns the status to end with. */
exit_status gate_add_failed_inputs(sn_report *report, const fault_log *failures);

/* Refuses to write a report over what looks like an input. */
exit_status gate_check_paths(const cli_options *options);
FILE *gate_open_file(const char *path); /* makes its folder; NULL on failure */
/* Closes a file that was being written, or could not be opened, and prints any failure. */
bool gate_close_file(FILE *stream, const char *path, sn_status status, sn_error *error);

bool gate_ignores(const cli_options *options, const char *output);

/* Refuses a malformed --min or --max, or one for a figure outside `figures`, which ends with NULL.
 * Called before the work, so that a typing mistake costs no time. */
exit_status marks_validate(const cli_options *options, const char *const *figures);
/* Adds a check for each mark, on the report's fact of that name. */
void marks_apply(const cli_options *options, sn_report *report);
bool marks_given(const cli_options *options);

/* Adds a table of the tensors that a feed holds. */
void gate_add_inputs(sn_report *report, const char *key, const char *label, const cli_feed *feed);

const char *backend_name(sn_backend backend);
const char *domain_name(const char *domain); /* "ai.onnx" for the default one */
/* Of all the steps of the worker's last plan. */
int64_t total_flops(const sn_worker *worker);

#endif
