#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/sys/machine.h"
#include "formats/jobs/sinks/sinks.h"

#define FILES_READ_AHEAD 16

_Static_assert(SN_FOLDER_KINDS <= SN_MOST_OUTPUT_FOLDERS, "a source must know every folder");

static bool has_images(const sn_job *job)
{
    return job->source->samples.decode != NULL;
}

sn_record sn_job_record_at(const sn_job *job, int64_t index)
{
    if (job->source->kind->has_frames)
        return (sn_record){ .input = "-", .is_frame = true, .frame = index };
    return (sn_record){ .input = sn_names_at(&job->source->names, index) };
}

sn_status sn_job_place_at(sn_job *job, int64_t index, sn_place *out, sn_error *error)
{
    const sn_record record = sn_job_record_at(job, index);
    return sn_layout_place(&job->layout, &record, index, out, error);
}

/* ---- Opening ---- */

sn_status sn_job_open_source(const sn_job *job, sn_image_source *source, sn_error *error)
{
    /* Resuming compares the whole list with the earlier results. */
    source->wanted.needs_all_names = job->resumes;
    source->wanted.extensions = job->inherited.extensions;
    for (int kind = 0; kind < SN_FOLDER_KINDS; kind++)
        if (sn_folder_sinks[kind]->writes_images)
            source->wanted.outputs[kind] = job->folders[kind];
    return sn_source_open(source, error);
}

static sn_job_state state_at_start(const sn_job *job)
{
    const sn_image_source *source = job->source;
    const sn_stage *stages = job->pipeline->stages;
    const sn_recipe *recipe = stages[0].recipe;
    return (sn_job_state){
        .input_count = source->kind->is_stream ? -1 : source->names.count,
        .base_length = (int)strlen(source->base.text),
        .shard = job->shard,
        .format = job->to.format,
        .extensions = source->searched,
        .second_labels = recipe->stage_count > 0 ? recipe->stages[0].recipe->labels : (sn_labels){ 0 },
        .context = {
            .task = stages[0].recipe->task,
            .labels = stages[0].recipe->labels,
            .model = sn_path_name(stages[0].path),
            .base = source->base.text,
            .classes_are_ids = stages[0].recipe->classes_are_ids,
            .has_frames = source->kind->has_frames,
            .has_videos = source->video_count > 0,
            .has_tracks = job->tracker != NULL,
            .later_fields = sn_later_fields(recipe),
            .yolo_scores = job->yolo_scores,
        },
    };
}

/* A job without side files is the same as an earlier one if it is given the same inputs. */
static uint64_t id_by_inputs(const sn_job *job)
{
    const sn_image_source *source = job->source;
    const sn_source_options *wanted = &source->wanted;
    uint64_t id = sn_digest_bytes(0, &job->shard, sizeof job->shard);
    sn_arena arena = { 0 };
    for (int i = 0; i < wanted->operand_count; i++) {
        const char *path = wanted->operands[i];
        sn_error ignored;
        sn_path_resolve(wanted->operands[i], &arena, &path, &ignored);
        id = sn_digest_text(id, path);
    }
    sn_arena_clear(&arena);
    const bool goes_by_names = has_images(job) && (wanted->operand_count == 0 || wanted->list);
    for (int64_t i = 0; goes_by_names && i < source->names.count; i++)
        id = sn_digest_text(id, sn_names_at(&source->names, i));
    /* Nothing tells what a live list will hold. */
    return source->samples.is_live ? sn_digest_number(id, sn_machine_random()) : id;
}

static sn_status open_without_journal(sn_job *job, sn_error *error)
{
    const char *single = job->tensors ? job->tensors : job->video ? job->video : job->image;
    const uint64_t id = id_by_inputs(job);
    const sn_owner_job ownership = {
        .id = id,
        .replaced = job->overwrites ? id : 0,
        .shard_index = job->shard.index,
        .shard_count = job->shard.count,
    };
    if (single && (sn_owner_reserve(job->owner, single, error) ||
                   sn_owner_check_free(job->owner, single, error)))
        return error->status;
    if (sn_job_begin_takeover(job, error) || sn_job_start_folders(job, &ownership, true, error))
        return error->status;
    return sn_job_make_way(job, error);
}

sn_status sn_job_open_document(sn_job *job, sn_error *error)
{
    if (!job->has_records || (job->journal.stream && job->to.format == SN_RESULTS_JSONL))
        return SN_OK;
    return sn_document_open(&job->document, &job->to, &job->state.context, job->owner,
                            job->layout.folders[SN_FOLDER_LABELS], error);
}

