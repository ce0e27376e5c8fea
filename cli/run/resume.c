/* Whether a run goes on with the one that it finds at its destination, or takes its place. */
#include <string.h>

#include "cli/results/takeover.h"
#include "cli/results/version1.h"
#include "cli/run/sink.h"
#include "cli/terminal/print.h"

/* Empty if the earlier run is this one. */
static phrase difference(const run_state *earlier, const run_state *now)
{
    const phrase settings = choices_contrast(earlier->settings, now->settings);
    const phrase extras = choices_contrast(earlier->extras, now->extras);
    if (earlier->model_checksum != now->model_checksum)
        return phrase_format("with another model");
    if (settings.text[0])
        return phrase_format("with other options%s", settings.text);
    if (earlier->format != now->format)
        return phrase_format("in another format (--format: %s, not %s)",
                             sn_results_format_name(earlier->format),
                             sn_results_format_name(now->format));
    if (extras.text[0])
        return phrase_format("with other options%s", extras.text);
    if (earlier->shard.index != now->shard.index || earlier->shard.count != now->shard.count)
        return phrase_format("for another shard (--shard: %d/%d, not %d/%d)", earlier->shard.index,
                             earlier->shard.count, now->shard.index, now->shard.count);
    return phrase_format(
        "%s", earlier->context.has_frames != now->context.has_frames ? "from other inputs" : "");
}

static sn_status judge(const run_sink *sink, bool *resumes, sn_error *error)
{
    const cli_options *options = sink->plan->options;
    const destination *to = &sink->plan->targets->records;
    const run_state *earlier = &sink->earlier;
    const bool was_deleted = state_was_deleted(earlier, to);
    const phrase how = difference(earlier, &sink->state);

    *resumes = asks_to_resume(options) && !how.text[0] && !was_deleted;
    if (*resumes || !state_has_records(earlier, sink->stem.text) || was_deleted ||
        options_has(options, "overwrite"))
        return SN_OK;
    if (asks_to_resume(options))
        return sn_fail(error, SN_BAD_ARGUMENT,
                       "cannot resume: %s was made %s; repeat that command, choose another -o, or "
                       "start again with --overwrite",
                       to->path, how.text);
    if (!earlier->is_finished)
        return sn_fail(error, SN_BAD_ARGUMENT,
                       "%s exists, from a run that was interrupted; add --resume to go on, or "
                       "--overwrite to start again",
                       to->path);
    return SN_OK;
}

/* Leaves `sink->earlier` zeroed if there is no state, or a damaged one that nothing depends on. */
static sn_status load_earlier(run_sink *sink, sn_error *error)
{
    const cli_options *options = sink->plan->options;
    const char *stem = sink->stem.text;
    const bool overwrites = options_has(options, "overwrite");
    if (!state_exists(stem) && asks_to_resume(options) && !overwrites && path_exists(stem))
        return sn_fail(error, SN_BAD_ARGUMENT,
                       "cannot resume: %s exists, but %s" STATE_SUFFIX
                       ", which says how it was made, does not; add --overwrite to start again",
                       stem, stem);
    if (!state_exists(stem) || state_load(&sink->earlier, stem, error) == SN_OK)
        return SN_OK;
    state_release(&sink->earlier);
    const bool has_results = path_exists(sink->plan->targets->records.path) ||
                             path_exists(path_format("%s" RECORDS_SUFFIX, stem).text);
    return has_results && !overwrites ? error->status : SN_OK;
}

/* The names of the rows of a matrix that was deleted are no results to keep. */
static sn_status check_free(const run_sink *sink, sn_error *error)
{
    const run_plan *plan = sink->plan;
    const destination *to = &plan->targets->records;
    sn_path paths[MOST_DOCUMENT_FILES];
    sn_content found;
    if (destination_files(to, paths) == 2 && sn_content_of_file(paths[1].text, &found) &&
        sn_contents_equal(found, sink->earlier.documents[1]))
        return sn_owner_check_free(plan->owner, to->path, error);
    return takeover_check_free(plan->owner, to, error);
}

static sn_status migrate(run_sink *sink, bool resumes, sn_error *error)
{
    const run_plan *plan = sink->plan;
    const migration wanted = {
        .stem = sink->stem.text,
        .to = plan->targets->records,
        .folders = plan->layout.wanted,
        .names = &plan->intake->names,
        .resumes = resumes,
    };
    return version1_migrate(&wanted, &sink->earlier, error);
}

/* A resumed run is still the one that began. */
static void carry_over(run_state *state, const run_state *earlier)
{
    state->job = earlier->job;
    memcpy(state->documents, earlier->documents, sizeof state->documents);
    json_decref(state->settings);
    state->settings = json_incref(earlier->settings);
}

static sn_status announce_inheritance(const inheritance *from, bool resumes, sn_error *error)
{
    for (int stage = 0; stage < STAGE_COUNT; stage++) {
        if (from->is_used[stage] && !resumes)
            return sn_fail(
                error, SN_BAD_ARGUMENT,
                "cannot resume: %s is of another run, which an earlier release began; to "
                "replace it, give --overwrite without --resume",
                from->path);
        if (from->is_used[stage] && from->unlike_today[stage].text[0])
            print_guess("going on with the settings that the run began with%s",
                        from->unlike_today[stage].text);
    }
    return SN_OK;
}

sn_status resume_decide(run_sink *sink, sn_owner_job *ownership, sn_error *error)
{
    const run_plan *plan = sink->plan;
    const destination *to = &plan->targets->records;
    const run_state *earlier = &sink->earlier;
    run_state *state = &sink->state;
    bool resumes = false;
    state->model_checksum = plan_checksum_of_models(plan);
    if (load_earlier(sink, error) || plan_describe(plan, earlier->checksums, state, error) ||
        (earlier->version && judge(sink, &resumes, error)) ||
        announce_inheritance(plan->inherited, resumes, error))
        return error->status;
    if (!resumes && (check_free(sink, error) || (state->checksums != CHECKSUM_XXH3 &&
                                                 plan_describe(plan, CHECKSUM_XXH3, state, error))))
        return error->status;

    /* With --resume, that is a run whose results were deleted, or that made none. */
    const bool replaces =
        !resumes && (options_has(plan->options, "overwrite") || asks_to_resume(plan->options));
    if (earlier->version == 1 && (resumes || replaces) && migrate(sink, resumes, error) != SN_OK)
        return error->status;
    if (resumes)
        carry_over(state, earlier);
    else if (layout_has_folders(&plan->layout))
        state->job = sn_owner_job_id(sink->stem.text, 0);

    *ownership = (sn_owner_job){
        .id = state->job,
        .replaced = replaces ? earlier->job : 0,
        /* Results that are there without a state may have taken the place of a run's. */
        .replaces_all_at_path =
            !resumes && options_has(plan->options, "overwrite") && path_exists(to->path),
        .shard_index = state->shard.index,
        .shard_count = state->shard.count,
        .resumes = resumes,
        .can_resume = true,
    };
    return SN_OK;
}
