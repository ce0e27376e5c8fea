/* What a job does with frames in their order, on the calling thread: it tracks their objects, and
 * writes the files that show the tracks, and the videos. */
#include <stdlib.h>

#include "formats/jobs/sinks/sinks.h"
#include "formats/results/numbers.h"

sn_status sn_job_track(sn_job *job, sn_record *record, sn_error *error)
{
    if (!job->tracker || !record->is_frame) {
        if (job->tracker && record->result)
            sn_tracker_drop_unsure(job->tracker, record->result);
        return SN_OK;
    }
    const uint64_t input = sn_digest_text(0, record->input);
    if (input != job->tracked_input || record->frame <= job->tracked_frame)
        sn_tracker_restart(job->tracker);
    job->tracked_input = input;
    job->tracked_frame = record->frame;
    if (!record->result)
        return SN_OK;
    /* A saved record must give the same tracks as the fresh one. */
    sn_result_round(record->result);
    return sn_tracker_update(job->tracker, record->result, record->time, error);
}

/* ---- Videos ---- */

static sn_status open_video(sn_job *job, int kind, const sn_sample *sample, sn_error *error)
{
    const sn_place *place = sample->sink_notes;
    sn_job_video *video = job->videos[kind] = calloc(1, sizeof *video);
    if (!video)
        return sn_fail_no_memory(error);
    video->name = place->drawing;
    const sn_status status = kind == SN_NAMED_VIDEO
                                 ? sn_owner_open_named(job->video, &video->file.atomic, error)
                                 : sn_owner_open(job->layout.folders[kind], video->name.text,
                                                 place->video_source, &video->file, error);
    const sn_video_target target = {
        .path = video->file.atomic.temporary,
        .name = video->file.atomic.path,
        .original = sample->name,
        .threads = job->source->wanted.threads,
    };
    return status == SN_OK ? sn_video_writer_create(&target, &video->writer, error) : status;
}

static sn_status add_to_video(sn_job *job, int kind, const sn_sample *sample,
                              const sn_pixels *pixels, sn_error *error)
{
    if (!job->videos[kind] && open_video(job, kind, sample, error) != SN_OK)
        return error->status;
    return sn_video_writer_add(job->videos[kind]->writer, sn_sample_video_frame(sample), pixels,
                               error);
}

sn_status sn_job_close_videos(sn_job *job, sn_status status, sn_error *error)
{
    for (int kind = 0; kind <= SN_NAMED_VIDEO; kind++) {
        sn_job_video *video = job->videos[kind];
        if (!video)
            continue;
        if (status == SN_OK)
            status = sn_video_writer_finish(video->writer, error);
        if (status == SN_OK && sn_video_writer_lost_sound(video->writer))
            job->messages->warning("%s is without its sound, as %s", video->file.atomic.path,
                                   sn_video_writer_lost_sound(video->writer));
        sn_video_writer_destroy(video->writer);
        status = kind == SN_NAMED_VIDEO
                     ? sn_owner_close_named(job->owner, &video->file.atomic, status, error)
                     : sn_owner_close(&video->file, status, error);
        free(video);
        job->videos[kind] = NULL;
    }
    return status;
}

/* ---- One frame ---- */

static bool is_painted(const sn_job *job, int kind, const sn_place *place)
{
    return job->folders[kind] && sn_folder_sinks[kind]->paint && !place->is_repeat;
}

static bool has_videos_to_write(const sn_job *job, const sn_place *place)
{
    bool has_one = job->video != NULL;
    for (int kind = 0; kind < SN_FOLDER_KINDS; kind++)
        has_one |= is_painted(job, kind, place);
    return has_one && place->kind == SN_PLACE_FRAME;
}

/* The sinks paint over each other, as they do on an image. */
static sn_status write_to_videos(sn_job *job, sn_sample *sample, sn_error *error)
{
    sn_pixels pixels;
    for (int kind = 0; kind < SN_FOLDER_KINDS; kind++)
        if (is_painted(job, kind, sample->sink_notes) &&
            (sn_folder_sinks[kind]->paint(job, sample, &pixels, error) ||
             add_to_video(job, kind, sample, &pixels, error)))
            return error->status;
    if (!job->video)
        return SN_OK;
    if (!job->folders[SN_FOLDER_DRAW] && sn_sink_drawings.paint(job, sample, &pixels, error))
        return error->status;
    return add_to_video(job, SN_NAMED_VIDEO, sample, &pixels, error);
}

/* The worker's image has gone to another sample by now. */
static sn_status decode_again(sn_job *job, sn_sample *sample, sn_error *error)
{
    if (!job->canvas && sn_image_create(NULL, &job->canvas, error) != SN_OK)
        return error->status;
    sample->image = job->canvas;
    sample->worker = job->pipeline->worker_count;
    sn_sample_source *source = &job->source->samples;
    if (source->decode(source, sample, &job->pipeline->stages[0], 0) == SN_OK)
        return SN_OK;
    *error = sample->failure;
    return sn_error_prefix(error, "%s", sample->name);
}

static bool has_folder_of_images(const sn_job *job)
{
    for (int kind = 0; kind < SN_FOLDER_KINDS; kind++)
        if (job->folders[kind] && sn_folder_sinks[kind]->writes_images)
            return true;
    return false;
}

sn_status sn_job_write_frame(sn_job *job, sn_sample *sample, sn_result *result, sn_error *error)
{
    const sn_video_frame *frame = sn_sample_video_frame(sample);
    const bool has_videos = has_videos_to_write(job, sample->sink_notes);
    const bool has_images = job->tracker && sample->route == SN_SAMPLE_RUNS &&
                            (job->image || has_folder_of_images(job));
    sn_status status = SN_OK;
    if (result && (has_videos || has_images)) {
        sn_result *own = sample->results[0];
        sample->results[0] = result;
        status = decode_again(job, sample, error);
        if (status == SN_OK && has_images)
            status = sn_job_write_images(job, sample, error);
        if (status == SN_OK && has_videos)
            status = write_to_videos(job, sample, error);
        sample->results[0] = own;
    }
    return frame && frame->next_number == 0 ? sn_job_close_videos(job, status, error) : status;
}
