#include "formats/image/font/faces.h"

#include <stdlib.h>

#include "core/base/memory.h"
#include "core/sys/lock.h"

static void open_face(const sn_faces *faces, const char *path, int index, sn_face *face)
{
    const sn_font_libraries *call = &faces->call;
    face->was_tried = true;
    FT_Face outlines = NULL; /* closed with the library */
    if (call->FT_New_Face(faces->freetype, path, index, &outlines) != 0 ||
        !FT_IS_SCALABLE(outlines))
        return;

    hb_blob_t *file = call->hb_blob_create_from_file(path);
    hb_face_t *tables = call->hb_face_create(file, (unsigned)index);
    face->shaper = call->hb_font_create(tables);
    face->outlines = outlines;
    call->hb_face_destroy(tables);
    call->hb_blob_destroy(file);
}

static sn_status rank_system_fonts(sn_faces *faces, sn_error *error)
{
    const sn_font_libraries *call = &faces->call;
    faces->config = call->FcInitLoadConfigAndFonts();
    FcPattern *wanted = call->FcNameParse((const FcChar8 *)"sans-serif:outline=true");
    if (faces->config && wanted &&
        call->FcConfigSubstitute(faces->config, wanted, FcMatchPattern)) {
        FcResult outcome;
        call->FcDefaultSubstitute(wanted);
        faces->ranking = call->FcFontSort(faces->config, wanted, FcTrue, NULL, &outcome);
    }
    if (wanted)
        call->FcPatternDestroy(wanted);
    if (!faces->ranking || faces->ranking->nfont == 0)
        return SN_OK;
    faces->ranked = calloc((size_t)faces->ranking->nfont, sizeof *faces->ranked);
    return faces->ranked ? SN_OK : sn_fail_no_memory(error);
}

sn_status sn_faces_open(sn_faces *faces, const char *path, sn_error *error)
{
    if (!sn_font_libraries_open(&faces->call))
        return path ? sn_fail(error, SN_UNSUPPORTED,
                              "%s: fonts need FreeType, HarfBuzz and Fontconfig; install them (on "
                              "Debian: libfreetype6 libharfbuzz0b libfontconfig1)",
                              path)
                    : SN_OK;
    if (faces->call.FT_Init_FreeType(&faces->freetype) != 0)
        return sn_fail_no_memory(error);
    if (path) {
        open_face(faces, path, 0, &faces->chosen);
        if (!faces->chosen.outlines)
            return sn_fail(error, SN_BAD_FILE,
                           "%s: this is missing, or is not a TrueType or OpenType font", path);
    }
    /* On Windows, Fontconfig finds its folder through a buffer that all threads share. */
    static sn_lock lock = SN_LOCK_START;
    sn_lock_acquire(&lock);
    const sn_status status = rank_system_fonts(faces, error);
    sn_lock_release(&lock);
    return status;
}

void sn_faces_close(sn_faces *faces)
{
    const sn_font_libraries *call = &faces->call;
    if (!faces->freetype)
        return;
    call->hb_font_destroy(faces->chosen.shaper);
    for (int i = 0; faces->ranked && i < faces->ranking->nfont; i++)
        call->hb_font_destroy(faces->ranked[i].shaper);
    free(faces->ranked);
    if (faces->ranking)
        call->FcFontSetDestroy(faces->ranking);
    if (faces->config)
        call->FcConfigDestroy(faces->config);
    call->FT_Done_FreeType(faces->freetype);
}

bool sn_face_has(const sn_faces *faces, const sn_face *face, uint32_t character)
{
    return face->outlines && faces->call.FT_Get_Char_Index(face->outlines, character) != 0;
}

static void open_if_it_has(sn_faces *faces, int rank, uint32_t character)
{
    const sn_font_libraries *call = &faces->call;
    const FcPattern *font = faces->ranking->fonts[rank];
    FcCharSet *characters = NULL;
    FcChar8 *path = NULL;
    int index = 0;
    if (call->FcPatternGetCharSet(font, FC_CHARSET, 0, &characters) == FcResultMatch &&
        call->FcCharSetHasChar(characters, character) &&
        call->FcPatternGetString(font, FC_FILE, 0, &path) == FcResultMatch &&
        call->FcPatternGetInteger(font, FC_INDEX, 0, &index) == FcResultMatch)
        open_face(faces, (const char *)path, index, &faces->ranked[rank]);
}

const sn_face *sn_faces_find(sn_faces *faces, uint32_t character)
{
    if (sn_face_has(faces, &faces->chosen, character))
        return &faces->chosen;
    for (int rank = 0; faces->ranked && rank < faces->ranking->nfont; rank++) {
        if (!faces->ranked[rank].was_tried)
            open_if_it_has(faces, rank, character);
        if (sn_face_has(faces, &faces->ranked[rank], character))
            return &faces->ranked[rank];
    }
    return NULL;
}
