/* Whether a run goes on with the one that it finds at its destination, or takes its place. */
#include <inttypes.h>
#include <string.h>

#include "formats/jobs/output/parts.h"

/* ---- This run ---- */

static uint64_t checksum_of_models(const sn_pipeline *pipeline)
{
    uint64_t sum = sn_model_checksum(pipeline->stages[0].model);
    const sn_recipe *recipe = pipeline->stages[0].recipe;
    for (int i = 0; i < recipe->stage_count; i++) {
        /* Every version joins them in this way. */
        const uint64_t next = sn_model_checksum(recipe->stages[i].model);
        sum = sn_checksum_bytes(SN_CHECKSUM_OF_VERSION_1, sum, &next, sizeof next);
    }
    return sum;
}

static sn_phrase describe_input(const sn_fed_input *input, sn_checksum_kind kind)
{
    const sn_tensor *tensor = input->tensor;
    const sn_type type = sn_tensor_type(tensor);
    uint64_t sum = sn_checksum_text(kind, sn_checksum_start(kind), sn_tensor_text(tensor).text);
    if (type == SN_STRING || type == SN_SEQUENCE)
        sum = sn_checksum_text(kind, sum, input->source ? input->source : "");
    else
        sum = sn_checksum_bytes(kind, sum, sn_tensor_data(tensor),
                                (size_t)sn_tensor_count(tensor) * sn_type_size(type));
    return sn_phrase_format("%s with checksum %016" PRIx64, sn_tensor_text(tensor).text, sum);
}

/* Gives the state its identity and the checksum of the inputs, or replaces them. */
static sn_status describe(sn_job *job, sn_checksum_kind kind, sn_error *error)
{
    sn_job_state *state = &job->state;
    const sn_names *names = &job->source->names;
    state->checksums = kind;
    state->inputs_checksum = sn_checksum_start(kind);
    for (int64_t i = 0; i < names->count; i++)
        state->inputs_checksum = sn_checksum_text(kind, state->inputs_checksum,
                                                  sn_names_at(names, i) + state->base_length);

    json_decref(state->settings);
    json_decref(state->extras);
    state->settings = sn_identity_create(
        job->stages[0].is_inherited ? sn_generation_of(job->inherited.settings) : SN_GENERATION);
    state->extras = json_object();
    sn_job_describe_stage(job, 0);
    job->describe(job->context, state);
    const sn_stage *first = &job->pipeline->stages[0];
    const sn_model_info *info = sn_model_describe(first->model);
    for (int i = 0; i < info->input_count; i++)
        if (first->inputs[i].tensor)
            sn_identity_add(&state->settings,
                            sn_phrase_format("--input %s", info->inputs[i].name).text,
                            describe_input(&first->inputs[i], kind).text, kind);
    for (int i = 1; i < job->stage_count; i++)
        sn_job_describe_stage(job, i);
    return state->settings && state->extras ? SN_OK : sn_fail_no_memory(error);
}

/* ---- The earlier run ---- */

/* Empty if the earlier run is this one. */
static sn_phrase difference(const sn_job_state *earlier, const sn_job_state *now)
{
    const sn_phrase settings = sn_identity_contrast(earlier->settings, now->settings, false);
    const sn_phrase extras = sn_identity_contrast(earlier->extras, now->extras, false);
    if (earlier->model_checksum != now->model_checksum)
        return sn_phrase_format("with another model%s",
                                sn_state_contrast_commits(earlier, now).text);
    if (settings.text[0])
        return sn_phrase_format("with other options%s", settings.text);
    if (earlier->format != now->format)
        return sn_phrase_format("in another format (--format: %s, not %s)",
                                sn_results_format_name(earlier->format),
                                sn_results_format_name(now->format));
    if (extras.text[0])
        return sn_phrase_format("with other options%s", extras.text);
    if (earlier->shard.index != now->shard.index || earlier->shard.count != now->shard.count)
        return sn_phrase_format("for another shard (--shard: %d/%d, not %d/%d)",
                                earlier->shard.index, earlier->shard.count, now->shard.index,
                                now->shard.count);
    return sn_phrase_format(
        "%s", earlier->context.has_frames != now->context.has_frames ? "from other inputs" : "");
}

