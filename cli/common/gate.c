#include "cli/common/gate.h"

#include <string.h>

#include "cli/terminal/print.h"
#include "core/sys/files.h"
#include "core/sys/folder.h"

/* For whole models, whose rounding errors add up past ONNX's tolerance for one operator. */
#define GATE_RTOL 1e-3
#define GATE_ATOL 1e-3

exit_status gate_add_failed_inputs(sn_report *report, const sn_fault_log *failures)
{
    const bool failed_already = report->failed_count > 0;
    sn_report_add_verdict(report, "every input is answered", false, "%lld failed, such as %s",
                          (long long)failures->count, failures->first);
    return failed_already ? EXIT_CHECK_FAILED : EXIT_SOME_INPUTS_FAILED;
}

sn_report_format gate_format(const cli_options *options)
{
    if (choice_is(options->format, "json"))
        return SN_REPORT_JSON;
    return choice_is(options->format, "markdown") ? SN_REPORT_MARKDOWN : SN_REPORT_TEXT;
}

exit_status gate_print(const cli_options *options, const sn_report *report)
{
    sn_error error;
    /* A fault of the stream itself is left to main. */
    if (sn_report_write(report, gate_format(options), stdout, &error) == SN_NO_MEMORY)
        return report_error(&error);
    return EXIT_OK;
}

static bool is_read_by_command(const cli_options *options, const char *path)
{
    const char *const named[] = { options->baseline, options->expect, options->list,
                                  options_setting(options, "labels"),
                                  options_setting(options, "recipe") };
    for (int i = 0; i < SN_COUNT_OF(named); i++)
        if (named[i] && sn_files_are_same(path, named[i]))
            return true;
    for (int i = 0; i < options->operand_count; i++)
        if (sn_files_are_same(path, options->operands[i]))
            return true;
    return false;
}

/* `--json` is easily taken for a switch, and then swallows the name of a model or an image. */
exit_status gate_check_paths(const cli_options *options)
{
    const char *const *const fields[] = { &options->json, &options->junit, &options->markdown,
                                          &options->html, &options->trace_file };
    for (int i = 0; i < SN_COUNT_OF(fields); i++) {
        const char *path = *fields[i], *flag = OPTIONS_FIRST_GIVEN(options, fields[i]);
        const char *results = options->output;
        if (!path)
            continue;
        if (strcmp(path, "-") == 0)
            return usage_error("--%s names a file, not stdout; --format chooses what is printed",
                               flag);
        if (results && (strcmp(path, results) == 0 || sn_files_are_same(path, results)))
            return usage_error("--%s and -o both name '%s'; give each its own file", flag, path);
        if (sn_path_ends_with(path, ".onnx") || sn_path_ends_with(path, ".nn") ||
            sn_path_is_image(path) || is_read_by_command(options, path) ||
            sn_file_holds_data(path) || sn_path_is_folder(path))
            return usage_error("--%s names the file to write, and '%s' looks like an input", flag,
                               path);
    }
    return EXIT_OK;
}

exit_status marks_validate(const cli_options *options, const char *const *figures)
{
    sn_error error;
    if (sn_marks_validate(options->min, true, figures, &error) != SN_OK ||
        sn_marks_validate(options->max, false, figures, &error) != SN_OK)
        return report_error(&error);
    return EXIT_OK;
}

void marks_apply(const cli_options *options, sn_report *report)
{
    sn_marks_apply(options->min, true, report);
    sn_marks_apply(options->max, false, report);
}

bool marks_given(const cli_options *options)
{
    return options->min.count > 0 || options->max.count > 0;
}

sn_result_tolerance result_tolerance(const cli_options *options, const sn_recipe *recipe)
{
    return (sn_result_tolerance){
        .score = number_or(options->score_tolerance, SN_DEFAULT_SCORE_TOLERANCE),
        .iou = number_or(options->match_iou, SN_DEFAULT_MATCH_IOU),
        .conf = recipe->conf,
        .max_detections = recipe->max_detections,
        .tensors = { .rtol = number_or(options->rtol, GATE_RTOL),
                     .atol = number_or(options->atol, GATE_ATOL),
                     .any_numeric_type = true },
        .scales_atol = !options->atol.given,
    };
}

sn_status gate_open_file(const char *path, sn_atomic_file *file, sn_error *error)
{
    /* If this fails then so does opening, whose cause is the one to show. */
    sn_file_make_parents(path, error);
    return sn_atomic_file_open(file, path, 0, error);
}

bool gate_close_file(sn_atomic_file *file, sn_status status, sn_error *error)
{
    status = sn_atomic_file_close(file, status, error);
    if (status != SN_OK)
        print_error("%s", error->message);
    return status == SN_OK;
}

static bool write_file(const char *path, const sn_report *report, sn_report_format format)
{
    if (!path)
        return true;
    sn_error error;
    sn_atomic_file file;
    sn_status status = gate_open_file(path, &file, &error);
    if (status == SN_OK)
        status = sn_report_write(report, format, file.stream, &error);
    return gate_close_file(&file, status, &error);
}

exit_status gate_finish(const cli_options *options, sn_report *report, exit_status status)
{
    if (status == EXIT_USAGE)
        return status;
    if (status == EXIT_OK && report->failed_count > 0)
        status = EXIT_CHECK_FAILED;
    /* A CI service shows only the files, so they must not look clean, or be stale. */
    if (status != EXIT_OK && report->failed_count == 0)
        sn_report_add_verdict(report, "completes", false, "exit status %d; the log gives the cause",
                              (int)status);
    bool written = write_file(options->junit, report, SN_REPORT_JUNIT);
    written &= write_file(options->json, report, SN_REPORT_JSON);
    written &= write_file(options->markdown, report, SN_REPORT_MARKDOWN);
    return written ? status : EXIT_CANNOT_RUN;
}

exit_status gate_run(const cli_options *options, const char *subject, gate_body *body)
{
    if (gate_check_paths(options) != EXIT_OK)
        return EXIT_USAGE;
    sn_report report = { .command = options->command->name, .subject = subject };
    exit_status status = body(options, &report);
    const bool has_verdict = status == EXIT_OK || report.failed_count > 0;
    if (has_verdict && status != EXIT_USAGE && gate_print(options, &report) != EXIT_OK)
        status = EXIT_CANNOT_RUN;
    status = gate_finish(options, &report, status);
    sn_arena_clear(&report.arena);
    return status;
}
