/* YuNet: for each of three strides, a class score, objectness, a box and five landmarks. */
#include "core/vision/heads/yolo.h"

#define LEVELS 3
#define FINEST_STRIDE 8
#define LANDMARKS 5

/* The outputs come in these groups, each with one for every stride. */
enum { SCORES, OBJECTNESS, BOXES, POINTS, GROUPS };

static sn_match match(const sn_outputs *outputs, const sn_recipe *recipe)
{
    static const int columns[GROUPS] = { 1, 1, 4, 2 * LANDMARKS };
    (void)recipe;
    if (outputs->count != GROUPS * LEVELS)
        return SN_NO_MATCH;
    for (int i = 0; i < outputs->count; i++) {
        const sn_output *output = &outputs->items[i];
        if (!sn_is_table(output) || output->dims[2] != columns[i / LEVELS] ||
            output->dims[1] != sn_cells_at(outputs, FINEST_STRIDE << i % LEVELS))
            return SN_NO_MATCH;
    }
    return sn_match_if(true, 1);
}

static const float *decode_landmarks(sn_reading *reading, sn_table points, int64_t cell, int stride)
{
    const sn_point corner = sn_cell_corner(reading->outputs, cell, stride);
    float *decoded = sn_arena_array(reading->scratch, points.columns, sizeof *decoded);
    for (int i = 0; decoded && i < points.columns; i++)
        decoded[i] =
            (i % 2 == 0 ? corner.x : corner.y) + sn_table_at(points, cell, i) * (float)stride;
    return decoded;
}

static sn_status read_outputs(sn_reading *reading)
{
    reading->extras = (sn_extras){ .step = 1, .keypoint_count = LANDMARKS, .point_values = 2 };
    for (int level = 0; level < LEVELS; level++) {
        const int stride = FINEST_STRIDE << level;
        sn_table tables[GROUPS];
        for (int group = 0; group < GROUPS; group++) {
            const sn_output *output = &reading->outputs->items[group * LEVELS + level];
            tables[group] = sn_read_table(reading, output);
            if (group == SCORES || group == OBJECTNESS)
                sn_check_for_nan(reading, output, tables[group]);
        }
        for (int64_t cell = 0; !reading->scratch->failed && cell < tables[BOXES].rows; cell++) {
            const float score = sqrtf(tables[SCORES].data[cell] * tables[OBJECTNESS].data[cell]);
            if (!(score > reading->recipe->conf))
                continue;
            sn_candidate candidate =
                sn_cell_candidate(reading->outputs, tables[BOXES], cell, cell, stride);
            candidate.score = score;
            candidate.extras = decode_landmarks(reading, tables[POINTS], cell, stride);
            sn_offer(reading, &candidate);
        }
    }
    return SN_OK;
}

const sn_head sn_head_yunet = {
    .name = "yunet",
    .summary = "twelve outputs: score, objectness, box and landmarks at three strides",
    .task = SN_TASK_DETECT,
    .other_tasks = SN_TASK_BIT(SN_TASK_POSE),
    .flags = SN_HEAD_NEEDS_NMS | SN_HEAD_FINAL_SCORES | SN_HEAD_ONE_CLASS | SN_HEAD_MANY_OUTPUTS,
    .match = match,
    .read = read_outputs,
};
