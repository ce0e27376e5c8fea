#include "formats/labels/built_in.h"

#include <strings.h>

#include "core/base/memory.h"
#include "core/base/numbers.h"

/* clang-format off */
static const char *const coco[SN_COCO_CLASSES] = {
    "person", "bicycle", "car", "motorcycle", "airplane", "bus", "train", "truck", "boat",
    "traffic light", "fire hydrant", "stop sign", "parking meter", "bench", "bird", "cat", "dog",
    "horse", "sheep", "cow", "elephant", "bear", "zebra", "giraffe", "backpack", "umbrella",
    "handbag", "tie", "suitcase", "frisbee", "skis", "snowboard", "sports ball", "kite",
    "baseball bat", "baseball glove", "skateboard", "surfboard", "tennis racket", "bottle",
    "wine glass", "cup", "fork", "knife", "spoon", "bowl", "banana", "apple", "sandwich", "orange",
    "broccoli", "carrot", "hot dog", "pizza", "donut", "cake", "chair", "couch", "potted plant",
    "bed", "dining table", "toilet", "tv", "laptop", "mouse", "remote", "keyboard", "cell phone",
    "microwave", "oven", "toaster", "sink", "refrigerator", "book", "clock", "vase", "scissors",
    "teddy bear", "hair drier", "toothbrush",
};

static const char *const voc[] = {
    "aeroplane", "bicycle", "bird", "boat", "bottle", "bus", "car", "cat", "chair", "cow",
    "diningtable", "dog", "horse", "motorbike", "person", "pottedplant", "sheep", "sofa", "train",
    "tvmonitor",
};
/* clang-format on */

typedef struct {
    const char *name;
    const char *const *classes;
    int count;
    bool may_follow_background; /* as class 0, with the others counted from 1 */
} label_set;

static const label_set sets[] = {
    { "imagenet", sn_imagenet_classes, SN_IMAGENET_CLASSES, true },
    { "coco", coco, SN_COCO_CLASSES, false },
    { "voc", voc, SN_COUNT_OF(voc), true },
};

static const label_set *find_set(const char *name)
{
    for (int i = 0; i < SN_COUNT_OF(sets); i++)
        if (strcasecmp(sets[i].name, name) == 0)
            return &sets[i];
    return NULL;
}

bool sn_names_built_in_labels(const char *name)
{
    return find_set(name) != NULL;
}

static sn_status add_classes(const label_set *set, sn_label_list *list, sn_error *error)
{
    sn_status status = SN_OK;
    for (int i = 0; i < set->count && status == SN_OK; i++)
        status = sn_label_list_set(list, list->labels.count, set->classes[i], error);
    return status;
}

sn_status sn_read_built_in_labels(const char *name, sn_label_list *list, sn_error *error)
{
    const label_set *set = find_set(name);
    const sn_status status = add_classes(set, list, error);
    if (status != SN_OK || !set->may_follow_background)
        return status;
    sn_label_list *longer = sn_label_list_add_reading(list);
    if (!longer || sn_label_list_set(longer, 0, "background", error) != SN_OK)
        return sn_fail_no_memory(error);
    return add_classes(set, longer, error);
}

const char *sn_built_in_labels_for(int class_count)
{
    sn_coco_layout layout;
    if (sn_coco_layout_for(class_count, &layout))
        return "coco";
    for (int i = 0; i < SN_COUNT_OF(sets); i++)
        if (class_count == sets[i].count ||
            (class_count == sets[i].count + 1 && sets[i].may_follow_background))
            return sets[i].name;
    return NULL;
}
