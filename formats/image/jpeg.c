/* Reads JPEG with libjpeg-turbo, whose default settings give the pixels that Pillow and OpenCV see.
 */
#include "formats/image/codec.h"

#include <setjmp.h>
#include <stdlib.h>
#include <string.h>

#include <jpeglib.h>

#include <jerror.h>

#include "core/base/memory.h"
#include "core/base/numbers.h"
#include "formats/image/color/profile.h"
#include "formats/image/jpeg_tail.h"

#define MOST_LEFT_BY_ACCIDENT 2 /* bytes after a scan, which many encoders write */

/* What a run of zero bits decodes to. */
typedef enum { ZEROS_ARE_UNKNOWN, ZEROS_ARE_FLAT, ZEROS_ARE_NOISE } zeros_meaning;

typedef struct {
    size_t start;       /* of the first scan's data */
    size_t end;         /* where libjpeg stood once the image was complete; 0 if that is unknown */
    bool skipped_bytes; /* libjpeg found bytes left over before that */
    bool is_arithmetic;
    zeros_meaning zeros;
} scan_extent;

typedef struct {
    struct jpeg_decompress_struct jpeg;
    struct jpeg_error_mgr errors;
    struct jpeg_progress_mgr progress;
    jmp_buf failed;
    sn_decoding *decoding;
    size_t size;   /* of the bytes that libjpeg is given */
    bool is_trial; /* only to see whether those hold the whole image */
    bool reached_end;
    unsigned scanned_components; /* a bit for each */
    scan_extent scans;
    JOCTET *profile;        /* from malloc, or NULL */
    sn_ink_transform *inks; /* or NULL */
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

/* Whether the scan that has begun completes the image, and would warn if it ran out of bits. The
 * file may then stop without an end marker. Arithmetic coding gives no such warning. */
static bool is_in_last_scan(const jpeg_reader *reader)
{
    const struct jpeg_decompress_struct *jpeg = &reader->jpeg;
    if (!reader->scanned_components || jpeg->arith_code ||
        reader->scanned_components != (1U << jpeg->num_components) - 1)
        return false;
    for (int c = 0; jpeg->progressive_mode && c < jpeg->num_components; c++)
        for (int i = 0; i < DCTSIZE2; i++)
            if (jpeg->coef_bits[c][i] != 0)
                return false;
    return true;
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
    if (code == JWRN_EXTRANEOUS_DATA && reader->scans.start > 0)
        reader->scans.skipped_bytes |= jpeg->err->msg_parm.i[0] > MOST_LEFT_BY_ACCIDENT;
    if ((code == JWRN_JPEG_EOF && !is_in_last_scan(reader)) || code == JWRN_HIT_MARKER ||
        code == JWRN_HUFF_BAD_CODE || code == JWRN_MUST_RESYNC || code == JWRN_ARITH_BAD_CODE)
        on_read_error(jpeg);
}

/* What follows the last scan may be any trailer, which libjpeg would take for damaged segments. */
static void stop_after_last_scan(jpeg_reader *reader)
{
    enum { HUFFMAN_TABLE = 0xC4, SCAN = 0xDA };
    j_decompress_ptr jpeg = &reader->jpeg;
    if (reader->scans.end || jpeg->input_iMCU_row < jpeg->total_iMCU_rows ||
        !is_in_last_scan(reader))
        return;
    const uint8_t *bytes = reader->decoding->bytes;
    const size_t at = reader->reached_end ? reader->size
                                          : reader->size - jpeg->src->bytes_in_buffer -
                                                (jpeg->unread_marker ? 2 : 0);
    const bool goes_on = at + 1 < reader->size && bytes[at] == 0xFF &&
                         (bytes[at + 1] == HUFFMAN_TABLE || bytes[at + 1] == SCAN);
    if (goes_on && jpeg_has_multiple_scans(jpeg))
        return;
    reader->scans.end = at;
    jpeg->unread_marker = JPEG_EOI;
}

static void on_progress(j_common_ptr jpeg)
{
    jpeg_reader *reader = jpeg->client_data;
    const int most = reader->decoding->options.max_jpeg_scans;
    if (reader->jpeg.input_scan_number > most) {
        sn_fail(reader->decoding->error, SN_LIMIT,
                "the JPEG is past the limit of %d scans; raise it with --max-jpeg-scans", most);
        longjmp(reader->failed, 1);
    }
    for (int i = 0; i < reader->jpeg.comps_in_scan; i++)
        reader->scanned_components |= 1U << reader->jpeg.cur_comp_info[i]->component_index;
    stop_after_last_scan(reader);
}

static sn_status read_exif(jpeg_reader *reader)
{
    for (jpeg_saved_marker_ptr marker = reader->jpeg.marker_list; marker; marker = marker->next)
        if (marker->marker == JPEG_APP0 + 1 && marker->data_length > 6 &&
            memcmp(marker->data, "Exif\0", 6) == 0)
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

static void convert_inks_by_profile(sn_ink_transform *transform, const uint8_t *inks,
                                    uint8_t *pixel, int channels, int count)
{
    enum { BLOCK = 256 };
    for (; count > 0; count -= BLOCK) {
        const int size = (int)sn_min(count, BLOCK);
        uint16_t wide[BLOCK * 4], rgb[BLOCK * 3];
        for (int i = 0; i < size * 4; i++)
            wide[i] = (uint16_t)((255 - *inks++) * 257);
        sn_ink_transform_run(transform, wide, rgb, size);
        for (int x = 0; x < size; x++, pixel += channels)
            for (int c = 0; c < channels; c++)
                pixel[c] = c < 3 ? (uint8_t)((rgb[x * 3 + c] + 128) / 257) : 255;
    }
}

static void read_ink_rows(j_decompress_ptr jpeg, sn_ink_transform *transform,
                          const sn_pixels *pixels)
{
    const int channels = sn_pixel_channels(pixels->format);
    JSAMPARRAY inks =
        jpeg->mem->alloc_sarray((j_common_ptr)jpeg, JPOOL_IMAGE, jpeg->output_width * 4, 1);
    for (int y = 0; y < pixels->height; y++) {
        jpeg_read_scanlines(jpeg, inks, 1);
        uint8_t *row = sn_pixels_row(pixels, y);
        if (transform)
            convert_inks_by_profile(transform, inks[0], row, channels, pixels->width);
        else
            convert_inks(inks[0], row, channels, pixels->width);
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

/* Zero bits are the shortest code of each table. Unless that ends a block, they fill every
 * coefficient with the same value, which no image does for long. */
static zeros_meaning meaning_of_zeros(j_decompress_ptr jpeg)
{
    if (jpeg->arith_code || jpeg_has_multiple_scans(jpeg))
        return ZEROS_ARE_UNKNOWN;
    for (int c = 0; c < jpeg->num_components; c++) {
        const JHUFF_TBL *table = jpeg->ac_huff_tbl_ptrs[jpeg->comp_info[c].ac_tbl_no];
        if (table->huffval[0] != 0)
            return ZEROS_ARE_NOISE;
    }
    return ZEROS_ARE_FLAT;
}

static sn_status read_profile(jpeg_reader *reader, bool has_inks)
{
    unsigned size;
    if (!jpeg_read_icc_profile(&reader->jpeg, &reader->profile, &size))
        return SN_OK;
    return has_inks
               ? sn_ink_transform_create(reader->decoding, reader->profile, size, &reader->inks)
               : sn_decoding_use_profile(reader->decoding, reader->profile, size);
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
    const sn_file_samples held = { .is_gray = jpeg->num_components == 1 };
    if (sn_decoding_reserve(decoding, (int)jpeg->output_width, (int)jpeg->output_height, held) !=
            SN_OK ||
        read_profile(reader, has_inks) != SN_OK)
        return decoding->error->status;

    jpeg_start_decompress(jpeg);
    if (has_inks)
        read_ink_rows(jpeg, reader->inks, &decoding->pixels);
    else
        read_rows(jpeg, &decoding->pixels);
    reader->scans.zeros = meaning_of_zeros(jpeg);
    stop_after_last_scan(reader);
    jpeg_finish_decompress(jpeg);
    return SN_OK;
}

/* Decodes every block, as cheaply as can be, and keeps nothing. */
static void read_to_nowhere(j_decompress_ptr jpeg)
{
    jpeg->scale_denom = DCTSIZE;
    jpeg_start_decompress(jpeg);
    JSAMPARRAY row =
        jpeg->mem->alloc_sarray((j_common_ptr)jpeg, JPOOL_IMAGE,
                                jpeg->output_width * (JDIMENSION)jpeg->output_components, 1);
    while (jpeg->output_scanline < jpeg->output_height)
        jpeg_read_scanlines(jpeg, row, 1);
}

static sn_status read_jpeg(jpeg_reader *reader)
{
    j_decompress_ptr jpeg = &reader->jpeg;
    sn_decoding *decoding = reader->decoding;
    if (setjmp(reader->failed))
        return reader->decoding->error->status;

    jpeg_create_decompress(jpeg);
    jpeg->progress = &reader->progress;
    jpeg_mem_src(jpeg, decoding->bytes, reader->size);
    jpeg_save_markers(jpeg, JPEG_APP0 + 1, UINT16_MAX);
    if (sn_decoding_wants_colors(decoding))
        jpeg_save_markers(jpeg, JPEG_APP0 + 2, UINT16_MAX);
    jpeg_read_header(jpeg, TRUE);
    reader->scans.start = reader->size - jpeg->src->bytes_in_buffer;
    reader->scans.is_arithmetic = jpeg->arith_code;
    if (reader->is_trial) {
        read_to_nowhere(jpeg);
        return SN_OK;
    }
    if (read_exif(reader) != SN_OK ||
        sn_decoding_set_size(decoding, jpeg->image_width, jpeg->image_height) != SN_OK)
        return decoding->error->status;
    return decoding->image ? read_pixels(reader) : SN_OK;
}

static sn_status decode(sn_decoding *decoding, size_t size, bool is_trial, scan_extent *scans)
{
    jpeg_reader reader = {
        .decoding = decoding,
        .size = size,
        .is_trial = is_trial,
        .progress.progress_monitor = on_progress,
    };
    reader.jpeg.err = jpeg_std_error(&reader.errors);
    reader.jpeg.client_data = &reader;
    reader.errors.error_exit = on_read_error;
    reader.errors.emit_message = on_read_message;
    const sn_status status = read_jpeg(&reader);
    jpeg_destroy_decompress(&reader.jpeg);
    sn_ink_transform_destroy(reader.inks);
    free(reader.profile);
    *scans = reader.scans;
    return status;
}

/* A download that stopped inside a file of zeros decodes without a warning, as does a cut file with
 * other filler after it. A whole image may be padded too, so it must do without the filler. */
static sn_status refuse_filler(sn_decoding *decoding, size_t size, size_t end, bool has_end_marker)
{
    const uint8_t *bytes = decoding->bytes;
    /* The last bytes of a padded scan may happen to equal the padding. */
    const size_t needed = sn_jpeg_start_of_run(bytes, end) + (has_end_marker ? 2 : 0);
    const bool run_goes_on = end + 1 < size && sn_jpeg_start_of_run(bytes, end + 2) < end;
    if (needed + (run_goes_on ? 0 : 2) >= end)
        return !has_end_marker && sn_jpeg_ends_in_text(bytes, end)
                   ? sn_decoding_ends_early(decoding, -1)
                   : SN_OK;
    scan_extent unused;
    const sn_status status = decode(decoding, needed, true, &unused);
    return status == SN_BAD_FILE ? sn_decoding_ends_early(decoding, -1) : status;
}

/* Sound files have bytes left over after a scan, and sound scans have runs of zeros. Both together
 * mean that libjpeg took the zeros of a lost part for pixels, and fell out of step. */
static sn_status refuse_made_up_pixels(sn_decoding *decoding, size_t size, scan_extent scans)
{
    const uint8_t *bytes = decoding->bytes;
    if (scans.end == 0)
        return scans.skipped_bytes && !scans.is_arithmetic ? sn_decoding_ends_early(decoding, -1)
                                                           : SN_OK;
    const size_t marker = sn_jpeg_find_marker(bytes, size, scans.end);
    const bool has_end_marker = marker < size && bytes[marker + 1] == JPEG_EOI;
    const bool has_leftovers = marker > scans.end + MOST_LEFT_BY_ACCIDENT;
    const bool is_out_of_step = scans.skipped_bytes || (has_end_marker && has_leftovers);
    if ((is_out_of_step || scans.zeros == ZEROS_ARE_NOISE) &&
        sn_jpeg_has_hole(bytes + scans.start, scans.end - scans.start))
        return has_end_marker ? sn_decoding_damaged(decoding, "a part of it is nothing but zeros")
                              : sn_decoding_ends_early(decoding, -1);
    if (!has_leftovers && (has_end_marker || scans.zeros == ZEROS_ARE_FLAT))
        return SN_OK;
    return refuse_filler(decoding, size, scans.end, has_end_marker);
}

sn_status sn_decode_jpeg(sn_decoding *decoding)
{
    const size_t size = sn_jpeg_size_before_trailer(decoding->bytes, decoding->size);
    scan_extent scans;
    const sn_status status = decode(decoding, size, false, &scans);
    return status == SN_OK && decoding->image ? refuse_made_up_pixels(decoding, size, scans)
                                              : status;
}
