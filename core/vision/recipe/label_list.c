#include "core/vision/recipe/label_list.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/base/numbers.h"

#define SYNSET_LENGTH 9

sn_label_list *sn_label_list_create(void)
{
    return calloc(1, sizeof(sn_label_list));
}

void sn_label_list_destroy(sn_label_list *list)
{
    if (!list)
        return;
    sn_label_list_destroy(list->other_reading);
    sn_arena_clear(&list->arena);
    free(list);
}

sn_label_list *sn_label_list_add_reading(sn_label_list *list)
{
    while (list->other_reading)
        list = list->other_reading;
    return list->other_reading = sn_label_list_create();
}

static bool reserve(sn_label_list *list, int count)
{
    if (count <= list->capacity)
        return true;
    const int capacity = (int)sn_max(count, 2 * list->capacity + 16);
    const char **names = sn_arena_array(&list->arena, capacity, sizeof *names);
    const char **synsets = sn_arena_array(&list->arena, capacity, sizeof *synsets);
    if (!names || !synsets)
        return false;
    for (int i = 0; i < list->labels.count; i++) {
        names[i] = list->names[i];
        synsets[i] = list->synsets[i];
    }
    list->labels.names = list->names = names;
    list->synsets = synsets;
    list->capacity = capacity;
    return true;
}

static bool begins_with_synset(const char *text)
{
    return text[0] == 'n' && strspn(text + 1, "0123456789") == SYNSET_LENGTH - 1 &&
           strchr(" \t,;:", text[SYNSET_LENGTH]);
}

sn_status sn_label_list_set(sn_label_list *list, int64_t index, const char *name, sn_error *error)
{
    if (index < 0 || index >= SN_MAX_LABELS)
        return sn_fail(error, SN_BAD_FILE, "class numbers go from 0 to %d", SN_MAX_LABELS - 1);
    if (!reserve(list, (int)index + 1))
        return sn_fail_no_memory(error);
    list->labels.count = (int)sn_max(list->labels.count, index + 1);
    if (!name || name[0] == '\0')
        return SN_OK;
    if (list->names[index])
        return sn_fail(error, SN_BAD_FILE, "class %lld is named twice, as \"%s\" and \"%s\"",
                       (long long)index, list->names[index], name);
    if (begins_with_synset(name)) {
        const char *rest = name + SYNSET_LENGTH + strspn(name + SYNSET_LENGTH, " \t,;:");
        list->synsets[index] = sn_arena_text(&list->arena, name, SYNSET_LENGTH);
        name = rest[0] != '\0' ? rest : name;
    }
    list->names[index] = sn_arena_text(&list->arena, name, strlen(name));
    return list->arena.failed ? sn_fail_no_memory(error) : SN_OK;
}

void sn_label_list_prepend(sn_label_list *list, const char *name)
{
    const size_t size = (size_t)list->labels.count * sizeof *list->names;
    if (!reserve(list, list->labels.count + 1))
        return;
    memmove(list->names + 1, list->names, size);
    memmove(list->synsets + 1, list->synsets, size);
    list->names[0] = name;
    list->synsets[0] = NULL;
    list->labels.count++;
}

void sn_label_list_drop_first(sn_label_list *list)
{
    list->labels.names = ++list->names;
    list->synsets++;
    list->labels.count--;
    list->capacity--;
}

void sn_labels_destroy(sn_labels *labels)
{
    sn_label_list_destroy((sn_label_list *)labels);
}

const char *sn_labels_synset(const sn_labels *labels, int index)
{
    const sn_label_list *list = (const sn_label_list *)labels;
    return list->synsets && index >= 0 && index < labels->count ? list->synsets[index] : NULL;
}

/* Whether `text` is one of the words, whatever its case and whatever separates its parts. */
static bool is_title(const char *text, const char *spaced_words)
{
    char word[40] = " ";
    size_t length = 1;
    for (; *text && length < sizeof word - 2; text++)
        if (!strchr(" _-", *text))
            word[length++] = *text;
    word[length] = ' ';
    return *text == '\0' && length > 1 && strcasestr(spaced_words, word);
}

bool sn_is_name_title(const char *text)
{
    return is_title(text, " name names label labels class classes classname classnames labelname "
                          "labelnames displayname category categories categoryname id2label "
                          "detectioncategories species ");
}

bool sn_is_number_title(const char *text)
{
    return is_title(text,
                    " id index idx number no # classid classindex classidx labelid labelindex "
                    "labelidx categoryid ");
}
