/* Transforms to sRGB, through Little CMS. The intent is the perceptual one, as in viewers. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include <lcms2.h>

#include "core/base/memory.h"
#include "core/sys/optional.h"
#include "core/vision/image/colors.h"
#include "formats/image/color/srgb.h"
#include "formats/image/color/transform.h"

#define FUNCTIONS(X)                                                                               \
    X(cmsOpenProfileFromMem)                                                                       \
    X(cmsCreate_sRGBProfile)                                                                       \
    X(cmsCreateRGBProfile)                                                                         \
    X(cmsCreateGrayProfile)                                                                        \
    X(cmsCloseProfile)                                                                             \
    X(cmsBuildTabulatedToneCurve16)                                                                \
    X(cmsFreeToneCurve)                                                                            \
    X(cmsCreateTransform)                                                                          \
    X(cmsDoTransform)                                                                              \
    X(cmsDeleteTransform)
#define ENTRY(name) { #name, &lcms.name },

static struct {
    FUNCTIONS(SN_POINTER_TO)
} lcms;
static const sn_optional_function functions[] = { FUNCTIONS(ENTRY){ 0 } };
static sn_optional_library library = {
    .file = "liblcms2.so.2",
    .package = "liblcms2-2",
    .functions = functions,
};

#define FEATURE "its colour profile"

/* ---- Profiles; each is NULL on failure ---- */

static cmsHPROFILE build_profile(const sn_color_space *space, bool is_gray)
{
    enum { STEPS = 4096 };
    cmsUInt16Number lights[STEPS];
    for (int i = 0; i < STEPS; i++) {
        const double light = sn_color_space_light(space, (double)i / (STEPS - 1));
        lights[i] = (cmsUInt16Number)lround(fmin(light, 1) * UINT16_MAX);
    }
    cmsToneCurve *curve = lcms.cmsBuildTabulatedToneCurve16(NULL, STEPS, lights);
    if (!curve)
        return NULL;
    const cmsCIExyY white = { space->white[0], space->white[1], 1 };
    const cmsCIExyYTRIPLE primaries = {
        { space->primaries[0][0], space->primaries[0][1], 1 },
        { space->primaries[1][0], space->primaries[1][1], 1 },
        { space->primaries[2][0], space->primaries[2][1], 1 },
    };
    cmsToneCurve *const curves[] = { curve, curve, curve };
    cmsHPROFILE profile = is_gray ? lcms.cmsCreateGrayProfile(&white, curve)
                                  : lcms.cmsCreateRGBProfile(&white, &primaries, curves);
    lcms.cmsFreeToneCurve(curve);
    return profile;
}

static cmsHPROFILE open_profile(sn_color_description colors, bool is_gray)
{
    if (!colors.is_icc)
        return build_profile(colors.bytes, is_gray);
    return lcms.cmsOpenProfileFromMem(colors.bytes, (cmsUInt32Number)colors.size);
}

/* `from` and `to` are Little CMS's pixel formats. */
static cmsHTRANSFORM link_to_srgb(sn_color_description colors, cmsUInt32Number from,
                                  cmsUInt32Number to)
{
    const bool is_gray = T_COLORSPACE(from) == PT_GRAY;
    cmsHPROFILE source = open_profile(colors, is_gray);
    cmsHPROFILE target =
        T_COLORSPACE(to) == PT_GRAY ? build_profile(&sn_srgb, true) : lcms.cmsCreate_sRGBProfile();
    /* The default table for one channel is too coarse in the shadows. */
    const cmsUInt32Number flags = is_gray ? cmsFLAGS_GRIDPOINTS(255) : 0;
    cmsHTRANSFORM link = NULL;
    if (source && target)
        link = lcms.cmsCreateTransform(source, from, target, to, INTENT_PERCEPTUAL, flags);
    if (source)
        lcms.cmsCloseProfile(source);
    if (target)
        lcms.cmsCloseProfile(target);
    return link;
}

