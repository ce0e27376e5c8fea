/* From the collected answers to their figures. */
#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/base/numbers.h"
#include "core/base/sort.h"
#include "core/measure/evaluation/evaluation.h"

#define DIGITS "0123456789"

/* Gives a class of the model its place in the figures, on first use. */
static int place_class(sn_evaluation *e, int *places, int index)
{
    if (places[index] < 0) {
        const char *name = sn_model_class_name(e, index);
        if (e->has_numbered_classes)
            name = sn_arena_format(&e->arena, "%d%s%s", index, name ? " " : "", name ? name : "");
        e->class_names[e->class_count] =
            name ? name : sn_arena_format(&e->arena, "class %d", index);
        places[index] = e->class_count++;
    }
    return places[index];
}

/* A number or a WordNet id says nothing to people, so the model's name for it is added. */
static void explain_class_names(sn_evaluation *e)
{
    for (int i = 0; i < e->dataset->class_count; i++) {
        const int own = e->model_class[i];
        const char *name = own >= 0 ? sn_model_class_name(e, own) : NULL;
        const char *synset = name && e->labels ? sn_labels_synset(e->labels, own) : NULL;
        const char *given = e->class_names[i];
        const bool is_code = e->has_numbered_classes || (synset && strcmp(synset, given) == 0);
        if (name && is_code && strcmp(name, given) != 0)
            e->class_names[i] = sn_arena_format(&e->arena, "%s %s", given, name);
    }
}

/* Where two names first differ, the longer run of digits is the larger number. */
static int by_name_with_numbers(const void *left, const void *right)
{
    const char *a = **(const char **const *)left, *b = **(const char **const *)right;
    size_t start = 0; /* of the number that they differ in */
    for (size_t i = 0; a[i] && a[i] == b[i]; i++)
        if (a[i] < '0' || a[i] > '9')
            start = i + 1;
    const size_t a_digits = strspn(a + start, DIGITS), b_digits = strspn(b + start, DIGITS);
    if (a_digits > 0 && b_digits > 0 && a_digits != b_digits)
        return a_digits < b_digits ? -1 : 1;
    return strcmp(a, b);
}

/* Boxes' classes have numbers of their own. Folders and tables give only names, and "10" follows
 * "9". */
static sn_status order_classes(sn_evaluation *e, sn_error *error)
{
    const char ***names = sn_arena_array(&e->arena, e->class_count, sizeof *names);
    e->class_order = sn_arena_array(&e->arena, e->class_count, sizeof *e->class_order);
    if (e->arena.failed)
        return sn_fail_no_memory(error);
    for (int i = 0; i < e->class_count; i++)
        names[i] = &e->class_names[i];
    if (!e->dataset->has_boxes)
        sn_sort(names, (size_t)e->class_count, sizeof *names, by_name_with_numbers);
    for (int i = 0; i < e->class_count; i++)
        e->class_order[i] = (int)(names[i] - e->class_names);
    return SN_OK;
}

static sn_status renumber_answers(sn_evaluation *e, sn_error *error)
{
    const sn_dataset *dataset = e->dataset;
    e->class_names = sn_arena_array(&e->arena, (int64_t)dataset->class_count + e->model_class_count,
                                    sizeof(char *));
    if (!e->class_names)
        return sn_fail_no_memory(error);
    for (; e->class_count < dataset->class_count; e->class_count++)
        e->class_names[e->class_count] = dataset->classes[e->class_count].name;
    /* With no answer at all there are no classes to match, and every object is missed. */
    if (e->answers_use_dataset_classes || e->model_class_count == 0) {
        for (int64_t i = 0; i < e->found_count; i++)
            e->found[i].class_index = e->truth_class[e->found[i].class_index];
        return SN_OK;
    }
    if (!e->model_class && sn_match_classes(e, error) != SN_OK)
        return error->status;
    explain_class_names(e);
    int *places = sn_map_model_classes(e);
    for (int64_t i = 0; places && i < e->found_count; i++)
        e->found[i].class_index = place_class(e, places, e->found[i].class_index);
    for (int i = 0; places && i < dataset->image_count; i++) {
        int *top = e->class_answers[i].top;
        for (int rank = 0; rank < SN_TOP_COUNT && top[rank] != SN_NO_CLASS; rank++)
            top[rank] = place_class(e, places, top[rank]);
    }
    return e->arena.failed ? sn_fail_no_memory(error) : SN_OK;
}

static void score_classes(sn_evaluation *e)
{
    const sn_dataset *dataset = e->dataset;
    for (int i = 0; i < dataset->image_count; i++)
        e->class_answers[i].truth = e->truth_class[dataset->images[i].class_index];
    e->class_metrics =
        sn_measure_classes(e->class_answers, dataset->image_count, e->class_count, &e->arena);
    if (e->fewest_classes < sn_min(SN_TOP_COUNT, e->model_class_count))
        sn_evaluation_warn(
            e,
            sn_arena_format(&e->arena, "some answers rank only %d classes, so top-5 may be too low",
                            e->fewest_classes));
}

