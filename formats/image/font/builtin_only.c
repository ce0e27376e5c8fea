/* Takes the place of the rest of this folder in a build without the font libraries. */
#include <stdlib.h>

#include "core/base/memory.h"
#include "sennet_codec.h"

struct sn_font {
    sn_text_renderer renderer;
};

sn_status sn_font_create(const char *path, sn_font **out, sn_error *error)
{
    *out = NULL;
    if (path)
        return sn_fail(error, SN_UNSUPPORTED, "%s: this build of sennet cannot read fonts", path);
    *out = malloc(sizeof **out);
    if (!*out)
        return sn_fail_no_memory(error);
    (*out)->renderer = sn_text_renderer_builtin();
    return SN_OK;
}

void sn_font_destroy(sn_font *font)
{
    free(font);
}

sn_text_renderer sn_font_renderer(sn_font *font)
{
    return font->renderer;
}
