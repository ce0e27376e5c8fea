/* run --expect */
#include "cli/common/gate.h"
#include "cli/run/run.h"
#include "cli/terminal/print.h"

exit_status run_open_expected(run_request *run)
{
    const cli_options *options = run->options;
    const char *path = options->expect;
    if (!path && (options->junit || options->markdown))
        return usage_error("run writes --junit and --markdown reports only with --expect FILE");
    if (!path)
        return EXIT_OK;
    if (gate_check_paths(options) != EXIT_OK)
        return EXIT_USAGE;
    if (run->job.resumes && options->output && sn_files_are_same(path, options->output))
        return usage_error("resuming %s would compare it with itself; give -o another name", path);
    run->expected = (sn_expectation){
        .path = path,
        .max_depth = options->max_depth,
        .tolerance = result_tolerance(options, &run->recipe),
        .knows_all_inputs = !options->shard,
        .log = stderr,
    };
    run->expected.tolerance.compare_labels = true;
    sn_error error;
    return sn_expect_open(&run->expected, &error) == SN_OK ? EXIT_OK : report_error(&error);
}

exit_status run_finish_expected(run_request *run, bool was_cut_short)
{
    if (!run->expected.path)
        return EXIT_OK;
    sn_expect_finish(&run->expected, was_cut_short);
    sn_report *report = &run->expected.report;
    if (report->failed_count > 0 || !print_is_quiet())
        fprintf(stderr, "%d passed, %d failed\n", sn_report_passed_count(report),
                report->failed_count);
    return gate_finish(run->options, report, EXIT_OK);
}