/* Warns of whatever is left out. */
static bool can_score(sn_evaluation *e, sn_iou_type type)
{
    static const char *const names[] = { "boxes", "masks", "keypoints", "rotated boxes" };
    sn_arena *arena = &e->arena;
    if (!e->is_labelled_in[type]) {
        sn_evaluation_warn(
            e,
            sn_arena_format(arena, "the %s are not scored, as the dataset has none", names[type]));
        return false;
    }
    if (type == SN_IOU_KEYPOINTS && e->other_keypoint_count > 0) {
        sn_evaluation_warn(e, sn_arena_format(arena,
                                              "the keypoints are not scored, as the answers have "
                                              "%d for an object and the dataset %d",
                                              e->other_keypoint_count, e->keypoint_count));
        return false;
    }
    long long lacking = 0;
    for (int64_t i = 0; type == SN_IOU_MASKS && i < e->dataset->box_count; i++)
        lacking += !e->truths[i].is_crowd && !sn_true_box_has(&e->truths[i], type);
    if (lacking > 0)
        sn_evaluation_warn(
            e, sn_arena_format(
                   arena, "%lld objects have no valid mask, and are left out of the masks' figures",
                   lacking));
    return true;
}

static void score_boxes(sn_evaluation *e)
{
    const sn_dataset *dataset = e->dataset;
    e->truths =
        sn_arena_copy(&e->arena, dataset->boxes, (size_t)dataset->box_count * sizeof *e->truths);
    if (!e->truths)
        return;
    for (int64_t i = 0; i < dataset->box_count; i++) {
        e->truths[i].class_index = e->truth_class[e->truths[i].class_index];
        double scale[2];
        sn_evaluation_scale(e, e->truths[i].image, scale);
        e->truths[i].box = sn_rectangle_scaled(e->truths[i].box, scale);
        e->truths[i].area *= scale[0] * scale[1];
    }
    sn_box_answers answers = {
        .image_count = dataset->image_count,
        .class_count = e->class_count,
        .true_count = dataset->box_count,
        .true_boxes = e->truths,
        .found_count = e->found_count,
        .found_boxes = e->found,
        .working_score = SN_WORKING_SCORE,
    };
    for (; answers.type < SN_IOU_TYPE_COUNT; answers.type++)
        if (e->is_answered_in[answers.type] && can_score(e, answers.type))
            e->metrics[answers.type] = sn_measure_boxes(&answers, &e->arena);
}

sn_status sn_evaluation_score(sn_evaluation *e, sn_error *error)
{
    const int images = e->dataset->image_count;
    if (e->answered_count == 0)
        return sn_fail(error, SN_BAD_VALUE, "there is no result for any of the dataset's %d images",
                       images);
    if (e->answered_count < images)
        sn_evaluation_warn(e, sn_arena_format(&e->arena,
                                              "%d of %d images have no result, and count as missed",
                                              images - e->answered_count, images));
    if (!e->has_substance)
        sn_evaluation_cast_doubt(e, e->dataset->has_boxes
                                        ? "nothing was found in any image"
                                        : "in every answer, all the classes score the same");
    if (renumber_answers(e, error) != SN_OK || order_classes(e, error) != SN_OK)
        return error->status;
    if (e->dataset->has_boxes)
        score_boxes(e);
    else
        score_classes(e);
    return e->arena.failed ? sn_fail_no_memory(error) : SN_OK;
}

const sn_box_metrics *sn_evaluation_mistakes(const sn_evaluation *e)
{
    return e->metrics[e->metrics[SN_IOU_ROTATED] ? SN_IOU_ROTATED : SN_IOU_BOXES];
}

int64_t sn_evaluation_examples(const sn_evaluation *e, int index)
{
    return e->class_metrics ? e->class_metrics->classes[index].images
                            : e->metrics[SN_IOU_BOXES]->classes[index].true_count;
}

sn_ranked *sn_evaluation_weakest_classes(const sn_evaluation *e, sn_arena *arena, int *count)
{
    sn_ranked *classes = sn_arena_array(arena, e->class_count, sizeof *classes);
    *count = 0;
    if (!classes)
        return NULL;
    for (int i = 0; i < e->class_count; i++) {
        const int64_t examples = sn_evaluation_examples(e, i);
        if (examples == 0)
            continue;
        const double figure = e->class_metrics
                                  ? e->class_metrics->classes[i].top1
                                  : sn_evaluation_mistakes(e)->classes[i].figures[SN_COCO_MAP];
        /* Among equals, the one with the most examples is the surest to be weak. */
        classes[(*count)++] = (sn_ranked){ i, (double)examples * 1e-12 - figure };
    }
    sn_rank(classes, *count);
    return classes;
}
