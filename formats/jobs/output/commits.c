/* Keeping a job on the commits that its models had on the Hub when it began. */
#include <string.h>

#include "core/sys/folder.h"
#include "formats/jobs/output/parts.h"

/* ---- Finding them ---- */

static json_t *own_commits(const sn_job *job, const char *stem)
{
    sn_job_state earlier;
    sn_error ignored;
    if (!job->resumes || sn_state_load(&earlier, stem, &ignored) != SN_OK)
        return NULL;
    /* With --overwrite, a finished run is made again if its model has changed. */
    const bool goes_on =
        !sn_state_was_deleted(&earlier, &job->to) && !(job->overwrites && earlier.is_finished);
    json_t *commits = goes_on ? json_incref(earlier.commits) : NULL;
    sn_state_release(&earlier);
    return commits;
}

static bool are_digits(const char *text, size_t length)
{
    return strspn(text, "0123456789") >= length;
}

/* As "part-9.csv" and "part-10.csv" do. */
static bool differ_in_one_number(const char *a, const char *b)
{
    while (*a && *a == *b)
        a++, b++;
    size_t a_length = strlen(a), b_length = strlen(b);
    while (a_length > 0 && b_length > 0 && a[a_length - 1] == b[b_length - 1])
        a_length--, b_length--;
    return a_length + b_length > 0 && are_digits(a, a_length) && are_digits(b, b_length);
}

static json_t *commits_if_other_shard(const sn_job *job, const char *state_path)
{
    const int length = (int)(strlen(state_path) - strlen(SN_STATE_SUFFIX));
    const sn_path stem = sn_path_format("%.*s", length, state_path);
    sn_job_state other;
    sn_error ignored;
    if (sn_state_load(&other, stem.text, &ignored) != SN_OK)
        return NULL;
    const bool was_deleted = other.format != SN_RESULTS_YOLO &&
                             sn_state_was_deleted(&other, &(sn_outlet){ .path = stem.text });
    const bool is_of_this_job = other.shard.count == job->shard.count &&
                                other.shard.index != job->shard.index && !was_deleted;
    json_t *commits = is_of_this_job ? json_incref(other.commits) : NULL;
    sn_state_release(&other);
    return commits;
}

/* Shards know nothing of each other, but their results lie side by side, under numbered names. */
static json_t *other_shards_commits(const sn_job *job, const char *stem)
{
    const sn_path own = sn_side_file(stem, SN_STATE_SUFFIX);
    const char *name = sn_path_name(own.text);
    sn_arena arena = { 0 };
    sn_folder folder = { 0 };
    sn_error ignored;
    const char *parent = sn_path_parent(&arena, own.text);
    const char *start = sn_arena_text(&arena, name, strcspn(name, "0123456789"));
    if (!arena.failed)
        sn_folder_list_starting(parent, start, &arena, &folder, &ignored);
    json_t *commits = NULL;
    for (int i = 0; i < folder.count && !commits; i++)
        if (sn_path_ends_with(folder.entries[i].name, SN_STATE_SUFFIX) &&
            differ_in_one_number(name, folder.entries[i].name))
            commits = commits_if_other_shard(job, folder.entries[i].path);
    sn_arena_clear(&arena);
    return commits;
}

static json_t *recall_commits(void *context)
{
    const sn_job *job = context;
    if (sn_outlet_is_stream(&job->to))
        return NULL;
    const sn_path stem = sn_state_stem(&job->to, job->shard);
    json_t *commits = own_commits(job, stem.text);
    /* Where a shard replaces its results, the others' may be about to be replaced too. */
    const bool replaces =
        job->overwrites && sn_file_exists(sn_side_file(stem.text, SN_STATE_SUFFIX).text);
    if (commits || job->shard.count == 1 || replaces)
        return commits;
    return other_shards_commits(job, stem.text);
}

void sn_job_use_finder(sn_job *job, sn_model_finder *finder)
{
    job->finder = finder;
    finder->recall_commits = recall_commits;
    finder->context = job;
}

/* ---- Recording and comparing them ---- */

sn_status sn_job_note_found_models(sn_job *job, sn_error *error)
{
    if (!job->finder)
        return SN_OK;
    job->state.commits = json_incref(job->finder->commits);
    const sn_listing *found = &job->finder->files;
    sn_status status = SN_OK;
    for (int i = 0; i < found->count && status == SN_OK; i++)
        status = sn_owner_protect(job->owner, found->files[i], error);
    return status;
}

/* The commit of the repository that `revision` is of, under any revision; or NULL. */
static const char *commit_of_repository(json_t *commits, const char *revision)
{
    const char *commit = json_string_value(json_object_get(commits, revision));
    for (void *at = json_object_iter(commits); at && !commit;
         at = json_object_iter_next(commits, at))
        if (strncmp(json_object_iter_key(at), revision, strcspn(revision, "@") + 1) == 0)
            commit = json_string_value(json_object_iter_value(at));
    return commit;
}

sn_phrase sn_state_contrast_commits(const sn_job_state *first, const sn_job_state *second)
{
    for (void *at = json_object_iter(first->commits); at;
         at = json_object_iter_next(first->commits, at)) {
        const char *revision = json_object_iter_key(at);
        const char *a = json_string_value(json_object_iter_value(at));
        const char *b = commit_of_repository(second->commits, revision);
        if (a && b && strcmp(a, b) != 0)
            return sn_phrase_format(" (%.*s@%s, not @%s)", (int)strcspn(revision, "@"), revision, a,
                                    b);
    }
    return (sn_phrase){ "" };
}
