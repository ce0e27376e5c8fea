/* GIF, through giflib. Of an animation, the first frame counts. */
#include <stdlib.h>
#include <string.h>

#include <gif_lib.h>

#include "core/base/memory.h"
#include "core/base/numbers.h"
#include "core/sys/optional.h"
#include "formats/image/codec.h"

#define FUNCTIONS(X)                                                                               \
    X(DGifOpen)                                                                                    \
    X(DGifCloseFile)                                                                               \
    X(DGifGetRecordType)                                                                           \
    X(DGifGetExtension)                                                                            \
    X(DGifGetExtensionNext)                                                                        \
    X(DGifExtensionToGCB)                                                                          \
    X(DGifGetImageDesc)                                                                            \
    X(DGifGetLine)                                                                                 \
    X(GifErrorString)
#define ENTRY(name) { #name, &giflib.name },

static struct {
    FUNCTIONS(SN_POINTER_TO)
} giflib;
static const sn_optional_function functions[] = { FUNCTIONS(ENTRY){ 0 } };
static sn_optional_library library = {
    .file = "libgif.so.7",
    .package = "libgif7",
    .functions = functions,
};

typedef struct {
    sn_decoding *decoding;
    GifFileType *file;
    size_t position;
    bool ran_out;
    int transparent; /* an index, or NO_TRANSPARENT_COLOR */
    uint8_t palette[256][4];
} gif_reader;

static int read_bytes(GifFileType *file, GifByteType *bytes, int wanted)
{
    gif_reader *reader = file->UserData;
    const int count = (int)sn_min(wanted, (int64_t)(reader->decoding->size - reader->position));
    memcpy(bytes, reader->decoding->bytes + reader->position, (size_t)count);
    reader->position += (size_t)count;
    reader->ran_out |= count < wanted;
    return count;
}

static sn_status fail(const gif_reader *reader, int code)
{
    if (reader->ran_out)
        return sn_decoding_ends_early(reader->decoding, -1);
    if (code == D_GIF_ERR_NOT_ENOUGH_MEM)
        return sn_fail_no_memory(reader->decoding->error);
    const char *cause = giflib.GifErrorString(code);
    return sn_decoding_damaged(reader->decoding, cause ? cause : "it cannot be decoded");
}

static bool read_extension(gif_reader *reader)
{
    int kind;
    GifByteType *block; /* its length, and then its bytes */
    if (giflib.DGifGetExtension(reader->file, &kind, &block) != GIF_OK)
        return false;
    GraphicsControlBlock control;
    if (kind == GRAPHICS_EXT_FUNC_CODE && block &&
        giflib.DGifExtensionToGCB(block[0], block + 1, &control) == GIF_OK)
        reader->transparent = control.TransparentColor;
    while (block)
        if (giflib.DGifGetExtensionNext(reader->file, &block) != GIF_OK)
            return false;
    return true;
}

static sn_status find_first_frame(gif_reader *reader)
{
    GifRecordType type = UNDEFINED_RECORD_TYPE;
    while (type != IMAGE_DESC_RECORD_TYPE) {
        if (giflib.DGifGetRecordType(reader->file, &type) != GIF_OK ||
            (type == EXTENSION_RECORD_TYPE && !read_extension(reader)))
            return fail(reader, reader->file->Error);
        if (type == TERMINATE_RECORD_TYPE)
            return sn_decoding_damaged(reader->decoding, "it has no frame");
    }
    if (giflib.DGifGetImageDesc(reader->file) != GIF_OK)
        return fail(reader, reader->file->Error);
    const GifImageDesc *frame = &reader->file->Image;
    return frame->Width > 0 && frame->Height > 0
               ? SN_OK
               : sn_decoding_damaged(reader->decoding, "its first frame has no pixels");
}

/* An index past the palette is black. With no palette at all, indices are levels of grey. */
static void read_palette(gif_reader *reader)
{
    const GifFileType *file = reader->file;
    const ColorMapObject *map = file->Image.ColorMap ? file->Image.ColorMap : file->SColorMap;
    for (int i = 0; i < SN_COUNT_OF(reader->palette); i++) {
        uint8_t *entry = reader->palette[i];
        if (!map) {
            memset(entry, i, 3);
        } else if (i < map->ColorCount) {
            entry[0] = map->Colors[i].Red;
            entry[1] = map->Colors[i].Green;
            entry[2] = map->Colors[i].Blue;
        }
        entry[3] = i == reader->transparent ? 0 : 255;
    }
}

