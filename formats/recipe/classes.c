/* Squaring labels with the model's classes. */
#include <string.h>

#include "formats/recipe/setup.h"

void sn_offer_labels_beside(sn_setup *setup)
{
    if (setup->labels->labels.count > 0 || !setup->input)
        return;
    const char *path = sn_setup_find_file(setup, setup->stem, ".labels.txt");
    if (!path)
        path = sn_setup_find_file(setup, "", "labels.txt");
    sn_label_list *labels;
    sn_error ignored; /* nobody asked for this file, which may be something else altogether */
    if (path && sn_label_list_load(path, setup->max_depth, &labels, &ignored) == SN_OK)
        sn_setup_offer_labels(setup, (sn_origin){ SN_SOURCE_SIDE_FILE, path }, labels);
}

static void fit_labels(sn_setup *setup)
{
    sn_label_list *list = setup->labels;
    const int count = list->labels.count, classes = setup->recipe.class_count;
    const char *source = setup->labels_from.words;
    if (count == 0 || classes == 0 || count == classes)
        return;
    const char *change = sn_label_list_fit(list, classes);
    if (change && change[0] != '\0') {
        sn_setup_add_note(setup, SN_SETTING_OUTPUTS, false,
                          "%s has %d labels for the model's %d classes, so %s", source, count,
                          classes, change);
    } else if (!change) {
        const bool was_asked_for = setup->labels_from.source >= SN_SOURCE_RECIPE;
        sn_setup_add_note(setup, SN_SETTING_OUTPUTS, true,
                          "%s has %d labels, but the model has %d classes; %s", source, count,
                          classes,
                          was_asked_for ? "the names may be wrong, so check --labels and --head"
                                        : "they are not used, so give --labels FILE for names");
        if (!was_asked_for)
            list->labels.count = 0;
    }
}

static int find_class(sn_setup *setup, const char *text, size_t length)
{
    for (; length > 0 && *text == ' '; length--)
        text++;
    while (length > 0 && text[length - 1] == ' ')
        length--;
    const char *name = sn_arena_text(&setup->arena, text, length);
    return name ? sn_labels_find(&setup->recipe.labels, name) : -1;
}

/* A name may hold commas, so the longest run of parts that names a class is taken. Returns where
 * that ends, or NULL. */
static const char *scan_class(sn_setup *setup, const char *text, int *index)
{
    const char *found = NULL;
    const char *end = text + strcspn(text, ",");
    for (int parts = 1; parts <= 16; parts++) {
        const int named = find_class(setup, text, (size_t)(end - text));
        if (named >= 0) {
            *index = named;
            found = end;
        }
        if (*end == '\0')
            break;
        end += 1 + strcspn(end + 1, ",");
    }
    return found;
}

static sn_status resolve_classes(sn_setup *setup, const char *text, sn_error *error)
{
    sn_recipe *recipe = &setup->recipe;
    const int known = recipe->class_count > 0 ? recipe->class_count : recipe->labels.count;
    int *classes = sn_arena_array(&setup->arena, (int64_t)strlen(text) + 1, sizeof *classes);
    if (!classes)
        return sn_fail_no_memory(error);
    recipe->only_classes = classes;
    while (*text) {
        int index = 0;
        const char *end = scan_class(setup, text, &index);
        if (!end)
            return sn_fail(error, SN_BAD_ARGUMENT, "--classes: no class is called \"%.*s\"; %s",
                           (int)strcspn(text, ","), text,
                           recipe->labels.count > 0 ? "`sennet info` shows the labels"
                                                    : "give numbers, or names with --labels");
        if (known > 0 && index >= known)
            return sn_fail(error, SN_BAD_ARGUMENT,
                           "--classes: there is no class %d; they go from 0 to %d", index,
                           known - 1);
        classes[recipe->only_class_count++] = index;
        text = end + (*end == ',');
    }
    return SN_OK;
}

sn_status sn_settle_classes(sn_setup *setup, sn_error *error)
{
    const char *classes = sn_choices_get(&setup->choices, "classes").text;
    if (setup->recipe.task == SN_TASK_RAW)
        return SN_OK;
    fit_labels(setup);
    if (setup->labels->arena.failed)
        return sn_fail_no_memory(error);
    setup->recipe.labels = setup->labels->labels;
    return classes ? resolve_classes(setup, classes, error) : SN_OK;
}
