/* Frames into an MP4, each at the time that it had in its original. */
#include <math.h>
#include <stdlib.h>

#include "core/base/memory.h"
#include "core/base/numbers.h"
#include "core/sys/path.h"
#include "formats/video/sound.h"
#include "formats/video/video.h"

/* That of MPEG, which nearly every frame rate divides. */
#define TICKS_A_SECOND 90000
#define MOST_THREADS 8
#define FIXED_POINT_ONE (1 << 16)

struct sn_video_writer {
    sn_path url, name;
    int threads;
    sn_sound sound;
    AVFormatContext *output;
    AVStream *stream;
    AVCodecContext *encoder;
    AVPacket *packet;
    AVFrame *rgb, *yuv;
    struct SwsContext *scaler;
    int64_t stamp, duration; /* of the last frame, in ticks */
};

static sn_status check(const sn_video_writer *w, int code, sn_error *error)
{
    if (code == AVERROR(ENOMEM))
        return sn_fail_no_memory(error);
    return code >= 0 ? SN_OK
                     : sn_fail(error, SN_IO, "cannot write %s: %s", w->name.text,
                               sn_ffmpeg_explain(code).text);
}

static const AVCodec *find_encoder(void)
{
    const AVCodec *codec = sn_ffmpeg.avcodec_find_encoder_by_name("libx264");
    return codec ? codec : sn_ffmpeg.avcodec_find_encoder_by_name("libopenh264");
}

sn_status sn_video_writer_create(const sn_video_target *target, sn_video_writer **out,
                                 sn_error *error)
{
    sn_video_writer *w = *out = calloc(1, sizeof *w);
    if (!w)
        return sn_fail_no_memory(error);
    /* With the protocol spelt out, no colon in the path can choose another. */
    w->url = sn_path_format("file:%s", target->path);
    w->name = sn_path_format("%s", target->name);
    w->threads = (int)sn_clamp(target->threads, 1, MOST_THREADS);
    w->stamp = -1;
    sn_status status = sn_sound_open(&w->sound, target->original, error);
    if (status == SN_OK && !find_encoder())
        status = sn_fail(error, SN_UNSUPPORTED,
                         "cannot write %s: this machine's FFmpeg has no H.264 encoder; install one "
                         "that was built with x264 or OpenH264",
                         target->name);
    if (status != SN_OK) {
        sn_video_writer_destroy(w);
        *out = NULL;
    }
    return status;
}

void sn_video_writer_destroy(sn_video_writer *w)
{
    if (!w)
        return;
    if (w->output) {
        sn_ffmpeg.avio_closep(&w->output->pb);
        sn_ffmpeg.avformat_free_context(w->output);
        sn_ffmpeg.avcodec_free_context(&w->encoder);
        sn_ffmpeg.av_packet_free(&w->packet);
        sn_ffmpeg.av_frame_free(&w->rgb);
        sn_ffmpeg.av_frame_free(&w->yuv);
        sn_ffmpeg.sws_freeContext(w->scaler);
    }
    sn_sound_close(&w->sound);
    free(w);
}

/* ---- The first frame ---- */

static int open_encoder(sn_video_writer *w, const sn_video_frame *frame, const sn_pixels *pixels)
{
    AVCodecContext *encoder = w->encoder;
    const AVFrame *picture = frame->picture;
    encoder->width = (int)sn_round_up(pixels->width, 2);
    encoder->height = (int)sn_round_up(pixels->height, 2);
    encoder->pix_fmt = AV_PIX_FMT_YUV420P;
    encoder->time_base = (AVRational){ 1, TICKS_A_SECOND };
    encoder->framerate = sn_ffmpeg.av_d2q(fmin(fmax(frame->rate, 1), 240), 100000);
    if (picture->sample_aspect_ratio.num > 0)
        encoder->sample_aspect_ratio = frame->orientation >= 5
                                           ? av_inv_q(picture->sample_aspect_ratio)
                                           : picture->sample_aspect_ratio;
    /* The pixels still have the original's primaries and curve, so the video keeps its look. */
    encoder->color_primaries = picture->color_primaries;
    encoder->color_trc = picture->color_trc;
    encoder->colorspace =
        picture->colorspace == AVCOL_SPC_BT2020_NCL ? AVCOL_SPC_BT2020_NCL : AVCOL_SPC_BT709;
    encoder->color_range = AVCOL_RANGE_MPEG;
    /* Packets then come in the order of their frames, and the last one can be given its length. */
    encoder->max_b_frames = 0;
    encoder->thread_count = w->threads;
    encoder->flags |= AV_CODEC_FLAG_GLOBAL_HEADER;
    /* For OpenH264. x264 goes by the quality below. */
    encoder->bit_rate = (int64_t)encoder->width * encoder->height * 5;

    AVDictionary *options = NULL;
    int code = sn_ffmpeg.av_dict_set(&options, "preset", "superfast", 0);
    if (code >= 0)
        code = sn_ffmpeg.av_dict_set(&options, "crf", "22", 0);
    if (code >= 0)
        code = sn_ffmpeg.avcodec_open2(encoder, NULL, &options);
    sn_ffmpeg.av_dict_free(&options);
    return code;
}

