#include "formats/video/sound.h"

#include "core/base/numbers.h"
#include "sennet_codec.h"

#define SAMPLE_RATE 48000
#define BITS_A_SECOND_FOR_EACH_CHANNEL 96000

sn_status sn_sound_open(sn_sound *sound, const char *original, sn_error *error)
{
    *sound = (sn_sound){ .last_stamp = INT64_MIN, .position = AV_NOPTS_VALUE };
    if (sn_container_open(&sound->original, original, SN_DEFAULT_MAX_PIXELS, error) != SN_OK)
        return sn_error_prefix(error, "%s", original);
    sound->from = sn_container_choose(&sound->original, AVMEDIA_TYPE_AUDIO);
    return SN_OK;
}

void sn_sound_close(sn_sound *sound)
{
    if (sound->from) {
        sn_ffmpeg.avcodec_free_context(&sound->decoder);
        sn_ffmpeg.avcodec_free_context(&sound->encoder);
        sn_ffmpeg.swr_free(&sound->resampler);
        sn_ffmpeg.av_frame_free(&sound->decoded);
        sn_ffmpeg.av_frame_free(&sound->resampled);
        sn_ffmpeg.av_packet_free(&sound->encoded);
    }
    sn_container_close(&sound->original);
}

/* ---- Setting up ---- */

static int open_codecs(sn_sound *s)
{
    const AVCodecParameters *parameters = s->from->codecpar;
    const AVCodec *decoder = sn_ffmpeg.avcodec_find_decoder(parameters->codec_id);
    const AVCodec *encoder = sn_ffmpeg.avcodec_find_encoder_by_name("aac");
    if (!decoder || !encoder)
        return decoder ? AVERROR_ENCODER_NOT_FOUND : AVERROR_DECODER_NOT_FOUND;
    s->decoder = sn_ffmpeg.avcodec_alloc_context3(decoder);
    s->encoder = sn_ffmpeg.avcodec_alloc_context3(encoder);

    s->decoded = sn_ffmpeg.av_frame_alloc();
    s->resampled = sn_ffmpeg.av_frame_alloc();
    s->encoded = sn_ffmpeg.av_packet_alloc();
    if (!s->decoder || !s->encoder || !s->decoded || !s->resampled || !s->encoded ||
        sn_ffmpeg.avcodec_parameters_to_context(s->decoder, parameters) < 0)
        return AVERROR(ENOMEM);
    s->decoder->pkt_timebase = s->from->time_base;

    const int channels = parameters->ch_layout.nb_channels == 1 ? 1 : 2;
    sn_ffmpeg.av_channel_layout_default(&s->encoder->ch_layout, channels);
    s->encoder->sample_fmt = AV_SAMPLE_FMT_FLTP;
    s->encoder->sample_rate = SAMPLE_RATE;
    s->encoder->time_base = (AVRational){ 1, SAMPLE_RATE };
    s->encoder->bit_rate = (int64_t)channels * BITS_A_SECOND_FOR_EACH_CHANNEL;
    s->encoder->flags |= AV_CODEC_FLAG_GLOBAL_HEADER;
    const int code = sn_ffmpeg.avcodec_open2(s->decoder, decoder, NULL);
    return code < 0 ? code : sn_ffmpeg.avcodec_open2(s->encoder, encoder, NULL);
}

int sn_sound_attach(sn_sound *s, AVFormatContext *output)
{
    if (!s->from)
        return 0;
    const AVCodecParameters *parameters = s->from->codecpar;
    /* Other containers than MP4 may frame AAC differently, and then have no extra data. */
    const bool is_copied = parameters->codec_id == AV_CODEC_ID_AAC &&
                           parameters->extradata_size > 0 && parameters->sample_rate > 0;
    int code = is_copied ? 0 : open_codecs(s);
    if (code < 0 && code != AVERROR(ENOMEM)) {
        s->loss = sn_phrase_format("its codec (%s) cannot be decoded",
                                   sn_ffmpeg.avcodec_get_name(parameters->codec_id));
        return 0;
    }
    s->output = output;
    s->to = code < 0 ? NULL : sn_ffmpeg.avformat_new_stream(output, NULL);
    if (!s->to)
        return AVERROR(ENOMEM);
    code = is_copied ? sn_ffmpeg.avcodec_parameters_copy(s->to->codecpar, parameters)
                     : sn_ffmpeg.avcodec_parameters_from_context(s->to->codecpar, s->encoder);
    s->to->codecpar->codec_tag = 0;
    s->to->time_base = (AVRational){ 1, s->to->codecpar->sample_rate };
    return code;
}

/* ---- Writing ---- */

/* An MP4 cannot hold a packet whose time is unknown, or goes back. */
static int write_packet(sn_sound *s, AVPacket *packet, AVRational unit)
{
    sn_ffmpeg.av_packet_rescale_ts(packet, unit, s->to->time_base);
    if (packet->pts == AV_NOPTS_VALUE || packet->pts <= s->last_stamp)
        return 0;
    s->last_stamp = packet->dts = packet->pts;
    packet->stream_index = s->to->index;
    return sn_ffmpeg.av_interleaved_write_frame(s->output, packet);
}

