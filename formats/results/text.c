/* Results for people to read. */
#include <inttypes.h>
#include <math.h>

#include "core/vision/page/page.h"
#include "formats/results/numbers.h"
#include "formats/results/writer.h"
#include "formats/text/escape.h"

#define MOST_VALUES_SHOWN 16

static void write_values(FILE *out, const sn_tensor *tensor)
{
    const int64_t count = sn_element_count(tensor);
    for (int64_t i = 0; i < count && i < MOST_VALUES_SHOWN; i++) {
        bool needs_quotes;
        fputs(i > 0 ? " " : "  ", out);
        if (sn_tensor_type(tensor) == SN_STRING)
            sn_text_write_plain(out, ((const char *const *)sn_tensor_data(tensor))[i]);
        else if (sn_tensor_type(tensor) == SN_SEQUENCE)
            fputs(sn_tensor_text(sn_tensor_item(tensor, i)).text, out);
        else
            fputs(sn_element_text(tensor, i, &needs_quotes).text, out);
    }
    if (count > MOST_VALUES_SHOWN)
        fputs(" ...", out);
}

static void write_range(FILE *out, const sn_tensor *tensor)
{
    enum { BLOCK = 512 };
    const int64_t count = sn_tensor_count(tensor);
    double lowest = INFINITY, highest = -INFINITY, sum = 0;
    int64_t nan_count = 0;
    for (int64_t first = 0; first < count; first += BLOCK) {
        double values[BLOCK];
        const int64_t length = count - first < BLOCK ? count - first : BLOCK;
        sn_tensor_read_doubles(tensor, first, length, values);
        for (int64_t i = 0; i < length; i++) {
            if (isnan(values[i])) {
                nan_count++;
                continue;
            }
            lowest = values[i] < lowest ? values[i] : lowest;
            highest = values[i] > highest ? values[i] : highest;
            sum += values[i];
        }
    }
    if (nan_count < count)
        fprintf(out, "  min %g  max %g  mean %g", lowest, highest,
                sum / (double)(count - nan_count));
    if (nan_count > 0)
        fprintf(out, "  %" PRId64 " NaN", nan_count);
}

void sn_results_write_tensor_summary(FILE *stream, const sn_tensor *tensor)
{
    const sn_type type = sn_tensor_type(tensor);
    fputs(sn_tensor_text(tensor).text, stream);
    const bool is_real = sn_type_is_float(type) || sn_type_is_integer(type) || type == SN_BOOL;
    if (is_real && sn_tensor_count(tensor) > MOST_VALUES_SHOWN)
        write_range(stream, tensor);
    else if (type != SN_NONE)
        write_values(stream, tensor);
}

static void write_later_fields(FILE *out, const sn_detection *found)
{
    if (found->class_count > 0) {
        fprintf(out, "  -> %.3f  ", found->classes[0].score);
        sn_text_write_plain(out, found->classes[0].label);
    }
    if (found->text) {
        fprintf(out, "  -> %.3f  ", found->text_score);
        sn_text_write_plain(out, found->text);
    }
    if (found->embedding_size > 0)
        fprintf(out, "  an embedding of %d", found->embedding_size);
}

static void write_detection_list(FILE *out, const sn_detection *all, int count, int indent)
{
    int widest = 0;
    for (int i = 0; i < count; i++) {
        const int width = sn_text_write_plain(NULL, all[i].label);
        widest = width > widest ? width : widest;
    }
    for (int i = 0; i < count; i++) {
        const sn_detection *found = &all[i];
        fprintf(out, "%*s%.3f  ", indent, "", found->score);
        const int width = sn_text_write_plain(out, found->label);
        fprintf(out, "%*s  [%.1f, %.1f, %.1f, %.1f]", widest - width, "", found->box[0],
                found->box[1], found->box[2], found->box[3]);
        if (found->track > 0)
            fprintf(out, "  #%d", found->track);
        if (found->is_rotated)
            fprintf(out, "  turned %.1f degrees", found->rotated[4] * 180 / M_PI);
        if (found->keypoint_count > 0)
            fprintf(out, "  %d keypoints", found->keypoint_count);
        write_later_fields(out, found);
        fputc('\n', out);
        write_detection_list(out, found->detections, found->detection_count, indent + 2);
    }
}

static void write_detections(FILE *out, const sn_result *result)
{
    write_detection_list(out, result->detections, result->detection_count, 2);
    if (result->detection_count == 0)
        fputs("  nothing found\n", out);
    if (result->is_truncated)
        fputs("  and more, which --max-det leaves out\n", out);
}

/* Bare, so that it can be copied. */
static void write_page(FILE *out, const sn_result *page)
{
    const sn_point axis = sn_page_axis(page->detections, page->detection_count);
    for (int i = 0; i < page->detection_count; i++) {
        const sn_detection *line = &page->detections[i];
        sn_text_write_plain(out, line->text ? line->text : "");
        const bool goes_on =
            i + 1 < page->detection_count && sn_lines_share_a_row(line, line + 1, axis);
        fputc(goes_on ? ' ' : '\n', out);
    }
    if (page->detection_count == 0)
        fputs("  no text found\n", out);
    if (page->is_truncated)
        fputs("  and more, which --max-det leaves out\n", out);
}

static void write_result(FILE *out, const sn_result *result)
{
    for (int i = 0; i < result->class_count; i++) {
        fprintf(out, "  %.3f  ", result->classes[i].score);
        sn_text_write_plain(out, result->classes[i].label);
        fputc('\n', out);
    }
    if (result->task == SN_TASK_CLASSIFY && result->class_count == 0)
        fputs("  no class passes\n", out);
    if (sn_result_is_page(result))
        write_page(out, result);
    else if (sn_task_finds_objects(result->task))
        write_detections(out, result);
    if (result->task == SN_TASK_EMBED)
        fprintf(out, "  an embedding of %d\n", result->embedding_size);
    if (result->text && !sn_task_finds_objects(result->task)) {
        fprintf(out, "  %.3f  ", result->text_score);
        sn_text_write_plain(out, result->text);
        fputc('\n', out);
    }
    for (int i = 0; i < result->output_count; i++) {
        fputs("  ", out);
        sn_text_write_plain(out, result->output_names[i]);
        fputs("  ", out);
        sn_results_write_tensor_summary(out, result->outputs[i]);
        fputc('\n', out);
    }
}

static sn_status add(sn_results_writer *writer, const sn_record *record, sn_error *error)
{
    (void)error;
    FILE *out = writer->out;
    const sn_result *result = record->result;
    if (!record->is_frame || sn_record_is_of_video(record))
        sn_text_write_plain(out, record->input);
    if (record->is_frame)
        fprintf(out, "%sframe %" PRId64, sn_record_is_of_video(record) ? ", " : "", record->frame);
    if (record->has_time)
        fprintf(out, " at %.3f s", record->time);
    if (result && result->width > 0)
        fprintf(out, " (%dx%d)", result->width, result->height);
    if (record->input[0])
        fputc('\n', out);
    if (result) {
        write_result(out, result);
    } else {
        fputs("  error: ", out);
        sn_text_write_plain(out, record->error);
        fputc('\n', out);
    }
    return SN_OK;
}

const sn_format_writer sn_writer_text = { .name = "text", .add = add };
