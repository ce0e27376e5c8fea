/* The list of heads. */
#include <stdio.h>
#include <string.h>

#include "core/base/numbers.h"
#include "core/base/phrase.h"
#include "core/vision/heads/head.h"

static const sn_head *const heads[] = {
    &sn_head_classify,     &sn_head_yolov5,     &sn_head_yolov8,    &sn_head_end2end,
    &sn_head_yolox,        &sn_head_yolov7_nms, &sn_head_paddle,    &sn_head_rows,
    &sn_head_boxes_scores, &sn_head_rtdetr,     &sn_head_detr,      &sn_head_nms,
    &sn_head_nanodet,      &sn_head_fastestdet, &sn_head_yunet,     &sn_head_blazeface,
    &sn_head_semantic,     &sn_head_image,      &sn_head_matte,     &sn_head_depth,
    &sn_head_ctc,          &sn_head_landmarks,  &sn_head_heat_maps, &sn_head_simcc,
    &sn_head_embedding,    &sn_head_sam,        &sn_head_db,
};

const sn_head *sn_head_by_index(int index)
{
    return index >= 0 && index < SN_COUNT_OF(heads) ? heads[index] : NULL;
}

bool sn_head_at(int index, sn_head_info *out)
{
    const sn_head *head = sn_head_by_index(index);
    if (head)
        *out = (sn_head_info){ head->name, head->summary, head->task };
    return head != NULL;
}

const sn_head *sn_head_find(const char *name)
{
    for (int i = 0; name && i < SN_COUNT_OF(heads); i++)
        if (strcmp(heads[i]->name, name) == 0)
            return heads[i];
    return NULL;
}

bool sn_head_does(const sn_head *head, sn_task task)
{
    return task == head->task || (head->other_tasks & SN_TASK_BIT(task)) != 0;
}

bool sn_head_is_eligible(const sn_head *head, sn_task task)
{
    return !(head->flags & SN_HEAD_ONE_OBJECT) || sn_head_does(head, task);
}

sn_status sn_head_refuse(const sn_head *head, const sn_outputs *outputs, const sn_recipe *recipe,
                         sn_error *error)
{
    char shapes[600], others[400] = "";
    sn_outputs_text(outputs, shapes, sizeof shapes);
    for (int i = 0; i < SN_COUNT_OF(heads); i++)
        if (sn_head_is_eligible(heads[i], recipe->task) &&
            heads[i]->match(outputs, recipe).level != SN_MATCH_NO)
            sn_text_append(others, sizeof others, "%s%s", *others ? "|" : "--head ",
                           heads[i]->name);
    return sn_fail(error, SN_BAD_ARGUMENT,
                   "the %s head (%s) cannot read %s for the task %s; try %s%s--task raw",
                   head->name, head->summary, shapes, sn_task_name(recipe->task), others,
                   *others ? " or " : "");
}

const sn_output *sn_pick_output(const sn_outputs *outputs, const sn_recipe *recipe,
                                bool (*fits)(const sn_output *))
{
    const sn_output *auxiliary = NULL;
    for (int i = 0; i < outputs->count; i++) {
        const sn_output *output = &outputs->items[i];
        const bool is_allowed = !recipe->output || strcmp(recipe->output, output->name) == 0;
        if (!is_allowed || !sn_output_is_numeric(output) || !fits(output))
            continue;
        if (!sn_output_is_auxiliary(output))
            return output;
        auxiliary = auxiliary ? auxiliary : output;
    }
    return auxiliary;
}

bool sn_is_table(const sn_output *output)
{
    return output->rank == 3 && sn_output_spans(output, 2) &&
           (sn_type_is_float(output->type) || output->step != 0);
}
