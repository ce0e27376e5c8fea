#include "formats/image/font/libraries.h"

#include <stddef.h>

#include "core/base/numbers.h"
#include "core/sys/library.h"

enum { FONTCONFIG, FREETYPE, HARFBUZZ, LIBRARY_COUNT };

/* clang-format off */
#define FUNCTION(library, name) { library, #name, offsetof(sn_font_libraries, name) }
/* clang-format on */

static const struct {
    int library;
    const char *name;
    size_t offset;
} functions[] = {
    FUNCTION(FONTCONFIG, FcInitLoadConfigAndFonts),
    FUNCTION(FONTCONFIG, FcConfigDestroy),
    FUNCTION(FONTCONFIG, FcNameParse),
    FUNCTION(FONTCONFIG, FcConfigSubstitute),
    FUNCTION(FONTCONFIG, FcDefaultSubstitute),
    FUNCTION(FONTCONFIG, FcFontSort),
    FUNCTION(FONTCONFIG, FcFontSetDestroy),
    FUNCTION(FONTCONFIG, FcPatternDestroy),
    FUNCTION(FONTCONFIG, FcPatternGetCharSet),
    FUNCTION(FONTCONFIG, FcPatternGetString),
    FUNCTION(FONTCONFIG, FcPatternGetInteger),
    FUNCTION(FONTCONFIG, FcCharSetHasChar),
    FUNCTION(FREETYPE, FT_Init_FreeType),
    FUNCTION(FREETYPE, FT_Done_FreeType),
    FUNCTION(FREETYPE, FT_New_Face),
    FUNCTION(FREETYPE, FT_Get_Char_Index),
    FUNCTION(FREETYPE, FT_Set_Pixel_Sizes),
    FUNCTION(FREETYPE, FT_Set_Transform),
    FUNCTION(FREETYPE, FT_Load_Glyph),
    FUNCTION(HARFBUZZ, hb_blob_create_from_file),
    FUNCTION(HARFBUZZ, hb_blob_destroy),
    FUNCTION(HARFBUZZ, hb_face_create),
    FUNCTION(HARFBUZZ, hb_face_destroy),
    FUNCTION(HARFBUZZ, hb_font_create),
    FUNCTION(HARFBUZZ, hb_font_destroy),
    FUNCTION(HARFBUZZ, hb_font_set_scale),
    FUNCTION(HARFBUZZ, hb_buffer_create),
    FUNCTION(HARFBUZZ, hb_buffer_destroy),
    FUNCTION(HARFBUZZ, hb_buffer_clear_contents),
    FUNCTION(HARFBUZZ, hb_buffer_add_utf32),
    FUNCTION(HARFBUZZ, hb_buffer_set_script),
    FUNCTION(HARFBUZZ, hb_buffer_set_direction),
    FUNCTION(HARFBUZZ, hb_buffer_allocation_successful),
    FUNCTION(HARFBUZZ, hb_buffer_get_glyph_infos),
    FUNCTION(HARFBUZZ, hb_buffer_get_glyph_positions),
    FUNCTION(HARFBUZZ, hb_shape),
    FUNCTION(HARFBUZZ, hb_unicode_funcs_get_default),
    FUNCTION(HARFBUZZ, hb_unicode_script),
    FUNCTION(HARFBUZZ, hb_script_get_horizontal_direction),
};

bool sn_font_libraries_open(sn_font_libraries *libraries)
{
    void *const opened[LIBRARY_COUNT] = {
        [FONTCONFIG] = sn_library_open("libfontconfig.so.1"),
        [FREETYPE] = sn_library_open("libfreetype.so.6"),
        [HARFBUZZ] = sn_library_open("libharfbuzz.so.0"),
    };
    for (int i = 0; i < SN_COUNT_OF(functions); i++) {
        void *library = opened[functions[i].library];
        if (!library || !sn_library_function(library, functions[i].name,
                                             (char *)libraries + functions[i].offset))
            return false;
    }
    return true;
}
