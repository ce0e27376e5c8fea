#include "formats/image/color/srgb.h"

#include <math.h>
#include <string.h>

const sn_color_space sn_srgb = {
    .white = { 0.3127, 0.3290 },
    .primaries = { { 0.64, 0.33 }, { 0.30, 0.60 }, { 0.15, 0.06 } },
};

/* Profiles round sRGB's coordinates in their own ways, which differ by less than this. */
#define SAME_COORDINATE 0.002
#define CURVE_PROBES 32

static double srgb_light(double level)
{
    return level <= 0.04045 ? level / 12.92 : pow((level + 0.055) / 1.055, 2.4);
}

static bool is_srgb_light(double light, double level)
{
    return light >= srgb_light(level - 1.0 / 255) && light <= srgb_light(level + 1.0 / 255);
}

/* ---- ICC profiles ---- */

enum { HEADER_SIZE = 128, CHANNELS_AT = 16, SIGNATURE_AT = 36, TAG_ENTRY_SIZE = 12 };

typedef struct {
    const uint8_t *bytes;
    size_t size;
} span;

bool sn_icc_is_for(const uint8_t *icc, size_t size, const char *channels)
{
    return size >= HEADER_SIZE + 4 && memcmp(icc + SIGNATURE_AT, "acsp", 4) == 0 &&
           memcmp(icc + CHANNELS_AT, channels, 4) == 0;
}

/* Empty if there is none. */
static span find_tag(span icc, const char *name)
{
    size_t at = HEADER_SIZE + 4;
    for (uint32_t left = sn_big_endian(icc.bytes + HEADER_SIZE, 4);
         left > 0 && at + TAG_ENTRY_SIZE <= icc.size; left--, at += TAG_ENTRY_SIZE) {
        const uint64_t start = sn_big_endian(icc.bytes + at + 4, 4);
        const uint64_t size = sn_big_endian(icc.bytes + at + 8, 4);
        if (memcmp(icc.bytes + at, name, 4) == 0 && start + size <= icc.size)
            return (span){ icc.bytes + start, (size_t)size };
    }
    return (span){ 0 };
}

static double fixed_point(const uint8_t *bytes)
{
    return (int32_t)sn_big_endian(bytes, 4) / 65536.0;
}

/* These two give NaN for a curve of another form than sRGB's can have. */
static double light_in_table(span curve, double level)
{
    const uint64_t count = sn_big_endian(curve.bytes + 8, 4);
    if (count < 2 || 12 + 2 * count > curve.size)
        return NAN;
    const double place = level * (double)(count - 1), below = fmin(floor(place), (double)count - 2);
    const uint8_t *entry = curve.bytes + 12 + 2 * (size_t)below;
    const double low = sn_big_endian(entry, 2), high = sn_big_endian(entry + 2, 2);
    return (low + (high - low) * (place - below)) / UINT16_MAX;
}

static double light_by_formula(span curve, double level)
{
    enum { POWER_WITH_LINEAR_TOE = 3, GAMMA = 12, GAIN = 16, OFFSET = 20, SLOPE = 24, BEND = 28 };
    const uint8_t *at = curve.bytes;
    if (curve.size < BEND + 4 || sn_big_endian(at + 8, 2) != POWER_WITH_LINEAR_TOE)
        return NAN;
    if (level < fixed_point(at + BEND))
        return fixed_point(at + SLOPE) * level;
    return pow(fixed_point(at + GAIN) * level + fixed_point(at + OFFSET), fixed_point(at + GAMMA));
}

static bool is_srgb_curve(span curve)
{
    if (curve.size < 12)
        return false;
    const bool is_table = memcmp(curve.bytes, "curv", 4) == 0;
    bool is_same = is_table || memcmp(curve.bytes, "para", 4) == 0;
    for (int i = 0; is_same && i <= CURVE_PROBES; i++) {
        const double level = (double)i / CURVE_PROBES;
        is_same =
            is_srgb_light((is_table ? light_in_table : light_by_formula)(curve, level), level);
    }
    return is_same;
}

