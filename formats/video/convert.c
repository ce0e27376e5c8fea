/* From a decoded frame to upright RGB, by its own colour matrix and range. */
#include <stdlib.h>

#include "core/base/memory.h"
#include "formats/video/libraries.h"
#include "formats/video/video.h"

#define FIXED_POINT_ONE (1 << 16)

struct sn_video_converter {
    struct SwsContext *scaler;
    int format, matrix, range; /* of the frames that it is set up for */
    AVFrame *rgb;              /* with the padding that the scaler writes over */
};

static bool suits(const sn_video_converter *c, const AVFrame *picture)
{
    return c->scaler && c->rgb->width == picture->width && c->rgb->height == picture->height &&
           c->format == picture->format && c->matrix == (int)picture->colorspace &&
           c->range == (int)picture->color_range;
}

static sn_status set_up(sn_video_converter *c, const AVFrame *picture, sn_error *error)
{
    const int width = picture->width, height = picture->height;
    sn_ffmpeg.sws_freeContext(c->scaler);
    c->scaler = NULL;
    sn_ffmpeg.av_frame_unref(c->rgb);
    c->rgb->format = AV_PIX_FMT_RGB24;
    c->rgb->width = width;
    c->rgb->height = height;
    if (sn_ffmpeg.av_frame_get_buffer(c->rgb, 0) < 0)
        return sn_fail_no_memory(error);
    c->format = picture->format;
    c->matrix = (int)picture->colorspace;
    c->range = (int)picture->color_range;
    /* With the flags of the ffmpeg program, so that the pixels are the same. */
    c->scaler = sn_ffmpeg.sws_getContext(width, height, picture->format, width, height,
                                         AV_PIX_FMT_RGB24, SWS_BICUBIC, NULL, NULL, NULL);
    if (!c->scaler)
        return sn_fail(error, SN_UNSUPPORTED, "FFmpeg cannot turn the frame's pixels into RGB");
    const AVPixFmtDescriptor *layout = sn_ffmpeg.av_pix_fmt_desc_get(picture->format);
    const bool is_grey = layout->nb_components <= 2;
    const bool is_full_range = picture->color_range == AVCOL_RANGE_UNSPECIFIED
                                   ? is_grey
                                   : picture->color_range == AVCOL_RANGE_JPEG;
    const int *matrix = sn_ffmpeg.sws_getCoefficients(c->matrix);
    sn_ffmpeg.sws_setColorspaceDetails(c->scaler, matrix, is_full_range, matrix, true, 0,
                                       FIXED_POINT_ONE, FIXED_POINT_ONE);
    return SN_OK;
}

sn_status sn_video_frame_convert(const sn_video_frame *frame, sn_video_converter **converter,
                                 sn_pixel_format format, sn_image *image, sn_error *error)
{
    const AVFrame *picture = frame->picture;
    if (!*converter)
        *converter = calloc(1, sizeof **converter);
    sn_video_converter *c = *converter;
    if (c && !c->rgb)
        c->rgb = sn_ffmpeg.av_frame_alloc();
    if (!c || !c->rgb)
        return sn_fail_no_memory(error);
    if (!suits(c, picture) && set_up(c, picture, error) != SN_OK)
        return error->status;
    const int code =
        sn_ffmpeg.sws_scale(c->scaler, (const uint8_t *const *)picture->data, picture->linesize, 0,
                            picture->height, c->rgb->data, c->rgb->linesize);
    if (code < 0)
        return sn_fail(error, SN_BAD_FILE, "the frame cannot be turned into RGB (%s)",
                       sn_ffmpeg_explain(code).text);
    const sn_pixels rgb = { c->rgb->data[0], picture->width, picture->height, SN_PIXELS_RGB,
                            c->rgb->linesize[0] };
    const sn_status status = sn_image_assign(image, &rgb, format, error);
    return status == SN_OK ? sn_image_orient(image, frame->orientation, error) : status;
}

void sn_video_converter_destroy(sn_video_converter *c)
{
    if (!c)
        return;
    sn_ffmpeg.sws_freeContext(c->scaler);
    sn_ffmpeg.av_frame_free(&c->rgb);
    free(c);
}
