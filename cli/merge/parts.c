#include "cli/merge/parts.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "cli/common/sources.h"
#include "cli/terminal/print.h"

/* The side files would give the records as they were before the change. */
static exit_status check_unchanged(const part *p)
{
    const sn_content written = p->state.documents[0];
    sn_content found;
    if (!p->state.is_finished || !written.digest || !sn_content_of_file(p->name, &found) ||
        sn_contents_equal(found, written))
        return EXIT_OK;
    return usage_error("%s was changed after sennet wrote it, and merge cannot read the changes; "
                       "repeat its run with --resume --overwrite to write it again",
                       p->name);
}

static exit_status find_records(part *p, const char *name)
{
    const bool is_yolo = is_folder(name);
    const sn_path stem = state_stem(
        &(destination){ name, is_yolo ? SN_RESULTS_YOLO : SN_RESULTS_JSONL }, (shard){ 0, 1 });
    *p = (part){ .name = name,
                 .records = path_format("%s", name),
                 .has_state = state_exists(stem.text) };
    if (!p->has_state && path_exists(name) && !is_regular_file(name))
        return usage_error("%s is not a file of results", name);
    if (!p->has_state)
        return EXIT_OK;
    sn_error error;
    if (state_load(&p->state, stem.text, &error) != SN_OK)
        return report_error(&error);
    /* A JSON file holds everything itself, and may have been edited. */
    if (p->state.format == SN_RESULTS_JSON && p->state.is_finished)
        return EXIT_OK;
    p->records = state_records_path(stem.text, p->state.format);
    return check_unchanged(p);
}

static exit_status check_parts(part_list *list)
{
    exit_status status = list->are_shards ? parts_check_shards(list) : EXIT_OK;
    for (int i = 0; i < list->count; i++) {
        const part *p = &list->parts[i];
        if (!p->has_state || p->state.is_finished)
            continue;
        if (options_has(list->options, "partial")) {
            print_warning("%s is unfinished", p->name);
        } else {
            print_error("%s is unfinished; run it again with --resume, or add --partial", p->name);
            status = EXIT_CHECK_FAILED;
        }
    }
    return status;
}

static sn_status next_record(const part_list *list, part *p, sn_record **record, sn_error *error)
{
    const sn_results_read_options options = { .max_depth =
                                                  options_int(list->options, "max-depth", 0) };
    sn_status status =
        p->reader ? SN_OK : sn_results_reader_create(p->records.text, &options, &p->reader, error);
    *record = NULL;
    if (status == SN_OK)
        status = sn_results_reader_next(p->reader, record, error);
    if (status == SN_OK && sn_results_reader_format(p->reader) == SN_RESULTS_COCO)
        return sn_fail(error, SN_BAD_FILE,
                       "%s: COCO results lack the images' sizes and the failed "
                       "inputs; merge needs JSONL, JSON, or the side files of the run",
                       p->name);
    /* A run that was killed may have torn its last line. */
    if (status == SN_BAD_FILE && p->has_state && !p->state.is_finished)
        status = SN_OK;
    p->count += *record != NULL;
    if (!*record) {
        sn_results_reader_destroy(p->reader);
        p->reader = NULL;
        p->has_ended = true;
    }
    return status;
}

static sn_status read_in_turns(const part_list *list, part *parts, int count, record_visitor *visit,
                               void *context, sn_error *error)
{
    sn_status status = SN_OK;
    for (int remaining = count; remaining > 0 && status == SN_OK;) {
        for (int i = 0; i < count && status == SN_OK; i++) {
            sn_record *record;
            if (parts[i].has_ended)
                continue;
            status = next_record(list, &parts[i], &record, error);
            remaining -= parts[i].has_ended;
            if (status == SN_OK && record)
                status = visit(context, record, error);
        }
    }
    return status;
}

sn_status parts_read(part_list *list, record_visitor *visit, void *context, sn_error *error)
{
    for (int i = 0; i < list->count; i++) {
        list->parts[i].count = 0;
        list->parts[i].has_ended = false;
    }
    const int together = list->are_shards ? list->count : 1;
    sn_status status = SN_OK;
    for (int i = 0; i < list->count && status == SN_OK; i += together)
        status = read_in_turns(list, list->parts + i, together, visit, context, error);
    return status;
}

typedef struct {
    part_list *list;
    bool has_base, has_task;
    name_list inputs; /* of files that are not shards, to find those that are in two */
} survey;

