#include "cli/common/gate.h"

#include <errno.h>
#include <string.h>

#include "cli/terminal/print.h"
#include "core/sys/files.h"
#include "core/sys/folder.h"

/* For whole models, whose rounding errors add up past ONNX's tolerance for one operator. */
#define GATE_RTOL 1e-3
#define GATE_ATOL 1e-3

const char *backend_name(sn_backend backend)
{
    static const char *const names[] = {
        [SN_BACKEND_AUTO] = "auto",
        [SN_BACKEND_SIMD] = "simd",
        [SN_BACKEND_BLAS] = "blas",
        [SN_BACKEND_REFERENCE] = "reference",
    };
    return names[backend];
}

exit_status gate_add_failed_inputs(sn_report *report, const sn_fault_log *failures)
{
    const bool failed_already = report->failed_count > 0;
    sn_report_add_verdict(report, "every input is answered", false, "%lld failed, such as %s",
                          (long long)failures->count, failures->first);
    return failed_already ? EXIT_CHECK_FAILED : EXIT_SOME_INPUTS_FAILED;
}

void gate_add_inputs(sn_report *report, const char *key, const char *label, const sn_feed *feed)
{
    static const sn_column columns[] = { { "name", "name" },
                                         { "type", "type" },
                                         { "shape", "shape" } };
    sn_report_add_table(report, key, label, columns, SN_COUNT_OF(columns));
    for (int i = 0; i < feed->info->input_count; i++) {
        const sn_tensor *tensor = feed->inputs[i].tensor;
        if (!tensor)
            continue;
        sn_port port = { .rank = sn_tensor_rank(tensor) };
        memcpy(port.dims, sn_tensor_dims(tensor), (size_t)port.rank * sizeof *port.dims);
        sn_report_add_row(report, (sn_cell[]){ sn_cell_text(feed->info->inputs[i].name),
                                               sn_cell_text(sn_type_name(sn_tensor_type(tensor))),
                                               sn_cell_shape(&port) });
    }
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

FILE *gate_open_file(const char *path)
{
    /* If this fails then so does fopen, whose errno is the one to show. */
    sn_error ignored;
    sn_file_make_parents(path, &ignored);
    return sn_file_open(path, "w");
}

bool gate_close_file(FILE *stream, const char *path, sn_status status, sn_error *error)
{
    const bool was_written = stream && !ferror(stream);
    if (!stream || ((fclose(stream) != 0 || !was_written) && status == SN_OK))
        status = sn_fail(error, SN_IO, "cannot write it: %s", strerror(errno));
    if (status != SN_OK)
        print_error("%s: %s", path, error->message);
    return status == SN_OK;
}

static bool write_file(const char *path, const sn_report *report, sn_report_format format)
{
    if (!path)
        return true;
    sn_error error;
    FILE *stream = gate_open_file(path);
    const sn_status status = stream ? sn_report_write(report, format, stream, &error) : SN_IO;
    return gate_close_file(stream, path, status, &error);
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

const char *domain_name(const char *domain)
{
    return *domain ? domain : "ai.onnx";
}
