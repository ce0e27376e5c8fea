#include "core/vision/heads/yolo.h"

#define MAX_STRIDE 128

int64_t sn_cells_at(const sn_outputs *outputs, int stride)
{
    return sn_divide_up(outputs->input_width, stride) * sn_divide_up(outputs->input_height, stride);
}

sn_point sn_cell_corner(const sn_outputs *outputs, int64_t cell, int stride)
{
    const int64_t across = sn_divide_up(outputs->input_width, stride);
    const int64_t column = cell % across, row = cell / across;
    return (sn_point){ (float)(column * stride), (float)(row * stride) };
}

sn_candidate sn_cell_candidate(const sn_outputs *outputs, sn_table table, int64_t row, int64_t cell,
                               int stride)
{
    const sn_point corner = sn_cell_corner(outputs, cell, stride);
    const float x = corner.x + sn_table_at(table, row, 0) * (float)stride;
    const float y = corner.y + sn_table_at(table, row, 1) * (float)stride;
    const float width = expf(sn_table_at(table, row, 2)) * (float)stride;
    const float height = expf(sn_table_at(table, row, 3)) * (float)stride;
    return (
        sn_candidate){ .box = { x - width / 2, y - height / 2, x + width / 2, y + height / 2 } };
}

sn_pyramid sn_find_pyramid(const sn_outputs *outputs, int64_t cells)
{
    static const sn_pyramid usual[] = { { 8, 32 }, { 8, 64 }, { 4, 32 }, { 16, 32 }, { 4, 64 } };
    for (int i = 0; cells > 0 && i < SN_COUNT_OF(usual); i++) {
        int64_t total = 0;
        for (int stride = usual[i].finest; stride <= usual[i].coarsest; stride *= 2)
            total += sn_cells_at(outputs, stride);
        if (total == cells)
            return usual[i];
    }
    return (sn_pyramid){ 0 };
}

int sn_find_stride(const sn_outputs *outputs, int64_t cells)
{
    for (int stride = 4; cells > 0 && stride <= MAX_STRIDE; stride *= 2)
        if (sn_cells_at(outputs, stride) == cells)
            return stride;
    return 0;
}

/* Mask prototypes, [1, count, height, width], are a quarter of the input's size. */
static const sn_output *find_prototypes(const sn_outputs *outputs)
{
    if (outputs->count != 2)
        return NULL;
    for (int i = 0; i < outputs->count; i++) {
        const sn_output *output = &outputs->items[i];
        if (output->rank == 4 && sn_output_spans(output, 3) && sn_output_count(output) > 0)
            return output;
    }
    return NULL;
}

int64_t sn_yolo_extra_columns(const sn_outputs *outputs, const sn_recipe *recipe)
{
    const sn_output *prototypes = find_prototypes(outputs);
    const int64_t keypoints = (int64_t)recipe->keypoint_count * recipe->keypoint_values;
    switch (recipe->task) {
    case SN_TASK_OBB:
        return 1;
    case SN_TASK_POSE:
        return keypoints > 0 ? keypoints : -1;
    case SN_TASK_SEGMENT:
        return prototypes ? prototypes->dims[1] : -1;
    default:
        return prototypes ? prototypes->dims[1] : keypoints;
    }
}

sn_task sn_yolo_task(const sn_outputs *outputs, const sn_recipe *recipe)
{
    if (find_prototypes(outputs))
        return SN_TASK_SEGMENT;
    return recipe->keypoint_count > 0 ? SN_TASK_POSE : SN_TASK_DETECT;
}

void sn_yolo_describe_extras(sn_reading *reading, sn_table table)
{
    sn_extras *extras = &reading->extras;
    extras->step = table.column_step;
    if (reading->recipe->task == SN_TASK_POSE) {
        extras->keypoint_count = reading->recipe->keypoint_count;
        extras->point_values = reading->recipe->keypoint_values;
    } else if (reading->recipe->task == SN_TASK_SEGMENT) {
        const sn_output *prototypes = find_prototypes(reading->outputs);
        extras->prototypes = sn_read_floats(reading, prototypes);
        extras->weight_count = (int)prototypes->dims[1];
        extras->mask_height = (int)prototypes->dims[2];
        extras->mask_width = (int)prototypes->dims[3];
    }
}

sn_candidate sn_yolo_candidate(const sn_reading *reading, sn_table table, int64_t row,
                               int64_t first_extra, sn_box_order order)
{
    const bool rotated = reading->recipe->task == SN_TASK_OBB;
    sn_candidate candidate = sn_candidate_from_row(table, row, rotated ? SN_ORDER_XYXY : order);
    if (rotated)
        candidate.box[4] = sn_table_at(table, row, first_extra);
    else if (first_extra < table.columns)
        candidate.extras = sn_table_cell(table, row, first_extra);
    return candidate;
}

bool sn_is_list(const sn_output *output)
{
    return output->rank >= 2 && sn_output_spans(output, 2) && sn_type_is_float(output->type);
}

bool sn_selects_rows(const sn_model *model)
{
    return sn_model_uses(model, "TopK") || sn_model_uses(model, "NonMaxSuppression");
}