static sn_status begin_writing(sn_job *job, sn_error *error)
{
    const sn_status status = sn_owner_sweep(job->owner, error);
    return status == SN_OK ? sn_job_open_document(job, error) : status;
}

static bool is_wanted(const sn_job *job, int64_t index)
{
    return index % job->shard.count == job->shard.index &&
           index / job->shard.count >= job->done_before;
}

static bool needs_frames(void *context, int64_t index)
{
    const sn_job *job = context;
    return is_wanted(job, index) && !(job->is_kept && job->is_kept[index / job->shard.count]);
}

sn_status sn_job_open(sn_job *job, const sn_pipeline *pipeline, sn_error *error)
{
    job->pipeline = pipeline;
    job->source = (sn_image_source *)pipeline->source;
    /* One run on tensors has no rows to collect, and so no names of rows. */
    job->holds_array = !has_images(job) && job->to.format == SN_RESULTS_NPY;
    if (job->holds_array)
        job->to.format = SN_RESULTS_TEXT;
    job->state = state_at_start(job);
    job->source->marks_files = has_images(job) && !sn_outlet_is_stream(&job->to);
    job->source->needs_frames = needs_frames;
    job->source->context = job;
    if (sn_job_note_found_models(job, error) || sn_open_fonts(job, error) ||
        sn_job_plan_folders(job, error))
        return error->status;
    if (job->source->marks_files)
        return sn_job_open_journal(job, error);
    if (open_without_journal(job, error) != SN_OK)
        return error->status;
    /* A run on tensors changes nothing until the model has worked. */
    return has_images(job) ? begin_writing(job, error) : SN_OK;
}

void sn_job_close(sn_job *job)
{
    sn_error unused;
    sn_job_close_videos(job, SN_CANCELLED, &unused);
    sn_image_destroy(job->canvas);
    sn_tracker_destroy(job->tracker);
    sn_document_close(&job->document);
    sn_journal_close(&job->journal);
    sn_layout_close(&job->layout);
    sn_owner_destroy(job->owner);
    sn_state_release(&job->state);
    sn_state_release(&job->earlier);
    sn_state_release(&job->inherited);
    for (int i = 0; i < job->font_count; i++)
        sn_font_destroy(job->fonts[i]);
    free(job->fonts);
    free(job->is_kept);
    free(job->first_new_frames);
    free(job->earlier_frames);
}

/* ---- The sink ---- */

static sn_record record_of(const sn_sample *sample)
{
    const bool has_failed = sample->failure.status != SN_OK;
    const sn_video_frame *frame = sn_sample_video_frame(sample);
    return (sn_record){
        .input = sample->name,
        .is_frame = sample->is_frame,
        .frame = sample->is_frame && !frame ? sample->index : sample->part,
        .has_time = frame != NULL,
        .time = frame ? round(frame->time * 1e6) / 1e6 : 0,
        .frame_rate = frame && frame->number == 0 ? frame->rate : 0,
        .error = has_failed ? sample->failure.message : NULL,
        .result = has_failed ? NULL : sample->results[0],
    };
}

static sn_status refuse_other_stream(int64_t frame, const char *how, sn_error *error)
{
    return sn_fail(error, SN_BAD_ARGUMENT,
                   "cannot resume: frame %" PRId64 " %s, so this is not the stream of the earlier "
                   "run; choose another -o, or start again with --overwrite in place of --resume",
                   frame, how);
}

static sn_status admit(void *context, sn_sample *sample, sn_error *error)
{
    sn_job *job = context;
    const bool is_live = job->source->samples.is_live;
    const int64_t position = sample->index / job->shard.count;
    const bool is_ours = sample->index % job->shard.count == job->shard.index;
    job->seen = sample->index + 1;
    if (is_live && sample->part == 0)
        job->state.inputs_checksum = sn_digest_text(job->state.inputs_checksum, sample->name);
    /* Names are given out over all shards, so that these agree. */
    if (is_wanted(job, sample->index) || is_live) {
        const sn_record record = record_of(sample);
        sample->sink_notes = malloc(sizeof(sn_place));
        if (!sample->sink_notes)
            return sn_fail_no_memory(error);
        if (sn_layout_place(&job->layout, &record, sample->index, sample->sink_notes, error))
            return error->status;
    }
    if (!is_wanted(job, sample->index)) {
        const uint64_t earlier = is_ours && job->earlier_frames ? job->earlier_frames[position] : 0;
        sample->route = SN_SAMPLE_DROPPED;
        return earlier && earlier != sample->mark.content
                   ? refuse_other_stream(sample->index, "has changed", error)
                   : SN_OK;
    }
    if (job->source->kind->is_stream)
        return sn_job_make_way_for(job, sample, error);
    const bool has_records = job->is_kept && sample->part < job->first_new_frames[position];
    if (has_records && !job->is_kept[position] && !sample->is_frame)
        return sn_fail(error, SN_IO, "cannot resume: %s: %s", sample->name,
                       sample->failure.message);
    if (has_records || (job->is_kept && job->is_kept[position]))
        sample->route = SN_SAMPLE_PASSES;
    else if (sample->is_frame)
        return sn_job_make_way_for(job, sample, error);
    return SN_OK;
}

