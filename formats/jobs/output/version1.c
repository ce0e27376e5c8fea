/* Side files of version 1, which sennet 0.1 wrote. Their state can be read as it is, but they have
 * no receipts, and the run's folders have no ledgers. */
#include <string.h>

#include "core/base/numbers.h"
#include "formats/jobs/sinks/sinks.h"

/* Never a file's digest, so that the input runs again. */
#define CHANGED_CONTENT 1

typedef struct {
    const sn_job *job;
    const sn_job_state *state;
    const sn_names *names; /* the inputs of the job at hand, if it has any */
    bool resumes;
    uint64_t id;
    sn_owner *owner;
    sn_layout layout;
    sn_results_writer *label_writer;
    sn_atomic_file receipts;
    sn_path base;
    sn_arena arena;
    sn_map recorded;      /* the names of the inputs */
    int64_t last_written; /* the date of the journal */
    bool dates_are_kept; /* some input is older than that, so this is no fresh copy of everything */

    /* Of the input at hand. */
    sn_place place;
    uint64_t file_count;
} migrator;

typedef sn_status line_visitor(migrator *m, const sn_journal_line *line, int64_t index,
                               sn_error *error);

/* A spare record's place among the inputs is unknown, and is given as -1. */
static sn_status visit_records(migrator *m, line_visitor *visit, sn_error *error)
{
    const sn_shard part = m->state->shard;
    const sn_path paths[] = { sn_state_records_path(m->job->stem.text, m->state->format),
                              sn_side_file(m->job->stem.text, SN_SPARE_SUFFIX) };
    sn_journal_line line = { 0 };
    sn_status status = SN_OK;
    for (int i = 0; i < SN_COUNT_OF(paths) && status == SN_OK; i++) {
        FILE *stream = NULL;
        status = sn_journal_open_to_read(paths[i].text, &stream, error);
        if (!stream)
            continue;
        for (int64_t index = part.index; status == SN_OK; index += part.count) {
            status = sn_journal_line_read(&line, stream, error);
            if (status != SN_OK || line.length == 0)
                break;
            status = sn_journal_line_parse(&line, error);
            if (status == SN_OK && line.record)
                status = visit(m, &line, i == 0 ? index : -1, error);
        }
        fclose(stream);
    }
    sn_journal_line_release(&line);
    return status;
}

static sn_status survey(migrator *m, const sn_journal_line *line, int64_t index, sn_error *error)
{
    const char *input = line->record->input;
    (void)index;
    if (m->recorded.count == 0)
        m->base = sn_path_format("%.*s", m->state->base_length, input);
    const sn_file_facts facts = sn_file_examine(input);
    m->dates_are_kept |= facts.kind == SN_FILE_REGULAR && facts.modified <= m->last_written;
    char *name = sn_arena_text(&m->arena, input, strlen(input));
    return name && sn_map_put_name(&m->recorded, &m->arena, name, name) ? SN_OK
                                                                        : sn_fail_no_memory(error);
}

/* ---- Inputs ---- */

static bool has_other_size(const sn_record *record)
{
    sn_image_info info;
    sn_error ignored;
    return record->result && sn_image_probe(record->input, &info, &ignored) == SN_OK &&
           (info.width != record->result->width || info.height != record->result->height);
}

/* What the input held then is unknown. It is taken to be what it holds now, unless its date or its
 * size in pixels speaks against that. */
static sn_file_mark guess_mark(const migrator *m, const sn_record *record)
{
    if (record->is_frame)
        return (sn_file_mark){ 0 };
    const sn_file_mark mark = sn_file_mark_renew(record->input, (sn_file_mark){ 0 });
    const bool is_newer = sn_file_examine(record->input).modified > m->last_written;
    const bool has_changed = mark.content && is_newer
                                 ? m->dates_are_kept || !record->result || has_other_size(record)
                                 : mark.content && has_other_size(record);
    return has_changed ? (sn_file_mark){ CHANGED_CONTENT, 0 } : mark;
}

/* ---- Files ---- */

static sn_status adopt(void *context, sn_output_folder *folder, const char *name, sn_error *error)
{
    migrator *m = context;
    m->file_count++;
    return sn_owner_adopt(folder, name, m->place.source, NULL, m->state->is_finished, error);
}

static sn_status adopt_if_recorded_value(void *context, sn_output_folder *folder, const char *name,
                                         sn_error *error)
{
    return sn_path_ends_with(name, ".pb") ? adopt(context, folder, name, error) : SN_OK;
}

/* A label is known to the byte, so one that the user has corrected stays theirs. */
static sn_status adopt_label(void *context, const char *text, sn_error *error)
{
    migrator *m = context;
    const sn_content content = { (int64_t)strlen(text), sn_digest_bytes(0, text, strlen(text)) };
    return sn_owner_adopt(m->layout.folders[SN_FOLDER_LABELS], sn_layout_label_name(&m->place).text,
                          m->place.label_source, &content, m->state->is_finished, error);
}

