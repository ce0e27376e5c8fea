#include "cli/options/values.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "cli/terminal/print.h"

bool parse_int64(const char *text, int64_t *out)
{
    char *end;
    errno = 0;
    *out = strtoll(text, &end, 10);
    return end != text && !*end && errno == 0;
}

bool parse_uint64(const char *text, uint64_t *out)
{
    char *end;
    errno = 0;
    *out = strtoull(text, &end, 10);
    return isdigit((unsigned char)text[0]) && !*end && errno == 0;
}

bool parse_number(const char *text, double *out)
{
    char *end;
    *out = strtod(text, &end);
    return end != text && !*end && isfinite(*out);
}

bool parse_bytes(const char *text, uint64_t *out)
{
    static const char units[] = "KMGT";
    char *end;
    double bytes = strtod(text, &end);
    end += strspn(end, " ");
    const char *unit = *end ? strchr(units, toupper((unsigned char)*end)) : NULL;
    if (unit) {
        bytes = ldexp(bytes, 10 * (int)(unit - units + 1));
        end++;
    }
    const bool ends_well = !*end || !strcasecmp(end, "B") || (unit && !strcasecmp(end, "iB"));
    if (!ends_well || !(bytes >= 1 && bytes < 0x1p63))
        return false;
    *out = (uint64_t)bytes;
    return true;
}

int parse_choice(const char *text, const char *choices)
{
    for (int position = 0; *choices; position++) {
        const size_t length = strcspn(choices, "|");
        if (strlen(text) == length && strncmp(text, choices, length) == 0)
            return position;
        choices += length + (choices[length] == '|');
    }
    return -1;
}

static bool is_int_from(const char *text, int lowest)
{
    int64_t value;
    return parse_int64(text, &value) && value >= lowest && value <= INT_MAX;
}

static bool is_number_within(const char *text, double lowest, double highest)
{
    double value;
    return parse_number(text, &value) && value >= lowest && value <= highest;
}

/* What the option wants instead, or NULL if `text` will do. */
static const char *unmet_need(const option_spec *spec, const char *text)
{
    uint64_t unused;
    switch (spec->kind) {
    case VALUE_NONE:
    case VALUE_TEXT:
        return NULL;
    case VALUE_FILE:
        return *text ? NULL : "the name of a file";
    case VALUE_FOLDER:
        return *text ? NULL : "the name of a folder";
    case VALUE_CHOICE:
        return parse_choice(text, spec->argument) >= 0 ? NULL : spec->argument;
    case VALUE_COUNT:
        return is_int_from(text, 1) ? NULL : "a whole number from 1 to 2147483647";
    case VALUE_INDEX:
        return is_int_from(text, 0) ? NULL : "a whole number from 0 to 2147483647";
    case VALUE_SEED:
        return parse_uint64(text, &unused) ? NULL : "a whole number, 0 or more";
    case VALUE_NUMBER:
        return is_number_within(text, -INFINITY, INFINITY) ? NULL : "a number, such as 0.5";
    case VALUE_AMOUNT:
        return is_number_within(text, 0, INFINITY) ? NULL : "a number, 0 or more";
    case VALUE_FRACTION:
        return is_number_within(text, 0, 1) ? NULL : "a number from 0 to 1, such as 0.5";
    case VALUE_BYTES:
        return parse_bytes(text, &unused) ? NULL : "a size, such as 500000, 512M or 2G";
    }
    return NULL;
}

exit_status value_check(const option_spec *spec, const char *text)
{
    const char *need = unmet_need(spec, text);
    return need ? usage_error("--%s takes %s, not '%s'", spec->name, need, text) : EXIT_OK;
}
