/* Going on with an earlier run. journal.h tells how its records are kept safe meanwhile. */
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "cli/common/checksum.h"
#include "cli/common/print.h"
#include "cli/run/sink.h"

static bool has_content(const char *path)
{
    struct stat facts;
    return stat(path, &facts) == 0 && facts.st_size > 0;
}

/* Empty if the earlier run is this one. */
static phrase difference(const run_state *earlier, const run_state *now)
{
    if (earlier->model_checksum != now->model_checksum)
        return phrase_format("with another model");
    if (earlier->settings_checksum != now->settings_checksum)
        return phrase_format("with other options%s",
                             choices_contrast(earlier->settings, now->settings).text);
    if (earlier->format != now->format)
        return phrase_format("in another format (--format: %s, not %s)",
                             sn_results_format_name(earlier->format),
                             sn_results_format_name(now->format));
    if (earlier->extras_checksum != now->extras_checksum) {
        const phrase which = choices_contrast(earlier->extras, now->extras);
        return phrase_format("with other options%s",
                             which.text[0] ? which.text
                                           : " for --draw, --crops, --record or --yolo-scores");
    }
    if (earlier->shard.index != now->shard.index || earlier->shard.count != now->shard.count)
        return phrase_format("for another shard (--shard: %d/%d, not %d/%d)", earlier->shard.index,
                             earlier->shard.count, now->shard.index, now->shard.count);
    return phrase_format(
        "%s", earlier->context.has_frames != now->context.has_frames ? "from other inputs" : "");
}

static sn_status judge(run_sink *sink, const run_state *earlier, bool *resumes, sn_error *error)
{
    const cli_options *options = sink->plan->options;
    const char *path = sink->plan->targets->records.path;
    const bool is_asked = options_has(options, "resume") || options_has(options, "retry-failed");
    const bool has_records =
        has_content(state_records_path(sink->stem.text, earlier->format).text) ||
        has_content(path_format("%s" SPARE_SUFFIX, sink->stem.text).text);
    const bool was_deleted =
        !path_exists(path) && (earlier->is_finished || earlier->format == SN_RESULTS_JSONL);
    const phrase how = difference(earlier, &sink->state);

    *resumes = is_asked && !how.text[0] && !was_deleted;
    sink->was_finished =
        *resumes && earlier->is_finished && earlier->inputs_checksum == sink->state.inputs_checksum;
    if (*resumes || !has_records || was_deleted || options_has(options, "overwrite"))
        return SN_OK;
    if (is_asked)
        return sn_fail(error, SN_BAD_ARGUMENT,
                       "cannot resume: %s was made %s; repeat that command, choose another -o, or "
                       "start again with --overwrite",
                       path, how.text);
    if (!earlier->is_finished)
        return sn_fail(error, SN_BAD_ARGUMENT,
                       "%s exists, from a run that was interrupted; add --resume to go on, or "
                       "--overwrite to start again",
                       path);
    return SN_OK;
}

sn_status resume_decide(run_sink *sink, bool *resumes, sn_error *error)
{
    const cli_options *options = sink->plan->options;
    const char *stem = sink->stem.text;
    const bool overwrites = options_has(options, "overwrite");
    if (!state_exists(stem)) {
        if (options_has(options, "resume") && !overwrites && has_content(stem))
            return sn_fail(error, SN_BAD_ARGUMENT,
                           "cannot resume: %s exists, but %s" STATE_SUFFIX
                           ", which says how it was "
                           "made, does not; add --overwrite to start again",
                           stem, stem);
        return SN_OK;
    }
    run_state earlier;
    sn_status status = state_load(&earlier, stem, error);
    if (status == SN_OK)
        status = judge(sink, &earlier, resumes, error);
    else if (overwrites || !path_exists(sink->plan->targets->records.path))
        status = has_content(path_format("%s" RECORDS_SUFFIX, stem).text) && !overwrites ? status
                                                                                         : SN_OK;
    state_release(&earlier);
    /* The pictures of the inputs that were in progress are this run's own. */
    sink->plan->guard.may_replace |= *resumes;
    return status;
}

static bool is_in_place(const run_sink *sink, const sn_record *record, int64_t position)
{
    const intake *in = sink->plan->intake;
    if (!record || position == intake_size(in))
        return false;
    if (!record->result && options_has(sink->plan->options, "retry-failed"))
        return false;
    const sn_record expected = intake_record(in, position);
    return strcmp(record->input, expected.input) == 0 && record->frame == expected.frame;
}

static int compare_checksums(const void *a, const void *b)
{
    const uint64_t first = *(const uint64_t *)a, second = *(const uint64_t *)b;
    return (first > second) - (first < second);
}

/* Refuses to drop the results of pictures that are no longer listed: more often than not, a drive
 * is missing or a path is spelt differently. */
static sn_status check_still_listed(const run_sink *sink, FILE *stream, sn_error *error)
{
    const name_list *names = &sink->plan->intake->names;
    uint64_t *listed = calloc((size_t)names->count + 1, sizeof *listed);
    if (!listed)
        return fail_no_memory(error);
    for (int64_t i = 0; i < names->count; i++)
        listed[i] = checksum_text(CHECKSUM_START, names_at(names, i));
    qsort(listed, (size_t)names->count, sizeof *listed, compare_checksums);

    journal_line line = { 0 };
    sn_status status = SN_OK;
    while (status == SN_OK && (status = journal_line_read(&line, stream, error)) == SN_OK &&
           line.length) {
        if (!line.record || !line.record->result || line.record->is_frame)
            continue;
        const uint64_t key = checksum_text(CHECKSUM_START, line.record->input);
        if (!bsearch(&key, listed, (size_t)names->count, sizeof key, compare_checksums))
            status = sn_fail(error, SN_BAD_ARGUMENT,
                             "cannot resume: %s has results for %s, which is not among the inputs; "
                             "name the same inputs, or add --overwrite to drop such results",
                             sink->plan->targets->records.path, line.record->input);
    }
    journal_line_release(&line);
    free(listed);
    return status;
}

static sn_status check_nothing_is_lost(run_sink *sink, int64_t kept_size, sn_error *error)
{
    journal *j = &sink->journal;
    if (options_has(sink->plan->options, "overwrite"))
        return SN_OK;
    sn_status status = fseeko(j->stream, kept_size, SEEK_SET) == 0
                           ? check_still_listed(sink, j->stream, error)
                           : fail_to_write(j->path.text, error);
    FILE *spare = status == SN_OK ? fopen(j->spare_path.text, "rb") : NULL;
    if (spare) {
        status = check_still_listed(sink, spare, error);
        fclose(spare);
    }
    return status;
}

sn_status resume_replay(run_sink *sink, sn_error *error)
{
    intake *in = sink->plan->intake;
    journal_line line = { 0 };
    int64_t kept_size = 0;
    sn_status status = SN_OK;
    while (status == SN_OK &&
           (status = journal_line_read(&line, sink->journal.stream, error)) == SN_OK &&
           is_in_place(sink, line.record, in->to_skip)) {
        status = sink_pass_on(sink, line.record, true, error);
        kept_size += (int64_t)line.length;
        in->to_skip++;
    }
    sink->was_finished &= line.length == 0 && in->to_skip == intake_size(in);
    journal_line_release(&line);

    if (status == SN_OK)
        status = check_nothing_is_lost(sink, kept_size, error);
    if (status == SN_OK && !sink->was_finished)
        status = state_save(&sink->state, sink->stem.text, error);
    return status == SN_OK ? journal_keep(&sink->journal, kept_size, error) : status;
}
