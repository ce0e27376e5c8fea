#include "cli/gates/expect.h"

#include <stdlib.h>
#include <string.h>

#include "cli/common/files.h"
#include "cli/common/print.h"
#include "cli/gates/gate.h"

typedef struct {
    char *input;
    const char *file_name; /* the end of `input` */
    int64_t frame;
    sn_result *result; /* NULL if the input failed */
    bool is_used;
} stored_record;

struct expectation {
    const cli_options *options;
    sn_result_tolerance tolerance;
    stored_record *records; /* sorted by file name and frame */
    size_t count, capacity;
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
    };
}

static int by_file_name(const void *left, const void *right)
{
    const stored_record *a = left, *b = right;
    const int names = strcmp(a->file_name, b->file_name);
    return names != 0 ? names : (a->frame > b->frame) - (a->frame < b->frame);
}

static bool store(expectation *e, sn_record *record)
{
    if (e->count == e->capacity) {
        const size_t capacity = 2 * e->capacity + 64;
        stored_record *records = realloc(e->records, capacity * sizeof *records);
        if (!records)
            return false;
        e->records = records;
        e->capacity = capacity;
    }
    char *input = strdup(record->input);
    if (!input)
        return false;
    stored_record *stored = &e->records[e->count++];
    *stored = (stored_record){ input, path_last_part(input), record->is_frame ? record->frame : -1,
                               record->error ? NULL : record->result, false };
    if (stored->result)
        record->result = NULL;
    return true;
}

static sn_status read_records(expectation *e, const char *path, sn_error *error)
{
    const sn_results_read_options wanted = { .max_depth = options_int(e->options, "max-depth", 0) };
    sn_results_reader *reader = NULL;
    sn_status status = sn_results_reader_create(path, &wanted, &reader, error);
    while (status == SN_OK) {
        sn_record *record;
        status = sn_results_reader_next(reader, &record, error);
        if (status != SN_OK || !record)
            break;
        if (sn_results_reader_format(reader) == SN_RESULTS_COCO)
            status = sn_fail(error, SN_BAD_ARGUMENT,
                             "%s holds COCO results, which leave out empty images; --expect needs "
                             "the results of --format jsonl or json",
                             path);
        else if (!store(e, record))
            status = fail_no_memory(error);
    }
    sn_results_reader_destroy(reader);
    if (e->count > 0)
        qsort(e->records, e->count, sizeof *e->records, by_file_name);
    return status;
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
    expectation *e = calloc(1, sizeof *e);
    if (!e)
        return report_no_memory();
    e->options = options;
    e->tolerance = result_tolerance(options, recipe);
    e->tolerance.compare_labels = true;
    sn_error error;
    if (sn_report_create("run", path, &e->report, &error) != SN_OK ||
        read_records(e, path, &error) != SN_OK) {
        expect_destroy(e);
        return report_error(&error);
    }
    *out = e;
    return EXIT_OK;
}

static size_t common_ending(const char *a, const char *b)
{
    size_t a_length = strlen(a), b_length = strlen(b), length = 0;
    while (a_length > 0 && b_length > 0 && a[--a_length] == b[--b_length])
        length++;
    return length + (strcmp(a, b) == 0);
}

/* The pictures may have moved since, so paths are compared from their ends. */
static stored_record *find_stored(const expectation *e, const sn_record *record)
{
    const stored_record key = { .file_name = path_last_part(record->input),
                                .frame = record->is_frame ? record->frame : -1 };
    stored_record *at =
        e->count ? bsearch(&key, e->records, e->count, sizeof key, by_file_name) : NULL;
    if (!at)
        return NULL;
    while (at > e->records && by_file_name(at - 1, &key) == 0)
        at--;
    stored_record *best = NULL;
    size_t longest = 0;
    for (; at < e->records + e->count && by_file_name(at, &key) == 0; at++) {
        const size_t length = common_ending(at->input, record->input);
        if (!best || length > longest || (length == longest && best->is_used)) {
            longest = length;
            best = at;
        }
    }
    return best;
}

static void add_verdict(expectation *e, const char *input, int64_t frame, const char *fault)
{
    char name[4096];
    if (frame >= 0)
        snprintf(name, sizeof name, "%s frame %lld", input, (long long)frame);
    const sn_check check = { .name = frame >= 0 ? name : input,
                             .passed = !fault,
                             .message = fault };
    sn_report_add_check(e->report, check);
    if (fault)
        sn_check_write(check, stderr);
}

exit_status expect_add(expectation *e, const sn_record *record)
{
    if (!e)
        return EXIT_OK;
    stored_record *stored = find_stored(e, record);
    sn_result_difference difference;
    sn_error error;
    const char *fault = NULL;
    if (!stored)
        fault = "there is no stored result for it";
    else if (record->error)
        fault = record->error;
    else if (!stored->result)
        fault = "the stored record is an error";
    else if (sn_result_compare(record->result, stored->result, &e->tolerance, &difference, &error))
        return report_error(&error);
    else if (!difference.matches)
        fault = difference.description;
    if (stored)
        stored->is_used = true;
    add_verdict(e, record->input, record->is_frame ? record->frame : -1, fault);
    return EXIT_OK;
}

exit_status expect_finish(expectation *e)
{
    if (!e)
        return EXIT_OK;
    const bool runs_a_part = options_has(e->options, "shard") || options_has(e->options, "resume");
    for (size_t i = 0; i < e->count && !runs_a_part; i++)
        if (!e->records[i].is_used)
            add_verdict(e, e->records[i].input, e->records[i].frame,
                        "it has a stored result, but was not among the inputs");
    if (sn_report_passed_count(e->report) + sn_report_failed_count(e->report) == 0)
        add_verdict(e, options_text(e->options, "expect", ""), -1, "nothing was compared");
    if (sn_report_failed_count(e->report) > 0 || !print_is_quiet())
        fprintf(stderr, "%d passed, %d failed\n", sn_report_passed_count(e->report),
                sn_report_failed_count(e->report));
    return gate_finish(e->options, e->report, EXIT_OK);
}

void expect_destroy(expectation *e)
{
    if (!e)
        return;
    for (size_t i = 0; i < e->count; i++) {
        free(e->records[i].input);
        sn_result_destroy(e->records[i].result);
    }
    free(e->records);
    sn_report_destroy(e->report);
    free(e);
}
