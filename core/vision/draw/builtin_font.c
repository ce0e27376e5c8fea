/* A stroke font for ASCII, for machines with no font of their own. It scales to any height. */
#include <math.h>
#include <string.h>

#include "core/base/numbers.h"
#include "core/base/utf8.h"
#include "sennet_image.h"

/* A glyph is strokes with spaces between them, and a stroke is points of two digits: x, then y.
 * Capitals start at y = 0 and small letters at 2; the baseline is 6, and descenders reach 8. */
static const char *const glyphs[] = {
    /*   */ "",
    /* ! */ "0004 0606",
    /* " */ "0001 2021",
    /* # */ "1016 3036 0242 0444",
    /* $ */ "41301001021333444536160505 2027",
    /* % */ "0640 0001 4546",
    /* & */ "461211203132040516264443",
    /* ' */ "0001",
    /* ( */ "10020517",
    /* ) */ "00121507",
    /* * */ "2024 0143 0341",
    /* + */ "2125 0343",
    /* , */ "151607",
    /* - */ "0434",
    /* . */ "0606",
    /* / */ "0730",
    /* 0 */ "103041453616050110",
    /* 1 */ "012026 0646",
    /* 2 */ "01103041420646",
    /* 3 */ "0110304142334445361605 2333",
    /* 4 */ "36300444",
    /* 5 */ "400002324345361605",
    /* 6 */ "3010010516364544331304",
    /* 7 */ "004016",
    /* 8 */ "13020110304142331304051636454433",
    /* 9 */ "1636454130100102133342",
    /* : */ "0202 0606",
    /* ; */ "1212 151607",
    /* < */ "310335",
    /* = */ "0242 0444",
    /* > */ "013305",
    /* ? */ "01103041422324 2626",
    /* @ */ "34322213142444413010010516 1636",
    /* A */ "062046 1434",
    /* B */ "06003041423344453606 0333",
    /* C */ "4130100105163645",
    /* D */ "00304145360600",
    /* E */ "40000646 0333",
    /* F */ "400006 0333",
    /* G */ "41301001051636454323",
    /* H */ "0006 4046 0343",
    /* I */ "1016 0020 0626",
    /* J */ "3035261605",
    /* K */ "0006 4004 1346",
    /* L */ "000646",
    /* M */ "0600346066",
    /* N */ "06004640",
    /* O */ "104051554616050110",
    /* P */ "06003041423303",
    /* Q */ "104051554616050110 3457",
    /* R */ "06003041423303 2346",
    /* S */ "413010010213334445361605",
    /* T */ "0040 2026",
    /* U */ "000516364540",
    /* V */ "002640",
    /* W */ "0016325660",
    /* X */ "0046 0640",
    /* Y */ "002340 2326",
    /* Z */ "00400646",
    /* [ */ "20000727",
    /* \ */ "0037",
    /* ] */ "00202707",
    /* ^ */ "022042",
    /* _ */ "0747",
    /* ` */ "0011",
    /* a */ "3236 3322120305162635",
    /* b */ "0006 0312223335261605",
    /* c */ "321203051636",
    /* d */ "3036 3322120305162635",
    /* e */ "043433221203051636",
    /* f */ "30201116 0222",
    /* g */ "32372808 3322120305162635",
    /* h */ "0006 0312223336",
    /* i */ "0206 0000",
    /* j */ "121708 1010",
    /* k */ "0006 3205 1436",
    /* l */ "000516",
    /* m */ "0206 0312223336 3342526366",
    /* n */ "0206 0312223336",
    /* o */ "122233352616050312",
    /* p */ "0208 0312223335261605",
    /* q */ "3238 3322120305162635",
    /* r */ "0206 031222",
    /* s */ "3212031424352606",
    /* t */ "101526 0222",
    /* u */ "0205162635 3236",
    /* v */ "022642",
    /* w */ "0216335662",
    /* x */ "0236 0632",
    /* y */ "0226 421808",
    /* z */ "02320636",
    /* { */ "20111203141627",
    /* | */ "0008",
    /* } */ "00111223141607",
    /* ~ */ "04133443",
};
static const char missing_glyph[] = "0040460600";

/* In the glyphs' units. */
#define LINE_HEIGHT 11.5F
#define SPACE_ABOVE 2.4F
#define GAP 1.8F
#define STROKE 0.9F

static const char *next_glyph(const char **text)
{
    const uint32_t character = sn_utf8_next(text);
    return character >= ' ' && character <= '~' ? glyphs[character - ' '] : missing_glyph;
}

static float advance_of(const char *glyph)
{
    int widest = *glyph ? 0 : 1;
    for (; *glyph; glyph += *glyph == ' ' ? 1 : 2)
        widest = (int)sn_max(widest, *glyph - '0');
    return (float)widest + GAP;
}

static sn_point point_at(const char *digits, float left, float unit)
{
    return (sn_point){ (left + (float)(digits[0] - '0')) * unit,
                       (SPACE_ABOVE + (float)(digits[1] - '0')) * unit };
}

static void draw_glyph(const sn_pixels *mask, const char *glyph, float left, float unit)
{
    const sn_color white = { 255, 255, 255, 255 };
    for (; *glyph; glyph += *glyph == ' ' ? 1 : 2) {
        if (*glyph == ' ' || glyph[2] == ' ' || glyph[2] == '\0')
            continue;
        const bool is_dot = memcmp(glyph, glyph + 2, 2) == 0;
        sn_draw_line(mask, point_at(glyph, left, unit), point_at(glyph + 2, left, unit),
                     (is_dot ? 1.4F : 1) * STROKE * unit, white);
    }
}

static sn_status render(void *context, const char *text, int height, sn_image *mask,
                        sn_error *error)
{
    (void)context;
    const float unit = (float)height / LINE_HEIGHT;
    float width = 0;
    for (const char *at = text; *at;)
        width += advance_of(next_glyph(&at));
    const int columns = (int)fminf(ceilf(width * unit) + 1, SN_MAX_IMAGE_SIDE);
    if (sn_image_reshape(mask, columns, height, SN_PIXELS_GRAY, error) != SN_OK)
        return error->status;

    const sn_pixels pixels = sn_image_pixels(mask);
    if (pixels.data)
        memset(pixels.data, 0, (size_t)columns * height);
    float left = GAP / 2;
    while (*text) {
        const char *glyph = next_glyph(&text);
        draw_glyph(&pixels, glyph, left, unit);
        left += advance_of(glyph);
    }
    return SN_OK;
}

sn_text_renderer sn_text_renderer_builtin(void)
{
    return (sn_text_renderer){ .render = render };
}
