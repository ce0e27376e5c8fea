/* Labels in the system's fonts. Positions are in 64ths of a pixel. */
#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/base/numbers.h"
#include "formats/image/font/runs.h"
#include "sennet_codec.h"

enum { SUBPIXELS = 64, MAX_GLYPHS = 2 * SN_MAX_LINE_LENGTH, MAX_HEIGHT = 1 << 14 };

typedef struct {
    const sn_face *face;
    unsigned index;
    int64_t x, y; /* from the start of the baseline; y goes up */
} glyph;

struct sn_font {
    bool is_open;
    sn_faces faces;
    sn_text_line line;
    glyph glyphs[MAX_GLYPHS];
    int glyph_count;
    int64_t pen;
};

sn_status sn_font_create(const char *path, sn_font **out, sn_error *error)
{
    sn_font *font = calloc(1, sizeof *font);
    *out = NULL;
    if (!font)
        return sn_fail_no_memory(error);
    font->is_open = path != NULL;
    if (path && sn_faces_open(&font->faces, path, error) != SN_OK) {
        sn_font_destroy(font);
        return error->status;
    }
    *out = font;
    return SN_OK;
}

void sn_font_destroy(sn_font *font)
{
    if (font)
        sn_faces_close(&font->faces);
    free(font);
}

static bool shape_run(sn_font *font, const sn_text_run *run, int size, hb_buffer_t *buffer)
{
    const sn_font_libraries *call = &font->faces.call;
    call->hb_buffer_clear_contents(buffer);
    call->hb_buffer_add_utf32(buffer, font->line.characters, font->line.length,
                              (unsigned)run->begin, run->length);
    call->hb_buffer_set_script(buffer, run->script);
    call->hb_buffer_set_direction(buffer,
                                  run->is_right_to_left ? HB_DIRECTION_RTL : HB_DIRECTION_LTR);
    if (!call->hb_buffer_allocation_successful(buffer))
        return false;
    call->hb_font_set_scale(run->face->shaper, size * SUBPIXELS, size * SUBPIXELS);
    call->hb_shape(run->face->shaper, buffer, NULL, 0);

    unsigned count = 0;
    const hb_glyph_info_t *shapes = call->hb_buffer_get_glyph_infos(buffer, &count);
    const hb_glyph_position_t *places = call->hb_buffer_get_glyph_positions(buffer, NULL);
    for (unsigned i = 0; i < count && font->glyph_count < MAX_GLYPHS; i++) {
        font->glyphs[font->glyph_count++] =
            (glyph){ run->face, shapes[i].codepoint, font->pen + places[i].x_offset,
                     places[i].y_offset };
        font->pen += places[i].x_advance;
    }
    return call->hb_buffer_allocation_successful(buffer);
}

static bool shape_line(sn_font *font, int size)
{
    hb_buffer_t *buffer = font->faces.call.hb_buffer_create();
    font->glyph_count = 0;
    font->pen = SUBPIXELS; /* a first letter may lean to the left */
    bool succeeded = true;
    for (int i = 0; i < font->line.run_count && succeeded; i++)
        succeeded = shape_run(font, &font->line.runs[i], size, buffer);
    font->faces.call.hb_buffer_destroy(buffer);
    return succeeded;
}

static void stamp(const sn_pixels *mask, const FT_Bitmap *bitmap, int64_t left, int64_t top)
{
    const int64_t right = sn_min(left + bitmap->width, mask->width);
    const int64_t bottom = sn_min(top + bitmap->rows, mask->height);
    for (int64_t y = sn_max(top, 0); y < bottom; y++) {
        uint8_t *row = sn_pixels_row(mask, (int)y);
        for (int64_t x = sn_max(left, 0); x < right; x++)
            row[x] =
                (uint8_t)sn_min(row[x] + bitmap->buffer[(y - top) * bitmap->pitch + x - left], 255);
    }
}

static void draw_glyph(const sn_font *font, const glyph *letter, int size, const sn_pixels *mask)
{
    const sn_font_libraries *call = &font->faces.call;
    FT_Face face = letter->face->outlines;
    FT_Vector fraction = { (FT_Pos)(letter->x % SUBPIXELS), (FT_Pos)(letter->y % SUBPIXELS) };
    call->FT_Set_Transform(face, NULL, &fraction);
    if (face->size->metrics.y_ppem != size && call->FT_Set_Pixel_Sizes(face, 0, (FT_UInt)size) != 0)
        return;
    const FT_Int32 flags = FT_LOAD_RENDER | FT_LOAD_NO_BITMAP | FT_LOAD_NO_HINTING;
    if (call->FT_Load_Glyph(face, letter->index, flags) != 0 ||
        face->glyph->bitmap.pixel_mode != FT_PIXEL_MODE_GRAY)
        return;
    const int baseline = (mask->height * 3 + 2) / 4;
    stamp(mask, &face->glyph->bitmap, letter->x / SUBPIXELS + face->glyph->bitmap_left,
          baseline - letter->y / SUBPIXELS - face->glyph->bitmap_top);
}

static sn_status render(void *context, const char *text, int height, sn_image *mask,
                        sn_error *error)
{
    sn_font *font = context;
    if (!font->is_open) {
        font->is_open = true;
        if (sn_faces_open(&font->faces, NULL, error) != SN_OK)
            return error->status;
    }
    const sn_face *usual = sn_faces_find(&font->faces, '0');
    if (!usual || height < 2 || height > MAX_HEIGHT)
        return sn_text_renderer_builtin().render(NULL, text, height, mask, error);

    const int size = height * 3 / 4; /* which leaves room for accents and descenders */
    sn_text_line_split(&font->line, text, &font->faces, usual);
    if (!shape_line(font, size))
        return sn_fail_no_memory(error);
    const int width = (int)sn_clamp(font->pen / SUBPIXELS + 2, 1, SN_MAX_IMAGE_SIDE);
    if (sn_image_reshape(mask, width, height, SN_PIXELS_GRAY, error) != SN_OK)
        return error->status;

    const sn_pixels pixels = sn_image_pixels(mask);
    memset(pixels.data, 0, (size_t)width * height);
    for (int i = 0; i < font->glyph_count; i++)
        draw_glyph(font, &font->glyphs[i], size, &pixels);
    return SN_OK;
}

sn_text_renderer sn_font_renderer(sn_font *font)
{
    return (sn_text_renderer){ render, font };
}
