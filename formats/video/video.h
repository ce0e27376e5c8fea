/* Video files, through FFmpeg's libraries. Errors of reading give the cause, and leave the file's
 * name to the caller. */
#ifndef SN_FORMATS_VIDEO_H
#define SN_FORMATS_VIDEO_H

#include "sennet_codec.h"

/* Of the files that folders are searched for: "mp4 mov". */
extern const char sn_video_extensions[];
/* Whether a file name ends like a video's, in any letter case. */
bool sn_path_is_video(const char *path);

/* ---- Reading ---- */

typedef struct {
    uint64_t max_pixels; /* 0 for SN_DEFAULT_MAX_PIXELS */
    sn_orientation orientation;
    double fps; /* takes the first frame of each 1/fps seconds; 0 takes all */
    int threads;
} sn_video_options;

/* It can outlive its reader, and move to another thread. */
typedef struct {
    int64_t number;      /* among all the video's frames; the first that is taken is 0 */
    int64_t next_number; /* of the next that is taken; 0 after the last */
    double time;         /* seconds from the start of the file */
    double end;          /* when the next that is taken replaces it, or the video ends */
    double rate;         /* the video's mean number of frames a second */
    sn_error failure;    /* its status is SN_OK if there is a picture */

    struct AVFrame *picture;
    int orientation; /* as in EXIF */
} sn_video_frame;

typedef struct sn_video_reader sn_video_reader;

/* Opens no other file, whatever this one refers to. It fails unless there is a first frame. */
sn_status sn_video_reader_create(const char *path, const sn_video_options *options,
                                 sn_video_reader **out, sn_error *error);
void sn_video_reader_destroy(sn_video_reader *reader);
/* Gives a frame for the caller to destroy; call it until one has no `next_number`. A damaged frame
 * has a failure. So has one more frame at the end of a video that is cut off or has lost frames. */
sn_status sn_video_reader_next(sn_video_reader *reader, sn_video_frame **out, sn_error *error);
void sn_video_frame_destroy(sn_video_frame *frame);

/* What one thread keeps from frame to frame. */
typedef struct sn_video_converter sn_video_converter;

/* Makes `image` the upright frame, in 8-bit RGB or RGBA. `*converter` is NULL at first. */
sn_status sn_video_frame_convert(const sn_video_frame *frame, sn_video_converter **converter,
                                 sn_pixel_format format, sn_image *image, sn_error *error);
void sn_video_converter_destroy(sn_video_converter *converter);

/* ---- Writing ---- */

/* An MP4 that browsers play: H.264 and the sound of the original, and none of its metadata. */
typedef struct sn_video_writer sn_video_writer;

typedef struct {
    const char *path;     /* of the file to write */
    const char *name;     /* what messages call it */
    const char *original; /* the video that the frames come from */
    int threads;
} sn_video_target;

sn_status sn_video_writer_create(const sn_video_target *target, sn_video_writer **out,
                                 sn_error *error);
void sn_video_writer_destroy(sn_video_writer *writer);
/* Shows 8-bit `pixels` at the time of `frame`. The first ones decide the video's size. */
sn_status sn_video_writer_add(sn_video_writer *writer, const sn_video_frame *frame,
                              const sn_pixels *pixels, sn_error *error);
/* After one frame at least. */
sn_status sn_video_writer_finish(sn_video_writer *writer, sn_error *error);
/* Why the original's sound is not in the finished video, or NULL. */
const char *sn_video_writer_lost_sound(const sn_video_writer *writer);

#endif