static sn_status write_to_folders(sn_job *job, bool images, sn_stage_worker *stages,
                                  sn_sample *sample, sn_error *error)
{
    sn_status status = SN_OK;
    for (int kind = 0; kind < SN_FOLDER_KINDS && status == SN_OK; kind++) {
        const sn_folder_sink *sink = sn_folder_sinks[kind];
        if (job->folders[kind] && sink->writes_images == images &&
            sn_sink_serves(sink, sample->sink_notes))
            status = sn_sink_write(job, kind, stages, sample, error);
    }
    return status;
}

sn_status sn_job_write_images(sn_job *job, sn_sample *sample, sn_error *error)
{
    const sn_status status = write_to_folders(job, true, NULL, sample, error);
    return status == SN_OK && job->image ? sn_write_single_drawing(job, sample, error) : status;
}

static sn_status inspect(void *context, sn_stage_worker *stages, sn_sample *sample, sn_error *error)
{
    sn_job *job = context;
    /* Only this sample fails, and nothing is written for it. */
    if (job->folders[SN_FOLDER_BLUR] &&
        sn_check_all_can_be_blurred(sample->results[0], &sample->failure) != SN_OK)
        return SN_OK;
    if ((job->tensors && sn_write_npz(job, stages, error)) ||
        (!has_images(job) && begin_writing(job, error)) ||
        write_to_folders(job, false, stages, sample, error))
        return error->status;
    if (!has_images(job))
        return sn_write_entries(job, stages, error);
    /* The images of a frame wait for its tracks. */
    if (job->tracker && sample->is_frame)
        return SN_OK;
    if (job->tracker)
        sn_tracker_drop_unsure(job->tracker, sample->results[0]);
    return sn_job_write_images(job, sample, error);
}

sn_status sn_job_pass_on(sn_job *job, sn_record *record, const sn_place *place, bool is_reused,
                         sn_error *error)
{
    /* A record does not say what kind of detector found nothing. */
    if (record->result)
        record->result->task = job->state.context.task;
    job->state.record_count++;
    if (sn_job_track(job, record, error) != SN_OK)
        return error->status;
    if (job->document.writer && !job->holds_array &&
        sn_document_add(&job->document, record, place, error) != SN_OK)
        return error->status;
    return job->observe ? job->observe(job->context, record, is_reused, error) : SN_OK;
}

/* An image's size or content can upset a model, but these faults are the same for every one. */
static bool is_fault_of_model(sn_status status)
{
    return status == SN_BAD_ARGUMENT || status == SN_BAD_MODEL || status == SN_BAD_TYPE ||
           status == SN_UNSUPPORTED || status == SN_CANCELLED;
}

/* The journal comes last, so that a record in it has all its files claimed. */
static sn_status add_fresh_record(sn_job *job, sn_sample *sample, sn_error *error)
{
    const sn_place *place = sample->sink_notes;
    const sn_video_frame *frame = sn_sample_video_frame(sample);
    sn_record record = record_of(sample);
    if (sn_job_pass_on(job, &record, place, false, error) ||
        (sample->is_frame && sn_job_write_frame(job, sample, record.result, error)))
        return error->status;
    const sn_receipt r = {
        .source = place->source,
        .input = sample->mark,
        .file_count = place->file_count,
        .frame = sample->part,
        .next_frame = frame ? frame->next_number : 0,
    };
    return job->journal.stream ? sn_journal_add(&job->journal, &record, r, error) : SN_OK;
}

