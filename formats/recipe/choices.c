#include "formats/recipe/choices.h"

#include <assert.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "core/base/numbers.h"

static int index_of(const char *name)
{
    const int index = sn_setting_find(name);
    assert(index >= 0);
    return index;
}

/* Three settings say how to resize before a crop. The strongest source's way stands. */
static bool has_rival(const sn_choices *choices, const char *name)
{
    static const char *const rivals[] = { "short-side", "crop-share", "resize" };
    bool is_one = false, is_taken = false;
    for (int i = 0; i < SN_COUNT_OF(rivals); i++) {
        is_one |= strcmp(name, rivals[i]) == 0;
        is_taken |= sn_choices_has(choices, rivals[i]);
    }
    return is_one && is_taken;
}

static void offer(sn_choices *choices, sn_origin from, int index, const char *text)
{
    const sn_setting *setting = sn_setting_by_index(index);
    const bool is_left_open = strcmp(text, "auto") == 0 &&
                              (setting->kind == SN_KIND_HEAD || strcmp(setting->name, "task") == 0);
    sn_parsed unused;
    sn_error ignored;
    if (choices->items[index].text || is_left_open || has_rival(choices, setting->name) ||
        sn_setting_parse(setting, text, &unused, &ignored) != SN_OK)
        return;
    choices->items[index] = (sn_choice){ sn_arena_text(choices->arena, text, strlen(text)), from };
}

void sn_choices_offer(sn_choices *choices, sn_origin from, const char *name, const char *format,
                      ...)
{
    char text[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    offer(choices, from, index_of(name), text);
}

void sn_choices_offer_list(sn_choices *choices, sn_origin from, const char *list)
{
    char name[32], text[96];
    for (int used = 0; sscanf(list, " %31[^=]=%95s%n", name, text, &used) == 2; list += used)
        offer(choices, from, index_of(name), text);
}

void sn_choices_offer_all(sn_choices *choices, sn_origin from, const sn_settings *settings)
{
    for (int i = 0; settings && i < sn_setting_count(); i++)
        if (settings->values[i])
            offer(choices, from, i, settings->values[i]);
}

void sn_choices_forget(sn_choices *choices, const char *name)
{
    choices->items[index_of(name)] = (sn_choice){ 0 };
}

sn_choice sn_choices_get(const sn_choices *choices, const char *name)
{
    return choices->items[index_of(name)];
}

bool sn_choices_has(const sn_choices *choices, const char *name)
{
    return sn_choices_get(choices, name).text != NULL;
}

bool sn_choices_is(const sn_choices *choices, const char *name, const char *text)
{
    const char *chosen = sn_choices_get(choices, name).text;
    return chosen && strcasecmp(chosen, text) == 0;
}

bool sn_choices_insist(const sn_choices *choices, const char *name)
{
    const sn_source source = sn_choices_get(choices, name).from.source;
    return source == SN_SOURCE_FLAG || source == SN_SOURCE_RECIPE;
}

sn_parsed sn_choices_parse(const sn_choices *choices)
{
    sn_parsed parsed = { 0 };
    sn_error ignored; /* every value was checked when it was offered */
    for (int i = 0; i < sn_setting_count(); i++) {
        const sn_setting *setting = sn_setting_by_index(i);
        const char *text = choices->items[i].text ? choices->items[i].text : setting->fallback;
        if (text)
            sn_setting_parse(setting, text, &parsed, &ignored);
    }
    parsed.recipe.head = sn_choices_get(choices, "head").text;
    parsed.recipe.output = sn_choices_get(choices, "read-output").text;
    return parsed;
}
