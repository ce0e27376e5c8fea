/* Taking the paths of a job's records, where an earlier run may lie. */
#include "core/base/numbers.h"
#include "formats/jobs/output/parts.h"

sn_status sn_job_reserve(sn_job *job, sn_error *error)
{
    static const char *const suffixes[] = { "", SN_STATE_SUFFIX, SN_RECORDS_SUFFIX, SN_SPARE_SUFFIX,
                                            SN_RECEIPTS_SUFFIX };
    sn_path paths[SN_MOST_DOCUMENT_FILES];
    const int count = sn_outlet_files(&job->to, paths);
    job->stem = sn_state_stem(&job->to, job->shard);
    sn_status status = job->to.format == SN_RESULTS_YOLO
                           ? sn_owner_reserve(job->owner, job->stem.text, error)
                           : SN_OK;
    for (int i = 0; i < count && status == SN_OK; i++)
        status = sn_owner_reserve(job->owner, paths[i].text, error);
    for (int i = 0; i < SN_COUNT_OF(suffixes) && status == SN_OK; i++) {
        const sn_path path = sn_side_file(job->stem.text, suffixes[i]);
        /* Opening it would wait for ever. */
        if (sn_file_examine(path.text).kind == SN_FILE_OTHER)
            return sn_fail(error, SN_IO, "cannot write %s: it is a pipe or a device", path.text);
        /* A run may have been killed while it wrote it. */
        status = sn_owner_tidy_named(path.text, error);
    }
    return status;
}

/* Whether the file holds the names of the rows of the earlier run's matrix. */
static bool has_earlier_row_names(const sn_job *job, const char *path)
{
    sn_content found;
    return sn_content_of_file(path, &found) && sn_contents_equal(found, job->earlier.documents[1]);
}

sn_status sn_job_check_free(const sn_job *job, sn_error *error)
{
    sn_path paths[SN_MOST_DOCUMENT_FILES];
    const int count = sn_outlet_files(&job->to, paths);
    sn_status status = count > 0 ? sn_owner_check_free(job->owner, paths[0].text, error) : SN_OK;
    /* The names of the rows of a matrix that was deleted are no results to keep. */
    if (status == SN_OK && count == 2 && !has_earlier_row_names(job, paths[1].text))
        status = sn_owner_check_free(job->owner, paths[1].text, error);
    return status;
}

sn_status sn_job_clear_records(sn_job *job, sn_error *error)
{
    static const char *const suffixes[] = { SN_RECORDS_SUFFIX, SN_SPARE_SUFFIX,
                                            SN_RECEIPTS_SUFFIX };
    for (int i = 0; i < SN_COUNT_OF(suffixes); i++)
        if (sn_owner_remove_named(job->owner, sn_side_file(job->stem.text, suffixes[i]).text,
                                  error))
            return error->status;
    sn_path paths[SN_MOST_DOCUMENT_FILES];
    const bool has_stale_names =
        job->earlier.format == SN_RESULTS_NPY && job->to.format != SN_RESULTS_NPY &&
        sn_outlet_files(&(sn_outlet){ job->to.path, SN_RESULTS_NPY }, paths) == 2 &&
        has_earlier_row_names(job, paths[1].text);
    return has_stale_names ? sn_owner_remove_named(job->owner, paths[1].text, error) : SN_OK;
}

sn_status sn_job_begin_takeover(sn_job *job, sn_error *error)
{
    const char *stem = job->stem.text;
    if (sn_outlet_is_stream(&job->to))
        return SN_OK;
    if (sn_job_reserve(job, error) || sn_job_check_free(job, error))
        return error->status;
    if (!sn_state_exists(stem))
        return SN_OK;
    const sn_status status = sn_state_load(&job->earlier, stem, error);
    if (job->overwrites)
        return SN_OK;
    if (status == SN_OK && !job->earlier.is_finished && sn_state_has_records(&job->earlier, stem))
        return sn_fail(error, SN_BAD_ARGUMENT,
                       "%s belongs to a run that was interrupted; choose another -o, or add "
                       "--overwrite to drop that run",
                       job->to.path);
    return status;
}

sn_status sn_job_complete_takeover(sn_job *job, sn_error *error)
{
    /* Labels may be added to a folder, and leave those of its run as they are. */
    if (!job->stem.text[0] || (job->to.format == SN_RESULTS_YOLO && !job->overwrites) ||
        !sn_state_exists(job->stem.text))
        return SN_OK;
    if (sn_job_clear_records(job, error) != SN_OK)
        return error->status;
    return sn_owner_remove_named(job->owner, sn_side_file(job->stem.text, SN_STATE_SUFFIX).text,
                                 error);
}
