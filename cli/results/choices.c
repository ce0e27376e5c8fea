#include "cli/results/choices.h"

#include <inttypes.h>
#include <limits.h>
#include <stdbool.h>
#include <string.h>

#include "cli/results/generations.h"
#include "core/base/hash.h"
#include "core/sys/digest.h"
#include "core/vision/recipe/settings.h"

#define MOST_SHOWN 4
#define GENERATION_KEY "generation"

checksum checksum_start(checksum_kind kind)
{
    return (checksum){ kind, kind == CHECKSUM_OF_VERSION_1 ? SN_HASH_START : 0 };
}

void checksum_add(checksum *sum, const void *bytes, size_t size)
{
    sum->value = sum->kind == CHECKSUM_OF_VERSION_1 ? sn_hash_bytes(sum->value, bytes, size)
                                                    : sn_digest_bytes(sum->value, bytes, size);
}

void checksum_add_text(checksum *sum, const char *text)
{
    checksum_add(sum, text, strlen(text) + 1);
}

phrase choices_describe_labels(const sn_labels *labels, checksum_kind kind)
{
    checksum sum = checksum_start(kind);
    for (int i = 0; i < labels->count; i++)
        checksum_add_text(&sum, labels->names[i] ? labels->names[i] : "");
    return phrase_format("%d with checksum %016" PRIx64, labels->count, sum.value);
}

json_t *choices_create(int generation)
{
    return json_pack("{si}", GENERATION_KEY, generation);
}

int generation_of(const json_t *choices)
{
    const json_int_t generation = json_integer_value(json_object_get(choices, GENERATION_KEY));
    return generation > 1 && generation < INT_MAX ? (int)generation : 1;
}

void choices_add(json_t **choices, const char *flag, const char *value, checksum_kind kind)
{
    const char *earlier = json_string_value(json_object_get(*choices, flag));
    json_t *text = earlier ? json_sprintf("%s %s", earlier, value) : json_string(value);
    /* JSON cannot hold a name that is not UTF-8. */
    if (!text) {
        checksum sum = checksum_start(kind);
        checksum_add_text(&sum, value);
        text = json_sprintf("%s%schecksum %016" PRIx64, earlier ? earlier : "", earlier ? " " : "",
                            sum.value);
    }
    if (json_object_set_new(*choices, flag, text) != 0) {
        json_decref(*choices);
        *choices = NULL;
    }
}

/* "--conf" and "--then-set conf" give "conf". */
static const char *name_in(const char *flag)
{
    const size_t length = strlen(SECOND_STAGE_PREFIX);
    return strncmp(flag, SECOND_STAGE_PREFIX, length) == 0 ? flag + length
                                                           : flag + strspn(flag, "-");
}

const char *choices_get(const json_t *choices, const char *flag)
{
    const char *value = json_string_value(json_object_get(choices, flag));
    if (value)
        return value;
    const char *name = name_in(flag);
    const json_t *head =
        json_object_get(choices, phrase_format("%.*shead", (int)(name - flag), flag).text);
    return generation_value(generation_of(choices), name, json_string_value(head));
}

bool choices_are_alike(const char *flag, const char *a, const char *b)
{
    if (!a || !b || strcmp(a, b) == 0)
        return a && b;
    const int index = sn_setting_find(name_in(flag));
    const sn_setting *setting = index >= 0 ? sn_setting_by_index(index) : NULL;
    if (!setting || sn_setting_size(setting) == 0)
        return false;
    union {
        unsigned char bytes[sizeof(sn_resolved)];
        sn_resolved parsed;
    } first = { { 0 } }, second = { { 0 } };
    sn_error ignored;
    return sn_setting_parse(setting, a, &first.parsed, &ignored) == SN_OK &&
           sn_setting_parse(setting, b, &second.parsed, &ignored) == SN_OK &&
           memcmp(first.bytes, second.bytes, sizeof first.bytes) == 0;
}

typedef struct {
    const json_t *first, *second;
    phrase said;
    int count;
} contrast;

static void compare(contrast *c, const char *flag)
{
    const char *first = choices_get(c->first, flag), *second = choices_get(c->second, flag);
    if (strcmp(flag, GENERATION_KEY) == 0 || choices_are_alike(flag, first, second) ||
        ++c->count > MOST_SHOWN)
        return;
    text_append(c->said.text, sizeof c->said.text, "%s%s: %s, not %s", c->count == 1 ? " (" : "; ",
                flag, first ? first : "none", second ? second : "none");
}

static phrase conclude(contrast *c)
{
    if (c->count > 0)
        text_append(c->said.text, sizeof c->said.text, "%s)",
                    c->count > MOST_SHOWN ? "; and more" : "");
    return c->said;
}

phrase choices_contrast(json_t *first, json_t *second)
{
    contrast c = { .first = first, .second = second };
    for (void *at = json_object_iter(first); at; at = json_object_iter_next(first, at))
        compare(&c, json_object_iter_key(at));
    for (void *at = json_object_iter(second); at; at = json_object_iter_next(second, at))
        if (!json_object_get(first, json_object_iter_key(at)))
            compare(&c, json_object_iter_key(at));
    return conclude(&c);
}

phrase choices_contrast_with_some(json_t *first, json_t *some)
{
    contrast c = { .first = first, .second = some };
    for (void *at = json_object_iter(some); at; at = json_object_iter_next(some, at))
        compare(&c, json_object_iter_key(at));
    return conclude(&c);
}
