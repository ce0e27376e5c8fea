/* Going on with an earlier run. A record is kept if its line is whole, its input is unchanged, and
 * its files are in order. journal.h tells how the records are kept safe meanwhile. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/sort.h"
#include "formats/image/pages.h"
#include "formats/jobs/output/history.h"
#include "formats/jobs/sinks/sinks.h"

typedef struct {
    sn_job *job;
    sn_history history;
    sn_saved_record **kept; /* the records of each input in turn; NULL for one without any */
    int64_t kept_count, capacity;
    int64_t count; /* of the inputs */
    int64_t *ends; /* for each: where its records end in `kept` */
    int64_t changed, mended;
} reuse;

/* `position` counts this shard's inputs. */
static int64_t index_at(const sn_job *job, int64_t position)
{
    return position * job->shard.count + job->shard.index;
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
                   r->job->to.path, input);
}

static sn_status find_unlisted(const reuse *r, const uint64_t *listed, size_t count,
                               sn_error *error)
{
    const sn_history *h = &r->history;
    for (int64_t i = 0; i < h->unvouched.count; i++) {
        const uint64_t name =
            sn_receipt_name(&(sn_record){ .input = sn_names_at(&h->unvouched, i) });
        if (!bsearch(&name, listed, count, sizeof name, compare_numbers))
            return refuse_unlisted(r, sn_names_at(&h->unvouched, i), error);
    }
    for (size_t i = 0; i < h->count; i++) {
        const sn_receipt *found = &h->records[i].receipt;
        if (found->has_failed || found->frame > 0 ||
            bsearch(&found->name, listed, count, sizeof *listed, compare_numbers))
            continue;
        sn_journal_line line = { 0 };
        if (sn_history_read(h, &h->records[i], &line, error) == SN_OK &&
            sn_journal_line_parse(&line, error) == SN_OK)
            refuse_unlisted(r, line.record ? line.record->input : "an image", error);
        sn_journal_line_release(&line);
        return error->status;
    }
    return SN_OK;
}

/* More often than not, a drive is missing or a path is spelt differently. */
static sn_status check_still_listed(const reuse *r, sn_error *error)
{
    const sn_names *names = &r->job->source->names;
    const size_t count = (size_t)names->count;
    uint64_t *listed = calloc(count + 1, sizeof *listed);
    if (!listed)
        return sn_fail_no_memory(error);
    for (size_t i = 0; i < count; i++)
        listed[i] = sn_receipt_name(&(sn_record){ .input = sn_names_at(names, (int64_t)i) });
    sn_sort(listed, count, sizeof *listed, compare_numbers);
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
    const sn_outlet *to = &r->job->to;
    const sn_history *h = &r->history;
    if (r->job->overwrites)
        return SN_OK;
    if (to->format == SN_RESULTS_JSONL && (h->edited || h->is_foreign))
        return refuse_changed(
            to->path, h->edited ? sn_phrase_format(", in the record of %s", h->edited).text : "",
            error);
    return r->job->source->kind->has_frames ? SN_OK : check_still_listed(r, error);
}

/* ---- The document ---- */

/* Writes the journal's records as the document that the earlier run made of them. */
static sn_status write_earlier_document(reuse *r, sn_document *doc, sn_path *base, sn_error *error)
{
    const sn_job *job = r->job;
    FILE *stream = r->history.stream;
    sn_results_context context = job->earlier.context;
    context.base = base->text;
    sn_journal_line line = { 0 };
    sn_status status = sn_document_open(doc, &job->to, &context, job->owner, NULL, error);
    if (stream)
        rewind(stream);
    while (stream && status == SN_OK &&
           (status = sn_journal_line_read(&line, stream, error)) == SN_OK && line.length) {
        status = sn_journal_line_parse(&line, error);
        if (!line.record)
            continue;
        if (!base->text[0])
            *base = sn_path_format("%.*s", job->earlier.base_length, line.record->input);
        if (line.record->result)
            line.record->result->task = context.task;
        status = sn_document_add(doc, line.record, NULL, error);
    }
    sn_journal_line_release(&line);
    return status == SN_OK ? sn_document_end(doc, error) : status;
}

