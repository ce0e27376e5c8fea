/* From a video's packets to its frames, with their numbers and times. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/base/numbers.h"
#include "formats/video/container.h"
#include "formats/video/video.h"

/* Each holds a frame. A model is far slower than a few of them. */
#define MOST_THREADS 4
/* Matroska rounds times to this, which must not move a frame into the interval before its own. */
#define TIME_TOLERANCE 0.001
#define USUAL_RATE 25

struct sn_video_reader {
    sn_video_options options;
    sn_container container;
    AVStream *stream;
    AVCodecContext *decoder;
    int orientation;
    double rate;

    int64_t count;       /* frames decoded so far */
    double first_time;   /* of frame 0 */
    double time, period; /* of the last one, and how long it lasts */
    double interval;     /* the number of the last 1/fps seconds that gave a frame */
    bool has_read_all, has_ended;
    bool has_bad_jpeg; /* the last packet, which is to become a damaged frame */
    int64_t lost;      /* frames that were damaged, and that no failure has told of */
    sn_error end;      /* why the video ended early, if it did */

    sn_video_frame *ahead; /* so that each frame can tell of the next */
};

/* ---- Opening ---- */

static const int32_t *display_matrix(const AVStream *stream)
{
    const size_t needed = 9 * sizeof(int32_t);
#if SN_CODEC_HAS_SIDE_DATA
    const AVCodecParameters *codec = stream->codecpar;
    const AVPacketSideData *found = sn_ffmpeg.av_packet_side_data_get(
        codec->coded_side_data, codec->nb_coded_side_data, AV_PKT_DATA_DISPLAYMATRIX);
    return found && found->size >= needed ? (const void *)found->data : NULL;
#else
    size_t size = 0;
    const void *found = sn_ffmpeg.av_stream_get_side_data(stream, AV_PKT_DATA_DISPLAYMATRIX, &size);
    return size >= needed ? found : NULL;
#endif
}

/* The matrix takes (x, y) to (a x + c y, b x + d y). The nearest quarter turn stands for it. */
static int orientation_of(const AVStream *stream)
{
    const int32_t *matrix = display_matrix(stream);
    if (!matrix)
        return 1;
    const int64_t a = matrix[0], b = matrix[1], c = matrix[3], d = matrix[4];
    static const int upright[2][2] = { { 1, 4 }, { 2, 3 } },
                     sideways[2][2] = { { 5, 6 }, { 8, 7 } };
    return llabs(a) >= llabs(b) ? upright[a < 0][d < 0] : sideways[b < 0][c < 0];
}

static double rate_of(const sn_video_reader *r)
{
    AVRational rate = r->stream->avg_frame_rate;
    if (rate.num <= 0 || rate.den <= 0)
        rate = sn_ffmpeg.av_guess_frame_rate(r->container.format, r->stream, NULL);
    return rate.num > 0 && rate.den > 0 ? av_q2d(rate) : USUAL_RATE;
}

/* FFmpeg counts the padding of a frame's rows too. */
static int64_t decoder_limit(const sn_video_reader *r)
{
    const double limit = (double)r->options.max_pixels;
    return (int64_t)fmin(limit + 256 * sqrt(limit) + 16384, INT32_MAX);
}

static sn_status check_size(const sn_video_reader *r, int width, int height, sn_error *error)
{
    if ((int64_t)width * height <= (int64_t)r->options.max_pixels)
        return SN_OK;
    return sn_fail(error, SN_LIMIT,
                   "the frames are too large: %dx%d is past the limit of %" PRIu64
                   " pixels; raise it with --max-pixels",
                   width, height, r->options.max_pixels);
}

/* Many camera traps record it. Each packet is one frame. */
static bool is_motion_jpeg(const sn_video_reader *r)
{
    return r->stream->codecpar->codec_id == AV_CODEC_ID_MJPEG;
}

