/* JPEG, through libjpeg-turbo. Its default settings give the pixels that Pillow and OpenCV see. */
#include "formats/image/codec.h"

#include <setjmp.h>
#include <string.h>

#include <jpeglib.h>

#include <jerror.h>

#include "core/base/memory.h"
#include "core/base/numbers.h"

typedef struct {
    struct jpeg_decompress_struct jpeg;
    struct jpeg_error_mgr errors;
    struct jpeg_progress_mgr progress;
    jmp_buf failed;
    sn_decoding *decoding;
    bool may_lack_end_marker; /* the file may stop here without loss */
    bool reached_end;
} jpeg_reader;

static void describe_failure(jpeg_reader *reader)
{
    sn_decoding *decoding = reader->decoding;
    const int code = reader->errors.msg_code;
    char cause[JMSG_LENGTH_MAX];
    reader->errors.format_message((j_common_ptr)&reader->jpeg, cause);

    const int rows_done = (int)reader->jpeg.output_scanline;
    if (reader->reached_end)
        sn_decoding_ends_early(decoding, rows_done > 0 ? rows_done : -1);
    else if (code == JERR_OUT_OF_MEMORY)
        sn_fail_no_memory(decoding->error);
    else if (code == JERR_BAD_PRECISION || code == JERR_SOF_UNSUPPORTED ||
             code == JERR_ARITH_NOTIMPL || code == JERR_CONVERSION_NOTIMPL)
        sn_fail(decoding->error, SN_UNSUPPORTED,
                "this kind of JPEG cannot be read (%s); convert it to PNG", cause);
    else
        sn_decoding_damaged(decoding, cause);
}

static void on_read_error(j_common_ptr jpeg)
{
    jpeg_reader *reader = jpeg->client_data;
    describe_failure(reader);
    longjmp(reader->failed, 1);
}

/* libjpeg only warns when it makes pixels up. Other warnings are common in sound files. */
static void on_read_message(j_common_ptr jpeg, int level)
{
    jpeg_reader *reader = jpeg->client_data;
    const int code = jpeg->err->msg_code;
    if (level >= 0)
        return;
    if (code == JWRN_JPEG_EOF)
        reader->reached_end = true;
    if ((code == JWRN_JPEG_EOF && !reader->may_lack_end_marker) || code == JWRN_HIT_MARKER ||
        code == JWRN_HUFF_BAD_CODE || code == JWRN_MUST_RESYNC || code == JWRN_ARITH_BAD_CODE)
        on_read_error(jpeg);
}

static void limit_scans(j_common_ptr jpeg)
{
    jpeg_reader *reader = jpeg->client_data;
    const int most = reader->decoding->options.max_jpeg_scans;
    if (reader->jpeg.input_scan_number > most) {
        sn_fail(reader->decoding->error, SN_LIMIT,
                "the JPEG is past the limit of %d scans; raise it with --max-jpeg-scans", most);
        longjmp(reader->failed, 1);
    }
}

static sn_status read_exif(jpeg_reader *reader)
{
    for (jpeg_saved_marker_ptr marker = reader->jpeg.marker_list; marker; marker = marker->next)
        if (marker->data_length > 6 && memcmp(marker->data, "Exif\0", 6) == 0)
            return sn_decoding_read_exif(reader->decoding, marker->data, marker->data_length);
    return SN_OK;
}

static unsigned reduction(const sn_decoding *decoding)
{
    const bool turned = decoding->info.orientation >= 5;
    const sn_decode_options *options = &decoding->options;
    const int least_width = turned ? options->reduce_to_height : options->reduce_to_width;
    const int least_height = turned ? options->reduce_to_width : options->reduce_to_height;
    if (least_width <= 0 && least_height <= 0)
        return 1;
    int factor = 8;
    while (factor > 1 && (decoding->info.width / factor < least_width ||
                          decoding->info.height / factor < least_height))
        factor /= 2;
    return (unsigned)factor;
}