/* A document that is missing or cut short is written again. One with other changes is the user's.
 */
static sn_status check_documents(reuse *r, bool *are_intact, sn_error *error)
{
    sn_job *job = r->job;
    const sn_outlet *to = &job->to;
    sn_path paths[SN_MOST_DOCUMENT_FILES], base = { "" };
    const int count = to->format == SN_RESULTS_JSONL ? 0 : sn_outlet_files(to, paths);
    sn_document earlier = { 0 };
    sn_status status = SN_OK;
    *are_intact = true;
    for (int i = 0; i < count && status == SN_OK; i++) {
        sn_content found = { 0 };
        const bool is_there = sn_content_of_file(paths[i].text, &found);
        if (is_there && sn_contents_equal(found, job->state.documents[i]))
            continue;
        *are_intact = false;
        job->state.documents[i] = found;
        if (!sn_file_exists(paths[i].text) || r->job->overwrites)
            continue;
        if (!earlier.writer)
            status = write_earlier_document(r, &earlier, &base, error);
        if (status == SN_OK &&
            (!is_there || !sn_is_start_of(paths[i].text, earlier.files[i].temporary, false)))
            status = refuse_changed(paths[i].text, "", error);
    }
    sn_document_close(&earlier);
    return status;
}

/* ---- The records ---- */

static bool input_is_unchanged(reuse *r, const sn_record *record, sn_receipt *saved)
{
    if (record->is_frame && !sn_record_is_of_video(record))
        return !saved->has_failed || saved->input.content != 0;
    const sn_file_mark now =
        sn_file_mark_renew(sn_page_from_name(record->input).file.text, saved->input);
    if (now.content == 0 && !saved->has_failed) {
        /* A pipe may hold anything now. A file that is out of reach may be on a missing drive. */
        const bool is_out_of_reach =
            !sn_file_exists(record->input) || sn_file_is_regular(record->input);
        return saved->input.content != 0 && is_out_of_reach && !r->job->overwrites;
    }
    if (now.content != saved->input.content)
        return false;
    r->history.has_new_marks |= now.stamp != saved->input.stamp;
    saved->input = now;
    return true;
}

static sn_status keep(reuse *r, sn_saved_record *saved, sn_error *error)
{
    if (r->kept_count == r->capacity) {
        const int64_t capacity = 2 * r->capacity + 256;
        sn_saved_record **kept = realloc(r->kept, (size_t)capacity * sizeof(sn_saved_record *));
        if (!kept)
            return sn_fail_no_memory(error);
        r->kept = kept;
        r->capacity = capacity;
    }
    r->kept[r->kept_count++] = saved;
    return SN_OK;
}

/* Whether the place has its `count` files. */
static sn_status judge_files(reuse *r, const sn_place *place, int64_t count, bool *is_whole,
                             sn_error *error)
{
    sn_job *job = r->job;
    *is_whole = true;
    if (!place->is_repeat && sn_owner_inspect(job->owner, place->source, count, is_whole, error))
        return error->status;
    r->mended += !*is_whole;
    if (place->is_repeat && !job->layout.wanted.is_random && !job->folders[SN_FOLDER_RECORD])
        return SN_OK;
    if (sn_owner_set_fate(job->owner, place->source, *is_whole ? SN_FATE_KEPT : SN_FATE_MENDED,
                          error))
        return error->status;
    return sn_owner_set_fate(job->owner, place->label_source, SN_FATE_KEPT, error);
}

/* Gives the saved record if it still holds, or else NULL. A video's later frames go by `first`. */
static sn_status judge_record(reuse *r, const sn_record *record, int64_t index,
                              const sn_saved_record *first, sn_saved_record **out, sn_error *error)
{
    sn_job *job = r->job;
    sn_place place;
    *out = NULL;
    if (sn_layout_place(&job->layout, record, index, &place, error) != SN_OK)
        return error->status;
    sn_saved_record *saved = sn_history_find(&r->history, place.source);
    if (!saved || (saved->receipt.has_failed && job->retries_failed))
        return SN_OK;
    if (first ? saved->receipt.input.content != first->receipt.input.content
              : !input_is_unchanged(r, record, &saved->receipt)) {
        r->changed += !job->source->kind->has_frames;
        return SN_OK;
    }
    bool is_whole;
    const sn_status status =
        judge_files(r, &place, (int64_t)saved->receipt.file_count, &is_whole, error);
    *out = is_whole ? saved : NULL;
    return status;
}

