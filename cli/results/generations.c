#include "cli/results/generations.h"

#include <stddef.h>

#include "cli/common/phrase.h"
#include "core/base/numbers.h"

/* A setting needs a row if its default changes results, and runs before `since` do not list it. */
static const struct {
    int since;
    const char *name, *before;
    const char *heads; /* or NULL for all */
} changes[] = {
    { 2, "alpha", "drop", NULL },
    { 2, "orientation", "apply", NULL },
    { 2, "bit-depth", "8", NULL },
    { 2, "loose-labels", "true", NULL },
    { 2, "force-activation", "true", NULL },
    { 2, "background", "none", NULL },
    { 2, "box-order", "cxcywh", "yolov5 yolov8 rtdetr detr" },
    { 2, "output-border", "0", NULL },
    { 2, "text-order", "visual", NULL },
};

const char *generation_value(int generation, const char *name, const char *head)
{
    for (int i = 0; i < SN_COUNT_OF(changes); i++)
        if (generation < changes[i].since && is_word_of(name, changes[i].name) &&
            (!changes[i].heads || (head && is_word_of(head, changes[i].heads))))
            return changes[i].before;
    return NULL;
}

/* Later generations refuse a flag that does nothing. */
bool generation_lists_if_used(int generation, const char *name)
{
    return generation == 1 &&
           is_word_of(name, "top conf iou max-det agnostic multi-label nms box-order box-units "
                            "background output-range original-size tile-overlap activation pad "
                            "stretch-to-stride");
}

bool generation_reads_first_output(int generation, const char *head)
{
    return generation == 1 && head && is_word_of(head, "classify picture matte depth semantic");
}