/* NULL ends the sound. */
static int encode(sn_sound *s, const AVFrame *samples)
{
    int code = sn_ffmpeg.avcodec_send_frame(s->encoder, samples);
    while (code >= 0) {
        code = sn_ffmpeg.avcodec_receive_packet(s->encoder, s->encoded);
        if (code >= 0)
            code = write_packet(s, s->encoded, s->encoder->time_base);
    }
    return code == AVERROR(EAGAIN) || code == AVERROR_EOF ? 0 : code;
}

/* Gives `resampled` room for as many samples as the encoder takes at once. */
static int renew_resampled(sn_sound *s)
{
    sn_ffmpeg.av_frame_unref(s->resampled);
    s->resampled->format = s->encoder->sample_fmt;
    s->resampled->sample_rate = SAMPLE_RATE;
    s->resampled->nb_samples = s->encoder->frame_size;
    sn_ffmpeg.av_channel_layout_default(&s->resampled->ch_layout,
                                        s->encoder->ch_layout.nb_channels);
    return sn_ffmpeg.av_frame_get_buffer(s->resampled, 0);
}

/* The resampler holds back what does not fill one of the encoder's frames. */
static int encode_whole_frames(sn_sound *s, bool is_last)
{
    const int size = s->encoder->frame_size;
    int code = 0;
    while (code >= 0 &&
           sn_ffmpeg.swr_get_out_samples(s->resampler, 0) >= (is_last ? 1 : 2 * size)) {
        code = renew_resampled(s);
        const uint8_t *nothing[AV_NUM_DATA_POINTERS] = { NULL };
        if (code >= 0)
            code = sn_ffmpeg.swr_convert(s->resampler, s->resampled->data, size,
                                         is_last ? NULL : nothing, 0);
        if (code <= 0)
            break;
        s->resampled->nb_samples = code;
        s->resampled->pts = s->position;
        s->position += code;
        code = encode(s, s->resampled);
        if (s->resampled->nb_samples < size)
            break;
    }
    return code;
}

static bool suits_resampler(const sn_sound *s)
{
    const AVFrame *samples = s->decoded;
    return s->resampler && samples->format == s->format && samples->sample_rate == s->sample_rate &&
           samples->ch_layout.nb_channels == s->channel_count;
}

/* False for samples that it cannot take, as a damaged packet may give. */
static bool set_up_resampler(sn_sound *s)
{
    AVFrame *samples = s->decoded;
    s->format = samples->format;
    s->sample_rate = samples->sample_rate;
    s->channel_count = samples->ch_layout.nb_channels;
    if (samples->ch_layout.order == AV_CHANNEL_ORDER_UNSPEC)
        sn_ffmpeg.av_channel_layout_default(&samples->ch_layout, s->channel_count);
    const int code = sn_ffmpeg.swr_alloc_set_opts2(
        &s->resampler, &s->encoder->ch_layout, s->encoder->sample_fmt, SAMPLE_RATE,
        &samples->ch_layout, samples->format, samples->sample_rate, 0, NULL);
    if (code < 0 || sn_ffmpeg.swr_init(s->resampler) < 0)
        sn_ffmpeg.swr_free(&s->resampler);
    return s->resampler != NULL;
}

/* What is missing from the sound leaves a gap, so that the rest stays in step with the picture. */
static void keep_in_step(sn_sound *s)
{
    const int64_t stamp = s->decoded->best_effort_timestamp;
    const int64_t due = stamp == AV_NOPTS_VALUE ? 0
                                                : sn_ffmpeg.av_rescale_q(stamp, s->from->time_base,
                                                                         s->encoder->time_base);
    const int waiting = sn_ffmpeg.swr_get_out_samples(s->resampler, 0);
    if (s->position == AV_NOPTS_VALUE)
        s->position = due;
    else if (due > s->position + waiting + SAMPLE_RATE / 10)
        s->position = due - waiting;
}

/* A packet that cannot be decoded is left out. */
static int transcode(sn_sound *s, const AVPacket *packet)
{
    int code = 0;
    sn_ffmpeg.avcodec_send_packet(s->decoder, packet);
    while (code >= 0 && sn_ffmpeg.avcodec_receive_frame(s->decoder, s->decoded) >= 0) {
        if (!suits_resampler(s) && !set_up_resampler(s))
            continue;
        keep_in_step(s);
        code = sn_ffmpeg.swr_convert(s->resampler, NULL, 0,
                                     (const uint8_t **)s->decoded->extended_data,
                                     s->decoded->nb_samples);
        if (code >= 0)
            code = encode_whole_frames(s, false);
    }
    if (code >= 0 && !packet && s->resampler)
        code = encode_whole_frames(s, true);
    return code >= 0 && !packet ? encode(s, NULL) : code;
}

int sn_sound_write_until(sn_sound *s, double time)
{
    AVPacket *packet = s->original.packet;
    int code = 0;
    while (s->to && !s->has_ended && s->time <= time && code >= 0) {
        s->has_ended = sn_container_read(&s->original, s->from) < 0;
        const int64_t start = sn_container_start(&s->original, s->from);
        if (!s->has_ended && packet->pts != AV_NOPTS_VALUE &&
            sn_checked_add(packet->pts, -start, &packet->pts)) {
            packet->dts = packet->pts;
            s->time = (double)packet->pts * av_q2d(s->from->time_base);
        }
        if (s->decoder)
            code = transcode(s, s->has_ended ? NULL : packet);
        else if (!s->has_ended)
            code = write_packet(s, packet, s->from->time_base);
    }
    return code;
}
