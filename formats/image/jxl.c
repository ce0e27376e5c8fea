/* JPEG XL, through libjxl. Of an animation, the first frame counts. */
#include <stdlib.h>
#include <string.h>

#include <jxl/decode.h>
#include <jxl/version.h>

#include "core/base/memory.h"
#include "core/sys/optional.h"
#include "formats/image/color/srgb.h"

#define FUNCTIONS(X)                                                                               \
    X(JxlDecoderCreate)                                                                            \
    X(JxlDecoderReset)                                                                             \
    X(JxlDecoderDestroy)                                                                           \
    X(JxlDecoderSubscribeEvents)                                                                   \
    X(JxlDecoderSetKeepOrientation)                                                                \
    X(JxlDecoderSetUnpremultiplyAlpha)                                                             \
    X(JxlDecoderSetInput)                                                                          \
    X(JxlDecoderProcessInput)                                                                      \
    X(JxlDecoderGetBasicInfo)                                                                      \
    X(JxlDecoderGetExtraChannelInfo)                                                               \
    X(JxlDecoderGetColorAsEncodedProfile)                                                          \
    X(JxlDecoderGetICCProfileSize)                                                                 \
    X(JxlDecoderGetColorAsICCProfile)                                                              \
    X(JxlDecoderSetPreferredColorProfile)                                                          \
    X(JxlDecoderSetImageOutCallback)                                                               \
    X(JxlDecoderSetDecompressBoxes)                                                                \
    X(JxlDecoderGetBoxType)                                                                        \
    X(JxlDecoderSetBoxBuffer)                                                                      \
    X(JxlDecoderReleaseBoxBuffer)
#define ENTRY(name) { #name, &jxl.name },

static struct {
    FUNCTIONS(SN_POINTER_TO)
} jxl;
static const sn_optional_function functions[] = { FUNCTIONS(ENTRY){ 0 } };
static sn_optional_library library = {
    .file = "libjxl.so." SN_JXL_VERSION,
    .package = "libjxl" SN_JXL_VERSION,
    .functions = functions,
};

/* Before 0.9, the questions about colours took a pixel format that they did not use. */
#if JPEGXL_MAJOR_VERSION == 0 && JPEGXL_MINOR_VERSION < 9
#define COLORS_OF_PIXELS NULL, JXL_COLOR_PROFILE_TARGET_DATA
#else
#define COLORS_OF_PIXELS JXL_COLOR_PROFILE_TARGET_DATA
#endif

typedef struct {
    sn_decoding *decoding;
    JxlDecoder *decoder;
    JxlBasicInfo header;
    sn_sample_range range; /* of deep samples, in the units of libjxl's floats */
} jxl_reader;

static void start(const jxl_reader *reader, int events)
{
    jxl.JxlDecoderReset(reader->decoder);
    jxl.JxlDecoderSubscribeEvents(reader->decoder, events);
    jxl.JxlDecoderSetKeepOrientation(reader->decoder, JXL_TRUE);
    jxl.JxlDecoderSetUnpremultiplyAlpha(reader->decoder, JXL_TRUE);
    jxl.JxlDecoderSetInput(reader->decoder, reader->decoding->bytes, reader->decoding->size);
}

static sn_status go_on_to(const jxl_reader *reader, JxlDecoderStatus wanted)
{
    const JxlDecoderStatus reached = jxl.JxlDecoderProcessInput(reader->decoder);
    if (reached == JXL_DEC_NEED_MORE_INPUT)
        return sn_decoding_ends_early(reader->decoding, -1);
    return reached == wanted ? SN_OK : sn_decoding_damaged(reader->decoding, "libjxl refuses it");
}

