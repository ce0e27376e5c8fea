#include "cli/run/sink.h"

#include "cli/common/print.h"
#include "cli/run/drawing.h"

static sn_status check_files_of(run_sink *sink, const sn_record *record, sn_error *error)
{
    run_plan *plan = sink->plan;
    const run_targets *targets = plan->targets;
    sn_path stem = { "" };
    sn_status status = plan->intake->needs_stems
                           ? sn_mirror_stem(plan->intake->mirror, record, &stem, error)
                           : SN_OK;
    if (status == SN_OK && targets->draw_folder)
        status = guard_check(&plan->guard, drawing_path(plan, record, &stem).text, error);
    if (status == SN_OK && targets->records.format == SN_RESULTS_YOLO)
        status = guard_check(
            &plan->guard, path_format("%s/%s.txt", targets->records.path, stem.text).text, error);
    return status;
}

/* A refusal is better now than hours into the run. */
static sn_status check_files(run_sink *sink, sn_error *error)
{
    run_plan *plan = sink->plan;
    const run_targets *targets = plan->targets;
    sn_status status = destination_check_files(&targets->records, &plan->guard, error);
    const char *single = targets->tensors ? targets->tensors : targets->picture;
    if (status == SN_OK && single)
        status = guard_check(&plan->guard, single, error);

    const bool has_folder =
        (targets->draw_folder && path_exists(targets->draw_folder)) ||
        (targets->records.format == SN_RESULTS_YOLO && path_exists(targets->records.path));
    for (int64_t i = 0; has_folder && i < intake_size(plan->intake) && status == SN_OK; i++) {
        const sn_record record = intake_record(plan->intake, i);
        status = check_files_of(sink, &record, error);
    }
    return status;
}

/* Pictures written among the inputs would be inputs of the next run. */
static sn_status check_picture_folders(const run_plan *plan, sn_error *error)
{
    const char *folders[] = { plan->targets->draw_folder, plan->targets->crops_folder };
    for (int i = 0; i < 2; i++)
        for (int k = 1; folders[i] && k < plan->options->operand_count; k++)
            if (is_same_file(folders[i], plan->options->operands[k]))
                return sn_fail(error, SN_BAD_ARGUMENT,
                               "%s is an input; write the pictures to another folder, which may "
                               "lie inside it",
                               folders[i]);
    return SN_OK;
}

static sn_status open_document(run_sink *sink, sn_error *error)
{
    run_plan *plan = sink->plan;
    const destination *to = &plan->targets->records;
    if (!plan->targets->has_records || (sink->journal.stream && to->format == SN_RESULTS_JSONL))
        return SN_OK;
    /* The workers still add to the intake's names while a list is arriving. */
    sn_status status = SN_OK;
    if (plan->intake->kind == INTAKE_LIVE_NAMES)
        status = sn_mirror_create("", &sink->label_names, error);
    sn_mirror *mirror = sink->label_names ? sink->label_names : plan->intake->mirror;
    return status == SN_OK ? document_open(&sink->document, to, &sink->state.context, mirror,
                                           &plan->guard, error)
                           : status;
}

/* The journal is emptied first: the new state must never describe the old records. */
static sn_status open_files(run_sink *sink, sn_error *error)
{
    bool resumes = false;
    plan_identify(sink->plan, &sink->state);
    sink->stem = state_stem(&sink->plan->targets->records, sink->state.shard);
    sn_status status = resume_decide(sink, &resumes, error);
    if (status == SN_OK && !resumes)
        status = check_files(sink, error);
    if (status == SN_OK)
        status = journal_open(&sink->journal, sink->stem.text, sink->state.format, error);
    if (status == SN_OK)
        status = open_document(sink, error);
    if (status == SN_OK && resumes)
        return resume_replay(sink, error);
    if (status == SN_OK)
        status = journal_clear(&sink->journal, error);
    return status == SN_OK ? state_save(&sink->state, sink->stem.text, error) : status;
}

static sn_status open_outputs(run_sink *sink, sn_error *error)
{
    run_plan *plan = sink->plan;
    const run_targets *targets = plan->targets;
    sn_status status = check_picture_folders(plan, error);
    const bool makes_pictures = plan->recipe.task == SN_TASK_IMAGE && targets->draw_folder;
    if (status == SN_OK &&
        (makes_pictures || targets->crops_folder || sink->state.format == SN_RESULTS_YOLO))
        status = intake_claim_stems(plan->intake, error);
    if (status == SN_OK && !destination_is_stream(&targets->records))
        return open_files(sink, error);
    if (status == SN_OK)
        status = check_files(sink, error);
    return status == SN_OK ? open_document(sink, error) : status;
}

exit_status sink_open(run_sink *sink, run_plan *plan)
{
    *sink = (run_sink){ .plan = plan, .state = plan_state(plan) };
    progress_start(&sink->progress, plan->intake->kind == INTAKE_FRAMES ? "frames" : "images",
                   intake_size(plan->intake));
    const exit_status status = expect_open(plan->options, &plan->recipe, &sink->expected);
    sn_error error;
    if (status == EXIT_OK && open_outputs(sink, &error) != SN_OK)
        return report_error(&error);
    return status;
}

void sink_close(run_sink *sink)
{
    document_close(&sink->document);
    journal_close(&sink->journal);
    sn_mirror_destroy(sink->label_names);
    expect_destroy(sink->expected);
    state_release(&sink->state);
}

sn_status sink_pass_on(run_sink *sink, sn_record *record, bool is_reused, sn_error *error)
{
    /* A record does not say what kind of detector found nothing. */
    if (record->result)
        record->result->task = sink->state.context.task;
    progress_count(&sink->progress, record, is_reused);
    if (expect_add(sink->expected, record) != EXIT_OK)
        return sn_fail(error, SN_NO_MEMORY, "cannot go on comparing with --expect");
    sink->document.is_replaying = is_reused;
    return sink->document.writer ? document_add(&sink->document, record, error) : SN_OK;
}

sn_status sink_add(run_sink *sink, sn_record *record, bool is_reused, sn_error *error)
{
    sink->was_finished = false;
    const sn_status status =
        sink->journal.stream ? journal_add(&sink->journal, record, error) : SN_OK;
    return status == SN_OK ? sink_pass_on(sink, record, is_reused, error) : status;
}

sn_status sink_finish(run_sink *sink, sn_error *error)
{
    if (sink->was_finished)
        return SN_OK;
    sn_status status = sink->document.writer ? document_finish(&sink->document, error) : SN_OK;
    if (status != SN_OK || !sink->journal.stream)
        return status;
    sink->state.is_finished = true;
    sink->state.input_count = sink->plan->intake->seen;
    sink->state.inputs_checksum = sink->plan->intake->checksum;
    status = journal_finish(&sink->journal, error);
    return status == SN_OK ? state_save(&sink->state, sink->stem.text, error) : status;
}