static int write_header(sn_video_writer *w)
{
    w->stream->time_base = w->encoder->time_base;
    w->stream->sample_aspect_ratio = w->encoder->sample_aspect_ratio;
    AVDictionary *options = NULL;
    /* With its index first, a browser plays it before all of it has come. */
    int code = sn_ffmpeg.av_dict_set(&options, "movflags", "faststart", 0);
    if (code >= 0)
        code = sn_ffmpeg.avcodec_parameters_from_context(w->stream->codecpar, w->encoder);
    if (code >= 0)
        code = sn_sound_attach(&w->sound, w->output);
    if (code >= 0)
        code = sn_ffmpeg.avio_open(&w->output->pb, w->url.text, AVIO_FLAG_WRITE);
    if (code >= 0)
        code = sn_ffmpeg.avformat_write_header(w->output, &options);
    sn_ffmpeg.av_dict_free(&options);
    return code;
}

static int shape_frame(AVFrame *frame, enum AVPixelFormat format, int width, int height)
{
    sn_ffmpeg.av_frame_unref(frame);
    frame->format = format;
    frame->width = width;
    frame->height = height;
    return sn_ffmpeg.av_frame_get_buffer(frame, 0);
}

static int begin(sn_video_writer *w, const sn_video_frame *frame, const sn_pixels *pixels)
{
    int code = sn_ffmpeg.avformat_alloc_output_context2(&w->output, NULL, "mp4", w->url.text);
    if (code < 0)
        return code;
    w->stream = sn_ffmpeg.avformat_new_stream(w->output, NULL);
    w->encoder = sn_ffmpeg.avcodec_alloc_context3(find_encoder());
    w->packet = sn_ffmpeg.av_packet_alloc();
    w->rgb = sn_ffmpeg.av_frame_alloc();
    w->yuv = sn_ffmpeg.av_frame_alloc();
    if (!w->stream || !w->encoder || !w->packet || !w->rgb || !w->yuv)
        return AVERROR(ENOMEM);
    code = open_encoder(w, frame, pixels);
    if (code >= 0)
        code = shape_frame(w->yuv, AV_PIX_FMT_YUV420P, w->encoder->width, w->encoder->height);
    return code < 0 ? code : write_header(w);
}

/* ---- Each frame ---- */

static int set_up_scaler(sn_video_writer *w, int width, int height)
{
    sn_ffmpeg.sws_freeContext(w->scaler);
    w->scaler =
        sn_ffmpeg.sws_getContext(width, height, AV_PIX_FMT_RGB24, w->yuv->width, w->yuv->height,
                                 AV_PIX_FMT_YUV420P, SWS_BILINEAR, NULL, NULL, NULL);
    if (!w->scaler)
        return AVERROR(EINVAL);
    const int *matrix = sn_ffmpeg.sws_getCoefficients((int)w->encoder->colorspace);
    sn_ffmpeg.sws_setColorspaceDetails(w->scaler, matrix, true, matrix, false, 0, FIXED_POINT_ONE,
                                       FIXED_POINT_ONE);
    return shape_frame(w->rgb, AV_PIX_FMT_RGB24, width, height);
}

