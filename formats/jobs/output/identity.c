#include "formats/jobs/output/identity.h"

#include <inttypes.h>
#include <limits.h>
#include <string.h>

#include "core/base/numbers.h"
#include "core/sys/digest.h"
#include "core/vision/recipe/settings.h"

#define MOST_SHOWN 4
#define GENERATION_KEY "generation"

/* A setting needs a row if its default changes results, and runs before `since` do not list it. */
static const struct {
    int since;
    const char *name, *before;
    const char *heads; /* or NULL for all */
} changes[] = {
    { 2, "alpha", "drop", NULL },
    { 2, "orientation", "apply", NULL },
    { 2, "color-profile", "ignore", NULL },
    { 2, "bit-depth", "8", NULL },
    { 2, "loose-labels", "true", NULL },
    { 2, "force-activation", "true", NULL },
    { 2, "background", "none", NULL },
    { 2, "box-order", "cxcywh", "yolov5 yolov8 rtdetr detr" },
    { 2, "output-border", "0", NULL },
    { 2, "text-order", "visual", NULL },
};

/* ---- Checksums. Those of version 1 are 64-bit FNV-1a. ---- */

uint64_t sn_checksum_start(sn_checksum_kind kind)
{
    return kind == SN_CHECKSUM_OF_VERSION_1 ? 0xCBF29CE484222325U : 0;
}

uint64_t sn_checksum_bytes(sn_checksum_kind kind, uint64_t sum, const void *bytes, size_t size)
{
    if (kind == SN_CHECKSUM_XXH3)
        return sn_digest_bytes(sum, bytes, size);
    for (size_t i = 0; i < size; i++)
        sum = (sum ^ ((const uint8_t *)bytes)[i]) * 0x100000001B3U;
    return sum;
}

uint64_t sn_checksum_text(sn_checksum_kind kind, uint64_t sum, const char *text)
{
    return sn_checksum_bytes(kind, sum, text, strlen(text) + 1);
}

sn_phrase sn_identity_describe_labels(const sn_labels *labels, sn_checksum_kind kind)
{
    uint64_t sum = sn_checksum_start(kind);
    for (int i = 0; i < labels->count; i++)
        sum = sn_checksum_text(kind, sum, labels->names[i] ? labels->names[i] : "");
    return sn_phrase_format("%d with checksum %016" PRIx64, labels->count, sum);
}

/* ---- Options ---- */

json_t *sn_identity_create(int generation)
{
    return json_pack("{si}", GENERATION_KEY, generation);
}

int sn_generation_of(const json_t *identity)
{
    const json_int_t generation = json_integer_value(json_object_get(identity, GENERATION_KEY));
    return generation > 1 && generation < INT_MAX ? (int)generation : 1;
}

void sn_identity_add(json_t **identity, const char *flag, const char *value, sn_checksum_kind kind)
{
    const char *earlier = json_string_value(json_object_get(*identity, flag));
    json_t *text = earlier ? json_sprintf("%s %s", earlier, value) : json_string(value);
    /* JSON cannot hold a name that is not UTF-8. */
    if (!text)
        text = json_sprintf("%s%schecksum %016" PRIx64, earlier ? earlier : "", earlier ? " " : "",
                            sn_checksum_text(kind, sn_checksum_start(kind), value));
    if (json_object_set_new(*identity, flag, text) != 0) {
        json_decref(*identity);
        *identity = NULL;
    }
}

sn_phrase sn_identity_flag(int stage, const char *name)
{
    if (stage == 0)
        return sn_phrase_format("--%s", name);
    if (stage > 1)
        return sn_phrase_format("--then-set (%d) %s", stage, name);
    return strcmp(name, "on-classes") == 0 ? sn_phrase_format("--then-classes")
                                           : sn_phrase_format("--then-set %s", name);
}

/* "--conf" and "--then-set conf" give "conf". */
static const char *name_in(const char *flag)
{
    const char *space =
        strncmp(flag, "--then-set ", strlen("--then-set ")) ? NULL : strrchr(flag, ' ');
    return space ? space + 1 : flag + strspn(flag, "-");
}

const char *sn_identity_get(const json_t *identity, const char *flag)
{
    const char *value = json_string_value(json_object_get(identity, flag));
    if (value)
        return value;
    /* Side files leave the default out, as those from before the option do. */
    if (strcmp(flag, "--precision") == 0)
        return "f32";
    const char *name = name_in(flag);
    const sn_phrase head_flag = sn_phrase_format("%.*shead", (int)(name - flag), flag);
    const char *head = json_string_value(json_object_get(identity, head_flag.text));
    for (int i = 0; i < SN_COUNT_OF(changes); i++)
        if (sn_generation_of(identity) < changes[i].since && strcmp(name, changes[i].name) == 0 &&
            (!changes[i].heads || (head && sn_is_word_of(head, changes[i].heads))))
            return changes[i].before;
    return NULL;
}

bool sn_identity_are_alike(const char *flag, const char *a, const char *b)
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

sn_phrase sn_identity_contrast(json_t *first, json_t *second, bool only_second)
{
    /* The flags of `first` keep their order, and the others follow. */
    json_t *const lists[] = { only_second ? NULL : first, second };
    sn_phrase said = { "" };
    int count = 0;
    for (int i = 0; i < SN_COUNT_OF(lists); i++) {
        for (void *at = json_object_iter(lists[i]); at; at = json_object_iter_next(lists[i], at)) {
            const char *flag = json_object_iter_key(at);
            const char *a = sn_identity_get(first, flag), *b = sn_identity_get(second, flag);
            if ((i > 0 && json_object_get(lists[0], flag)) || strcmp(flag, GENERATION_KEY) == 0 ||
                sn_identity_are_alike(flag, a, b) || ++count > MOST_SHOWN)
                continue;
            sn_text_append(said.text, sizeof said.text, "%s%s: %s, not %s",
                           count == 1 ? " (" : "; ", flag, a ? a : "none", b ? b : "none");
        }
    }
    if (count > 0)
        sn_text_append(said.text, sizeof said.text, "%s)", count > MOST_SHOWN ? "; and more" : "");
    return said;
}
