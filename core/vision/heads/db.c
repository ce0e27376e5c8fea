/* Differentiable binarisation, which PaddleOCR's detectors use: a map of the cores of text lines.
 * Each connected core gets the smallest rectangle around it, grown back to the size of its line. */
#include <stdlib.h>

#include "core/base/sort.h"
#include "core/vision/heads/dense.h"
#include "core/vision/page/quad.h"
#include "core/vision/task/result.h"

/* PaddleOCR's figures. */
#define CORE_THRESHOLD 0.3F
#define UNCLIP_RATIO 1.6F
#define LEAST_CORE_SIDE 3

/* Neighbouring pixels of one row that are above the threshold. */
typedef struct {
    int y, first, end;
    int parent; /* an earlier run of the same core, or this one */
    int next;   /* of that core; 0 after its last */
    float sum;
} run;

typedef struct {
    run *items;
    int count;
} run_list;

/* Paddle2ONNX leaves its names on the ports. Its matting models call their input "img". */
static bool is_of_paddle_ocr(const sn_outputs *outputs, sn_dense dense)
{
    const bool has_paddles_name = sn_output_is_called(dense.output, ".tmp_") ||
                                  sn_output_is_called(dense.output, "fetch_name_");
    return outputs->count == 1 && has_paddles_name && dense.width == outputs->input_width &&
           sn_model_find_input(outputs->model, "x") >= 0 &&
           sn_model_uses(outputs->model, "ConvTranspose") &&
           sn_model_uses(outputs->model, "Sigmoid");
}

static sn_match match(const sn_outputs *outputs, const sn_recipe *recipe)
{
    const sn_dense dense = sn_find_dense(outputs, recipe);
    if (!dense.output || dense.channels != 1 || !sn_type_is_float(dense.output->type))
        return SN_NO_MATCH;
    const bool is_likely = is_of_paddle_ocr(outputs, dense);
    /* Any matte has this shape, so the head is offered only to those who ask for objects. */
    return is_likely || recipe->task == SN_TASK_DETECT || recipe->head ? sn_match_if(is_likely, 1)
                                                                       : SN_NO_MATCH;
}

/* ---- Connected cores ---- */

static run_list find_runs(const float *map, sn_dense dense, sn_arena *arena)
{
    run_list runs = { 0 };
    for (int y = 0; y < dense.height; y++) {
        const float *row = map + (int64_t)y * dense.width;
        for (int x = 0; x < dense.width; x++) {
            run found = { .y = y, .first = x, .parent = runs.count };
            for (; x < dense.width && row[x] > CORE_THRESHOLD; x++)
                found.sum += row[x];
            found.end = x;
            if (found.end == found.first)
                continue;
            runs.items = sn_arena_grow(arena, runs.items, runs.count, sizeof found);
            if (!runs.items)
                return (run_list){ 0 };
            runs.items[runs.count++] = found;
        }
    }
    return runs;
}

static int find_root(run *runs, int index)
{
    while (runs[index].parent != index) {
        runs[index].parent = runs[runs[index].parent].parent;
        index = runs[index].parent;
    }
    return index;
}

/* Joins the runs that touch, corners included, and lists each core from its first run. */
static void connect_runs(run_list list)
{
    run *runs = list.items;
    for (int i = 0, above = 0; i < list.count; i++) {
        while (runs[above].y < runs[i].y - 1 ||
               (runs[above].y < runs[i].y && runs[above].end < runs[i].first))
            above++;
        for (int k = above; runs[k].y < runs[i].y && runs[k].first <= runs[i].end; k++) {
            const int a = find_root(runs, i), b = find_root(runs, k);
            runs[sn_max(a, b)].parent = (int)sn_min(a, b);
        }
    }
    for (int i = list.count - 1; i > 0; i--) {
        const int root = find_root(runs, i);
        if (root != i) {
            runs[i].next = runs[root].next;
            runs[root].next = i;
        }
    }
}

/* ---- Lines ---- */