static sn_status open_decoder(sn_video_reader *r, sn_error *error)
{
    r->stream = sn_container_choose(&r->container, AVMEDIA_TYPE_VIDEO);
    if (!r->stream)
        return sn_fail(error, SN_BAD_FILE, "%s",
                       r->container.is_cut_off ? "the video is cut off before its first frame"
                                               : "the file holds no video, only sound or data");
    const AVCodecParameters *parameters = r->stream->codecpar;
    const char *name = sn_ffmpeg.avcodec_get_name(parameters->codec_id);
    const AVCodec *codec = sn_ffmpeg.avcodec_find_decoder(parameters->codec_id);
    if (!codec)
        return sn_fail(error, SN_UNSUPPORTED,
                       "this machine's FFmpeg has no decoder for the video's codec (%s)", name);
    if (check_size(r, parameters->width, parameters->height, error) != SN_OK)
        return error->status;
    r->decoder = sn_ffmpeg.avcodec_alloc_context3(codec);
    if (!r->decoder || sn_ffmpeg.avcodec_parameters_to_context(r->decoder, parameters) < 0)
        return sn_fail_no_memory(error);
    r->decoder->pkt_timebase = r->stream->time_base;
    r->decoder->max_pixels = decoder_limit(r);
    r->decoder->thread_count = (int)sn_clamp(r->options.threads, 1, MOST_THREADS);
    /* This decoder marks no frame as damaged, but it can fail on one, and must do so at once. */
    if (is_motion_jpeg(r)) {
        r->decoder->err_recognition |= AV_EF_EXPLODE;
        r->decoder->thread_count = 1;
    }
    const int code = sn_ffmpeg.avcodec_open2(r->decoder, codec, NULL);
    if (code < 0)
        return sn_fail(error, SN_BAD_FILE, "the video's %s stream cannot be decoded (%s)", name,
                       sn_ffmpeg_explain(code).text);
    r->orientation = r->options.orientation == SN_ORIENTATION_APPLY ? orientation_of(r->stream) : 1;
    r->rate = rate_of(r);
    r->period = 1 / r->rate;
    return SN_OK;
}

/* ---- Decoding ---- */

/* A recording may begin between key frames, so what fails before the first frame is no loss. */
static void note_fault(sn_video_reader *r, int code)
{
    if (code == AVERROR(ENOMEM)) {
        sn_fail_no_memory(&r->end);
        r->has_ended = true;
    }
    r->has_bad_jpeg = is_motion_jpeg(r) && !r->has_read_all;
    r->lost += r->count > 0 && !r->has_bad_jpeg;
}

static void feed_decoder(sn_video_reader *r)
{
    const sn_container *c = &r->container;
    const int code = sn_container_read(&r->container, r->stream);
    const bool is_torn = code >= 0 && c->is_cut_off && c->bytes->eof_reached &&
                         (c->packet->flags & AV_PKT_FLAG_CORRUPT);
    r->has_read_all = code < 0 || is_torn;
    if (r->has_read_all && ferror(c->file))
        sn_fail(&r->end, SN_IO, "the rest of the file cannot be read; check the drive");
    else if (r->has_read_all && c->is_cut_off)
        sn_fail(&r->end, SN_BAD_FILE, "the video is cut off here; copy it again");
    else if (r->has_read_all && code != AVERROR_EOF)
        sn_fail(&r->end, SN_BAD_FILE, "the video is damaged, and cannot be read past here (%s)",
                sn_ffmpeg_explain(code).text);
    const int sent = sn_ffmpeg.avcodec_send_packet(r->decoder, r->has_read_all ? NULL : c->packet);
    if (sent < 0)
        note_fault(r, sent);
}

/* False at the end. */
static bool decode(sn_video_reader *r, AVFrame *picture)
{
    for (int faults_at_end = 0; !r->has_ended;) {
        if (r->has_bad_jpeg) {
            r->has_bad_jpeg = false;
            sn_ffmpeg.av_frame_unref(picture);
            picture->flags = AV_FRAME_FLAG_CORRUPT;
            picture->best_effort_timestamp = r->container.packet->dts;
            return true;
        }
        const int code = sn_ffmpeg.avcodec_receive_frame(r->decoder, picture);
        if (code >= 0)
            return true;
        if (code == AVERROR(EAGAIN) && !r->has_read_all) {
            feed_decoder(r);
        } else if (code == AVERROR(EAGAIN) || code == AVERROR_EOF) {
            r->has_ended = true;
        } else {
            note_fault(r, code);
            /* Each of the decoder's threads may still have one to tell of. */
            r->has_ended |= r->has_read_all && ++faults_at_end > MOST_THREADS;
        }
    }
    return false;
}

static int64_t duration_of(const AVFrame *picture)
{
#if LIBAVUTIL_VERSION_MAJOR >= 58
    return picture->duration;
#else
    return picture->pkt_duration;
#endif
}

/* A frame without a time, or with one that goes back, follows the last. */
static void advance_clock(sn_video_reader *r, const AVFrame *picture)
{
    const double unit = av_q2d(r->stream->time_base);
    const int64_t stamp = picture->best_effort_timestamp;
    const double start = (double)sn_container_start(&r->container, r->stream);
    const double time = ((double)stamp - start) * unit;
    if (r->count == 0)
        r->first_time = r->time = stamp == AV_NOPTS_VALUE ? 0 : fmax(time, 0);
    else
        r->time = stamp == AV_NOPTS_VALUE || time <= r->time ? r->time + r->period : time;
    r->period = duration_of(picture) > 0 ? (double)duration_of(picture) * unit : 1 / r->rate;
    r->count++;
}