/* Inks are stored inverted, as Adobe began and everyone followed. */
static void convert_inks(const uint8_t *inks, uint8_t *pixel, int channels, int count)
{
    for (int x = 0; x < count; x++, inks += 4, pixel += channels) {
        for (int c = 0; c < 3; c++)
            pixel[c] = (uint8_t)((inks[c] * inks[3] + 127) / 255);
        if (channels == 4)
            pixel[3] = 255;
    }
}

static void read_ink_rows(j_decompress_ptr jpeg, const sn_pixels *pixels)
{
    JSAMPARRAY inks =
        jpeg->mem->alloc_sarray((j_common_ptr)jpeg, JPOOL_IMAGE, jpeg->output_width * 4, 1);
    for (int y = 0; y < pixels->height; y++) {
        jpeg_read_scanlines(jpeg, inks, 1);
        convert_inks(inks[0], sn_pixels_row(pixels, y), sn_pixel_channels(pixels->format),
                     pixels->width);
    }
}

static void read_rows(j_decompress_ptr jpeg, const sn_pixels *pixels)
{
    while (jpeg->output_scanline < jpeg->output_height) {
        JSAMPROW rows[16];
        const int first = (int)jpeg->output_scanline;
        const int count = (int)sn_min(SN_COUNT_OF(rows), pixels->height - first);
        for (int i = 0; i < count; i++)
            rows[i] = sn_pixels_row(pixels, first + i);
        jpeg_read_scanlines(jpeg, rows, (JDIMENSION)count);
    }
}

static sn_status read_pixels(jpeg_reader *reader)
{
    j_decompress_ptr jpeg = &reader->jpeg;
    sn_decoding *decoding = reader->decoding;
    const bool has_inks = jpeg->out_color_space == JCS_CMYK;
    if (!has_inks)
        jpeg->out_color_space = decoding->options.keep_alpha ? JCS_EXT_RGBA : JCS_RGB;
    jpeg->scale_denom = reduction(decoding);
    jpeg_calc_output_dimensions(jpeg);
    if (sn_decoding_reserve(decoding, (int)jpeg->output_width, (int)jpeg->output_height,
                            (sn_file_samples){ 0 }) != SN_OK)
        return decoding->error->status;

    /* Only a single Huffman scan gives a warning of its own when it runs out of bits. */
    const bool loss_is_noticed = !jpeg_has_multiple_scans(jpeg) && !jpeg->arith_code;
    reader->may_lack_end_marker = loss_is_noticed;
    jpeg_start_decompress(jpeg);
    if (has_inks)
        read_ink_rows(jpeg, &decoding->pixels);
    else
        read_rows(jpeg, &decoding->pixels);

    /* A download that stopped inside a file of zeros decodes without a warning, but leaves bytes
     * over, with no end marker among them. */
    reader->may_lack_end_marker = loss_is_noticed && jpeg->src->bytes_in_buffer <= 2;
    jpeg_finish_decompress(jpeg);
    return SN_OK;
}

static sn_status read_jpeg(jpeg_reader *reader)
{
    j_decompress_ptr jpeg = &reader->jpeg;
    sn_decoding *decoding = reader->decoding;
    if (setjmp(reader->failed))
        return reader->decoding->error->status;

    jpeg_create_decompress(jpeg);
    jpeg->progress = &reader->progress;
    jpeg_mem_src(jpeg, decoding->bytes, decoding->size);
    jpeg_save_markers(jpeg, JPEG_APP0 + 1, UINT16_MAX);
    jpeg_read_header(jpeg, TRUE);
    if (read_exif(reader) != SN_OK ||
        sn_decoding_set_size(decoding, jpeg->image_width, jpeg->image_height) != SN_OK)
        return decoding->error->status;
    return decoding->image ? read_pixels(reader) : SN_OK;
}

sn_status sn_decode_jpeg(sn_decoding *decoding)
{
    jpeg_reader reader = { .decoding = decoding, .progress.progress_monitor = limit_scans };
    reader.jpeg.err = jpeg_std_error(&reader.errors);
    reader.jpeg.client_data = &reader;
    reader.errors.error_exit = on_read_error;
    reader.errors.emit_message = on_read_message;
    const sn_status status = read_jpeg(&reader);
    jpeg_destroy_decompress(&reader.jpeg);
    return status;
}

/* ---- Writing ---- */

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
