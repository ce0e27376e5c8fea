/* Pictures on a terminal, through libchafa. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include <chafa.h>

#include "core/base/numbers.h"
#include "core/sys/environment.h"
#include "core/sys/optional.h"
#include "formats/image/screen.h"

/* The last three are GLib's, which libchafa brings with it. */
#define FUNCTIONS(X)                                                                               \
    X(chafa_term_db_get_default)                                                                   \
    X(chafa_term_db_detect)                                                                        \
    X(chafa_term_info_have_seq)                                                                    \
    X(chafa_term_info_unref)                                                                       \
    X(chafa_canvas_config_new)                                                                     \
    X(chafa_canvas_config_unref)                                                                   \
    X(chafa_canvas_config_set_geometry)                                                            \
    X(chafa_canvas_config_set_cell_geometry)                                                       \
    X(chafa_canvas_config_set_canvas_mode)                                                         \
    X(chafa_canvas_config_set_pixel_mode)                                                          \
    X(chafa_canvas_new)                                                                            \
    X(chafa_canvas_unref)                                                                          \
    X(chafa_canvas_draw_all_pixels)                                                                \
    X(chafa_canvas_print)                                                                          \
    X(g_get_environ)                                                                               \
    X(g_strfreev)                                                                                  \
    X(g_string_free)
#define ENTRY(name) { #name, &chafa.name },

static struct {
    FUNCTIONS(SN_POINTER_TO)
} chafa;
static const sn_optional_function functions[] = { FUNCTIONS(ENTRY){ 0 } };
static sn_optional_library library = {
    .file = "libchafa.so.0",
    .package = "libchafa0",
    .functions = functions,
};

typedef struct {
    ChafaTermSeq needs;
    ChafaPixelMode pixels;
    ChafaCanvasMode colors;
} drawing_method;

/* The best comes first. */
static const drawing_method methods[] = {
    { CHAFA_TERM_SEQ_BEGIN_KITTY_IMMEDIATE_IMAGE_V1, CHAFA_PIXEL_MODE_KITTY,
      CHAFA_CANVAS_MODE_TRUECOLOR },
    { CHAFA_TERM_SEQ_BEGIN_ITERM2_IMAGE, CHAFA_PIXEL_MODE_ITERM2, CHAFA_CANVAS_MODE_TRUECOLOR },
    { CHAFA_TERM_SEQ_BEGIN_SIXELS, CHAFA_PIXEL_MODE_SIXELS, CHAFA_CANVAS_MODE_TRUECOLOR },
    { CHAFA_TERM_SEQ_SET_COLOR_FGBG_DIRECT, CHAFA_PIXEL_MODE_SYMBOLS, CHAFA_CANVAS_MODE_TRUECOLOR },
    { CHAFA_TERM_SEQ_SET_COLOR_FGBG_256, CHAFA_PIXEL_MODE_SYMBOLS, CHAFA_CANVAS_MODE_INDEXED_240 },
    { CHAFA_TERM_SEQ_SET_COLOR_FGBG_16, CHAFA_PIXEL_MODE_SYMBOLS, CHAFA_CANVAS_MODE_INDEXED_16 },
};

/* NULL on failure. Otherwise the caller lets go of `terminal`. */
static const drawing_method *choose_method(ChafaTermInfo **terminal, sn_error *error)
{
    if (sn_optional_open(&library, "showing a picture", error) != SN_OK)
        return NULL;
    gchar **environment = chafa.g_get_environ();
    *terminal = chafa.chafa_term_db_detect(chafa.chafa_term_db_get_default(), environment);
    chafa.g_strfreev(environment);
    /* libchafa takes any terminal that it does not know to have colours. */
    const char *name = sn_environment_get("TERM");
    const bool is_dumb = name && strcmp(name, "dumb") == 0;
    for (int i = 0; !is_dumb && i < SN_COUNT_OF(methods); i++)
        if (chafa.chafa_term_info_have_seq(*terminal, methods[i].needs))
            return &methods[i];
    chafa.chafa_term_info_unref(*terminal);
    sn_fail(error, SN_UNSUPPORTED, "by its TERM, this terminal has neither pictures nor colours");
    return NULL;
}

sn_status sn_screen_check(sn_error *error)
{
    ChafaTermInfo *terminal;
    if (!choose_method(&terminal, error))
        return error->status;
    chafa.chafa_term_info_unref(terminal);
    return SN_OK;
}

static ChafaCanvas *create_canvas(const drawing_method *method, const sn_pixels *pixels,
                                  sn_terminal_size room)
{
    const double columns = (double)pixels->width / room.cell_width;
    const double rows = (double)pixels->height / room.cell_height;
    double scale = fmin(room.columns / columns, room.rows / rows);
    /* Block characters are so coarse that they need all the room there is. */
    if (method->pixels != CHAFA_PIXEL_MODE_SYMBOLS)
        scale = fmin(scale, 1);

    ChafaCanvasConfig *config = chafa.chafa_canvas_config_new();
    chafa.chafa_canvas_config_set_geometry(config, (int)sn_max(lround(columns * scale), 1),
                                           (int)sn_max(lround(rows * scale), 1));
    chafa.chafa_canvas_config_set_cell_geometry(config, room.cell_width, room.cell_height);
    chafa.chafa_canvas_config_set_canvas_mode(config, method->colors);
    chafa.chafa_canvas_config_set_pixel_mode(config, method->pixels);
    ChafaCanvas *canvas = chafa.chafa_canvas_new(config);
    chafa.chafa_canvas_config_unref(config);
    return canvas;
}

sn_status sn_screen_write(FILE *stream, const sn_pixels *pixels, sn_terminal_size room,
                          sn_error *error)
{
    ChafaTermInfo *terminal;
    const drawing_method *method = choose_method(&terminal, error);
    if (!method)
        return error->status;
    ChafaCanvas *canvas = create_canvas(method, pixels, room);
    chafa.chafa_canvas_draw_all_pixels(canvas, CHAFA_PIXEL_RGBA8_UNASSOCIATED, pixels->data,
                                       pixels->width, pixels->height, (int)pixels->stride);
    GString *text = chafa.chafa_canvas_print(canvas, terminal);
    const bool is_written = fwrite(text->str, 1, text->len, stream) == text->len &&
                            fputc('\n', stream) != EOF && fflush(stream) == 0;
    (chafa.g_string_free)(text, TRUE); /* GLib has a macro of that name too */
    chafa.chafa_canvas_unref(canvas);
    chafa.chafa_term_info_unref(terminal);
    return is_written ? SN_OK
                      : sn_fail(error, SN_IO, "the picture cannot be written to the terminal");
}
