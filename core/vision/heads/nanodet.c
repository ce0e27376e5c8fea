/* NanoDet and PicoDet: class scores, and each side of a box as a distribution of distances from
 * the cell's centre. NanoDet has two outputs for each stride, and NanoDet-Plus one for all. */
#include "core/vision/heads/yolo.h"

#define BINS 8
#define SIDES 4
#define BOX_COLUMNS (SIDES * BINS)

static bool is_joined(const sn_outputs *outputs)
{
    const sn_output *output = &outputs->items[0];
    return outputs->count == 1 && sn_is_table(output) && output->dims[2] > BOX_COLUMNS &&
           sn_find_pyramid(outputs, output->dims[1]).finest > 0;
}

/* Each stride's scores come before its distances. NULL if `scores` are not a stride's scores. */
static const sn_output *distances_for(const sn_outputs *outputs, const sn_output *scores)
{
    for (const sn_output *other = scores + 1; other < outputs->items + outputs->count; other++)
        if (other->dims[1] == scores->dims[1] && other->dims[2] == BOX_COLUMNS)
            return other;
    return NULL;
}

static sn_match match(const sn_outputs *outputs, const sn_recipe *recipe)
{
    if (outputs->count == 0)
        return SN_NO_MATCH;
    const sn_output *first = &outputs->items[0];
    if (is_joined(outputs)) {
        const int64_t classes = first->dims[2] - BOX_COLUMNS;
        const bool has_usual_strides = sn_find_pyramid(outputs, first->dims[1]).coarsest == 64;
        const bool fits = recipe->labels.count > 0 ? classes == recipe->labels.count
                                                   : has_usual_strides && classes == 80;
        return sn_match_if(first->is_undecoded && fits, classes);
    }
    for (int i = 0; i < outputs->count; i++) {
        const sn_output *output = &outputs->items[i];
        if (!sn_is_table(output) || output->dims[2] < 1 ||
            !sn_find_stride(outputs, output->dims[1]))
            return SN_NO_MATCH;
    }
    int pairs = 0;
    for (int i = 0; i < outputs->count; i++)
        pairs += distances_for(outputs, &outputs->items[i]) != NULL;
    return 2 * pairs == outputs->count ? sn_match_if(true, first->dims[2]) : SN_NO_MATCH;
}

/* The mean of the softmax over one side's bins, in strides. */
static float expected_distance(sn_table distances, int64_t row, int side)
{
    const sn_table bins = sn_table_columns(distances, side * BINS, BINS);
    const float highest = sn_table_at(bins, row, sn_table_best(bins, row));
    float total = 0, weighted = 0;
    for (int bin = 0; bin < BINS; bin++) {
        const float weight = expf(sn_table_at(bins, row, bin) - highest);
        total += weight;
        weighted += weight * (float)bin;
    }
    return weighted / total;
}

typedef struct {
    sn_table scores, distances;
    int64_t first_row;
    int stride;
    float centre; /* from a cell's corner, in pixels */
} level;

static void read_level(sn_reading *reading, const level *map)
{
    const int64_t cells = sn_cells_at(reading->outputs, map->stride);
    for (int64_t cell = 0; map->scores.data && map->distances.data && cell < cells; cell++) {
        const int64_t row = map->first_row + cell;
        if (!(sn_table_at(map->scores, row, sn_table_best(map->scores, row)) >
              reading->recipe->conf))
            continue;
        const sn_point corner = sn_cell_corner(reading->outputs, cell, map->stride);
        sn_candidate candidate = { 0 };
        for (int side = 0; side < SIDES; side++) {
            const float reach = expected_distance(map->distances, row, side) * (float)map->stride;
            const float centre = (side % 2 == 0 ? corner.x : corner.y) + map->centre;
            candidate.box[side] = side < 2 ? centre - reach : centre + reach;
        }
        sn_offer_classes(reading, candidate, map->scores, row, 1);
    }
}

static void read_joined(sn_reading *reading)
{
    const sn_table table = sn_read_table(reading, &reading->outputs->items[0]);
    const sn_pyramid pyramid = sn_find_pyramid(reading->outputs, table.rows);
    const int64_t classes = table.columns - BOX_COLUMNS;
    level map = { .distances = sn_table_columns(table, classes, BOX_COLUMNS) };
    map.scores = sn_read_scores(reading, &reading->outputs->items[0],
                                sn_table_columns(table, 0, classes), SN_ACTIVATION_NONE);
    for (map.stride = pyramid.finest; map.stride <= pyramid.coarsest; map.stride *= 2) {
        read_level(reading, &map);
        map.first_row += sn_cells_at(reading->outputs, map.stride);
    }
}

static sn_status read_outputs(sn_reading *reading)
{
    const sn_outputs *outputs = reading->outputs;
    if (is_joined(outputs))
        read_joined(reading);
    for (int i = 0; i < outputs->count; i++) {
        const sn_output *scores = &outputs->items[i], *distances = distances_for(outputs, scores);
        if (!distances)
            continue;
        level map = { .distances = sn_read_table(reading, distances) };
        map.scores =
            sn_read_scores(reading, scores, sn_read_table(reading, scores), SN_ACTIVATION_NONE);
        map.stride = sn_find_stride(outputs, scores->dims[1]);
        map.centre = (float)(map.stride - 1) / 2;
        read_level(reading, &map);
    }
    return SN_OK;
}

const sn_head sn_head_nanodet = {
    .name = "nanodet",
    .summary = "scores and box distributions [1,N,32], for each stride or joined",
    .task = SN_TASK_DETECT,
    .flags = SN_HEAD_NEEDS_NMS | SN_HEAD_MANY_OUTPUTS,
    .match = match,
    .read = read_outputs,
};
