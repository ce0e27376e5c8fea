#include "formats/video/container.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/sys/files.h"
#include "formats/image/identify.h"
#include "formats/video/length.h"

#define BUFFER_SIZE (1 << 16)

/* FFmpeg's names of the formats that hold their frames themselves. */
static const char containers[] = "mov,mp4,m4a,3gp,3g2,mj2 matroska,webm avi mpegts mpeg mpegvideo "
                                 "asf flv ogg mxf yuv4mpegpipe h264 hevc m4v";
static const char playlists[] = "hls dash concat imf sdp webm_dash_manifest";

static int read_bytes(void *container, uint8_t *bytes, int size)
{
    FILE *file = ((sn_container *)container)->file;
    const size_t count = fread(bytes, 1, (size_t)size, file);
    if (count > 0)
        return (int)count;
    return ferror(file) ? AVERROR(EIO) : AVERROR_EOF;
}

static int64_t seek(void *container, int64_t offset, int whence)
{
    const sn_container *c = container;
    if (whence & AVSEEK_SIZE)
        return c->size;
    return fseeko(c->file, offset, whence & ~AVSEEK_FORCE) == 0 ? ftello(c->file) : AVERROR(EINVAL);
}

static int refuse_to_open(AVFormatContext *format, AVIOContext **out, const char *url, int flags,
                          AVDictionary **options)
{
    (void)format;
    (void)out;
    (void)url;
    (void)flags;
    (void)options;
    return AVERROR(EPERM);
}

static sn_status open_file(sn_container *c, const char *path, sn_error *error)
{
    const sn_file_facts facts = sn_file_examine(path);
    if (facts.kind == SN_FILE_OTHER)
        return sn_fail(error, SN_BAD_FILE,
                       "a video must be a file, not a pipe or a device; pipe its frames to '-'");
    if (sn_file_open_input(path, &c->file, error) != SN_OK)
        return error->status;
    c->size = facts.size;
    if (c->size == 0)
        return sn_fail(error, SN_BAD_FILE, "the file is empty");
    c->is_cut_off = sn_video_is_cut_off(c->file, c->size);
    rewind(c->file);
    return SN_OK;
}

static sn_status explain_other_file(sn_container *c, const char *format, sn_error *error)
{
    uint8_t header[SN_IDENTIFY_BYTES];
    rewind(c->file);
    const size_t size = fread(header, 1, sizeof header, c->file);
    const sn_image_format *image = sn_image_identify(header, size, error);
    if (ferror(c->file))
        return sn_fail(error, SN_IO, "cannot read the file: %s", strerror(errno));
    if (image)
        return sn_fail(error, SN_BAD_FILE,
                       "this is a %s image, not a video; give it the name of an image",
                       image->title);
    if (sn_is_word_of(format, playlists) || (size > 7 && memcmp(header, "#EXTM3U", 7) == 0))
        return sn_fail(error, SN_BAD_FILE,
                       "this is a playlist, not a video; name the videos themselves");
    return sn_fail(error, SN_BAD_FILE,
                   "this is not a video that sennet can read (MP4, MOV, MKV, WebM, AVI, MPEG, WMV, "
                   "FLV, Ogg or MXF), or its start is damaged");
}

static sn_status refuse_header(const sn_container *c, int code, sn_error *error)
{
    if (code == AVERROR(ENOMEM))
        return sn_fail_no_memory(error);
    if (c->is_cut_off)
        return sn_fail(error, SN_BAD_FILE,
                       "the video is cut off, and its index or header is lost with the end; copy "
                       "it again");
    return sn_fail(error, SN_BAD_FILE, "the video's header or index is damaged or missing (%s)",
                   sn_ffmpeg_explain(code).text);
}

/* FFmpeg decodes a few frames for this. */
static int learn_about_streams(sn_container *c, int64_t max_pixels)
{
    const unsigned count = c->format->nb_streams;
    AVDictionary **options = calloc(count + 1, sizeof(AVDictionary *));
    int code = options ? 0 : AVERROR(ENOMEM);
    for (unsigned i = 0; i < count && code >= 0; i++)
        code = sn_ffmpeg.av_dict_set_int(&options[i], "max_pixels", max_pixels, 0);
    if (code >= 0)
        code = sn_ffmpeg.avformat_find_stream_info(c->format, options);
    for (unsigned i = 0; options && i < count; i++)
        sn_ffmpeg.av_dict_free(&options[i]);
    free(options);
    return code;
}

