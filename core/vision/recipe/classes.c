/* Squaring labels with the model's classes. */
#include <string.h>

#include "core/vision/heads/dense.h"
#include "core/vision/recipe/setup.h"

/* ---- Where the outputs tell the count of classes ---- */

/* A classifier's one score serves two classes, and so does a map's unless the first is none. */
static bool splits_one_score(const sn_setup *setup, const sn_head *head)
{
    const sn_labels *labels = &setup->labels->labels;
    if (setup->recipe.class_count != 1 || setup->recipe.loose_labels || labels->count < 2 ||
        setup->recipe.background != SN_BACKGROUND_NONE)
        return false;
    const char *first = labels->names[0];
    const bool is_spare = !first || sn_is_name_title(first);
    if (head == &sn_head_classify)
        return labels->count > 2 || !is_spare;
    return head == &sn_head_semantic && !sn_holds_class_numbers(&setup->outputs, &setup->recipe) &&
           (labels->count > 2 || !(is_spare || sn_is_placeholder(first)));
}

/* An alphabet may list the blank, leave it out, or leave out the last space too. Its empty lines
 * are kept if they can be, as without one it would pass for the next shorter form. */
static void reread_alphabet(sn_setup *setup)
{
    sn_recipe recipe = setup->recipe;
    recipe.labels.count = 0;
    const int64_t usual = sn_head_ctc.match(&setup->outputs, &recipe).class_count;
    const int spread = recipe.background == SN_BACKGROUND_NONE ? 0 : 1;
    const int64_t fewest = usual - (recipe.background == SN_BACKGROUND_FIRST);
    for (int64_t count = usual + spread; count >= fewest && count <= SN_MAX_LABELS; count--) {
        if (sn_label_list_reread(setup->labels, (int)count)) {
            setup->recipe.class_count = (int)count;
            return;
        }
    }
}

/* Nobody asked for labels that were found, and a recipe that once worked must still open. */
static sn_status refuse_labels(sn_setup *setup, int count, int classes, sn_error *error)
{
    const char *source = setup->labels_from.words;
    if (setup->labels_from.source == SN_SOURCE_FLAG || setup->recipe.task == SN_TASK_TEXT) {
        const sn_head *head = sn_head_find(setup->recipe.head);
        const bool may_lack_background = (head->flags & SN_HEAD_BACKGROUND) && count == classes - 1;
        return sn_fail(error, SN_BAD_ARGUMENT,
                       "%s has %d labels, but the model has %d classes, so the names would be "
                       "wrong; give the model's own --labels%s, or --loose-labels to use these "
                       "in their order",
                       source, count, classes,
                       may_lack_background ? ", or --background first or last"
                                           : ", or another --head");
    }
    sn_setup_add_note(setup, SN_SETTING_OUTPUTS, true,
                      "%s has %d labels, but the model has %d classes; they are not used, so give "
                      "--labels FILE for names%s",
                      source, count, classes,
                      setup->labels_from.source == SN_SOURCE_RECIPE ? ", or --loose-labels" : "");
    setup->labels->labels.count = 0;
    return SN_OK;
}

static sn_status fit_to_count(sn_setup *setup, const sn_head *head, sn_error *error)
{
    sn_label_list *list = setup->labels;
    const bool is_loose = setup->recipe.loose_labels;
    const bool splits = splits_one_score(setup, head);
    if (head == &sn_head_ctc && !is_loose)
        reread_alphabet(setup);
    const int count = list->labels.count, classes = splits ? 2 : setup->recipe.class_count;
    const char *change = sn_label_list_fit(list, classes);
    if (!is_loose && (!change || change[0] == '\0'))
        change = sn_label_list_refit(list, classes);
    if (change) {
        setup->recipe.class_count = classes;
        if (change[0] != '\0')
            sn_setup_add_note(setup, SN_SETTING_OUTPUTS, false,
                              "%s has %d labels for the model's %d classes, so %s",
                              setup->labels_from.words, count, classes, change);
        return SN_OK;
    }
    if (is_loose && setup->labels_from.source >= SN_SOURCE_RECIPE)
        return SN_OK;
    return refuse_labels(setup, count, setup->recipe.class_count, error);
}

/* ---- Where the model gives class numbers alone ---- */

/* Only its family says whether such a model counts from 0 or 1, and whether it keeps COCO's gaps.
 * The predictor holds every class that is found to the labels. */
