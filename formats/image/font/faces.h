/* The fonts of this machine, in order of preference. */
#ifndef SN_FORMATS_IMAGE_FONT_FACES_H
#define SN_FORMATS_IMAGE_FONT_FACES_H

#include "formats/image/font/libraries.h"
#include "sennet.h"

typedef struct {
    bool was_tried;
    FT_Face outlines; /* NULL if the file is of no use */
    hb_font_t *shaper;
} sn_face;

/* Ready to be opened, or closed, when zeroed. */
typedef struct {
    sn_font_libraries call;
    FT_Library freetype;
    sn_face chosen; /* by the user */
    FcConfig *config;
    FcFontSet *ranking;
    sn_face *ranked; /* each is opened when a character first needs it */
} sn_faces;

/* `path` names a font to prefer, or is NULL. Without one, finding no font is no failure. */
sn_status sn_faces_open(sn_faces *faces, const char *path, sn_error *error);
void sn_faces_close(sn_faces *faces);
/* The first that has the character, or NULL. */
const sn_face *sn_faces_find(sn_faces *faces, uint32_t character);
bool sn_face_has(const sn_faces *faces, const sn_face *face, uint32_t character);

#endif
