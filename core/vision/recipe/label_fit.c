/* Fitting a list of labels to the count of a model's classes. */
#include <string.h>

#include "core/vision/recipe/label_list.h"

/* The reading keeps the memory, and lives as long as the list. */
static void adopt(sn_label_list *list, const sn_label_list *reading)
{
    list->labels = reading->labels;
    list->names = reading->names;
    list->synsets = reading->synsets;
    list->capacity = reading->capacity;
}

bool sn_label_list_reread(sn_label_list *list, int count)
{
    for (const sn_label_list *other = list->other_reading; other; other = other->other_reading) {
        if (other->labels.count == count && count > 0) {
            adopt(list, other);
            return true;
        }
    }
    return false;
}

/* The first reading that has one label too many, at its start. */
static const sn_label_list *find_spare_first(const sn_label_list *list, int count)
{
    for (const sn_label_list *reading = list; reading; reading = reading->other_reading) {
        const char *first = sn_labels_name(&reading->labels, 0);
        const bool is_spare = !first
                                  ? reading == list
                                  : sn_is_placeholder(first) || strcasestr(first, "background") ||
                                        sn_is_name_title(first);
        if (reading->labels.count == count + 1 && is_spare)
            return reading;
    }
    return NULL;
}

/* Datasets number their categories with gaps. Models count them in order, or keep the numbers. */
static bool close_gaps(sn_label_list *list, int count)
{
    int named = 0;
    for (int i = 0; i < list->labels.count; i++)
        named += list->names[i] != NULL;
    if (named != count || list->has_two_orders)
        return false;
    for (int from = 0, to = 0; from < list->labels.count; from++) {
        if (list->names[from]) {
            list->synsets[to] = list->synsets[from];
            list->names[to++] = list->names[from];
        }
    }
    list->labels.count = count;
    return true;
}

const char *sn_label_list_fit(sn_label_list *list, int count)
{
    const sn_label_list *longer = find_spare_first(list, count);
    /* A title and an empty row cancel out in the count. */
    const bool has_title = longer && list->names[0] && sn_is_name_title(list->names[0]);
    if (!has_title && (list->labels.count == count || sn_label_list_reread(list, count)))
        return "";
    if (longer) {
        const bool has_first = longer->names[0] != NULL;
        adopt(list, longer);
        sn_label_list_drop_first(list);
        return has_first ? "its first is left out" : "its numbers are taken to start at 1";
    }
    /* TensorFlow's ImageNet models have a class before the thousand. */
    if (list->labels.count == 1000 && count == 1001) {
        sn_label_list_prepend(list, "background");
        return "class 0 is taken to be the background";
    }
    return close_gaps(list, count) ? "" : NULL;
}

bool sn_label_list_lay_out_coco(sn_label_list *list, sn_coco_layout wanted)
{
    sn_coco_layout given;
    const int count = sn_coco_place(wanted, SN_COCO_CLASSES - 1) + 1;
    if (!sn_find_coco_layout(&list->labels, &given) ||
        (given.first == wanted.first && given.has_gaps == wanted.has_gaps &&
         list->labels.count == count))
        return false;
    const char **names = sn_arena_array(&list->arena, count, sizeof *names);
    const char **synsets = sn_arena_array(&list->arena, count, sizeof *synsets);
    if (!names || !synsets)
        return false;
    for (int index = 0; index < SN_COCO_CLASSES; index++)
        names[sn_coco_place(wanted, index)] = list->names[sn_coco_place(given, index)];
    adopt(list,
          &(sn_label_list){
              .labels = { count, names }, .names = names, .synsets = synsets, .capacity = count });
    return true;
}

const char *sn_label_list_refit(sn_label_list *list, int count)
{
    sn_coco_layout layout;
    if (sn_coco_layout_for(count, &layout) && sn_label_list_lay_out_coco(list, layout))
        return layout.has_gaps ? "they are put at COCO's ids" : "COCO's unused ids are left out";
    if (list->labels.count == count)
        return "";
    if (list->labels.count == count + 1 && sn_is_placeholder(list->names[count])) {
        list->labels.count--;
        return "its last is left out";
    }
    return NULL;
}