sn_status sn_container_open(sn_container *c, const char *path, int64_t max_pixels, sn_error *error)
{
    *c = (sn_container){ 0 };
    if (open_file(c, path, error) || sn_ffmpeg_open(error))
        return error->status;
    uint8_t *buffer = sn_ffmpeg.av_malloc(BUFFER_SIZE);
    if (buffer)
        c->bytes = sn_ffmpeg.avio_alloc_context(buffer, BUFFER_SIZE, 0, c, read_bytes, NULL, seek);
    if (!c->bytes) {
        sn_ffmpeg.av_free(buffer);
        return sn_fail_no_memory(error);
    }
    /* Without a name, only the content decides. */
    const AVInputFormat *kind = NULL;
    sn_ffmpeg.av_probe_input_buffer2(c->bytes, &kind, "", NULL, 0, 0);
    if (!kind || !sn_is_word_of(kind->name, containers))
        return explain_other_file(c, kind ? kind->name : "none", error);

    c->packet = sn_ffmpeg.av_packet_alloc();
    c->format = sn_ffmpeg.avformat_alloc_context();
    if (!c->packet || !c->format)
        return sn_fail_no_memory(error);
    c->format->pb = c->bytes;
    c->format->io_open = refuse_to_open;
    /* These two also bind whatever a demuxer opens inside the file, such as an AVI's subtitles. */
    AVDictionary *options = NULL;
    int code = sn_ffmpeg.av_dict_set(&options, "protocol_whitelist", "none", 0);
    if (code >= 0)
        code = sn_ffmpeg.av_dict_set(&options, "format_whitelist", kind->name, 0);
    if (code >= 0)
        code = sn_ffmpeg.avformat_open_input(&c->format, "", kind, &options);
    sn_ffmpeg.av_dict_free(&options);
    if (code >= 0)
        code = learn_about_streams(c, max_pixels);
    return code >= 0 ? SN_OK : refuse_header(c, code, error);
}

void sn_container_close(sn_container *c)
{
    if (c->bytes) {
        sn_ffmpeg.av_packet_free(&c->packet);
        sn_ffmpeg.avformat_close_input(&c->format);
        sn_ffmpeg.av_free(c->bytes->buffer);
        sn_ffmpeg.avio_context_free(&c->bytes);
    }
    if (c->file)
        fclose(c->file);
    *c = (sn_container){ 0 };
}

/* Negative for a stream that cannot be the main one, such as a cover picture. */
static int64_t merit_of(const AVStream *stream, enum AVMediaType type)
{
    const AVCodecParameters *codec = stream->codecpar;
    if (codec->codec_type != type || (stream->disposition & AV_DISPOSITION_ATTACHED_PIC))
        return -1;
    const int64_t is_known = sn_ffmpeg.avcodec_find_decoder(codec->codec_id) != NULL;
    const int64_t is_default = (stream->disposition & AV_DISPOSITION_DEFAULT) != 0;
    const int64_t pixels = (int64_t)codec->width * codec->height;
    return is_known << 61 | is_default << 60 | (pixels & (((int64_t)1 << 60) - 1));
}

AVStream *sn_container_choose(sn_container *c, enum AVMediaType type)
{
    AVStream *best = NULL;
    for (unsigned i = 0; i < c->format->nb_streams; i++) {
        AVStream *stream = c->format->streams[i];
        stream->discard = AVDISCARD_ALL;
        if (merit_of(stream, type) > (best ? merit_of(best, type) : -1))
            best = stream;
    }
    if (best)
        best->discard = AVDISCARD_DEFAULT;
    return best;
}

int sn_container_read(sn_container *c, const AVStream *stream)
{
    int code;
    do {
        sn_ffmpeg.av_packet_unref(c->packet);
        code = sn_ffmpeg.av_read_frame(c->format, c->packet);
    } while (code >= 0 && (c->packet->stream_index != stream->index || c->packet->size == 0));
    return code;
}

int64_t sn_container_start(const sn_container *c, const AVStream *stream)
{
    if (c->format->start_time == AV_NOPTS_VALUE)
        return 0;
    return sn_ffmpeg.av_rescale_q(c->format->start_time, AV_TIME_BASE_Q, stream->time_base);
}