/* What the frame leaves out is transparent, in the colour that Pillow gives it. */
static void clear_canvas(const gif_reader *reader)
{
    const sn_pixels *canvas = &reader->decoding->pixels;
    const size_t size = sn_pixel_size(canvas->format);
    uint8_t clear[4] = { 0 };
    memcpy(clear, reader->palette[sn_max(reader->transparent, 0)], 3);
    for (size_t i = 0; i < (size_t)canvas->width * (size_t)canvas->height; i++)
        memcpy((uint8_t *)canvas->data + i * size, clear, size);
}

/* Reads every `step`th row of the frame, from row `first`. */
static bool read_pass(const gif_reader *reader, const sn_pixels *frame, int first, int step,
                      GifPixelType *indices)
{
    const bool has_alpha = frame->format == SN_PIXELS_RGBA;
    for (int y = first; y < frame->height; y += step) {
        if (giflib.DGifGetLine(reader->file, indices, frame->width) != GIF_OK)
            return false;
        uint8_t *pixel = sn_pixels_row(frame, y);
        for (int x = 0; x < frame->width; x++) {
            memcpy(pixel, reader->palette[indices[x]], 3);
            pixel += 3;
            if (has_alpha)
                *pixel++ = reader->palette[indices[x]][3];
        }
    }
    return true;
}

static sn_status read_rows(const gif_reader *reader, const sn_pixels *frame)
{
    static const int interlaced[][2] = { { 0, 8 }, { 4, 8 }, { 2, 4 }, { 1, 2 } };
    GifPixelType *indices = malloc((size_t)frame->width);
    if (!indices)
        return sn_fail_no_memory(reader->decoding->error);
    const bool is_interlaced = reader->file->Image.Interlace;
    bool is_read = is_interlaced || read_pass(reader, frame, 0, 1, indices);
    for (int i = 0; is_interlaced && is_read && i < SN_COUNT_OF(interlaced); i++)
        is_read = read_pass(reader, frame, interlaced[i][0], interlaced[i][1], indices);
    free(indices);
    return is_read ? SN_OK : fail(reader, reader->file->Error);
}

static sn_status read_gif(gif_reader *reader)
{
    sn_decoding *decoding = reader->decoding;
    const GifImageDesc *frame = &reader->file->Image;
    if (find_first_frame(reader) != SN_OK)
        return decoding->error->status;
    /* Viewers enlarge a canvas that is too small for its first frame. */
    const int width = (int)sn_max(reader->file->SWidth, frame->Left + frame->Width);
    const int height = (int)sn_max(reader->file->SHeight, frame->Top + frame->Height);
    const sn_status status = sn_decoding_set_size(decoding, width, height);
    if (status != SN_OK || !decoding->image)
        return status;

    const bool leaves_gaps = frame->Width < width || frame->Height < height;
    const sn_file_samples held = {
        .has_alpha = leaves_gaps || reader->transparent != NO_TRANSPARENT_COLOR,
    };
    if (sn_decoding_reserve(decoding, width, height, held) != SN_OK)
        return decoding->error->status;
    read_palette(reader);
    if (leaves_gaps)
        clear_canvas(reader);
    const sn_pixels part =
        sn_pixels_crop(&decoding->pixels, frame->Left, frame->Top, frame->Width, frame->Height);
    return read_rows(reader, &part);
}

sn_status sn_decode_gif(sn_decoding *decoding)
{
    if (sn_optional_open(&library, "a GIF", decoding->error) != SN_OK)
        return decoding->error->status;
    gif_reader reader = { .decoding = decoding, .transparent = NO_TRANSPARENT_COLOR };
    int code = 0;
    reader.file = giflib.DGifOpen(&reader, read_bytes, &code);
    if (!reader.file)
        return fail(&reader, code);
    const sn_status status = read_gif(&reader);
    giflib.DGifCloseFile(reader.file, &code);
    return status;
}