static sn_status judge(const sn_job *job, bool *resumes, sn_error *error)
{
    const sn_outlet *to = &job->to;
    const sn_job_state *earlier = &job->earlier;
    const bool was_deleted = sn_state_was_deleted(earlier, to);
    const sn_phrase how = difference(earlier, &job->state);

    *resumes = job->resumes && !how.text[0] && !was_deleted;
    if (*resumes || !sn_state_has_records(earlier, job->stem.text) || was_deleted ||
        job->overwrites)
        return SN_OK;
    if (job->resumes)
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

/* Leaves `job->earlier` zeroed if there is no state, or a damaged one that nothing depends on. */
static sn_status load_earlier(sn_job *job, sn_error *error)
{
    const char *stem = job->stem.text;
    if (!sn_state_exists(stem) && job->resumes && !job->overwrites && sn_file_exists(stem))
        return sn_fail(error, SN_BAD_ARGUMENT,
                       "cannot resume: %s exists, but %s" SN_STATE_SUFFIX
                       ", which says how it was made, does not; add --overwrite to start again",
                       stem, stem);
    if (!sn_state_exists(stem) || sn_state_load(&job->earlier, stem, error) == SN_OK)
        return SN_OK;
    const bool has_results =
        sn_file_exists(job->to.path) || sn_file_exists(sn_side_file(stem, SN_RECORDS_SUFFIX).text);
    return has_results && !job->overwrites ? error->status : SN_OK;
}

static sn_status announce_inheritance(const sn_job *job, bool resumes, sn_error *error)
{
    for (int i = 0; i < SN_JOB_STAGES; i++) {
        if (job->stages[i].is_inherited && !resumes)
            return sn_fail(error, SN_BAD_ARGUMENT,
                           "cannot resume: %s is of another run, which an earlier release began; "
                           "to replace it, give --overwrite without --resume",
                           job->to.path);
        if (job->stages[i].is_inherited && job->stages[i].unlike_today.text[0])
            job->messages->guess("going on with the settings that the run began with%s",
                                 job->stages[i].unlike_today.text);
    }
    return SN_OK;
}

/* Stale files go first, as a run without records needs no flag to be replaced. The old records go
 * before the new state, which must never describe them. An old document stays until the new one is
 * complete. */
static sn_status start_afresh(sn_job *job, sn_error *error)
{
    if (sn_job_make_way(job, error) || sn_owner_sweep(job->owner, error) ||
        sn_job_clear_records(job, error))
        return error->status;
    char target[SN_PATH_MAX];
    if (job->to.format == SN_RESULTS_JSONL && sn_path_follow(job->to.path, target) &&
        sn_owner_remove_named(job->owner, target, error) != SN_OK)
        return error->status;
    sn_path paths[SN_MOST_DOCUMENT_FILES];
    for (int i = 0, count = sn_outlet_files(&job->to, paths); i < count; i++)
        sn_content_of_file(paths[i].text, &job->state.documents[i]);

    if (sn_state_save(&job->state, job->stem.text, error) ||
        sn_journal_open(&job->journal, job->stem.text, job->to.format, error))
        return error->status;
    return sn_job_open_document(job, error);
}

static sn_status decide(sn_job *job, bool *resumes, sn_error *error)
{
    job->state.model_checksum = checksum_of_models(job->pipeline);
    if (load_earlier(job, error) || describe(job, job->earlier.checksums, error) ||
        (job->earlier.version && judge(job, resumes, error)) ||
        announce_inheritance(job, *resumes, error))
        return error->status;
    if (*resumes)
        return SN_OK;
    if (sn_job_check_free(job, error) != SN_OK)
        return error->status;
    return job->state.checksums == SN_CHECKSUM_XXH3 ? SN_OK
                                                    : describe(job, SN_CHECKSUM_XXH3, error);
}

sn_status sn_job_open_journal(sn_job *job, sn_error *error)
{
    const sn_job_state *earlier = &job->earlier;
    sn_job_state *state = &job->state;
    bool resumes = false;
    if (sn_job_reserve(job, error) || decide(job, &resumes, error))
        return error->status;
    const bool made_nothing = earlier->version && !earlier->is_finished &&
                              !sn_state_was_deleted(earlier, &job->to) &&
                              !sn_state_has_records(earlier, job->stem.text);
    /* With --resume, that may also be a run whose results were deleted. */
    const bool replaces = !resumes && (job->overwrites || job->resumes || made_nothing);
    if (earlier->version == 1 && (resumes || replaces) && sn_job_migrate(job, resumes, error))
        return error->status;
    if (resumes) {
        /* It is still the run that began. */
        state->job = earlier->job;
        memcpy(state->documents, earlier->documents, sizeof state->documents);
        json_decref(state->settings);
        state->settings = json_incref(earlier->settings);
        if (!state->commits)
            state->commits = json_incref(earlier->commits);
    } else if (sn_layout_has_folders(&job->layout)) {
        state->job = sn_owner_job_id(job->stem.text, 0);
    }

    const sn_owner_job ownership = {
        .id = state->job,
        .replaced = replaces ? earlier->job : 0,
        /* Results that are there without a state may have taken the place of a run's. */
        .replaces_all_at_path = !resumes && job->overwrites && sn_file_exists(job->to.path),
        .shard_index = job->shard.index,
        .shard_count = job->shard.count,
        .resumes = resumes,
        .can_resume = true,
    };
    /* Until every shard of a run of version 1 is resumed, not all its files are in ledgers. */
    const bool may_lack_ledgers = resumes && state->checksums == SN_CHECKSUM_OF_VERSION_1;
    if (sn_job_start_folders(job, &ownership, !may_lack_ledgers, error) != SN_OK)
        return error->status;
    return resumes ? sn_job_reuse(job, error) : start_afresh(job, error);
}
