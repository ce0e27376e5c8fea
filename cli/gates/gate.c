#include "cli/gates/gate.h"

#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "cli/terminal/print.h"
#include "core/sys/files.h"
#include "core/sys/folder.h"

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

void gate_add_check(sn_report *report, const char *name, bool passed, const char *format, ...)
{
    char message[4096];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    sn_report_add_check(report, (sn_check){ .name = name, .passed = passed, .message = message });
}

void fault_log_add(fault_log *log, const char *sample, const char *description)
{
    if (log->count++ == 0)
        snprintf(log->first, sizeof log->first, "%.600s: %.900s", sample, description);
}

exit_status gate_add_failed_inputs(sn_report *report, const fault_log *failures)
{
    const bool failed_already = sn_report_failed_count(report) > 0;
    gate_add_check(report, "every picture is answered", false, "%lld failed, such as %s",
                   (long long)failures->count, failures->first);
    return failed_already ? EXIT_CHECK_FAILED : EXIT_SOME_INPUTS_FAILED;
}

bool gate_ignores(const cli_options *options, const char *output)
{
    for (int i = 0; i < options_count(options, "ignore"); i++)
        if (strcmp(options_nth(options, "ignore", i), output) == 0)
            return true;
    return false;
}

void gate_add_inputs(sn_report *report, const char *key, const char *label, const cli_feed *feed)
{
    static const sn_column columns[] = { { "name", "name" },
                                         { "type", "type" },
                                         { "shape", "shape" } };
    sn_report_add_table(report, key, label, columns, COUNT_OF(columns));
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
    if (options_is(options, "format", "json"))
        return SN_REPORT_JSON;
    return options_is(options, "format", "markdown") ? SN_REPORT_MARKDOWN : SN_REPORT_TEXT;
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
    static const char *const flags[] = { "baseline", "expect", "labels", "list", "recipe" };
    for (int i = 0; i < COUNT_OF(flags); i++)
        if (sn_files_are_same(path, options_text(options, flags[i], "")))
            return true;
    for (int i = 0; i < options->operand_count; i++)
        if (sn_files_are_same(path, options->operands[i]))
            return true;
    return false;
}

/* Whether the file holds tensors, labels, results or the like, and not an earlier report. */
static bool holds_data(const char *path)
{
    static const char *const extensions[] = { ".pb",   ".npy",   ".npz", ".txt", ".csv",
                                              ".json", ".jsonl", ".yml", ".yaml" };
    static const char *const reports[] = { "{\n  \"command\": ", "{\"displayTimeUnit\"", "<",
                                           "## sennet" };
    bool is_named_so = false;
    for (int i = 0; i < COUNT_OF(extensions); i++)
        is_named_so |= sn_path_ends_with(path, extensions[i]);
    FILE *file = is_named_so && sn_file_is_regular(path) ? fopen(path, "rb") : NULL;
    if (!file)
        return false;
    char start[64] = "";
    const size_t length = fread(start, 1, sizeof start - 1, file);
    fclose(file);
    for (int i = 0; i < COUNT_OF(reports); i++)
        if (strncmp(start, reports[i], strlen(reports[i])) == 0)
            return false;
    /* JSON without a key or a string is only a placeholder. */
    return sn_path_ends_with(path, ".json") ? strchr(start, '"') != NULL : length > 0;
}

/* `--json` is easily taken for a switch, and then swallows the name of a model or a picture. */
exit_status gate_check_paths(const cli_options *options)
{
    static const char *const flags[] = { "json", "junit", "markdown", "html", "trace" };
    for (int f = 0; f < COUNT_OF(flags); f++) {
        const char *path = options_text(options, flags[f], "");
        const bool is_input = sn_path_ends_with(path, ".onnx") || sn_path_ends_with(path, ".nn") ||
                              sn_path_is_image(path) || is_read_by_command(options, path) ||
                              holds_data(path);
        const char *results = options_text(options, "output", NULL);
        if (results && *path && (strcmp(path, results) == 0 || sn_files_are_same(path, results)))
            return usage_error("--%s and -o both name '%s'; give each its own file", flags[f],
                               path);
        if (is_input || sn_path_is_folder(path))
            return usage_error("--%s names the file to write, and '%s' looks like an input",
                               flags[f], path);
    }
    return EXIT_OK;
}

FILE *gate_open_file(const char *path)
{
    /* If this fails then so does fopen, whose errno is the one to show. */
    sn_error ignored;
    sn_file_make_parents(path, &ignored);
    return fopen(path, "w");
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
    if (status == EXIT_OK && sn_report_failed_count(report) > 0)
        status = EXIT_CHECK_FAILED;
    /* A CI service shows only the files, so they must not look clean, or be stale. */
    if (status != EXIT_OK && sn_report_failed_count(report) == 0)
        gate_add_check(report, "completes", false, "exit status %d; the log gives the cause",
                       (int)status);
    bool written = write_file(options_text(options, "junit", NULL), report, SN_REPORT_JUNIT);
    written &= write_file(options_text(options, "json", NULL), report, SN_REPORT_JSON);
    written &= write_file(options_text(options, "markdown", NULL), report, SN_REPORT_MARKDOWN);
    return written ? status : EXIT_CANNOT_RUN;
}

exit_status gate_run(const cli_options *options, const char *subject, gate_body *body)
{
    sn_report *report;
    sn_error error;
    if (gate_check_paths(options) != EXIT_OK)
        return EXIT_USAGE;
    if (sn_report_create(options->command->name, subject, &report, &error) != SN_OK)
        return report_error(&error);
    exit_status status = body(options, report);
    const bool has_verdict = status == EXIT_OK || sn_report_failed_count(report) > 0;
    if (has_verdict && status != EXIT_USAGE && gate_print(options, report) != EXIT_OK)
        status = EXIT_CANNOT_RUN;
    status = gate_finish(options, report, status);
    sn_report_destroy(report);
    return status;
}

const char *domain_name(const char *domain)
{
    return *domain ? domain : "ai.onnx";
}

int64_t total_flops(const sn_worker *worker)
{
    int64_t flops = 0;
    for (int step = 0; step < sn_worker_step_count(worker); step++)
        flops += sn_worker_step_info(worker, step).flops;
    return flops;
}