static sn_status fit_to_family(sn_setup *setup, const sn_head *head, sn_error *error)
{
    sn_label_list *list = setup->labels;
    const bool is_yolo =
        head == &sn_head_end2end || head == &sn_head_yolov7_nms || head == &sn_head_paddle;
    const bool from_one = setup->recipe.background == SN_BACKGROUND_FIRST;
    const bool from_zero = is_yolo || sn_asked_is(&setup->asked, "background", "none");
    const bool keeps_ids = sn_keeps_dataset_ids(setup, head);
    sn_coco_layout layout;
    if (sn_find_coco_layout(&list->labels, &layout)) {
        if (keeps_ids && !layout.has_gaps && !from_one && !from_zero)
            return sn_fail(
                error, SN_BAD_ARGUMENT,
                "%s has COCO's 80 classes, and TensorFlow's models give COCO's ids; give "
                "--background first if a person is class 1, or --background none if it "
                "is 0, as in TensorFlow Lite",
                setup->labels_from.words);
        const bool is_compact = is_yolo || (!from_one && sn_numbers_classes_compactly(setup, head));
        layout.first = from_one || (layout.first && !from_zero && !is_compact);
        layout.has_gaps = keeps_ids || (layout.has_gaps && !is_compact);
        if (sn_label_list_lay_out_coco(list, layout))
            sn_setup_add_note(setup, SN_SETTING_OUTPUTS, false,
                              "the names in %s are put where this model has COCO's classes, from "
                              "%d to %d",
                              setup->labels_from.words, layout.first, list->labels.count - 1);
    } else if (keeps_ids && !from_zero && list->labels.count == SN_COCO_CLASSES &&
               !sn_is_placeholder(list->names[0]) && setup->labels_from.source == SN_SOURCE_FLAG) {
        return sn_fail(error, SN_BAD_ARGUMENT,
                       "%s has 80 labels, which may be COCO's in other words, and this model would "
                       "give COCO's ids from 1 to 90; give a list with a line for each id, or "
                       "begin it with a line \"background\" if the model has 80 classes of its own",
                       setup->labels_from.words);
    } else if (from_one && !sn_is_placeholder(list->names[0])) {
        sn_label_list_prepend(list, NULL);
        sn_setup_add_note(setup, SN_SETTING_OUTPUTS, false,
                          "the model counts from 1, so %s starts with class 1; --background none "
                          "makes that class 0",
                          setup->labels_from.words);
    } else if (from_zero && !list->names[0] && list->labels.count > 1) {
        sn_label_list_drop_first(list);
        sn_setup_add_note(setup, SN_SETTING_OUTPUTS, false,
                          "the model counts from 0, so the numbers in %s are taken to start at 1",
                          setup->labels_from.words);
    }
    return SN_OK;
}

/* RT-DETR is exported with or without its post-processor. */
static bool gives_class_numbers(const sn_setup *setup, const sn_head *head)
{
    return (head->flags & SN_HEAD_FINAL_SCORES) ||
           (head == &sn_head_rtdetr && setup->recipe.class_count == 0);
}

static sn_status fit_labels(sn_setup *setup, const sn_head *head, sn_error *error)
{
    if (setup->labels->labels.count == 0 || setup->recipe.task == SN_TASK_IMAGE)
        return SN_OK;
    if (setup->recipe.class_count > 0)
        return fit_to_count(setup, head, error);
    const bool is_fitted = gives_class_numbers(setup, head) && !setup->recipe.loose_labels;
    return is_fitted ? fit_to_family(setup, head, error) : SN_OK;
}

/* A family that counts from 1 keeps its dataset's ids, and so does a detector with 91 classes. */
static bool classes_are_ids(const sn_setup *setup, const sn_head *head)
{
    const sn_recipe *recipe = &setup->recipe;
    if (!sn_task_finds_objects(recipe->task) || (head->flags & SN_HEAD_DENSE) ||
        recipe->loose_labels)
        return false;
    if (gives_class_numbers(setup, head))
        return recipe->background == SN_BACKGROUND_FIRST;
    return recipe->class_count == SN_COCO_IDS && recipe->labels.count == 0;
}

/* ---- --classes ---- */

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

sn_status sn_find_classes(sn_setup *setup, const char *list, const int **classes, int *count,
                          sn_error *error)
{
    const sn_recipe *recipe = &setup->recipe;
    const int known = recipe->class_count > 0 ? recipe->class_count : recipe->labels.count;
    int *found = sn_arena_array(&setup->arena, (int64_t)strlen(list) + 1, sizeof *found);
    if (!found)
        return sn_fail_no_memory(error);
    *classes = found;
    for (*count = 0; *list;) {
        int index = 0;
        const char *end = scan_class(setup, list, &index);
        if (!end)
            return sn_fail(error, SN_BAD_ARGUMENT, "no class is called \"%.*s\"; %s",
                           (int)strcspn(list, ","), list,
                           recipe->labels.count > 0 ? "`sennet info` shows the labels"
                                                    : "give numbers, or names with --labels");
        if (known > 0 && index >= known)
            return sn_fail(error, SN_BAD_ARGUMENT, "there is no class %d; they go from 0 to %d",
                           index, known - 1);
        found[(*count)++] = index;
        list = end + (*end == ',');
    }
    return SN_OK;
}

sn_status sn_settle_classes(sn_setup *setup, sn_error *error)
{
    const char *classes = sn_asked_get(&setup->asked, "classes").text;
    if (setup->recipe.task == SN_TASK_RAW)
        return SN_OK;
    const sn_head *head = sn_head_find(setup->recipe.head);
    const sn_status status = fit_labels(setup, head, error);
    if (setup->labels->arena.failed)
        return sn_fail_no_memory(error);
    if (status != SN_OK)
        return status;
    setup->recipe.labels = setup->labels->labels;
    setup->recipe.classes_are_ids = classes_are_ids(setup, head);
    if (classes && sn_find_classes(setup, classes, &setup->recipe.only_classes,
                                   &setup->recipe.only_class_count, error) != SN_OK)
        return sn_error_prefix(error, "--classes");
    return SN_OK;
}
