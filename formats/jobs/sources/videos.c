/* Videos among the names that a kind of source gives. Each becomes a sample for each frame. */
#include <stdlib.h>

#include "core/base/arena.h"
#include "core/base/memory.h"
#include "formats/jobs/sources/source.h"

struct sn_source_videos {
    bool (*next_name)(sn_sample_source *samples, sn_sample *sample);
    int64_t next_index;
    sn_arena names; /* of the videos of a stream, which outlive their first samples */

    sn_video_reader *reader; /* NULL between videos */
    const char *name;
    sn_file_mark mark;
    sn_video_converter *converters[SN_MOST_WORKERS + 1]; /* the last is the calling thread's */
};

static void release_frame(void *frame)
{
    sn_video_frame_destroy(frame);
}

const sn_video_frame *sn_sample_video_frame(const sn_sample *sample)
{
    return sample->release_bytes == release_frame ? sample->bytes : NULL;
}

static void take_frame(sn_source_videos *videos, sn_sample *sample)
{
    sn_video_frame *frame;
    sample->index = videos->next_index - 1;
    sample->name = videos->name;
    sample->mark = videos->mark;
    sample->is_fatal = sn_video_reader_next(videos->reader, &frame, &sample->failure) != SN_OK;
    if (frame) {
        sample->is_frame = true;
        sample->part = frame->number;
        sample->failure = frame->failure;
        sample->bytes = frame;
        sample->release_bytes = release_frame;
    }
    if (!frame || frame->next_number == 0) {
        sn_video_reader_destroy(videos->reader);
        videos->reader = NULL;
    }
}

/* A video that cannot be opened is one sample, which has failed. */
static void open_video(sn_image_source *source, sn_sample *sample)
{
    sn_source_videos *videos = source->videos;
    const sn_video_options options = {
        .max_pixels = source->decoding[0].max_pixels,
        .orientation = source->decoding[0].orientation,
        .fps = source->wanted.fps,
        .threads = source->wanted.threads,
    };
    if (source->marks_files)
        sample->mark = sn_file_mark_renew(sample->name, sample->mark);
    sample->failure.status =
        sn_video_reader_create(sample->name, &options, &videos->reader, &sample->failure);
    if (!videos->reader)
        return;
    videos->mark = sample->mark;
    videos->name =
        sample->bytes ? sn_arena_format(&videos->names, "%s", sample->name) : sample->name;
    if (!videos->name) {
        sn_fail_no_memory(&sample->failure);
        sample->is_fatal = true;
        sn_video_reader_destroy(videos->reader);
        videos->reader = NULL;
        return;
    }
    free(sample->bytes);
    sample->bytes = NULL;
    take_frame(videos, sample);
}

static bool next_sample(sn_sample_source *samples, sn_sample *sample)
{
    sn_image_source *source = (sn_image_source *)samples;
    sn_source_videos *videos = source->videos;
    if (videos->reader) {
        take_frame(videos, sample);
        return true;
    }
    sample->index = videos->next_index++;
    if (!videos->next_name(samples, sample))
        return false;
    if (sample->failure.status == SN_OK && sn_path_is_video(sample->name) &&
        (!source->needs_frames || source->needs_frames(source->context, sample->index)))
        open_video(source, sample);
    return true;
}

sn_status sn_source_open_videos(sn_image_source *source, sn_error *error)
{
    for (int64_t i = 0; i < source->names.count; i++)
        source->video_count += sn_path_is_video(sn_names_at(&source->names, i));
    if (source->video_count == 0 && !source->kind->is_stream)
        return SN_OK;
    source->videos = calloc(1, sizeof *source->videos);
    if (!source->videos)
        return sn_fail_no_memory(error);
    source->videos->next_name = source->samples.next;
    source->samples.next = next_sample;
    return SN_OK;
}

sn_status sn_source_convert_frame(const sn_image_source *source, sn_sample *sample,
                                  const sn_decode_options *options)
{
    const sn_status status = sn_video_frame_convert(
        sn_sample_video_frame(sample), &source->videos->converters[sample->worker],
        options->keep_alpha ? SN_PIXELS_RGBA : SN_PIXELS_RGB, sample->image, &sample->failure);
    sample->width = sn_image_pixels(sample->image).width;
    sample->height = sn_image_pixels(sample->image).height;
    return status;
}

void sn_source_close_videos(sn_image_source *source)
{
    sn_source_videos *videos = source->videos;
    if (!videos)
        return;
    sn_video_reader_destroy(videos->reader);
    for (int i = 0; i <= SN_MOST_WORKERS; i++)
        sn_video_converter_destroy(videos->converters[i]);
    sn_arena_clear(&videos->names);
    free(videos);
}
