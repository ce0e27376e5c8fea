/* Writing merged records through a job that has no pipeline. */
#include <string.h>

#include "formats/jobs/merge/merge.h"
#include "formats/jobs/output/parts.h"

static sn_status protect_parts(const sn_merge *merge, sn_job *job, sn_error *error)
{
    const sn_outlet *to = &job->to;
    for (const sn_merge_part *p = merge->parts; p < merge->parts + merge->count; p++) {
        if (!sn_outlet_is_stream(to) &&
            (strcmp(p->name, to->path) == 0 || sn_files_are_same(p->name, to->path)))
            return sn_fail(error, SN_BAD_ARGUMENT,
                           "%s is an input, and inputs are never replaced; write somewhere else",
                           to->path);
        if (sn_owner_protect(job->owner, p->records.text, error) != SN_OK)
            return error->status;
    }
    return SN_OK;
}

static sn_status make_way_for_label(void *layout, sn_record *record, int64_t index, sn_error *error)
{
    sn_place place;
    const sn_status status = sn_layout_place(layout, record, index, &place, error);
    return status == SN_OK ? sn_layout_make_way(layout, &place, error) : status;
}

static sn_status clear_labels(sn_merge *merge, sn_job *job, sn_error *error)
{
    /* The labels that sennet 0.1 wrote in the folder become known, so that they can be replaced. */
    if (job->overwrites && job->earlier.version == 1 && sn_job_migrate(job, false, error) != SN_OK)
        return error->status;
    /* Whatever merge writes into one folder counts as one job's. */
    const sn_owner_job ownership = {
        .id = sn_owner_job_id(job->stem.text, 1),
        .replaced = job->overwrites ? job->earlier.job : 0,
        .replaces_all_at_path = job->overwrites,
    };
    if (sn_job_start_folders(job, &ownership, false, error) ||
        sn_merge_read(merge, make_way_for_label, &job->layout, error) ||
        sn_owner_drop_stale(job->owner, error) || sn_owner_sweep(job->owner, error))
        return error->status;
    return sn_job_complete_takeover(job, error);
}

sn_status sn_merge_open_job(sn_merge *merge, sn_job *job, sn_error *error)
{
    const char *labels = job->folders[SN_FOLDER_LABELS];
    const sn_layout_options wanted = { .paths[SN_FOLDER_LABELS] = labels,
                                       .base = merge->context.base };
    job->state.context = merge->context;
    job->state.context.yolo_scores = job->yolo_scores;
    job->state.context.has_tracks |= job->tracker != NULL;
    if (protect_parts(merge, job, error) || sn_job_begin_takeover(job, error) ||
        sn_layout_open(&job->layout, &wanted, error) || (labels && clear_labels(merge, job, error)))
        return error->status;
    return sn_job_open_document(job, error);
}

sn_status sn_merge_write(sn_job *job, sn_record *record, int64_t index, sn_error *error)
{
    sn_place place;
    if (sn_job_track(job, record, error) ||
        sn_layout_place(&job->layout, record, index, &place, error))
        return error->status;
    return sn_document_add(&job->document, record, &place, error);
}
