/* From the collected answers to their figures. */
#include "core/base/memory.h"
#include "core/base/numbers.h"
#include "core/measure/evaluation/evaluation.h"

/* Gives a class of the model its place in the figures, on first use. */
static int place_class(sn_evaluation *e, int *places, int index)
{
    if (places[index] < 0) {
        const char *name = sn_model_class_name(e, index);
        e->class_names[e->class_count] =
            name ? name : sn_arena_format(&e->arena, "class %d", index);
        places[index] = e->class_count++;
    }
    return places[index];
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

/* YOLO's labels are fractions, so they hold for an image that was resized, or was not turned. */
static void fit_to_answer(const sn_evaluation *e, sn_true_box *truth)
{
    const sn_dataset_image *image = &e->dataset->images[truth->image];
    const int *size = e->answered_sizes[truth->image];
    if (!image->width || !image->height || !size[0] || !size[1])
        return;
    const double across = (double)size[0] / image->width, down = (double)size[1] / image->height;
    const sn_rectangle box = truth->box;
    truth->box =
        (sn_rectangle){ box.x * across, box.y * down, box.width * across, box.height * down };
    truth->area *= across * down;
}

static sn_status score_classes(sn_evaluation *e, sn_error *error)
{
    const sn_dataset *dataset = e->dataset;
    for (int i = 0; i < dataset->image_count; i++)
        e->class_answers[i].truth = e->truth_class[dataset->images[i].class_index];
    if (sn_class_metrics_create(e->class_answers, dataset->image_count, e->class_count,
                                &e->class_metrics, error) != SN_OK)
        return error->status;
    if (e->fewest_classes < sn_min(SN_TOP_COUNT, e->model_class_count))
        sn_evaluation_warn(
            e,
            sn_arena_format(&e->arena, "some answers rank only %d classes, so top-5 may be too low",
                            e->fewest_classes));
    return SN_OK;
}

static sn_status score_boxes(sn_evaluation *e, sn_error *error)
{
    const sn_dataset *dataset = e->dataset;
    e->truths =
        sn_arena_copy(&e->arena, dataset->boxes, (size_t)dataset->box_count * sizeof *e->truths);
    if (!e->truths)
        return sn_fail_no_memory(error);
    for (int64_t i = 0; i < dataset->box_count; i++) {
        e->truths[i].class_index = e->truth_class[e->truths[i].class_index];
        fit_to_answer(e, &e->truths[i]);
    }
    const sn_box_answers answers = {
        .image_count = dataset->image_count,
        .class_count = e->class_count,
        .true_count = dataset->box_count,
        .true_boxes = e->truths,
        .found_count = e->found_count,
        .found_boxes = e->found,
        .working_score = SN_WORKING_SCORE,
    };
    return sn_box_metrics_create(&answers, &e->box_metrics, error);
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
    if (renumber_answers(e, error) != SN_OK)
        return error->status;
    return e->dataset->has_boxes ? score_boxes(e, error) : score_classes(e, error);
}
