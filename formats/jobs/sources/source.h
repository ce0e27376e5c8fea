/* Where images come from. Each kind of source is a file here, and an entry below. */
#ifndef SN_FORMATS_JOBS_SOURCES_SOURCE_H
#define SN_FORMATS_JOBS_SOURCES_SOURCE_H

#include "core/base/phrase.h"
#include "core/pipeline/messages.h"
#include "core/pipeline/names.h"
#include "core/pipeline/runner.h"
#include "core/sys/folder.h"
#include "formats/video/video.h"

#define SN_MOST_OUTPUT_FOLDERS 32
#define SN_MOST_EXTENSIONS 64

typedef struct {
    char *const *operands; /* images, folders, or "-" for frames on stdin */
    int operand_count;
    const char *list;     /* a file of more names, "-" for stdin, or NULL */
    bool ends_with_nul;   /* each name in the list does, rather than with a newline */
    bool needs_all_names; /* before the first sample, even if they come on stdin */
    bool takes_pages;     /* each page of a TIFF that has several is an input */
    /* Folders are searched for these, as "jpg png"; NULL for all that sennet reads. */
    const char *extensions;
    bool takes_videos; /* else they are passed over in folders, and fail where they are named */
    double fps;        /* as in sn_video_options */
    int threads;       /* for the decoder or the encoder of a video */
    const char *outputs[SN_MOST_OUTPUT_FOLDERS]; /* folders to keep out of; any may be NULL */
    const sn_messages *messages;
} sn_source_options;

typedef struct {
    char extension[16]; /* ".mp4", in lower case; "" for none */
    int64_t count;
} sn_extension_count;

typedef struct sn_source_kind sn_source_kind;
typedef struct sn_source_videos sn_source_videos;

/* Zero it, and set its `wanted` and `decoding`. */
typedef struct {
    sn_sample_source samples; /* what a pipeline takes */
    sn_source_options wanted;
    sn_decode_options decoding[SN_MOST_STAGES]; /* for each stage that takes the whole image */
    bool marks_files;                           /* it fills in their samples' `mark` */
    /* A video for which this is false is not opened, and gives one sample. It may be NULL. */
    bool (*needs_frames)(void *context, int64_t index);
    void *context;

    const sn_source_kind *kind;
    void *reader;             /* the kind's own */
    sn_names names;           /* of all the samples; empty for a stream */
    sn_path base;             /* the folder that all of them lie under, as they spell it */
    char searched[512];       /* the extensions that folders are searched for */
    sn_source_videos *videos; /* NULL if there can be none */
    int64_t video_count;      /* among the names */

    bool has_met_output[SN_MOST_OUTPUT_FOLDERS];
    int64_t passed_over; /* files in the folders that are not images, and not hidden */
    sn_extension_count extensions[SN_MOST_EXTENSIONS];
    int extension_count;
} sn_image_source;

struct sn_source_kind {
    bool is_stream, has_frames;
    bool (*accepts)(const sn_source_options *wanted);
    /* Adds to `names`, or else sets `samples.next`. It may also replace `samples.decode`. */
    sn_status (*open)(sn_image_source *source, sn_error *error);
    void (*close)(void *reader); /* may be NULL; gets a `reader` that is not */
};

/* The last takes whatever the others do not. */
#define SN_SOURCE_KINDS(EACH)                                                                      \
    EACH(sn_source_frames), EACH(sn_source_live_list), EACH(sn_source_files)
#define SN_SOURCE_NAME(kind) kind
extern const sn_source_kind SN_SOURCE_KINDS(SN_SOURCE_NAME);

/* It takes the first kind that accepts the options. Names that the caller has added come first.
 * Close the source whatever the outcome. */
sn_status sn_source_open(sn_image_source *source, sn_error *error);
/* Makes a zeroed source give one sample without a name: the tensors that the stages are fed. */
sn_status sn_source_open_tensors(sn_image_source *source, sn_error *error);
void sn_source_close(sn_image_source *source);

/* NULL unless the sample is a frame of a video. */
const sn_video_frame *sn_sample_video_frame(const sn_sample *sample);

/* "skipped 3 .xmp, 1 .txt", or nothing. */
sn_phrase sn_source_describe_passed_over(sn_image_source *source);
/* Whether this output folder lies among the inputs, and was left out of them. */
bool sn_source_kept_out_of(const sn_image_source *source, const char *folder);

/* ---- For the kinds ---- */

/* Gives the sample a copy of the bytes. If memory runs out, that stops the run. */
void sn_sample_keep_bytes(sn_sample *sample, const void *bytes, size_t size);
sn_status sn_source_add_list(sn_image_source *source, sn_error *error);

/* ---- videos.c, for source.c ---- */

sn_status sn_source_open_videos(sn_image_source *source, sn_error *error);
/* The sample's `worker` may be the number of workers, for the calling thread. */
sn_status sn_source_convert_frame(const sn_image_source *source, sn_sample *sample,
                                  const sn_decode_options *options);
void sn_source_close_videos(sn_image_source *source);

#endif