static sn_status add_saved_record(sn_job *job, sn_sample *sample, sn_record *record, sn_receipt r,
                                  sn_error *error)
{
    const sn_video_frame *frame = sn_sample_video_frame(sample);
    if (frame && (r.frame != frame->number || r.next_frame != frame->next_number))
        return sn_fail(error, SN_BAD_ARGUMENT,
                       "cannot resume: %s gives other frames than it did, after frame %" PRId64
                       "; start again with --overwrite in place of --resume",
                       sample->name, frame->number);
    sn_place place;
    if (sn_layout_place(&job->layout, record, sample->index, &place, error) ||
        sn_job_pass_on(job, record, &place, true, error) ||
        (frame && sn_job_write_frame(job, sample, record->result, error)))
        return error->status;
    return sn_journal_add(&job->journal, record, r, error);
}

/* One sample stands for all the frames of a video that is done. */
static sn_status add_saved_records(sn_job *job, sn_sample *sample, sn_error *error)
{
    sn_journal_line saved = { 0 };
    sn_receipt r = { 0 };
    sn_status status;
    do {
        status = sn_journal_read_spare(&job->journal, &saved, &r, error);
        if (status == SN_OK)
            status = add_saved_record(job, sample, saved.record, r, error);
    } while (status == SN_OK && !sample->is_frame && r.next_frame > 0);
    sn_journal_line_release(&saved);
    return status;
}

static sn_status deliver(void *context, sn_sample *sample, sn_error *error)
{
    sn_job *job = context;
    sn_error *failure = &sample->failure;
    if (failure->status != SN_OK &&
        (!has_images(job) || (sample->failed_stage && is_fault_of_model(failure->status)))) {
        *error = *failure;
        return sample->failed_stage ? sn_error_prefix(error, "%s", sample->failed_stage->path)
                                    : error->status;
    }
    if (sample->failed_stage)
        sn_fail(failure, failure->status, SN_MODEL_FAILURE "%s", failure->message);
    if (failure->status != SN_OK && sample->route == SN_SAMPLE_RUNS &&
        sn_sort_failed_input(job, sample, error) != SN_OK)
        return error->status;

    const int64_t ahead = (int64_t)job->pipeline->worker_count * job->pipeline->batch;
    const int64_t soon = sample->index + (ahead + FILES_READ_AHEAD) * job->shard.count;
    if (sample->route == SN_SAMPLE_RUNS && soon < job->source->names.count && sample->part == 0 &&
        !sn_path_is_video(sn_names_at(&job->source->names, soon)))
        sn_file_prefetch(sn_names_at(&job->source->names, soon));
    if (sample->route == SN_SAMPLE_PASSES)
        return add_saved_records(job, sample, error);
    return has_images(job) ? add_fresh_record(job, sample, error) : SN_OK;
}

static sn_status tick(void *job, sn_error *error)
{
    return sn_owner_tick(((sn_job *)job)->owner, error);
}

sn_sample_sink sn_job_sink(sn_job *job)
{
    return (sn_sample_sink){ job, admit, inspect, deliver, tick };
}

/* ---- Finishing ---- */

static void report_ceded_files(const sn_job *job)
{
    const char *first;
    const int64_t count = sn_owner_count_ceded(job->owner, &first);
    if (count == 1)
        job->messages->warning("%s is not as sennet wrote it, and is left as it is", first);
    else if (count > 1)
        job->messages->warning("%s and %" PRId64 " more files are not as sennet wrote them, and "
                               "are left as they are",
                               first, count - 1);
}

sn_status sn_job_finish(sn_job *job, sn_error *error)
{
    sn_document *doc = &job->document;
    if (job->earlier_frames && sn_shard_size(job->shard, job->seen) < job->done_before)
        return refuse_other_stream(job->seen, "is missing", error);
    if (sn_owner_flush(job->owner, error) || (doc->writer && sn_document_end(doc, error)))
        return error->status;
    report_ceded_files(job);
    if (!job->journal.stream)
        return sn_job_complete_takeover(job, error) ? error->status : sn_document_place(doc, error);
    if (job->was_finished)
        return SN_OK;
    for (int i = 0; i < SN_MOST_DOCUMENT_FILES && doc->files[i].stream; i++)
        sn_content_of_file(doc->files[i].temporary, &job->state.documents[i]);
    if (sn_document_place(doc, error) || sn_journal_finish(&job->journal, error))
        return error->status;
    job->state.is_finished = true;
    job->state.input_count = job->seen;
    return sn_state_save(&job->state, job->stem.text, error);
}
