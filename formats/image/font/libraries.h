/* Fontconfig finds fonts, HarfBuzz joins and orders letters, and FreeType draws them. All three
 * are opened on first need, as most runs draw nothing. */
#ifndef SN_FORMATS_IMAGE_FONT_LIBRARIES_H
#define SN_FORMATS_IMAGE_FONT_LIBRARIES_H

#include <stdbool.h>

#include <fontconfig/fontconfig.h>
#include <freetype/freetype.h>
#include <hb.h>

/* Each member is the function of the same name. */
typedef struct {
    __typeof__(FcInitLoadConfigAndFonts) *FcInitLoadConfigAndFonts;
    __typeof__(FcConfigDestroy) *FcConfigDestroy;
    __typeof__(FcNameParse) *FcNameParse;
    __typeof__(FcConfigSubstitute) *FcConfigSubstitute;
    __typeof__(FcDefaultSubstitute) *FcDefaultSubstitute;
    __typeof__(FcFontSort) *FcFontSort;
    __typeof__(FcFontSetDestroy) *FcFontSetDestroy;
    __typeof__(FcPatternDestroy) *FcPatternDestroy;
    __typeof__(FcPatternGetCharSet) *FcPatternGetCharSet;
    __typeof__(FcPatternGetString) *FcPatternGetString;
    __typeof__(FcPatternGetInteger) *FcPatternGetInteger;
    __typeof__(FcCharSetHasChar) *FcCharSetHasChar;
    __typeof__(FT_Init_FreeType) *FT_Init_FreeType;
    __typeof__(FT_Done_FreeType) *FT_Done_FreeType;
    __typeof__(FT_New_Face) *FT_New_Face;
    __typeof__(FT_Get_Char_Index) *FT_Get_Char_Index;
    __typeof__(FT_Set_Pixel_Sizes) *FT_Set_Pixel_Sizes;
    __typeof__(FT_Set_Transform) *FT_Set_Transform;
    __typeof__(FT_Load_Glyph) *FT_Load_Glyph;
    __typeof__(hb_blob_create_from_file) *hb_blob_create_from_file;
    __typeof__(hb_blob_destroy) *hb_blob_destroy;
    __typeof__(hb_face_create) *hb_face_create;
    __typeof__(hb_face_destroy) *hb_face_destroy;
    __typeof__(hb_font_create) *hb_font_create;
    __typeof__(hb_font_destroy) *hb_font_destroy;
    __typeof__(hb_font_set_scale) *hb_font_set_scale;
    __typeof__(hb_buffer_create) *hb_buffer_create;
    __typeof__(hb_buffer_destroy) *hb_buffer_destroy;
    __typeof__(hb_buffer_clear_contents) *hb_buffer_clear_contents;
    __typeof__(hb_buffer_add_utf32) *hb_buffer_add_utf32;
    __typeof__(hb_buffer_set_script) *hb_buffer_set_script;
    __typeof__(hb_buffer_set_direction) *hb_buffer_set_direction;
    __typeof__(hb_buffer_allocation_successful) *hb_buffer_allocation_successful;
    __typeof__(hb_buffer_get_glyph_infos) *hb_buffer_get_glyph_infos;
    __typeof__(hb_buffer_get_glyph_positions) *hb_buffer_get_glyph_positions;
    __typeof__(hb_shape) *hb_shape;
    __typeof__(hb_unicode_funcs_get_default) *hb_unicode_funcs_get_default;
    __typeof__(hb_unicode_script) *hb_unicode_script;
    __typeof__(hb_script_get_horizontal_direction) *hb_script_get_horizontal_direction;
} sn_font_libraries;

/* False if one of them is not installed. */
bool sn_font_libraries_open(sn_font_libraries *libraries);

#endif
