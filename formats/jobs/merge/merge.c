#include "formats/jobs/merge/merge.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"

static sn_status find_records(sn_merge_part *p, const char *name, sn_error *error)
{
    const sn_outlet outlet = { name, sn_path_is_folder(name) ? SN_RESULTS_YOLO : SN_RESULTS_JSONL };
    const sn_path stem = sn_state_stem(&outlet, (sn_shard){ 0, 1 });
    *p = (sn_merge_part){ .name = name, .records = sn_path_format("%s", name) };
    if (!sn_state_exists(stem.text))
        return sn_file_exists(name) && !sn_file_is_regular(name)
                   ? sn_fail(error, SN_BAD_ARGUMENT, "%s is not a file of results", name)
                   : SN_OK;
    if (sn_state_load(&p->state, stem.text, error) != SN_OK)
        return error->status;
    /* A JSON file holds everything itself, and may have been edited. */
    if (p->state.format == SN_RESULTS_JSON && p->state.is_finished)
        return SN_OK;
    p->records = sn_state_records_path(stem.text, p->state.format);

    /* The side files would give the records as they were before a change. */
    sn_path label = { "" };
    if (outlet.format == SN_RESULTS_YOLO &&
        sn_find_changed_file(name, p->state.job, ".txt", &label, error) != SN_OK)
        return error->status;
    if (label.text[0])
        return sn_fail(error, SN_BAD_ARGUMENT,
                       "%s was changed after sennet wrote it, and merge cannot read the changes; "
                       "move it away to merge the run's own results",
                       label.text);
    const sn_content written = p->state.documents[0];
    sn_content found;
    if (!p->state.is_finished || !written.digest || !sn_content_of_file(name, &found) ||
        sn_contents_equal(found, written))
        return SN_OK;
    return sn_fail(error, SN_BAD_ARGUMENT,
                   "%s was changed after sennet wrote it, and merge cannot read the changes; "
                   "repeat its run with --resume --overwrite to write it again",
                   name);
}

static void check_finished(sn_merge *merge)
{
    for (const sn_merge_part *p = merge->parts; p < merge->parts + merge->count; p++) {
        if (!p->state.version || p->state.is_finished)
            continue;
        merge->is_refused |= !merge->accepts_partial;
        if (merge->accepts_partial)
            merge->messages->warning("%s is unfinished", p->name);
        else
            merge->messages->error("%s is unfinished; run it again with --resume, or add --partial",
                                   p->name);
    }
}

static sn_status next_record(const sn_merge *merge, sn_merge_part *p, sn_record **record,
                             sn_error *error)
{
    const sn_results_read_options options = { .max_depth = merge->max_depth };
    sn_status status =
        p->reader ? SN_OK : sn_results_reader_create(p->records.text, &options, &p->reader, error);
    *record = NULL;
    if (status == SN_OK)
        status = sn_results_reader_next(p->reader, record, error);
    if (sn_results_reader_met_coco(p->reader))
        return sn_fail(error, SN_BAD_FILE,
                       "%s: COCO results lack the images' sizes and the failed "
                       "inputs; merge needs JSONL, JSON, or the side files of the run",
                       p->name);
    /* A run that was killed may have torn its last line. */
    if (status == SN_BAD_FILE && p->state.version && !p->state.is_finished)
        status = SN_OK;
    p->count += *record != NULL;
    if (!*record) {
        sn_results_reader_destroy(p->reader);
        p->reader = NULL;
        p->has_ended = true;
    }
    return status;
}

/* Visits the records of the part's next input, if it has one. */
static sn_status read_input(const sn_merge *merge, sn_merge_part *p, sn_record_visitor *visit,
                            void *context, int64_t *index, sn_error *error)
{
    if (!p->ahead && next_record(merge, p, &p->ahead, error) != SN_OK)
        return error->status;
    if (!p->ahead)
        return SN_OK;
    const int64_t own = (*index)++;
    const bool is_video = sn_record_is_of_video(p->ahead);
    const uint64_t input = sn_digest_text(0, p->ahead->input);
    do {
        sn_record *record = p->ahead;
        p->ahead = NULL;
        if (visit(context, record, own, error) ||
            (is_video && next_record(merge, p, &p->ahead, error)))
            return error->status;
    } while (p->ahead && sn_record_continues_input(p->ahead) &&
             sn_digest_text(0, p->ahead->input) == input);
    return SN_OK;
}

sn_status sn_merge_read(sn_merge *merge, sn_record_visitor *visit, void *context, sn_error *error)
{
    for (int i = 0; i < merge->count; i++) {
        merge->parts[i].count = 0;
        merge->parts[i].has_ended = false;
    }
    int64_t index = 0;
    for (int turn = 0, remaining = merge->count; remaining > 0;) {
        sn_merge_part *p = &merge->parts[turn];
        if (!p->has_ended) {
            if (read_input(merge, p, visit, context, &index, error) != SN_OK)
                return error->status;
            remaining -= p->has_ended;
        }
        if (merge->are_shards || p->has_ended)
            turn = (turn + 1) % merge->count;
    }
    return SN_OK;
}

typedef struct {
    sn_merge *merge;
    bool has_task;
    sn_names inputs; /* of files that are not shards, to find those that are in two */
} survey;

