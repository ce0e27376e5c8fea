/* Going on with an earlier run. A record is kept if its line is whole, its input is unchanged, and
 * its files are in order. journal.h tells how the records are kept safe meanwhile. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "cli/results/history.h"
#include "cli/run/folders.h"
#include "cli/run/sink.h"
#include "cli/terminal/print.h"

typedef struct {
    run_sink *sink;
    history history;
    saved_record **kept; /* for each input, or NULL */
    int64_t count;
    int64_t changed, mended;
} reuse;

static bool overwrites(const reuse *r)
{
    return options_has(r->sink->plan->options, "overwrite");
}

/* ---- What must not be lost ---- */

static int compare_numbers(const void *a, const void *b)
{
    const uint64_t first = *(const uint64_t *)a, second = *(const uint64_t *)b;
    return (first > second) - (first < second);
}

static sn_status refuse_unlisted(const reuse *r, const char *input, sn_error *error)
{
    return sn_fail(error, SN_BAD_ARGUMENT,
                   "cannot resume: %s has results for %s, which is not among the inputs; name the "
                   "same inputs, or add --overwrite to drop such results",
                   r->sink->plan->targets->records.path, input);
}

static sn_status find_unlisted(const reuse *r, const uint64_t *listed, size_t count,
                               sn_error *error)
{
    const history *h = &r->history;
    for (int64_t i = 0; i < h->unvouched.count; i++) {
        const uint64_t name = receipt_name(&(sn_record){ .input = names_at(&h->unvouched, i) });
        if (!bsearch(&name, listed, count, sizeof name, compare_numbers))
            return refuse_unlisted(r, names_at(&h->unvouched, i), error);
    }
    for (size_t i = 0; i < h->count; i++) {
        const receipt *found = &h->records[i].receipt;
        if (found->has_failed ||
            bsearch(&found->name, listed, count, sizeof *listed, compare_numbers))
            continue;
        journal_line line = { 0 };
        if (history_read(h, &h->records[i], &line, error) == SN_OK &&
            journal_line_parse(&line, error) == SN_OK)
            refuse_unlisted(r, line.record ? line.record->input : "an image", error);
        journal_line_release(&line);
        return error->status;
    }
    return SN_OK;
}

/* More often than not, a drive is missing or a path is spelt differently. */
static sn_status check_still_listed(const reuse *r, sn_error *error)
{
    const intake *in = r->sink->plan->intake;
    if (in->kind == INTAKE_FRAMES)
        return SN_OK;
    const size_t count = (size_t)in->names.count;
    uint64_t *listed = calloc(count + 1, sizeof *listed);
    if (!listed)
        return fail_no_memory(error);
    for (size_t i = 0; i < count; i++)
        listed[i] = receipt_name(&(sn_record){ .input = names_at(&in->names, (int64_t)i) });
    qsort(listed, count, sizeof *listed, compare_numbers);
    const sn_status status = find_unlisted(r, listed, count, error);
    free(listed);
    return status;
}

static sn_status refuse_changed(const char *path, const char *detail, sn_error *error)
{
    return sn_fail(error, SN_BAD_ARGUMENT,
                   "cannot resume: %s was changed after sennet wrote it%s; keep a copy if you need "
                   "it, and add --overwrite to write it again",
                   path, detail);
}

static sn_status check_nothing_is_lost(const reuse *r, sn_error *error)
{
    const destination *to = &r->sink->plan->targets->records;
    const history *h = &r->history;
    if (overwrites(r))
        return SN_OK;
    if (to->format == SN_RESULTS_JSONL && (h->edited || h->is_foreign))
        return refuse_changed(
            to->path, h->edited ? phrase_format(", in the record of %s", h->edited).text : "",
            error);
    return check_still_listed(r, error);
}

/* ---- The document ---- */

