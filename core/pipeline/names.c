#include "core/pipeline/names.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/sort.h"
#include "core/sys/path.h"

const char *sn_names_at(const sn_names *names, int64_t index)
{
    return names->text + names->starts[index];
}

bool sn_names_add(sn_names *names, const char *name)
{
    const size_t size = strlen(name) + 1;
    if (names->text_size + size > names->text_capacity) {
        const size_t capacity = 2 * (names->text_size + size);
        char *text = realloc(names->text, capacity);
        if (!text)
            return false;
        names->text = text;
        names->text_capacity = capacity;
    }
    if ((size_t)names->count == names->capacity) {
        const size_t capacity = 2 * names->capacity + 16;
        size_t *starts = realloc(names->starts, capacity * sizeof *starts);
        if (!starts)
            return false;
        names->starts = starts;
        names->capacity = capacity;
    }
    memcpy(names->text + names->text_size, name, size);
    names->starts[names->count++] = names->text_size;
    names->text_size += size;
    return true;
}

bool sn_names_add_each(sn_names *names, const char *list)
{
    for (list += strspn(list, ", "); *list; list += strspn(list, ", ")) {
        size_t length = strcspn(list, ",");
        while (list[length - 1] == ' ')
            length--;
        if (!sn_names_add(names, sn_path_format("%.*s", (int)length, list).text))
            return false;
        list += length;
    }
    return true;
}

static int compare_names(const void *a, const void *b, void *text)
{
    return strcmp((char *)text + *(const size_t *)a, (char *)text + *(const size_t *)b);
}

void sn_names_sort_from(sn_names *names, int64_t first)
{
    if (first < names->count)
        sn_sort_with(names->starts + first, (size_t)(names->count - first), sizeof *names->starts,
                     compare_names, names->text);
}

void sn_names_release(sn_names *names)
{
    free(names->text);
    free(names->starts);
    *names = (sn_names){ 0 };
}
