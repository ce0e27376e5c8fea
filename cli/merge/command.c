/* sennet merge: joins shards, and filters, selects from or converts saved results. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cli/common/job.h"
#include "cli/terminal/print.h"
#include "cli/terminal/progress.h"
#include "core/base/suggest.h"
#include "core/sys/signals.h"
#include "core/sys/terminal.h"
#include "formats/jobs/merge/merge.h"

/* As in `run`. */
#define USUAL_SURE_SCORE 0.25

typedef enum { SELECT_FOUND, SELECT_EMPTY, SELECT_FAILED } selection;

typedef struct {
    const cli_options *options;
    sn_merge files;
    sn_record_filter filter;
    sn_job job;
    int64_t count, failed; /* inputs */
    /* The input at hand, which may have many records. */
    struct {
        sn_path name;
        bool has_something, has_failed;
    } input;
} merge;

static exit_status check_class(const char *name, const sn_labels *labels)
{
    if (sn_labels_find(labels, name) >= 0)
        return EXIT_OK;
    sn_suggestion nearest = { .typed = name };
    for (int i = 0; i < labels->count; i++)
        if (labels->names[i])
            sn_suggestion_offer(&nearest, labels->names[i]);
    if (nearest.best)
        return usage_error("the model has no class '%s'; did you mean '%s'?", name, nearest.best);
    return usage_error("the model has no class '%s'", name);
}

static exit_status check_task(const cli_options *options, sn_task task)
{
    const bool has_classes = task == SN_TASK_CLASSIFY || sn_task_finds_objects(task);
    const bool has_scores = has_classes || task == SN_TASK_TEXT;
    if (!has_classes && options->classes)
        return usage_error("--classes cannot apply: results of the task '%s' have no classes",
                           sn_task_name(task));
    if (!has_scores && options->conf.given)
        return usage_error("--conf cannot apply: results of the task '%s' have no scores",
                           sn_task_name(task));
    if (!has_scores && options->select.word && !choice_is(options->select, "failed"))
        return usage_error(
            "results of the task '%s' are neither found nor empty; only --select failed applies",
            sn_task_name(task));
    return EXIT_OK;
}

static exit_status create_filter(merge *m)
{
    const cli_options *options = m->options;
    const sn_results_context *context = &m->files.context;
    const char *list = options->classes ? options->classes : "";
    sn_record_filter *filter = &m->filter;
    *filter = (sn_record_filter){
        .lowest_score = (float)number_or(options->conf, -INFINITY),
        /* A classifier lists its best few classes for every image, however low they score. */
        .reads_only_top_class = options->select.word && !options->conf.given,
        .was_seen = calloc(strlen(list) + 1, sizeof(bool)),
    };
    if (check_task(options, context->task) != EXIT_OK)
        return EXIT_USAGE;
    /* A label may hold commas itself. */
    const bool is_one_label = strchr(list, ',') && sn_labels_find(&context->labels, list) >= 0;
    const bool has_names = is_one_label ? sn_names_add(&filter->classes, list)
                                        : sn_names_add_each(&filter->classes, list);
    if (!filter->was_seen || !has_names)
        return report_no_memory();

    const bool knows_labels =
        context->labels.count > 0 && !(context->later_fields & SN_FIELD_CLASSES);
    exit_status status = EXIT_OK;
    for (int64_t i = 0; knows_labels && i < filter->classes.count && status == EXIT_OK; i++) {
        status = check_class(sn_names_at(&filter->classes, i), &context->labels);
        filter->was_seen[i] = true;
    }
    return status;
}

static sn_status write_record(void *context, sn_record *record, int64_t index, sn_error *error)
{
    merge *m = context;
    m->input.has_failed &= index < m->count;
    m->failed += !record->result && !m->input.has_failed;
    m->input.has_failed |= !record->result;
    m->count = index + 1;
    sn_record_filter_apply(&m->filter, record);
    return sn_merge_write(&m->job, record, index, error);
}

static sn_status print_if_selected(merge *m, sn_error *error)
{
    const bool is_selected[] = {
        [SELECT_FOUND] = m->input.has_something,
        [SELECT_EMPTY] = !m->input.has_something && !m->input.has_failed,
        [SELECT_FAILED] = m->input.has_failed,
    };
    if (m->count == 0 || !is_selected[m->options->select.index])
        return SN_OK;

    FILE *out = m->job.document.stream;
    const char *name = m->input.name.text;
    const bool ends_with_nul = m->options->null;
    /* The rest of such a name would be taken for another file's. */
    if (!ends_with_nul && strchr(name, '\n'))
        return sn_fail(error, SN_BAD_ARGUMENT, "the name %s holds a newline; add -0", name);
    if (sn_is_terminal(out))
        sn_text_write_plain(out, name);
    else
        fputs(name, out);
    fputc(ends_with_nul ? '\0' : '\n', out);
    return ferror(out) ? sn_document_end(&m->job.document, error) : SN_OK;
}

