#include "formats/load/image_decoder.h"

#include "core/base/numbers.h"
#include "sennet_codec.h"

typedef struct {
    int pixel_format;
} decoder;

enum { RGB, BGR, GRAYSCALE };
static const char *const format_names[] = { "RGB", "BGR", "Grayscale", NULL };
static const sn_attr decoder_attrs[] = { SN_ATTR_CHOICE(decoder, pixel_format, format_names),
                                         { 0 } };

static void swap_red_and_blue(sn_tensor *picture)
{
    uint8_t *pixel = picture->data;
    for (const uint8_t *end = pixel + sn_count(picture); pixel < end; pixel += 3) {
        const uint8_t red = pixel[0];
        pixel[0] = pixel[2];
        pixel[2] = red;
    }
}

static sn_status decode(sn_call *call, sn_image *image)
{
    const decoder *op = call->params;
    const sn_tensor *file = call->in[0];
    const sn_decode_options options = {
        .max_pixels = (uint64_t)sn_clamp((int64_t)(call->host->max_tensor_bytes / 3), 1,
                                         SN_DEFAULT_MAX_PIXELS),
        .alpha.mode = SN_ALPHA_DROP, /* the standard's decoder blends nothing */
        .color_profile = SN_COLOR_PROFILE_IGNORE,
    };
    sn_pixels target = { .format = op->pixel_format == GRAYSCALE ? SN_PIXELS_GRAY : SN_PIXELS_RGB };
    int64_t dims[] = { 0, 0, sn_pixel_channels(target.format) };
    sn_status status =
        sn_image_decode(image, file->data, sn_byte_size(file), &options, NULL, call->error);
    /* The standard asks for an empty picture in place of a damaged one. */
    if (status == SN_BAD_FILE)
        return sn_output_create(call, 0, SN_UINT8, 3, dims);
    if (status != SN_OK)
        return status;

    const sn_pixels source = sn_image_pixels(image);
    dims[0] = target.height = source.height;
    dims[1] = target.width = source.width;
    status = sn_output_create(call, 0, SN_UINT8, 3, dims);
    target.data = call->out[0]->data;
    if (status == SN_OK)
        status = sn_pixels_copy(&source, &target, call->error);
    if (status == SN_OK && op->pixel_format == BGR)
        swap_red_and_blue(call->out[0]);
    return status;
}

static sn_status decoder_run(sn_call *call)
{
    if (call->in[0]->type != SN_UINT8)
        return sn_fail(call->error, SN_BAD_TYPE, "it needs a file's bytes as uint8, not %s",
                       sn_tensor_text(call->in[0]).text);
    sn_image *image = NULL;
    sn_status status = sn_image_create(call->host->allocator, &image, call->error);
    if (status == SN_OK)
        status = decode(call, image);
    sn_image_destroy(image);
    return status;
}

const sn_op sn_op_image_decoder = {
    .name = "ImageDecoder",
    .since = 20,
    .inputs = { 1, 1 },
    .outputs = { 1, 1 },
    .attrs = decoder_attrs,
    .params_size = sizeof(decoder),
    .run = decoder_run,
};