static bool is_colorant(span tag, const double xyz[3])
{
    bool is_same = tag.size >= 20;
    for (ptrdiff_t i = 0; is_same && i < 3; i++)
        is_same = fabs(fixed_point(tag.bytes + 8 + 4 * i) - xyz[i]) < SAME_COORDINATE;
    return is_same;
}

bool sn_icc_is_srgb(const uint8_t *icc, size_t size)
{
    static const struct {
        const char *colorant, *curve;
        double xyz[3]; /* under the D50 white of profiles */
    } channels[] = {
        { "rXYZ", "rTRC", { 0.4361, 0.2225, 0.0139 } },
        { "gXYZ", "gTRC", { 0.3851, 0.7169, 0.0971 } },
        { "bXYZ", "bTRC", { 0.1431, 0.0606, 0.7141 } },
    };
    const span whole = { icc, size };
    if (sn_icc_is_for(icc, size, "GRAY"))
        return is_srgb_curve(find_tag(whole, "kTRC"));
    bool is_same = sn_icc_is_for(icc, size, "RGB ");
    for (int c = 0; is_same && c < 3; c++)
        is_same = is_colorant(find_tag(whole, channels[c].colorant), channels[c].xyz) &&
                  is_srgb_curve(find_tag(whole, channels[c].curve));
    return is_same;
}

/* ---- Colours that are named by numbers ---- */

/* The next two follow ITU-R BT.2100, and give candelas per square metre. */
static double pq_luminance(double level)
{
    const double root = pow(level, 1 / 78.84375);
    return 10000 * pow(fmax(root - 0.8359375, 0) / (18.8515625 - 18.6875 * root), 16384.0 / 2610);
}

static double hlg_luminance(double level)
{
    const double scene = level <= 0.5 ? level * level / 3
                                      : (exp((level - 0.55991073) / 0.17883277) + 0.28466892) / 12;
    return 1000 * pow(scene, 1.2);
}

/* Leaves shadows and mid-tones as they are, and bends all that is brighter towards white. */
static double compress_highlights(double luminance)
{
    const double paper_white = 203, knee = 0.75;
    const double light = luminance / paper_white, room = 1 - knee;
    return light <= knee ? light : 1 - room * room / (light - knee + room);
}

double sn_color_space_light(const sn_color_space *space, double level)
{
    if (space->gamma != 0)
        return pow(level, space->gamma);
    switch (space->transfer) {
    case SN_TRANSFER_GAMMA_22:
        return pow(level, 2.2);
    case SN_TRANSFER_GAMMA_28:
        return pow(level, 2.8);
    case SN_TRANSFER_LINEAR:
        return level;
    case SN_TRANSFER_PQ:
        return compress_highlights(pq_luminance(level));
    case SN_TRANSFER_CINEMA:
        return pow(level, 2.6);
    case SN_TRANSFER_HLG:
        return compress_highlights(hlg_luminance(level));
    default:
        return srgb_light(level);
    }
}

static bool is_same_point(const double a[2], const double b[2])
{
    return fabs(a[0] - b[0]) < SAME_COORDINATE && fabs(a[1] - b[1]) < SAME_COORDINATE;
}

bool sn_color_space_is_srgb(const sn_color_space *space, bool is_gray)
{
    bool is_same = is_gray || is_same_point(space->white, sn_srgb.white);
    for (int c = 0; is_same && !is_gray && c < 3; c++)
        is_same = is_same_point(space->primaries[c], sn_srgb.primaries[c]);
    for (int i = 0; is_same && i <= CURVE_PROBES; i++) {
        const double level = (double)i / CURVE_PROBES;
        is_same = is_srgb_light(sn_color_space_light(space, level), level);
    }
    return is_same;
}
