/* WebP, through libwebp. Of an animation, the first frame counts. */
#include <string.h>

#include <webp/decode.h>
#include <webp/demux.h>

#include "core/base/memory.h"
#include "formats/image/color/profile.h"

static sn_status read_exif(sn_decoding *decoding, const WebPDemuxer *container)
{
    WebPChunkIterator exif;
    if (!WebPDemuxGetChunk(container, "EXIF", 1, &exif))
        return SN_OK;
    const sn_status status = sn_decoding_read_exif(decoding, exif.chunk.bytes, exif.chunk.size);
    WebPDemuxReleaseChunkIterator(&exif);
    return status;
}

static sn_status read_profile(sn_decoding *decoding, const WebPDemuxer *container)
{
    WebPChunkIterator icc;
    if (!WebPDemuxGetChunk(container, "ICCP", 1, &icc))
        return SN_OK;
    const sn_status status = sn_decoding_use_profile(decoding, icc.chunk.bytes, icc.chunk.size);
    WebPDemuxReleaseChunkIterator(&icc);
    return status;
}

static sn_status read_frame(sn_decoding *decoding, const WebPIterator *frame)
{
    const sn_pixels *canvas = &decoding->pixels;
    const sn_pixels part =
        sn_pixels_crop(canvas, frame->x_offset, frame->y_offset, frame->width, frame->height);
    if (part.width != canvas->width || part.height != canvas->height)
        memset(canvas->data, 0, (size_t)canvas->stride * canvas->height);

    WebPDecoderConfig config;
    if (!part.data || !WebPInitDecoderConfig(&config))
        return sn_decoding_damaged(decoding, "its first frame lies outside it");
    config.output.colorspace = part.format == SN_PIXELS_RGBA ? MODE_RGBA : MODE_RGB;
    config.output.is_external_memory = 1;
    config.output.u.RGBA = (WebPRGBABuffer){
        .rgba = part.data,
        .stride = (int)part.stride,
        .size = (size_t)part.stride * (part.height - 1) + sn_pixel_size(part.format) * part.width,
    };
    const VP8StatusCode outcome = WebPDecode(frame->fragment.bytes, frame->fragment.size, &config);
    if (outcome == VP8_STATUS_OUT_OF_MEMORY)
        return sn_fail_no_memory(decoding->error);
    return outcome == VP8_STATUS_OK ? SN_OK
                                    : sn_decoding_damaged(decoding, "its pixels cannot be decoded");
}

static sn_status read_container(sn_decoding *decoding, const WebPDemuxer *container)
{
    sn_status status =
        sn_decoding_set_size(decoding, WebPDemuxGetI(container, WEBP_FF_CANVAS_WIDTH),
                             WebPDemuxGetI(container, WEBP_FF_CANVAS_HEIGHT));
    if (status == SN_OK)
        status = read_exif(decoding, container);
    if (status != SN_OK || !decoding->image)
        return status;

    WebPIterator frame;
    if (!WebPDemuxGetFrame(container, 1, &frame))
        return sn_decoding_damaged(decoding, "it has no frame");
    /* The part of the canvas that a frame leaves out is transparent. */
    const int width = decoding->info.width, height = decoding->info.height;
    const sn_file_samples held = {
        .has_alpha = frame.has_alpha || frame.width < width || frame.height < height,
    };
    status = sn_decoding_reserve(decoding, width, height, held);
    if (status == SN_OK)
        status = read_profile(decoding, container);
    if (status == SN_OK)
        status = read_frame(decoding, &frame);
    WebPDemuxReleaseIterator(&frame);
    return status;
}

sn_status sn_decode_webp(sn_decoding *decoding)
{
    if (sn_little_endian(decoding->bytes + 4, 4) > decoding->size - 8)
        return sn_decoding_ends_early(decoding, -1);
    WebPDemuxer *container = WebPDemux(&(WebPData){ decoding->bytes, decoding->size });
    if (!container)
        return sn_decoding_damaged(decoding, "its chunks are malformed");
    const sn_status status = read_container(decoding, container);
    WebPDemuxDelete(container);
    return status;
}
