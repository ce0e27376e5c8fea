/* The functions of FFmpeg's libraries, which are opened on first need. */
#ifndef SN_VIDEO_LIBRARIES_H
#define SN_VIDEO_LIBRARIES_H

#include <libavcodec/avcodec.h>
#include <libavformat/avformat.h>
#include <libavutil/pixdesc.h>
#include <libswresample/swresample.h>
#include <libswscale/swscale.h>

#include "core/base/phrase.h"

/* FFmpeg 6.1 moved a stream's side data to its codec's parameters. */
#define SN_CODEC_HAS_SIDE_DATA (LIBAVCODEC_VERSION_INT >= AV_VERSION_INT(60, 31, 100))

/* clang-format off */
#if SN_CODEC_HAS_SIDE_DATA
#define SN_SIDE_DATA_FUNCTION(X) X(av_packet_side_data_get)
#else
#define SN_SIDE_DATA_FUNCTION(X) X(av_stream_get_side_data)
#endif

#define SN_FFMPEG_FUNCTIONS(X) \
    X(av_channel_layout_default) X(av_dict_free) X(av_dict_set) \
    X(av_dict_set_int) X(av_frame_alloc) X(av_frame_free) X(av_frame_get_buffer) \
    X(av_frame_make_writable) X(av_frame_unref) X(av_free) X(av_log_set_level) X(av_malloc) \
    X(av_pix_fmt_desc_get) X(av_rescale_q) X(av_strerror) X(av_d2q) \
    X(av_packet_alloc) X(av_packet_free) X(av_packet_rescale_ts) X(av_packet_unref) \
    X(avcodec_alloc_context3) X(avcodec_find_decoder) X(avcodec_find_encoder_by_name) \
    X(avcodec_free_context) X(avcodec_get_name) X(avcodec_open2) X(avcodec_parameters_copy) \
    X(avcodec_parameters_from_context) X(avcodec_parameters_to_context) X(avcodec_receive_frame) \
    X(avcodec_receive_packet) X(avcodec_send_frame) X(avcodec_send_packet) \
    X(av_guess_frame_rate) X(av_guess_sample_aspect_ratio) X(av_interleaved_write_frame) \
    X(av_probe_input_buffer2) X(av_read_frame) X(av_write_trailer) X(avformat_alloc_context) \
    X(avformat_alloc_output_context2) X(avformat_close_input) X(avformat_find_stream_info) \
    X(avformat_free_context) X(avformat_new_stream) X(avformat_open_input) \
    X(avformat_write_header) X(avio_alloc_context) X(avio_closep) X(avio_context_free) \
    X(avio_open) SN_SIDE_DATA_FUNCTION(X) \
    X(sws_freeContext) X(sws_getCoefficients) X(sws_getContext) X(sws_scale) \
    X(sws_setColorspaceDetails) \
    X(swr_alloc_set_opts2) X(swr_convert) X(swr_free) X(swr_get_out_samples) X(swr_init)

#define SN_FFMPEG_MEMBER(name) __typeof__(name) *(name);
typedef struct {
    SN_FFMPEG_FUNCTIONS(SN_FFMPEG_MEMBER)
} sn_ffmpeg_functions;
/* clang-format on */

/* Filled in once sn_ffmpeg_open has succeeded. */
extern sn_ffmpeg_functions sn_ffmpeg;

/* Any thread may call it, any number of times. */
sn_status sn_ffmpeg_open(sn_error *error);
/* What one of FFmpeg's error codes means. */
sn_phrase sn_ffmpeg_explain(int code);

#endif
