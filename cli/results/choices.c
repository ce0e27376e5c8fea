#include "cli/results/choices.h"

#include <inttypes.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "cli/common/checksum.h"

#define MOST_SHOWN 4

void choices_add(json_t **choices, const char *flag, const char *value)
{
    const char *earlier = json_string_value(json_object_get(*choices, flag));
    json_t *text = earlier ? json_sprintf("%s %s", earlier, value) : json_string(value);
    /* JSON cannot hold a name that is not UTF-8. */
    if (!text)
        text = json_sprintf("checksum %016" PRIx64, checksum_text(CHECKSUM_START, value));
    if (json_object_set_new(*choices, flag, text) != 0) {
        json_decref(*choices);
        *choices = NULL;
    }
}

static const char *value_of(const json_t *choices, const char *flag)
{
    const char *value = json_string_value(json_object_get(choices, flag));
    return value ? value : "none";
}

/* 0.5 and .50 are alike. */
static bool are_alike(const char *a, const char *b)
{
    char *a_end, *b_end;
    const bool are_equal = strtod(a, &a_end) == strtod(b, &b_end);
    const bool are_numbers = a_end != a && b_end != b && !*a_end && !*b_end;
    /* A seed has more digits than a double holds. */
    const bool has_fraction = strchr(a, '.') || strchr(b, '.');
    return strcmp(a, b) == 0 || (are_numbers && has_fraction && are_equal);
}

typedef struct {
    const json_t *first, *second;
    phrase said;
    int count;
} contrast;

static void compare(contrast *c, const char *flag)
{
    const char *first = value_of(c->first, flag), *second = value_of(c->second, flag);
    if (are_alike(first, second) || ++c->count > MOST_SHOWN)
        return;
    text_append(c->said.text, sizeof c->said.text, "%s%s: %s, not %s", c->count == 1 ? " (" : "; ",
                flag, first, second);
}

phrase choices_contrast(json_t *first, json_t *second)
{
    contrast c = { .first = first, .second = second };
    if (!json_is_object(first) || !json_is_object(second))
        return c.said;
    for (void *at = json_object_iter(first); at; at = json_object_iter_next(first, at))
        compare(&c, json_object_iter_key(at));
    for (void *at = json_object_iter(second); at; at = json_object_iter_next(second, at))
        if (!json_object_get(first, json_object_iter_key(at)))
            compare(&c, json_object_iter_key(at));

    if (c.count > 0)
        text_append(c.said.text, sizeof c.said.text, "%s)",
                    c.count > MOST_SHOWN ? "; and more" : "");
    return c.said;
}
