#include "cli/run/sink.h"

#include <inttypes.h>
#include <stdlib.h>

#include "cli/results/takeover.h"
#include "cli/run/folders.h"
#include "cli/terminal/print.h"

sn_status sink_open_document(run_sink *sink, sn_error *error)
{
    run_plan *plan = sink->plan;
    const destination *to = &plan->targets->records;
    if (!plan->targets->has_records || (sink->journal.stream && to->format == SN_RESULTS_JSONL))
        return SN_OK;
    return document_open(&sink->document, to, &sink->state.context, plan->owner,
                         plan->layout.folders[FOLDER_LABELS], error);
}

/* The old records go first, as the new state must never describe them. The old state goes last, as
 * only it tells whose files are stale. An old document stays until the new one is complete. */
static sn_status start_afresh(run_sink *sink, sn_error *error)
{
    run_plan *plan = sink->plan;
    const destination *to = &plan->targets->records;
    const char *stem = sink->stem.text;
    if (folders_make_way(plan, NULL, error) ||
        takeover_clear_records(plan->owner, to, stem, sink->earlier.version ? &sink->earlier : NULL,
                               error))
        return error->status;

    sn_path paths[MOST_DOCUMENT_FILES];
    const int count = destination_files(to, paths);
    char target[SN_PATH_MAX];
    if (to->format == SN_RESULTS_JSONL && sn_path_follow(to->path, target) &&
        sn_owner_remove_named(plan->owner, target, error) != SN_OK)
        return error->status;
    for (int i = 0; i < count; i++)
        sn_content_of_file(paths[i].text, &sink->state.documents[i]);

    if (sn_owner_sweep(plan->owner, error) || state_save(&sink->state, stem, error) ||
        journal_open(&sink->journal, stem, to->format, error))
        return error->status;
    return sink_open_document(sink, error);
}

static sn_status open_job(run_sink *sink, sn_error *error)
{
    run_plan *plan = sink->plan;
    const destination *to = &plan->targets->records;
    sn_owner_job ownership;
    sink->stem = state_stem(to, sink->state.shard);
    if (takeover_reserve(plan->owner, to, sink->stem.text, error) ||
        resume_decide(sink, &ownership, error))
        return error->status;
    /* Until every shard of a run of version 1 has been resumed, not all its files are in ledgers.
     */
    const bool may_lack_ledgers =
        ownership.resumes && sink->state.checksums == CHECKSUM_OF_VERSION_1;
    if (folders_start(plan, &ownership, !may_lack_ledgers, error) != SN_OK)
        return error->status;
    return ownership.resumes ? reuse_earlier_run(sink, error) : start_afresh(sink, error);
}

static sn_status open_stream(run_sink *sink, sn_error *error)
{
    run_plan *plan = sink->plan;
    const sn_owner_job ownership = folders_job_of_stream(plan->options, plan->intake);
    if (targets_reserve_single_file(plan->targets, plan->owner, error) ||
        folders_start(plan, &ownership, true, error) || folders_make_way(plan, NULL, error) ||
        sn_owner_sweep(plan->owner, error))
        return error->status;
    return sink_open_document(sink, error);
}

exit_status sink_open(run_sink *sink, run_plan *plan)
{
    *sink = (run_sink){ .plan = plan, .state = plan_state(plan) };
    progress_start(&sink->progress, plan->intake->kind == INTAKE_FRAMES ? "frames" : "images",
                   intake_size(plan->intake));
    const exit_status outcome = expect_open(plan->options, &plan->recipe, &sink->expected);
    if (outcome != EXIT_OK)
        return outcome;
    sn_error error;
    sn_status status = folders_plan(plan, &error);
    if (status == SN_OK)
        status = destination_is_stream(&plan->targets->records) ? open_stream(sink, &error)
                                                                : open_job(sink, &error);
    return status == SN_OK ? EXIT_OK : report_error(&error);
}

void sink_close(run_sink *sink)
{
    document_close(&sink->document);
    journal_close(&sink->journal);
    expect_destroy(sink->expected);
    state_release(&sink->state);
    state_release(&sink->earlier);
    free(sink->is_kept);
}

sn_status sink_pass_on(run_sink *sink, sn_record *record, const placement *place, bool is_reused,
                       sn_error *error)
{
    /* A record does not say what kind of detector found nothing. */
    if (record->result)
        record->result->task = sink->state.context.task;
    if (sink->document.writer && document_add(&sink->document, record, place, error) != SN_OK)
        return error->status;
    progress_count(&sink->progress, record, is_reused);
    if (expect_add(sink->expected, record) != EXIT_OK)
        return sn_fail(error, SN_NO_MEMORY, "cannot go on comparing with --expect");
    return SN_OK;
}

bool sink_has_saved(const run_sink *sink, const job *next)
{
    const intake *in = sink->plan->intake;
    return sink->is_kept && in->kind == INTAKE_NAMES &&
           sink->is_kept[next->place.index / in->shard.count];
}

/* The journal comes last, so that a record in it has all its files claimed. */
sn_status sink_add(run_sink *sink, job *done, sn_error *error)
{
    journal_line saved = { 0 };
    receipt r = { .source = done->place.source,
                  .input = done->mark,
                  .file_count = done->file_count };
    sn_status status =
        done->is_saved ? journal_read_spare(&sink->journal, &saved, &r, error) : SN_OK;
    sn_record *record = done->is_saved ? saved.record : &done->record;
    if (status == SN_OK)
        status = sink_pass_on(sink, record, &done->place, done->is_saved, error);
    if (status == SN_OK && sink->journal.stream)
        status = journal_add(&sink->journal, record, r, error);
    journal_line_release(&saved);
    return status;
}

static void report_ceded_files(run_sink *sink)
{
    const char *first;
    const int64_t count = sn_owner_count_ceded(sink->plan->owner, &first);
    progress_hide(&sink->progress);
    if (count == 1)
        print_warning("%s is not as sennet wrote it, and is left as it is", first);
    else if (count > 1)
        print_warning("%s and %" PRId64
                      " more files are not as sennet wrote them, and are left as they are",
                      first, count - 1);
}

sn_status sink_finish(run_sink *sink, sn_error *error)
{
    document *doc = &sink->document;
    const intake *in = sink->plan->intake;
    if (sn_owner_flush(sink->plan->owner, error) || (doc->writer && document_end(doc, error)))
        return error->status;
    report_ceded_files(sink);
    if (sink->was_finished)
        return SN_OK;
    for (int i = 0; i < MOST_DOCUMENT_FILES && doc->files[i].stream; i++)
        sn_content_of_file(doc->files[i].temporary, &sink->state.documents[i]);
    if (document_place(doc, error) != SN_OK)
        return error->status;
    if (!sink->journal.stream)
        return SN_OK;
    sink->state.is_finished = true;
    sink->state.input_count = in->seen;
    sink->state.inputs_checksum = intake_checksum(in, sink->state.checksums);
    const sn_status status = journal_finish(&sink->journal, error);
    return status == SN_OK ? state_save(&sink->state, sink->stem.text, error) : status;
}
