/* A build without FFmpeg's headers. As no reader can be made, no frame ever reaches the rest. */
#include "formats/video/video.h"

static sn_status refuse(sn_error *error)
{
    return sn_fail(error, SN_UNSUPPORTED,
                   "this build of sennet has no video decoder; use one with FFmpeg, or pipe the "
                   "frames in with `ffmpeg -i VIDEO -f image2pipe -c:v ppm - | sennet MODEL -`");
}

sn_status sn_video_reader_create(const char *path, const sn_video_options *options,
                                 sn_video_reader **out, sn_error *error)
{
    (void)path;
    (void)options;
    *out = NULL;
    return refuse(error);
}

void sn_video_reader_destroy(sn_video_reader *reader)
{
    (void)reader;
}

sn_status sn_video_reader_next(sn_video_reader *reader, sn_video_frame **out, sn_error *error)
{
    (void)reader;
    *out = NULL;
    return refuse(error);
}

void sn_video_frame_destroy(sn_video_frame *frame)
{
    (void)frame;
}

sn_status sn_video_frame_convert(const sn_video_frame *frame, sn_video_converter **converter,
                                 sn_pixel_format format, sn_image *image, sn_error *error)
{
    (void)frame;
    (void)converter;
    (void)format;
    (void)image;
    return refuse(error);
}

void sn_video_converter_destroy(sn_video_converter *converter)
{
    (void)converter;
}

sn_status sn_video_writer_create(const sn_video_target *target, sn_video_writer **out,
                                 sn_error *error)
{
    (void)target;
    *out = NULL;
    return refuse(error);
}

void sn_video_writer_destroy(sn_video_writer *writer)
{
    (void)writer;
}

sn_status sn_video_writer_add(sn_video_writer *writer, const sn_video_frame *frame,
                              const sn_pixels *pixels, sn_error *error)
{
    (void)writer;
    (void)frame;
    (void)pixels;
    return refuse(error);
}

sn_status sn_video_writer_finish(sn_video_writer *writer, sn_error *error)
{
    (void)writer;
    return refuse(error);
}

const char *sn_video_writer_lost_sound(const sn_video_writer *writer)
{
    (void)writer;
    return NULL;
}
