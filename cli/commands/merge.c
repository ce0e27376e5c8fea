/* sennet merge: joins shards, and filters, selects from or converts saved results. */
#include <inttypes.h>
#include <string.h>

#include "cli/common/print.h"
#include "cli/merge/filter.h"
#include "cli/merge/parts.h"
#include "cli/pipeline/signals.h"

typedef enum { SELECT_FOUND, SELECT_EMPTY, SELECT_FAILED } selection;

typedef struct {
    const cli_options *options;
    part_list parts;
    record_filter filter;
    destination to;
    write_guard guard;
    sn_mirror *mirror;
    document document;
    int64_t count, failed;
} merge;

static sn_status add_to_document(void *context, sn_record *record, sn_error *error)
{
    merge *m = context;
    m->count++;
    m->failed += !record->result;
    filter_apply(&m->filter, record);
    return document_add(&m->document, record, error);
}

static sn_status write_document(merge *m, sn_error *error)
{
    sn_results_context context = m->parts.context;
    context.yolo_scores = options_has(m->options, "yolo-scores");
    sn_status status = destination_check_files(&m->to, &m->guard, error);
    if (status == SN_OK)
        status = sn_mirror_create(context.base, &m->mirror, error);
    if (status == SN_OK)
        status = document_open(&m->document, &m->to, &context, m->mirror, &m->guard, error);
    if (status == SN_OK)
        status = parts_read(&m->parts, add_to_document, m, error);
    return status == SN_OK ? document_finish(&m->document, error) : status;
}

static sn_status add_if_selected(void *context, sn_record *record, sn_error *error)
{
    merge *m = context;
    filter_apply(&m->filter, record);
    const sn_result *result = record->result;
    const bool has_something = result && (result->detection_count > 0 || result->class_count > 0 ||
                                          (result->text && *result->text));
    const selection outcome = !result ? SELECT_FAILED : has_something ? SELECT_FOUND : SELECT_EMPTY;
    if ((int)outcome != options_choice(m->options, "select", 0))
        return SN_OK;

    FILE *out = m->document.file.stream ? m->document.file.stream : m->document.stream;
    const bool ends_with_nul = options_has(m->options, "null");
    /* The rest of such a name would be taken for another file's. */
    if (!ends_with_nul && strchr(record->input, '\n'))
        return sn_fail(error, SN_BAD_ARGUMENT, "the name %s holds a newline; add -0",
                       record->input);
    if (record->is_frame)
        fprintf(out, "%" PRId64, record->frame);
    else if (is_terminal(out))
        print_safe(out, record->input);
    else
        fputs(record->input, out);
    fputc(ends_with_nul ? '\0' : '\n', out);
    return ferror(out) ? document_finish(&m->document, error) : SN_OK;
}

/* A text document with no records of its own, into which the names go. */
static sn_status write_selection(merge *m, sn_error *error)
{
    m->to.format = SN_RESULTS_TEXT;
    sn_status status = destination_check_files(&m->to, &m->guard, error);
    if (status == SN_OK)
        status = document_open(&m->document, &m->to, &m->parts.context, NULL, &m->guard, error);
    if (status == SN_OK)
        status = parts_read(&m->parts, add_if_selected, m, error);
    return status == SN_OK ? document_finish(&m->document, error) : status;
}

static exit_status write_results(merge *m)
{
    const bool selects = options_has(m->options, "select");
    if (!selects && destination_check_task(&m->to, m->parts.context.task) != EXIT_OK)
        return EXIT_USAGE;
    sn_error error;
    if ((selects ? write_selection(m, &error) : write_document(m, &error)) != SN_OK)
        return m->document.reader_has_left ? EXIT_OK : report_error(&error);
    if (m->failed > 0)
        print_note("%" PRId64 " of the %" PRId64 " inputs had failed; --select failed lists them",
                   m->failed, m->count);
    return EXIT_OK;
}

exit_status command_merge(const cli_options *options)
{
    signals_start();
    if (options_has(options, "select") && options_has(options, "format"))
        return usage_error("--select prints names, so it takes no --format");
    merge m = { .options = options };
    guard_init(&m.guard, options, NULL);
    exit_status status = destination_choose(options, options_text(options, "output", NULL), &m.to);
    if (status == EXIT_OK)
        status = parts_open(&m.parts, options);
    if (status == EXIT_OK)
        status = filter_create(&m.filter, options, &m.parts.context);
    if (status == EXIT_OK)
        status = write_results(&m);
    if (status == EXIT_OK)
        filter_warn_of_unseen(&m.filter);
    document_close(&m.document);
    sn_mirror_destroy(m.mirror);
    filter_release(&m.filter);
    parts_close(&m.parts);
    guard_release(&m.guard);
    return status;
}
