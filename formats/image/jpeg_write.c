/* Writes JPEG with libjpeg-turbo. */
#include "formats/image/codec.h"

#include <setjmp.h>

#include <jpeglib.h>

typedef struct {
    struct jpeg_compress_struct jpeg;
    struct jpeg_error_mgr errors;
    jmp_buf failed;
    sn_error *error;
} jpeg_writer;

static void on_write_error(j_common_ptr jpeg)
{
    jpeg_writer *writer = jpeg->client_data;
    char cause[JMSG_LENGTH_MAX];
    jpeg->err->format_message(jpeg, cause);
    sn_fail(writer->error, SN_IO, "%s", cause);
    longjmp(writer->failed, 1);
}

static void write_rows(j_compress_ptr jpeg, const sn_pixels *pixels, int quality)
{
    jpeg->image_width = (JDIMENSION)pixels->width;
    jpeg->image_height = (JDIMENSION)pixels->height;
    jpeg->input_components = sn_pixel_channels(pixels->format);
    if (pixels->format == SN_PIXELS_GRAY)
        jpeg->in_color_space = JCS_GRAYSCALE;
    else
        jpeg->in_color_space = pixels->format == SN_PIXELS_RGBA ? JCS_EXT_RGBX : JCS_RGB;
    jpeg_set_defaults(jpeg);
    jpeg_set_quality(jpeg, quality, TRUE);
    jpeg->comp_info[0].h_samp_factor = 1;
    jpeg->comp_info[0].v_samp_factor = 1;

    jpeg_start_compress(jpeg, TRUE);
    for (int y = 0; y < pixels->height; y++) {
        JSAMPROW row = sn_pixels_row(pixels, y);
        jpeg_write_scanlines(jpeg, &row, 1);
    }
    jpeg_finish_compress(jpeg);
}

static sn_status write_jpeg(jpeg_writer *writer, FILE *file, const sn_pixels *pixels, int quality)
{
    if (setjmp(writer->failed))
        return SN_IO;
    jpeg_create_compress(&writer->jpeg);
    jpeg_stdio_dest(&writer->jpeg, file);
    write_rows(&writer->jpeg, pixels, quality);
    return SN_OK;
}

sn_status sn_encode_jpeg(FILE *file, const sn_pixels *pixels, int quality, sn_error *error)
{
    jpeg_writer writer = { .error = error };
    writer.jpeg.err = jpeg_std_error(&writer.errors);
    writer.jpeg.client_data = &writer;
    writer.errors.error_exit = on_write_error;
    const sn_status status = write_jpeg(&writer, file, pixels, quality);
    jpeg_destroy_compress(&writer.jpeg);
    return status;
}