/* The box may come after the pixels, so it has a pass of its own, which decodes none. */
static sn_status read_exif(const jxl_reader *reader)
{
    enum { MOST_READ = UINT16_MAX };
    start(reader, JXL_DEC_BOX);
    jxl.JxlDecoderSetDecompressBoxes(reader->decoder, JXL_TRUE);
    JxlBoxType type = { 0 };
    while (memcmp(type, "Exif", sizeof type) != 0)
        if (jxl.JxlDecoderProcessInput(reader->decoder) != JXL_DEC_BOX ||
            jxl.JxlDecoderGetBoxType(reader->decoder, type, JXL_TRUE) != JXL_DEC_SUCCESS)
            return SN_OK;

    uint8_t *box = malloc(MOST_READ);
    if (!box)
        return sn_fail_no_memory(reader->decoding->error);
    jxl.JxlDecoderSetBoxBuffer(reader->decoder, box, MOST_READ);
    jxl.JxlDecoderProcessInput(reader->decoder);
    const size_t size = MOST_READ - jxl.JxlDecoderReleaseBoxBuffer(reader->decoder);
    const sn_status status = sn_decoding_read_exif_box(reader->decoding, box, size);
    free(box);
    return status;
}

/* ---- Colours ---- */

static sn_status use_encoding(sn_decoding *decoding, const JxlColorEncoding *encoding)
{
    sn_color_space space = sn_srgb;
    if (encoding->color_space == JXL_COLOR_SPACE_RGB) {
        memcpy(space.white, encoding->white_point_xy, sizeof space.white);
        memcpy(space.primaries[0], encoding->primaries_red_xy, sizeof space.primaries[0]);
        memcpy(space.primaries[1], encoding->primaries_green_xy, sizeof space.primaries[1]);
        memcpy(space.primaries[2], encoding->primaries_blue_xy, sizeof space.primaries[2]);
    }
    space.transfer = encoding->transfer_function;
    if (encoding->transfer_function == JXL_TRANSFER_FUNCTION_GAMMA)
        space.gamma = 1 / encoding->gamma;
    return sn_decoding_use_color_space(decoding, &space);
}

static sn_status use_profile(const jxl_reader *reader)
{
    size_t size;
    if (jxl.JxlDecoderGetICCProfileSize(reader->decoder, COLORS_OF_PIXELS, &size))
        return SN_OK;
    uint8_t *icc = malloc(size);
    if (!icc)
        return sn_fail_no_memory(reader->decoding->error);
    sn_status status = SN_OK;
    if (!jxl.JxlDecoderGetColorAsICCProfile(reader->decoder, COLORS_OF_PIXELS, icc, size))
        status = sn_decoding_use_profile(reader->decoding, icc, size);
    free(icc);
    return status;
}

/* A lossy file holds absolute colours. Of one that began with an ICC profile, libjxl would make
 * linear light, for which 8 bits are too few. */
static void avoid_linear_light(const jxl_reader *reader)
{
    JxlColorEncoding encoding;
    if (reader->header.uses_original_profile ||
        jxl.JxlDecoderGetColorAsEncodedProfile(reader->decoder, COLORS_OF_PIXELS, &encoding) ||
        encoding.transfer_function != JXL_TRANSFER_FUNCTION_LINEAR)
        return;
    encoding.transfer_function = JXL_TRANSFER_FUNCTION_SRGB;
    jxl.JxlDecoderSetPreferredColorProfile(reader->decoder, &encoding);
}

static sn_status read_colors(const jxl_reader *reader)
{
    avoid_linear_light(reader);
    if (!sn_decoding_wants_colors(reader->decoding))
        return SN_OK;
    JxlColorEncoding encoding;
    if (jxl.JxlDecoderGetColorAsEncodedProfile(reader->decoder, COLORS_OF_PIXELS, &encoding))
        return use_profile(reader);
    return use_encoding(reader->decoding, &encoding);
}

/* ---- Pixels ---- */

static bool has_inks(const jxl_reader *reader)
{
    JxlExtraChannelInfo channel;
    for (size_t i = 0; i < reader->header.num_extra_channels; i++)
        if (!jxl.JxlDecoderGetExtraChannelInfo(reader->decoder, i, &channel) &&
            channel.type == JXL_CHANNEL_BLACK)
            return true;
    return false;
}

static void take_levels(void *context, size_t x, size_t y, size_t count, const void *levels)
{
    const sn_pixels *pixels = &((const jxl_reader *)context)->decoding->pixels;
    const size_t size = sn_pixel_size(pixels->format);
    memcpy((uint8_t *)sn_pixels_row(pixels, (int)y) + x * size, levels, count * size);
}