/* Writes the journal's records as the document that the earlier run made of them. */
static sn_status write_earlier_document(reuse *r, document *doc, sn_path *base, sn_error *error)
{
    const run_sink *sink = r->sink;
    FILE *stream = r->history.stream;
    sn_results_context context = sink->earlier.context;
    context.base = base->text;
    journal_line line = { 0 };
    sn_status status =
        document_open(doc, &sink->plan->targets->records, &context, sink->plan->owner, NULL, error);
    if (stream)
        rewind(stream);
    while (stream && status == SN_OK &&
           (status = journal_line_read(&line, stream, error)) == SN_OK && line.length) {
        status = journal_line_parse(&line, error);
        if (!line.record)
            continue;
        if (!base->text[0])
            *base = path_format("%.*s", sink->earlier.base_length, line.record->input);
        if (line.record->result)
            line.record->result->task = context.task;
        status = document_add(doc, line.record, NULL, error);
    }
    journal_line_release(&line);
    return status == SN_OK ? document_end(doc, error) : status;
}

/* A document that is missing or cut short is written again. One with other changes is the user's.
 */
static sn_status check_documents(reuse *r, bool *are_intact, sn_error *error)
{
    run_sink *sink = r->sink;
    const destination *to = &sink->plan->targets->records;
    sn_path paths[MOST_DOCUMENT_FILES], base = { "" };
    const int count = to->format == SN_RESULTS_JSONL ? 0 : destination_files(to, paths);
    document earlier = { 0 };
    sn_status status = SN_OK;
    *are_intact = true;
    for (int i = 0; i < count && status == SN_OK; i++) {
        sn_content found = { 0 };
        const bool is_there = sn_content_of_file(paths[i].text, &found);
        if (is_there && sn_contents_equal(found, sink->state.documents[i]))
            continue;
        *are_intact = false;
        sink->state.documents[i] = found;
        if (!path_exists(paths[i].text) || overwrites(r))
            continue;
        if (!earlier.writer)
            status = write_earlier_document(r, &earlier, &base, error);
        if (status == SN_OK &&
            (!is_there || !sn_is_start_of(paths[i].text, earlier.files[i].temporary, false)))
            status = refuse_changed(paths[i].text, "", error);
    }
    document_close(&earlier);
    return status;
}

/* ---- The records ---- */

static bool input_is_unchanged(reuse *r, const sn_record *record, receipt *saved)
{
    /* A frame can only be compared when it comes. */
    if (record->is_frame)
        return !saved->has_failed || saved->input.content != 0;
    const input_mark now = input_mark_renew(record->input, saved->input);
    if (now.content == 0 && !saved->has_failed) {
        /* A pipe may hold anything now. A file that is out of reach may be on a missing drive. */
        const bool is_out_of_reach = !path_exists(record->input) || is_regular_file(record->input);
        return saved->input.content != 0 && is_out_of_reach && !overwrites(r);
    }
    if (now.content != saved->input.content)
        return false;
    r->history.has_new_marks |= now.stamp != saved->input.stamp;
    saved->input = now;
    return true;
}

static sn_status judge_input(reuse *r, int64_t position, sn_error *error)
{
    run_plan *plan = r->sink->plan;
    const sn_record record = intake_record(plan->intake, position);
    placement place;
    if (intake_place(plan->intake, position, &place, error) != SN_OK)
        return error->status;
    saved_record *saved = history_find(&r->history, place.source);
    if (!saved || (saved->receipt.has_failed && options_has(plan->options, "retry-failed")))
        return SN_OK;
    if (!input_is_unchanged(r, &record, &saved->receipt)) {
        r->changed += !record.is_frame;
        return SN_OK;
    }
    bool is_whole = true;
    if (!place.is_repeat && sn_owner_inspect(plan->owner, place.source,
                                             (int64_t)saved->receipt.file_count, &is_whole, error))
        return error->status;
    r->kept[position] = is_whole ? saved : NULL;
    r->mended += !is_whole;
    if (place.is_repeat && !plan->is_random && !plan->targets->record_folder)
        return SN_OK;
    if (sn_owner_set_fate(plan->owner, place.source, is_whole ? SN_FATE_KEPT : SN_FATE_MENDED,
                          error))
        return error->status;
    return sn_owner_set_fate(plan->owner, place.label_source, SN_FATE_KEPT, error);
}

