#include "cli/gates/expect.h"

#include <stdlib.h>

#include "cli/gates/gate.h"
#include "cli/gates/stored.h"
#include "cli/terminal/print.h"
#include "core/sys/folder.h"

struct expectation {
    const cli_options *options;
    sn_result_tolerance tolerance;
    stored_records stored;
    sn_arena scratch;
    bool knows_all_inputs, has_substance;
    sn_report *report;
};

sn_result_tolerance result_tolerance(const cli_options *options, const sn_recipe *recipe)
{
    return (sn_result_tolerance){
        .score = options_number(options, "score-tolerance", SN_DEFAULT_SCORE_TOLERANCE),
        .iou = options_number(options, "match-iou", SN_DEFAULT_MATCH_IOU),
        .conf = recipe ? recipe->conf : 0,
        .max_detections = recipe ? recipe->max_detections : 0,
        .tensors = { .rtol = options_number(options, "rtol", GATE_RTOL),
                     .atol = options_number(options, "atol", GATE_ATOL),
                     .any_numeric_type = true },
        .scales_atol = !options_has(options, "atol"),
    };
}

exit_status expect_open(const cli_options *options, const sn_recipe *recipe, expectation **out)
{
    *out = NULL;
    const char *path = options_text(options, "expect", NULL);
    if (!path && (options_has(options, "junit") || options_has(options, "markdown")))
        return usage_error("run writes --junit and --markdown reports only with --expect FILE");
    if (!path)
        return EXIT_OK;
    if (gate_check_paths(options) != EXIT_OK)
        return EXIT_USAGE;
    const bool resumes = options_has(options, "resume") || options_has(options, "retry-failed");
    if (resumes && sn_files_are_same(path, options_text(options, "output", "")))
        return usage_error("resuming %s would compare it with itself; give -o another name", path);
    expectation *e = calloc(1, sizeof *e);
    if (!e)
        return report_no_memory();
    e->options = options;
    e->tolerance = result_tolerance(options, recipe);
    e->tolerance.compare_labels = true;
    e->knows_all_inputs = !options_has(options, "shard");
    sn_error error;
    if (sn_report_create("run", path, &e->report, &error) != SN_OK ||
        stored_read(&e->stored, path, options_int(options, "max-depth", 0), &error) != SN_OK) {
        expect_destroy(e);
        return report_error(&error);
    }
    *out = e;
    return EXIT_OK;
}

void expect_note_inputs(expectation *e, const sn_names *names)
{
    for (int64_t i = 0; e && !e->knows_all_inputs && i < names->count; i++)
        stored_note_input(&e->stored, sn_names_at(names, i));
    if (e && names->count > 0)
        e->knows_all_inputs = true;
}

static void add_verdict(expectation *e, const char *name, const char *fault)
{
    const sn_check check = { .name = name, .passed = !fault, .message = fault };
    sn_report_add_check(e->report, check);
    if (fault)
        sn_check_write(check, stderr);
}

sn_status expect_add(expectation *e, const sn_record *record, sn_error *error)
{
    if (!e)
        return SN_OK;
    sn_arena_clear(&e->scratch);
    const char *name = stored_name(&e->scratch, record);
    if (!name)
        return sn_fail_no_memory(error);
    const stored_record *stored = stored_take(&e->stored, name);
    sn_result_difference difference = { 0 };
    const char *fault = NULL;
    if (!stored)
        fault = "there is no stored result for it";
    else if (record->error)
        fault = record->error;
    else if (!stored->result)
        fault = "the stored record is an error";
    else if (sn_result_compare(record->result, stored->result, &e->tolerance, &difference, error))
        return error->status;
    else if (!difference.matches)
        fault = difference.description;
    e->has_substance |= difference.has_substance;
    add_verdict(e, name, fault);
    return SN_OK;
}

exit_status expect_finish(expectation *e)
{
    if (!e)
        return EXIT_OK;
    for (int64_t i = 0; i < e->stored.count && e->knows_all_inputs; i++)
        if (!e->stored.records[i].has_input)
            add_verdict(e, e->stored.records[i].name,
                        "it has a stored result, but was not among the inputs");
    if (!e->has_substance && sn_report_failed_count(e->report) == 0)
        add_verdict(e, options_text(e->options, "expect", ""), NOTHING_COMPARED);
    if (sn_report_failed_count(e->report) > 0 || !print_is_quiet())
        fprintf(stderr, "%d passed, %d failed\n", sn_report_passed_count(e->report),
                sn_report_failed_count(e->report));
    return gate_finish(e->options, e->report, EXIT_OK);
}

exit_status expect_abandon(expectation *e)
{
    e->knows_all_inputs = false;
    add_verdict(e, options_text(e->options, "expect", ""),
                "the output was closed before every input had been compared");
    return expect_finish(e);
}

void expect_destroy(expectation *e)
{
    if (!e)
        return;
    stored_release(&e->stored);
    sn_arena_clear(&e->scratch);
    sn_report_destroy(e->report);
    free(e);
}
