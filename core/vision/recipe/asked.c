#include "core/vision/recipe/asked.h"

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
static bool has_rival(const sn_asked *asked, const char *name)
{
    static const char *const rivals[] = { "short-side", "crop-share", "resize" };
    bool is_one = false, is_taken = false;
    for (int i = 0; i < SN_COUNT_OF(rivals); i++) {
        is_one |= strcmp(name, rivals[i]) == 0;
        is_taken |= sn_asked_has(asked, rivals[i]);
    }
    return is_one && is_taken;
}

static void offer(sn_asked *asked, sn_origin from, int index, const char *text)
{
    const sn_setting *setting = sn_setting_by_index(index);
    const bool is_left_open = strcmp(text, "auto") == 0 &&
                              (setting->kind == SN_KIND_HEAD || strcmp(setting->name, "task") == 0);
    sn_resolved unused;
    sn_error ignored;
    if (asked->items[index].text || is_left_open || has_rival(asked, setting->name) ||
        sn_setting_parse(setting, text, &unused, &ignored) != SN_OK)
        return;
    asked->items[index] = (sn_asked_value){ sn_arena_text(asked->arena, text, strlen(text)), from };
}

void sn_asked_offer(sn_asked *asked, sn_origin from, const char *name, const char *format, ...)
{
    char text[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    offer(asked, from, index_of(name), text);
}

void sn_asked_offer_list(sn_asked *asked, sn_origin from, const char *list)
{
    char name[32], text[96];
    for (int used = 0; sscanf(list, " %31[^=]=%95s%n", name, text, &used) == 2; list += used)
        offer(asked, from, index_of(name), text);
}

void sn_asked_offer_all(sn_asked *asked, sn_origin from, const sn_settings *settings)
{
    for (int i = 0; settings && i < sn_setting_count(); i++)
        if (settings->values[i])
            offer(asked, from, i, settings->values[i]);
}

void sn_asked_forget(sn_asked *asked, const char *name)
{
    asked->items[index_of(name)] = (sn_asked_value){ 0 };
}

sn_asked_value sn_asked_get(const sn_asked *asked, const char *name)
{
    return asked->items[index_of(name)];
}

bool sn_asked_has(const sn_asked *asked, const char *name)
{
    return sn_asked_get(asked, name).text != NULL;
}

bool sn_asked_is(const sn_asked *asked, const char *name, const char *text)
{
    const char *chosen = sn_asked_get(asked, name).text;
    return chosen && strcasecmp(chosen, text) == 0;
}

bool sn_asked_insist(const sn_asked *asked, const char *name)
{
    const sn_source source = sn_asked_get(asked, name).from.source;
    return source == SN_SOURCE_FLAG || source == SN_SOURCE_RECIPE;
}

sn_resolved sn_asked_resolve(const sn_asked *asked)
{
    sn_resolved resolved = { 0 };
    sn_error ignored; /* every value was checked when it was offered */
    for (int i = 0; i < sn_setting_count(); i++) {
        const sn_setting *setting = sn_setting_by_index(i);
        const char *text = asked->items[i].text ? asked->items[i].text : setting->fallback;
        if (text)
            sn_setting_parse(setting, text, &resolved, &ignored);
    }
    resolved.recipe.head = sn_asked_get(asked, "head").text;
    resolved.recipe.output = sn_asked_get(asked, "read-output").text;
    return resolved;
}
