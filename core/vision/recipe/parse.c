/* A setting's text to its value. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "core/vision/heads/head.h"
#include "core/vision/recipe/settings.h"

#define MAX_CHANNELS 4

_Static_assert(sizeof(sn_fit) == sizeof(int), "choices are stored as ints");

/* Reads "0.5" or "1/255" and the spaces after it. NULL if there is no such number in range. */
static const char *scan_number(const sn_setting *setting, const char *text, double *value)
{
    char *end;
    *value = strtod(text, &end);
    if (end != text && *end == '/') {
        text = end + 1;
        *value /= strtod(text, &end);
    }
    const bool is_valid = end != text && *value >= setting->low && *value <= setting->high;
    return is_valid ? end + strspn(end, " ") : NULL;
}

static bool parse_number(const sn_setting *setting, const char *text, double *value)
{
    const char *end = scan_number(setting, text, value);
    return end && *end == '\0';
}

static const char *scan_integer(const sn_setting *setting, const char *text, int *value)
{
    char *end;
    const long long number = strtoll(text, &end, 10);
    if (end == text || (double)number < setting->low || (double)number > setting->high)
        return NULL;
    *value = (int)number;
    return end + strspn(end, " ");
}

static bool parse_pair(const sn_setting *setting, const char *text, int pair[2])
{
    const char *end = scan_integer(setting, text, &pair[0]);
    pair[1] = pair[0];
    if (end && (*end == 'x' || *end == 'X'))
        end = scan_integer(setting, end + 1, &pair[1]);
    return end && *end == '\0' && (pair[0] > 0 || pair[1] > 0);
}

/* A channel that is not given stays 0, which in `std` stands for 1. */
static bool parse_channels(const sn_setting *setting, const char *text, float values[MAX_CHANNELS])
{
    int count = 0;
    for (const char *at = text;; at++) {
        double value;
        at = count < MAX_CHANNELS ? scan_number(setting, at, &value) : NULL;
        if (!at || ((float)value == 0 && strcmp(setting->name, "std") == 0))
            return false;
        values[count++] = (float)value;
        if (*at == '\0')
            break;
        if (*at != ',')
            return false;
    }
    for (int channel = 1; count == 1 && channel < MAX_CHANNELS; channel++)
        values[channel] = values[0];
    return count != 2;
}

/* Returns how many numbers the list has, or 0 if it is malformed or longer than `most`. */
static int parse_integers(const sn_setting *setting, const char *text, int *values, int most)
{
    for (int count = 0; count < most; text++) {
        text = scan_integer(setting, text, &values[count++]);
        if (!text || *text != ',')
            return text && *text == '\0' ? count : 0;
    }
    return 0;
}

static bool parse_alpha(const sn_setting *setting, const char *text, sn_alpha *out)
{
    int levels[3] = { 0 };
    if (strcasecmp(text, "auto") == 0 || strcasecmp(text, "drop") == 0) {
        out->mode = strcasecmp(text, "auto") == 0 ? SN_ALPHA_AUTO : SN_ALPHA_DROP;
        return true;
    }
    if (strcasecmp(text, "white") == 0)
        text = "255,255,255";
    if (strcasecmp(text, "black") != 0 && parse_integers(setting, text, levels, 3) != 3)
        return false;
    *out = (sn_alpha){ SN_ALPHA_BLEND,
                       { (uint8_t)levels[0], (uint8_t)levels[1], (uint8_t)levels[2], 255 } };
    return true;
}

static bool parse_range(const sn_setting *setting, const char *text, double range[2])
{
    const char *end = scan_number(setting, text, &range[0]);
    return end && *end == ',' && parse_number(setting, end + 1, &range[1]) && range[0] < range[1];
}

static bool parse_bands(const sn_setting *setting, const char *text, int bands[MAX_CHANNELS])
{
    const int count = parse_integers(setting, text, bands, MAX_CHANNELS);
    return count != 0 && count != 2;
}

static bool parse_choice(const sn_setting *setting, const char *text, int *value)
{
    if (strcasecmp(text, "grey") == 0)
        text = "gray";
    for (*value = 0; setting->choices[*value]; ++*value)
        if (strcasecmp(text, setting->choices[*value]) == 0)
            return true;
    *value = 0;
    return strcmp(setting->name, "task") == 0 && strcmp(text, "auto") == 0;
}

typedef union {
    bool is_on;
    int integers[MAX_CHANNELS];
    float numbers[MAX_CHANNELS];
    double share, range[2];
    sn_alpha alpha;
} value;

static int count_commas(const char *text)
{
    int count = 0;
    for (; *text; text++)
        count += *text == ',';
    return count;
}

static void store_pad(const char *text, const value *parsed, sn_preprocess *out)
{
    const bool is_color = count_commas(text) > 0;
    out->pad = is_color ? 0 : parsed->numbers[0];
    for (int channel = 0; channel < 3; channel++)
        out->pad_color[channel] = is_color ? parsed->numbers[channel] : 0;
    out->pad_with_mean = strcmp(text, "mean") == 0;
    out->pad_with_mirror = strcmp(text, "mirror") == 0;
}