/* Learns from the records what no state file tells. */
static sn_status note_record(void *context, sn_record *record, int64_t index, sn_error *error)
{
    survey *s = context;
    sn_merge *merge = s->merge;
    const bool is_one_run =
        merge->parts[0].state.version && (merge->are_shards || merge->count == 1);
    if (index == 0)
        merge->base = sn_path_format(
            "%.*s", is_one_run ? merge->parts[0].state.base_length : INT32_MAX, record->input);
    if (!is_one_run)
        sn_path_narrow(&merge->base, record->input);
    const bool is_of_stream = record->is_frame && !sn_record_is_of_video(record);
    merge->context.has_frames |= is_of_stream;
    merge->context.has_videos |= sn_record_is_of_video(record);
    const bool may_be_doubled = (!merge->are_shards || merge->mixes_checksums) &&
                                merge->count > 1 && !is_of_stream &&
                                !sn_record_continues_input(record);
    if (may_be_doubled && !sn_names_add(&s->inputs, record->input))
        return sn_fail_no_memory(error);

    const sn_result *result = record->result;
    if (!result)
        return SN_OK;
    const sn_task known = merge->context.task;
    const bool both_find_objects =
        sn_task_finds_objects(known) && sn_task_finds_objects(result->task);
    if (s->has_task && result->task != known && !both_find_objects)
        return sn_fail(error, SN_BAD_FILE, "%s has results of the task '%s', and others of '%s'",
                       record->input, sn_task_name(result->task), sn_task_name(known));
    if (!s->has_task || known == SN_TASK_DETECT)
        merge->context.task = result->task;
    s->has_task = true;
    merge->context.later_fields |= sn_fields_among(result->detections, result->detection_count);
    for (int i = 0; i < result->detection_count; i++)
        merge->context.has_tracks |= result->detections[i].track > 0;
    return SN_OK;
}

static void check_counts(sn_merge *merge)
{
    const bool is_fatal = merge->are_shards && !merge->accepts_partial;
    for (int i = 0; i < merge->count && !merge->is_refused; i++) {
        const sn_merge_part *p = &merge->parts[i];
        if (!p->state.is_finished)
            continue;
        const int64_t expected = p->state.record_count > 0
                                     ? p->state.record_count
                                     : sn_shard_size(p->state.shard, p->state.input_count);
        if (p->count != expected)
            (is_fatal ? merge->messages->error : merge->messages->warning)(
                "%s holds %" PRId64 " records, but its run wrote %" PRId64, p->name, p->count,
                expected);
        merge->is_refused = is_fatal && p->count != expected;
    }
}

static void check_inputs_differ(sn_merge *merge, sn_names *inputs)
{
    sn_names_sort_from(inputs, 0);
    for (int64_t i = 1; i < inputs->count && !merge->accepts_partial && !merge->is_refused; i++) {
        merge->is_refused = strcmp(sn_names_at(inputs, i - 1), sn_names_at(inputs, i)) == 0;
        if (merge->is_refused)
            merge->messages->error(
                "the input %s is doubled; add --partial to keep both of its records",
                sn_names_at(inputs, i));
    }
}

static sn_status survey_records(sn_merge *merge, sn_error *error)
{
    const sn_merge_part *first = &merge->parts[0];
    merge->context = first->state.version ? first->state.context
                                          : (sn_results_context){ .task = SN_TASK_DETECT };
    merge->context.base = merge->base.text;
    survey s = { .merge = merge, .has_task = first->state.version };
    const sn_status status = sn_merge_read(merge, note_record, &s, error);
    if (status == SN_OK) {
        check_counts(merge);
        check_inputs_differ(merge, &s.inputs);
    }
    sn_names_release(&s.inputs);
    if (status == SN_OK && !merge->is_refused && merge->count > 1 && !first->state.version)
        merge->messages->note("%s has no side file, so the files are joined in the order given, "
                              "and a missing shard goes unnoticed",
                              first->name);
    return status;
}

sn_status sn_merge_open(sn_merge *merge, char *const *paths, int count, sn_error *error)
{
    merge->parts = calloc((size_t)count, sizeof *merge->parts);
    if (!merge->parts)
        return sn_fail_no_memory(error);
    for (int i = 0; i < count; i++) {
        /* A pattern such as shard-* also matches these. */
        if (sn_state_is_side_file(paths[i]))
            continue;
        sn_merge_part *p = &merge->parts[merge->count++];
        if (find_records(p, paths[i], error) != SN_OK)
            return error->status;
        merge->are_shards |= p->state.shard.count > 1;
    }
    if (merge->count == 0)
        return sn_fail(error, SN_BAD_ARGUMENT,
                       "name the results themselves, not the side files that lie next to them");
    /* Every shard is open at once, and there may be thousands. */
    sn_files_raise_limit();
    if (merge->are_shards)
        sn_merge_check_shards(merge);
    check_finished(merge);
    return merge->is_refused ? SN_OK : survey_records(merge, error);
}

void sn_merge_close(sn_merge *merge)
{
    for (int i = 0; i < merge->count; i++) {
        sn_results_reader_destroy(merge->parts[i].reader);
        sn_state_release(&merge->parts[i].state);
    }
    free(merge->parts);
}