/* H.264 needs even sides, so an odd one has its last row or column twice. */
static sn_status copy_with_even_sides(const sn_pixels *pixels, const AVFrame *rgb, sn_error *error)
{
    const sn_pixels all = { rgb->data[0], rgb->width, rgb->height, SN_PIXELS_RGB,
                            rgb->linesize[0] };
    const int width = pixels->width, height = pixels->height;
    const sn_pixels copies[][2] = {
        { *pixels, sn_pixels_crop(&all, 0, 0, width, height) },
        { sn_pixels_crop(&all, width - 1, 0, 1, height),
          sn_pixels_crop(&all, width, 0, 1, height) },
        { sn_pixels_crop(&all, 0, height - 1, all.width, 1),
          sn_pixels_crop(&all, 0, height, all.width, 1) },
    };
    sn_status status = SN_OK;
    for (int i = 0; i < SN_COUNT_OF(copies) && status == SN_OK; i++)
        if (copies[i][1].width > 0 && copies[i][1].height > 0)
            status = sn_pixels_copy(&copies[i][0], &copies[i][1], error);
    return status;
}

static sn_status convert(sn_video_writer *w, const sn_pixels *pixels, sn_error *error)
{
    const int width = (int)sn_round_up(pixels->width, 2);
    const int height = (int)sn_round_up(pixels->height, 2);
    const bool is_set_up = w->rgb->width == width && w->rgb->height == height;
    if ((!is_set_up && check(w, set_up_scaler(w, width, height), error)) ||
        check(w, sn_ffmpeg.av_frame_make_writable(w->yuv), error) ||
        copy_with_even_sides(pixels, w->rgb, error))
        return error->status;
    const int code =
        sn_ffmpeg.sws_scale(w->scaler, (const uint8_t *const *)w->rgb->data, w->rgb->linesize, 0,
                            height, w->yuv->data, w->yuv->linesize);
    return check(w, code, error);
}

static int write_packet(sn_video_writer *w)
{
    AVPacket *packet = w->packet;
    const int code = sn_sound_write_until(&w->sound, (double)packet->pts / TICKS_A_SECOND);
    /* Any other lasts until the next begins. */
    packet->duration = packet->pts == w->stamp ? w->duration : 1;
    packet->stream_index = w->stream->index;
    sn_ffmpeg.av_packet_rescale_ts(packet, w->encoder->time_base, w->stream->time_base);
    return code < 0 ? code : sn_ffmpeg.av_interleaved_write_frame(w->output, packet);
}

/* NULL ends the video. */
static int encode(sn_video_writer *w, const AVFrame *picture)
{
    int code = sn_ffmpeg.avcodec_send_frame(w->encoder, picture);
    while (code >= 0) {
        code = sn_ffmpeg.avcodec_receive_packet(w->encoder, w->packet);
        if (code >= 0)
            code = write_packet(w);
    }
    return code == AVERROR(EAGAIN) || code == AVERROR_EOF ? 0 : code;
}

static int64_t ticks(double seconds)
{
    const double a_century = 3.2e9;
    return llround(fmin(seconds, a_century) * TICKS_A_SECOND);
}

sn_status sn_video_writer_add(sn_video_writer *w, const sn_video_frame *frame,
                              const sn_pixels *pixels, sn_error *error)
{
    if ((!w->output && check(w, begin(w, frame, pixels), error)) || convert(w, pixels, error))
        return error->status;
    w->stamp = w->yuv->pts = sn_max(ticks(frame->time), w->stamp + 1);
    w->duration = sn_clamp(ticks(frame->end) - w->stamp, 1, INT32_MAX);
    return check(w, encode(w, w->yuv), error);
}

sn_status sn_video_writer_finish(sn_video_writer *w, sn_error *error)
{
    int code = encode(w, NULL);
    if (code >= 0)
        code = sn_sound_write_until(&w->sound, INFINITY);
    if (code >= 0)
        code = sn_ffmpeg.av_write_trailer(w->output);
    if (code >= 0)
        code = sn_ffmpeg.avio_closep(&w->output->pb);
    return check(w, code, error);
}

const char *sn_video_writer_lost_sound(const sn_video_writer *w)
{
    return w->sound.loss.text[0] ? w->sound.loss.text : NULL;
}