/* Frames are kept only up to the first that is not. */
static sn_status judge_inputs(reuse *r, sn_error *error)
{
    const intake *in = r->sink->plan->intake;
    const bool has_frames = in->kind == INTAKE_FRAMES;
    r->count = has_frames ? (int64_t)r->history.line_count : intake_size(in);
    r->kept = calloc((size_t)r->count + 1, sizeof *r->kept);
    r->sink->is_kept = calloc((size_t)r->count + 1, sizeof *r->sink->is_kept);
    if (!r->kept || !r->sink->is_kept)
        return fail_no_memory(error);
    for (int64_t i = 0; i < r->count; i++) {
        if (judge_input(r, i, error) != SN_OK)
            return error->status;
        r->sink->is_kept[i] = r->kept[i] != NULL;
        if (has_frames && (!r->kept[i] || r->kept[i]->receipt.line != r->history.lines[i]))
            r->count = i;
    }
    return SN_OK;
}

static sn_status replay(reuse *r, int64_t in_place, sn_error *error)
{
    run_sink *sink = r->sink;
    journal_line line = { 0 };
    placement place;
    sn_status status = SN_OK;
    for (int64_t i = 0; i < in_place && status == SN_OK; i++) {
        if (journal_line_read(&line, sink->journal.stream, error) ||
            journal_line_parse(&line, error) ||
            intake_place(sink->plan->intake, i, &place, error) ||
            sn_owner_tick(sink->plan->owner, error))
            status = error->status;
        else if (!line.record)
            status = sn_fail(error, SN_BAD_FILE,
                             "%s: line %" PRId64 " cannot be read; start again with --overwrite",
                             sink->journal.path.text, i + 1);
        else
            status = sink_pass_on(sink, line.record, &place, true, error);
    }
    journal_line_release(&line);
    if (status == SN_OK && fseeko(sink->journal.stream, 0, SEEK_END) != 0)
        return sn_fail(error, SN_IO, "cannot go on at the end of %s", sink->journal.path.text);
    return status;
}

static sn_status have_intake_skip(reuse *r, int64_t in_place, sn_error *error)
{
    intake *in = r->sink->plan->intake;
    in->done_before = in_place;
    if (in->kind != INTAKE_FRAMES)
        return SN_OK;
    in->earlier_frames = calloc((size_t)in_place + 1, sizeof *in->earlier_frames);
    for (int64_t i = 0; in->earlier_frames && i < in_place; i++)
        in->earlier_frames[i] = r->kept[i]->receipt.input.content;
    return in->earlier_frames ? SN_OK : fail_no_memory(error);
}

static void report_repairs(const reuse *r)
{
    if (r->history.damaged_count > 0)
        print_warning("%s: dropped damaged lines: %" PRId64, r->history.path.text,
                      r->history.damaged_count);
    if (r->changed > 0)
        print_note("images that have changed, and run again: %" PRId64, r->changed);
    if (r->mended > 0)
        print_note(
            "images whose files are missing or not as they were written, and run again: %" PRId64,
            r->mended);
}

static sn_status go_on(reuse *r, sn_error *error)
{
    run_sink *sink = r->sink;
    run_plan *plan = sink->plan;
    const char *stem = sink->stem.text;
    bool has_documents;
    if (history_load(&r->history, stem, sink->state.format, error) ||
        check_nothing_is_lost(r, error) || check_documents(r, &has_documents, error) ||
        judge_inputs(r, error) || folders_make_way(plan, sink->is_kept, error))
        return error->status;

    const int64_t in_place = history_count_in_place(&r->history, r->kept, r->count);
    sink->was_finished = sink->earlier.is_finished && has_documents &&
                         in_place == intake_size(plan->intake) &&
                         (size_t)in_place == r->history.line_count &&
                         sink->earlier.inputs_checksum == sink->state.inputs_checksum;
    report_repairs(r);
    if ((!sink->was_finished && state_save(&sink->state, stem, error)) ||
        history_trim(&r->history, r->kept, r->count, error) || sn_owner_sweep(plan->owner, error) ||
        journal_open(&sink->journal, stem, sink->state.format, error))
        return error->status;
    const bool needs_document = !sink->was_finished || sink->state.format == SN_RESULTS_YOLO;
    if ((needs_document && sink_open_document(sink, error)) || replay(r, in_place, error))
        return error->status;
    return have_intake_skip(r, in_place, error);
}

sn_status reuse_earlier_run(run_sink *sink, sn_error *error)
{
    reuse r = { .sink = sink };
    const sn_status status = go_on(&r, error);
    history_release(&r.history);
    free(r.kept);
    return status;
}