static void take_deep_samples(void *context, size_t x, size_t y, size_t count, const void *floats)
{
    const jxl_reader *reader = context;
    const sn_pixels *pixels = &reader->decoding->pixels;
    const size_t channels = (size_t)sn_pixel_channels(pixels->format);
    const bool is_float = sn_holds_floats(pixels->format);
    void *row = sn_pixels_row(pixels, (int)y);
    for (size_t i = 0; i < count * channels; i++) {
        const bool is_alpha = channels == 4 && i % 4 == 3;
        const float level = sn_sample_level(is_alpha ? (sn_sample_range){ 0, 1 } : reader->range,
                                            ((const float *)floats)[i]);
        sn_store_level(row, is_float, x * channels + i, level);
    }
}

/* libjxl scales whole numbers to floats from 0 to 1. */
static sn_sample_range find_range(const jxl_reader *reader)
{
    const JxlBasicInfo *header = &reader->header;
    const double top = header->exponent_bits_per_sample
                           ? 1
                           : (double)(((uint64_t)1 << header->bits_per_sample) - 1);
    const sn_sample_range range = sn_decoding_range(reader->decoding, (sn_sample_range){ 0, top });
    return (sn_sample_range){ range.black / top, range.white / top };
}

static sn_status read_pixels(jxl_reader *reader)
{
    sn_decoding *decoding = reader->decoding;
    if (has_inks(reader))
        return sn_fail(decoding->error, SN_UNSUPPORTED,
                       "a JPEG XL in CMYK cannot be read; convert it to RGB");
    const sn_file_samples held = {
        .is_gray = reader->header.num_color_channels == 1,
        .has_alpha = reader->header.alpha_bits > 0,
        .is_deep = reader->header.bits_per_sample > 8,
    };
    if (go_on_to(reader, JXL_DEC_COLOR_ENCODING) != SN_OK ||
        sn_decoding_reserve(decoding, decoding->info.width, decoding->info.height, held) != SN_OK ||
        read_colors(reader) != SN_OK || go_on_to(reader, JXL_DEC_NEED_IMAGE_OUT_BUFFER) != SN_OK)
        return decoding->error->status;

    reader->range = find_range(reader);
    const JxlPixelFormat format = {
        .num_channels = (uint32_t)sn_pixel_channels(decoding->pixels.format),
        .data_type = held.is_deep ? JXL_TYPE_FLOAT : JXL_TYPE_UINT8,
    };
    if (jxl.JxlDecoderSetImageOutCallback(reader->decoder, &format,
                                          held.is_deep ? take_deep_samples : take_levels, reader))
        return sn_decoding_damaged(decoding, "libjxl cannot give its pixels");
    return go_on_to(reader, JXL_DEC_FULL_IMAGE);
}

static sn_status read_jxl(jxl_reader *reader)
{
    sn_decoding *decoding = reader->decoding;
    const bool has_boxes = decoding->bytes[0] == 0;
    if (has_boxes && read_exif(reader) != SN_OK)
        return decoding->error->status;
    start(reader, JXL_DEC_BASIC_INFO | JXL_DEC_COLOR_ENCODING | JXL_DEC_FULL_IMAGE);
    if (go_on_to(reader, JXL_DEC_BASIC_INFO) != SN_OK)
        return decoding->error->status;
    jxl.JxlDecoderGetBasicInfo(reader->decoder, &reader->header);
    sn_decoding_set_orientation(decoding, reader->header.orientation);
    const sn_status status =
        sn_decoding_set_size(decoding, reader->header.xsize, reader->header.ysize);
    return status == SN_OK && decoding->image ? read_pixels(reader) : status;
}

sn_status sn_decode_jxl(sn_decoding *decoding)
{
    if (sn_optional_open(&library, "a JPEG XL image", decoding->error) != SN_OK)
        return decoding->error->status;
    jxl_reader reader = { .decoding = decoding, .decoder = jxl.JxlDecoderCreate(NULL) };
    if (!reader.decoder)
        return sn_fail_no_memory(decoding->error);
    const sn_status status = read_jxl(&reader);
    jxl.JxlDecoderDestroy(reader.decoder);
    return status;
}
