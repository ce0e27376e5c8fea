/* sennet check: runs ONNX test cases. */
#include "cli/common/engine.h"
#include "cli/common/gate.h"
#include "cli/common/models.h"
#include "cli/terminal/print.h"
#include "core/sys/clock.h"
#include "formats/jobs/check/cases.h"

static void record(const cli_options *options, sn_report *report, sn_check check)
{
    sn_report_add_check(report, check);
    if (gate_format(options) == SN_REPORT_TEXT && (!check.passed || !print_is_quiet())) {
        sn_check_write(check, stdout);
        /* If a later case is killed, the log shows how far the run got. */
        fflush(stdout);
    }
}

static void check_path(const cli_options *options, const sn_case_options *wanted, const char *model,
                       const char *path, sn_report *report)
{
    sn_case_list list = { 0 };
    sn_error error;
    const bool is_listed = sn_case_list_load(path, &list, &error) == SN_OK;
    if (is_listed && list.count == 0)
        sn_fail(&error, SN_BAD_VALUE,
                "no cases found: a case is a folder with model.onnx and "
                "test_data_set_0/");
    const int count = is_listed ? list.count : 0;
    if (count == 0)
        record(options, report, (sn_check){ .name = path, .message = error.message });

    for (int i = 0; i < count; i++) {
        sn_case test = list.cases[i];
        test.model = model ? model : test.model;
        const double start = sn_clock_seconds();
        const bool passed = sn_case_check(&test, wanted, &error) == SN_OK;
        record(options, report,
               (sn_check){ test.folder, passed, passed ? NULL : error.message,
                           sn_clock_seconds() - start });
    }
    sn_arena_clear(&list.arena);
}

static void check_all(const cli_options *options, const char *model, sn_report *report)
{
    const sn_case_options wanted = {
        .rtol = options->rtol.given ? &options->rtol.value : NULL,
        .atol = options->atol.given ? &options->atol.value : NULL,
        .ignored = options->ignore.values,
        .ignored_count = options->ignore.count,
        .refuses_zeros = options->model,
        .load = engine_load_options(options),
        .worker = engine_worker_options(options),
    };
    for (int i = 0; i < options->operand_count; i++)
        check_path(options, &wanted, model, options->operands[i], report);
}

exit_status command_check(const cli_options *options)
{
    if (gate_check_paths(options) != EXIT_OK)
        return EXIT_USAGE;
    sn_report report = { .command = "check", .subject = options->model };
    const char *model = NULL;
    exit_status status = options->model ? models_find(options->model, &model) : EXIT_OK;
    if (status == EXIT_OK)
        check_all(options, model, &report);
    if (status == EXIT_OK && gate_format(options) == SN_REPORT_TEXT)
        printf("%d passed, %d failed\n", sn_report_passed_count(&report), report.failed_count);
    else if (status == EXIT_OK)
        status = gate_print(options, &report);
    status = gate_finish(options, &report, status);
    sn_arena_clear(&report.arena);
    return status;
}