static bool parse_value(const sn_setting *setting, const char *text, value *out)
{
    const char *end;
    double number = 0;
    switch (setting->kind) {
    case SN_KIND_HEAD:
        return sn_head_find(text) || strcmp(text, "auto") == 0;
    case SN_KIND_PRESET:
        return sn_preset_settings(text) != NULL;
    case SN_KIND_SWITCH:
        out->is_on = strcmp(text, "true") == 0;
        return out->is_on || strcmp(text, "false") == 0;
    case SN_KIND_CHOICE:
        return parse_choice(setting, text, out->integers);
    case SN_KIND_INTEGER:
        end = scan_integer(setting, text, out->integers);
        return end && *end == '\0';
    case SN_KIND_PAD:
        return strcmp(text, "mean") == 0 || strcmp(text, "mirror") == 0 ||
               (parse_channels(setting, text, out->numbers) && count_commas(text) < 3);
    case SN_KIND_NUMBER:
        if (!parse_number(setting, text, &number))
            return false;
        out->numbers[0] = (float)number;
        return out->numbers[0] != 0 || strcmp(setting->name, "scale") != 0;
    case SN_KIND_SHARE:
        return parse_number(setting, text, &out->share);
    case SN_KIND_CHANNELS:
        return parse_channels(setting, text, out->numbers);
    case SN_KIND_PAIR:
        return parse_pair(setting, text, out->integers) &&
               (strcmp(setting->name, "keypoints") != 0 || out->integers[1] == 2 ||
                out->integers[1] == 3);
    case SN_KIND_ALPHA:
        return parse_alpha(setting, text, &out->alpha);
    case SN_KIND_RANGE:
        return parse_range(setting, text, out->range);
    case SN_KIND_BANDS:
        return parse_bands(setting, text, out->integers);
    default:
        return text[0] != '\0';
    }
}

size_t sn_setting_size(const sn_setting *setting)
{
    switch (setting->kind) {
    case SN_KIND_SWITCH:
        return sizeof(bool);
    case SN_KIND_CHOICE:
    case SN_KIND_INTEGER:
        return sizeof(int);
    case SN_KIND_NUMBER:
    case SN_KIND_PAD:
        return sizeof(float);
    case SN_KIND_SHARE:
        return sizeof(double);
    case SN_KIND_CHANNELS:
        return MAX_CHANNELS * sizeof(float);
    case SN_KIND_PAIR:
        return 2 * sizeof(int);
    case SN_KIND_ALPHA:
        return sizeof(sn_alpha);
    case SN_KIND_RANGE:
        return 2 * sizeof(double);
    case SN_KIND_BANDS:
        return MAX_CHANNELS * sizeof(int);
    default:
        return 0;
    }
}

/* One of the words that the setting takes; NULL past the last. */
static const char *word_at(const sn_setting *setting, int index)
{
    sn_head_info head;
    sn_preset_info preset;
    if (setting->kind == SN_KIND_HEAD)
        return sn_head_at(index, &head) ? head.name : NULL;
    if (setting->kind == SN_KIND_PRESET)
        return sn_preset_at(index, &preset) ? preset.name : NULL;
    return setting->choices ? setting->choices[index] : NULL;
}

static void describe_values(const sn_setting *setting, char *text, size_t size)
{
    const bool is_bounded = setting->high < 1e9;
    if (setting->kind == SN_KIND_SWITCH)
        snprintf(text, size, "true or false");
    else if (setting->kind == SN_KIND_CHANNELS)
        snprintf(text, size, "one number, or one for each channel with commas between them%s",
                 strcmp(setting->name, "std") == 0 ? ", none of them 0" : "");
    else if (setting->kind == SN_KIND_PAIR)
        snprintf(text, size, "%s, such as %s", setting->argument,
                 strcmp(setting->name, "keypoints") == 0 ? "17x3" : "640x480, or one number");
    else if (setting->kind == SN_KIND_PAD)
        snprintf(text, size, "a level from 0 to 255, R,G,B, mean or mirror");
    else if (setting->kind == SN_KIND_ALPHA)
        snprintf(text, size, "auto, drop, white, black, or R,G,B with levels from 0 to 255");
    else if (setting->kind == SN_KIND_RANGE)
        snprintf(text, size, "a number and a higher one, such as 0,4095");
    else if (setting->kind == SN_KIND_BANDS)
        snprintf(text, size, "one, three or four numbers from 1, such as 3,2,1");
    else if (setting->kind == SN_KIND_TEXT)
        snprintf(text, size, "%s", setting->argument);
    else if (is_bounded)
        snprintf(text, size, "a %snumber from %g to %g",
                 setting->kind == SN_KIND_INTEGER ? "whole " : "", setting->low, setting->high);
    else
        snprintf(text, size, "a %s",
                 setting->kind == SN_KIND_INTEGER ? "whole number above 0" : "number other than 0");
    size_t used = 0;
    for (int i = 0; used < size && word_at(setting, i); i++)
        used += (size_t)snprintf(text + used, size - used, "%s%s", i > 0 ? ", " : "one of ",
                                 word_at(setting, i));
}

sn_status sn_setting_parse(const sn_setting *setting, const char *text, sn_resolved *out,
                           sn_error *error)
{
    value parsed = { .numbers = { 0 } };
    if (!parse_value(setting, text, &parsed)) {
        char values[512];
        describe_values(setting, values, sizeof values);
        return sn_fail(error, SN_BAD_ARGUMENT, "--%s takes %s, not \"%s\"", setting->name, values,
                       text);
    }
    memcpy((char *)out + setting->offset, &parsed, sn_setting_size(setting));
    if (setting->kind == SN_KIND_PAD)
        store_pad(text, &parsed, &out->recipe.preprocess);
    return SN_OK;
}
