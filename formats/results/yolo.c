/* YOLO label files: one for each image, with a line for each object. */
#include <math.h>
#include <stdlib.h>

#include "core/base/memory.h"
#include "core/sys/streams.h"
#include "core/vision/task/shapes.h"
#include "formats/results/mask.h"
#include "formats/results/writer.h"
#include "formats/text/escape.h"

typedef struct {
    FILE *out;
    double width, height; /* of the image */
    /* A line holds one polygon, so each further part of a mask is reached from the first corner
     * and left by the same way, which encloses nothing. */
    int part_count;
    sn_point first_corner, part_start;
} yolo_line;

static double share_of(double pixels, double whole)
{
    return fmin(fmax(pixels / whole, 0), 1);
}

static void write_point(const yolo_line *line, double x, double y)
{
    fprintf(line->out, " %g %g", share_of(x, line->width), share_of(y, line->height));
}

static void end_part(const yolo_line *line)
{
    write_point(line, line->part_start.x, line->part_start.y);
    if (line->part_count > 1)
        write_point(line, line->first_corner.x, line->first_corner.y);
}

static void write_corner(void *context, sn_point corner, int64_t index)
{
    yolo_line *line = context;
    if (index == 0) {
        if (line->part_count > 0)
            end_part(line);
        else
            line->first_corner = corner;
        line->part_start = corner;
        line->part_count++;
    }
    write_point(line, corner.x, corner.y);
}

static void write_corners(const yolo_line *line, const float rotated[5])
{
    double corners[8];
    sn_rotated_corners(rotated, corners);
    for (int i = 0; i < 8; i += 2)
        write_point(line, corners[i], corners[i + 1]);
}

static sn_status write_shape(yolo_line *line, const sn_detection *found, sn_error *error)
{
    const float *box = found->box;
    const float upright[5] = { (box[0] + box[2]) / 2, (box[1] + box[3]) / 2, box[2] - box[0],
                               box[3] - box[1], 0 };
    if (found->mask) {
        const sn_status status = sn_mask_trace(found->mask, write_corner, line, error);
        if (line->part_count == 0)
            write_corners(line, upright);
        if (line->part_count > 1)
            end_part(line);
        return status;
    }
    if (found->is_rotated) {
        write_corners(line, found->rotated);
        return SN_OK;
    }
    write_point(line, upright[0], upright[1]);
    write_point(line, upright[2], upright[3]);
    for (int i = 0; i < found->keypoint_count; i++) {
        write_point(line, found->keypoints[i].x, found->keypoints[i].y);
        fprintf(line->out, " %g", found->keypoints[i].score);
    }
    return SN_OK;
}

static sn_status write_lines(FILE *out, const sn_result *result, bool with_scores, sn_error *error)
{
    for (int i = 0; i < result->class_count; i++) {
        fprintf(out, "%.2f ", result->classes[i].score);
        sn_text_write_plain(out, result->classes[i].label);
        fputc('\n', out);
    }
    sn_status status = SN_OK;
    for (int i = 0; i < result->detection_count && status == SN_OK; i++) {
        const sn_detection *found = &result->detections[i];
        yolo_line line = { .out = out, .width = result->width, .height = result->height };
        fprintf(out, "%d", found->index);
        status = write_shape(&line, found, error);
        if (with_scores)
            fprintf(out, " %g", found->score);
        fputc('\n', out);
    }
    return status;
}

static sn_status render(const sn_results_writer *writer, const sn_result *result, char **text,
                        sn_error *error)
{
    sn_memory_stream memory;
    if (!sn_memory_stream_open(&memory))
        return sn_fail_no_memory(error);
    const sn_status status = write_lines(memory.stream, result, writer->context.yolo_scores, error);
    *text = sn_memory_stream_close(&memory);
    return *text ? status : sn_fail_no_memory(error);
}

/* An empty file says that nothing is in the image, so a failed input gets no file. */
static sn_status add(sn_results_writer *writer, const sn_record *record, sn_error *error)
{
    if (!record->result)
        return SN_OK;
    char *text = NULL;
    sn_status status = render(writer, record->result, &text, error);
    if (status == SN_OK)
        status = writer->target.put_labels(writer->target.context, text, error);
    free(text);
    return status;
}

static bool holds(sn_task task)
{
    return task == SN_TASK_CLASSIFY || sn_task_finds_objects(task);
}

const sn_format_writer sn_writer_yolo = { .name = "yolo", .holds = holds, .add = add };