static sn_status note_for_selection(void *context, sn_record *record, int64_t index,
                                    sn_error *error)
{
    merge *m = context;
    if (index == m->count) {
        if (print_if_selected(m, error) != SN_OK)
            return error->status;
        m->count++;
        m->input.name = record->is_frame && !sn_record_is_of_video(record)
                            ? sn_path_format("%" PRId64, record->frame)
                            : sn_path_format("%s", record->input);
        m->input.has_something = m->input.has_failed = false;
    }
    sn_record_filter_apply(&m->filter, record);
    const sn_result *result = record->result;
    m->input.has_failed |= !result;
    m->input.has_something |= result && (result->detection_count > 0 || result->class_count > 0 ||
                                         (result->text && *result->text));
    return SN_OK;
}

static exit_status set_up_tracker(merge *m)
{
    const sn_results_context *context = &m->files.context;
    if (!m->options->track && m->job.to.format == SN_RESULTS_MOT && !context->has_tracks)
        return usage_error("--format mot holds tracks, and these results have none; add --track");
    if (!m->options->track)
        return EXIT_OK;
    if (m->options->select.word)
        return usage_error("--select prints names, so it takes no --track");
    if (!sn_task_finds_objects(context->task))
        return usage_error("--track needs detections, but the task is '%s'",
                           sn_task_name(context->task));
    if (!context->has_frames && !context->has_videos)
        return usage_error("--track needs the records of a video, and these have no \"frame\"");
    const float sure_score = (float)number_or(m->options->conf, USUAL_SURE_SCORE);
    m->filter.lowest_score = fminf(sure_score, SN_LOWEST_TRACKED_SCORE);
    sn_error error;
    return sn_tracker_create(sure_score, &m->job.tracker, &error) ? report_error(&error) : EXIT_OK;
}

static exit_status write_results(merge *m)
{
    const bool selects = m->options->select.word;
    if (!selects && job_check_task(&m->job, m->files.context.task) != EXIT_OK)
        return EXIT_USAGE;
    /* The names go into a text document that has no records of its own. */
    if (selects)
        m->job.to.format = SN_RESULTS_TEXT;
    sn_error error;
    if (sn_merge_open_job(&m->files, &m->job, &error) ||
        sn_merge_read(&m->files, selects ? note_for_selection : write_record, m, &error) ||
        (selects && print_if_selected(m, &error)) || sn_job_finish(&m->job, &error))
        return m->job.document.reader_has_left ? EXIT_OK : report_error(&error);
    if (m->failed > 0)
        print_note("%" PRId64 " of the %" PRId64 " inputs had failed; --select failed lists them",
                   m->failed, m->count);
    progress_summarize_tracks(m->job.tracker);
    /* Without the model's labels, that is the only sign of a misspelt class. */
    for (int64_t i = 0; i < m->filter.classes.count; i++)
        if (!m->filter.was_seen[i])
            print_warning("no result has the class '%s'", sn_names_at(&m->filter.classes, i));
    return EXIT_OK;
}

exit_status command_merge(const cli_options *options)
{
    sn_signals_start();
    if (options->select.word && options->format.word)
        return usage_error("--select prints names, so it takes no --format");
    merge m = { .options = options,
                .files = { .accepts_partial = options->partial,
                           .max_depth = options->max_depth,
                           .messages = &terminal_messages } };
    exit_status status = job_prepare(options, options->output, &m.job);
    sn_error error;
    if (status == EXIT_OK &&
        sn_merge_open(&m.files, options->operands, options->operand_count, &error))
        status = report_error(&error);
    if (status == EXIT_OK)
        status = m.files.is_refused ? EXIT_CHECK_FAILED : create_filter(&m);
    if (status == EXIT_OK)
        status = set_up_tracker(&m);
    if (status == EXIT_OK)
        status = write_results(&m);
    sn_job_close(&m.job);
    sn_names_release(&m.filter.classes);
    free(m.filter.was_seen);
    sn_merge_close(&m.files);
    return status;
}