/* ---- Images ---- */

typedef struct {
    sn_color_transform base;
    cmsHTRANSFORM link;
    /* What it was made for. */
    sn_pixel_format format;
    bool is_gray;
    size_t size;
    uint8_t description[];
} image_transform;

/* With `is_gray`, the first channel stands for all the colours. */
static cmsUInt32Number layout_of(sn_pixel_format format, bool is_gray)
{
    const cmsUInt32Number channels = (cmsUInt32Number)sn_pixel_channels(format);
    const cmsUInt32Number colors = is_gray ? 1 : 3;
    return COLORSPACE_SH(is_gray ? PT_GRAY : PT_RGB) | CHANNELS_SH(colors) |
           EXTRA_SH(channels - colors) |
           (sn_holds_floats(format) ? FLOAT_SH(1) | BYTES_SH(4) : BYTES_SH(1));
}

static void convert(const sn_color_transform *base, void *pixels, int count)
{
    const image_transform *transform = (const image_transform *)base;
    lcms.cmsDoTransform(transform->link, pixels, pixels, (cmsUInt32Number)count);
    if (!sn_holds_floats(transform->format))
        return;
    /* Floats come out below 0 or above 1 for the colours that sRGB lacks. */
    float *samples = pixels;
    for (ptrdiff_t i = (ptrdiff_t)count * sn_pixel_channels(transform->format); i-- > 0;)
        samples[i] = sn_sample_level((sn_sample_range){ 0, 1 }, samples[i]);
}

static void destroy(sn_color_transform *base)
{
    lcms.cmsDeleteTransform(((image_transform *)base)->link);
    free(base);
}

static bool serves(const image_transform *transform, const sn_decoding *decoding,
                   sn_color_description colors)
{
    return transform && transform->format == decoding->pixels.format &&
           transform->is_gray == decoding->is_gray && transform->size == colors.size &&
           memcmp(transform->description, colors.bytes, colors.size) == 0;
}

sn_status sn_transform_image(sn_decoding *decoding, sn_color_description colors)
{
    sn_color_transform *last = sn_image_last_colors(decoding->image);
    if (serves((const image_transform *)last, decoding, colors)) {
        sn_image_set_colors(decoding->image, last);
        return SN_OK;
    }
    if (sn_optional_open(&library, FEATURE, decoding->error) != SN_OK)
        return decoding->error->status;

    const sn_pixel_format format = decoding->pixels.format;
    cmsHTRANSFORM link = link_to_srgb(colors, layout_of(format, decoding->is_gray),
                                      layout_of(format, sn_pixel_channels(format) == 1));
    if (!link)
        return SN_OK;
    image_transform *transform = malloc(sizeof *transform + colors.size);
    if (!transform) {
        lcms.cmsDeleteTransform(link);
        return sn_fail_no_memory(decoding->error);
    }
    transform->base = (sn_color_transform){ convert, destroy };
    transform->link = link;
    transform->format = format;
    transform->is_gray = decoding->is_gray;
    transform->size = colors.size;
    memcpy(transform->description, colors.bytes, colors.size);
    sn_image_set_colors(decoding->image, &transform->base);
    return SN_OK;
}

/* ---- Inks ---- */

sn_status sn_transform_inks(sn_color_description colors, sn_ink_transform **out, sn_error *error)
{
    if (sn_optional_open(&library, FEATURE, error) != SN_OK)
        return error->status;
    *out = link_to_srgb(colors, TYPE_CMYK_16, TYPE_RGB_16);
    return SN_OK;
}

void sn_ink_transform_destroy(sn_ink_transform *transform)
{
    if (transform)
        lcms.cmsDeleteTransform(transform);
}

void sn_ink_transform_run(sn_ink_transform *transform, const uint16_t *inks, uint16_t *rgb,
                          int count)
{
    lcms.cmsDoTransform(transform, inks, rgb, (cmsUInt32Number)count);
}
