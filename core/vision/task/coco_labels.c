#include "core/vision/task/coco_labels.h"

#include <strings.h>

#include "core/base/numbers.h"

int sn_coco_place(sn_coco_layout layout, int index)
{
    static const int unused_ids[] = { 12, 26, 29, 30, 45, 66, 68, 69, 71, 83 };
    int id = index + 1;
    for (int i = 0; layout.has_gaps && i < SN_COUNT_OF(unused_ids); i++)
        id += unused_ids[i] <= id;
    return layout.first + id - 1;
}

static bool is_called(const sn_labels *labels, int index, const char *name)
{
    const char *label = sn_labels_name(labels, index);
    return label && strcasecmp(label, name) == 0;
}

/* Lists spell some classes differently ("sofa", "tvmonitor"), but not the first and the last. One
 * more line may follow, for the background or the paper's hair brush. */
bool sn_find_coco_layout(const sn_labels *labels, sn_coco_layout *out)
{
    for (int form = 0; form < 4; form++) {
        *out = (sn_coco_layout){ form % 2, form >= 2 };
        const int last = sn_coco_place(*out, SN_COCO_CLASSES - 1);
        const bool ends_there = labels->count == last + 1 ||
                                (labels->count == last + 2 &&
                                 (out->has_gaps || sn_is_placeholder(labels->names[last + 1])));
        if (ends_there && is_called(labels, out->first, "person") &&
            is_called(labels, last, "toothbrush"))
            return true;
    }
    return false;
}

bool sn_coco_layout_for(int64_t class_count, sn_coco_layout *out)
{
    *out = (sn_coco_layout){ class_count == SN_COCO_IDS, class_count != SN_COCO_CLASSES };
    return class_count == SN_COCO_CLASSES || class_count == SN_COCO_IDS - 1 ||
           class_count == SN_COCO_IDS;
}

bool sn_labels_can_name(const sn_labels *labels, int64_t class_count)
{
    sn_coco_layout layout;
    if (sn_find_coco_layout(labels, &layout))
        return class_count == SN_COCO_CLASSES || class_count == SN_COCO_IDS;
    return labels->count == class_count;
}

bool sn_is_placeholder(const char *name)
{
    static const char *const words[] = { "bg",          "n/a",          "???",
                                         "dummy",       "unlabeled",    "unlabelled",
                                         "background",  "_background_", "__background__",
                                         "__background" };
    for (int i = 0; name && i < SN_COUNT_OF(words); i++)
        if (strcasecmp(name, words[i]) == 0)
            return true;
    return !name;
}