/* Learns from the records what no state file tells. */
static sn_status note_record(void *context, sn_record *record, sn_error *error)
{
    survey *s = context;
    part_list *list = s->list;
    const bool is_one_run = list->parts[0].has_state && (list->are_shards || list->count == 1);
    if (!s->has_base)
        list->base = path_format("%.*s", is_one_run ? list->parts[0].state.base_length : INT32_MAX,
                                 record->input);
    if (!is_one_run)
        path_narrow_to_folder(&list->base, record->input);
    s->has_base = true;
    list->context.has_frames |= record->is_frame;
    const bool may_be_doubled =
        (!list->are_shards || list->mixes_checksums) && list->count > 1 && !record->is_frame;
    if (may_be_doubled && !names_add(&s->inputs, record->input))
        return fail_no_memory(error);

    const sn_result *result = record->result;
    if (!result)
        return SN_OK;
    const sn_task known = list->context.task;
    const bool both_find_objects =
        sn_task_finds_objects(known) && sn_task_finds_objects(result->task);
    if (s->has_task && result->task != known && !both_find_objects)
        return sn_fail(error, SN_BAD_FILE, "%s has results of the task '%s', and others of '%s'",
                       record->input, sn_task_name(result->task), sn_task_name(known));
    if (!s->has_task || known == SN_TASK_DETECT)
        list->context.task = result->task;
    s->has_task = true;
    for (int i = 0; i < result->detection_count; i++)
        list->context.has_second_stage |= result->detections[i].class_count > 0;
    return SN_OK;
}

static exit_status check_counts(const part_list *list)
{
    for (int i = 0; i < list->count; i++) {
        const part *p = &list->parts[i];
        if (!p->has_state || !p->state.is_finished)
            continue;
        const int64_t expected = shard_size(p->state.shard, p->state.input_count);
        const bool is_fatal = list->are_shards && !options_has(list->options, "partial");
        if (p->count != expected)
            (is_fatal ? print_error : print_warning)("%s holds %" PRId64
                                                     " records, but its run wrote %" PRId64,
                                                     p->name, p->count, expected);
        if (p->count != expected && is_fatal)
            return EXIT_CHECK_FAILED;
    }
    return EXIT_OK;
}

static exit_status check_inputs_differ(const part_list *list, name_list *inputs)
{
    names_sort_from(inputs, 0);
    for (int64_t i = 1; i < inputs->count && !options_has(list->options, "partial"); i++) {
        if (strcmp(names_at(inputs, i - 1), names_at(inputs, i)) == 0) {
            print_error("the input %s is doubled; add --partial to keep both of its records",
                        names_at(inputs, i));
            return EXIT_CHECK_FAILED;
        }
    }
    return EXIT_OK;
}

static exit_status survey_records(part_list *list)
{
    const part *first = &list->parts[0];
    list->context =
        first->has_state ? first->state.context : (sn_results_context){ .task = SN_TASK_DETECT };
    list->context.base = list->base.text;
    survey s = { .list = list, .has_task = first->has_state };
    sn_error error;
    exit_status status = parts_read(list, note_record, &s, &error) == SN_OK ? check_counts(list)
                                                                            : report_error(&error);
    if (status == EXIT_OK)
        status = check_inputs_differ(list, &s.inputs);
    names_release(&s.inputs);
    if (status == EXIT_OK && list->count > 1 && !first->has_state)
        print_note("%s has no side file, so the files are joined in the order given, and a missing "
                   "shard goes unnoticed",
                   first->name);
    return status;
}

/* Every shard is open at once, and there may be thousands. */
static void allow_more_open_files(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

exit_status parts_open(part_list *list, const cli_options *options)
{
    *list = (part_list){ .options = options,
                         .parts = calloc((size_t)options->operand_count, sizeof(part)) };
    if (!list->parts)
        return report_no_memory();
    exit_status status = EXIT_OK;
    for (int i = 0; i < options->operand_count && status == EXIT_OK; i++) {
        /* A pattern such as shard-* also matches these. */
        if (state_is_side_file(options->operands[i]))
            continue;
        part *p = &list->parts[list->count++];
        status = find_records(p, options->operands[i]);
        list->are_shards |= p->state.shard.count > 1;
    }
    if (list->count == 0)
        return usage_error("name the results themselves, not the side files that lie next to them");
    allow_more_open_files();
    if (status == EXIT_OK)
        status = check_parts(list);
    return status == EXIT_OK ? survey_records(list) : status;
}

void parts_close(part_list *list)
{
    for (int i = 0; i < list->count; i++) {
        sn_results_reader_destroy(list->parts[i].reader);
        state_release(&list->parts[i].state);
    }
    free(list->parts);
}

sn_status parts_protect(const part_list *list, sn_owner *owner, const destination *to,
                        sn_error *error)
{
    for (int i = 0; i < list->count; i++) {
        const part *p = &list->parts[i];
        if (!destination_is_stream(to) &&
            (strcmp(p->name, to->path) == 0 || is_same_file(p->name, to->path)))
            return sn_fail(error, SN_BAD_ARGUMENT,
                           "%s is an input, and inputs are never replaced; write somewhere else",
                           to->path);
        if (sn_owner_protect(owner, p->records.text, error) != SN_OK)
            return error->status;
    }
    return SN_OK;
}