static sn_point to_image(const sn_reading *reading, sn_dense dense, sn_point at)
{
    return sn_to_image(reading, at.x * (float)reading->placement.width / (float)dense.width,
                       at.y * (float)reading->placement.height / (float)dense.height);
}

/* `points` has room for the corners of every run, and for their hull. */
static sn_status add_line(sn_reading *reading, sn_dense dense, const run *runs, int root,
                          sn_point *points)
{
    int count = 0;
    double sum = 0, area = 0;
    for (int i = root; count == 0 || i != 0; i = runs[i].next) {
        for (int corner = 0; corner < 4; corner++)
            points[count++] = (sn_point){ (float)(corner % 2 ? runs[i].end : runs[i].first),
                                          (float)(runs[i].y + (corner >= 2)) };
        sum += runs[i].sum;
        area += runs[i].end - runs[i].first;
    }
    const float score = (float)(sum / area);
    sn_oriented_box box = sn_enclose_points(points, count, points + count);
    if (!(score > reading->recipe->conf) || fminf(box.width, box.height) < LEAST_CORE_SIDE)
        return SN_OK;
    const float growth = UNCLIP_RATIO * box.width * box.height / (box.width + box.height);
    box.width += growth;
    box.height += growth;

    sn_result *result = reading->result;
    const sn_labels *labels = &reading->recipe->labels;
    sn_detection line = { .label = labels->count > 0 ? sn_result_label(result, labels, 0) : "text",
                          .score = score,
                          .corner_count = 4,
                          .polygon = sn_result_allocate(result, 4, sizeof(sn_point)) };
    if (!line.label || !line.polygon)
        return sn_fail_no_memory(reading->error);
    sn_oriented_box_corners(box, line.polygon);
    for (int i = 0; i < 4; i++)
        line.polygon[i] = to_image(reading, dense, line.polygon[i]);
    sn_quad_face(line.polygon, (sn_point){ 1, 0 });
    sn_line_settle(&line, result);
    /* It lies in the padding. */
    if (line.box[2] - line.box[0] < 1 || line.box[3] - line.box[1] < 1)
        return SN_OK;
    sn_detection *added = sn_result_add_detection(result);
    if (!added)
        return sn_fail_no_memory(reading->error);
    *added = line;
    return SN_OK;
}

static int compare_lines(const void *left, const void *right)
{
    const sn_detection *a = left, *b = right;
    if (a->score != b->score)
        return a->score > b->score ? -1 : 1;
    const int axis = a->box[1] != b->box[1];
    return (a->box[axis] > b->box[axis]) - (a->box[axis] < b->box[axis]);
}

static sn_status read_outputs(sn_reading *reading)
{
    const sn_dense dense = sn_find_dense(reading->outputs, reading->recipe);
    const sn_table map = sn_dense_probabilities(reading, dense, sn_read_dense(reading, dense));
    if (!map.data)
        return sn_fail_no_memory(reading->error);
    const run_list runs = find_runs(map.data, dense, reading->scratch);
    sn_point *points = sn_arena_array(reading->scratch, runs.count + 1, 12 * sizeof *points);
    if (!points)
        return sn_fail_no_memory(reading->error);
    connect_runs(runs);
    for (int i = 0; i < runs.count; i++)
        if (runs.items[i].parent == i && add_line(reading, dense, runs.items, i, points) != SN_OK)
            return reading->error->status;
    sn_result *result = reading->result;
    if (result->detection_count > 1)
        sn_sort(result->detections, (size_t)result->detection_count, sizeof(sn_detection),
                compare_lines);
    const int limit = reading->recipe->max_detections;
    if (limit > 0 && result->detection_count > limit) {
        result->detection_count = limit;
        result->is_truncated = true;
    }
    return SN_OK;
}

const sn_head sn_head_db = {
    .name = "db",
    .summary = "[1,1,H,W]: where lines of text are",
    .task = SN_TASK_DETECT,
    .flags = SN_HEAD_ONE_CLASS,
    .match = match,
    .read = read_outputs,
};
