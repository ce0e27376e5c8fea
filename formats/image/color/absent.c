/* A build without Little CMS refuses what it would show in the wrong colours. */
#include "formats/image/color/transform.h"

static sn_status refuse(sn_error *error)
{
    return sn_fail(error, SN_UNSUPPORTED,
                   "its colours are not sRGB, and this build of sennet cannot convert them; use "
                   "one that was built with liblcms2-dev");
}

sn_status sn_transform_image(sn_decoding *decoding, sn_color_description colors)
{
    (void)colors;
    return refuse(decoding->error);
}

sn_status sn_transform_inks(sn_color_description colors, sn_ink_transform **out, sn_error *error)
{
    (void)colors;
    (void)out;
    return refuse(error);
}

void sn_ink_transform_destroy(sn_ink_transform *transform)
{
    (void)transform;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): lcms.c writes through it */
void sn_ink_transform_run(sn_ink_transform *transform, const uint16_t *inks, uint16_t *rgb,
                          int count)
{
    (void)transform;
    (void)inks;
    (void)rgb;
    (void)count;
}