static int count_videos_written(const sn_job *job)
{
    int count = 0;
    for (int kind = 0; kind < SN_FOLDER_KINDS; kind++)
        count += job->folders[kind] && sn_folder_sinks[kind]->paint;
    return count;
}

/* Records do not hold the images that a model makes. */
static bool can_paint_from_records(const sn_job *job)
{
    const sn_recipe *recipe = job->pipeline->stages[0].recipe;
    return recipe->task != SN_TASK_IMAGE && !sn_recipe_has_head(recipe, "semantic");
}

/* A video keeps its frames up to the first that it cannot, as tracks depend on all before them. A
 * drawing that is not whole is made again, from the records as far as they go. */
static sn_status judge_video(reuse *r, int64_t position, sn_error *error)
{
    sn_job *job = r->job;
    const int64_t index = index_at(job, position), start = r->kept_count;
    sn_record record = sn_job_record_at(job, index);
    record.is_frame = true;
    sn_saved_record *saved;
    bool has_results = false;
    do {
        const sn_saved_record *first = record.frame > 0 ? r->kept[start] : NULL;
        if (judge_record(r, &record, index, first, &saved, error) ||
            (saved && keep(r, saved, error)))
            return error->status;
        has_results |= saved && !saved->receipt.has_failed;
        if (saved)
            record.frame =
                saved->receipt.next_frame > record.frame ? saved->receipt.next_frame : INT64_MAX;
    } while (saved && record.frame < INT64_MAX);

    sn_place place;
    if (saved && (sn_job_place_at(job, index, &place, error) ||
                  judge_files(r, &place, has_results ? count_videos_written(job) : 0,
                              &job->is_kept[position], error)))
        return error->status;
    if (!job->is_kept[position] && count_videos_written(job) > 0 && !can_paint_from_records(job))
        r->kept_count = start;
    else
        job->first_new_frames[position] = record.frame;
    return SN_OK;
}

static sn_status judge_input(reuse *r, int64_t position, sn_error *error)
{
    sn_job *job = r->job;
    const sn_record record = sn_job_record_at(job, index_at(job, position));
    const int64_t start = r->kept_count;
    if (job->source->videos && sn_path_is_video(record.input) && judge_video(r, position, error))
        return error->status;
    if (r->kept_count > start)
        return SN_OK;
    /* A video that could not be opened has one record, as an image has. */
    sn_saved_record *saved;
    if (judge_record(r, &record, index_at(job, position), NULL, &saved, error) != SN_OK)
        return error->status;
    job->is_kept[position] = saved != NULL;
    return keep(r, saved, error);
}

/* The frames of a stream are kept only up to the first that is not. */
static sn_status judge_inputs(reuse *r, sn_error *error)
{
    sn_job *job = r->job;
    const bool has_frames = job->source->kind->has_frames;
    r->count = has_frames ? (int64_t)r->history.line_count
                          : sn_shard_size(job->shard, job->source->names.count);
    r->ends = calloc((size_t)r->count + 1, sizeof *r->ends);
    job->is_kept = calloc((size_t)r->count + 1, sizeof *job->is_kept);
    job->first_new_frames = calloc((size_t)r->count + 1, sizeof *job->first_new_frames);
    if (!r->ends || !job->is_kept || !job->first_new_frames)
        return sn_fail_no_memory(error);
    for (int64_t i = 0; i < r->count; i++) {
        if (judge_input(r, i, error) != SN_OK)
            return error->status;
        r->ends[i] = r->kept_count;
        if (has_frames && (!r->kept[i] || r->kept[i]->receipt.line != r->history.lines[i]))
            r->count = r->kept_count = i;
    }
    return SN_OK;
}

