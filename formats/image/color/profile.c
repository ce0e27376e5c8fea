/* Deciding whether a file's colours need converting. */
#include "formats/image/color/profile.h"

#include "formats/image/color/srgb.h"
#include "formats/image/color/transform.h"

static sn_status offer_way_out(sn_status status, sn_error *error)
{
    if (status != SN_UNSUPPORTED)
        return status;
    const sn_error cause = *error;
    return sn_fail(error, status, "%s, or take the colours as stored with --color-profile ignore",
                   cause.message);
}

sn_status sn_decoding_use_profile(sn_decoding *decoding, const uint8_t *icc, size_t size)
{
    if (!sn_decoding_wants_colors(decoding) ||
        !sn_icc_is_for(icc, size, decoding->is_gray ? "GRAY" : "RGB ") || sn_icc_is_srgb(icc, size))
        return SN_OK;
    const sn_color_description colors = { icc, size, true };
    return offer_way_out(sn_transform_image(decoding, colors), decoding->error);
}

sn_status sn_decoding_use_color_space(sn_decoding *decoding, const sn_color_space *space)
{
    if (!sn_decoding_wants_colors(decoding) || sn_color_space_is_srgb(space, decoding->is_gray))
        return SN_OK;
    const sn_color_description colors = { space, sizeof *space, false };
    return offer_way_out(sn_transform_image(decoding, colors), decoding->error);
}

sn_status sn_ink_transform_create(sn_decoding *decoding, const uint8_t *icc, size_t size,
                                  sn_ink_transform **out)
{
    *out = NULL;
    if (!sn_decoding_wants_colors(decoding) || !sn_icc_is_for(icc, size, "CMYK"))
        return SN_OK;
    const sn_color_description colors = { icc, size, true };
    return offer_way_out(sn_transform_inks(colors, out, decoding->error), decoding->error);
}