static sn_status adopt_files_of(migrator *m, sn_record *record, sn_error *error)
{
    sn_output_folder *const *folders = m->layout.folders;
    const sn_result *result = record->result;
    sn_status status =
        sn_layout_visit_names(&m->layout, &m->place, adopt_if_recorded_value, m, error);
    if (status == SN_OK && folders[SN_FOLDER_DRAW])
        status = adopt(m, folders[SN_FOLDER_DRAW], m->place.drawing.text, error);
    for (int i = 0; folders[SN_FOLDER_CROPS] && i < result->detection_count && status == SN_OK; i++)
        status = adopt(m, folders[SN_FOLDER_CROPS],
                       sn_crop_name(&m->layout, &m->place, &result->detections[i], i).text, error);
    if (status == SN_OK && m->label_writer)
        status = sn_results_writer_add(m->label_writer, record, error);
    return status;
}

static sn_status migrate_record(migrator *m, const sn_journal_line *line, int64_t index,
                                sn_error *error)
{
    sn_record *record = line->record;
    m->file_count = 0;
    sn_status status = sn_layout_place(&m->layout, record, record->is_frame ? record->frame : index,
                                       &m->place, error);
    if (status == SN_OK && record->result)
        status = adopt_files_of(m, record, error);
    if (status != SN_OK || !m->resumes)
        return status;
    const sn_receipt r = {
        .line = sn_digest_bytes(0, line->text, line->length),
        .name = sn_receipt_name(record),
        .source = m->place.source,
        .input = guess_mark(m, record),
        .file_count = m->file_count,
        .has_failed = !record->result,
    };
    sn_receipt_write(m->receipts.stream, &r);
    return SN_OK;
}

/* The workers wrote their images before the records. 0.1 had made sure at its start that the names
 * of its drawings were free, but it knew nothing of an input that has come since. */
static sn_status adopt_unrecorded(migrator *m, sn_error *error)
{
    const sn_shard part = m->state->shard;
    sn_status status = SN_OK;
    for (int64_t i = part.index; i < m->names->count && status == SN_OK; i += part.count) {
        const sn_record record = { .input = sn_names_at(m->names, i) };
        const bool is_new = m->names->count != m->state->input_count &&
                            sn_file_examine(record.input).modified > m->last_written;
        if (is_new || sn_map_get_name(&m->recorded, record.input))
            continue;
        status = sn_layout_place(&m->layout, &record, i, &m->place, error);
        if (status == SN_OK)
            status = sn_layout_visit_names(&m->layout, &m->place, adopt, m, error);
    }
    return status;
}

static sn_status adopt_unrecorded_frames(migrator *m, sn_error *error)
{
    enum { MOST_FRAMES_AHEAD = 4096 };
    const sn_shard part = m->state->shard;
    int64_t frame = m->recorded.count > 0 ? m->place.index + part.count : part.index;
    sn_status status = SN_OK;
    for (int i = 0; i < MOST_FRAMES_AHEAD && status == SN_OK; i++, frame += part.count) {
        const sn_record record = { .input = "-", .is_frame = true, .frame = frame };
        status = sn_layout_place(&m->layout, &record, frame, &m->place, error);
        if (status == SN_OK)
            status = sn_layout_visit_names(&m->layout, &m->place, adopt, m, error);
    }
    return status;
}

/* 0.1 called them .HASH.part for images, and .NAME.txt.partial for labels. */
static sn_status remove_temporaries(void *context, const char *path, const sn_folder *folder,
                                    bool *descend, sn_error *error)
{
    sn_arena arena = { 0 };
    sn_folder hidden;
    (void)context;
    (void)folder;
    *descend = true;
    sn_status status = sn_folder_list_starting(path, ".", &arena, &hidden, error);
    for (int i = 0; status == SN_OK && i < hidden.count; i++) {
        const char *name = hidden.entries[i].name + 1;
        const bool is_image =
            strspn(name, "0123456789abcdef") == 16 && strcmp(name + 16, ".part") == 0;
        if (is_image || sn_path_ends_with(name, ".txt.partial"))
            status = sn_file_remove(hidden.entries[i].path, error);
    }
    sn_arena_clear(&arena);
    return status;
}

static sn_status clear_up_after_kill(migrator *m, sn_error *error)
{
    sn_status status = m->state->context.has_frames ? adopt_unrecorded_frames(m, error)
                                                    : adopt_unrecorded(m, error);
    for (int kind = 0; kind < SN_FOLDER_KINDS && status == SN_OK; kind++)
        if (m->layout.folders[kind])
            status =
                sn_folder_walk(m->layout.wanted.paths[kind], NULL, remove_temporaries, NULL, error);
    sn_path paths[SN_MOST_DOCUMENT_FILES];
    const int count = sn_outlet_files(&(sn_outlet){ m->job->to.path, m->state->format }, paths);
    for (int i = 0; i < count && status == SN_OK; i++) {
        const char *path = paths[i].text, *name = sn_path_name(path);
        status = sn_file_remove(
            sn_path_format("%.*s.%.230s.partial", (int)(name - path), path, name).text, error);
    }
    return status;
}