/* The first inputs that are done, and all of whose records lie in their place. */
static int64_t count_inputs_in_place(const reuse *r)
{
    const int64_t records = sn_history_count_in_place(&r->history, r->kept, r->kept_count);
    int64_t count = 0;
    while (count < r->count && r->job->is_kept[count] && r->ends[count] <= records)
        count++;
    return count;
}

static sn_status replay(reuse *r, int64_t record_count, sn_error *error)
{
    sn_job *job = r->job;
    sn_journal_line line = { 0 };
    sn_place place;
    sn_status status = SN_OK;
    for (int64_t i = 0, position = 0; i < record_count && status == SN_OK; i++) {
        position += i == r->ends[position];
        if (sn_journal_line_read(&line, job->journal.stream, error) ||
            sn_journal_line_parse(&line, error) || sn_owner_tick(job->owner, error))
            status = error->status;
        else if (!line.record)
            status = sn_fail(error, SN_BAD_FILE,
                             "%s: line %" PRId64 " cannot be read; start again with --overwrite",
                             job->journal.path.text, i + 1);
        else
            status =
                sn_layout_place(&job->layout, line.record, index_at(job, position), &place, error);
        if (status == SN_OK)
            status = sn_job_pass_on(job, line.record, &place, true, error);
    }
    sn_journal_line_release(&line);
    if (status == SN_OK && fseeko(job->journal.stream, 0, SEEK_END) != 0)
        return sn_fail(error, SN_IO, "cannot go on at the end of %s", job->journal.path.text);
    return status;
}

/* A frame can only be compared when it comes. */
static sn_status note_earlier_frames(const reuse *r, sn_error *error)
{
    sn_job *job = r->job;
    job->earlier_frames = calloc((size_t)job->done_before + 1, sizeof *job->earlier_frames);
    for (int64_t i = 0; job->earlier_frames && i < job->done_before; i++)
        job->earlier_frames[i] = r->kept[i]->receipt.input.content;
    return job->earlier_frames ? SN_OK : sn_fail_no_memory(error);
}

static void report_repairs(const reuse *r)
{
    if (r->history.damaged_count > 0)
        r->job->messages->warning("%s: dropped damaged lines: %" PRId64, r->history.path.text,
                                  r->history.damaged_count);
    if (r->changed > 0)
        r->job->messages->note("images that have changed, and run again: %" PRId64, r->changed);
    if (r->mended > 0)
        r->job->messages->note(
            "images whose files are missing or not as they were written, and run again: %" PRId64,
            r->mended);
}

static sn_status go_on(reuse *r, sn_error *error)
{
    sn_job *job = r->job;
    const char *stem = job->stem.text;
    bool has_documents;
    if (sn_history_load(&r->history, stem, job->state.format, error) ||
        check_nothing_is_lost(r, error) || check_documents(r, &has_documents, error) ||
        judge_inputs(r, error) || sn_job_make_way(job, error))
        return error->status;

    const int64_t done = count_inputs_in_place(r);
    const int64_t in_place = done > 0 ? r->ends[done - 1] : 0;
    job->was_finished = job->earlier.is_finished && has_documents &&
                        !job->source->kind->is_stream && done == r->count &&
                        (size_t)in_place == r->history.line_count &&
                        job->earlier.inputs_checksum == job->state.inputs_checksum;
    report_repairs(r);
    if ((!job->was_finished && sn_state_save(&job->state, stem, error)) ||
        sn_history_trim(&r->history, r->kept, r->kept_count, in_place, error) ||
        sn_owner_sweep(job->owner, error) ||
        sn_journal_open(&job->journal, stem, job->state.format, error))
        return error->status;
    const bool needs_document = !job->was_finished || job->state.format == SN_RESULTS_YOLO;
    if ((needs_document && sn_job_open_document(job, error)) || replay(r, in_place, error))
        return error->status;
    job->done_before = done;
    return job->source->kind->has_frames ? note_earlier_frames(r, error) : SN_OK;
}

sn_status sn_job_reuse(sn_job *job, sn_error *error)
{
    reuse r = { .job = job };
    const sn_status status = go_on(&r, error);
    sn_history_release(&r.history);
    free(r.kept);
    free(r.ends);
    return status;
}
