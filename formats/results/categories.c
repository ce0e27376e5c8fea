#include "formats/results/categories.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/vision/task/coco_labels.h"

static bool starts_with_no_class(const sn_labels *labels)
{
    return labels->count > 1 && sn_is_placeholder(labels->names[0]);
}

int sn_category_offset(const sn_results_context *context)
{
    return context->classes_are_ids || starts_with_no_class(&context->labels) ? 0 : 1;
}

int sn_coco_category(const sn_labels *labels, int index)
{
    sn_coco_layout layout;
    if (sn_find_coco_layout(labels, &layout) && !layout.has_gaps && index >= layout.first &&
        index < layout.first + SN_COCO_CLASSES)
        return sn_coco_place((sn_coco_layout){ 1, true }, index - layout.first);
    return starts_with_no_class(labels) ? index : index + 1;
}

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
    for (int i = starts_with_no_class(labels); i < labels->count && status == SN_OK; i++)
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