/* ---- The whole ---- */

/* Only the folders that both the run and this command name. */
static sn_status open_folders(migrator *m, sn_error *error)
{
    const sn_job_state *state = m->state;
    sn_layout_options options = m->job->layout.wanted;
    options.base = m->recorded.count > 0 ? m->base.text : options.base;
    options.labels = state->context.labels;
    options.draws_model_image = state->context.task == SN_TASK_IMAGE;
    for (int kind = 0; kind < SN_FOLDER_KINDS && !m->resumes; kind++) {
        const char *flag = sn_folder_sinks[kind]->flag;
        const char *then = flag ? sn_identity_get(state->extras, flag) : options.paths[kind];
        if (!then || !options.paths[kind] || !sn_files_are_same(then, options.paths[kind]))
            options.paths[kind] = NULL;
    }
    if (sn_owner_create(false, &m->owner, error) || sn_layout_open(&m->layout, &options, error))
        return error->status;
    sn_owner_start(m->owner, &(sn_owner_job){ .id = m->id,
                                              .shard_index = state->shard.index,
                                              .shard_count = state->shard.count,
                                              .can_resume = true });
    const sn_status status = sn_layout_attach(&m->layout, m->owner, error);
    if (status != SN_OK || !options.paths[SN_FOLDER_LABELS])
        return status;
    sn_results_context context = state->context;
    context.yolo_scores = sn_identity_get(state->extras, "--yolo-scores") != NULL;
    const sn_results_target target = { .put_labels = adopt_label, .context = m };
    return sn_results_writer_create(SN_RESULTS_YOLO, &context, &target, &m->label_writer, error);
}

/* Names were given out over all shards, of which the records show only one. */
static sn_status claim_names_of_all_shards(migrator *m, sn_error *error)
{
    sn_status status = SN_OK;
    for (int64_t i = 0; m->state->shard.count > 1 && i < m->names->count && status == SN_OK; i++)
        status = sn_layout_place(&m->layout, &(sn_record){ .input = sn_names_at(m->names, i) }, i,
                                 &m->place, error);
    return status;
}

static sn_status migrate_files(migrator *m, sn_error *error)
{
    const sn_path receipts = sn_side_file(m->job->stem.text, SN_RECEIPTS_SUFFIX);
    if (visit_records(m, survey, error) || open_folders(m, error) ||
        claim_names_of_all_shards(m, error) ||
        sn_owner_open_named(receipts.text, &m->receipts, error) ||
        visit_records(m, migrate_record, error))
        return error->status;
    if (!m->state->is_finished && clear_up_after_kill(m, error) != SN_OK)
        return error->status;
    if (sn_owner_flush(m->owner, error) != SN_OK)
        return error->status;
    return sn_file_sync(m->receipts.stream, receipts.text, error);
}

sn_status sn_job_migrate(sn_job *job, bool resumes, sn_error *error)
{
    sn_job_state *state = &job->earlier;
    const sn_path journal_path = sn_state_records_path(job->stem.text, state->format);
    migrator m = {
        .job = job,
        .state = state,
        .names = job->source ? &job->source->names : &(sn_names){ 0 },
        .resumes = resumes,
        .id = sn_owner_job_id(job->stem.text, 0),
        .last_written = sn_file_examine(journal_path.text).modified,
    };
    /* A run of 0.1 that is still going holds a lock on its journal, and no other. */
    FILE *lock = NULL;
    sn_status status = sn_file_is_regular(journal_path.text)
                           ? sn_journal_lock(journal_path.text, &lock, error)
                           : SN_OK;
    if (status == SN_OK)
        status = migrate_files(&m, error);
    status = sn_atomic_file_close(&m.receipts, status, error);
    state->job = sn_layout_has_folders(&m.layout) ? m.id : 0;

    /* An unfinished run had been allowed to replace these. A finished one's are held to its
     * records. */
    sn_path paths[SN_MOST_DOCUMENT_FILES];
    const int count = sn_outlet_files(&(sn_outlet){ job->to.path, state->format }, paths);
    for (int i = 0;
         i < count && state->format != SN_RESULTS_JSONL && (!state->is_finished || !resumes); i++)
        sn_content_of_file(paths[i].text, &state->documents[i]);
    if (status == SN_OK)
        status = sn_state_save(state, job->stem.text, error);

    sn_results_writer_destroy(m.label_writer);
    sn_layout_close(&m.layout);
    sn_owner_destroy(m.owner);
    sn_arena_clear(&m.arena);
    if (lock)
        fclose(lock);
    return status;
}