static bool is_taken(sn_video_reader *r)
{
    const double interval = floor((r->time - r->first_time + TIME_TOLERANCE) * r->options.fps);
    if (r->options.fps > 0 && r->count > 1 && interval <= r->interval)
        return false;
    r->interval = interval;
    return true;
}

static bool is_damaged(const AVFrame *picture)
{
    return picture->decode_error_flags != 0 || (picture->flags & AV_FRAME_FLAG_CORRUPT);
}

/* False at the end. */
static bool take_picture(sn_video_reader *r, sn_video_frame *frame)
{
    AVFrame *picture = frame->picture;
    while (decode(r, picture)) {
        if (check_size(r, picture->width, picture->height, &r->end) != SN_OK) {
            r->has_ended = true;
            return false;
        }
        advance_clock(r, picture);
        if (!is_taken(r)) {
            r->lost += is_damaged(picture);
            continue;
        }
        frame->number = r->count - 1;
        frame->time = r->time;
        picture->sample_aspect_ratio =
            sn_ffmpeg.av_guess_sample_aspect_ratio(r->container.format, r->stream, picture);
        if (is_damaged(picture))
            sn_fail(&frame->failure, SN_BAD_FILE, "the frame is damaged");
        return true;
    }
    return false;
}

/* False if nothing was wrong, or it has been told. */
static bool take_last_failure(sn_video_reader *r, sn_video_frame *frame)
{
    if (r->end.status == SN_OK && r->lost > 0)
        sn_fail(&r->end, SN_BAD_FILE,
                "the video is damaged: some of its frames could not be decoded");
    frame->number = r->count;
    frame->time = r->time + r->period;
    frame->failure = r->end;
    r->end.status = SN_OK;
    r->lost = 0;
    return frame->failure.status != SN_OK;
}

static sn_status read_ahead(sn_video_reader *r, sn_error *error)
{
    sn_video_frame *frame = r->ahead = malloc(sizeof *frame);
    if (frame)
        *frame = (sn_video_frame){ .rate = r->rate,
                                   .picture = sn_ffmpeg.av_frame_alloc(),
                                   .orientation = r->orientation };
    if (!frame || !frame->picture)
        return sn_fail_no_memory(error);
    if (!take_picture(r, frame) && !take_last_failure(r, frame)) {
        sn_video_frame_destroy(frame);
        r->ahead = NULL;
    }
    return SN_OK;
}

static sn_status read_first_frame(sn_video_reader *r, sn_error *error)
{
    const sn_status status = read_ahead(r, error);
    if (status != SN_OK || r->count > 0)
        return status;
    if (check_size(r, r->decoder->width, r->decoder->height, error) != SN_OK)
        return error->status;
    if (r->container.is_cut_off)
        return sn_fail(error, SN_BAD_FILE, "the video is cut off before its first frame");
    if (r->ahead)
        return sn_fail(error, r->ahead->failure.status, "%s", r->ahead->failure.message);
    return sn_fail(error, SN_BAD_FILE,
                   "no frame of the video can be decoded: it is empty or damaged, or its frames "
                   "are larger than --max-pixels allows");
}

sn_status sn_video_reader_create(const char *path, const sn_video_options *options,
                                 sn_video_reader **out, sn_error *error)
{
    sn_video_reader *r = *out = calloc(1, sizeof *r);
    if (!r)
        return sn_fail_no_memory(error);
    r->options = *options;
    if (options->max_pixels == 0)
        r->options.max_pixels = SN_DEFAULT_MAX_PIXELS;
    if (options->max_pixels > INT64_MAX)
        r->options.max_pixels = INT64_MAX;
    if (sn_container_open(&r->container, path, decoder_limit(r), error) || open_decoder(r, error) ||
        read_first_frame(r, error)) {
        sn_video_reader_destroy(r);
        *out = NULL;
        return error->status;
    }
    return SN_OK;
}

sn_status sn_video_reader_next(sn_video_reader *r, sn_video_frame **out, sn_error *error)
{
    sn_video_frame *frame = r->ahead;
    *out = NULL;
    if (read_ahead(r, error) != SN_OK) {
        sn_video_frame_destroy(frame);
        return error->status;
    }
    frame->next_number = r->ahead ? r->ahead->number : 0;
    frame->end = r->ahead ? r->ahead->time : r->time + r->period;
    *out = frame;
    return SN_OK;
}

void sn_video_frame_destroy(sn_video_frame *frame)
{
    if (frame)
        sn_ffmpeg.av_frame_free(&frame->picture);
    free(frame);
}

void sn_video_reader_destroy(sn_video_reader *r)
{
    if (!r)
        return;
    sn_video_frame_destroy(r->ahead);
    if (r->decoder)
        sn_ffmpeg.avcodec_free_context(&r->decoder);
    sn_container_close(&r->container);
    free(r);
}
