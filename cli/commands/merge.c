/* sennet merge: joins shards, and filters, selects from or converts saved results. */
#include <inttypes.h>
#include <string.h>

#include "cli/merge/filter.h"
#include "cli/merge/parts.h"
#include "cli/pipeline/signals.h"
#include "cli/results/document.h"
#include "cli/results/takeover.h"
#include "cli/results/version1.h"
#include "cli/terminal/print.h"

typedef enum { SELECT_FOUND, SELECT_EMPTY, SELECT_FAILED } selection;

typedef struct {
    const cli_options *options;
    part_list parts;
    record_filter filter;
    destination to;
    sn_owner *owner;
    layout layout; /* for YOLO labels */
    document document;
    int64_t count, failed;
} merge;

static sn_status add_to_document(void *context, sn_record *record, sn_error *error)
{
    merge *m = context;
    placement place;
    if (layout_place(&m->layout, record, m->count++, &place, error) != SN_OK)
        return error->status;
    m->failed += !record->result;
    filter_apply(&m->filter, record);
    return document_add(&m->document, record, &place, error);
}

static sn_status make_way_for_label(void *context, sn_record *record, sn_error *error)
{
    merge *m = context;
    placement place;
    const sn_status status = layout_place(&m->layout, record, m->count++, &place, error);
    return status == SN_OK ? layout_make_way(&m->layout, &place, error) : status;
}

/* The labels that sennet 0.1 wrote in the folder become known, so that they can be replaced. */
static sn_status migrate_folder(const merge *m, uint64_t *job, sn_error *error)
{
    const sn_path stem = state_stem(&m->to, (shard){ 0, 1 });
    run_state earlier;
    sn_error unused;
    sn_status status = SN_OK;
    if (state_load(&earlier, stem.text, &unused) == SN_OK && earlier.version == 1) {
        const migration wanted = { stem.text, m->to, m->layout.wanted, .names = &(name_list){ 0 } };
        status = version1_migrate(&wanted, &earlier, error);
        *job = earlier.job;
    }
    state_release(&earlier);
    return status;
}

static sn_status clear_labels(merge *m, uint64_t earlier_job, sn_error *error)
{
    const bool overwrites = options_has(m->options, "overwrite");
    if (overwrites && migrate_folder(m, &earlier_job, error) != SN_OK)
        return error->status;
    /* Whatever merge writes into one folder counts as one job's. */
    const sn_owner_job job = {
        .id = sn_owner_job_id(state_stem(&m->to, (shard){ 0, 1 }).text, 1),
        .replaced = earlier_job,
        .replaces_all_at_path = overwrites,
    };
    sn_owner_start(m->owner, &job);
    if (layout_attach(&m->layout, m->owner, error) ||
        parts_read(&m->parts, make_way_for_label, m, error) ||
        sn_owner_drop_stale(m->owner, error) || sn_owner_sweep(m->owner, error))
        return error->status;
    m->count = 0;
    return takeover_complete(m->options, m->owner, &m->to, error);
}

static sn_status open_document(merge *m, const sn_results_context *context, sn_error *error)
{
    const bool writes_labels = m->to.format == SN_RESULTS_YOLO;
    const layout_options wanted = { .paths[FOLDER_LABELS] = writes_labels ? m->to.path : NULL,
                                    .base = context->base };
    uint64_t earlier_job;
    if (takeover_create_owner(m->options, &m->owner, error) ||
        parts_protect(&m->parts, m->owner, &m->to, error) ||
        takeover_begin(m->options, m->owner, &m->to, &earlier_job, error) ||
        layout_open(&m->layout, &wanted, error) ||
        (writes_labels && clear_labels(m, earlier_job, error)))
        return error->status;
    return document_open(&m->document, &m->to, context, m->owner, m->layout.folders[FOLDER_LABELS],
                         error);
}

static sn_status write_each(merge *m, record_visitor *write, sn_error *error)
{
    sn_results_context context = m->parts.context;
    context.yolo_scores = options_has(m->options, "yolo-scores");
    if (open_document(m, &context, error) || parts_read(&m->parts, write, m, error) ||
        document_end(&m->document, error) || takeover_complete(m->options, m->owner, &m->to, error))
        return error->status;
    return document_place(&m->document, error);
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

    FILE *out = m->document.stream ? m->document.stream : m->document.files[0].stream;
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
    return ferror(out) ? document_end(&m->document, error) : SN_OK;
}

static exit_status write_results(merge *m)
{
    const bool selects = options_has(m->options, "select");
    if (!selects && destination_check_task(&m->to, m->parts.context.task) != EXIT_OK)
        return EXIT_USAGE;
    /* The names go into a text document that has no records of its own. */
    if (selects)
        m->to.format = SN_RESULTS_TEXT;
    sn_error error;
    if (write_each(m, selects ? add_if_selected : add_to_document, &error) != SN_OK)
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
    layout_close(&m.layout);
    filter_release(&m.filter);
    parts_close(&m.parts);
    sn_owner_destroy(m.owner);
    return status;
}
