#include "formats/results/categories.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"

static int place_of(const sn_categories *categories, int index)
{
    int low = 0, high = categories->count;
    while (low < high) {
        const int middle = low + (high - low) / 2;
        if (categories->items[middle].index < index)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

sn_status sn_categories_add(sn_categories *categories, int index, const char *label,
                            sn_error *error)
{
    const int at = place_of(categories, index);
    if (at < categories->count && categories->items[at].index == index)
        return SN_OK;
    if (categories->count == categories->capacity) {
        const int capacity = 2 * categories->capacity + 16;
        void *items = realloc(categories->items, (size_t)capacity * sizeof *categories->items);
        if (!items)
            return sn_fail_no_memory(error);
        categories->items = items;
        categories->capacity = capacity;
    }
    char *copy = strdup(label);
    if (!copy)
        return sn_fail_no_memory(error);
    struct sn_category *item = &categories->items[at];
    memmove(item + 1, item, (size_t)(categories->count++ - at) * sizeof *item);
    *item = (struct sn_category){ index, copy };
    return SN_OK;
}

sn_status sn_categories_add_labels(sn_categories *categories, const sn_labels *labels,
                                   sn_error *error)
{
    sn_status status = SN_OK;
    for (int i = 0; i < labels->count && status == SN_OK; i++)
        if (labels->names[i])
            status = sn_categories_add(categories, i, labels->names[i], error);
    return status;
}

void sn_categories_release(sn_categories *categories)
{
    for (int i = 0; i < categories->count; i++)
        free(categories->items[i].label);
    free(categories->items);
}
